"""Run a shell command so that nothing of it outlives its time, or the runner.

Unlike the agent's own commands, these are always asked to end before they are killed. After a
`kill -9` of the runner, a watchdog ends them.
"""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import IO, Any

from oneloop.agent.base.groups import groups_of, kill_groups, signal_groups
from oneloop.agent.base.watchdog import WATCHDOG_COMMAND
from oneloop.ship.logs import MAX_OUTPUT_BYTES, POLL_SECONDS, log_size

Process = subprocess.Popen[bytes]
TIMEOUT_SECONDS = 3600  # for one run of the agent or the check, unless --timeout is given
GRACE_SECONDS = 5


@contextmanager
def process_group(command: str, **options: Any) -> Iterator[Process]:
    """Run a shell command of which nothing outlives this block, however the block ends."""
    streams: dict[str, Any] = {"stdin": PIPE, "stdout": DEVNULL, "stderr": DEVNULL}
    watchdog = subprocess.Popen(WATCHDOG_COMMAND, start_new_session=True, **streams)

    def enlist() -> None:
        """Runs in the child before the command does, so it is never at work unwatched."""
        assert watchdog.stdin
        os.write(watchdog.stdin.fileno(), b"-%d\n" % os.getpid())

    try:
        shell = ["bash", "-c", command]
        process = subprocess.Popen(shell, start_new_session=True, preexec_fn=enlist, **options)
        try:
            yield process
        finally:
            end_group(process)
            watchdog.kill()
    finally:
        watchdog.communicate()  # wakes it, if a signal has kept us from end_group


def end_group(process: Process) -> None:
    """End a command's process groups: SIGTERM, and SIGKILL if that is not enough.

    Ask first, because an agent's commands have sessions of their own, which only it can end.
    """
    deadline = time.monotonic() + GRACE_SECONDS
    signal_groups(groups_of(process.pid), signal.SIGTERM)
    while groups_of(process.pid) and time.monotonic() < deadline:
        time.sleep(0.02)
        process.poll()  # or the shell would stay in its group, as a zombie
    kill_groups(process.pid)
    process.wait()


def wait_for(process: Process, timeout: float, *logs: IO[bytes]) -> str:
    """Wait for a command, and say what went wrong, or nothing."""
    deadline = time.monotonic() + timeout
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(POLL_SECONDS)
        if sum(map(log_size, logs)) > MAX_OUTPUT_BYTES:
            return f"stopped after {MAX_OUTPUT_BYTES:,} bytes of output"
        if process.returncode is not None:
            return f"exit status {process.returncode}" if process.returncode else ""
        if time.monotonic() > deadline:
            return f"stopped at the --timeout of {timeout:g} seconds"
