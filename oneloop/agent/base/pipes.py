"""Collecting what a command prints. Given a file to print to, `> /dev/stderr` would empty it."""

import os
import select
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class Pipes:
    """The pipes that one command prints to. Whoever waits for the command does the collecting."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes  # for each output
        self._outputs: dict[int, bytearray] = {}  # by the reading end of the pipe to each
        self._poll = select.poll()
        self._closed_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Collect what is left, without waiting for more. A daemon may never close its end."""
        while self._outputs and self._collect_once(0):
            pass
        for reading in list(self._outputs):
            self._close(reading)

    @contextmanager
    def to(self, output: bytearray) -> Iterator[int]:
        """The writing end of a new pipe to this output, for the block that starts the command."""
        reading, writing = os.pipe()
        self._outputs[reading] = output
        self._poll.register(reading, select.POLLIN)
        try:
            yield writing
        finally:
            os.close(writing)

    @property
    def are_open(self) -> bool:
        return bool(self._outputs)

    @property
    def seconds_closed(self) -> float:
        return time.monotonic() - self._closed_at

    def collect(self, seconds: float) -> None:
        """Collect for this long, or until every pipe has closed."""
        deadline = time.monotonic() + seconds
        while self._outputs and seconds > 0:
            self._collect_once(seconds)
            seconds = deadline - time.monotonic()

    def _collect_once(self, seconds: float) -> bool:
        """Wait up to this long for output or its end, and say whether either came."""
        ready = self._poll.poll(seconds * 1000)
        for reading, _ in ready:
            piece = os.read(reading, 65536)
            self._outputs[reading] += piece
            if not piece or len(self._outputs[reading]) > self._max_bytes:
                self._close(reading)
        return bool(ready)

    def _close(self, reading: int) -> None:
        del self._outputs[reading]
        self._poll.unregister(reading)
        os.close(reading)
        self._closed_at = time.monotonic()
