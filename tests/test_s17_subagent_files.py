"""s17: the lists of tools in a subagent's file."""

import sys
from pathlib import Path

import pytest

from oneloop.api import call

SERVER = {"command": sys.executable, "args": [str(Path(__file__).parent / "servers/strict.py")]}


def define(agent, name, fields, description="Finds faults."):
    text = f"---\nname: {name}\ndescription: {description}\n{fields}\n---\nBe strict."
    agent.write(f".claude/agents/{name}.md", text)


def ask(name):
    """Its script is the one under its name in capitals."""
    return call("task", prompt=name.upper(), agent=name)


def tools_given(agent, lists, **more):
    """The tools of a subagent whose file has this list, for each of the lists."""
    names = [f"job{number}" for number in range(len(lists))]
    for name, fields in zip(names, lists, strict=True):
        define(agent, name, fields, **more)
    run = agent.run(*map(ask, names), scripts={name.upper(): [] for name in names})
    assert run.errors == [False] * len(names)
    return run, [set(run.of(name.upper())[0].tools) for name in names]


@pytest.mark.slow
def test_a_list_names_a_servers_tools_as_a_rule_does(agent):
    agent.write(".mcp.json", {"mcpServers": {"x": SERVER, "xy": SERVER}})
    bans = [f"disallowedTools: {rule}" for rule in ("mcp__x__*", "mcp__x", "mcp__x__sh*")]
    _, (*banned, chosen) = tools_given(agent, [*bans, "tools: Bash, mcp__x__*"])
    for tools in banned:
        assert "mcp__x__shout" not in tools and {"mcp__xy__shout", "bash"} <= tools
    assert chosen == {"bash", "mcp__x__shout"}


def test_a_ban_names_our_tools_as_a_rule_does(agent):
    _, (no_edits, no_shell) = tools_given(agent, ["disallowedTools: Edit", "disallowedTools: BASH"])
    assert not no_edits & {"edit_file", "write_file"} and "bash" in no_edits
    assert "bash" not in no_shell and "edit_file" in no_shell


@pytest.mark.slow
@pytest.mark.parametrize("fields", ["disallowedTools: Bash(touch:*)", "tools: Read, Bash(git *)"])
def test_a_rule_with_a_pattern_lets_nothing_through_that_it_should_not(agent, workspace, fields):
    define(agent, "job", fields)
    run = agent.run(ask("job"), scripts={"JOB": [call("bash", command="touch ran")]})
    assert run.results_of("JOB")[0].is_error and not (workspace / "ran").exists()


def test_a_colon_in_the_description_changes_no_other_field(agent):
    lists = [
        "disallowedTools: [Bash]",
        'disallowedTools: ["Write", "Bash"]',
        "disallowedTools:\n  - Bash",
        "disallowedTools: Bash  # it only reads",
        "tools: [Grep, Bash]",
    ]
    run, (*banned, chosen) = tools_given(agent, lists, description="Use when: tests fail")
    assert [tools & {"bash", "read_file"} for tools in banned] == [{"read_file"}] * 4
    assert chosen == {"grep", "bash"} and "Use when: tests fail" in run.requests[0].system
