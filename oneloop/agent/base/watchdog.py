"""Ending our commands after a kill -9, when no clean-up of ours can run."""

import os
import subprocess
import threading
from contextlib import suppress
from subprocess import DEVNULL, PIPE

# Each line lists the process groups that are running. Our pipes close however we die, and that
# ends the loop. It asks first, so that a program such as git can remove its lock files.
# On Linux it also finds a program that has left its shell's group, as `timeout` does: the fourth
# field after the name in `stat` is the session, which has that group's id.
WATCHDOG_SCRIPT = """
send() {
    signal=$1
    kill -s $signal -- $groups
    for folder in /proc/[0-9]*; do
        read -r stat <$folder/stat || continue
        set -- ${stat##*) }
        case " $groups " in
            *" -$3 "*) ;;
            *" -$4 "*) kill -s $signal ${folder#/proc/} ;;
        esac
    done
}
while read line; do groups=$line; done
test -n "$groups" || exit
send TERM; sleep 1; send KILL
"""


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
                    ["/bin/sh", "-c", WATCHDOG_SCRIPT],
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
