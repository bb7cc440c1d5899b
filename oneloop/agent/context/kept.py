"""What no summary may reword and no clearing may take: a plan, the skills in use, the requests.

The history is the only record of these, so they are right after /clear, a resume or a rewind.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from oneloop.agent.base.messages import Json, blocks_of, plain, text_of
from oneloop.agent.context.skill_text import skill_in
from oneloop.agent.context.tokens import room_for
from oneloop.agent.core.outputs import save_output, spill
from oneloop.agent.core.state import Agent
from oneloop.agent.core.translation import calls_in

KEEP_REQUESTS = 3  # between the first and the latest
# Shares of the token limit:
KEPT_SHARE = 0.3  # for a plan and the skills together
KEPT_REQUEST_SHARE = 0.04  # for each earlier request
PLAN = "your latest plan"
_SET_ASIDE = "There is no room for this here. Before you go on with it, read"
_KEPT = r'(?s)<kept name="([^\n]*)">\n(.*)\n</kept>'


class Kept(NamedTuple):
    """One text, and the block of the history that it comes from."""

    name: str
    text: str
    source: Json


def kept_in(agent: Agent, messages: list[Json]) -> list[Kept]:
    """The latest text of each name, newest first."""
    latest: dict[str, Kept] = {}
    for each in reversed([*_from_last_summary(messages), *_from_calls(agent, messages)]):
        latest.setdefault(each.name, each)
    return list(latest.values())


def _from_last_summary(messages: list[Json]) -> Iterator[Kept]:
    """What stands beside the summary with which a history begins."""
    for block in messages[0]["content"][1:] if messages else []:
        found = re.fullmatch(_KEPT, block.get("text", ""))
        if found:
            yield Kept(found[1], found[2], block)


def _from_calls(agent: Agent, messages: list[Json]) -> Iterator[Kept]:
    """What the session's keepers take from the calls that went well."""
    keepers = agent.session.seams.keepers
    calls = {call["id"]: call for entry in messages for call in calls_in(agent, entry)}
    for result in (block for entry in messages for block in blocks_of(entry, "tool_result")):
        call = calls.get(result["tool_use_id"])
        if call and call["name"] in keepers and not result.get("is_error"):
            name, text = keepers[call["name"]](call["input"], plain(result))
            yield Kept(name, text, result)


def keep_plan(inputs: Json, result: str) -> tuple[str, str]:
    """A keeper for a tool that takes a plan."""
    return PLAN, str(inputs.get("plan"))


def kept_blocks(agent: Agent, newest: list[Json], quoted: list[str]) -> list[Json]:
    """The blocks to stand beside a summary, less what the newest round or a quote has already."""
    in_view = {each.name for each in kept_in(agent, newest)}
    texts = {each.name: each.text for each in kept_in(agent, agent.messages)}
    typed = {f"typed {skill_in(text)}": text for text in agent.context.requests if skill_in(text)}
    in_view |= {name for name, text in typed.items() if text in quoted or _is_in(newest, text)}
    texts |= typed
    room = room_for(agent, KEPT_SHARE)
    blocks = []
    # The rest can be loaded again, so a plan comes first. Then the shortest, so that most fit.
    order = sorted(texts, key=lambda name: (name != PLAN, len(texts[name])))
    for name in (name for name in order if name not in in_view):
        text = texts[name] if len(texts[name]) <= room else _set_aside(agent, name, texts[name])
        room -= len(text)
        blocks.append({"type": "text", "text": f'<kept name="{name}">\n{text}\n</kept>'})
    return blocks


def _set_aside(agent: Agent, name: str, text: str) -> str:
    """Move a text for which there is no room to a file, and tell both the user and the model."""
    if text.startswith(_SET_ASIDE):
        return text
    path = save_output(agent, text)
    agent.warn(f"no room beside the summary for {name}. The model is told to read {path}")
    return f"{_SET_ASIDE} {path}"


def requests_to_keep(agent: Agent, newest: list[Json]) -> list[str]:
    """The first request, the three before the latest, and the latest unless it is in `newest`."""
    *earlier, latest = agent.context.requests or [""]
    room = room_for(agent, KEPT_REQUEST_SHARE)
    kept = [spill(agent, text, room) for text in earlier[:1] + earlier[1:][-KEEP_REQUESTS:]]
    return kept if _is_in(newest, latest) else [*kept, latest]


def _is_in(messages: list[Json], request: str) -> bool:
    """Whether one of these messages is this request."""
    return any(each["role"] == "user" and text_of(each).startswith(request) for each in messages)
