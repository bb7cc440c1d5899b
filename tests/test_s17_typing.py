"""s17: what the user types during a turn waits for the prompt, past any question."""

import threading

import pytest
from harness import PATIENCE

from oneloop.api import call

PROMPT = "\x1b[?2004h"  # the prompt is there, and takes pasted text


@pytest.mark.slow
@pytest.mark.parametrize("keys", ["yes\r", "yes, and caf\u00e9"], ids=["a line", "half a line"])
def test_typing_is_kept_for_the_prompt_and_answers_no_question(agent, workspace, keys):
    typed = threading.Event()
    both = call("bash", command="touch first") + call("bash", command="touch second")
    turns = [lambda request: typed.wait(PATIENCE) and both, "Half done."]
    run = agent.terminal(*turns, task=None, mode="default")
    run.screen.expect_exact(PROMPT)
    run.type("go")
    run.wait_for_requests(1)
    run.screen.send(keys)
    typed.set()
    for answer in ("n", "y"):
        run.screen.expect_exact("Allow")
        run.type(answer)
    run.screen.expect_exact("Half done.")
    run.screen.expect_exact(PROMPT)
    run.type(" more")  # ends the line, if it is still waiting to be sent
    assert keys.strip() in run.wait_for_requests(3).new_text
    assert not (workspace / "first").exists() and (workspace / "second").exists()
