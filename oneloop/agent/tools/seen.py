"""What an agent has seen of each file. It may replace a file only if it has all of that in view."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.messages import Json, plain
from oneloop.agent.core.state import Agent


@dataclass
class Page:
    """Some lines of a file, which the model has read or written."""

    text: str
    start: int = 1
    end: float = math.inf  # the number of the next line, if there is one
    asked_in: Json | None = None  # the reply that reads it, and so was written without it


@dataclass(eq=False, repr=False)
class Sight:
    """One state of a file, and the pages of it that went into the history."""

    fingerprint: bytes
    pages: list[Page] = field(default_factory=list)
    before_edits: list[Page] = field(default_factory=list)  # numbered as the file was then


class SeenFiles(dict[Path, Sight]):
    """The files that one agent has read or written. A subagent's reads are its own."""


def note_read(agent: Agent, path: Path, fingerprint: bytes, page: Page | None) -> None:
    """Remember a read. One in which a line was cut has no page."""
    seen = agent.state[SeenFiles]
    if path not in seen or seen[path].fingerprint != fingerprint:
        seen[path] = Sight(fingerprint)
    if page:
        page.asked_in = agent.messages[-1] if agent.messages else None
        seen[path].pages.append(page)


def note_edit(agent: Agent, path: Path, before: bytes, after: bytes) -> None:
    """Whoever knew all of a file still does after their own edit."""
    seen = agent.state[SeenFiles]
    sight = seen.get(path)
    if sight and sight.fingerprint == before:  # or there is a change that the model has not seen
        whole = _first_gap(sight.pages) == math.inf
        seen[path] = Sight(after, before_edits=sight.pages if whole else sight.before_edits)


def require_seen(agent: Agent, path: Path, fingerprint: bytes) -> None:
    """Refuse, unless the model had the whole file in view when it replied, as the file is now."""
    sight = agent.state[SeenFiles].get(path)
    if not sight:
        raise ToolError(f"{path} exists, and you have not read it: read it first.")
    if sight.fingerprint != fingerprint:
        raise ToolError(f"{path} has changed since you read it. Read it again first.")
    gap = _first_gap(_in_view(agent, sight.pages))
    if math.inf not in (gap, _first_gap(_in_view(agent, sight.before_edits))):
        raise ToolError(
            f"You do not have all of {path} in view: read it first, from offset={gap}, and write "
            "in a later reply. Or change a part with edit_file, as you must if a line is cut."
        )


def _first_gap(pages: list[Page]) -> float:
    """The number of the first line that is in none of these pages."""
    gap: float = 1
    for page in sorted(pages, key=lambda page: page.start):
        if page.start <= gap:
            gap = max(gap, page.end)
    return gap


def _in_view(agent: Agent, pages: list[Page]) -> list[Page]:
    """The pages that the history holds whole: not shortened, cleared or summarised away."""
    texts = list(_texts(agent.messages)) if pages else []
    return [
        page
        for page in pages
        if not any(page.asked_in is reply for reply in agent.messages[-1:])
        and any(page.text.strip() in text for text in texts)
    ]


def _texts(messages: list[Json]) -> Iterator[str]:
    """Each text that could hold a page: a prompt, a result, or what a call wrote."""
    for entry in reversed(messages):
        for block in entry["content"]:
            if block["type"] == "tool_use":
                yield str(block["input"].get("content", ""))
            elif entry["role"] == "user":
                yield plain(block)
