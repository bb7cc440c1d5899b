"""A prompt's checkpoint is taken while the model thinks, and before anything is changed."""

import threading
from concurrent import futures
from types import SimpleNamespace

import pytest
from harness import PATIENCE

from oneloop.agent import AgentError
from oneloop.agent.core.tool import imagined_call
from oneloop.agent.extensions.rewind import recorder, saving
from oneloop.agent.extensions.rewind.prompts import before_prompt
from oneloop.agent.extensions.rewind.timeline import load_timeline
from oneloop.agent.extensions.rewind.watching import watch_call

pytestmark = pytest.mark.extensions("rewind")


@pytest.fixture
def copying(agent, monkeypatch):
    """Copying three files stops at the first, until `go_on` is set or somebody waits for it."""
    state = SimpleNamespace(begun=threading.Event(), go_on=threading.Event(), names=[], waits=0)
    read_entry, wait = saving.read_entry, futures.wait

    def held_up(store, name, max_bytes):
        state.names.append(name)
        state.begun.set()
        assert state.go_on.wait(PATIENCE)
        return read_entry(store, name, max_bytes)

    def noted(work, *more):
        state.waits += 1
        state.go_on.set()
        return wait(work, *more)

    for name in "abc":
        agent.write(name, "old")
    monkeypatch.setattr(saving, "read_entry", held_up)
    monkeypatch.setattr(futures, "wait", noted)
    return state


def labels(lead):
    return [point.label for point in load_timeline(lead.session).prompts]


@pytest.mark.parametrize(
    "change",
    [imagined_call("bash", {"command": "./change"}), imagined_call("write_file", {"path": "a"})],
    ids=["command", "file"],
)
def test_a_call_that_changes_files_waits_for_it(agent, copying, change):
    with agent.lead() as lead, lead.turn.cleanup:
        before_prompt(lead, "Go.")
        with watch_call(lead, change):
            assert copying.waits and labels(lead) == ["Go."]


def test_the_sandbox_hears_what_has_no_copy_only_after_it(agent, copying, monkeypatch):
    monkeypatch.setattr(saving, "MAX_HELD_BYTES", 1)
    with agent.lead() as lead, lead.turn.cleanup:
        before_prompt(lead, "Go.")
        assert len(lead.session.state[recorder.Recorder].beyond_undo()) == 3 and copying.waits


def test_a_turn_that_fails_still_has_it(agent, copying):
    with agent.lead() as lead:
        with pytest.raises(AgentError), lead.turn.cleanup:
            before_prompt(lead, "Go.")
            raise AgentError("The model is away.")
        assert labels(lead) == ["Go."]


def test_ctrl_c_stops_the_copying_and_the_next_prompt_does_it_all(agent, copying):
    with agent.lead() as lead:
        with pytest.raises(KeyboardInterrupt), lead.turn.cleanup:
            before_prompt(lead, "Stopped.")
            assert copying.begun.wait(PATIENCE)
            raise KeyboardInterrupt
        assert len(copying.names) == 1 and labels(lead) == []
        with lead.turn.cleanup:
            before_prompt(lead, "Again.")
        assert sorted(copying.names[1:]) == ["a", "b", "c"] and labels(lead) == ["Again."]
