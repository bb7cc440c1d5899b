"""Runs the course's tests on a learner's file or command, in a pytest process of their own."""

import json
import os
import sys
import tempfile
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, Popen

from oneloop.course import INSTALLED, ROOT, CourseError, Lesson
from oneloop.exercises.definition import Exercise

TIMEOUT = 30  # seconds for one test
OUTSIDE_ONLY = ("-m", "not inside")


@dataclass
class Outcome:
    """What became of one test."""

    test: str  # Such as `test_bad_usage_exits_2[arguments0]`.
    status: str  # "passed", "failed", "skipped", or "stuck" if it never came to an end.
    message: str = ""
    places: list[str] = field(default_factory=list)  # The traceback, without the libraries.
    exchange: list[str] = field(default_factory=list)  # What went to and from the model.


def succeeded(outcomes: list[Outcome]) -> bool:
    """Nothing failed, and something ran."""
    return {outcome.status for outcome in outcomes} - {"skipped"} == {"passed"}


def require_checkout() -> None:
    if INSTALLED:
        raise CourseError(
            "Exercises and checks need the course's tests, which an installed package lacks. "
            "Clone the course, run `make install` there, and use its .venv/bin/oneloop."
        )


def tests_of(lesson: Lesson) -> list[Path]:
    return sorted((ROOT / "tests").glob(f"test_{lesson.id}_*.py"))


def extension_tests(lesson: Lesson) -> Path:
    return lesson.folder / "exercises" / "test_extend.py"


def check_exercise(
    exercise: Exercise, code: Path, only: str = "", timeout: int = TIMEOUT
) -> Iterator[Outcome]:
    """Run the exercise's tests on `code`, or those of them that `only` selects, as for -k."""
    files = tests_of(exercise.lesson)
    if exercise.kind == "extend":
        files.insert(0, extension_tests(exercise.lesson))
    # Whoever builds a mechanism names its parts, so no test may look for our names.
    marks = OUTSIDE_ONLY if exercise.kind == "build" else ()
    options = [f"--code={code}", f"--lessons={exercise.lesson.id}", *marks]
    return run_tests(files, options, only, timeout)


def run_tests(files: list[Path], options: list[str], only: str, timeout: int) -> Iterator[Outcome]:
    # conftest.py is loaded by name, so that its fixtures also reach tests outside tests/.
    plugins = ["--noconftest", "-p", "conftest", "-p", "oneloop.exercises.reporter"]
    plugins += ["--disable-plugin-autoload", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    reading, writing = os.pipe()
    with tempfile.TemporaryDirectory() as scratch, open(reading, encoding="utf-8") as events:
        command = [sys.executable, "-m", "pytest", "-q", *plugins, *options, *map(str, files)]
        command += [f"-k={only}", f"--basetemp={scratch}/t"]
        command += [f"--report-to={writing}", f"--stuck-after={timeout}"]
        log = Path(scratch, "log")
        with log.open("wb") as out:
            process = Popen(
                command,
                cwd=ROOT,
                env=env,
                pass_fds=[writing],
                stdin=DEVNULL,
                stdout=out,
                stderr=out,
            )
        os.close(writing)
        with process:
            complete = yield from read_outcomes(events)
        if complete and process.returncode not in (0, 1, 5):  # passed, failed, none selected
            said = log.read_text(encoding="utf-8", errors="replace").strip()[-2000:]
            raise CourseError(f"The tests could not run:\n{said}")


def read_outcomes(events: Iterable[str]) -> Generator[Outcome, None, bool]:
    """Each test is announced before it runs, so the one that kills the process is known."""
    running = None
    for event in map(json.loads, events):
        running = event.get("starting")
        if not running:
            yield Outcome(**event)
    if running:
        yield Outcome(running, "stuck", "The agent ended the test's process, or would not stop.")
    return not running
