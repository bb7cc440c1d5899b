"""docs/limits.md gives the numbers that the code has, and leaves no constant out."""

import ast
import re

import pytest

from oneloop.course import ROOT, CourseError, lessons
from oneloop.site.limits import ENTRY, PAGE, files_of, named_in, rewritten

TEXT = (ROOT / PAGE).read_text(encoding="utf-8")
LAST = lessons()[-1]
ORIGINS = [LAST.id, "ship.py", *sorted(file.stem for file in LAST.folder.glob("extensions/*.py"))]
NOT_LIMITS = {"FORMAT_VERSION", "VERSION", "POLL_SECONDS", "BROKEN"}


def newest(origin):
    return files_of(origin, ROOT).popitem()[1]


def is_a_number(node):
    """Whether this is a number, or arithmetic with one."""
    if isinstance(node, ast.BinOp):
        return is_a_number(node.left) or is_a_number(node.right)
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def course_of(folder, *sources):
    for number, source in enumerate(sources, start=1):
        (folder / f"s0{number}_x").mkdir()
        (folder / f"s0{number}_x" / "code.py").write_text(source)
    return folder


def test_the_page_is_up_to_date():
    assert rewritten(TEXT) == TEXT, "Run `make generated`."


def test_every_limit_on_the_page_names_its_source():
    limits = TEXT.partition("## What has no limit")[0]
    assert re.findall(r"(?m)^- .*|\*\*.*", ENTRY.sub("", limits)) == []


@pytest.mark.parametrize("origin", ORIGINS)
def test_every_numeric_constant_and_setting_has_an_entry(origin):
    file = newest(origin)
    constants = {name for name, node in named_in(file).items() if is_a_number(node)}
    listed = {each["name"] for each in ENTRY.finditer(TEXT) if newest(each["origin"]) == file}
    assert constants - NOT_LIMITS - listed == set()


def test_a_constant_gets_its_last_value_and_the_lesson_since_which_it_has_had_it(tmp_path):
    root = course_of(tmp_path, "MOST = 12_000", "MOST = 5", "MOST = 12_000", "MOST = 12000.0")
    page = "- 2 files: **7 bytes**,\n  or so. (s01, `MOST`)\n"
    assert rewritten(page, root) == "- 2 files: **12,000 bytes**,\n  or so. (s03, `MOST`)\n"


def test_a_setting_gets_its_default(tmp_path):
    root = course_of(tmp_path, 'def start():\n    return number_setting("AGENT_WAIT", 0.25)')
    assert rewritten("- **1 s** (s01, `AGENT_WAIT`)", root) == "- **0.25 s** (s01, `AGENT_WAIT`)"


def test_numbers_inside_a_function_are_told_apart_by_the_code_around_them(tmp_path):
    root = course_of(tmp_path, "def show_diff(lines):\n    [line[:80] for line in lines[:9]][2:]")
    page = "- **{} lines** of **{}** (s01, `show_diff`)"
    assert rewritten(page.format(30, 200), root) == page.format(9, 80)


@pytest.mark.parametrize(
    "source",
    [
        "def other(): ...",
        "def git(): wait(600)",
        "def git(): wait_for(shell, 1), wait_for(shell, 2)",
    ],
    ids=["renamed", "rewritten", "ambiguous"],
)
def test_a_number_that_cannot_be_found_is_an_error(tmp_path, source):
    with pytest.raises(CourseError, match="`git`"):
        rewritten("- **600 s** (s01, `git`)", course_of(tmp_path, source))
