"""s14: jobs that are not meant to end, and jobs that end with the process."""

import re
import signal

import pytest
from harness import complete, wait_until

from oneloop.api import call, say

SERVICE = call("bash", command="touch serving; sleep 999", service=True)
CONTINUE = ["--continue"]


def background(command):
    return call("bash", command=command, run_in_background=True)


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
        return "Told." if "<task_notification>" in request.new_text else call("list_tasks")

    crash = call("bash", command="echo $((6 * 7)); exit 3", service=True)
    news = agent.run(crash, *[work_until_told] * 1000).requests[-1].new_text
    assert "\n42\n" in news and "status 3" in news


@pytest.mark.slow
@pytest.mark.inside
def test_a_service_outlasts_the_limit_that_ends_a_job(agent):
    turns = [SERVICE + background("sleep 999")]
    run, argv, env = agent.prepare(turns, env={"AGENT_BASH_TIMEOUT": "0.1"})
    with agent.module(env) as lesson:
        lesson.BACKGROUND_TIMEOUT = 0.2
        assert lesson.main(argv) == 0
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
