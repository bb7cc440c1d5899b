"""What a Chat Completions server wants back, kept in a history that has no field for it.

Its `reasoning_details` go into the signature of a thinking block, and so are dropped with the rest
of the thinking when history is rewritten. A call's unknown fields must last as long as the call,
so they go into its block, under MARK. The Messages API would refuse both.
"""

import base64
import json
import zlib
from contextlib import suppress
from typing import Any

from oneloop.agent.base.messages import Json

MARK = "chat_completions"


def signature_for(details: list[Any]) -> str:
    """A signature that holds these details. They come a token at a time, so they pack well."""
    packed = zlib.compress(json.dumps(details).encode()) if details else b""
    return f"{MARK}:{base64.b64encode(packed).decode()}"


def is_chat_thinking(block: Json) -> bool:
    """Whether this block holds thoughts that came over Chat Completions."""
    return str(block.get("signature")).startswith(f"{MARK}:")


def details_in(block: Json) -> list[Any]:
    """The `reasoning_details` that a block holds, if any."""
    if is_chat_thinking(block):
        with suppress(ValueError, TypeError, zlib.error):
            packed = base64.b64decode(block["signature"].removeprefix(f"{MARK}:"))
            return list(json.loads(zlib.decompress(packed)))
    return []


def without_kept(body: bytes) -> bytes:
    """A request that the Messages API will take, though its history began on the other wire."""
    if f'"{MARK}'.encode() not in body:
        return body
    request = json.loads(body)
    for entry in request["messages"]:
        entry["content"] = [block for block in entry["content"] if not is_chat_thinking(block)]
        for block in entry["content"]:
            block.pop(MARK, None)
    return json.dumps(request).encode()
