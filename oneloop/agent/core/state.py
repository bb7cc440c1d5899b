"""A Session is what a team of agents shares, and an Agent is one conversation with the model.

They name only what nearly every mechanism needs. The rest is in `state`, under the type that its
mechanism gives it.
"""

from __future__ import annotations

import math
import secrets
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from oneloop.agent.base.masking import masked_json
from oneloop.agent.base.messages import Json, message
from oneloop.agent.base.project import folders_between
from oneloop.agent.core.commands import Command
from oneloop.agent.core.cost import Meter
from oneloop.agent.core.events import Event, FrontEnd, MessageAdded, Notice, Warned
from oneloop.agent.core.gate import Gate
from oneloop.agent.core.seams import Seams
from oneloop.agent.core.slots import Slots
from oneloop.agent.core.tool import Rank, Registry
from oneloop.agent.core.transcript import Transcript, record, standing


class Client(Protocol):
    """The way to a model."""

    def stream(self, body: bytes) -> AbstractContextManager[Iterator[Json]]:
        """Send a Messages request, and give its stream's events. A failure is a ModelError."""

    def warm_up(self) -> None:
        """Start on whatever would otherwise slow the first request."""


def new_conversation_id() -> str:
    """A name for a conversation, and so for its transcript."""
    return secrets.token_hex(6)


@dataclass(eq=False, repr=False)
class Session:
    """What the lead, its subagents and its teammates share. Two sessions share nothing."""

    root: Path  # the top of the project, which has its settings, instructions and state
    start: Path  # where the lead works: the root, or a folder in it
    cleanup: ExitStack  # what is undone when the session ends
    client: Client
    frontend: FrontEnd
    seams: Seams
    workers: futures.Executor  # runs commands and hooks
    model: str
    bash_timeout: float
    token_limit: int
    env_file: Path | None = None  # the course's .env, if that was read
    id: str = field(default_factory=new_conversation_id)
    gate: Gate = field(default_factory=Gate)
    tools: Registry = field(default_factory=Registry)
    commands: dict[str, Command] = field(default_factory=dict)
    # Asked in order before each request. A source returns its text or, if a crash must not lose
    # that, adds it to the history itself.
    news: list[Callable[[Agent], str | None]] = field(default_factory=list)
    meter: Meter = field(default_factory=Meter)
    owner: threading.Thread = field(default_factory=threading.current_thread)  # runs the lead
    closing: threading.Event = field(default_factory=threading.Event)  # tells every other thread
    warned: set[str] = field(default_factory=set)
    state: Slots = field(default_factory=Slots)

    @cached_property
    def project_folders(self) -> list[Path]:
        """The folders whose settings and instructions count, from the root down to the start."""
        return folders_between(self.root, self.start)

    def keeper_of(self, name: str) -> Path:
        """The folder that has this piece of state: the root, unless the start has one already."""
        is_apart = self.start != self.root and (self.start / name).exists()
        return self.start if is_apart else self.root

    def show(self, text: str) -> None:
        self.frontend.draw(None, Notice(text))

    def warn(self, text: str) -> None:
        self.frontend.draw(None, Warned(text))

    def warn_once(self, text: str) -> None:
        if text not in self.warned:
            self.warned.add(text)
            self.warn(text)


@dataclass
class Profile:
    """What sets one agent apart from the others in its session."""

    rank: Rank = "lead"
    role: str = ""  # added to the system prompt
    indent: str = ""  # marks its lines on the screen
    max_rounds: float = math.inf  # in one turn
    model: str = ""  # if it is not the session's
    kind: str = ""  # the name of a subagent's definition


@dataclass(eq=False, repr=False)
class Turn:
    """What is counted from one prompt to its answer, and then forgotten."""

    rounds: int = 0
    refused: list[Json] = field(default_factory=list)  # calls that the gate turned away
    cuts: int = 0  # replies in a row that the length limit cut off
    answer: str = ""  # the text of those replies, joined
    final_answer: str = ""  # a tool sets this to end the turn with no further call or request
    has_result: bool = False  # a call has run, or the model has answered in words
    halt: str = ""  # why a hook has ended the turn
    stop_reason: str | None = None  # of the latest reply
    cleanup: ExitStack = field(default_factory=ExitStack)  # what is undone when the turn ends
    state: Slots = field(default_factory=Slots)


@dataclass(eq=False, repr=False)
class Context:
    """What an agent knows about its history, in order to keep that within the window."""

    requests: list[str] = field(default_factory=list)  # what it was asked, word for word
    counted: tuple[int, int] = (0, 0)  # the API's last token count, and of how many messages
    compact_above: float = 0  # the token count at which to look again
    mode: str = ""  # the permission mode that the model was last told of
    situation: str = ""  # the date, system and branch that it was last told of
    folder: tuple[Path, Path] | None = None  # a workspace, and where in it `cd` has led
    state: Slots = field(default_factory=Slots)  # gone at /clear, /resume and /rewind


@dataclass(eq=False, repr=False)
class Agent:
    """One conversation with the model, and the folder that it works in."""

    name: str
    session: Session
    workspace: Path
    tools: list[Json]  # as the model is told of them, which must hold still
    profile: Profile = field(default_factory=Profile)
    system: str = ""
    messages: list[Json] = field(default_factory=list)
    turn: Turn = field(default_factory=Turn)
    context: Context = field(default_factory=Context)
    transcript: Transcript | None = None
    interrupted: threading.Event = field(default_factory=threading.Event)  # see check_interrupt
    dismissed: str = ""  # the id of a request that it end after its current step
    state: Slots = field(default_factory=Slots)

    @property
    def is_lead(self) -> bool:
        """Whether this is the agent that the user talks to."""
        return self.profile.rank == "lead"

    @property
    def folder(self) -> Path:
        """Where its next command starts. File tools always start from the workspace."""
        workspace, folder = self.context.folder or (self.workspace, self.workspace)
        return folder if workspace == self.workspace else self.workspace

    @property
    def model(self) -> str:
        """The model that answers this agent."""
        return self.profile.model or self.session.model

    def add(self, role: str, content: str | list[Json]) -> None:
        """Append a message to the history, unless it is blank."""
        if role == "user":  # whatever its source. A reply must go back just as it came.
            content = masked_json(content)
        for entry in message(role, content):
            record(self, "message", messages=[entry], **standing(self))
            self.messages.append(entry)
            self.emit(MessageAdded(entry))

    def emit(self, event: Event) -> None:
        self.session.frontend.draw(self, event)

    def show(self, text: str) -> None:
        self.emit(Notice(text))

    def warn(self, text: str) -> None:
        self.emit(Warned(text))


def set_mode(lead: Agent, mode: str) -> None:
    """Change the permission mode. The model is told with the next prompt, if not before."""
    lead.session.gate.mode = mode
    lead.context.mode = mode
