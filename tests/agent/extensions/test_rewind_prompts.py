"""A prompt's checkpoint is taken while the model thinks, and before anything is changed."""

import os
import threading
from concurrent import futures
from contextlib import nullcontext
from contextvars import Context
from types import SimpleNamespace

import pytest
from harness import PATIENCE

from oneloop.agent import AgentError
from oneloop.agent.core.tool import imagined_call
from oneloop.agent.extensions.rewind import prompts, recorder, saving, slash_diff, slash_rewind
from oneloop.agent.extensions.rewind.background import UNWANTED
from oneloop.agent.extensions.rewind.log import read_log
from oneloop.agent.extensions.rewind.prompts import before_prompt
from oneloop.agent.extensions.rewind.store import Store
from oneloop.agent.extensions.rewind.timeline import load_timeline
from oneloop.agent.extensions.rewind.walking import Folders, Walk
from oneloop.agent.extensions.rewind.watching import watch_call, watch_stop
from oneloop.agent.loop.calls import run_tool

pytestmark = pytest.mark.extensions("rewind")


@pytest.fixture
def copying(agent, monkeypatch):
    """Copying three files stops at the first, until `go_on` is set or somebody waits for it."""
    state = SimpleNamespace(begun=threading.Event(), go_on=threading.Event(), names=[], waits=0)
    read_entry, wait = saving.read_entry, futures.wait

    def held_up(place, name, max_bytes):
        state.names.append(name)
        state.begun.set()
        assert state.go_on.wait(PATIENCE)
        return read_entry(place, name, max_bytes)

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
        assert len(copying.names) == 1 and labels(lead) == ["Stopped."]
        with lead.turn.cleanup:
            before_prompt(lead, "Again.")
        assert sorted(copying.names[1:]) == ["a", "b", "c"] and labels(lead) == [
            "Stopped.",
            "Again.",
        ]


def test_ctrl_c_does_not_wait_for_another_agents_lock(agent, capsys):
    with agent.lead() as lead, Store(lead.session.root).locked():
        with pytest.raises(KeyboardInterrupt), lead.turn.cleanup:
            before_prompt(lead, "Stopped.")
            raise KeyboardInterrupt
        assert labels(lead) == []
    said = capsys.readouterr().err
    assert "interrupted while another agent" in said and "Another agent holds" not in said


def test_ctrl_c_does_not_wait_for_the_listing_of_the_files(agent):
    def interrupted_walk():
        UNWANTED.set(unwanted := threading.Event())
        unwanted.set()
        Walk(Store(agent.workspace), Folders(), 1).stamps()

    with agent.inside(), pytest.raises(futures.CancelledError):
        Context().run(interrupted_walk)


def test_a_cancel_ends_the_wait_for_it(agent, copying):
    with agent.lead() as lead, pytest.raises(KeyboardInterrupt), lead.turn.cleanup:
        before_prompt(lead, "Go.")
        assert copying.begun.wait(PATIENCE)
        lead.interrupted.set()
    assert len(copying.names) == 1


def test_stop_hooks_wait_for_it(agent, copying):
    agent.write(".hooks.json", {"hooks": {"Stop": [{"command": "true"}]}})
    with agent.lead() as lead, lead.turn.cleanup:
        before_prompt(lead, "Go.")
        with watch_stop(lead):
            assert copying.waits and labels(lead) == ["Go."]


def test_a_write_that_was_cancelled_while_it_waited_does_not_run(agent, copying):
    write = {"id": "1", "name": "write_file", "input": {"path": "new", "content": "x"}}
    with agent.lead() as lead:
        lead.session.seams.watchers.append(lambda *_: nullcontext(lead.interrupted.set()))
        with pytest.raises(KeyboardInterrupt), lead.turn.cleanup:
            before_prompt(lead, "Go.")
            run_tool(lead, write)
    assert copying.waits and not (agent.workspace / "new").exists()


def test_giving_it_up_leaves_a_running_commands_changes_ours(agent, copying):
    copying.go_on.set()
    with agent.lead() as lead:
        with watch_call(lead, imagined_call("bash", {"command": "./change"})):  # a teammate's
            for name in "abc":
                agent.write(name, "new")
            copying.go_on.clear()
            copying.begun.clear()
            with pytest.raises(KeyboardInterrupt), lead.turn.cleanup:
                before_prompt(lead, "Stopped.")
                assert copying.begun.wait(PATIENCE)
                raise KeyboardInterrupt
        changes = read_log(lead.session.state[recorder.Recorder].file(".log")).changes
    assert [change.author for change in changes] == ["us"] * 3


def test_an_interrupt_during_the_head_start_does_not_cost_the_look(agent, monkeypatch):
    monkeypatch.setattr(prompts, "HEAD_START_SECONDS", PATIENCE)
    with agent.lead() as lead:
        with lead.turn.cleanup:
            before_prompt(lead, "One.")
        agent.write("a", "the user's, from before the second prompt")
        with pytest.raises(KeyboardInterrupt), lead.turn.cleanup:
            before_prompt(lead, "Two.")
            raise KeyboardInterrupt
        assert slash_diff(lead, "2") == "No file has changed."


def test_a_store_that_cannot_be_read_warns_once_the_answer_is_whole(agent, monkeypatch, capsys):
    def refuse(path, *_, stat=os.stat, **more):
        if "/oneloop/rewind" in str(path):
            raise PermissionError(13, "Permission denied")
        return stat(path, **more)

    with agent.lead() as lead, monkeypatch.context() as patch:
        patch.setattr(os, "stat", refuse)
        with lead.turn.cleanup:
            before_prompt(lead, "Go.")
            lead.session.state[recorder.Recorder].checkpointing.result(PATIENCE)
            assert "Warning" not in capsys.readouterr().err
    assert "/rewind may not be able" in capsys.readouterr().err


def test_a_prompt_interrupted_early_can_be_rewound_and_the_users_files_stay(agent, copying):
    with agent.lead() as lead:
        with pytest.raises(KeyboardInterrupt), lead.turn.cleanup:
            before_prompt(lead, "Pasted by mistake.")
            lead.add("user", "Pasted by mistake.")
            assert copying.begun.wait(PATIENCE)
            raise KeyboardInterrupt
        agent.write("a", "mine")
        slash_rewind(lead, "1")
        assert lead.messages == []
    assert [(agent.workspace / name).read_text() for name in "abc"] == ["mine", "old", "old"]
