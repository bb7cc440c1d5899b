"""Starting each command's shell ahead of time, as that takes bash longer than most short commands.

Every command still has a new shell to itself, which waits for its line on a pipe. Unlike
`bash -c LINE`, it stays the parent of the line's last program, and reports a signal that ends it.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

from oneloop.agent.base.env import Variables, child_environment
from oneloop.agent.base.process import Process, signals_held, start_process

_STEPS = [
    # A NUL ends the line. If we die before sending that, the shell exits and runs none of it.
    # The variable is where `bash -c` has its line. In other locales, `read` can garble a byte.
    "LC_ALL=C IFS= read -rd '' BASH_EXECUTION_STRING || exit",
    "exec </dev/null",  # the pipe is not the command's input
    "SECONDS=0",  # the wait is not the command's time
    # As this shell started, the command before it may have had the folder under another name.
    '[[ . -ef $ONELOOP_FOLDER && . -ef $PWD ]] || cd -P -- "$ONELOOP_FOLDER" || exit',
    "unset ONELOOP_DO ONELOOP_STEPS ONELOOP_FOLDER",
    'eval -- "$BASH_EXECUTION_STRING"',
]
# The steps come in variables. Among the shell's arguments, `pkill -f dev` would find them.
_START = '$ONELOOP_DO "$ONELOOP_STEPS"'
_VARIABLES = {"ONELOOP_DO": "eval", "ONELOOP_STEPS": "; ".join(_STEPS)}


class _Origin(NamedTuple):
    """What a shell gets from us as it starts."""

    folder: Path
    inode: tuple[int, int]  # with its device: a folder that was made again has another
    variables: Variables


class _Waiting(NamedTuple):
    """A shell that has no line yet."""

    process: Process
    cleanup: ExitStack  # ends it
    origin: _Origin


class Shells:
    """Hands out an agent's shells. Any thread may ask for one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spare: _Waiting | None = None
        self._wants_a_spare = False

    @contextmanager
    def keeping_a_spare(self) -> Iterator[None]:
        """Within this block, each command starts the next one's shell. The last ends with it."""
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
        origin = _origin(folder)
        shell = self._take(origin) or _new_shell(origin)
        with shell.cleanup:
            shell.process.pipes.redirect(out)
            shell.process.pipes.send(os.fsencode(line) + b"\0")
            with suppress(OSError):  # as with too many processes: let the next command report it
                self._start_the_next(origin)
            yield shell.process

    def _take(self, origin: _Origin) -> _Waiting | None:
        """The spare, unless it was killed or is out of date."""
        with self._lock:
            spare = self._spare
            self._spare = None
        if spare and (spare.origin != origin or spare.process.poll() is not None):
            spare.cleanup.close()
            return None
        return spare

    def _start_the_next(self, origin: _Origin) -> None:
        """Start the next shell, unless it would read BASH_ENV before this command edits it."""
        with self._lock:
            if self._wants_a_spare and not self._spare and "BASH_ENV" not in origin.variables:
                self._spare = _new_shell(origin)


def _new_shell(origin: _Origin) -> _Waiting:
    """Start a shell that waits for its line."""
    variables = _VARIABLES | {"ONELOOP_FOLDER": os.path.abspath(origin.folder)}
    starting = start_process(_START, origin.folder, bytearray(), stdin=PIPE, env=variables)
    cleanup = ExitStack()
    return _Waiting(cleanup.enter_context(starting), cleanup, origin)


def _origin(folder: Path) -> _Origin:
    """What a new shell would get from us now."""
    found = folder.stat()
    return _Origin(folder, (found.st_dev, found.st_ino), child_environment())
