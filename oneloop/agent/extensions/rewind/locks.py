"""The lock that rewind takes three times for each command. All others are filelock's FileLock."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

from oneloop.agent.extensions.rewind.background import check_wanted

POLL_SECONDS = 0.005  # between two tries


@contextmanager
def locked(path: Path, timeout: float = 0) -> Iterator[None]:
    """Hold the same lock as FileLock does, without its bookkeeping, or raise TimeoutError."""
    deadline = time.monotonic() + timeout
    file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        while not lock_descriptor(file, blocking=False):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Another agent holds {path}.")
            check_wanted()
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            unlock_descriptor(file)  # to close is not enough while a new child shares the file
    finally:
        os.close(file)
