"""The named places where a mechanism or an extension joins the loop. app/wiring.py fills them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oneloop.agent.base.messages import Json
from oneloop.agent.core.tool import ToolCall

if TYPE_CHECKING:
    from oneloop.agent.core.state import Agent

ExpandPrompt = Callable[["Agent", str], str]
FillCommand = Callable[["Agent", Json, str, str], str]  # front matter, text, arguments
Declare = Callable[["Agent"], list[Json]]
Unwrap = Callable[["Agent", Json], Json]
Send = Callable[["Agent", Json], Json]
RunEach = Callable[["Agent", list[Json]], Iterator[Json]]
# Gives the shell line that runs a model's command. Its block lasts for as long as the command.
Launch = Callable[["Agent", ToolCall, str], AbstractContextManager[str]]
Watch = Callable[["Agent", ToolCall], AbstractContextManager[None]]


class Outlook(IntEnum):
    """Whether more news will come for an agent that has given its answer."""

    NONE = 0
    POSSIBLE = 1  # so it must wait
    CERTAIN = 2  # so its answer is not yet the last


@dataclass(eq=False, repr=False)
class Seams:
    """Where to plug in, besides a session's tools, commands, gate, news, front end and client."""

    # Replace one of these, usually by a function that calls the one that was there.
    expand_prompt: ExpandPrompt  # turns a typed line into a prompt
    fill_command: FillCommand  # turns a command file into a prompt
    send: Send  # makes one request
    run_each: RunEach  # runs a reply's calls
    launch: Launch
    # Gives the tools of a request, which must hold still. Any other of `agent.tools` still runs.
    declare: Declare = field(default=lambda agent: agent.tools)
    # Gives the call that a tool_use block stands for. It changes nothing, and raises nothing.
    unwrap: Unwrap = field(default=lambda agent, block: block)
    # Gives the paths in the project where a command's change could not be undone. None means all.
    beyond_undo: Callable[[], list[Path] | None] = field(default=lambda: None)

    # Add to these. They are in the order in which a conversation meets them.
    # Adds named parts to a system prompt that is being made.
    context: list[Callable[[Agent, dict[str, str]], None]] = field(default_factory=list)
    # Gives a paragraph for it that is about the harness, and so is never cut to fit.
    guides: list[Callable[[Agent], str]] = field(default_factory=list)
    # Hears that a history has begun anew, by `startup`, `resume`, `clear` or `compact`.
    openings: list[Callable[[Agent, str], None]] = field(default_factory=list)
    # Gives the places outside the workspace from which a typed line may attach files.
    attachable: list[Callable[[Agent, str], list[Path]]] = field(default_factory=list)
    # Hears that a turn starts, with its prompt.
    turn_starts: list[Callable[[Agent, str], None]] = field(default_factory=list)
    # Are like the workspace.
    folders: list[Path] = field(default_factory=list)
    # Surrounds a call that has passed the gate, and the hooks that follow it, however they end.
    watchers: list[Watch] = field(default_factory=list)
    # Surrounds the Stop hooks.
    stop_watchers: list[Callable[[Agent], AbstractContextManager[None]]] = field(
        default_factory=list
    )
    # Gets a call's result and whether it failed, and returns the text that the model will see.
    finishers: list[Callable[[Agent, ToolCall, str, bool], str]] = field(default_factory=list)
    # Gives fields for the transcript: what must be restored, or explained, after a crash.
    saved: list[Callable[[Agent], dict[str, list[Any]]]] = field(default_factory=list)
    # Gives what must be copied word for word beside a summary.
    recaps: list[Callable[[Agent], str]] = field(default_factory=list)
    # By a tool's name: gives, from a call's input and result, a name and a text that outlast every
    # summary and clearing. A later text of the same name replaces it.
    keepers: dict[str, Callable[[Json, str], tuple[str, str]]] = field(default_factory=dict)
    # Says whether something has come that should wake an idle agent.
    wakers: list[Callable[[Agent], bool]] = field(default_factory=list)
    # Says whether something still will.
    outlooks: list[Callable[[Agent], Outlook]] = field(default_factory=list)
