"""What a diff page says before the diff: the idea, where it plugs in, and a map of what is new."""

import ast
import re
from collections.abc import Iterator
from html import escape

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from oneloop.course import Lesson, read_text
from oneloop.site.links import relink
from oneloop.site.listing import gutter, highlighted_lines, listing, row
from oneloop.site.plugs import EARLIER_NAMES
from oneloop.site.structure import Definition, structure

_IDEA_WORDS = 120  # Whole paragraphs are taken while they fit.
_PLACES_IN_VIEW = 10
_DEFINITIONS_IN_VIEW = 12  # A longer map begins folded.
_PROSE = ("paragraph", "ordered_list", "bullet_list")


def idea(lesson: Lesson) -> str:
    """The opening of "The idea" in the lesson's own text."""
    taken: list[str] = []
    for block in _opening_prose(read_text(lesson.readme), "The idea"):
        if taken and len(" ".join([*taken, block]).split()) > _IDEA_WORDS:
            break
        taken.append(block)
    if not taken:
        return ""
    # A last sentence that ends in a colon leads into something that is not shown here.
    text = re.sub(r"(?<=\.)\s(?:(?!\.\s).)*:\Z", "", "\n\n".join(taken), flags=re.DOTALL)
    text, _ = relink(text, lesson.readme, lesson.folder.parent)
    return f"## The idea\n\n{text}\n\n[The lesson](README.md#the-idea) builds it step by step.\n\n"


def _opening_prose(markdown: str, title: str) -> Iterator[str]:
    """A section's paragraphs and lists, up to its first table or code, and without pictures."""
    lines = markdown.split("\n")
    inside = False
    for block in SyntaxTreeNode(MarkdownIt().enable("table").parse(markdown)).children:
        text = "\n".join(lines[slice(*block.map or (0, 0))]).strip()
        if not inside:
            inside = block.type == "heading" and text.lstrip("# ") == title
        elif block.type not in _PROSE:
            return
        elif not text.startswith("!["):
            yield text


def plug_list(new: str, plugs: dict[str, list[int]]) -> str:
    if not plugs:
        return ""
    places = list(plugs.items())
    first, rest = places[:_PLACES_IN_VIEW], places[_PLACES_IN_VIEW:]
    others = _folded(f"The other places: {len(rest)}", _places(new, rest)) if rest else ""
    return (
        "## Where it plugs in\n\n"
        "These lines change code that was already there, to use something new. "
        "Those on the path of a request or a tool call come first.\n\n"
        f'<div class="plugs">\n{_places(new, first)}\n{others}\n</div>\n\n'
    )


def _places(new: str, places: list[tuple[str, list[int]]]) -> str:
    code = highlighted_lines(new, "code.py")
    rows = []
    for name, numbers in places:
        link = f'<a href="#L{numbers[0]}">in the diff</a>'
        rows.append(f'<div class="place"><span>{escape(name)}</span>{link}</div>')
        for number in _with_bodies(numbers, structure(new).lines):
            classes = "row plug" if number in numbers else "row"
            rows.append(row(classes, "", gutter(number), code[number - 1]))
    return listing(rows)


def _with_bodies(numbers: list[int], lines: list[str]) -> list[int]:
    """An `if` or a `for` says little without the line under it."""
    bodies = {number + 1 for number in numbers if lines[number - 1].endswith(":")}
    return sorted(bodies.union(numbers))


def new_code_map(old: str, new: str) -> str:
    """Each new section with its new definitions, then those that join an older section."""
    before, after = structure(old), structure(new)
    fresh = [each for name, each in after.definitions.items() if name not in before.definitions]
    known = set(before.sections.values())
    added = {start: title for start, title in after.sections.items() if title not in known}
    is_open = len(fresh) <= _DEFINITIONS_IN_VIEW
    parts = [
        _map_part(title, [each for each in fresh if each.section == title], start, is_open)
        for start, title in added.items()
    ]
    if others := [each for each in fresh if each.section not in added.values()]:
        parts.append(_map_part("In older sections", others, None, is_open))
    body = "\n".join(parts)
    return f'## What is new\n\n<div class="new-code">\n{body}\n</div>\n\n' if parts else ""


def _map_part(title: str, members: list[Definition], start: int | None, is_open: bool) -> str:
    """`start`: the line of the section's title."""
    names = ", ".join(each.name for each in members)
    summary = f"<b>{escape(title)}</b> <small>{names}</small>"
    link = f'<p><a href="#L{start}">Read the section from its top</a></p>' if start else ""
    return _folded(summary, f"{link}{''.join(map(_entry, members))}", is_open)


def _entry(definition: Definition) -> str:
    paragraph = (ast.get_docstring(definition.node) or "").partition("\n\n")[0]
    return (
        f'<div data-name="{definition.name}"><a href="#L{definition.node.lineno}">'
        f"<code>{definition.name}</code></a><span>{escape(paragraph)}</span></div>"
    )


def _folded(summary: str, body: str, is_open: bool = False) -> str:
    return f"<details{' open' if is_open else ''}><summary>{summary}</summary>\n{body}\n</details>"


def twins(code: str, minimal: str) -> dict[str, dict[str, list[int]]]:
    """The first and last line in each file, of every definition that both have."""
    long, short = structure(code).definitions, structure(minimal).definitions
    return {
        name: {"minimal": _span(short[name]), "code": _span(long[name])}
        for name in short
        if name in long and long[name].section != EARLIER_NAMES
    }


def _span(definition: Definition) -> list[int]:
    return [definition.lines[0], definition.lines[-1]]
