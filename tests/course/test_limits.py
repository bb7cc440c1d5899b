"""docs/limits.md gives the numbers that the code has, and leaves no constant out."""

import ast
import re
from functools import cache

import pytest

from oneloop.course import ROOT, lessons

FILES = {lesson.id: lesson.code for lesson in lessons()}
LAST = lessons()[-1].id
FILES["ship.py"] = FILES[LAST].with_name("ship.py")
PAGE = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
ROWS = re.findall(r"(?m)^\|[^|]+\| ([^|]+) \|[^|]+\| (\S+) \| `(\w+)` \|$", PAGE)
NOT_LIMITS = {"FORMAT_VERSION", "VERSION", "POLL_SECONDS", "BROKEN"}


@cache
def definitions(file):
    """Each top-level name and each numeric setting, and the syntax that gives its value."""
    source = FILES[file].read_text(encoding="utf-8")
    settings = re.findall(r'number_setting\("(\w+)", ([\d_.]+)\)', source)
    found = {name: ast.parse(default, mode="eval").body for name, default in settings}
    for node in ast.parse(source).body:
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                found[node.name] = node
            case ast.Assign(targets=[ast.Name(name)]):
                found[name] = node.value
            case ast.Assign(targets=[ast.Tuple(names)], value=ast.Tuple(values)):
                found |= {name.id: value for name, value in zip(names, values, strict=True)}
    return found


def numbers(text):
    return {float(each) for each in re.findall(r"\b\d+(?:\.\d+)?\b", text)}


def holds(file, name, limit):
    node = definitions(file).get(name)
    return node is not None and numbers(limit.replace(",", "")) <= numbers(ast.unparse(node))


def test_every_row_of_the_page_is_checked():
    assert len(ROWS) == len(re.findall(r"(?m)^\| (?!What \|)", PAGE)) > 0


@pytest.mark.parametrize(("limit", "origin", "name"), ROWS, ids=[row[2] for row in ROWS])
def test_a_row_has_the_value_and_the_lesson_of_the_code(limit, origin, name):
    assert numbers(limit) and holds("ship.py" if origin == "ship.py" else LAST, name, limit)
    if origin != "ship.py":
        assert origin == next(file for file in FILES if holds(file, name, limit))


@pytest.mark.parametrize("file", [LAST, "ship.py"])
def test_every_numeric_constant_and_setting_has_a_row(file):
    constants = {
        name
        for name, node in definitions(file).items()
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float)
    }
    listed = {name for _, origin, name in ROWS if (origin == "ship.py") == (file == "ship.py")}
    assert constants - NOT_LIMITS - listed == set()
