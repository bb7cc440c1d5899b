"""A loopback server between the agent and the model, which counts each reply and keeps the caps.

It stands outside the agent, so it works for lessons that count nothing. It also holds the key,
and gives the agent one that is good for one task. Counts that a reply lacks, as when it breaks off,
are estimated at four bytes a token, which misses hidden thinking.
"""

import json
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

import httpx2

from oneloop.api.errors import Failure
from oneloop.evaluation.meter import INPUTS, Meter, Use

MAX_ROUNDS = 40  # for one task, so that it cannot spend what is meant for the other nine
REQUEST_HEADERS = ("content-type", "accept", "user-agent", "anthropic-")
REPLY_HEADERS = ("content-type", "request-id", "retry-after", "x-should-retry")


@dataclass
class Tally:
    """The token counts in one reply, whole or streamed."""

    usage: dict[str, int] = field(default_factory=dict)
    size: int = 0
    final: bool = False  # a stream's first count of its output is only a placeholder

    def read(self, text: str | bytes) -> None:
        self.size += len(text)
        with suppress(ValueError, AttributeError):  # not JSON, or not an object
            event = json.loads(text)
            usage = event.get("message", event).get("usage") or {}
            counts = {kind: n for kind, n in usage.items() if isinstance(n, int) and n > 0}
            self.usage |= counts
            self.final |= "output_tokens" in counts and event.get("type") != "message_start"

    def settle(self, request_size: int) -> tuple[dict[str, int], bool]:
        """The counts, and whether any is a guess. A server that gives none must not be free."""
        guesses = {} if self.final else {"output_tokens": self.size // 4}
        if not self.usage.keys() & INPUTS:
            guesses["input_tokens"] = request_size // 4
        return self.usage | guesses, bool(guesses)


class Relay(ThreadingTCPServer):
    """Serves one task."""

    daemon_threads = True  # Ctrl-C does not wait for a reply

    def __init__(self, upstream: httpx2.Client, meter: Meter) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.meter = upstream, meter
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.key = secrets.token_hex(16)  # or any program on this machine could spend yours
        self.use, self.stopped_by = Use(), ""
        # Requests pass one at a time, so even a team can overshoot a cap by only one reply.
        self.turn = threading.Lock()

    def refusal(self) -> str:
        rounds = f"the limit of {MAX_ROUNDS} rounds" if self.use.rounds >= MAX_ROUNDS else ""
        self.stopped_by = self.stopped_by or self.meter.cap_reached() or rounds
        return self.stopped_by


@contextmanager
def relaying(upstream: httpx2.Client, meter: Meter) -> Iterator[Relay]:
    with Relay(upstream, meter) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()


class Handler(BaseHTTPRequestHandler):
    """HTTP/1.0, where closing the connection ends the reply, so a stream needs no framing."""

    server: Relay

    def do_POST(self) -> None:
        with suppress(OSError):  # the agent has gone
            try:
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                model = str(json.loads(body)["model"])
            except (ValueError, KeyError, TypeError):
                return self.refuse(400, "The body must be JSON that names a model.")
            if self.headers.get("authorization") != f"Bearer {self.server.key}":
                return self.refuse(401, "This is not the key that oneloop eval gave out.")
            if self.path.partition("?")[0] != "/v1/messages":
                return self.refuse(404, "oneloop eval passes on only /v1/messages.")
            with self.server.turn:
                if reason := self.server.refusal():  # a 400, which no client tries again
                    return self.refuse(400, f"oneloop eval stopped this task at {reason}.")
                self.forward(model, body)

    def forward(self, model: str, body: bytes) -> None:
        relay, tally = self.server, Tally()
        headers = {k: v for k, v in self.headers.items() if k.lower().startswith(REQUEST_HEADERS)}
        request = relay.upstream.build_request("POST", self.path, content=body, headers=headers)
        try:
            reply = relay.upstream.send(request, stream=True)
        except httpx2.HTTPError as error:
            cure = "Check the network and ANTHROPIC_BASE_URL."
            return self.refuse(502, f"No answer from {request.url.host}: {error}. {cure}")
        try:
            with suppress(httpx2.HTTPError):  # the agent, too, gets a reply that broke off
                self.pass_on(reply, tally)
        finally:
            reply.close()
            if reply.is_success:
                relay.use += relay.meter.add(model, *tally.settle(len(body)))

    def pass_on(self, reply: httpx2.Response, tally: Tally) -> None:
        streamed = "event-stream" in reply.headers.get("content-type", "")
        whole = b"" if streamed else reply.read()  # first, so that a cut body is a lost connection
        tally.read(whole)
        self.begin(reply.status_code, dict(reply.headers))
        self.wfile.write(whole)
        pending = b""
        for piece in reply.iter_bytes() if streamed else ():
            *lines, pending = (pending + piece).split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    tally.read(line.removeprefix(b"data:"))
            self.wfile.write(piece)

    def begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            if name.startswith(REPLY_HEADERS):
                self.send_header(name, value)
        self.end_headers()

    def refuse(self, status: int, message: str) -> None:
        self.begin(status, {"content-type": "application/json"})
        self.wfile.write(
            json.dumps({"type": "error", "error": Failure(status, message).error}).encode()
        )

    def log_message(self, format: str, *args: Any) -> None:
        """The agent's log tells of each failure."""
