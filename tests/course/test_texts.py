"""A lesson's text shows the real code, and all that its minimal.py gains."""

import re
from collections import Counter

import pytest
from excerpts import BLOCK, PARTS, is_excerpt

from oneloop.course import ROOT, lessons, read_text
from oneloop.diff import compare, previous, source

every_lesson = pytest.mark.parametrize("lesson", lessons(minimal=True), ids=lambda each: each.id)


def test_a_changed_line_is_not_an_excerpt():
    text = "\ndef f():\n    a = 1\n    b = 2\n    return a\n"
    assert is_excerpt("a = 1\n...\nreturn a\n", text)
    assert not is_excerpt("a = 2\n", text) and not is_excerpt("return a\n...\na = 1\n", text)


@every_lesson
def test_every_python_block_is_an_excerpt(lesson):
    """From the lesson's own files, or from the lesson that a `<!-- from sNN -->` line names."""
    blocks = [
        block for page in lesson.folder.glob("*.md") for block in BLOCK.findall(read_text(page))
    ]
    assert blocks
    for origin, block in blocks:
        files = ROOT.glob(f"{origin or lesson.id}_*/*.py")
        assert any(is_excerpt(block, "\n" + read_text(file)) for file in files), block


def counted(lines):
    return Counter(line.strip() for line in lines if line.strip())


@every_lesson
def test_every_line_that_a_step_adds_is_in_its_lesson(lesson):
    hunks = compare(source(previous(lesson)), source(lesson))
    added = counted(line.text for hunk in hunks for line in hunk.lines if line.sign == "+")
    blocks = (block for origin, block in BLOCK.findall(read_text(lesson.readme)) if not origin)
    ours = [block for block in blocks if is_excerpt(block, "\n" + source(lesson))]
    missing = added - counted("\n".join(ours).splitlines())
    assert not missing, "\n".join(missing)


@every_lesson
def test_the_parts_come_in_order_and_open_with_a_failure(lesson):
    text = read_text(lesson.readme)
    parts = [title for title in re.findall(r"(?m)^## (.+)", text) if title in PARTS]
    if previous(lesson):
        assert parts == PARTS
        assert f"oneloop demo {lesson.id} --before" in text.partition("## The idea")[0]
    else:
        assert parts == PARTS[1:]
