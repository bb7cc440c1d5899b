"""One scripted reply, and the words for building one."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_args

from oneloop.api.errors import Failure
from oneloop.api.prompt import Json
from oneloop.api.request import Request

Breakage = Literal["overloaded", "early_close", "cut", "empty", "stalled"]
# From a stream's events to those that are sent. A string among them is sent as it is.
Alteration = Callable[[list[Json]], Sequence[Json | str]]
LISTS = ("expect", "expect_not", "expect_system", "expect_history", "expect_nowhere", "after")


@dataclass(frozen=True)
class Turn:
    blocks: tuple[Json, ...] = ()
    stop_reason: str | None = None
    thinking: bool | str = True  # a string is the thinking block's readable text
    # What the request must look like.
    expect: Sequence[str] = ()
    expect_not: Sequence[str] = ()
    expect_system: Sequence[str] = ()
    expect_history: Sequence[str] = ()
    expect_nowhere: Sequence[str] = ()
    expect_error: bool | None = None
    # When and how often the turn is played.
    after: Sequence[str] = ()
    capture: Mapping[str, str] = field(default_factory=dict)
    repeat: int = 1
    note: str = ""
    # Faults.
    fail: Failure | None = None
    drop: bool = False
    broken: Breakage | None = None
    alter: Alteration | None = None
    ends_in_thinking: bool = False

    def __post_init__(self) -> None:
        for name in LISTS:
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value))
        given: object = self.fail
        if isinstance(given, Mapping):
            object.__setattr__(self, "fail", Failure(**given))
        if self.broken not in (None, *get_args(Breakage)):
            raise ValueError(f"broken must be one of {get_args(Breakage)}, not {self.broken!r}")
        if self.repeat < 1:
            raise ValueError("repeat must be at least 1")

    def but(self, **options: Any) -> "Turn":
        """A copy with these options changed."""
        return replace(self, **options)

    def __add__(self, other: "Turn") -> "Turn":
        """One reply with the blocks and expectations of both. For other options the right wins."""
        plain, changes = Turn(), {}
        for name in (each.name for each in fields(self)):
            ours, theirs = getattr(self, name), getattr(other, name)
            if theirs != getattr(plain, name):
                changes[name] = ours + theirs if isinstance(theirs, tuple) else theirs
        return self.but(**changes | {"capture": {**self.capture, **other.capture}})


def say(*texts: str, **options: Any) -> Turn:
    """A reply with one text block per argument. With none, a reply with no content at all."""
    return Turn(tuple({"type": "text", "text": text} for text in texts), **options)


def call(tool: str, /, **input: Any) -> Turn:
    """A reply that calls one tool."""
    return Turn(({"type": "tool_use", "name": tool, "input": input},))


def fail(
    status: int,
    message: str | None = None,
    *,
    type: str | None = None,
    headers: Mapping[str, str] | None = None,
    error_code: str | None = None,
) -> Turn:
    """An HTTP error.

    An overflow is `fail(400, "prompt is too long")`, and a spend cap is
    `fail(429, error_code="enforced_spend_limit_reached")`. In a script file, quote a header that
    YAML would read as a boolean: `headers: {x-should-retry: "false"}`.
    """
    return Turn(fail=Failure(status, message, type, headers or {}, error_code))


def drop() -> Turn:
    """The connection closes with no answer."""
    return Turn(drop=True)


def broken(turn: Turn | str, how: Breakage) -> Turn:
    """A reply that starts and never finishes.

    overloaded   An `error` event comes midway.
    early_close  The stream closes cleanly midway through the last block, with no stop reason.
    cut          The body is cut short.
    empty        The stream has no events.
    stalled      From midway there are only pings, until the client leaves.

    Without streaming, `overloaded` is a 529 and each of the others is a cut body.
    """
    return (say(turn) if isinstance(turn, str) else turn).but(broken=how)


def altered(turn: Turn | str, change: Alteration) -> Turn:
    """A reply whose stream passes through a gateway that changes its events.

    `change` takes the list of events and returns those to send. A string goes out as it is.
    """
    return (say(turn) if isinstance(turn, str) else turn).but(alter=change)


def refuse_images(refusal: Turn | None = None) -> Callable[[Request], Turn | None]:
    """Fail every request that holds an image, as a model that reads only text does."""
    refusal = refusal or fail(400, "This model does not support image input.")
    return lambda request: refusal if request.images else None


def random_faults(rate: float, seed: int) -> Callable[[Request], Turn | None]:
    """Fail this share of requests, in ways that a retry cures."""
    chance = random.Random(seed)
    breakages = [how for how in get_args(Breakage) if how != "stalled"]  # which takes minutes

    def pick(request: Request) -> Turn | None:
        if chance.random() >= rate:
            return None
        stream = broken("This reply never arrives whole.", chance.choice(breakages))
        limited = fail(429, headers={"retry-after": "0"})
        return chance.choice([limited, fail(529), fail(500), drop(), stream])

    return pick
