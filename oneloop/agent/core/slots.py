"""A place where a mechanism keeps its own state, without the owner having to know its type.

Our own dataclasses for such state say `eq=False, repr=False`. That only saves time: each method
that a dataclass makes is compiled at every launch.
"""

from typing import Any, TypeVar, cast

State = TypeVar("State")


class Slots:
    """One value of each type. `agent.state[Todos]` is that agent's Todos, made on first use."""

    def __init__(self) -> None:
        self._values: dict[type, Any] = {}

    def __getitem__(self, kind: type[State]) -> State:
        if kind not in self._values:
            self._values.setdefault(kind, kind())  # if two threads get here, the first one wins
        return cast(State, self._values[kind])

    def put(self, value: object) -> None:
        """Fill a slot whose type needs arguments, or replace what it holds."""
        self._values[type(value)] = value
