"""A conversation's file: its format, and how it is written and read back."""

from __future__ import annotations

import errno
import json
import math
import os
import threading
from contextlib import ExitStack, suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict

from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.files import state_folder
from oneloop.agent.base.locks import locked
from oneloop.agent.base.messages import Json, message

if TYPE_CHECKING:
    from oneloop.agent.core.state import Agent, Session

FORMAT_VERSION = 1


class SavedTodo(BaseModel):
    """One item of the checklist, as it is stored."""

    model_config = ConfigDict(defer_build=True)  # only a resumed conversation needs it

    content: str
    status: Literal["pending", "in_progress", "completed"]


class Record(BaseModel):
    """One line of a transcript. A `history` replaces all before it, and other types add to it."""

    model_config = ConfigDict(defer_build=True)

    version: int = FORMAT_VERSION
    type: Literal["history", "message", "todos", "request"]
    system: str = ""
    tools: list[Json] = []
    messages: list[Json] = []
    todos: list[SavedTodo] = []
    requests: list[str] = []
    results: list[Json] = []  # of calls in the last message, while others of them still run
    claims: list[str] | None = None  # the tasks that the agent holds
    running: list[str] = []  # what it has started, and would end with the process
    mode: str = ""  # the permission mode that the model was last told of
    chosen: list[Json] = []  # the model and effort that the user chose, and for which server

    def update(self, line: Record) -> None:
        """Add what a later line adds, and replace what else it states."""
        self.messages += line.messages
        self.requests += line.requests
        self.results = [] if line.messages else self.results + line.results
        for name in line.model_fields_set - {"type", "messages", "requests", "results"}:
            setattr(self, name, getattr(line, name))


class Transcript:
    """A conversation's file. It only grows, so a crash can harm nothing but its last line."""

    def __init__(self, session: Session, name: str = "") -> None:
        name = f".agent/{name or f'sessions/{session.id}.jsonl'}"
        self.keeper = session.keeper_of(name)
        self.path = self.keeper / name
        self.writing = threading.RLock()  # keeps other threads out
        self._held = session.cleanup.enter_context(ExitStack())

    def lock(self) -> None:
        """Keep other processes out for as long as ours lives, or raise TimeoutError."""
        self.unlock()  # we may hold it from before the transcript was deleted
        try:
            self._held.enter_context(locked(self.path.with_suffix(".lock")))
        except OSError as error:
            if error.errno != errno.ENOSYS:
                raise
            from filelock import FileLock  # on a disk with no locks, it uses a marker file

            marker = FileLock(self.path.with_suffix(".held"), timeout=0, thread_local=False)
            self._held.enter_context(marker)

    def unlock(self) -> None:
        self._held.close()

    def replay(self, size: float = math.inf) -> tuple[Record, bool]:
        """Where things stood at this size of the file, and whether a needed line was damaged."""
        state = Record(type="history")
        damaged = False
        with self.path.open("rb") as file:
            lines = takewhile(lambda _: file.tell() <= size, file)
            for found in map(self.parse, filter(bytes.strip, lines)):
                if not found:
                    damaged = True
                elif found.type == "history":
                    state = found
                    damaged = False
                else:
                    state.update(found)
        return state, damaged

    def parse(self, line: bytes) -> Record | None:
        """One line, or None if it is damaged."""
        with suppress(ValueError, TypeError, KeyError):
            data = json.loads(line)
            if data["version"] > FORMAT_VERSION:
                raise AgentError(f"{self.path} is in a newer format. Open it with a newer agent.")
            found = Record.model_validate(data)
            if all(message(entry["role"], entry["content"]) for entry in found.messages):
                return found
        return None


def record(agent: Agent, kind: str, **fields: Any) -> None:
    """Add a line to the agent's transcript, if it has one."""
    transcript = agent.transcript
    if not transcript:
        return
    with transcript.writing:
        is_new = not transcript.path.exists()  # at the first write, or after a `git clean`
        if is_new or kind == "request":  # a .gitignore can change between two prompts
            state_folder(transcript.keeper, f".agent/{transcript.path.parent.name}")
        if is_new:
            transcript.lock()
            append_line(transcript.path, {"type": "history", **snapshot(agent)})
        append_line(transcript.path, {"type": kind, **fields})


def snapshot(agent: Agent) -> Json:
    """All that a `history` line holds."""
    return {
        "system": agent.system,
        "tools": agent.tools,
        "messages": agent.messages,
        "requests": agent.context.requests,
        **_facts(agent),
    }


def standing(agent: Agent) -> Json:
    """What every `message` line repeats. The checklist is long, and has lines of its own."""
    return {name: value for name, value in _facts(agent).items() if name != "todos"}


def _facts(agent: Agent) -> Json:
    """What the mechanisms need stored. Where two fill one field, their lists are joined."""
    facts: Json = {}
    for source in agent.session.seams.saved:
        for name, values in source(agent).items():
            facts[name] = facts.get(name, []) + values
    return facts | {"mode": agent.context.mode}


def append_line(path: Path, value: Json) -> None:
    """Add a line of JSON to a private file. If a crash tore the last line, start a new one."""
    data = json.dumps({"version": FORMAT_VERSION, **value}, default=dict).encode() + b"\n"
    try:
        with open(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "a+b") as file:
            torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write(b"\n" + data if torn else data)
    except OSError as error:
        raise OSError(f"Cannot save {path}: {error.strerror}.") from error


def saved_conversations(session: Session) -> list[str]:
    """The ids of the project's conversations, newest first."""
    return [path.stem for path in transcripts_in(session.root, session.start)]


def transcripts_in(*folders: Path) -> list[Path]:
    """The conversations that these folders keep, newest first."""
    paths = [path for folder in set(folders) for path in folder.glob(".agent/sessions/*.jsonl")]
    return sorted(paths, key=os.path.getmtime, reverse=True)
