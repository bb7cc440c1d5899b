"""The diff pages, and the data from which docs/assets/diff.js draws any two lessons."""

from itertools import combinations

from oneloop.course import Lesson
from oneloop.diff import Hunk, compare, count_changes, source
from oneloop.site.listing import diff_listing, highlighted_lines
from oneloop.site.markup import WIDE_PAGE, compact, full_title, needs_script, plain


def diff_data(course: list[Lesson]) -> dict[str, str]:
    """Each file once, and for each pair only the shape of its diff."""
    files = {}
    for lesson in course:
        lines = highlighted_lines(source(lesson), "code.py")
        files[f"data/{lesson.id}.json"] = compact({"folder": lesson.folder.name, "lines": lines})
    for old, new in combinations(course, 2):
        hunks = compare(source(old), source(new))
        files[f"data/{old.id}-{new.id}.json"] = compact([shape(hunk) for hunk in hunks])
    return files


def shape(hunk: Hunk) -> dict[str, object]:
    return {
        "title": hunk.title,
        "old": next((line.old for line in hunk.lines if line.old), 1),
        "new": next((line.new for line in hunk.lines if line.new), 1),
        "signs": "".join(line.sign for line in hunk.lines),
    }


def diff_page(before: Lesson, lesson: Lesson, bar: str) -> str:
    """The plain listing in it is for readers without JavaScript."""
    old, new = source(before), source(lesson)
    hunks = compare(old, new)
    added, removed = count_changes(hunks)
    return (
        f"{WIDE_PAGE}# What {lesson.id} adds: {plain(lesson.title)}\n\n{bar}\n\n"
        f"Lines since [{before.id}](../{before.folder.name}/code.py.md): {added} added, "
        f"{removed} removed. In a terminal: `oneloop diff {lesson.id}`. "
        "You can also [compare any two lessons](../compare.md).\n\n"
        f'<div class="diff" data-from="{before.id}" data-to="{lesson.id}">\n'
        f"{diff_listing(hunks, old, new)}\n</div>\n"
    )


def compare_page(course: list[Lesson]) -> str:
    options = "".join(f'<option value="{each.id}">{full_title(each)}</option>' for each in course)
    return (
        "---\nhide: [toc, navigation]\n---\n\n# Compare two lessons\n\n"
        "See all that changes in `code.py` between any two lessons. The address of this page "
        "keeps your choice, so you can bookmark it or send it on.\n\n"
        '<div class="compare" data-search-exclude>\n<div class="controls">'
        f'<label>From <select name="from">{options}</select></label>'
        f'<label>To <select name="to">{options}</select></label>'
        '<button type="button" name="swap">Swap</button></div>\n'
        '<p class="notice" role="status"></p>\n'
        f'<div class="diff">{needs_script("In a terminal, use <code>oneloop diff</code>.")}</div>\n'
        "</div>\n"
    )


def minimal_diff_page(before: Lesson, lesson: Lesson, bar: str) -> str:
    old, new = (source(Lesson(each.folder, minimal=True)) for each in (before, lesson))
    listing = diff_listing(compare(old, new), old, new)
    return f"{WIDE_PAGE}# What {lesson.id} adds to minimal.py\n\n{bar}\n\n{listing}\n"
