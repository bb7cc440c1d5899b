"""One run of one program, measured from outside.

Each run has a new workspace and HOME, a dummy key, and nothing of the user's environment but PATH.
A task's stdin is closed. Launch to typing is timed on a pseudo-terminal with echo off, until the
program has drawn three keys typed at its prompt, and `--help` until the process has exited.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pexpect  # type: ignore[import-untyped]

from benchmarks.contestants import BenchError, Contestant, last_words
from benchmarks.stopwatch import Step, Stopwatch
from oneloop.api.transport import Listener
from oneloop.signals import signals_held

LAUNCHER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
RUN_SECONDS = 600
KEYS = "zqx"  # in no banner or status line


@dataclass(frozen=True)
class Run:
    launch: float  # seconds to the first request
    rounds: list[float]
    peak_bytes: int
    first_request: bytes


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bench-") as name:
        (Path(name) / "workspace").mkdir()
        yield Path(name).resolve()


@contextmanager
def serving(watch: Stopwatch) -> Iterator[str]:
    listener = Listener(watch.serve, 0)
    try:
        yield f"http://127.0.0.1:{listener.port}"
    finally:
        listener.stop()


def end_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def launch(command: list[str], folder: Path, env: dict[str, str]) -> tuple[float, int, int]:
    """Start time, exit status and peak bytes. What it prints goes to `log` in the folder."""
    with (folder / "log").open("wb") as log, ExitStack() as cleanup:
        with signals_held():
            process = subprocess.Popen(
                [*LAUNCHER, *command],
                cwd=folder / "workspace",
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
            cleanup.callback(end_group, cleanup.enter_context(process))
        try:
            report, _ = process.communicate(timeout=RUN_SECONDS)
        except subprocess.TimeoutExpired:
            raise BenchError(f"it was still running after {RUN_SECONDS} s") from None
    if process.returncode:
        raise BenchError(f"it did not start: {last_words((folder / 'log').read_bytes())}")
    started, status, peak = json.loads(report)
    return started, status, peak


def run_task(who: Contestant, steps: Sequence[Step], folder: Path, *flags: str) -> Run:
    """A run counts only if every step came back right and the program then exited well."""
    watch = Stopwatch(steps, who.ending)
    with serving(watch) as url:
        command = [*who.command(folder), *flags, *who.arguments]
        started, status, peak = launch(command, folder, who.environment(folder, url))
    if watch.problem:
        raise BenchError(f"{who.label}: {watch.problem}")
    if status or len(watch.arrivals) <= len(steps):
        raise BenchError(
            f"{who.label} exited {status} after {len(watch.rounds)} of {len(steps)} rounds: "
            + last_words((folder / "log").read_bytes())
        )
    return Run(watch.first_at - started, watch.rounds, peak, watch.first_body)


def time_help(who: Contestant, folder: Path) -> float:
    with serving(Stopwatch([], who.ending)) as url:
        command = [*who.command(folder), "--help"]
        started, status, _ = launch(command, folder, who.environment(folder, url))
        ended = time.monotonic()
    if status:
        raise BenchError(f"{who.label} --help failed: {last_words((folder / 'log').read_bytes())}")
    return ended - started


def time_prompt(who: Contestant, folder: Path, *flags: str) -> float:
    """Until typed keys appear. The terminal's echo is off, so only the program can draw them."""
    with serving(Stopwatch([], who.ending)) as url:
        program, *arguments = [*who.command(folder), *flags]
        env = who.environment(folder, url) | {"TERM": "xterm-256color"}
        started = time.monotonic()
        child = pexpect.spawn(program, arguments, cwd=folder / "workspace", env=env, echo=False)
        child.delaybeforesend = None
        try:
            child.expect_exact(">", timeout=RUN_SECONDS)
            child.send(KEYS)
            child.expect("(?s)" + ".*".join(KEYS), timeout=RUN_SECONDS)
            return time.monotonic() - started
        except (pexpect.EOF, pexpect.TIMEOUT):
            raise BenchError(f"{who.label} took no typing: {last_words(child.before)}") from None
        finally:
            child.close(force=True)
