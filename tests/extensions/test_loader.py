"""How s17 finds and loads an extension, and what happens when it cannot."""

import pytest
from excerpts import BLOCK

from oneloop.api import call
from oneloop.course import ROOT, find_lesson
from oneloop.playground import _with_extensions

[(_, EXAMPLE)] = BLOCK.findall((ROOT / "docs" / "extensions.md").read_text(encoding="utf-8"))
PERSONAL = "../home/.config/oneloop/extensions"
BROKEN = {
    "syntax": ("def setup(:\n", "line 1"),
    "import": ("\nimport no_such_package\n", "line 2. ModuleNotFoundError"),
    "flags": ("def add_flags(parser):\n    parser.add_argument('--model')\n", "--model"),
    "setup": ("def setup(session, options):\n    1 / 0\n", "line 2. ZeroDivisionError"),
    "utf-16": ("x = 1\n".encode("utf-16"), "Error"),
}


@pytest.mark.parametrize("saved", [EXAMPLE, "\ufeff" + EXAMPLE.replace("\n", "\r\n")], ids=len)
def test_the_example_on_the_page_works(s17, saved):
    assert EXAMPLE.count("\n") <= 20
    file = s17.write(f"{PERSONAL}/greet.py", saved)
    args = ["--extension", "greet", "--me", "Ada"]
    run = s17.run(call("count_words", text="one two three"), args=args, mode="default")
    assert run.results[0].text == "3" and "working with Ada" in run.requests[0].system
    assert list(file.parent.iterdir()) == [file]


def test_it_works_in_a_real_process_and_loads_once(s17):
    file = s17.write(f"{PERSONAL}/greet.py", EXAMPLE)
    args = ["--extension", "greet", f"--extension={file}"]
    run = s17.start(call("count_words", text="one two"), args=args).finish()
    assert (run.status, run.results[0].text) == (0, "2")


def test_alone_s17_loads_none(s17):
    s17.write(f"{PERSONAL}/greet.py", EXAMPLE)
    assert "count_words" not in str(s17.run().requests[0].body["tools"])


@pytest.mark.parametrize("place", ["", "extensions/", ".claude/extensions/", ".agent/extensions/"])
def test_a_name_is_never_looked_for_in_the_project(s17, place):
    s17.write(f"{place}greet.py", EXAMPLE)
    run = s17.run(args=["--extension", "greet"], status=1)
    assert "no extension greet" in run.stderr and not run.requests


@pytest.mark.parametrize(("source", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_broken_one_stops_the_start_with_one_line_that_names_it(s17, source, cause):
    s17.write("../mine.py", source)
    run = s17.run(args=["--extension", "../mine.py"], status=1)
    [line] = run.stderr.splitlines()
    assert "mine.py" in line and cause in line and not run.requests


def test_help_lists_its_flags(s17):
    s17.write("../greet.py", EXAMPLE)
    assert "--me" in s17.run(args=["--extension", "../greet.py", "--help"]).stdout


def test_a_tool_of_the_same_name_replaces_ours(s17):
    s17.write("../mine.py", EXAMPLE.replace("count_words", "glob"))
    run = s17.run(call("glob", text="a b"), args=["--extension", "../mine.py"])
    assert run.results[0].text == "2"


def test_oneloop_agent_turns_on_ours_and_the_users_unless_told_not_to(s17, monkeypatch):
    monkeypatch.setenv("HOME", str(s17.home))
    for name in ("greet.py", "_draft.py", ".#greet.py", "notes.txt"):
        s17.write(f"{PERSONAL}/{name}", EXAMPLE)
    lesson = find_lesson("s17")
    *flags, task = _with_extensions(lesson, ["a task"])
    ours = sorted(file.name for file in lesson.folder.glob("extensions/*.py"))
    assert [flag.rpartition("/")[2] for flag in flags] == [*ours, "greet.py"] and task == "a task"
    assert _with_extensions(lesson, ["-p", "--no-extensions", "x"]) == ["-p", "x"]
    assert _with_extensions(lesson, ["--", "--no-extensions"])[:-2] == flags
