"""s13, extended: a limit on waiting, and dates in retry-after."""

from oneloop.api import fail


def busy(retry_after):
    return fail(429, "SLOW DOWN", headers={"retry-after": retry_after})


def test_a_short_wait_is_obeyed_and_a_long_one_fails_at_once(agent):
    run = agent.run(busy("0.1"), busy("0.3"), env={"AGENT_MAX_WAIT_SECONDS": "0.2"}, status=1)
    assert len(run.requests) == 2 and "in 0.1 s" in run.stderr
    error = run.stderr.partition("Error")[2]
    assert "SLOW DOWN" in error and "Try again in" in error


def test_a_date_counts_only_if_it_is_still_to_come(agent):
    dates = ["Sat, 01 Jan 2000 00:00:00 GMT", "soon", "Fri, 01 Jan 2100 00:00:00 GMT"]
    run = agent.run(*map(busy, dates), status=1)
    assert len(run.requests) == 3 and "Try again in" in run.stderr
