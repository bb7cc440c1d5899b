"""s04: real commands at five points in the loop."""

import io
import json
import runpy
import signal

import pytest
from harness import wait_until

from oneloop.api import call
from oneloop.course import find_lesson

TOUCH = call("bash", command="touch ran")
MONITOR = find_lesson("s04").folder / "context_monitor.py"


def hook(agent, event, command, **more):
    agent.write(".hooks.json", {"hooks": {event: [{"command": command, **more}]}})


@pytest.mark.core
def test_hooks_run_around_a_call_and_get_it_on_stdin(agent, workspace):
    hooks = {
        "PreToolUse": [{"command": "cat > before"}],
        "PostToolUse": [{"command": "cat > after"}],
    }
    agent.write(".hooks.json", {"hooks": hooks})
    agent.run(call("bash", command="ls"))
    before, after = (json.loads((workspace / name).read_text()) for name in ("before", "after"))
    assert (before["tool_name"], before["tool_input"]) == ("bash", {"command": "ls"})
    assert "before" in after["tool_response"] and "after" not in after["tool_response"]


@pytest.mark.core
def test_a_hook_that_objects_after_a_call_tells_the_model(agent, workspace):
    hook(agent, "PostToolUse", "echo lint failed >&2; exit 1")
    assert "lint failed" in agent.run(TOUCH).results[0].text and (workspace / "ran").exists()


@pytest.mark.core
def test_a_matcher_chooses_the_tools(agent):
    hook(agent, "PreToolUse", "exit 1", matcher="write_file|edit_file")
    assert agent.run(TOUCH, call("write_file", path="a", content="")).errors == [False, True]


@pytest.mark.core
def test_a_guard_that_cannot_run_blocks(agent, workspace):
    hook(agent, "PreToolUse", "./gone.sh")
    assert agent.run(TOUCH).errors == [True] and not (workspace / "ran").exists()


@pytest.mark.inside
def test_a_signal_just_as_a_hook_starts_ends_it_too(agent):
    hook(agent, "PreToolUse", "sleep 999")
    run = agent.start(TOUCH, env=agent.signal_at_start("sleep 999", signal.SIGTERM))
    assert run.finish().status == 143
    wait_until(lambda: not agent.processes())


def test_the_five_events_come_in_order_with_one_session_id(agent, workspace):
    events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
    log = [{"command": "echo $HOOK_EVENT >> names; (cat; echo) >> events"}]
    agent.write(".hooks.json", {"hooks": dict.fromkeys(events, log)})
    agent.run(call("bash", command="echo hi"), task="Greet.")
    seen = [json.loads(line) for line in (workspace / "events").read_text().splitlines()]
    assert (workspace / "names").read_text().split() == events
    assert [each["hook_event_name"] for each in seen] == events
    assert len({each["session_id"] for each in seen}) == 1
    assert (seen[1]["prompt"], seen[2]["tool_input"]) == ("Greet.", {"command": "echo hi"})


def test_the_environment_describes_the_call_and_holds_no_key(agent, workspace):
    variables = (
        '"$HOOK_TOOL_NAME|$HOOK_TOOL_INPUT|$HOOK_TOOL_OUTPUT|$HOOK_TRUNCATED$ANTHROPIC_API_KEY"'
    )
    hook(agent, "PostToolUse", f"printf %s {variables} > seen")
    agent.run(call("bash", command=(command := r"printf 'a\0b $(touch x)'")))
    name, inputs, output, rest = (workspace / "seen").read_text().split("|")
    assert (name, json.loads(inputs)) == ("bash", {"command": command})
    assert (output, rest) == ("ab $(touch x)", "") and not (workspace / "x").exists()


@pytest.mark.parametrize(
    ("matcher", "names"),
    [
        ("*", "bash write_file glob"),
        ("", "bash write_file glob"),
        ("write_file|glob", "write_file glob"),
        ("Bash", "bash"),
        ("Edit|Write", "write_file"),
        ("file", ""),
        ("^w.*", "write_file"),
    ],
)
def test_matchers(agent, matcher, names):
    log = agent.write("log", "")
    hook(agent, "PreToolUse", "echo $HOOK_TOOL_NAME >> log", matcher=matcher)
    agent.run(TOUCH + call("write_file", path="a", content="") + call("glob", pattern="*"))
    assert log.read_text().split() == names.split()


@pytest.mark.core
def test_exit_0_is_silent_for_a_tool(agent):
    hook(agent, "PreToolUse", "echo CHATTER; echo CHATTER >&2")
    run = agent.run(TOUCH)
    assert run.errors == [False] and not run.ever_sent("CHATTER")


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit"])
def test_stdout_becomes_context(agent, event):
    hook(agent, event, "echo branch is $((1 + 1))")
    assert "branch is 2" in agent.run().requests[0].text


@pytest.mark.core
def test_exit_1_keeps_the_tool_from_running(agent, workspace):
    hook(agent, "PreToolUse", "echo not on Fridays >&2; exit 1")
    run = agent.run(TOUCH)
    assert run.errors == [True] and "not on Fridays" in run.results[0].text
    assert not (workspace / "ran").exists()


def test_exit_1_keeps_the_prompt_from_being_sent(agent):
    hook(agent, "UserPromptSubmit", "if grep -q hunter2; then echo a password >&2; exit 1; fi")
    run = agent.talk(["it is hunter2", "hello"])
    assert len(run.requests) == 1 and not run.ever_sent("hunter2") and "a password" in run.stderr
    assert not agent.run(task="it is hunter2", status=1).requests


def test_exit_1_at_stop_keeps_the_agent_working(agent):
    hook(agent, "Stop", "test -e ran || { echo make the file >&2; exit 1; }")
    run = agent.run("Too early.", TOUCH, "Now done.")
    assert "make the file" in run.requests[1].new_text and run.stdout.strip() == "Now done."


def test_a_stop_hook_that_always_objects_cannot_hold_the_agent(agent):
    hook(agent, "Stop", "exit 1")
    assert len(agent.talk(["one", "two"]).requests) == 2 * 9


def test_exit_2_blocks_nothing_and_the_user_is_told(agent, workspace):
    hook(agent, "PreToolUse", "echo careful >&2; exit 2")
    run = agent.run(TOUCH)
    assert (workspace / "ran").exists() and "careful" in run.results[0].text
    assert "exited 2" in run.stderr


@pytest.mark.parametrize("status", [1, 2])
def test_the_model_hears_from_a_hook_after_a_long_result(agent, status):
    hook(agent, "PostToolUse", f"echo lint failed >&2; exit {status}")
    assert "lint failed" in agent.run(call("bash", command="seq 100000")).results[0].text


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("sleep 999", "timed out"),
        ("./gone.sh", "gone.sh"),
        ("python -IS gone.py", "gone.py"),
        ("if", "syntax"),
        ("sh -c if", "yntax"),
        ("kill -9 $$", "-9"),
        ("yes >&2", ""),
    ],
)
def test_a_broken_guard_blocks(agent, workspace, command, why):
    hook(agent, "PreToolUse", command, timeout=0.5 if why == "timed out" else 60)
    run = agent.run(TOUCH)
    assert run.errors == [True] and why in run.results[0].text
    assert not (workspace / "ran").exists()


def test_any_other_broken_hook_is_only_a_warning(agent):
    hook(agent, "Stop", "./gone.sh")
    run = agent.run()
    assert len(run.requests) == 1 and "gone.sh" in run.stderr


@pytest.mark.core
def test_a_hook_cannot_overrule_the_permissions(agent):
    hook(agent, "PreToolUse", "exit 0")
    assert agent.run(TOUCH, mode="default").errors == [True]


@pytest.mark.parametrize("content", ["x" * 200_000, "\u4e16" * 60_000], ids=["ascii", "wide"])
def test_a_large_call_arrives_whole_on_stdin_and_short_in_the_environment(
    agent, workspace, content
):
    hook(
        agent, "PreToolUse", 'cat > whole; printf %s "[$HOOK_TRUNCATED, $HOOK_TOOL_INPUT]" > short'
    )
    assert agent.run(call("write_file", path="big", content=content)).errors == [False]
    assert json.loads((workspace / "whole").read_bytes())["tool_input"]["content"] == content
    flag, short = json.loads((workspace / "short").read_bytes())
    assert (flag, short["path"]) == (1, "big") and len(short["content"]) < len(content)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("{", "line 1"),
        ({"hooks": {"BeforeTool": []}}, "BeforeTool"),
        ({"hooks": {"Stop": [{"command": ""}]}}, "command"),
        ({"PreToolUse": []}, "PreToolUse"),
        ({"hooks": {"Stop": [{"comand": "true"}]}}, "command"),
        ({"hooks": {"Stop": [{"command": "true", "matcher": "(("}]}}, "matcher"),
    ],
)
def test_a_broken_hook_file_stops_the_agent(agent, config, named):
    agent.write(".hooks.json", config)
    run = agent.run(status=1)
    assert ".hooks.json" in run.stderr and named in run.stderr


def test_the_monitor_tells_the_model_about_eight_reads(agent):
    hook(agent, "PostToolUse", f"python -IS '{MONITOR}'")
    run = agent.run(*[call("glob", pattern="*")] * 9)
    assert ["in a row" in result.text for result in run.results] == [False] * 7 + [True, False]


@pytest.fixture
def monitor(tmp_path, monkeypatch, capsys):
    """Plays calls to the monitor, and gives the numbers of those at which it speaks."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def play(tools, session="one"):
        spoke = []
        for number, tool in enumerate(tools, 1):
            event = json.dumps({"session_id": session, "tool_name": tool}).encode()
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(event)))
            status, said = runpy.run_path(str(MONITOR))["main"](), capsys.readouterr().err
            assert status == (2 if said else 0)
            spoke += [number] * bool(said)
        return spoke

    return play


def test_the_monitor_warns_and_escalates_once_each(monitor):
    assert monitor(["bash"] * 202) == [150, 200]


def test_the_monitor_knows_claude_codes_names_and_keeps_conversations_apart(monitor):
    assert monitor(["Read"] * 7 + ["Edit"] + ["Grep"] * 7) == []
    assert monitor(["Read"] * 8 + ["Edit"] + ["Read"] * 8, "../two") == [8]


def test_a_stop_hook_may_give_its_reason_on_stdout(agent):
    hook(agent, "Stop", "test -e ran || { echo $((0 + 1)) test failed; exit 1; }")
    assert "1 test failed" in agent.run("Too early.", TOUCH).requests[1].new_text


@pytest.mark.inside
def test_a_hook_after_a_tool_is_told_whether_it_failed(agent, workspace):
    hook(agent, "PostToolUse", "(cat; echo) >> events")
    agent.run(TOUCH + call("read_file", path="gone"))
    seen = [json.loads(line) for line in (workspace / "events").read_text().splitlines()]
    assert [each["is_error"] for each in seen] == [False, True]


def test_a_regex_matches_anywhere_in_the_name(agent):
    hook(agent, "PreToolUse", "exit 1", matcher="_file$")
    assert agent.run(call("write_file", path="a", content="") + TOUCH).errors == [True, False]


def test_a_reason_on_stdout_is_what_the_hook_printed_and_not_its_command(agent):
    hook(agent, "PreToolUse", "echo $((6 * 7)) tests failed; exit 1")
    assert "42 tests failed" in agent.run(TOUCH).results[0].text


@pytest.mark.inside
def test_the_user_sees_why_a_stop_hook_keeps_the_agent_working(agent):
    hook(agent, "Stop", "test -e ran || { echo $((0 + 1)) test failed >&2; exit 1; }")
    assert "1 test failed" in agent.run("Too early.", TOUCH).stderr
