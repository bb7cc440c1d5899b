"""Ending our commands after a kill -9, when no clean-up of ours can run."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from oneloop.agent.base import groups

# Each line lists the process groups that are running. Our pipes close however we die, and that
# ends the loop. It asks first, so that a program such as git can remove its lock files.
# "$@" runs groups.py, which also finds programs that have left those groups. Should Python be gone
# by then, the groups themselves are still killed.
_SCRIPT = """
while read line; do groups=$line; done
test -n "$groups" || exit
kill -s TERM -- $groups
"$@" $groups || { sleep 1; kill -s KILL -- $groups; }
"""
_PYTHON = [sys.executable, "-E", "-P"]  # so that no variable or folder can bring it other modules
WATCHDOG_COMMAND = ["/bin/sh", "-c", _SCRIPT, "sh", *_PYTHON, groups.__file__]


class Watchdog:
    """A small shell that outlives us just long enough to end the groups that it was told of."""

    def __init__(self) -> None:
        self._begin()
        os.register_at_fork(after_in_child=self._begin)  # a copy of us has commands of its own

    def _begin(self) -> None:
        self._lock = threading.RLock()
        self._groups: set[int] = set()
        self._shell: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Start the shell, unless it is running. A command may have killed the last one."""
        with self._lock:
            if not self._shell or self._shell.poll() is not None:
                self._shell = subprocess.Popen(
                    WATCHDOG_COMMAND,
                    bufsize=0,
                    stdin=PIPE,
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                    cwd="/",
                    env={},
                    start_new_session=True,
                )

    def watch(self, group: int) -> None:
        with self._lock:
            self._groups.add(group)
            self._tell()

    def forget(self, group: int) -> None:
        """For a group that has ended, as its id may be given to another."""
        with self._lock:
            self._groups.discard(group)
            self._tell()

    def _tell(self) -> None:
        if self._groups:
            self.start()
        if self._shell and self._shell.stdin:
            line = " ".join(f"-{group}" for group in self._groups)
            with suppress(BrokenPipeError):
                self._shell.stdin.write(f"{line}\n".encode())


WATCHDOG = Watchdog()  # kill -9 ends a process and not a session, so there is one for all
