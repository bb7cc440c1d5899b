"""The pipes to and from a command. Given a file to print to, `> /dev/stderr` would empty it."""

import os
import select
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class Pipes:
    """The pipes of one command. Whoever waits for the command moves what goes through them."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes  # for each output
        self._outputs: dict[int, bytearray] = {}  # by the reading end of the pipe to each
        self._input: int | None = None  # the writing end of its stdin, until all is sent
        self._unsent = b""
        self._poll = select.poll()
        self._closed_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Collect what is left, without waiting for more. A daemon may never close its end."""
        self._close_input()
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

    def redirect(self, output: bytearray) -> None:
        """Have all that is not yet collected go to this output."""
        self._outputs = dict.fromkeys(self._outputs, output)

    @contextmanager
    def stdin(self) -> Iterator[int]:
        """The reading end of a new pipe from `send`, for the block that starts the command."""
        reading, self._input = os.pipe()
        os.set_blocking(self._input, False)  # or a shell that does not read could hang us
        self._poll.register(self._input, select.POLLOUT)
        try:
            yield reading
        finally:
            os.close(reading)

    def send(self, data: bytes) -> None:
        """Send the command all of its input. What the pipe has no room for goes as we collect."""
        assert self._input is not None
        try:
            self._unsent = data[os.write(self._input, data) :]
        except BrokenPipeError:  # it has ended, and its status will say how
            self._unsent = b""
        if not self._unsent:
            self._close_input()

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
        for end, _ in ready:
            if end == self._input:
                self.send(self._unsent)
            else:
                self._read(end)
        return bool(ready)

    def _read(self, reading: int) -> None:
        piece = os.read(reading, 65536)
        self._outputs[reading] += piece
        if not piece or len(self._outputs[reading]) > self._max_bytes:
            self._close(reading)

    def _close_input(self) -> None:
        if self._input is not None:
            self._poll.unregister(self._input)
            os.close(self._input)
            self._input = None

    def _close(self, reading: int) -> None:
        del self._outputs[reading]
        self._poll.unregister(reading)
        os.close(reading)
        self._closed_at = time.monotonic()
