"""The diff pages, and the data from which docs/assets/diff.js draws any two lessons."""

from collections.abc import Iterator
from html import escape
from itertools import combinations

from oneloop.course import Lesson
from oneloop.diff import Hunk, compare, count_changes, source
from oneloop.site.chains import chain_switch, short_chain
from oneloop.site.guide import idea, new_code_map, plug_list, twins
from oneloop.site.hunks import by_definition
from oneloop.site.listing import diff_listing, highlighted_lines
from oneloop.site.markup import WIDE_PAGE, compact, full_title, needs_script, plain
from oneloop.site.plugs import plugs
from oneloop.site.structure import structure


def diff_data(course: list[Lesson]) -> dict[str, str]:
    """Each file once, and for each pair only the shape of its diff."""
    return _chain_data(course, "") | _chain_data(short_chain(course), "-minimal")


def _chain_data(chain: list[Lesson], suffix: str) -> dict[str, str]:
    files: dict[str, object] = {}
    for lesson in chain:
        lines = highlighted_lines(source(lesson), "code.py")
        files[lesson.id] = {"folder": lesson.folder.name, "lines": lines}
    for old, new in combinations(chain, 2):
        files[f"{old.id}-{new.id}"] = list(_shapes(source(old), source(new)))
    return {f"data/{name}{suffix}.json": compact(data) for name, data in files.items()}


def _shapes(old: str, new: str) -> Iterator[dict[str, object]]:
    for whole in compare(old, new):
        old_at, new_at = _start(whole)
        for hunk in by_definition([whole], old, new):
            section = structure(new).section_at(_first_change(hunk, new_at))
            # A piece may have lines of only one file, and then cannot tell its place in the other.
            yield shape(hunk) | {"old": old_at, "new": new_at, "section": section}
            old_at += sum(line.sign != "+" for line in hunk.lines)
            new_at += sum(line.sign != "-" for line in hunk.lines)


def _start(hunk: Hunk) -> tuple[int, int]:
    old = next((line.old for line in hunk.lines if line.old), 1)
    new = next((line.new for line in hunk.lines if line.new), 1)
    return old, new


def _first_change(hunk: Hunk, start: int) -> int:
    """Its line in the new file. For a removed line, that is the one above it."""
    number = start - 1
    for line in hunk.lines:
        number = line.new or number
        if line.sign != " " and line.text.strip():
            break
    return number


def shape(hunk: Hunk) -> dict[str, object]:
    old, new = _start(hunk)
    signs = "".join(line.sign for line in hunk.lines)
    return {"title": hunk.title, "old": old, "new": new, "signs": signs}


def diff_page(before: Lesson, lesson: Lesson, bar: str) -> str:
    old, new = source(before), source(lesson)
    found = plugs(old, new)
    return (
        f"{WIDE_PAGE}# What {lesson.id} adds: {plain(lesson.title)}\n\n{bar}\n\n"
        f"{_switch(before, lesson)}{idea(lesson)}{plug_list(new, found)}{new_code_map(old, new)}"
        f"{_the_diff(before, lesson, found)}"
    )


def minimal_diff_page(before: Lesson, lesson: Lesson, bar: str) -> str:
    """This step is short enough to read whole, so it has no map."""
    before, lesson = Lesson(before.folder, minimal=True), Lesson(lesson.folder, minimal=True)
    found = plugs(source(before), source(lesson))
    return (
        f"{WIDE_PAGE}# What {lesson.id} adds to minimal.py: {plain(lesson.title)}\n\n{bar}\n\n"
        f"{_switch(before, lesson)}{idea(lesson)}{_the_diff(before, lesson, found)}"
    )


def _switch(before: Lesson, lesson: Lesson) -> str:
    """The two steps that a lesson takes, each with its size."""
    if not short_chain([before, lesson]):
        return ""
    links = []
    for minimal, page, job in [(True, "diff-minimal", "The idea"), (False, "diff", "Made to hold")]:
        old, new = Lesson(before.folder, minimal), Lesson(lesson.folder, minimal)
        added, removed = count_changes(compare(source(old), source(new)))
        current = ' aria-current="page"' if minimal == lesson.minimal else ""
        links.append(
            f'<a href="../{page}/"{current}><b>{new.code.name}</b> <span>{job}</span> '
            f"<small>{added:,} added, {removed:,} removed</small></a>"
        )
    return f'<div class="steps" role="group" aria-label="File">{"".join(links)}</div>\n\n'


def _the_diff(before: Lesson, lesson: Lesson, found: dict[str, list[int]]) -> str:
    """The plain listing in it is for readers without JavaScript."""
    old, new = source(before), source(lesson)
    guide: dict[str, object] = {"plugs": [number for each in found.values() for number in each]}
    if short_chain([lesson]):
        code, minimal = Lesson(lesson.folder), Lesson(lesson.folder, minimal=True)
        guide["twins"] = twins(source(code), source(minimal))
    query = "?file=minimal" if lesson.minimal else ""
    return (
        "## The diff\n\n"
        f"The changes since [{before.id}](../{before.folder.name}/{before.code.name}.md). "
        f"In a terminal: `oneloop diff {lesson.words}`. "
        f"You can also [compare any two lessons](../compare.md{query}).\n\n"
        f'<div class="diff" data-from="{before.id}" data-to="{lesson.id}" '
        f'data-chain="{lesson.code.stem}" data-guide="{escape(compact(guide))}">\n'
        f"{diff_listing(compare(old, new), old, new, anchors=True)}\n</div>\n"
    )


def compare_page(course: list[Lesson]) -> str:
    options = "".join(f'<option value="{each.id}">{full_title(each)}</option>' for each in course)
    return (
        "---\nhide: [toc, navigation]\n---\n\n# Compare two lessons\n\n"
        "See all that changes in `minimal.py` or `code.py` between any two lessons. The address of "
        "this page keeps your choice, so you can bookmark it or send it on.\n\n"
        f'<div class="compare" data-search-exclude>\n{chain_switch(course)}\n<div class="controls">'
        f'<label>From <select name="from">{options}</select></label>'
        f'<label>To <select name="to">{options}</select></label>'
        '<button type="button" name="swap">Swap</button></div>\n'
        '<p class="notice" role="status"></p>\n'
        f'<div class="diff">{needs_script("In a terminal, use <code>oneloop diff</code>.")}</div>\n'
        "</div>\n"
    )
