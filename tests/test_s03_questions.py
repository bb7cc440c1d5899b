"""s03: what a yes approves, and how far an "always" reaches."""

import pexpect
import pytest
from gate import allowed_among, answer_always, bash, saved_rules, write

from oneloop.api import call

EDIT = call("edit_file", path="a.txt", old_text="old", new_text="new")


@pytest.mark.parametrize(
    ("change", "before"),
    [(write("a.txt"), "old\n"), (EDIT, "old\n"), (write("a.txt"), None)],
    ids=["write", "edit", "new file"],
)
def test_a_file_that_is_saved_while_the_question_is_open_is_left_alone(agent, change, before):
    if before:
        agent.write("a.txt", before)
    run = agent.terminal(change, mode="default")
    run.screen.expect_exact("Allow")
    path = agent.write("a.txt", "old\nmine\n")
    run.type("y")
    run.screen.expect(pexpect.EOF)
    assert run.errors == [True] and path.read_text() == "old\nmine\n"


def test_always_saves_a_prefix_for_each_part_that_had_no_rule(agent):
    agent.write("Makefile", "test:\n\t@echo passed\n")
    agent.write("pytest.py", "")  # `python -m` finds this first, and it starts at once
    agent.make_repository()
    asked = ["make test 2>&1 && git tag --force one", "git tag two; python -m pytest -q"]
    alike = ["make test V=1", "git tag three", "python -m pytest -x tests 2>&1"]
    run = agent.terminal(*map(bash, asked + alike), mode="default")
    questions = answer_always(run)
    prefixes = ["Bash(git tag:*)", "Bash(make test:*)", "Bash(python -m pytest:*)"]
    assert sorted(saved_rules(agent)) == prefixes
    assert len(questions) == 2 and run.errors == [False] * 5
    assert all(rule in run.screen.logfile_read.getvalue() for rule in prefixes)

    others = ["make clean", "git branch new", "python -m this", "python pytest.py"]
    assert allowed_among(agent, ["git tag four", *others]) == ["git tag four"]


def test_always_saves_only_the_exact_line_where_a_prefix_would_allow_anything(agent):
    agent.write("run.sh", "")
    commands = [
        "bash -c 'touch a'",
        "sh run.sh",
        "python -c pass",
        "python -IS -c pass",
        "env touch a",
        "xargs touch a",
        "$(echo touch) a",
    ]
    run = agent.terminal(*map(bash, commands), mode="default")
    answer_always(run)
    assert saved_rules(agent) == [f"Bash({command})" for command in commands]


def test_always_for_an_edit_covers_other_files_but_only_in_this_conversation(agent, workspace):
    agent.write("a.txt", "old\n")
    run = agent.terminal(EDIT, write("b.txt"), write("src/c.txt"), mode="default")
    assert len(answer_always(run)) == 1 and run.errors == [False] * 3
    assert (workspace / "src/c.txt").exists() and saved_rules(agent) == []
    assert agent.run(write("a.txt") + write("b.txt"), mode="default").errors == [True, True]


def test_always_for_an_edit_does_not_reach_guarded_files_denied_files_or_commands(agent):
    agent.write(".claude/settings.json", {"permissions": {"deny": ["Edit(/locked)"]}})
    turns = [write("a.txt"), write(".mcp.json"), bash("touch b"), write("locked")]
    run = agent.terminal(*turns, mode="default")
    for answer in "ann":
        run.screen.expect_exact("Allow")
        run.type(answer)
    run.screen.expect(pexpect.EOF)
    assert run.errors == [False, True, True, True]
