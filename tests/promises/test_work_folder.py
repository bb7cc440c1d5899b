"""A learner's work/ folder, as release 97b1733 wrote it, still opens whole.

They mended `s01 fix` after one hint. Then they began `s01 build`, and took two hints for it.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oneloop.cli import main
from oneloop.course import ROOT
from oneloop.exercises import commands, progress

SAMPLE = Path(__file__).parents[1] / "fixtures" / "v1" / "work"


@pytest.fixture
def work(tmp_path, monkeypatch):
    folder = shutil.copytree(SAMPLE, tmp_path / "work")
    monkeypatch.setattr(commands, "WORK", folder)
    monkeypatch.setattr(progress, "WORK", folder)
    monkeypatch.setattr(progress, "RECORD", folder / "progress.json")
    return folder


@pytest.fixture
def oneloop(work, capsys):
    def run(*arguments):
        assert main(list(arguments)) == 0
        return capsys.readouterr().out

    return run


def code_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.py")}


def record_in(folder):
    return json.loads((folder / "progress.json").read_bytes())


@pytest.mark.slow  # the list compares every lesson with the one before
def test_the_list_shows_what_was_started_and_what_passed(oneloop):
    said = oneloop("list")
    assert "Exercises: 1 of" in said
    assert "build started, fix passed" in said


def test_the_hints_go_on_where_they_stopped(oneloop):
    assert "Hint 3 of 3 for s01 build" in oneloop("hint")  # the exercise last started
    said = oneloop("hint", "s01", "fix")
    assert "Hint 2 of" in said
    assert "Hint 3 of" not in said


def test_starting_again_loses_neither_code_nor_progress(oneloop, work):
    for kind in ("fix", "build"):
        assert "is kept" in oneloop("exercise", "s01", kind)
    assert code_in(work) == code_in(SAMPLE)
    assert record_in(SAMPLE).items() <= record_in(work).items()


def test_a_pass_holds_until_the_file_changes(oneloop, work):
    assert "(passed)" in oneloop("exercise", "s01")
    with (work / "s01_fix.py").open("a") as file:
        file.write("# One more note.\n")
    assert "(passed)" not in oneloop("exercise", "s01")


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "status", "verdict"), [("fix", 0, "pass"), ("build", 1, "FAIL")])
def test_the_files_can_still_be_checked(tmp_path, kind, status, verdict):
    for name in ("oneloop", "s01_agent_loop", "tests"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    work = shutil.copytree(SAMPLE, tmp_path / "work")
    # Only the exercise's own test: the lesson may since have gained others, for later fixes.
    test = "test_several_calls"
    command = [sys.executable, "-m", "oneloop", "check", "s01", kind, "-k", test]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    assert f"{verdict}  {test}" in done.stdout
    assert f"work/s01_{kind}.py:" not in done.stdout  # where the file itself would have crashed
    assert code_in(work) == code_in(SAMPLE)
    assert record_in(work) == record_in(SAMPLE)
