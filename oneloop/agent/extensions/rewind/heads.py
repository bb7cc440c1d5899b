"""The commit that a folder has checked out, without starting git twice for every command."""

import os
import time
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from oneloop.agent.base.git import ask_git
from oneloop.agent.extensions.rewind.walking import TICK_NS


@dataclass(eq=False, repr=False)
class Heads:
    """What git last said. To move HEAD it locks a file in its folder, which dates that folder."""

    git_folders: dict[Path, str] = field(default_factory=dict)  # by the place of their `.git`
    known: dict[Path, tuple[int, str]] = field(default_factory=dict)  # that date, and the commit

    def of(self, folder: Path) -> str:
        """The start of the commit's id, or nothing outside a repository."""
        top = next((each for each in _upwards(folder) if os.path.exists(f"{each}/.git")), None)
        if not top:
            return ""
        if not os.path.isdir(self.git_folders.get(top, "")):
            self.git_folders[top] = ask_git(top, "rev-parse", "--absolute-git-dir")
        try:
            changed = os.stat(self.git_folders[top]).st_mtime_ns
        except OSError:
            return ""
        dated, commit = self.known.get(top, (0, ""))
        if dated != changed:
            is_settled = time.time_ns() - changed > TICK_NS  # or a change could keep this date
            commit = ask_git(top, "rev-parse", "--quiet", "--verify", "--short=10", "HEAD")
            self.known[top] = (changed if is_settled else 0, commit)
        return commit


@lru_cache
def _upwards(folder: Path) -> tuple[Path, ...]:
    """A folder, and each one above it."""
    return (folder, *folder.parents)
