"""Piped lines, and which lane each one is for."""

from dataclasses import dataclass, field

from oneloop.play.inputs import Mistake
from oneloop.play.lines import continues, first_word, is_skipped


@dataclass(eq=False)
class Entry:
    """One line, or several that are joined with ` +`, each by its line number."""

    lane: str | None
    lines: dict[int, str] = field(default_factory=dict)


class PipedScript:
    def __init__(self, text: str) -> None:
        self.entries = _entries(text)
        self._named = {entry.lane for entry in self.entries}

    def next_for(self, lane: str) -> Entry | None:
        """A lane that has lines of its own takes no others, or it could take the lead's."""
        shares = lane == "lead" or lane not in self._named
        for entry in self.entries:
            if entry.lane == lane or (entry.lane is None and shares):
                return entry
        return None

    @property
    def has_replies(self) -> bool:
        """Whether a lane could still go on. A summary is asked for only along the way."""
        return any(entry.lane != "summary" for entry in self.entries)

    @property
    def unused(self) -> list[int]:
        return [number for entry in self.entries for number in entry.lines]


def _entries(text: str) -> list[Entry]:
    entries: list[Entry] = []
    joined = False
    for number, line in enumerate(text.split("\n"), 1):
        if is_skipped(line):
            continue
        lane, line = _without_lane(number, line.strip())
        if not joined:
            entries.append(Entry(lane))
        elif lane not in (None, entries[-1].lane):
            raise Mistake(f"line {number}: This is for {lane}, but + joins it to another's reply.")
        entries[-1].lines[number] = line
        joined = continues(line)
    if joined:
        raise Mistake(f"line {max(entries[-1].lines)}: It ends with +, but no line follows.")
    return entries


def _without_lane(number: int, line: str) -> tuple[str | None, str]:
    if not line.startswith("@"):
        return None, line
    word, rest = first_word(line)
    if word == "@" or not rest:
        raise Mistake(f"line {number}: Give a lane and then its line, as in: @ada say Done.")
    return word[1:], rest
