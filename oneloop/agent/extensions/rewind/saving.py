"""Keeping a copy of the project's files, and finding what has changed since the last look."""

import json
import os
import stat
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from oneloop.agent.core.limits import MAX_HELD_BYTES as MAX_HELD_BYTES
from oneloop.agent.extensions.rewind.background import check_wanted
from oneloop.agent.extensions.rewind.log import Change, Entry
from oneloop.agent.extensions.rewind.store import Store, swap_in
from oneloop.agent.extensions.rewind.walking import Folders, Stamp, Unsuitable, Walk, stamp_of

MAX_NEW_BYTES = 500_000_000  # in one look


class Snapshot:
    """The project's files when we last looked."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.entries: dict[str, Entry] = {}
        self.stamps: dict[str, Stamp] = {}  # of the entries that need no reading while these hold
        self.folders = Folders()

    def look(self) -> list[Change]:
        """Copy what is new, and return how the files differ from the last look."""
        if self._is_at_home:
            raise Unsuitable("Start in a project's folder, not in your home folder.")
        walk = Walk(self.store, self.folders, MAX_HELD_BYTES)
        stamps = walk.stamps()
        if stamps == self.stamps and len(stamps) == len(self.entries):
            return []
        touched = [name for name, stamp in stamps.items() if stamp != self.stamps.get(name)]
        found: dict[str, Entry | None] = dict.fromkeys(self.entries.keys() - stamps.keys())
        room = MAX_NEW_BYTES
        for name in sorted(touched, key=lambda name: stamps[name][2]):  # the smallest first
            check_wanted()
            mode, inode, size, _, changed_at = stamps[name]
            if walk.kinds.get(name) == "whole" and stat.S_ISDIR(mode):
                found[name] = whole_folder(name, mode, inode)
            else:
                found[name] = read_entry(self.store, name, min(room, MAX_HELD_BYTES))
                room = max(room - size, 0)
            if changed_at > walk.settled_ns or not found[name]:
                del stamps[name]
        changes = [Change(name, self.entries.get(name), found[name]) for name in sorted(found)]
        for name, entry in found.items():
            if entry:
                self.entries[name] = entry
            else:
                self.entries.pop(name, None)
        self.stamps = stamps
        return [change for change in changes if change.before != change.after]

    @cached_property
    def _is_at_home(self) -> bool:
        """Whether the project is the home folder, or has the store in it."""
        root = self.store.root
        return self.store.folder.resolve().is_relative_to(root) or Path.home().resolve() == root

    def save(self, path: Path) -> None:
        swap_in(path, json.dumps([self.entries, self.stamps]).encode())

    def load(self, path: Path) -> bool:
        """Take up a saved snapshot, and say whether there was one."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            entries, stamps = json.loads(path.read_bytes())
            self.entries = {name: Entry(*fields) for name, fields in entries.items()}
            self.stamps = {name: tuple(stamp) for name, stamp in stamps.items()}
            return True
        return False

    def forget_pruned(self) -> None:
        """Have the next look copy again whatever the store has lost."""
        held = {path.parent.name + path.name for path in self.store.folder.glob("objects/*/*")}
        for name, entry in self.entries.items():
            if entry.blob and entry.blob not in held:
                self.stamps.pop(name, None)


def read_entry(store: Store, name: str, max_bytes: float) -> Entry | None:
    """What is at a path now. Its contents go into the store, unless there are too many."""
    path = os.path.join(store.root, name)
    try:
        mode, inode, size, written_at, _ = stamp_of(os.lstat(path))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    if stat.S_ISDIR(mode):
        return Entry(mode)
    content = None
    with suppress(OSError):
        if stat.S_ISLNK(mode):
            mode = stat.S_IFLNK  # its permissions mean nothing
            content = os.fsencode(os.readlink(path))
        elif stat.S_ISREG(mode) and size <= max_bytes:
            content = Path(path).read_bytes()
    if content is None:
        return Entry(mode, size, mark=f"{inode} {written_at}")
    return Entry(mode, len(content), store.put(content))


def whole_folder(name: str, mode: int, inode: int) -> Entry:
    """A folder that we do not look into. An inode alone may be one that was freed and reused."""
    return Entry(mode, mark=f"{inode} {os.path.basename(name)}")
