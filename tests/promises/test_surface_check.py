"""The check of the public surface fails on what breaks a caller, and on nothing else."""

import pytest
from surface_check import broken_entries
from surface_file import from_text, path_of, released, to_text
from surface_live import loaded
from surface_record import lesson_entries

from oneloop.course import ROOT

RELEASE = """
import argparse
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

LIMIT = 5
INPUTS = {"path": {"type": "string"}, "mode": {"type": "string", "enum": ["r", "w"]}}
SCHEMA = {"type": "object", "properties": INPUTS, "required": ["path"]}
TOOLS = [{"name": "open", "input_schema": SCHEMA}]

class Denied(ValueError): pass

def clip(text, limit=5, *, note=""): pass
def show(first, *rest, **styles): pass

@dataclass
class Agent:
    name: str
    rounds: int = 0
    def add(self, role): pass

class Job:
    def __init__(self, log): self.log = log
    def __enter__(self): pass
    @property
    def done(self): pass

class Price(NamedTuple):
    low: int
    high: int

class Task(BaseModel):
    id: str
    owner: str = ""

def main(argv):
    parser = argparse.ArgumentParser()
    parser.add_argument("-m", "--mode", choices=["plan", "edit"])
    parser.add_argument("--all", action="store_true")
    run = parser.add_subparsers().add_parser("run")
    run.add_argument("task", nargs="?")
    run.add_argument("--model")
    parser.parse_args(argv)
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("release") / "code.py"
    path.write_text(RELEASE)
    with loaded(path) as module:
        return lesson_entries(module)


@pytest.fixture
def check(tmp_path):
    def broken_in(source, entries):
        (tmp_path / "code.py").write_text(source, "utf-8")
        with loaded(tmp_path / "code.py") as module:
            return "\n".join(broken_entries(module, entries))

    return broken_in


def edited(old, new):
    assert RELEASE.count(old) == 1
    return RELEASE.replace(old, new)


@pytest.mark.parametrize(
    ("old", "new", "entry"),
    [
        ("LIMIT = 5", "", "name LIMIT"),
        ("def clip", "def cut", "function clip"),
        ("def clip", "async def clip", "function clip"),
        ("text, limit=5", "text, size=5", "function clip"),
        ("text, limit=5", "text, limit", "function clip"),
        ("text, limit=5", "text, end=0, limit=5", "function clip"),
        ("text, limit=5, *", "text, *, limit=5", "function clip"),
        ("text, limit=5", "text, /, limit=5", "function clip"),
        ('note=""', 'note="", end', "function clip"),
        ("*rest, ", "", "function show"),
        ("*rest, ", "second=0, *rest, ", "function show"),
        (", **styles", "", "function show"),
        ("Denied(ValueError)", "Denied(Exception)", "base Denied"),
        ("def add(self, role): pass", "", "function Agent.add"),
        ("rounds: int = 0", "", "field Agent.rounds"),
        ("rounds: int = 0", "rounds: int", "class Agent"),
        ("self.log = log", "self._log = log", "field Job.log"),
        ("def __enter__(self): pass", "", "function Job.__enter__"),
        ("@property", "", "field Job.done"),
        ("low: int\n    high: int", "high: int\n    low: int", "class Price"),
        ('owner: str = ""', "", "field Task.owner"),
        ('owner: str = ""', "owner: str", "class Task"),
        ('"name": "open"', '"name": "read"', "tool open"),
        ('["path"]', '["path", "mode"]', "tool open"),
        ('{"type": "string"}', '{"type": "array"}', "input open.path"),
        ('["r", "w"]', '["r"]', "input open.mode string=w"),
        ('"-m", ', "", "flag - -m"),
        ('"--all"', '"--allow"', "flag - --all"),
        (', action="store_true"', "", "flag - --all"),
        ('"plan", ', "", "flag - --mode plan"),
        ('"--model"', '"--model", action="store_true"', "flag run --model"),
        ('"--model"', '"--model", required=True', "command run"),
        (', nargs="?"', "", "command run"),
        ('add_parser("run")', 'add_parser("go")', "command run"),
    ],
)
def test_a_change_that_breaks_a_caller_is_named(check, recorded, old, new, entry):
    assert entry in check(edited(old, new), recorded)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 5", "LIMIT = 6\nOTHER = 7"),
        ("text, limit=5, *,", "text='', limit=9, end=0,"),
        ("rounds: int = 0", "rounds: int = 0\n    role: str = ''"),
        ("self.log = log", "self._log = log\n    log = property(lambda self: self._log)"),
        ("class Denied(ValueError): pass", "class Denied(UnicodeError): pass"),
        ('["path"]', "[]"),
        (', "enum": ["r", "w"]', ""),
        ('"--all"', '"--everything", "--all"'),
        ('"--model"', '"--model", nargs="?"'),
    ],
)
def test_a_change_that_breaks_no_caller_passes(check, recorded, old, new):
    assert check(edited(old, new), recorded) == ""


def test_a_name_may_move_and_be_imported_again(check):
    entries = ["function dedent (text)"]
    assert check("from textwrap import dedent", entries) == ""
    assert "dedent is gone" in check("import textwrap", entries)


def test_a_lesson_that_loses_a_released_function_fails(check):
    source = path_of("s01", ROOT).read_text("utf-8") + "\ndel run_bash\n"
    assert "run_bash is gone" in check(source, released()["s01"])


@pytest.mark.parametrize("subcommand", ["stop", "guard"])
def test_ship_without_a_subcommand_fails(check, subcommand):
    source = path_of("ship.py", ROOT).read_text("utf-8").replace(f'"{subcommand}"', '"other"')
    assert f"command {subcommand} (): the command is gone" in check(source, released()["ship.py"])


def test_an_entry_is_stored_once_for_each_run_of_lessons():
    surface = {place: {"name A"} for place in ("s01", "s02", "s03", "s05", "ship.py")}
    text = to_text(surface)
    assert text.splitlines()[1:] == ["s01-s03 name A", "s05 name A", "ship.py name A"]
    assert from_text(text) == surface
