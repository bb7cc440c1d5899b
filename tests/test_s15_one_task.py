"""s15: a one-task run leaves alone the schedules that were there before it."""

import json
import signal
from datetime import UTC, datetime

import pytest

from oneloop.api import call

LOOK = call("glob", pattern="*")
YEARLY = "0 0 1 1 *"


def overdue(agent, recurring=False):
    job = {"id": "cron_old", "cron": YEARLY, "prompt": "OLD", "next_run": "2016-01-01T00:00:00Z"}
    return agent.write(".agent/cron.json", {"version": 1, "jobs": [job | {"recurring": recurring}]})


def stored(path):
    return json.loads(path.read_bytes())["jobs"]


@pytest.mark.parametrize("recurring", [False, True])
def test_a_due_schedule_waits_for_a_conversation(agent, recurring):
    path = overdue(agent, recurring)
    before = stored(path)
    assert not agent.run(LOOK).ever_sent("[Scheduled]")
    assert not agent.run(LOOK, args=["--continue"]).ever_sent("[Scheduled]")
    assert stored(path) == before
    assert agent.talk(["hello"]).requests[-1].text.count("[Scheduled] OLD") == 1
    assert len(stored(path)) == recurring


@pytest.mark.slow
def test_serving_takes_a_due_schedule_even_when_it_starts_with_a_task(agent):
    path = overdue(agent)
    run = agent.start(LOOK, args=["--serve"])
    request = run.wait_for_requests(2)
    run.finish(signal.SIGTERM)
    assert "[Scheduled] OLD" in request.text and stored(path) == []


@pytest.mark.slow
def test_a_run_takes_the_schedule_that_it_made_and_no_other(agent):
    path = overdue(agent)

    def make_it_due(request):
        jobs = stored(path)
        jobs[-1]["next_run"] = datetime.now(UTC).isoformat()
        agent.write("draft", {"version": 1, "jobs": jobs}).replace(path)
        return LOOK

    def work_until_it_comes(request):
        return "Done." if "[Scheduled] NEW" in request.text else call("bash", command="sleep 0.05")

    own = call("schedule_cron", cron=YEARLY, prompt="NEW", recurring=False)
    run = agent.run(own, make_it_due, *[work_until_it_comes] * 200)
    assert run.ever_sent("[Scheduled] NEW") and not run.ever_sent("[Scheduled] OLD")
    assert [job["id"] for job in stored(path)] == ["cron_old"]
