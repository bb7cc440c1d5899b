"""Runs each lesson's tests on that lesson and, when asked, on the later ones."""

import gc
import re
import shlex
import signal
from pathlib import Path

import pytest
from harness import AgentRunner

from oneloop.course import Lesson, find_lesson, lessons


def pytest_addoption(parser):
    parser.addoption(
        "--lessons",
        default="own",
        help="where a lesson's tests run: own, ends (own and last), between, all, or one, as s07",
    )
    parser.addoption("--agent", help="test this command instead of the lesson's code.py")
    parser.addoption("--code", type=Path, help="test this file instead of the lesson's code.py")
    parser.addoption("--exercises", action="store_true", help="run every starter and solution")


def pytest_configure(config):
    # A shell starts `pytest &` with SIGINT ignored, and every agent would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # the same for `nohup pytest`
        signal.signal(signal.SIGHUP, lambda *_: None)  # which a child does not inherit
    gc.set_threshold(50_000)  # the default spends a quarter of a test walking the SDK's classes
    config.addinivalue_line("markers", "until(lesson, reason): that lesson changes this on purpose")
    config.addinivalue_line("markers", "inside: needs our file, names or words; not for --agent")


def pytest_generate_tests(metafunc):
    path = metafunc.definition.path
    owner = path.parent.parent.name if path.name == "test_extend.py" else path.name
    match = re.match(r"(?:test_)?s(\d\d)_", owner)
    if not match or "lesson" not in metafunc.fixturenames:
        return
    until = metafunc.definition.get_closest_marker("until")
    end = int(until.args[0][1:]) if until else 100
    later = [each for each in lessons() if int(match[1]) <= each.number < end]
    choice = metafunc.config.getoption("--lessons")
    named = {"own": later[:1], "ends": sorted({*later[:1], *later[-1:]}), "all": later}
    named["between"] = later[1:-1]
    chosen = named[choice] if choice in named else {find_lesson(choice)} & set(later)
    metafunc.parametrize("lesson", chosen, ids=lambda each: getattr(each, "id", "none"))


def pytest_collection_modifyitems(config, items):
    """A test that never runs someone's own file or command says nothing about it."""
    if config.getoption("--agent") or config.getoption("--code"):
        items[:] = [
            item
            for item in items
            if "agent" in item.fixturenames and isinstance(item.callspec.params["lesson"], Lesson)
        ]


@pytest.fixture
def agent(lesson, tmp_path, request):
    command = request.config.getoption("--agent")
    if command and request.node.get_closest_marker("inside"):
        pytest.skip("needs the Python file")
    words = shlex.split(command) if command else None
    with AgentRunner(lesson, tmp_path, words, request.config.getoption("--code")) as runner:
        yield runner


@pytest.fixture
def workspace(agent):
    return agent.workspace
