"""The server that every contestant runs against. It plays steps, and times the gaps between them.

The scripted API checks a whole history on every request, which takes longer than the round that we
want to measure. This one sends the same bytes, and checks only that each call was really run.
"""

import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email.message import Message

from oneloop.api import Turn, call, say, wire
from oneloop.api.errors import Failure
from oneloop.api.prompt import Json
from oneloop.api.thinking import Binding

RESULT_BYTES = 2048


@dataclass(frozen=True)
class Step:
    turn: Turn
    result: str  # text that the call's result must hold


def shell_steps(rounds: int, tool: str = "bash") -> list[Step]:
    """No command holds its own output, so only running it can give the right result."""
    return [
        Step(call(tool, command=f"printf %0{RESULT_BYTES}d {number}"), f"{number:0{RESULT_BYTES}}")
        for number in range(1, rounds + 1)
    ]


class Stopwatch:
    """Its `serve` is an app for `Listener`."""

    def __init__(
        self, steps: Sequence[Step], ending: Turn, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.steps, self.ending, self.clock = steps, ending, clock
        self.arrivals: list[float] = []  # of each step's request, on a clock that stops for us
        self.first_at = 0.0  # on the real clock
        self.first_body = b""
        self.problem = ""
        self._own_time = 0.0
        self._call_id = ""
        self._lock = threading.Lock()

    @property
    def rounds(self) -> list[float]:
        """Seconds from each reply to the request that answers it."""
        return [end - start for start, end in zip(self.arrivals, self.arrivals[1:], strict=False)]

    def serve(self, method: str, path: str, headers: Message, raw: bytes | None) -> wire.Response:
        if path.partition("?")[0] != "/v1/messages" or not raw:
            return wire.error_response(Failure(404))
        with self._lock:
            arrived = self.clock()
            response = self._answer(raw, arrived)
            self._own_time += self.clock() - arrived
        return response

    def _answer(self, raw: bytes, arrived: float) -> wire.Response:
        body = json.loads(raw)
        if not body.get("tools") or body.get("tool_choice", {}).get("type") == "none":
            turn = say("The work so far went well.")  # a summary: its cost stays in the round
        elif problem := self._fault(body["messages"]):
            self.problem = self.problem or problem
            return wire.error_response(Failure(400, problem))
        else:
            turn = self._advance(raw, arrived)
        # A true count, so that an agent compacts when it would in real use.
        usage = {"input_tokens": len(raw) // 4}
        reply = wire.build_message(turn, body["model"], Binding("", ""), usage)
        self._call_id = reply["content"][-1].get("id", self._call_id)
        return (
            wire.stream_response(reply, None) if body.get("stream") else wire.json_response(reply)
        )

    def _advance(self, raw: bytes, arrived: float) -> Turn:
        if not (played := len(self.arrivals)):
            self.first_at, self.first_body = arrived, raw
        self.arrivals.append(arrived - self._own_time)
        return self.steps[played].turn if played < len(self.steps) else self.ending

    def _fault(self, messages: list[Json]) -> str:
        """A call that was refused or skipped would look like a very fast round."""
        if not (played := len(self.arrivals)):
            return ""
        if played > len(self.steps):
            return "a request came after the last reply"
        given = "".join(
            json.dumps(block.get("content"))
            for entry in messages[-3:]
            for block in entry["content"]
            if isinstance(block, dict) and block.get("tool_use_id") == self._call_id
        )
        if self.steps[played - 1].result in given:
            return ""
        return f"round {played} came back with the wrong result: {given[:200] or 'none'}"
