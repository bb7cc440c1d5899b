"""Listing a project's files, ignored or not, without its caches and its bulk."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.git import ask_git
from oneloop.agent.extensions.rewind.background import check_wanted
from oneloop.agent.extensions.rewind.store import WAIT_SECONDS, Store, split_names

MAX_FILES = 100_000
MAX_IGNORED_FILES = 5_000  # in one ignored folder, nested repository or worktree
MAX_IGNORED_BYTES = 100_000_000  # likewise
TICK_NS = 2 * 10**9  # of the coarsest file system. Two writes in one tick can leave the same stamp.
OUR_FOLDERS = {".agent", ".tasks"}
CACHES = {"__pycache__", "node_modules", ".tox", ".nox", ".hypothesis", ".gradle", ".next"}
CACHE_SIGNS = ("CACHEDIR.TAG", "pyvenv.cfg")  # as in Cargo's target/, .mypy_cache/ and .venv/

Stamp = tuple[int, int, int, int, int]  # changes whenever a file does
stamp_of = attrgetter("st_mode", "st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")
# A folder is walked, or is known only as a whole, or is left out as it can be made again.
Kind = Literal["walked", "whole", "cache"]


class Unsuitable(AgentError):
    """A reason for listing no files that will hold the next time too."""


class Listing(NamedTuple):
    """What was in a folder. That holds for as long as the folder's own stamp does."""

    stamp: Stamp
    paths: dict[str, bytes]  # by name from the root


@dataclass(eq=False, repr=False)
class Folders:
    """What one walk leaves for the next."""

    kinds: dict[str, Kind] = field(default_factory=dict)
    listings: dict[str, Listing] = field(default_factory=dict)


class Walk:
    """One pass over a project."""

    def __init__(self, store: Store, folders: Folders, max_file_bytes: int) -> None:
        self.store = store
        self.root = store.root
        self.max_file_bytes = max_file_bytes  # a larger file is not copied, so it costs nothing
        self.kinds = folders.kinds
        self.listings = folders.listings
        self.settled_ns = time.time_ns() - TICK_NS  # a later stamp proves nothing

    def stamps(self) -> dict[str, Stamp]:
        """The stamp of each file and folder, by its name from the root."""
        found: dict[str, Stamp] = {}
        deadline = time.monotonic() + WAIT_SECONDS
        waiting = [("", stamp_of(os.stat(self.root)))]
        while waiting:
            check_wanted()
            waiting += self._list(*waiting.pop(), found)
            if len(found) > MAX_FILES:
                raise Unsuitable(f"There are over {MAX_FILES:,} files. Ignore some of them.")
            if time.monotonic() > deadline:
                raise Unsuitable(f"Listing the files took over {WAIT_SECONDS} s.")
        for gone in self.kinds.keys() - found.keys():
            if self.kinds[gone] != "cache" or not os.path.exists(f"{self.root}/{gone}"):
                del self.kinds[gone]
        return found

    def _list(self, prefix: str, own: Stamp, found: dict[str, Stamp]) -> list[tuple[str, Stamp]]:
        """Add what is in one folder, and return the folders in it that are to be walked."""
        folders = []
        for name, path in self._paths_in(prefix, own).items():
            try:
                stamp = stamp_of(os.lstat(path))
            except OSError:  # it has just gone
                continue
            if not stat.S_ISDIR(stamp[0]):
                found[name] = stamp
                continue
            if name not in self.kinds:
                self.kinds[name] = self._judge(name)
            if self.kinds[name] != "cache":
                found[name] = (stamp[0], stamp[1], 0, 0, 0)  # the rest tells only of what is in it
            if self.kinds[name] == "walked":
                folders.append((f"{name}/", stamp))
        return folders

    def _paths_in(self, prefix: str, stamp: Stamp) -> dict[str, bytes]:
        """A folder's listing, which is read again only if the folder has changed."""
        known = self.listings.get(prefix)
        if known and known.stamp == stamp:
            return known.paths
        children = _children(f"{self.root}/{prefix}")
        paths = {prefix + each.name: os.fsencode(each.path) for each in children}
        if stamp[-1] < self.settled_ns:
            self.listings[prefix] = Listing(stamp, paths)
        return paths

    def _judge(self, name: str) -> Kind:
        """Decide about a folder that is new to us."""
        path = self.root / name
        if path.name in OUR_FOLDERS:
            return "cache"
        if path.name == ".git":
            return "whole"
        if _is_cache(str(path)) and name not in self._tracked_folders:
            return "cache"
        may_be_bulk = f"{name}/" in self._ignored or os.path.lexists(path / ".git")
        if may_be_bulk and name != ".worktrees" and _is_bulky(path, self.max_file_bytes):
            return "whole"
        return "walked"

    @cached_property
    def _tracked_folders(self) -> set[str]:
        files = split_names(ask_git(self.root, "ls-files", "-z"))
        folders = {os.path.dirname(name) for name in files}
        return folders | {str(above) for name in folders for above in PurePath(name).parents}

    @cached_property
    def _ignored(self) -> set[str]:
        """What git ignores. Outside a repository, our own git reads the .gitignore files."""
        words = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
        names = []
        if (self.root / ".git").exists():
            names = split_names(ask_git(self.root, *words))
        else:
            with suppress(FileNotFoundError):  # git is not installed
                names = split_names(self.store.git(f"--work-tree={self.root}", *words))
        # Git also lists a folder that no rule names, if all that is in it so far is ignored.
        return set(names) - {f"{above}/" for name in names for above in PurePath(name).parents}


def _children(folder: str) -> Iterator[os.DirEntry[str]]:
    """What is in a folder, or nothing if it has gone or is closed to us."""
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        yield from os.scandir(folder)


def _is_cache(folder: str) -> bool:
    """Whether a tool has made this folder, and could make it again."""
    has_sign = any(os.path.exists(f"{folder}/{sign}") for sign in CACHE_SIGNS)
    return has_sign or os.path.basename(folder) in CACHES


def _is_bulky(folder: Path, max_file_bytes: int) -> bool:
    """Whether a folder has too much in it to copy. The count stops as soon as it does."""
    count = 0
    size = 0
    waiting = [str(folder)]
    while waiting:
        for each in _children(waiting.pop()):
            if each.is_dir(follow_symlinks=False):
                if each.name != ".git" and not _is_cache(each.path):
                    waiting.append(each.path)
                continue
            count += 1
            with suppress(OSError):
                file_size = each.stat(follow_symlinks=False).st_size
                size += file_size if file_size <= max_file_bytes else 0
            if count > MAX_IGNORED_FILES or size > MAX_IGNORED_BYTES:
                return True
    return False
