"""Thinking blocks that are bound to their conversation.

A signature binds its block to the tools, the system prompt, all content ahead of it and the
previous thinking block. When the block is sent back, all of that must be unchanged, apart from key
order and `cache_control`. The oldest blocks, the newest or all of them may be left out, but never
one in the middle.

A signature holds all that is needed to check it, so it is as good on another server:

    digest of everything ahead . id of the previous block . own id . seal
"""

import secrets
from hashlib import sha256
from typing import NamedTuple

from oneloop.api.errors import Refusal
from oneloop.api.prompt import THINKING, Json, Part


class Binding(NamedTuple):
    """What the next thinking block of a conversation is tied to."""

    prefix: str
    previous: str


def thinking_block(binding: Binding, text: str) -> Json:
    claims = f"{binding.prefix}.{binding.previous}.{secrets.token_hex(6)}"
    return {"type": "thinking", "thinking": text, "signature": f"{claims}.{_seal(claims, text)}"}


def check_thinking(parts: list[Part]) -> Binding:
    """Check every signature in one pass."""
    prefix, previous = sha256(), ""
    for part in parts:
        if part.kind not in THINKING:
            prefix.update(part.identity)
            continue
        bound, own_id = _unseal(part)
        # The first block sent may follow any other, since the oldest may be left out.
        if bound != (prefix.hexdigest()[:24], previous or bound.previous):
            raise Refusal(
                f"{part.place}: Invalid `signature` in `thinking` block. "
                "The block is bound to a different conversation."
            )
        previous = own_id
    return Binding(prefix.hexdigest()[:24], previous)


def _seal(claims: str, text: str) -> str:
    return sha256(f"{claims}\n{text}".encode()).hexdigest()[:12]


def _unseal(part: Part) -> tuple[Binding, str]:
    claims, _, seal = part.block.get("signature", "").rpartition(".")
    if claims.count(".") != 2 or seal != _seal(claims, part.block["thinking"]):
        raise Refusal(
            f"{part.place}: `thinking` or `redacted_thinking` blocks cannot be modified. "
            "They must remain as they were in the original response."
        )
    prefix, previous, own_id = claims.split(".")
    return Binding(prefix, previous), own_id
