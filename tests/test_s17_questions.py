"""s17: a user who answers "always" is seldom asked."""

import pytest
from gate import answer_always, bash, saved_rules, write

from benchmarks import long_task

QUICK_PYTEST = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@pytest.mark.slow
def test_a_task_of_thirty_calls_needs_at_most_four_questions(agent, workspace):
    for name, text in long_task.FILES.items():
        agent.write(name, text)
    agent.make_repository()
    calls = long_task.calls(workspace)
    run = agent.terminal(*calls, task=long_task.PROMPT, mode="default", env=QUICK_PYTEST)
    questions = answer_always(run)

    assert run.screen.wait() == 0 and not run.api.problems
    assert run.errors == [False] * 30
    assert [result.text for result in run.results if "[exit status" in result.text] == []
    assert run.ever_sent("1 failed") and run.ever_sent("6 passed")
    assert agent.git("log", "-1", "--format=%B") == long_task.COMMIT_MESSAGE
    committed = agent.git("show", "--name-only", "--format=").split()
    assert committed == sorted(name for name in long_task.FILES if name.endswith(".py"))
    assert len(questions) <= 4, "".join(questions)


def test_always_saves_no_rule_for_a_part_that_only_reads(agent):
    agent.write("Makefile", "test:\n\t@echo passed\n")
    run = agent.terminal(bash("ls && make test 2>&1 | tail -20"), mode="default")
    answer_always(run)
    assert saved_rules(agent) == ["Bash(make test:*)"]


def test_always_for_a_read_outside_the_workspace_opens_no_other_file(agent):
    agent.write("../notes.txt", "public")
    run = agent.terminal(bash("cat ../notes.txt"), mode="default")
    answer_always(run)
    assert saved_rules(agent) == ["Bash(cat ../notes.txt)"]


def test_always_for_edits_ends_when_the_conversation_is_cleared(agent):
    turns = [write("a"), "First.", write("a", "again"), "Second."]
    run = agent.terminal(*turns, task=None, mode="default")
    prompt = "\x1b[?2004h"  # it is there, and takes pasted text
    steps = [(prompt, "one"), ("Allow", "a"), (prompt, "/clear"), (prompt, "two")]
    for shown, typed in steps:
        run.screen.expect_exact(shown)
        run.type(typed)
    assert run.screen.expect_exact(["Allow", "Second."]) == 0
