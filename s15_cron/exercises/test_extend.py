"""s15, extended: schedules that expire."""

import json
from datetime import UTC, datetime, timedelta

from oneloop.api import call

HOURLY, YEARLY = "0 * * * *", "0 0 1 1 *"


def schedule(cron, **more):
    return call("schedule_cron", cron=cron, prompt="TICK", **more)


def stored(agent):
    return json.loads((agent.workspace / ".agent/cron.json").read_bytes())["jobs"]


def test_hours_become_a_stored_time(agent):
    start = datetime.now(UTC)
    assert agent.run(schedule(HOURLY, hours=48), schedule(HOURLY)).errors == [False, False]
    limited, endless = stored(agent)
    made = datetime.fromisoformat(limited["expires"]) - timedelta(hours=48)
    assert start - timedelta(seconds=1) <= made <= datetime.now(UTC)
    assert endless.get("expires") is None


def test_a_schedule_that_could_never_run_is_refused(agent):
    asks = [schedule(YEARLY, hours=hours) for hours in (0, -1, 0.000001, 9000)]
    assert agent.run(*asks).errors == [True, True, True, False] and len(stored(agent)) == 1


def test_an_expired_schedule_is_removed_and_the_others_run(agent):
    due = {"cron": YEARLY, "next_run": "2016-01-01T00:00:00Z"}
    jobs = [
        due | {"id": "cron_stale", "prompt": "STALE", "expires": "2017-01-01T00:00:00Z"},
        due | {"id": "cron_fresh", "prompt": "FRESH", "expires": "2100-01-01T00:00:00Z"},
        due | {"id": "cron_endless", "prompt": "ENDLESS"},
    ]
    agent.write(".agent/cron.json", {"version": 1, "jobs": jobs})
    run = agent.talk(["Go."])
    assert [run.ever_sent(job["prompt"]) for job in jobs] == [False, True, True]
    assert [job["id"] for job in stored(agent)] == ["cron_fresh", "cron_endless"]
    assert "cron_stale" in run.stderr and "expired" in run.stderr
