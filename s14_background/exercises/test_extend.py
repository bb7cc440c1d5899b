"""s14, extended: a resumed conversation hears of the jobs that it lost."""

import re

from harness import only_grows

from oneloop.api import call, fail

RESUME = ["--continue"]


def background(command):
    return call("bash", command=command, run_in_background=True)


def lose_a_job(agent):
    """A run that fails while its job is still going."""
    return agent.run(background("sleep 999"), fail(400), status=1)


def job_id(run):
    return re.search(r"bg_\w+", run.results[-1].text)[0]


def notices(run):
    blocks = r"(?s)<task_notification>(.*?)</task_notification>"
    return [text for text in re.findall(blocks, run.requests[-1].user_text) if "lost" in text]


def test_a_lost_job_is_reported_with_its_output_file(agent):
    first = lose_a_job(agent)
    log = re.search(r"\.agent/outputs/\S+", first.results[0].text)[0]
    second = agent.run(args=RESUME)
    assert [job_id(first) in text and log in text for text in notices(second)] == [True]
    assert only_grows(first.requests + second.requests)


def test_a_job_that_was_reported_is_not_lost(agent):
    agent.run(background("true"))
    failed = agent.run(background("sleep 999"), fail(400), args=RESUME, status=1)
    assert [job_id(failed) in text for text in notices(agent.run(args=RESUME))] == [True]


def test_a_second_resume_does_not_repeat_it(agent):
    lose_a_job(agent)
    agent.run(args=RESUME)
    assert len(notices(agent.run(args=RESUME))) == 1
