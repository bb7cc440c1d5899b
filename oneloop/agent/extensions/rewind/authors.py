"""Who made a change. A file does not say, so we go by what was running at the time."""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from oneloop.agent.base.git import ask_git
from oneloop.agent.base.locks import locked
from oneloop.agent.extensions.rewind.log import Author, Change, Entry, read_log
from oneloop.agent.extensions.rewind.store import Store, split_names

CLOCK_LAG_NS = 20_000_000  # by which a file's time can trail the clock


@dataclass(eq=False, repr=False)
class Span:
    """A time in which something of ours is running, from one look at the files to the next."""

    store: Store
    conversation: str
    held: list[Entry]  # the project's files as it begins
    began_ns: int = field(default_factory=time.time_ns)

    def __post_init__(self) -> None:
        self.log_sizes = {path: os.path.getsize(path) for path in self.store.logs()}
        self.hidden = _hidden_by_sparse_checkout(self.store)

    def author_of(self, change: Change, awaited: bool, commands: list[str]) -> Author:
        """Judge a change. A call is `awaited` unless it has moved to the background."""
        if change.name in self.hidden and not change.before:
            return "other"  # git has only brought it into view
        theirs = self._claims_of_others.get((change.name, change.after))
        if theirs:
            return "other" if theirs == "us" else "unknown"
        if self._was_moved_in(change):
            return "unknown"
        if awaited and not self._another_is_busy:
            return "us"
        return "us" if any(_asks_for(command, change) for command in commands) else "unknown"

    def has_written(self, name: str) -> bool:
        """Whether a file's contents are from this span."""
        with suppress(OSError):
            return os.lstat(self.store.root / name).st_mtime_ns >= self.began_ns - CLOCK_LAG_NS
        return False

    def _was_moved_in(self, change: Change) -> bool:
        """Whether old contents have come from where we do not look. There may be no other copy."""
        if not (change.after and change.after.blob) or change.after.blob in self._blobs:
            return False
        try:
            facts = os.lstat(self.store.root / change.name)
        except OSError:
            return False
        return facts.st_mtime_ns < min(facts.st_ctime_ns, self.began_ns - CLOCK_LAG_NS)

    @cached_property
    def _blobs(self) -> set[str]:
        return {entry.blob for entry in self.held}

    @cached_property
    def _claims_of_others(self) -> dict[tuple[str, Entry | None], Author]:
        """What other conversations in this project have done meanwhile, or may have."""
        claims: dict[tuple[str, Entry | None], Author] = {}
        for path in self.store.conversations.glob("*.log"):
            if path.stem != self.conversation:
                for change in read_log(path, self.log_sizes.get(str(path), 0)).changes:
                    if change.author != "other":
                        claims[change.name, change.after] = change.author
        return claims

    @cached_property
    def _another_is_busy(self) -> bool:
        """Whether another conversation is waiting for a command at this moment."""
        for path in self.store.conversations.glob("*.busy"):
            if path.stem != self.conversation:
                try:
                    with locked(path):
                        pass
                except TimeoutError:
                    return True
        return False


def _asks_for(command: str, change: Change) -> bool:
    """Whether a command redirects its output to this file, or names it and it has come or gone."""
    name = re.escape(os.path.basename(change.name))
    lead_in = r">\s*[\"']?(\S*/)?" if change.before and change.after else r"[\s>/\"']"
    return bool(re.search(rf"{lead_in}{name}(?![\w.-])", command))


def _hidden_by_sparse_checkout(store: Store) -> set[str]:
    """The files that are in the repository, and that git keeps off the disk."""
    dot_git = f"{store.root}/.git"
    if not (os.path.isfile(dot_git) or os.path.exists(f"{dot_git}/info/sparse-checkout")):
        return set()
    lines = split_names(ask_git(store.root, "ls-files", "-t", "-z"))
    return {line.removeprefix("S ") for line in lines if line.startswith("S ")}
