"""Sending a request again after a failure that time cures."""

import random
from dataclasses import dataclass, field

from oneloop.agent.base.env import number_setting, setting
from oneloop.agent.base.errors import ModelError, Stalled
from oneloop.agent.base.messages import Json
from oneloop.agent.core.limits import check_budget, check_interrupt, pause
from oneloop.agent.core.state import Agent

MAX_TRIES = 10
MAX_STALLS = 2  # of those tries, as each is long and paid for
FIRST_DELAY = 0.5  # in seconds, unless AGENT_RETRY_SECONDS is set
MAX_DELAY = 32
OVERLOADS_BEFORE_FALLBACK = 3


@dataclass(eq=False, repr=False)
class Backoff:
    """How long a session waits before its second try."""

    first_delay: float = field(
        default_factory=lambda: number_setting("AGENT_RETRY_SECONDS", FIRST_DELAY)
    )


def with_retry(agent: Agent, request: Json) -> Json:
    """Send a request until it is answered, or cannot be. No tool is ever repeated."""
    session = agent.session
    tries = 0
    stalls = 0
    overloads = 0  # in a row
    while True:
        try:
            return session.seams.send(agent, request)
        except ModelError as error:
            check_interrupt(agent)  # then it was we who hung up
            if session.closing.is_set():
                raise
            tries += 1
            overloads = overloads + 1 if error.kind == "overloaded" else 0
            stalls += isinstance(error, Stalled)
            if error.kind not in ("overloaded", "transient"):
                raise
            if tries == MAX_TRIES or stalls == MAX_STALLS:
                raise
            if overloads >= OVERLOADS_BEFORE_FALLBACK:
                fall_back(agent, setting("FALLBACK_MODEL_ID"))
            delay = max(error.wait, retry_delay(tries, session.state[Backoff].first_delay))
            agent.show(f"{error} (Try {tries + 1} of {MAX_TRIES} in {delay:.1f} s.)")
        pause(agent, delay)
        check_budget(agent)  # a reply that broke off has cost something too


def retry_delay(tries: int, first: float) -> float:
    """A wait that doubles. Jitter keeps a whole team from coming back in the same instant."""
    return min(first * 2.0 ** (tries - 1), MAX_DELAY) * random.uniform(1, 1.25)


def fall_back(agent: Agent, model: str) -> None:
    """Switch from an overloaded model to this one, if there is one."""
    chooser = agent.profile if agent.profile.model else agent.session  # a subagent may have its own
    if model and model != chooser.model:
        agent.show(f"{chooser.model} is overloaded. Switching to {model}.")
        chooser.model = model
