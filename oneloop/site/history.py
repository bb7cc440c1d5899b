"""Which lesson wrote each line: of the last file, and of `agent_loop` at every step."""

from collections import Counter
from collections.abc import Iterable

from oneloop.course import Lesson
from oneloop.diff import compare, definitions, source
from oneloop.site.listing import gutter, highlighted_lines, listing
from oneloop.site.markup import CODE_PAGE, full_title

Authors = dict[Lesson, list[Lesson]]  # for each lesson, the lesson that wrote each of its lines
SHORTEST_MOVE = 20  # characters; a shorter line, such as `try:`, recurs by chance


def authors(course: list[Lesson]) -> Authors:
    found: Authors = {}
    old, known = "", list[Lesson]()
    for lesson in course:
        new = source(lesson)
        lines = [line for hunk in compare(old, new) for line in hunk.lines]
        removed = {line.old: line.text for line in lines if line.sign == "-"}
        added = {line.new: line.text for line in lines if line.sign == "+"}
        moved = {
            text: known[number - 1]
            for number, text in removed.items()
            if len(text.strip()) >= SHORTEST_MOVE
        }
        kept = (author for number, author in enumerate(known, start=1) if number not in removed)
        found[lesson] = [
            moved.get(added[number], lesson) if number in added else next(kept)
            for number in range(1, new.count("\n") + 1)
        ]
        old, known = new, found[lesson]
    return found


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
        fresh = " added" if author == lesson and not alone else ""
        skipped = ' tabindex="-1"' if author == above else ""  # one Tab stop for a run of lines
        yield (
            f'<div class="row{fresh}"{anchor} data-by="{author.id}" {hue(author)}>'
            f'<a class="author" href="../{author.folder.name}/"{skipped}>{author.id}</a>'
            f"{gutter(number)}<code>{lines[number - 1]}</code></div>"
        )
        above = author


def blame_page(written: Authors) -> str:
    last = max(written)
    counts = Counter(written[last])
    legend = "".join(
        f'<button type="button" value="{each.id}" aria-pressed="false" {hue(each)}>'
        f"{full_title(each)} <small>{counts[each]:,}</small></button>"
        for each in written
    )
    rows = signed_rows(last, written[last], range(1, len(written[last]) + 1), alone=True)
    return (
        f"{CODE_PAGE}# Who added this line\n\n"
        f"This is the finished agent, [{last.id}]({last.folder.name}/code.py.md). Each line "
        "links to the lesson that last changed it. Choose a lesson to see only its lines. For "
        "the heart of the file, see [the loop, lesson by lesson](loop.md).\n\n"
        f'<div class="blame">\n<div class="legend">{legend}</div>\n{listing(rows)}\n</div>\n'
    )


def loop_page(written: Authors) -> str:
    frames = "\n".join(loop_frame(lesson, lines) for lesson, lines in written.items())
    return (
        "---\nhide: [toc]\n---\n\n# The loop, lesson by lesson\n\n"
        "The file grows by thousands of lines, and `agent_loop` hardly changes. Move the slider "
        "to watch it. Lines that the chosen lesson wrote are green. For the rest of the file, see "
        "[who added this line](who-added.md).\n\n"
        '<div class="loop" data-search-exclude>\n'
        f'<div class="controls"><span>{min(written).id}</span><input type="range" '
        f'aria-label="Lesson" min="1" max="{len(written)}" value="1">'
        f"<span>{max(written).id}</span></div>\n{frames}\n</div>\n"
    )


def loop_frame(lesson: Lesson, written: list[Lesson]) -> str:
    numbers = [n for n, name in definitions(source(lesson)).items() if name == "agent_loop"]
    fresh = sum(written[number - 1] == lesson for number in numbers)
    return (
        f'<div class="frame" data-lesson="{lesson.id}">'
        f'<p><a href="../{lesson.folder.name}/">{full_title(lesson)}</a> wrote {fresh or "none"} '
        f"of the loop's {len(numbers)} lines. The file has {len(written):,}.</p>\n"
        f"{listing(signed_rows(lesson, written, numbers, alone=False))}</div>"
    )
