"""s14: slow commands detach, and their results come back once."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until

from oneloop.api import call, fail, say

WAIT = "until test -e go; do sleep 0.01; done"
GO = call("write_file", path="go", content="")
IMPATIENT = {"AGENT_DETACH_SECONDS": "0.05"}


def background(command, **more):
    return call("bash", command=command, run_in_background=True, **more)


def notifications(request):
    return re.findall(r"(?s)<task_notification>(.*?)</task_notification>", request.user_text)


@pytest.mark.core
def test_a_job_runs_while_the_agent_works_and_its_end_wakes_it(agent):
    def answer_and_let_it_end(request):
        agent.write("go", "")
        return "Started."

    job = background(f"{WAIT}; echo $((6 * 7)); exit 3")
    run = agent.run(job, call("bash", command="echo meanwhile"), answer_and_let_it_end, "Final.")
    assert run.results[1].text.strip() == "meanwhile" and run.stdout.strip() == "Final."
    (note,) = notifications(run.requests[-1])
    assert re.search(r"bg_\w+", run.results[0].text)[0] in note
    assert "\n42\n" in note and "status 3" in note and len(run.requests) == 4


@pytest.mark.core
def test_a_job_needs_the_same_permission(agent, workspace):
    assert agent.run(background("touch ran"), mode="default").errors == [True]
    assert not (workspace / "ran").exists()


@pytest.mark.core
def test_a_subagent_waits_for_its_own_job(agent):
    script = [background("echo done"), say("I SAW IT", after="task_notification")]
    run = agent.run(call("task", prompt="JOB"), scripts={"JOB": script})
    assert len(notifications(run.of("JOB")[-1])) == 1 and not notifications(run.requests[-1])


@pytest.mark.parametrize("status", [0, 3])
def test_a_job_that_ends_after_the_turn_wakes_the_agent_once(agent, status):
    run = agent.run(
        background(f"sleep 0.3; echo $((6 * 7)); exit {status}"), say("Final.", after=r"\n42\n")
    )
    (note,) = notifications(run.requests[-1])
    assert re.search(r"bg_\w+", run.results[0].text)[0] in note and f"status {status}" in note
    assert run.stdout.strip() == "Final." and len(run.requests) <= 3


def test_the_agent_works_on_and_can_read_the_output_so_far(agent):
    def read_log(request):
        path = re.search(r"\S*\.agent/outputs/\S+", request.new_text)[0]
        wait_until(lambda: (agent.workspace / path).read_text())
        return call("read_file", path=path) + GO

    run = agent.run(background(f"echo early; {WAIT}; echo $((6 * 7))"), read_log)
    assert run.results[1].text == "early\n" and "42" in notifications(run.requests[-1])[0]


def test_the_clock_detaches_a_slow_command_whatever_it_is_called(agent):
    run = agent.run(call("bash", command=f"{WAIT}; echo $((6 * 7))"), GO, env=IMPATIENT)
    assert "bg_" in run.results[0].text and "42" in notifications(run.requests[-1])[0]
    assert agent.run(call("bash", command="echo build test")).results[0].text == "build test\n"


def test_a_command_is_not_detached_while_a_later_call_waits_on_it(agent):
    install = call("bash", command="sleep 0.3; echo ready > installed")
    run = agent.run(install + call("read_file", path="installed"), env=IMPATIENT)
    assert run.results[1].text == "ready\n"


@pytest.mark.parametrize(
    "slow", [call("bash", command="sleep 999", timeout=0.3), background("sleep 999", timeout=0.3)]
)
def test_the_timeout_still_applies(agent, slow):
    run = agent.run(slow, env=IMPATIENT | {"AGENT_BASH_TIMEOUT": "0.3"})
    assert "timed out" in notifications(run.requests[-1])[0]


def test_an_explicit_job_gets_longer_by_default(agent):
    run = agent.run(background("sleep 0.3"), env={"AGENT_BASH_TIMEOUT": "0.05"})
    assert "status 0" in notifications(run.requests[-1])[0]


def test_a_job_can_be_stopped_with_its_children(agent):
    stop = call("stop_background", job_id="{{id}}").but(capture={"id": r"(bg_\w+)"})
    run = agent.run(background("sleep 999 & sleep 999"), stop, stop)
    assert run.errors == [False, False, True] and len(notifications(run.requests[-1])) == 1


def test_permission_and_hooks_come_before_and_after(agent, workspace):
    assert agent.run(background("touch ran"), mode="default").errors == [True]
    log = [{"matcher": "bash", "command": 'echo "$HOOK_EVENT$HOOK_TOOL_OUTPUT" | head -1 >> log'}]
    agent.write(".hooks.json", {"hooks": {"PreToolUse": log, "PostToolUse": log}})
    agent.run(background(f"echo job >> log; {WAIT}; echo -OUT"), GO)
    assert (workspace / "log").read_text().split() == ["PreToolUse", "job", "PostToolUse-OUT"]
    assert not (workspace / "ran").exists()


@pytest.mark.parametrize(
    "start",
    [
        call("task", prompt="JOB"),
        call("spawn_teammate", name="ada", prompt="JOB", require_plan=False),
    ],
)
def test_the_result_goes_to_the_agent_that_started_the_job(agent, start):
    script = [background("sleep 0.2"), say("I SAW IT", after="task_notification")]
    run = agent.run(start, scripts={"JOB": script})
    assert "I SAW IT" in run.requests[-1].text and not notifications(run.requests[-1])


def test_no_job_outlives_a_child_or_a_failed_run(agent):
    def check(request):
        wait_until(lambda: len(agent.processes()) <= bool(agent.own_command))
        return background("sleep 999")

    child = [background("sleep 999"), fail(400)]
    agent.run(call("task", prompt="JOB"), check, fail(400), scripts={"JOB": child}, status=1)
    wait_until(lambda: not agent.processes())


def test_no_job_outlives_sigterm(agent):
    run = agent.start(background("sleep 999"))
    run.wait_for_requests(2)
    run.finish(signal.SIGTERM)
    wait_until(lambda: not agent.processes())


@pytest.mark.inside
def test_ctrl_c_just_as_a_worker_takes_a_command_stops_it(agent, monkeypatch):
    submit, outcomes = ThreadPoolExecutor.submit, []

    def submit_and_interrupt(*arguments):
        outcomes.append(submit(*arguments))
        signal.raise_signal(signal.SIGINT)
        return outcomes[-1]

    def after_the_interrupt(request):
        return "It has ended." if outcomes[0].done() else "It still runs."

    monkeypatch.setattr(ThreadPoolExecutor, "submit", submit_and_interrupt)
    run = agent.talk(["one", "two"], call("bash", command="sleep 999"), after_the_interrupt)
    assert run.stdout == "It has ended.\n"


@pytest.mark.inside
def test_the_log_of_a_finished_job_is_whole_and_says_how_it_ended(agent, workspace):
    run = agent.run(background("seq 20000; exit 3"))
    path = re.search(r"\S*\.agent/outputs/\S+", notifications(run.requests[-1])[0])[0]
    *numbers, ending = (workspace / path).read_text().split(maxsplit=20_000)
    assert numbers == [str(n) for n in range(1, 20_001)] and "status 3" in ending
