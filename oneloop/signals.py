"""Keeps Ctrl-C and SIGTERM from leaving a child process behind."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def signals_held() -> Iterator[None]:
    """Put signals off until the block ends. In it, start a child and arrange for its end."""
    with ExitStack() as later, ExitStack() as restore:
        with suppress(ValueError):  # not the main thread, which alone gets signals
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if (usual := signal.getsignal(number)) != signal.SIG_IGN:  # a child inherits that
                    signal.signal(number, lambda n, _: later.callback(signal.raise_signal, n))
                    restore.callback(signal.signal, number, usual)
        yield
