"""Where the contents of files are kept: as objects in a git directory of our own."""

import hashlib
import os
import subprocess
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from oneloop.agent.base.env import config_folder
from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.locks import locked
from oneloop.agent.base.text import one_line, printable
from oneloop.agent.extensions.rewind.background import check_wanted

WAIT_SECONDS = 20  # seconds, for a list of the files or for another agent's lock
EXPIRED = "The files of that time have expired. /rewind N conversation still works."


class Store:
    """All that is kept for one project, outside it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = config_folder() / "rewind" / hashlib.sha256(bytes(root)).hexdigest()[:16]
        self.conversations = self.folder / "conversations"
        self.pruned_sign = self.folder / "pruned"  # touched whenever objects are deleted
        self.added_bytes = 0  # since the lock was taken
        self._lock_file = self.folder.with_suffix(".lock")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other agents out, and word any failure for the user."""
        try:
            if not os.path.isdir(self.conversations):
                self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with locked(self._lock_file, WAIT_SECONDS, check_wanted):
                if not os.path.isdir(self.conversations):
                    self.conversations.mkdir(parents=True, exist_ok=True)
                yield
                if self.added_bytes:
                    note_size(self.folder, noted_size(self.folder) + self.added_bytes)
                    self.added_bytes = 0
        except OSError as error:
            raise AgentError(str(error)) from error

    def file_of(self, conversation: str, suffix: str) -> Path:
        return _joined(self.conversations, f"{conversation}{suffix}")

    def logs(self) -> list[str]:
        """The path of each conversation's log."""
        return [each.path for each in os.scandir(self.conversations) if each.name.endswith(".log")]

    def path_of(self, blob: str) -> Path:
        return self.folder / "objects" / blob[:2] / blob[2:]

    def put(self, content: bytes) -> str:
        """Keep these bytes, and return git's id for them. The same bytes are kept only once."""
        data = b"blob %d\0%b" % (len(content), content)
        blob = hashlib.sha1(data, usedforsecurity=False).hexdigest()
        path = self.path_of(blob)
        if not path.exists():
            packed = zlib.compress(data, level=1)
            swap_in(path, packed)
            self.added_bytes += len(packed)
        return blob

    def get(self, blob: str) -> bytes:
        """The bytes that have this id."""
        try:
            return zlib.decompress(self.path_of(blob).read_bytes()).partition(b"\0")[2]
        except (FileNotFoundError, zlib.error) as error:
            raise AgentError(EXPIRED) from error

    def git(self, *words: str, lines: Iterable[str] = ()) -> bytes:
        """Run git on the store, with none of the user's settings. `lines` go to its stdin."""
        if words[0] != "init" and not (self.folder / "HEAD").exists():
            self.git("init", "--bare", "--template=")
        env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_DIR": str(self.folder)}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        stdin = os.fsencode("".join(f"{line}\0" for line in lines))
        done = subprocess.run(
            ["git", *words], cwd=self.folder, env=env, input=stdin, capture_output=True
        )
        if done.returncode:
            raise AgentError(f"git {words[0]} failed: {one_line(os.fsdecode(done.stderr), 300)}")
        return done.stdout


@lru_cache
def _joined(folder: Path, name: str) -> Path:
    """A path that each look needs again. To make one takes longer than to use it."""
    return folder / name


def swap_in(path: Path, data: bytes) -> None:
    """Write one of a locked store's files whole. There are too many to wait for the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name("draft")
    draft.write_bytes(data)
    draft.replace(path)


def split_names(output: bytes | str) -> list[str]:
    """What git printed under -z."""
    return os.fsdecode(output).split("\0")[:-1]


def shown_name(name: str) -> str:
    """A file's name on one line, whatever bytes it has."""
    return printable(os.fsencode(name).decode(errors="backslashreplace").replace("\n", "\\n"))


def first_few(lines: list[str], separator: str = ", ", most: int = 5) -> str:
    """The start of a list, and how much more there is."""
    more = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
    return separator.join(lines[:most] + more)


def noted_size(folder: Path) -> int:
    """About how many bytes a store holds. It is a running count, as measuring is slow."""
    with suppress(OSError, ValueError):
        return int((folder / "size").read_text())
    return 0


def note_size(folder: Path, size: int) -> None:
    """Note how many bytes a store holds."""
    swap_in(folder / "size", b"%d" % size)
