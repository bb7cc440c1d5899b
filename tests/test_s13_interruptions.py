"""s13: a conversation goes on from Ctrl-C with all that its calls had done."""

import signal

import pytest
from harness import wait_until

from oneloop.api import call

FINISHED = call("bash", command="echo $((6 * 7))")
SLOW = call("bash", command="echo $((7 * 8)); touch begun; sleep 999")
LATER = call("bash", command="touch later")


@pytest.mark.slow
def test_ctrl_c_keeps_each_finished_result_and_the_output_so_far(agent, workspace):
    failed = call("read_file", path="missing.txt")
    run = agent.start(FINISHED + failed + SLOW + LATER, "Back.", task=None)
    print("one", file=run.process.stdin, flush=True)
    wait_until((workspace / "begun").exists)
    run.process.send_signal(signal.SIGINT)
    wait_until(lambda: agent.processes() in ([], [run.process.pid]), "the command to end")
    print("two", file=run.process.stdin, flush=True)
    assert run.finish().stdout == "Back.\n" and not run.api.problems
    assert run.errors == [False, True, True, True] and not (workspace / "later").exists()
    assert run.results[0].text.strip() == "42" and "missing.txt" in run.results[1].text
    assert "56" in run.results[2].text
