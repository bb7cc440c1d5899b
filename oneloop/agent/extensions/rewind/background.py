"""What a thread must heed while it takes a checkpoint beside the turn. Other threads have none."""

import threading
from concurrent.futures import CancelledError
from contextvars import ContextVar

UNWANTED = ContextVar[threading.Event | None]("unwanted", default=None)  # set by an interrupt


def is_in_background() -> bool:
    """Whether this thread is taking such a checkpoint."""
    return UNWANTED.get() is not None


def check_wanted() -> None:
    """Give up a checkpoint whose turn was interrupted. Each loop that can be slow calls this."""
    unwanted = UNWANTED.get()
    if unwanted and unwanted.is_set():
        raise CancelledError
