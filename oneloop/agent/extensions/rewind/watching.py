"""Where the recorder meets the loop: around a call, the Stop hooks, and a command."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from oneloop.agent.base.process import signals_held
from oneloop.agent.core.seams import Launch
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.extensions.rewind.heads import Heads
from oneloop.agent.extensions.rewind.log import Change, append_log
from oneloop.agent.extensions.rewind.recorder import Recorder
from oneloop.agent.extensions.rewind.saving import read_entry
from oneloop.agent.hooks.config import Hooks
from oneloop.agent.permissions.decide import is_harmless


@contextmanager
def watch_call(agent: Agent, call: ToolCall) -> Iterator[None]:
    """Record what a call changes, with the hooks that follow it, however it ends."""
    recorder = agent.session.state[Recorder]
    tool = agent.session.tools[call.name]
    names_a_file = tool.writes and tool.path_input
    may_change_anything = _may_change_anything(agent, call)
    if names_a_file or may_change_anything:
        recorder.wait_for_checkpoint(agent)
    with ExitStack() as watches:
        if may_change_anything:
            command = call.inputs["command"] if tool.shell else ""
            watches.enter_context(_watch_project(recorder, command))
        if names_a_file:
            path = os.path.realpath(agent.workspace / call.inputs[tool.path_input])
            watches.enter_context(_watch_file(recorder, Path(path)))
        yield


@contextmanager
def watch_stop(agent: Agent) -> Iterator[None]:
    """Record what Stop hooks change. A formatter there is part of the turn."""
    hooks = agent.session.state[Hooks]
    recorder = agent.session.state[Recorder]
    with ExitStack() as watches:
        if (hooks.own | hooks.claude).get("Stop" if agent.is_lead else "SubagentStop"):
            recorder.wait_for_checkpoint(agent)
            watches.enter_context(_watch_project(recorder, ""))
        yield


def _may_change_anything(agent: Agent, call: ToolCall) -> bool:
    """Whether an agent's call may change files that its input does not name."""
    tool = agent.session.tools[call.name]
    if call.by_user:
        return False
    if tool.writes and tool.takes_one_file:
        hooks = agent.session.state[Hooks]
        return bool((hooks.own | hooks.claude).get("PostToolUse"))  # such as a formatter
    return not (tool.no_effects or is_harmless(agent, call))


@contextmanager
def _watch_project(recorder: Recorder, command: str) -> Iterator[None]:
    """Look at every file before and after."""
    token = object()
    try:
        with recorder.forgiving(), recorder.locked():
            recorder.look()
            recorder.awaited[token] = command
            recorder.watch()
        yield
    finally:
        with signals_held():
            _end(recorder, recorder.awaited, token)


def _end(recorder: Recorder, running: dict[object, str], token: object) -> None:
    """Log what something did. Then count it as over, even if the store could not be reached."""
    with recorder.forgiving(), recorder.locked():
        recorder.look()
        running.pop(token, None)
        recorder.watch()
    running.pop(token, None)


@contextmanager
def _watch_file(recorder: Recorder, path: Path) -> Iterator[None]:
    """Look at one file, of any size and in any place, and at the folders that it will need."""
    store = recorder.store
    paths = [path, *(folder for folder in path.parents if not os.path.lexists(folder))]
    inside = path.is_relative_to(store.root)
    names = [str(each.relative_to(store.root) if inside else each) for each in paths]
    before = {}
    with recorder.forgiving(), recorder.locked():
        if recorder.span:
            recorder.catch_up()
        before = {name: read_entry(store, name, math.inf) for name in names}
        recorder.editing += names
    try:
        yield
    finally:
        with signals_held(), recorder.forgiving(), recorder.locked():
            changes = [
                Change(name, entry, read_entry(store, name, math.inf))
                for name, entry in before.items()
            ]
            real = [each for each in changes if each.before != each.after]
            append_log(recorder.file(".log"), real)
            if recorder.span:  # or the command that is running would get these changes too
                recorder.catch_up()
        with recorder.mutex:
            for name in before:
                recorder.editing.remove(name)


@contextmanager
def watch_job(launch: Launch, agent: Agent, call: ToolCall, command: str) -> Iterator[str]:
    """Follow a command to its end, which may come long after its call's."""
    recorder = agent.session.state[Recorder]
    if not recorder.awaited:  # it only reads
        with launch(agent, call, command) as line:
            yield line
        return
    folder = agent.workspace
    head = agent.session.state[Heads].of(folder)
    token = object()
    recorder.jobs[token] = command
    try:
        with launch(agent, call, command) as line:
            yield line
    finally:
        if call.job_id:
            _end(recorder, recorder.jobs, token)
        else:  # its call is still waiting for it, and will look
            del recorder.jobs[token]
        new_head = agent.session.state[Heads].of(folder)
        if new_head != head:
            with recorder.forgiving(), recorder.locked():
                append_log(recorder.file(".log"), [], commit=new_head)
