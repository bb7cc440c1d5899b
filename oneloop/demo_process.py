"""A process that a demo starts, and can end together with all that it started."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from oneloop.signals import signals_held

MAX_OUTPUT_BYTES = 1_000_000


@dataclass
class Child:
    process: subprocess.Popen[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]

    def kill(self) -> None:
        """As `kill -9`. An agent's commands have process groups of their own, which go too."""
        groups = {self.process.pid}
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)  # so that it starts nothing while we look
            groups |= _groups_under(self.process.pid)
        for group in groups:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)
        self.process.wait()


@contextmanager
def start(
    command: list[str], folder: Path, env: Mapping[str, str], stdin: str = ""
) -> Iterator[Child]:
    # Files, not pipes: nobody has to keep reading, and a grandchild cannot hold them open.
    with ExitStack() as cleanup:
        given, out, err = (cleanup.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        given.write(stdin.encode())
        given.seek(0)
        with signals_held():
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=env,
                stdin=given,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            child = Child(process, out, err)
            cleanup.callback(child.kill)
        yield child


def read(output: IO[bytes]) -> str:
    """What was written; of a flood, only the end."""
    offset = max(0, os.fstat(output.fileno()).st_size - MAX_OUTPUT_BYTES)
    return os.pread(output.fileno(), MAX_OUTPUT_BYTES, offset).decode(errors="replace")


def _groups_under(root: int) -> set[int]:
    table, parents, groups = list(_process_table()), {root}, set[int]()
    while children := {pid: group for pid, parent, group in table if parent in parents}:
        groups.update(children.values())
        parents = set(children)
    return groups


def _process_table() -> Iterator[tuple[int, ...]]:
    """The id, parent and group of every process. Small Linux images have no `ps`."""
    if sys.platform == "linux":
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, ValueError):
                _, parent, group = (path / "stat").read_bytes().rpartition(b")")[2].split()[:3]
                yield int(path.name), int(parent), int(group)
    else:
        listing = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="])
        yield from (tuple(map(int, line.split())) for line in listing.splitlines())
