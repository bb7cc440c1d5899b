"""The permission mode that holds for one agent, and a mode's name as people write it."""

import re
from dataclasses import dataclass

from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.messages import Json
from oneloop.agent.core.gate import MODES, NO_CEILING
from oneloop.agent.core.state import Agent

_STRICTEST_FIRST = ["plan", "dontAsk", "default", "acceptEdits", "bypassPermissions"]
# In Claude Code's `auto` a classifier answers the questions. Here the user does.
_SPELLINGS = {mode.lower(): mode for mode in MODES} | {"manual": "default", "auto": "default"}


@dataclass(eq=False, repr=False)
class Restraint:
    """What a subagent's file, or a skill in use, takes from the session's rights. It adds none."""

    mode: str = "bypassPermissions"
    unmet: str = ""  # a safeguard that it asks for and that we cannot give


def note_own_hooks(agent: Agent, fields: Json) -> None:
    """A skill or a command file can bring a guard, which we do not run. The user then stands in."""
    if "pretooluse" in folded(str(fields.get("hooks"))):
        agent.context.state[Restraint].unmet = "a PreToolUse hook of its own"


def mode_of(agent: Agent) -> str:
    """The session's mode, or a running schedule's or the agent's own if that is stricter."""
    gate = agent.session.gate
    return strictest(gate.mode, gate.ceiling, agent.state[Restraint].mode)


def strictest(*modes: str) -> str:
    """The one of these modes that allows least."""
    return min(modes, key=_STRICTEST_FIRST.index)


def accepts_edits(agent: Agent) -> bool:
    """Whether edits need no question. An earlier "always" was not meant for a schedule."""
    gate = agent.session.gate
    always = gate.edits_allowed and gate.ceiling in ("acceptEdits", NO_CEILING)
    return always or mode_of(agent) == "acceptEdits"


def folded(name: str) -> str:
    """A name without its case and separators, so that `accept-edits` equals `acceptEdits`."""
    return re.sub(r"[\s_-]", "", name).lower()


def read_mode(text: str, source: object) -> str:
    """The mode that a file names. Any guess at an unknown one could allow too much."""
    if folded(text) not in _SPELLINGS:
        raise AgentError(f"{source}: there is no mode {text!r}. Choose from: {', '.join(MODES)}.")
    return _SPELLINGS[folded(text)]
