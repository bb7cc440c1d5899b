"""Running a shell command so that nothing of it is left, however it ends."""

import math
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import IO

from oneloop.agent.base.env import Variables, child_environment
from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.groups import kill_groups
from oneloop.agent.base.masking import masked
from oneloop.agent.base.pipes import Pipes
from oneloop.agent.base.watchdog import WATCHDOG

MAX_OUTPUT_BYTES = 20_000_000
POLL_SECONDS = 0.05  # between two looks, where what we wait for cannot tell us that it has come
LOOK_SECONDS = 0.02  # between two looks at a command that is running
Follow = Callable[[bytearray], bool] | None  # sees a command's output, and says whether to go on


class Process(subprocess.Popen[bytes]):
    """A shell, and the pipes that it prints to."""

    pipes: Pipes


Start = Callable[[str, Path, bytearray], AbstractContextManager[Process]]


def run_bash(
    command: str,
    folder: Path,
    timeout: float,
    follow: Follow = None,
    closing: threading.Event | None = None,
    start: Start | None = None,
) -> str:
    """Run a command to its end, and return all that it printed, with its status if it failed."""
    out = bytearray()
    start = start or start_process
    try:
        with start(command, folder, out) as shell:
            limit = wait_for(shell, timeout, out, follow=follow, closing=closing)
    except (KeyboardInterrupt, SystemExit) as stop:
        stop.add_note(read_output(out))  # for run_calls to pass on
        raise
    text = read_output(out)
    if limit:
        raise ToolError(f"{text}\n[Stopped: the command {limit}.]")
    return f"{text}\n[exit status {shell.returncode}]" if shell.returncode else text


@contextmanager
def start_process(
    command: str,
    folder: Path,
    out: bytearray,
    err: bytearray | None = None,
    stdin: IO[bytes] | int = DEVNULL,
    env: Variables | None = None,
) -> Iterator[Process]:
    """A shell without our key. It and all that it starts end with the block, however that ends.

    What it prints is added to `out`, and so is its stderr unless there is an `err`. With PIPE
    as its `stdin`, it reads what `pipes.send` is given.
    """
    variables = child_environment() | (env or {})
    bash = _bash_in(variables.get("PATH", os.defpath))
    with ExitStack() as cleanup:
        # A Ctrl-C among these lines would leave something running.
        with signals_held(), ExitStack() as ours:  # our copies of the shell's ends
            pipes = cleanup.enter_context(Pipes(MAX_OUTPUT_BYTES))
            WATCHDOG.start()
            started = time.monotonic()
            shell = Process(
                ["bash", "-c", command],
                executable=bash if os.path.exists(bash) else None,
                stdin=ours.enter_context(pipes.stdin()) if stdin == PIPE else stdin,
                stdout=ours.enter_context(pipes.to(out)),
                stderr=STDOUT if err is None else ours.enter_context(pipes.to(err)),
                cwd=folder,
                env=variables,
                start_new_session=True,
            )
            shell.pipes = pipes
            cleanup.callback(WATCHDOG.forget, shell.pid)
            cleanup.callback(end_group, shell, started)
            WATCHDOG.watch(shell.pid)
        yield shell


@lru_cache
def _bash_in(search_path: str) -> str:
    """Where bash is, if we can tell. We look once, as each miss on the way slows a command."""
    found = shutil.which("bash", path=search_path)
    return found if found and os.path.isabs(found) else ""


def wait_for(
    process: Process,
    timeout: float,
    *outputs: bytearray,
    follow: Follow = None,
    closing: threading.Event | None = None,
) -> str:
    """Wait until the shell exits, or name the limit that it broke."""
    started = time.monotonic()
    while process.returncode is None:
        if follow and not follow(outputs[0]):
            return "was stopped on request"
        if closing and closing.is_set():  # a signal reaches only the main thread
            return "was ended because the agent is exiting"
        elapsed = time.monotonic() - started
        if elapsed > timeout:
            return f"timed out after {timeout:g} s"
        if process.pipes.are_open:
            process.pipes.collect(LOOK_SECONDS)  # they close as it ends, which cuts this short
        else:
            time.sleep(min(process.pipes.seconds_closed, LOOK_SECONDS))  # it is about to end
        process.poll()
        if sum(map(len, outputs)) > MAX_OUTPUT_BYTES:
            return f"printed more than {MAX_OUTPUT_BYTES:,} bytes"
    return ""


def read_output(output: bytearray) -> str:
    """What a process has printed, as text, without our key."""
    return masked(output[:MAX_OUTPUT_BYTES].decode(errors="replace"))


def end_group(process: subprocess.Popen[bytes], started: float = -math.inf) -> None:
    """Kill a shell, and everything that it has started."""
    kill_groups(process.pid, age_seconds=time.monotonic() - started)
    process.wait()


@contextmanager
def signals_held() -> Iterator[None]:
    """Make Ctrl-C and SIGTERM wait for the end of a block. Otherwise they can raise at any line."""
    with ExitStack() as later, ExitStack() as restore:
        with suppress(ValueError):  # not the main thread, which alone gets signals
            for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                usual = signal.signal(signum, lambda n, _: later.callback(signal.raise_signal, n))
                restore.callback(signal.signal, signum, usual)
        yield
