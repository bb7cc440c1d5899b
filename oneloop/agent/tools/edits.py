"""Changing a text, and keeping what the model cannot see of it: line endings, a BOM, a secret."""

import bisect
import difflib
import re
from collections import Counter
from itertools import islice

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.masking import masked
from oneloop.agent.base.secret_values import ANY_MASK

NEAREST_MATCH_LINES = 20_000  # how far a failed edit's nearest match is sought
BOM = "\ufeff"
_NOT_UTF8 = "[\udc80-\udcff]"  # a byte that read_exact could not decode


def rewritten(text: str, content: str) -> str:
    """The text that replaces all of another, with that one's line endings and BOM."""
    if re.search(_NOT_UTF8, text):
        raise ToolError("The file is not UTF-8, so you cannot see all of it. Use edit_file.")
    if masked(text) != text:
        raise ToolError("The file holds a secret that is hidden from you. Use edit_file around it.")
    _check_no_mask(text, content)
    if 0 < text.count("\r\n") < text.count("\n"):
        raise ToolError("The file mixes CRLF and LF line endings. Use edit_file, which keeps them.")
    if "\r\n" in text:
        content = re.sub(r"\r?\n", "\r\n", content)
    return BOM + content.removeprefix(BOM) if text.startswith(BOM) else content


def _check_no_mask(old_text: str, new_text: str) -> None:
    """Refuse to add a mask: a copy of a masked text would look whole, and have lost its secret."""
    added = Counter(ANY_MASK.findall(new_text)) - Counter(ANY_MASK.findall(old_text))
    if added:
        mask = next(iter(added))
        raise ToolError(f"{mask} only stands for a secret. Leave that line as it is, or use bash.")


def edited(text: str, old_text: str, new_text: str, replace_all: bool) -> str:
    """The text after an edit. The model's LF matches either line ending, and takes the file's."""
    if not old_text:
        raise ToolError("old_text is empty. To create or replace a file, use write_file.")
    _check_no_mask(old_text, new_text)
    if not new_text.isascii() and re.search(_NOT_UTF8, text):
        raise ToolError("The file is not UTF-8, so new_text must be ASCII. Otherwise use bash.")
    pattern = r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, re.split(r"\r?\n", old_text)))
    found = re.finditer(f"(?={pattern})", text)  # a look-ahead finds overlaps too
    starts = [match.start() for match in islice(found, 100)]
    if not starts:
        _check_no_mask(text, new_text)  # which is then why old_text is not there
        raise ToolError(f"old_text was not found. {_nearest_match(masked(text), old_text)}")
    if len(starts) > 1 and not replace_all:
        lines = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:20])
        times = len(starts) if len(starts) < 100 else "100 or more"
        problem = f"old_text occurs {times} times, on lines {lines}."
        raise ToolError(f"{problem} Add context to it, or set replace_all.")
    endings = list(re.finditer(r"\r?\n", text))

    def replacement(match: re.Match[str]) -> str:
        following = bisect.bisect_left(endings, match.start(), key=re.Match.start)
        return re.sub(r"\r?\n", endings[following % len(endings)][0], new_text)

    return re.sub(pattern, replacement if endings else lambda _: new_text, text)


def _nearest_match(text: str, old_text: str) -> str:
    """Show the lines that are most like old_text, so that the model can see what differs."""
    lines = [line[:200].rstrip("\r") for line in text.split("\n")]
    wanted = [line[:200].strip() for line in old_text.split("\n")]
    longest = max(wanted, key=len)
    bare = [line.strip() for line in lines]
    close = difflib.get_close_matches(longest, set(bare[:NEAREST_MATCH_LINES]), n=1)
    if not close:
        return "Read the file again and copy the text exactly."
    first = max(bare.index(close[0]) - wanted.index(longest), 0)
    shown = enumerate(lines[first : first + min(len(wanted), 20)], first + 1)
    return "The nearest match, to copy exactly:" + "".join(
        f"\nline {n}:{line}" for n, line in shown
    )
