"""s17: the subagent that has no name, and the one that has no description."""

import pytest
from gate import rules

from oneloop.api import call

PATH = ".claude/agents/reviewer.md"


def delegate(**more):
    return call("task", prompt="JOB", **more)


@pytest.mark.parametrize("verdict", ["deny", "ask"])
def test_a_rule_about_the_general_subagent_holds_when_none_is_named(agent, verdict):
    agent.write(PATH, "---\nname: reviewer\ndescription: Finds faults.\n---\nBE STRICT")
    rules(agent, **{verdict: ["Agent(general-purpose)"]})
    general = [delegate(), delegate(agent=""), delegate(agent="general-purpose")]
    run = agent.run(*general, delegate(agent="reviewer"), scripts={"JOB": []}, mode="default")
    assert run.errors == [True, True, True, False] and len(run.of("JOB")) == 1


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: reviewer\n---\nBE STRICT",
        "---\nname: reviewer\ndescripton: Finds faults.\n---\nBE STRICT",
        "<!-- Ours. -->\n---\nname: reviewer\ndescription: Finds faults.\n---\nBE STRICT",
    ],
    ids=["none", "misspelled", "under a comment"],
)
def test_a_subagent_with_no_description_works_or_is_named_in_a_warning(agent, text):
    agent.write(PATH, text)
    run = agent.run(delegate(agent="reviewer"), scripts={"JOB": []})
    assert run.ever_sent("BE STRICT") or PATH in run.stderr
