"""Bounding the disk that checkpoints take."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.locks import locked
from oneloop.agent.extensions.rewind.log import Change, read_log
from oneloop.agent.extensions.rewind.recorder import Recorder
from oneloop.agent.extensions.rewind.saving import Snapshot
from oneloop.agent.extensions.rewind.store import Store, note_size, noted_size, split_names
from oneloop.agent.extensions.rewind.timeline import Timeline, read_timeline

MAX_STORE_BYTES = 1_000_000_000  # for one workspace
MAX_TOTAL_BYTES = 2_000_000_000  # for all of them
KEEP_DAYS = 30


def tidy(recorder: Recorder, timeline: Timeline) -> None:
    """Drop what is too old, and then the oldest of what takes too much room."""
    store = recorder.store
    expired = list(filter(_expired, store.conversations.glob("*.json")))
    for each in expired:
        for file in store.conversations.glob(f"{each.stem}.*"):
            file.unlink()
    if expired or noted_size(store.folder) > MAX_STORE_BYTES:
        recorder.save()
        with suppress(AgentError):  # if one cannot be read, we cannot tell what it needs
            _prune(store.folder, _needed_by_anyone(store))
            store.added_bytes = 0
    for newest in (20, 5, 1):
        if noted_size(store.folder) > MAX_STORE_BYTES:  # as pruning has just measured it
            start = timeline.prompts[-newest:][0].log_size
            recent = _in_log(recorder.file(".log"), start)
            _prune(store.folder, recent | _in_use(store) | _needed_to_undo(store.conversations))
            store.added_bytes = 0
            recorder.warn(f"to save room, /rewind keeps only the last {newest} checkpoints.")
    _drop_other_stores(store)


def _needed_by_anyone(store: Store) -> set[str]:
    """The objects that any conversation could go back to."""
    needed = _in_use(store)
    for path in store.conversations.glob("*.log"):
        needed |= _in_log(path, 0)
    for path in store.conversations.glob("*.json"):
        for tree in {point.tree for point in read_timeline(path).points()}:
            if tree and store.path_of(tree).exists():
                lines = split_names(store.git("ls-tree", "-r", "-t", "-z", tree))
                needed |= {tree, *(line.split()[2] for line in lines)}
    return needed


def _needed_to_undo(conversations: Path) -> set[str]:
    """The objects that take back any rewind. They may be the only copy of the user's own work."""
    needed = set()
    for path in conversations.glob("*.json"):
        with suppress(AgentError):  # a timeline that cannot be read undoes nothing
            for rewind in read_timeline(path).rewinds:
                needed |= _goals(read_log(path.with_suffix(".log"), rewind.log_size).changes)
    return needed


def _goals(changes: list[Change]) -> set[str]:
    """The objects at which taking these back could end: not those that it only passes through."""
    goals = set()
    latest: dict[str, Change] = {}
    for change in (each for each in changes if each.author != "other"):
        last = latest.get(change.name)
        goes_further = last and last.author == "us" and last.after == change.before
        if change.before and change.before.blob and not goes_further:
            goals.add(change.before.blob)
        latest[change.name] = change
    return goals


def _in_log(path: Path, start: int) -> set[str]:
    """The objects that a log refers to, from this size on."""
    changes = read_log(path, start).changes
    return {entry.blob for change in changes for entry in (change.before, change.after) if entry}


def _in_use(store: Store) -> set[str]:
    """The objects of the newest snapshot, and of those that a command's end will be compared to."""
    paths = [path.with_suffix(".files") for path in store.conversations.glob("*.running")]
    paths += sorted(store.conversations.glob("*.files"), key=os.path.getmtime)[-1:]
    used = set()
    for path in paths:
        snapshot = Snapshot(store)
        snapshot.load(path)
        used |= {entry.blob for entry in snapshot.entries.values()}
    return used


def _prune(folder: Path, needed: set[str]) -> None:
    """Delete every other object of a store, and measure the rest."""
    (folder / "pruned").touch()
    size = 0
    for path in folder.glob("objects/??/*"):
        if path.parent.name + path.name in needed:
            size += path.stat().st_size
        else:
            path.unlink()
    note_size(folder, size)


def _drop_other_stores(store: Store) -> None:
    """Delete the stores of other workspaces that are old, or that there is no room for."""
    with suppress(FileNotFoundError):  # another agent is doing the same
        used = store.folder.parent.glob("*/conversations")
        total = noted_size(store.folder)
        for each in sorted(used, key=os.path.getmtime, reverse=True):
            if each.parent != store.folder:
                total += noted_size(each.parent)
                if total > MAX_TOTAL_BYTES or _expired(each):
                    with suppress(TimeoutError), locked(each.parent.with_suffix(".lock")):
                        _drop_store(each)


def _drop_store(conversations: Path) -> None:
    """Delete a store. Until it is too old, what takes back a rewind stays."""
    needed = set() if _expired(conversations) else _needed_to_undo(conversations)
    if needed:
        _prune(conversations.parent, needed)
    else:
        shutil.rmtree(conversations.parent)


def _expired(path: Path) -> bool:
    """Whether nothing has written to this for too long."""
    return time.time() - path.stat().st_mtime > KEEP_DAYS * 24 * 3600
