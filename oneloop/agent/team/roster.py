"""Who is on the team, and what each is doing.

A teammate's status changes only under `Team.changed`, in the same step as its cause: it reports
and becomes idle at once, and becomes working before it takes mail or a task. So whoever holds that
lock sees every piece of work either waiting or with a working teammate, and never between the two.
"""

import secrets
import threading
from dataclasses import dataclass, field
from typing import Any, Literal

from oneloop.agent.base.errors import ToolError
from oneloop.agent.core.state import Agent

# working: it will report.              idle: mail or a task will wake it.
# stopped: only new mail will wake it.  leaving: it will report once more, and be gone.
TeammateStatus = Literal["working", "idle", "stopped", "leaving"]


@dataclass
class Request:
    """An open request. A plan goes to the teammate, and comes back as a review for the lead."""

    type: Literal["plan", "review"]
    answerer: str
    id: str = field(default_factory=lambda: f"req_{secrets.token_hex(4)}")


@dataclass(eq=False, repr=False)
class Teammate:
    """An agent that runs the same loop on a thread of its own, and lasts beyond one turn."""

    agent: Agent
    lead: Agent
    status: TeammateStatus = "working"
    request: Request | None = None  # while one is open, it can only read and talk
    tried: set[str] = field(default_factory=set)  # a task that it gave back is not taken again
    thread: threading.Thread = field(init=False)

    @property
    def name(self) -> str:
        return self.agent.name

    @property
    def awaits_review(self) -> bool:
        return self.request is not None and self.request.type == "review"


@dataclass(eq=False, repr=False)
class Team:
    """A session's teammates, by name."""

    mates: dict[str, Teammate] = field(default_factory=dict)
    changed: threading.Condition = field(default_factory=threading.Condition)

    def set_status(self, mate: Teammate, status: TeammateStatus) -> None:
        """There is no way back from leaving."""
        with self.changed:
            if mate.status != "leaving":
                mate.status = status
            self.changed.notify_all()


def team_of(agent: Agent) -> Team:
    """The team of this agent's session."""
    return agent.session.state[Team]


def teammates(agent: Agent) -> list[Teammate]:
    """The team as it is now. It is a copy, as other threads come and go."""
    return list(team_of(agent).mates.values())


def find_teammate(agent: Agent, name: str) -> Teammate:
    """The teammate with this name, or an error that lists the team."""
    mates = team_of(agent).mates
    mate = mates.get(name)
    if not mate:
        raise ToolError(f"No teammate is named {name!r}. The team: {list(mates)}.")
    return mate


def saved_team(agent: Agent) -> dict[str, list[Any]]:
    """For the transcript: the teammates, who would end with the process."""
    return {"running": list(team_of(agent).mates)}
