"""The lock for transcripts and rewind. The rest use filelock, which would slow the launch."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

POLL_SECONDS = 0.005  # between two tries


@contextmanager
def locked(
    path: Path, timeout: float = 0, while_waiting: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Hold the same lock as filelock's FileLock does, or raise TimeoutError."""
    deadline = time.monotonic() + timeout
    file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        while not _take(file):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Another agent holds {path}.")
            while_waiting()
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # to close is not enough while a new child shares it
    finally:
        os.close(file)


def _take(file: int) -> bool:
    """Lock a file, unless somebody else has."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):  # some network disks say it in the second way
        return False
    return True
