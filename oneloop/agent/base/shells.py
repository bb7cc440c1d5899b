"""Starting each command's shell ahead of time. Bash takes longer to start than to run many a line.

Every command still has a new shell to itself. It only gets its line from a pipe, and so no
`pkill -f` finds its own pattern among that shell's arguments.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

from oneloop.agent.base.env import child_environment
from oneloop.agent.base.process import Process, signals_held, start_process

# A NUL ends the line. If we die before sending that, the shell exits and runs none of it.
# In other locales than C, `read` can garble a byte that is no character.
_AWAIT_LINE = (
    "LC_ALL=C IFS= read -rd '' BASH_EXECUTION_STRING || exit; "
    'exec </dev/null; SECONDS=0; eval -- "$BASH_EXECUTION_STRING"'
)


class _Waiting(NamedTuple):
    """A shell that has no line yet."""

    process: Process
    cleanup: ExitStack  # ends it
    origin: object  # what it was started with


class Shells:
    """Hands out an agent's shells. Any thread may ask for one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spare: _Waiting | None = None
        self._wants_a_spare = False

    @contextmanager
    def keeping_a_spare(self) -> Iterator[None]:
        """Within this block, each command starts the next one's shell. None waits beyond it."""
        self._wants_a_spare = True
        try:
            yield
        finally:
            with signals_held(), self._lock:
                self._wants_a_spare = False
                if self._spare:
                    self._spare.cleanup.close()
                    self._spare = None

    @contextmanager
    def start(self, line: str, folder: Path, out: bytearray) -> Iterator[Process]:
        """Do what start_process does, with the spare if that is as good as a new shell."""
        if "\0" in line:
            raise ValueError("a command cannot hold a NUL character")
        shell = self._take(folder) or _new_shell(folder)
        with shell.cleanup:
            shell.process.pipes.redirect(out)
            shell.process.pipes.send(os.fsencode(line) + b"\0")
            with suppress(OSError):  # the next command will meet it again, and say so
                self._start_the_next(folder)
            yield shell.process

    def _take(self, folder: Path) -> _Waiting | None:
        """The spare, unless it was killed or is out of date."""
        origin = _origin(folder)
        with self._lock:
            spare = self._spare
            self._spare = None
        if spare and (spare.origin != origin or spare.process.poll() is not None):
            spare.cleanup.close()
            return None
        return spare

    def _start_the_next(self, folder: Path) -> None:
        """Start the next shell, unless it would read a file that this command may yet change."""
        with self._lock:
            if self._wants_a_spare and not self._spare and "BASH_ENV" not in os.environ:
                self._spare = _new_shell(folder)


def _new_shell(folder: Path) -> _Waiting:
    """Start a shell that waits for its line."""
    origin = _origin(folder)
    cleanup = ExitStack()
    process = cleanup.enter_context(start_process(_AWAIT_LINE, folder, bytearray(), stdin=PIPE))
    return _Waiting(process, cleanup, origin)


def _origin(folder: Path) -> object:
    """What a new shell would get from us. A folder that was made again has a new inode."""
    found = folder.stat()
    return folder, found.st_dev, found.st_ino, child_environment()
