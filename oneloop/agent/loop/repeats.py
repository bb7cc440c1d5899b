"""Noticing a model that goes round in circles: the same calls, with the same results."""

import json
import re
from collections import deque
from dataclasses import dataclass, field

from oneloop.agent.base.errors import LimitReached
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall

TELL_AT_REPEATS = 5
MAX_REPEATS = 10
MAX_CYCLE_ROUNDS = 6  # the longest run of replies that is recognised when it comes again
_SAVED_OUTPUT = r"outputs/[0-9a-f]{10}\.txt"  # each long result gets a new name
REMINDER = (
    f"<reminder>You have made the same calls {TELL_AT_REPEATS} times in a row, with the same "
    "results. Try something else, or answer with what is in your way. If you are waiting for a "
    f"job or a teammate, end your turn: its news will wake you. At {MAX_REPEATS} you are stopped."
    "</reminder>"
)


@dataclass(eq=False, repr=False)
class Repeats:
    """A hash of each call with its result, for this round and the latest ones before it."""

    current: set[int] = field(default_factory=set)
    rounds: deque[set[int]] = field(
        default_factory=lambda: deque(maxlen=MAX_REPEATS * MAX_CYCLE_ROUNDS)
    )


def forget_repeats(agent: Agent) -> None:
    """Count from zero, as the model has been given something new to do."""
    agent.turn.state.put(Repeats())


def note_outcome(agent: Agent, call: ToolCall, text: str) -> None:
    """Note what a call gave, before a hook adds words of its own that may differ each time."""
    outcome = [call.name, call.block["input"], re.sub(_SAVED_OUTPUT, "", text), call.images]
    agent.turn.state[Repeats].current.add(hash(json.dumps(outcome, sort_keys=True)))


def check_repeats(agent: Agent) -> None:
    """Close a round. Tell a model that repeats itself, and end its turn if it goes on."""
    repeats = agent.turn.state[Repeats]
    if not repeats.current:  # the reply was cut off, which has a limit of its own
        return
    repeats.rounds.append(repeats.current)
    repeats.current = set()
    rounds = list(repeats.rounds)
    times = _times_in_a_row(rounds)
    if times >= MAX_REPEATS:
        raise LimitReached(
            f"The model made the same calls {times} times in a row, with the same results."
        )
    if _times_in_a_row(rounds[:-1]) < TELL_AT_REPEATS <= times:
        agent.add("user", REMINDER)


def _times_in_a_row(rounds: list[set[int]]) -> int:
    """How often the last round, or the last few as a cycle, came with nothing in between."""
    most = 0
    for length in range(1, min(MAX_CYCLE_ROUNDS, len(rounds)) + 1):
        times = 1
        while rounds[-(times + 1) * length : -times * length] == rounds[-length:]:
            times += 1
        most = max(most, times)
    return most
