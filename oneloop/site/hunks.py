"""Cuts git's hunks so that each shows one definition, and can be named after it."""

from collections.abc import Iterator
from itertools import groupby

from oneloop.diff import Hunk, Line
from oneloop.site.structure import Structure, structure


def by_definition(hunks: list[Hunk], old: str, new: str) -> list[Hunk]:
    """The same lines in smaller hunks. Each keeps the position of the hunk that it came from."""
    before, after = structure(old), structure(new)
    return [piece for hunk in hunks for piece in _cut(hunk, before, after)]


def _cut(hunk: Hunk, before: Structure, after: Structure) -> list[Hunk]:
    pieces: list[Hunk] = []
    waiting: list[Line] = []  # context, which goes with the next change
    for name, lines in _stretches(_interleaved(hunk.lines, before, after), before, after):
        waiting += lines
        if any(line.sign != " " and line.text.strip() for line in lines):
            pieces.append(Hunk(hunk.position, name or "top level", waiting))
            waiting = []
    if not pieces:  # Only blank lines changed.
        return [hunk]
    pieces[-1].lines.extend(waiting)
    return pieces


def _stretches(
    lines: Iterator[Line], before: Structure, after: Structure
) -> Iterator[tuple[str, list[Line]]]:
    """Runs of lines in one definition, or at the top level of one section, with its name."""
    name = ""
    stretch: list[Line] = []
    for line in lines:
        own = after.name_at(line.new) if line.new else before.name_at(line.old)
        if line.text.strip() and (own != name or line.new in after.sections):
            yield name, stretch
            name, stretch = own, []
        stretch.append(line)
    yield name, stretch


def _interleaved(lines: list[Line], before: Structure, after: Structure) -> Iterator[Line]:
    """Git lists all removed lines first. This keeps a definition's two versions together."""
    for _, run in groupby(lines, key=lambda line: line.sign == " "):
        changed = list(run)
        rest = [line for line in changed if line.sign != "-"]
        for removed in (line for line in changed if line.sign == "-"):
            successor = after.definitions.get(before.name_at(removed.old))
            if successor and rest and rest[0].new < successor.lines.start <= rest[-1].new:
                earlier = successor.lines.start - rest[0].new
                yield from rest[:earlier]
                rest = rest[earlier:]
            yield removed
        yield from rest
