"""Slow commands detach, their results come back once, and none outlives the agent."""

import gc
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import complete, then_done, wait_until

from oneloop.agent import Conversation
from oneloop.agent.loop.calls import run_tool
from oneloop.agent.tools.jobs import Job, send_to_background
from oneloop.api import ScriptedAPI, call, fail, say

WAIT = "until test -e go; do sleep 0.01; done"
GO = call("write_file", path="go", content="")
IMPATIENT = {"AGENT_DETACH_SECONDS": "0.05"}


def background(command, **more):
    return call("bash", command=command, run_in_background=True, **more)


def notifications(request):
    return re.findall(r"(?s)<task_notification>(.*?)</task_notification>", request.user_text)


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


def test_the_timeout_still_applies(agent):
    run = agent.run(background("sleep 999", timeout=0.3))
    assert "timed out" in notifications(run.requests[-1])[0]


def test_the_user_can_detach_a_command_and_the_calls_after_it_do_not_run(agent, workspace):
    awaited = call("bash", command=f"touch begun; {WAIT}; echo $((6 * 7))", timeout=60)
    script = then_done([awaited + call("write_file", path="later", content=""), GO])
    with (
        ScriptedAPI(script) as api,
        agent.inside(agent.environment(api.url)),
        Conversation(workspace, extensions=[], mode="bypassPermissions") as conversation,
        ThreadPoolExecutor() as pool,
    ):
        assert not send_to_background(conversation.lead)
        sending = pool.submit(conversation.send, "Go.")
        wait_until((workspace / "begun").exists)
        assert send_to_background(conversation.lead)
        sending.result()
    detached, later = api.requests[1].results
    assert "The user" in detached.text and job_id(detached)
    assert later.is_error and not (workspace / "later").exists()
    assert "\n42\n" in notifications(api.requests[-1])[0]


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
        wait_until(lambda: len(agent.processes()) == 1)  # the agent itself
        return background("sleep 999")

    child = [background("sleep 999"), fail(400)]
    agent.run(call("task", prompt="JOB"), check, fail(400), scripts={"JOB": child}, status=1)
    wait_until(lambda: not agent.processes())


def test_no_job_outlives_sigterm(agent):
    run = agent.start(background("sleep 999"))
    run.wait_for_requests(2)
    run.finish(signal.SIGTERM)
    wait_until(lambda: not agent.processes())


# Ctrl-C as a worker takes the command. The next request then prints whether that work has ended.
INTERRUPT_AT_SUBMIT = """
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx2

outcomes = []

def submit(*arguments, real=ThreadPoolExecutor.submit):
    if arguments[1].__qualname__ != "Job.run":
        return real(*arguments)
    outcomes.append(real(*arguments))
    signal.raise_signal(signal.SIGINT)
    return outcomes[-1]

def send(*arguments, real=httpx2.Client.send, **options):
    if outcomes:
        print("It has ended." if outcomes[0].done() else "It still runs.")
    return real(*arguments, **options)

ThreadPoolExecutor.submit = submit
httpx2.Client.send = send
"""


def test_ctrl_c_just_as_a_worker_takes_a_command_stops_it(agent):
    env = agent.customize(INTERRUPT_AT_SUBMIT)
    run = agent.talk(["one", "two"], call("bash", command="sleep 999"), "Two.", env=env)
    assert run.stdout == "It has ended.\nTwo.\n"


def test_the_log_of_a_finished_job_is_whole_and_says_how_it_ended(agent, workspace):
    run = agent.run(background("seq 20000; exit 3"))
    path = re.search(r"\S*\.agent/outputs/\S+", notifications(run.requests[-1])[0])[0]
    *numbers, ending = (workspace / path).read_text().split(maxsplit=20_000)
    assert numbers == [str(n) for n in range(1, 20_001)] and "status 3" in ending


def test_output_stays_whole_when_a_job_opens_a_stream_by_name(agent):
    command = "echo FAILED; echo note > /dev/stderr; echo end"
    run = agent.run(call("bash", command=command, run_in_background=True))
    assert "FAILED\nnote\nend" in run.requests[-1].user_text


SERVICE = call("bash", command="touch serving; sleep 999", service=True)
CONTINUE = ["--continue"]


def hire(name):
    return call("spawn_teammate", name=name, prompt="JOB", require_plan=False)


def job_id(result):
    assert not result.is_error, result.text
    return re.search(r"bg_\w+", result.text)[0]


def test_a_run_does_not_wait_for_a_service_and_stops_it_at_the_exit(agent, workspace):
    def once_it_serves(request):
        job_id(request.results[0])
        wait_until((workspace / "serving").exists)
        return "Final."

    run = agent.run(SERVICE, once_it_serves)
    assert run.stdout == "Final.\n" and len(run.requests) == 2
    wait_until(lambda: not agent.processes())


@pytest.mark.slow
def test_a_subagent_does_not_wait_for_its_service(agent):
    run = agent.run(call("task", prompt="JOB"), scripts={"JOB": [SERVICE, "REPORT"]})
    assert job_id(run.results_of("JOB")[0]) and "REPORT" in run.results[0].text


@pytest.mark.slow
def test_a_teammate_with_a_service_takes_tasks_and_holds_nobody(agent):
    agent.add_task("task_a")
    run = agent.run(hire("ada"), scripts={"JOB": [SERVICE, "Idle.", complete("task_a")]})
    assert job_id(run.results_of("JOB")[0]) and agent.task("task_a")["status"] == "completed"


@pytest.mark.slow
def test_the_model_hears_of_a_service_that_dies(agent):
    def work_until_told(request):
        assert not any(result.is_error for result in request.results), request.new_text
        look = call("glob", pattern=f"*{len(request.messages)}")
        return "Told." if "<task_notification>" in request.new_text else look

    crash = call("bash", command="echo $((6 * 7)); exit 3", service=True)
    news = agent.run(crash, *[work_until_told] * 1000).requests[-1].new_text
    assert "\n42\n" in news and "status 3" in news


@pytest.mark.slow
def test_a_service_outlasts_the_limit_that_ends_a_job(agent):
    turns = [SERVICE + background("sleep 999")]
    agent.lower("tools.bash", "BACKGROUND_TIMEOUT", 0.2)
    run = agent.run(*turns, env={"AGENT_BASH_TIMEOUT": "0.1"})
    service, job = map(job_id, run.results)
    ended = "".join(re.findall(r"(?s)<task_notification>.*?</", run.requests[-1].user_text))
    assert job in ended and service not in ended


def test_after_a_kill_the_model_is_told_once_which_jobs_and_teammates_are_gone(agent, workspace):
    start = (background("sleep 999") + hire("adaline")).but(after=["task_notification"])
    hang = call("bash", command="touch begun; sleep 999")
    scripts = {"JOB": [call("bash", command="touch hired; sleep 999")]}
    first = agent.start(background("true"), start, hang, scripts=scripts)
    wait_until(lambda: (workspace / "begun").exists() and (workspace / "hired").exists())
    first.finish(signal.SIGKILL)
    agent.kill_processes()
    finished, running = map(job_id, first.results[:2])
    news = agent.run(args=CONTINUE).requests[0].new_text
    assert running in news and "adaline" in news and finished not in news
    again = agent.run(args=CONTINUE).requests[0].new_text
    assert running not in again and "adaline" not in again


@pytest.mark.slow
def test_the_model_is_told_what_an_ordinary_exit_ended(agent):
    first = agent.run(
        SERVICE + hire("adaline"), say("Final.", after="IDLE"), scripts={"JOB": ["IDLE"]}
    )
    news = agent.run(args=CONTINUE).requests[0].new_text
    assert job_id(first.results[0]) in news and "adaline" in news


@pytest.mark.parametrize(
    "inputs", [{"command": "echo hi"}, {"command": "yes"}, {"command": WAIT, "timeout": 0.05}]
)
def test_an_ended_commands_output_does_not_wait_for_the_garbage_collector(agent, inputs, request):
    def jobs():
        return [each for each in gc.get_objects() if type(each) is Job and each.agent is lead]

    request.addfinalizer(gc.enable)
    with agent.lead() as lead:
        gc.disable()
        result = run_tool(lead, {"id": "1", "name": "bash", "input": inputs})
        assert result["is_error"] == (inputs["command"] != "echo hi")
        wait_until(lambda: not jobs(), "the job to be freed")
