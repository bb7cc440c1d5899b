"""Files and diffs as highlighted HTML. docs/assets/listing.css lays them out."""

import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, find_lexer_class_for_filename

from oneloop.diff import Hunk

ROW_CLASSES = {"+": "row added", "-": "row removed", " ": "row"}
# Names, punctuation, operators and spaces get no colour, and their tags are most of the weight.
UNCOLOURED = re.compile(r'<span class="[npow]">([^<]*)</span>')
LISTING = re.compile(r'<div class="listing highlight".*?\n</div></div>', re.DOTALL)


@lru_cache(maxsize=64)  # Each code.py is on its own page and in two diffs.
def highlighted_lines(text: str, filename: str) -> list[str]:
    """The whole file is highlighted at once, because a hunk may begin inside a string."""
    lexer = find_lexer_class_for_filename(filename) or TextLexer
    html: str = highlight(text, lexer(stripnl=False), HtmlFormatter(nowrap=True))
    return UNCOLOURED.sub(r"\1", html).removesuffix("\n").split("\n")


def file_listing(text: str, filename: str) -> str:
    lines = enumerate(highlighted_lines(text, filename), start=1)
    return listing(
        f'<div class="row" id="L{number}">{gutter(number)}<code>{line}</code></div>'
        for number, line in lines
    )


def diff_listing(hunks: list[Hunk], old: str, new: str) -> str:
    old_lines, new_lines = highlighted_lines(old, "code.py"), highlighted_lines(new, "code.py")
    rows = []
    for hunk in hunks:
        rows.append(f'<div class="hunk">{escape(hunk.title)}</div>')
        for line in hunk.lines:
            code = new_lines[line.new - 1] if line.new else old_lines[line.old - 1]
            rows.append(
                f'<div class="{ROW_CLASSES[line.sign]}">{gutter(line.old)}{gutter(line.new)}'
                f'<span class="sign">{line.sign}</span><code>{code}</code></div>'
            )
    return listing(rows)


def gutter(number: int) -> str:
    return f'<span class="number">{number or ""}</span>'


def listing(rows: Iterable[str]) -> str:
    # The theme colours tokens inside `highlight`. The tabindex lets a keyboard scroll the box.
    body = "\n".join(rows)
    return f'<div class="listing highlight" tabindex="0"><div class="rows">\n{body}\n</div></div>'


def set_aside(markdown: str) -> tuple[str, dict[str, str]]:
    """The text with a comment in place of each listing, and the listing for each comment.

    Markdown and the search index would each parse these megabytes of finished HTML, for minutes.
    """
    listings: dict[str, str] = {}

    def replace(match: re.Match[str]) -> str:
        comment = f"<!-- listing {len(listings)} -->"
        listings[comment] = match[0]
        return comment

    return LISTING.sub(replace, markdown), listings
