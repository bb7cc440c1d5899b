"""Playing scripts: which one a request belongs to, and which turn comes next."""

import re
import threading
from collections import ChainMap, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from oneloop.api.errors import Refusal
from oneloop.api.expectations import unmet
from oneloop.api.prompt import blocks_of, text_of
from oneloop.api.request import Request
from oneloop.api.turn import LISTS, Turn, say

Item = Turn | str | Callable[[Request], Turn | str]
Script = Iterable[Item] | Item


@dataclass(frozen=True)
class Matched:
    """A script that is found by some other text than its name."""

    match: str
    turns: Script


class Step(NamedTuple):
    item: Item
    number: int
    repetition: int = 1


class Player:
    """The place that one conversation has reached in its script."""

    def __init__(self, script: Script, shared: dict[str, str], last_repeats: bool = False) -> None:
        items = [script] if isinstance(script, Turn | str) or callable(script) else script
        self._length = len(items) if isinstance(items, Sequence) else 0
        self._steps = (Step(item, number) for number, item in enumerate(items, 1))
        self._held: deque[Step] = deque()  # turns that wait, or have repetitions left
        self._last: Step | None = None
        self._last_repeats = last_repeats
        self._own: dict[str, str] = {}
        self._shared = shared
        self._lock = threading.Lock()

    @property
    def unplayed(self) -> bool:
        taken = self._last.number if self._last else 0
        return bool(self._length) and (taken < self._length or bool(self._held))

    def answer(self, request: Request) -> Turn:
        with self._lock:
            step = self._take()
        # Outside the lock: a callable may wait for another request to arrive.
        turn = step.item(request) if callable(step.item) else step.item
        turn = say(turn) if isinstance(turn, str) else turn
        if not all(re.search(pattern, request.user_text) for pattern in turn.after):
            self._held.appendleft(step)
            return say("Waiting.")
        if step.repetition < turn.repeat:
            self._held.appendleft(step._replace(repetition=step.repetition + 1))
        request.repetition = (step.repetition, turn.repeat)
        failures = self._capture(turn, request)
        turn = self._fill(turn, step.repetition)
        if failures := [*failures, *unmet(turn, request)]:
            raise Refusal(f"Scripted turn {step.number}: {'; '.join(failures)}")
        request.note = turn.note if step.repetition == 1 else ""
        return turn

    def _take(self) -> Step:
        if self._held:
            return self._held.popleft()
        if step := next(self._steps, None):
            self._last = step
            return step
        if self._last and self._last_repeats:
            return self._last
        played = self._last.number if self._last else 0
        raise Refusal(f"This request is past the end of the script, which has {played} turn(s).")

    def _capture(self, turn: Turn, request: Request) -> list[str]:
        failures = []
        for name, pattern in turn.capture.items():
            if matches := list(re.finditer(pattern, request.user_text)):
                self._own[name] = self._shared[name] = matches[-1][1] or ""
            else:
                failures.append(f"nothing matches {pattern!r}, to capture as {name}")
        return failures

    def _fill(self, turn: Turn, repetition: int) -> Turn:
        values = ChainMap(self._own, self._shared)
        if turn.repeat > 1:
            values = values.new_child({"n": str(repetition)})
        names = ("blocks", *(name for name in LISTS if name != "after"))
        return turn.but(**{name: _substitute(getattr(turn, name), values) for name in names})


def _substitute(value: Any, values: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return re.sub(r"\{\{(\w+)\}\}", lambda found: values.get(found[1], found[0]), value)
    if isinstance(value, dict):
        return {key: _substitute(each, values) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_substitute(each, values) for each in value)
    return value


class Cast:
    """Every script in play, and the routing between them."""

    def __init__(self) -> None:
        self.callers: dict[str, str] = {}  # tool_use id: the conversation that made the call
        self._captured: dict[str, str] = {}
        self._players: dict[str, Player] = {}
        self._matches: dict[str, str] = {}

    def play(
        self, lead: Script, scripts: Mapping[str, Script | Matched], summary: Script | None
    ) -> None:
        if scripts.keys() & {"lead", "summary"}:
            raise ValueError("The script names 'lead' and 'summary' are taken.")
        others = {
            name: script if isinstance(script, Matched) else Matched(name, script)
            for name, script in scripts.items()
        }
        players = {"lead": Player(lead, self._captured)}
        players |= {name: Player(each.turns, self._captured) for name, each in others.items()}
        if summary is not None:
            players["summary"] = Player(summary, self._captured, last_repeats=True)
        self._players = players
        self._matches = {name: each.match for name, each in others.items()}

    def unplayed(self) -> list[str]:
        return [name for name, player in self._players.items() if player.unplayed]

    def route(self, request: Request) -> str:
        no_tools = not request.tools or request.body.get("tool_choice") == {"type": "none"}
        if no_tools and "summary" in self._players:
            return "summary"
        for message in reversed(request.messages):
            for block in reversed(blocks_of(message["content"])):
                if block["type"] == "tool_use" and block["id"] in self.callers:
                    return self.callers[block["id"]]
        opening = next((text_of(m["content"]) for m in request.messages if m["role"] == "user"), "")
        return next((name for name, text in self._matches.items() if text in opening), "lead")

    def answer(self, request: Request) -> Turn:
        if request.conversation not in self._players:
            raise Refusal("This conversation has no script any more.")
        return self._players[request.conversation].answer(request)
