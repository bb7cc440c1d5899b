"""The pytest plugin behind `oneloop check`: it limits each test's time and reports its outcome."""

import faulthandler
import json
import os
import signal
import traceback
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from oneloop.exercises.exchange import describe
from oneloop.exercises.runner import Outcome

GRACE = 10  # seconds to clean up after a test that is stuck


class Stuck(BaseException):
    """Not an Exception, which the agent would catch and hand to the model."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--report-to", type=int, help="a file descriptor, for a line of JSON a test")
    parser.addoption("--stuck-after", type=int, help="the seconds that one test may take")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Reporter(config.option.report_to, config.option.stuck_after))


class Reporter:
    def __init__(self, descriptor: int, timeout: int) -> None:
        self.pipe, self.timeout = os.fdopen(descriptor, "w", encoding="utf-8"), timeout
        self.outcome = Outcome("", "passed")
        signal.signal(signal.SIGALRM, self.interrupt)

    def send(self, event: dict[str, Any]) -> None:
        print(json.dumps(event), file=self.pipe, flush=True)

    def interrupt(self, *_: object) -> None:
        raise Stuck(f"Still running after {self.timeout} s: an endless loop, or an endless wait?")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self.outcome = Outcome(item.name, "passed")
        self.send({"starting": item.name})
        # The last resort, for a loop that catches even Stuck.
        faulthandler.dump_traceback_later(self.timeout + GRACE, exit=True)
        result = yield
        faulthandler.cancel_dump_traceback_later()
        self.send(asdict(self.outcome))
        if self.outcome.status == "stuck":
            os._exit(1)  # The next tests would be stuck too, and a thread may never end.
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        yield from self.limited(self.timeout)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        yield from self.limited(GRACE // 2 if self.outcome.status == "stuck" else self.timeout)

    def limited(self, seconds: int) -> Generator[None, None, None]:
        signal.alarm(seconds)
        try:
            yield
        finally:
            signal.alarm(0)

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if not call.excinfo or self.outcome.status in ("failed", "stuck"):
            return
        error = call.excinfo.value
        if isinstance(error, pytest.skip.Exception):
            self.outcome = Outcome(item.name, "skipped", str(error))
            return
        status = "stuck" if isinstance(error, Stuck) else "failed"
        self.outcome = Outcome(item.name, status, message_of(error), places_of(error, item))
        if agent := getattr(item, "funcargs", {}).get("agent"):
            lines = describe(agent.runs[-1]) if agent.runs else []
            # A process runs a copy of the learner's file, and its tracebacks name that copy.
            copy, original = str(agent.code), str(agent.source)
            self.outcome.exchange = [line.replace(copy, original) for line in lines]
            self.outcome.message = self.outcome.message.replace(copy, original)


def message_of(error: BaseException) -> str:
    if isinstance(error, AssertionError | Stuck):
        return str(error)
    return f"{type(error).__name__}: {error}"


def places_of(error: BaseException, item: pytest.Item) -> list[str]:
    """The frames in the test and in the learner's file."""
    ours = (item.path, item.config.getoption("--code"))
    return [
        f"{frame.filename}:{frame.lineno}: {frame.line}"
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename) in ours
    ]
