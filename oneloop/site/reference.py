"""The page of tools and flags. Each has a heading, which search finds and a link can name."""

import ast
from collections.abc import Callable, Iterator

from oneloop.course import Elective, Lesson, electives
from oneloop.site.declarations import Entry, constants, flags_in, syntax_of, tools_in
from oneloop.site.markup import plain

__all__ = [
    "Entry",
    "constants",
    "flags_in",
    "link",
    "parsed",
    "reference_page",
    "table",
    "tools_in",
]

_Origins = dict[tuple[str, str], Lesson]  # by an entry's key, and one of its details or ""
_Reader = Callable[[ast.Module], Iterator[Entry]]
_Describer = Callable[[Entry, _Origins], str]


def reference_page(course: list[Lesson]) -> str:
    extensions = [each for each in electives(course[-1].folder.parent) if each.extension.exists()]
    trees = {lesson: parsed(lesson) for lesson in course}
    added = {each: _extension(each, trees[course[-1]]) for each in extensions}

    def section(kind: str, read: _Reader, describe: _Describer) -> str:
        entries = {lesson: list(read(tree)) for lesson, tree in trees.items()}
        first = _origins(entries)
        parts = [_item(kind, each, first, describe) for each in _in_order(entries, first)]
        for elective, tree in added.items():
            for entry in read(tree):
                origins = _origins({elective: [entry]})
                suffix = elective.id if (entry.key, "") in first else ""
                parts.append(_item(kind, entry, origins, describe, suffix))
        return "\n\n".join(parts)

    return (
        "# Tools and flags\n\n"
        f"The [tools](#tools) and [flags](#flags) of the finished agent, {link(course[-1])}, and "
        "of its extensions, with the lesson that brings each. `--extension NAME` turns an "
        "extension on. This page is generated from the code.\n\n"
        "## Tools\n\n"
        "Each has its description for the model, and its inputs. An input with no default is "
        "required. MCP servers add tools of their own.\n\n"
        f"{section('tool', tools_in, _describe_tool)}\n\n"
        "## Flags\n\n"
        f"{section('flag', flags_in, _describe_flag)}\n"
    )


def _extension(elective: Elective, agent: ast.Module) -> ast.Module:
    """Its code, after the agent's constants and type aliases, which it can import."""
    shared = [node for node in agent.body if isinstance(node, ast.Assign)]
    return ast.Module([*shared, *syntax_of(elective.extension).body], [])


def _origins(entries: dict[Lesson, list[Entry]]) -> _Origins:
    first: _Origins = {}
    for lesson, found in entries.items():
        for entry in found:
            for detail in ["", *entry.details]:
                first.setdefault((entry.key, detail), lesson)
    return first


def _in_order(entries: dict[Lesson, list[Entry]], first: _Origins) -> list[Entry]:
    """What the last lesson has, in the order in which a reader meets it."""
    return sorted(entries[max(entries)], key=lambda each: first[each.key, ""])


def _item(kind: str, entry: Entry, first: _Origins, describe: _Describer, variant: str = "") -> str:
    """`variant` names the extension, if this is its version of something that the agent has."""
    title = f"`{entry.name}`" + (f" with {variant}" if variant else "")
    anchor = "-".join(filter(None, [kind, entry.key, variant]))
    origin = first[entry.key, ""]
    source = f"From {'the extension ' if isinstance(origin, Elective) else ''}{link(origin)}."
    return f"### {title} {{#{anchor}}}\n\n{_sentence(entry)} {source}{describe(entry, first)}"


def _sentence(entry: Entry) -> str:
    """The description as written, in which only backticks are Markdown."""
    pieces = " ".join(entry.description.split()).removesuffix(".").split("`")
    text = "`".join(piece if index % 2 else plain(piece) for index, piece in enumerate(pieces))
    return f"{text[:1].upper()}{text[1:]}."


def _describe_tool(tool: Entry, first: _Origins) -> str:
    lines = []
    for name in tool.details:
        default = f", default `{tool.defaults[name]}`" if name in tool.defaults else ""
        lines.append(f"- `{name}`: {tool.types[name]}{default}{_if_later(tool, name, first)}")
    return "\n\n" + "\n".join(lines) if lines else " It has no inputs."


def _describe_flag(flag: Entry, first: _Origins) -> str:
    choices = ", ".join(f"`{each}`{_if_later(flag, each, first)}" for each in flag.details)
    text = f" One of {choices}." if choices else ""
    return text + "".join(f" The default is `{each}`." for each in flag.defaults.values())


def _if_later(entry: Entry, detail: str, first: _Origins) -> str:
    brought = first[entry.key, detail]
    return f" ({link(brought)})" if brought > first[entry.key, ""] else ""


def link(lesson: Lesson) -> str:
    base = lesson.base if isinstance(lesson, Elective) else lesson
    return f"[{lesson.id}]({lesson.readme.relative_to(base.folder.parent).as_posix()})"


def parsed(lesson: Lesson) -> ast.Module:
    return syntax_of(lesson.code)


def table(headings: str, entries: dict[Lesson, list[Entry]]) -> str:
    """A released name that the site does not use: the last lesson's entries, a row each."""
    first = _origins(entries)
    rows = [headings, "|---|---|---|---|"]
    for entry in _in_order(entries, first):
        details = ", ".join(
            f"`{each}{'?' if each in entry.optional else ''}`{_if_later(entry, each, first)}"
            for each in entry.details
        )
        description = plain(" ".join(entry.description.split()))
        since = link(first[entry.key, ""])
        rows.append(f"| `{entry.name}` | {since} | {details} | {description} |")
    return "\n".join(rows)
