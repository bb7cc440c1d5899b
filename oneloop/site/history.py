"""Which lesson wrote each line: of the last file, and of `agent_loop` at every step."""

import ast
from collections import Counter
from collections.abc import Iterable

from oneloop.course import Lesson
from oneloop.diff import source
from oneloop.site.chains import chain_switch, in_chain, short_chain
from oneloop.site.lineage import SHORTEST_MOVE as SHORTEST_MOVE
from oneloop.site.lineage import Lineage, Version, lineages
from oneloop.site.listing import gutter, highlighted_lines, listing, row
from oneloop.site.markup import CODE_PAGE, full_title
from oneloop.site.structure import structure

Authors = dict[Lesson, list[Lesson]]  # for each lesson, the last lesson to write each of its lines


def authors(course: list[Lesson]) -> Authors:
    found = lineages(course).items()
    return {lesson: [line[-1].lesson for line in lines] for lesson, lines in found}


def hue(lesson: Lesson) -> str:
    """The golden angle keeps neighbouring lessons far apart in colour."""
    return f'style="--hue:{(lesson.number * 137.5 + 80) % 360:.0f}"'


def signed_rows(
    lesson: Lesson, written: list[Lesson], numbers: Iterable[int], alone: bool
) -> Iterable[str]:
    """`alone`: the only listing on its page, so its rows can have the plain line anchors."""
    lines, above = highlighted_lines(source(lesson), "code.py"), None
    for number in numbers:
        author = written[number - 1]
        anchor = f' id="L{number}"' if alone else ""
        classes = "row added" if author == lesson and not alone else "row"
        link = _signature(author, f"../{author.folder.name}/", author == above)
        attributes = f'{anchor} data-by="{author.id}" {hue(author)}'
        yield row(classes, attributes, link + gutter(number), lines[number - 1])
        above = author


def _signature(author: Lesson, address: str, repeated: bool) -> str:
    skipped = ' tabindex="-1"' if repeated else ""  # one Tab stop for a run of lines
    return f'<a class="author" href="{address}"{skipped}>{author.id}</a>'


def blame_page(written: Authors) -> str:
    course = list(written)
    chains = [chain for chain in (short_chain(course), course) if chain]
    return (
        f"{CODE_PAGE}# Who added this line\n\n"
        f"This is the finished agent, {course[-1].id}. On the left of each line is the lesson that "
        "introduced it, and on the right any that changed it. Each links to the line as that "
        "lesson left it. Choose a lesson to see only the lines that it added or changed. For "
        "the heart of the file, see [the loop, lesson by lesson](loop.md).\n\n"
        f'<div class="blame">\n{chain_switch(course)}\n{"".join(map(_blame, chains))}</div>\n'
    )


def _blame(chain: list[Lesson]) -> str:
    last = chain[-1]
    lines = lineages(chain)[last]
    counts = Counter(version.lesson for line in lines for version in line)
    legend = "".join(
        f'<button type="button" value="{each.id}" aria-pressed="false" {hue(each)}>'
        f"{full_title(each)} <small>{counts[each]:,}</small></button>"
        for each in chain
    )
    return in_chain(last, f'<div class="legend">{legend}</div>\n{listing(_traced(last, lines))}')


def _traced(lesson: Lesson, lines: list[Lineage]) -> Iterable[str]:
    code, above = highlighted_lines(source(lesson), "code.py"), None
    prefix = "minimal-" if lesson.minimal else ""  # Both files are on the one page.
    for number, (first, *changes) in enumerate(lines, start=1):
        author = first.lesson
        link = _signature(author, _address(first), author == above)
        attributes = f' id="{prefix}L{number}" data-by="{author.id}" {hue(author)}'
        yield row("row", attributes, link + gutter(number), code[number - 1], _changes(changes))
        above = author


def _changes(versions: list[Version]) -> str:
    links = " ".join(
        f'<a href="{_address(each)}" {hue(each.lesson)}>{each.lesson.id}</a>' for each in versions
    )
    return f'<span class="changes">changed in {links}</span>' if links else ""


def _address(version: Version) -> str:
    return f"../{version.lesson.folder.name}/{version.lesson.code.name}/#L{version.number}"


def loop_page(written: Authors) -> str:
    chains = [chain for chain in (authors(short_chain(list(written))), written) if chain]
    return (
        "---\nhide: [toc]\n---\n\n# The loop, lesson by lesson\n\n"
        "The file grows with every lesson, and `agent_loop` hardly changes. Move the slider "
        "to watch it. Lines that the chosen lesson wrote are green. For the rest of the file, see "
        "[who added this line](who-added.md).\n\n"
        f'<div class="loop" data-search-exclude>\n{chain_switch(list(written))}\n'
        f'<div class="controls"><span>{min(written).id}</span><input type="range" '
        f'aria-label="Lesson" min="1" max="{len(written)}" value="1">'
        f"<span>{max(written).id}</span></div>\n{''.join(map(_frames, chains))}</div>\n"
    )


def _frames(written: Authors) -> str:
    frames = (loop_frame(lesson, lines) for lesson, lines in written.items())
    return in_chain(max(written), "\n".join(frames))


def _loop_lines(lesson: Lesson) -> range:
    """The first minimal.py has no `agent_loop` yet, only a `while` at its top level."""
    file = structure(source(lesson))
    if "agent_loop" in file.definitions:
        return file.definitions["agent_loop"].lines
    for node in file.tree.body:
        if isinstance(node, ast.While):
            return range(node.lineno, (node.end_lineno or node.lineno) + 1)
    return range(0)


def loop_frame(lesson: Lesson, written: list[Lesson]) -> str:
    numbers = _loop_lines(lesson)
    fresh = sum(written[number - 1] == lesson for number in numbers)
    return (
        f'<div class="frame" data-lesson="{lesson.id}">'
        f'<p><a href="../{lesson.folder.name}/">{full_title(lesson)}</a> wrote {fresh or "none"} '
        f"of the loop's {len(numbers)} lines. Its <code>{lesson.code.name}</code> has "
        f"{len(written):,}.</p>\n"
        f"{listing(signed_rows(lesson, written, numbers, alone=False))}</div>"
    )
