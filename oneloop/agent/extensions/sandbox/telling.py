"""What the model is told: that there is a sandbox, and when it may have been in the way."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from oneloop.agent.base.text import one_line
from oneloop.agent.core.history import rewrite_history
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.extensions.sandbox.deciding import serves_plan_mode
from oneloop.agent.extensions.sandbox.state import Sandbox, Walls

_REFUSALS = (
    r"(?i)read-only file system|permission denied|operation not permitted|resource busy|bwrap:"
    r"|network is unreachable|connection refused|name resolution|not resolve|(n't|not|to) connect"
    r"|unsupported file type|can only add regular files|EAI_AGAIN|ECONNREFUSED|EROFS|EBUSY"
    r"|failed to sign|ENOENT.*mkdir"  # which is Node's word for a folder that it cannot make
)
_A_HIDDEN_FILE = r"unsupported file type|can only add regular files"
_GITS_CONFIG = r"could not write config file \S*\.git/\S*config"
_INTRODUCTION = (
    "Commands run in a sandbox. They see the project, the system and its toolchains, but no "
    "secrets and few variables. Writes last only in the project, ~/.cache and a /tmp that file "
    "tools cannot see. Settings, git's config and large files are read-only. HTTP and HTTPS work "
    "for hosts that the user allows. Later commands and the user's browser can reach a `service`, "
    "but nothing reaches the machine's own servers."
)
_PLAN_MODE = (
    "<reminder>In plan mode you can run any command, such as the tests. It runs in a sandbox, "
    "where only /tmp is writable.</reminder>"
)
_UNASKED = "<reminder>In the sandbox, any form of command runs with no question or rule.</reminder>"
_OFF = "<reminder>The sandbox is off. Commands run as the user.</reminder>"


@dataclass(eq=False, repr=False)
class _Told:
    """What an agent believes. A new one is told by its system prompt."""

    is_on: bool | None = None
    of_no_questions: bool = False
    of_plan_mode: bool = False
    of_hidden: set[Path] = field(default_factory=set)


def introduce(agent: Agent, parts: dict[str, str]) -> None:
    """Describe the sandbox in a system prompt that is being made."""
    if agent.session.state[Sandbox].is_on:
        parts["sandbox"] = _INTRODUCTION


def sandbox_news(agent: Agent) -> str:
    """Tell an agent what has changed since its system prompt was made."""
    box = agent.session.state[Sandbox]
    told = agent.context.state[_Told]
    news = []
    believes_it_is_on = _INTRODUCTION in agent.system if told.is_on is None else told.is_on
    if box.is_on != believes_it_is_on:
        news.append(f"<reminder>{_INTRODUCTION}</reminder>" if box.is_on else _OFF)
    told.is_on = box.is_on
    if box.needs_no_question and not told.of_no_questions:
        news.append(_UNASKED)
    told.of_no_questions = box.needs_no_question
    if box.is_on:
        _show_the_way_out(agent)
    if not told.of_plan_mode and serves_plan_mode(box, agent):
        told.of_plan_mode = True
        news.append(_PLAN_MODE)
    hidden = box.hidden_by_name.copy() - told.of_hidden
    if hidden:
        told.of_hidden |= hidden
        news.append(_name_the_hidden(agent, hidden))
    return "\n".join(news)


def _name_the_hidden(agent: Agent, paths: set[Path]) -> str:
    """Many programs skip an .env that they cannot read, so no error would point to the sandbox."""
    names = sorted(os.path.relpath(path, agent.workspace) for path in paths)
    text = f"The sandbox hides {one_line(', '.join(names), 300)} from commands."
    cure = "sandbox.filesystem.allowRead"
    if agent.is_lead:
        agent.show(f"  {text} The setting {cure} opens a file.")
    return f"<reminder>{text} If a program needs one, the user can list it in {cure}.</reminder>"


def _show_the_way_out(agent: Agent) -> None:
    """Give an agent the new input of `bash`. A change of tools costs the thinking, once."""
    schema = agent.session.tools["bash"].schema
    for at, each in enumerate(agent.tools):
        if each["name"] == "bash" and each["input_schema"] != schema:
            agent.tools[at] = each | {"input_schema": schema}
            rewrite_history(agent, agent.messages)


def mask_glimpses(agent: Agent, call: ToolCall, text: str, failed: bool) -> str:
    """Any result may carry what a running command has read: its log, or a file that it built."""
    box = agent.session.state[Sandbox]
    box.mend_walls()
    return box.glimpsed.masked(text)


def explain(agent: Agent, call: ToolCall, text: str, failed: bool) -> str:
    """Add notes to a result. The kernel does not tell us when it blocks, so one is a guess."""
    walls = call.state[Walls]
    if not walls.inside:
        return text
    box = agent.session.state[Sandbox]
    is_about_a_host = box.network.has_refused
    notes = [*walls.notes, *box.network.take_news()]
    walls.notes.clear()
    if re.search(_A_HIDDEN_FILE, text):
        notes.append("Git met a file that the sandbox hides. Stage the others by name, without -a.")
    elif re.search(_GITS_CONFIG, text):
        notes.append(
            "The sandbox may have blocked this, as git's config is read-only. Any branch was still "
            f"made, renamed or deleted. {_advice(box, walls)}"
        )
    elif re.search(_REFUSALS, text) and not is_about_a_host:  # the user's no to a host must stand
        notes.append(f"The sandbox may have blocked this. {_advice(box, walls)}")
    return "".join(f"[{note}]\n" for note in notes) + text


def _advice(box: Sandbox, walls: Walls) -> str:
    """What the model can do about a command that was blocked."""
    if walls.read_only:
        return "In plan mode, only /tmp is writable."
    way_on = "ask again with outside_sandbox" if box.policy.may_leave else "say so"
    return f"If the task needs it, {way_on}."
