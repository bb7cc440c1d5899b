"""What a reply has used so far. One that breaks off is paid for too."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from oneloop.agent.base.messages import Json, plain
from oneloop.agent.model.chat.request import as_blocks

CHARS_PER_TOKEN = 4


@dataclass(eq=False, repr=False)
class Tally:
    """The counts that a stream has reported, and the size of what it has sent since."""

    reported: Json = field(default_factory=dict)
    uncounted_chars: int = 0
    held_chars: int = 0
    input_guess: int = 0

    def take(self, event: Json) -> None:
        if event["type"] == "message_start":
            self.reported |= event["message"].get("usage") or {}
        elif event["type"] == "content_block_delta":
            pieces = (event["delta"].get(key) or "" for key in ("text", "thinking", "partial_json"))
            self.uncounted_chars += sum(map(len, pieces))
        elif event["type"] == "ping":  # from the other wire, whose calls and counts come last
            self.held_chars += event.get("held_chars", 0)
            self.input_guess += event.get("input_guess", 0)
        elif event["type"] == "content_block_start" and event["content_block"].get("id"):
            self.held_chars = 0  # here they come
        elif event["type"] == "message_delta":
            counts = {kind: n for kind, n in (event.get("usage") or {}).items() if n}
            self.reported |= counts
            if "output_tokens" in counts:
                self.uncounted_chars = 0

    def usage(self) -> Json:
        """The output is counted only at a stream's end. Until then it is an estimate."""
        output = self.reported.get("output_tokens") or 0
        guess = (self.uncounted_chars + self.held_chars) // CHARS_PER_TOKEN
        usage = self.reported | {"output_tokens": output + guess}
        return (
            usage if prompt_tokens({"usage": usage}) else usage | {"input_tokens": self.input_guess}
        )


def guess_request(request: Json) -> int:
    """A low guess at the tokens in a request."""
    tools = len(json.dumps(request.get("tools", []))) // CHARS_PER_TOKEN
    return tools + guess_messages([{"content": request.get("system")}, *request["messages"]])


def guess_messages(messages: Iterable[Json]) -> int:
    """A low guess at these messages: their text, calls and results, but no image or thinking."""
    blocks = (block for entry in messages for block in as_blocks(entry["content"]))
    return sum(len(plain(block)) for block in blocks) // CHARS_PER_TOKEN


def prompt_tokens(reply: Json) -> int:
    """The size of the request that got this reply. Cached tokens fill the window like others."""
    kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return sum((reply.get("usage") or {}).get(kind) or 0 for kind in kinds)
