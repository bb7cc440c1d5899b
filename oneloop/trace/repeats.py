"""Which blocks of a request were sent before, in the same place of the conversation.

Equal text does not tell: a second summary may read just like the first. Nor does an equal index,
since a summary moves the messages that it keeps. So two requests are lined up by the model's
replies, and a block is looked for only in its own message.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

from oneloop.api.prompt import THINKING, Part

PROMPT_ROLES = ("tools", "prompt")
_Message = list[Part]


def difference(before: list[Part], now: list[Part], task: bytes) -> tuple[list[Part], list[Part]]:
    """The parts of `now` that are new, and the message parts of `before` that are gone.

    `task` is the identity of the block that began the conversation, which a summary may leave.
    """
    new = missing(_prompt(now), _prompt(before))
    gone = []
    for old, recent in _paired(_messages(before), _messages(now), task):
        new += missing(recent, old)
        gone += missing(old, recent)
    return new, gone


def task_of(parts: list[Part]) -> bytes:
    """The identity of the first block of the first message, if there is one."""
    return next((part.identity for part in parts if part.role not in PROMPT_ROLES), b"")


def missing(parts: list[Part], others: list[Part]) -> list[Part]:
    """Those of `parts` that `others` lacks. A block that is sent twice counts twice."""
    left = Counter(part.identity for part in others)
    found = []
    for part in parts:
        left[part.identity] -= 1
        if left[part.identity] < 0:
            found.append(part)
    return found


def _prompt(parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.role in PROMPT_ROLES]


def _messages(parts: list[Part]) -> list[_Message]:
    by_number = defaultdict(list)
    for part in parts:
        if part.role not in PROMPT_ROLES:
            by_number[part.place.split(".")[1]].append(part)
    return list(by_number.values())


def _paired(
    before: list[_Message], now: list[_Message], task: bytes
) -> Iterator[tuple[list[Part], list[Part]]]:
    """Each message beside its earlier self, or beside nothing. The task is left out if it stays."""
    matcher = SequenceMatcher(None, list(map(_name, before)), list(map(_name, now)), autojunk=False)
    for tag, start, end, recent_start, recent_end in matcher.get_opcodes():
        old = before[start:end]
        recent = now[recent_start:recent_end]
        has_reply = any(message[0].role == "assistant" for message in old)
        if tag == "equal" and (has_reply or len(old) == len(before)):
            yield from zip(old, recent, strict=True)
            continue
        lost = [part for message in old for part in message]
        added = [part for message in recent for part in message]
        # A request of one message is not a summary of this conversation, but the start of another.
        at_start = start == recent_start == 0 and len(now) > 1
        kept = 1 if at_start and task_of(lost) == task_of(added) == task else 0
        yield lost[kept:], []
        yield [], added[kept:]


def _name(message: _Message) -> str | bytes:
    """What a message is still known by when its results are cleared, or its thinking is dropped."""
    for part in message:
        if call := part.block.get("id") or part.block.get("tool_use_id"):
            return f"{part.role} {call}"
    return next((part for part in message if part.kind not in THINKING), message[0]).identity
