"""docs/limits.md gives the numbers that the code has, and leaves no limit out."""

import ast
import re
import sys
from types import ModuleType

import pytest

from oneloop.course import ROOT, CourseError
from oneloop.site import limits
from oneloop.site.limits import CONSTANT, ENTRY, PAGE, rewritten

TEXT = (ROOT / PAGE).read_text(encoding="utf-8")
NOT_LIMITS = {
    "LABEL_CHARS",
    "LONG_PROMPT_TOKENS",
    "FORMAT_VERSION",
    "PROTOCOL_VERSION",
    "VERSION",
    "POLL_SECONDS",
    "LOOK_SECONDS",
    "YOUNG_SECONDS",
    "CANNOT_JUDGE",
    "CHUNK_BYTES",
    "CHARS_PER_TOKEN",
    "CLOCK_LAG_NS",
    "TICK_NS",
    "FIRST_SHELL_STATUS",
    "LIKENESS",
    "_NS_GET_USERNS",
    "_ROOM_FOR_NOTES",
}


def is_a_number(node):
    """Whether this is a number, or arithmetic with one."""
    if isinstance(node, ast.BinOp):
        return is_a_number(node.left) or is_a_number(node.right)
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def numeric_constants(file):
    for node in ast.parse(file.read_text(encoding="utf-8")).body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if is_a_number(value):
                    yield name


def link(name, module="made_up"):
    return f"[`{name}`](../oneloop/{module}.py)"


@pytest.fixture
def module(tmp_path, monkeypatch):
    """A module of the package, whose constants a test can set."""
    (tmp_path / "oneloop").mkdir()
    (tmp_path / "oneloop/made_up.py").touch()
    monkeypatch.setattr(limits, "ROOT", tmp_path)
    monkeypatch.setitem(sys.modules, "oneloop.made_up", ModuleType("oneloop.made_up"))
    return sys.modules["oneloop.made_up"]


def test_the_page_is_up_to_date():
    assert rewritten(TEXT) == TEXT, "Run `make generated`."


def test_every_limit_on_the_page_names_its_source():
    text = TEXT.partition("## What has no limit")[0]
    assert [entry for entry in ENTRY.findall(text) if not CONSTANT.search(entry)] == []
    assert re.findall(r"\*\*\d.*", ENTRY.sub("", text)) == []


def test_every_numeric_constant_has_an_entry():
    files = [*ROOT.glob("oneloop/agent/**/*.py"), *ROOT.glob("oneloop/ship/**/*.py")]
    defined = {
        (name, file.relative_to(ROOT).as_posix())
        for file in files
        for name in numeric_constants(file)
        if name not in NOT_LIMITS
    }
    assert defined
    assert sorted(defined - set(CONSTANT.findall(TEXT))) == []


def test_each_bold_number_gets_the_value_of_its_constant(module):
    module.MOST, module.WAIT, module.SHARE = 12_000, 30.0, 0.25
    page = (
        f"- 2 files: **{{}} bytes**, for\n  **{{}} s**. ({link('MOST')}, {link('WAIT')})\n"
        f"- A share (**{{}}**). ({link('SHARE')})\n- No limit.\n"
    )
    assert rewritten(page.format(7, "1,000", 1.5)) == page.format("12,000", 30, 0.25)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (f"- **1** ({link('RENAMED')})", "no number of that name"),
        (f"- **1** ({link('WORD')})", "no number of that name"),
        (f"- **1** ({link('MOST', 'moved')})", "does not exist"),
        (f"- **1** of **2** ({link('MOST')})", "one link to a constant for each"),
        (f"- One. ({link('MOST')})", "one link to a constant for each"),
        ("- **1** (`MOST`)", "one link to a constant for each"),
    ],
)
def test_a_number_that_cannot_be_found_is_an_error(module, entry, cause):
    module.MOST, module.WORD = 1, "one"
    with pytest.raises(CourseError, match=cause):
        rewritten(entry)
