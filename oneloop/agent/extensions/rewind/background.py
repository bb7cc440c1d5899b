"""How the thread that takes a prompt's checkpoint hears of an interrupt. No other is stopped."""

import threading
from concurrent.futures import CancelledError
from contextvars import ContextVar

UNWANTED = ContextVar[threading.Event | None]("unwanted", default=None)  # set by an interrupt


def is_in_background() -> bool:
    """Whether this thread is taking such a checkpoint."""
    return UNWANTED.get() is not None


def check_wanted() -> None:
    """Stop this thread's work if its turn was interrupted. Each slow loop calls this."""
    unwanted = UNWANTED.get()
    if unwanted and unwanted.is_set():
        raise CancelledError
