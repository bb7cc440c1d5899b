"""s12: a search in a teammate's thread does not keep the process alive."""

import signal

import pytest
from searching import ENDLESS, ENDLESS_TEXT, wait_until_busy

from oneloop.api import call


@pytest.mark.slow
@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM], ids=["int", "term"])
def test_a_signal_ends_a_run_whose_teammate_is_searching(agent, signum):
    agent.write("a.txt", ENDLESS_TEXT)
    run = agent.start(
        call("spawn_teammate", name="ada", prompt="ADA", require_plan=False),
        scripts={"ADA": [call("grep", pattern=ENDLESS)]},
        env={"AGENT_BASH_TIMEOUT": "999"},
    )
    run.wait_for_requests(1, "ADA")
    wait_until_busy(agent)
    assert run.finish(signum).status == 128 + signum
