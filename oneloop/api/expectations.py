"""What a turn expects to see, so that a broken mechanism is not talked over."""

from collections.abc import Iterator
from typing import Any

from oneloop.api.request import Request
from oneloop.api.turn import Turn


def unmet(turn: Turn, request: Request) -> Iterator[str]:
    """One sentence for each expectation that the request does not meet."""
    for text in turn.expect:
        if text not in request.new_text:
            yield f"expected {text!r} in what is new, which is {_ends(request.new_text)!r}"
    for text in turn.expect_not:
        if text in request.new_text:
            yield f"did not expect {text!r} in what is new"
    for text in turn.expect_system:
        if text not in request.system:
            yield f"expected {text!r} in the system prompt"
    for text in turn.expect_history:
        if not _holds(request.messages, text):
            yield f"expected {text!r} somewhere in the messages"
    for text in turn.expect_nowhere:
        if _holds(request.body, text):
            yield f"did not expect {text!r} anywhere in the request"
    errors = [result.text for result in request.results if result.is_error]
    if turn.expect_error and not errors:
        yield f"expected an error result, and what is new is {_ends(request.new_text)!r}"
    if turn.expect_error is False and errors:
        yield f"did not expect an error result, and got {_ends(errors[0])!r}"


def _holds(value: Any, text: str) -> bool:
    if isinstance(value, dict):
        # Ids and signatures are random, and would now and then match a short text by chance.
        random = ("signature", "tool_use_id", "id" if value.get("type") == "tool_use" else "")
        return any(_holds(each, text) for key, each in value.items() if key not in random)
    if isinstance(value, list):
        return any(_holds(each, text) for each in value)
    return isinstance(value, str) and text in value


def _ends(text: str) -> str:
    return text if len(text) <= 400 else f"{text[:200]} ... {text[-200:]}"
