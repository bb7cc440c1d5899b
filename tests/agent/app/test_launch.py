"""What a launch loads. Nothing here is timed: each of these packages costs milliseconds."""

import json

import pytest

LATER = {
    *("anthropic", "asyncio", "bs4", "cronsim", "jsonschema", "markdown_it", "mcp", "pathspec"),
    *("filelock", "PIL", "prompt_toolkit", "psutil", "regex", "rich", "tree_sitter", "yaml"),
    "oneloop.agent.extensions.sandbox.launch",
}
# Notes what is loaded at the moment when the agent connects.
NOTE_MODULES = """
import json, sys

def note(event, arguments):
    if event == "socket.connect":
        with open({path!r}, "w") as file:
            json.dump(list(sys.modules), file)

sys.addaudithook(note)
"""


@pytest.mark.slow
def test_the_first_request_waits_for_no_package_that_it_does_not_need(agent):
    path = agent.folder / "modules.json"
    agent.cold = True
    agent.base_flags.remove("--no-extensions")
    agent.run("Fine.", env=agent.customize(NOTE_MODULES.format(path=str(path))))
    loaded = set(json.loads(path.read_text()))
    assert {"httpx2", "oneloop.agent.extensions.rewind"} <= loaded
    assert not loaded & LATER


# With this, only somebody who needs the checkpoint can start the work on it.
ENDLESS_HEAD_START = """
from oneloop.agent.extensions.rewind import prompts

prompts.HEAD_START_SECONDS = 3600
"""


@pytest.mark.slow
def test_the_first_request_waits_for_no_validator_and_shares_no_time_with_the_checkpoint(agent):
    path = agent.folder / "modules.json"
    agent.cold = True
    agent.base_flags.remove("--no-extensions")
    stored = []

    def look(request):
        stored.extend(agent.home.glob(".config/oneloop/rewind/*"))
        return "Fine."

    agent.run(look, env=agent.customize(NOTE_MODULES.format(path=str(path)) + ENDLESS_HEAD_START))
    assert "pydantic.plugin._loader" not in json.loads(path.read_text())  # as a validator loads it
    assert not stored
    assert list(agent.home.glob(".config/oneloop/rewind/*/conversations/*.json"))


# Notes, in order, when the certificates start to load and when each program starts.
NOTE_ORDER = """
import sys
from concurrent.futures import ThreadPoolExecutor

def note(word):
    with open({path!r}, "a") as file:
        print(word, file=file)

def submit(self, work, *arguments, usual=ThreadPoolExecutor.submit, **named):
    if getattr(work, "__name__", "") == "default_ssl_context":
        note("certificates")
    return usual(self, work, *arguments, **named)

ThreadPoolExecutor.submit = submit
sys.addaudithook(lambda event, facts: event == "subprocess.Popen" and note(facts[1][0]))
"""


@pytest.mark.slow
def test_the_certificates_load_once_and_while_the_folder_is_read(agent):
    path = agent.folder / "order.txt"
    agent.cold = True
    agent.run("Fine.", env=agent.customize(NOTE_ORDER.format(path=str(path))))
    first, *rest = path.read_text().split()
    assert first == "certificates"
    assert "git" in rest and "certificates" not in rest
