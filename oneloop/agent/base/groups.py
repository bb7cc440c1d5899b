"""Reaching all that a shell has started. It leads a session, and a process group with the same id.

Programs such as `timeout` and `ninja` make groups of their own, but they stay in the session.
"""

import os
import signal
from collections.abc import Iterable
from contextlib import suppress


def groups_of(shell: int) -> set[int]:
    """The groups in a shell's session that still have a process."""
    import psutil

    groups = set()
    for pid in psutil.pids():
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


def kill_groups(shell: int) -> None:
    """Kill a shell's own group and all others of its session, also one that is made meanwhile."""
    killed: set[int] = set()
    groups = {shell}
    with suppress(OSError):  # the list of processes cannot be read, as with no descriptor left
        while groups:
            signal_groups(groups, signal.SIGKILL)
            killed |= groups
            groups = groups_of(shell) - killed
