"""Reaching all that a shell has started. It leads a session, and a process group with the same id.

Programs such as `timeout` and `ninja` make groups of their own, but they stay in the session.
The watchdog runs this file as a script, so it imports nothing of ours.
"""

import math
import os
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

LAST_ID_FILE = "/proc/sys/kernel/ns_last_pid"  # Linux gives out ids in order, and has the last here
YOUNG_SECONDS = 0.1  # too short a time for the ids to go all the way round


def groups_of(shell: int, age_seconds: float = math.inf) -> set[int]:
    """The groups in a shell's session that still have a process."""
    groups = set()
    for pid in _possible_ids(shell, age_seconds):
        try:  # not `suppress`, which would take most of this loop's time
            if os.getsid(pid) == shell:
                groups.add(os.getpgid(pid))
        except (ProcessLookupError, PermissionError):
            continue
    return groups


def _possible_ids(shell: int, age_seconds: float) -> Iterable[int]:
    """The ids that a shell's processes may have. To list all takes as long as a short command."""
    if age_seconds < YOUNG_SECONDS:
        with suppress(OSError), open(LAST_ID_FILE, "rb", buffering=0) as file:
            last = int(file.read())
            if last >= shell:
                return range(shell, last + 1)
    import psutil

    return list(psutil.pids())


def signal_groups(groups: Iterable[int], signum: int) -> None:
    """Send a signal to each group that is still there."""
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signum)


def kill_groups(shell: int, age_seconds: float = math.inf) -> None:
    """Kill a shell's own group and all others of its session, also one that is made meanwhile."""
    killed: set[int] = set()
    groups = {shell}
    with suppress(OSError):  # the list of processes cannot be read, as with no descriptor left
        while groups:
            signal_groups(groups, signal.SIGKILL)
            killed |= groups
            groups = groups_of(shell, age_seconds) - killed


def _end_the_rest(shells: list[int]) -> None:
    """For the watchdog, which has asked each shell's own group to end. Ask the rest, then kill."""
    for shell in shells:
        signal_groups(groups_of(shell) - {shell}, signal.SIGTERM)
    time.sleep(1)
    for shell in shells:
        kill_groups(shell)


if __name__ == "__main__":
    _end_the_rest([-int(word) for word in sys.argv[1:]])  # written as for `kill`, such as -4321
