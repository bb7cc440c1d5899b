"""Reaching all that a shell has started. It leads a session, and a process group with the same id.

Programs such as `timeout` and `ninja` make groups of their own, but they stay in the session.
"""

import os
import signal
from collections.abc import Callable, Iterable
from contextlib import suppress

LAST_ID_FILE = "/proc/sys/kernel/ns_last_pid"  # Linux gives out ids in order, and has the last here
FEW_IDS = 100  # so many are quicker to try than all processes are to list
Search = Callable[[int], Iterable[int]]  # gives the ids that a shell's processes may have


def all_ids(shell: int) -> Iterable[int]:
    """The id of every process. To list them can take longer than a short command does."""
    import psutil

    return list(psutil.pids())


def newer_ids(shell: int) -> Iterable[int]:
    """Only the ids given out since the shell's, if those are few. A full lap of ids can fool it."""
    with suppress(OSError), open(LAST_ID_FILE, "rb", buffering=0) as file:
        last = int(file.read())
        if 0 <= last - shell < FEW_IDS:
            return range(shell, last + 1)
    return all_ids(shell)


def groups_of(shell: int, search: Search = all_ids) -> set[int]:
    """The groups in a shell's session that still have a process."""
    groups = set()
    for pid in search(shell):
        try:  # not `suppress`, which would take most of this loop's time
            if os.getsid(pid) == shell:
                groups.add(os.getpgid(pid))
        except (ProcessLookupError, PermissionError):
            continue
    return groups


def signal_groups(groups: Iterable[int], signum: int) -> None:
    """Send a signal to each group that is still there."""
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signum)


def kill_groups(shell: int, search: Search = all_ids) -> None:
    """Kill a shell's own group and all others of its session, also one that is made meanwhile."""
    killed: set[int] = set()
    groups = {shell}
    with suppress(OSError):  # the list of processes cannot be read, as with no descriptor left
        while groups:
            signal_groups(groups, signal.SIGKILL)
            killed |= groups
            groups = groups_of(shell, search) - killed
