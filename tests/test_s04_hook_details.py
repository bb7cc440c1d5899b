"""s04: a regex knows a tool by either name, and all that a hook prints is kept."""

import pytest

from oneloop.api import call

TOUCH = call("bash", command="touch ran")


def hook(agent, event, command, **more):
    agent.write(".hooks.json", {"hooks": {event: [{"command": command, **more}]}})


@pytest.mark.parametrize(
    ("matcher", "names"),
    [
        ("Bash.*", "bash"),
        ("^Bash$", "bash"),
        ("^(Edit|Write)$", "write_file"),
        ("Bash|Write.*", "bash write_file"),
        ("Notebook.*", ""),
    ],
)
def test_a_regex_matches_the_names_that_a_list_would(agent, matcher, names):
    log = agent.write("log", "")
    hook(agent, "PreToolUse", "echo $HOOK_TOOL_NAME >> log", matcher=matcher)
    agent.run(TOUCH + call("write_file", path="a", content="") + call("glob", pattern="*"))
    assert log.read_text().split() == names.split()


def test_a_reason_stays_whole_when_a_hook_opens_stderr_by_name(agent):
    hook(agent, "PreToolUse", "echo first > /dev/stderr; echo second > /dev/stderr; exit 1")
    assert "first\nsecond" in agent.run(TOUCH).results[0].text


def test_context_stays_whole_when_a_hook_opens_stdout_by_name(agent):
    hook(agent, "SessionStart", "echo first; echo second > /dev/stdout; echo third")
    assert "first\nsecond\nthird" in agent.run().requests[0].text
