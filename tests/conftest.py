"""Runs each lesson's tests on that lesson and, when asked, on the later ones."""

import atexit
import gc
import re
import shlex
import signal
from pathlib import Path

import pytest
import warm
from harness import AgentRunner

from oneloop.course import Lesson, find_lesson, lessons


def pytest_addoption(parser):
    parser.addoption(
        "--lessons",
        default="own",
        help="where a lesson's tests run: own, ends (own and last), between, later, all, or s07",
    )
    parser.addoption(
        "--chain",
        choices=["code", "minimal", "both"],
        help="which file core tests run on; by default both, unless --agent or --code is given",
    )
    parser.addoption("--agent", help="test this command instead of the lesson's code.py")
    parser.addoption("--code", type=Path, help="test this file instead of the lesson's code.py")
    parser.addoption("--exercises", action="store_true", help="run every starter and solution")
    parser.addoption(
        "--slow",
        choices=["no", "only", "too"],
        default="no",
        help="whether tests marked slow run; they also do when you name no others",
    )
    parser.addoption(
        "--extension", action="append", default=[], help="turn this on in s17; can be repeated"
    )
    parser.addoption("--cold", action="store_true", help="start processes afresh, not by a fork")


def pytest_configure(config):
    # A shell starts `pytest &` with SIGINT ignored, and every agent would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # the same for `nohup pytest`
        signal.signal(signal.SIGHUP, lambda *_: None)  # which a child does not inherit
    gc.set_threshold(50_000)  # the default spends a quarter of a test walking the SDK's classes
    atexit.register(gc.freeze)  # and half a second more on them at the exit
    config.addinivalue_line("markers", "core: states the mechanism; also runs on minimal.py")
    config.addinivalue_line("markers", "until(lesson, reason): that lesson changes this on purpose")
    config.addinivalue_line("markers", "inside: needs our file, names or words; not for --agent")
    config.addinivalue_line("markers", "slow: left to CI, which runs it everywhere that it applies")
    config.addinivalue_line("markers", "extensions(*names): the `s17` fixture turns these on")
    config.addinivalue_line("markers", "load: slow, and run only on its own lesson and the last")


def pytest_generate_tests(metafunc):
    path = metafunc.definition.path
    owner = path.parent.parent.name if path.name == "test_extend.py" else path.name
    match = re.match(r"(?:test_)?s(\d\d)_", owner)
    if not match or "lesson" not in metafunc.fixturenames:
        return
    until = metafunc.definition.get_closest_marker("until")
    end = int(until.args[0][1:]) if until else 100
    later = [each for each in lessons() if int(match[1]) <= each.number < end]
    if metafunc.definition.get_closest_marker("load"):
        later = sorted({later[0], later[-1]})
    choice = metafunc.config.getoption("--lessons")
    named = {"own": later[:1], "ends": sorted({*later[:1], *later[-1:]}), "all": later}
    named["between"] = later[1:-1]
    named["later"] = later[1:]
    chosen = named[choice] if choice in named else {find_lesson(choice)} & set(later)
    chains = chains_for(metafunc.definition)
    chosen = [Lesson(each.folder, minimal) for minimal in chains for each in chosen]
    metafunc.parametrize("lesson", chosen, ids=lesson_id)


def chains_for(test):
    """For each chain that the test is to run on, whether that is the minimal one."""
    option = test.config.getoption
    chain = option("--chain") or ("code" if option("--agent") or option("--code") else "both")
    short = [True] if chain != "code" and test.get_closest_marker("core") else []
    return short if chain == "minimal" else [False, *short]


def lesson_id(lesson):
    if not isinstance(lesson, Lesson):  # pytest's stand-in for an empty list
        return "none"
    return f"{lesson.id}-minimal" if lesson.minimal else lesson.id


def is_slow(item):
    return bool(item.get_closest_marker("slow") or item.get_closest_marker("load"))


def runs_an_agent(item):
    lesson = item.callspec.params.get("lesson") if hasattr(item, "callspec") else None
    return "agent" in item.fixturenames and isinstance(lesson, Lesson)


@pytest.hookimpl(trylast=True)  # after -k and -m have made their choice
def pytest_collection_modifyitems(config, items):
    chain = config.getoption("--chain")
    if config.getoption("--agent") or config.getoption("--code") or chain == "minimal":
        items[:] = filter(runs_an_agent, items)  # no other test says anything about that agent
    slow = [item for item in items if is_slow(item)]
    quick = [item for item in items if not is_slow(item)]
    if config.getoption("--slow") == "only":
        config.hook.pytest_deselected(items=quick)
        items[:] = slow
    elif config.getoption("--slow") == "no" and quick:
        config.hook.pytest_deselected(items=slow)
        items[:] = quick


def pytest_collection_finish(session):
    """If a test will want the fork server, let it load while the first tests run."""
    config = session.config
    if config.getoption("--agent") or config.getoption("--cold") or config.option.collectonly:
        return
    names = {name for item in session.items for name in item.function.__code__.co_names}
    if names & {"start", "terminal"} or any("-minimal" in item.name for item in session.items):
        warm.server()


@pytest.fixture
def agent(lesson, tmp_path, request):
    command = request.config.getoption("--agent")
    if command and request.node.get_closest_marker("inside"):
        pytest.skip("needs the Python file")
    words = shlex.split(command) if command else None
    source, cold = request.config.getoption("--code"), request.config.getoption("--cold")
    with AgentRunner(lesson, tmp_path, words, source, cold) as runner:
        can_extend = lesson.id == "s17" and not lesson.minimal
        for name in request.config.getoption("--extension") if can_extend else []:
            runner.flags.append(f"--extension={lesson.folder / 'extensions' / name}.py")
        yield runner


@pytest.fixture
def s17(tmp_path, request):
    """The last lesson with the extensions beside it, and with those of the `extensions` mark on."""
    lesson = find_lesson("s17")
    with AgentRunner(lesson, tmp_path, cold=request.config.getoption("--cold")) as runner:
        runner.code.with_name("extensions").symlink_to(lesson.folder / "extensions")
        for mark in request.node.iter_markers("extensions"):
            runner.flags += [f"--extension={name}" for name in mark.args]
        yield runner


@pytest.fixture
def workspace(agent):
    return agent.workspace
