"""What the sandbox keeps from one command to the next, and what it has decided about one call."""

from __future__ import annotations

import shutil
import tempfile
import threading
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from oneloop.agent.base.git import ask_git
from oneloop.agent.core.gate import Rule
from oneloop.agent.core.state import Session
from oneloop.agent.extensions.sandbox.choices import project_key
from oneloop.agent.extensions.sandbox.glimpses import Glimpses
from oneloop.agent.extensions.sandbox.paths import real_paths
from oneloop.agent.extensions.sandbox.policy import Policy
from oneloop.agent.extensions.sandbox.toolchains import Toolchains
from oneloop.agent.tools.jobs import running_jobs

if TYPE_CHECKING:  # they are loaded when they are needed, for a quick start with the sandbox off
    from oneloop.agent.extensions.sandbox.following import Follower
    from oneloop.agent.extensions.sandbox.history import History
    from oneloop.agent.extensions.sandbox.network import Network
    from oneloop.agent.extensions.sandbox.search import Search


@dataclass(eq=False, repr=False)
class Walls:
    """The gate's decision about a command. The mode may change again before it starts."""

    inside: bool = False
    read_only: bool = False  # in plan mode
    unasked: bool = False  # so it may change only what can be taken back
    uses_git: bool = False  # which must see the secret files that it tracks
    notes: list[str] = field(default_factory=list)  # for the model, about what we undid


class Sandbox:
    """One for each session. Its parts are made when the first command needs them."""

    def __init__(self, session: Session, policy: Policy) -> None:
        self.session = session
        self.policy = policy
        self.is_on = False
        self.needs_no_question = False
        self.is_missed = False  # it is wanted, and cannot run here
        self.obstacle: str | None = None  # until we have tried it
        self.lock = threading.RLock()
        self.covering: dict[Hashable, list[Rule]] = {}  # what the built-in rules said of a path
        self.hidden_by_name: set[Path] = set()  # the project's files that looked like secrets
        self.histories: dict[Path, History] = {}  # by git directory
        self.followers: list[Follower] = []  # one for each command that is running
        self.glimpsed = Glimpses()

    def mend_walls(self) -> None:
        """Have each running command's walls cover the project as it is now."""
        with self.lock:
            for follower in self.followers:
                follower.look()

    @cached_property
    def network(self) -> Network:
        """The loopback that commands share, with the ways out and in."""
        from oneloop.agent.extensions.sandbox.network import Network

        return Network(self.session, self.policy)

    @cached_property
    def search(self) -> Search:
        """It remembers the project's folders."""
        from oneloop.agent.extensions.sandbox.search import Search

        return Search()

    @cached_property
    def toolchains(self) -> Toolchains:
        return Toolchains(self.session.root, self.session.project_folders)

    @cached_property
    def repository(self) -> list[Path]:
        """The project's git directory, if any, found before any command can mislead git."""
        directory = ask_git(self.session.root, "rev-parse", "--git-common-dir")
        return real_paths([self.session.root / directory] if directory else [])

    @cached_property
    def cache(self) -> Path:
        """What commands see as ~/.cache. It is the project's own, and outlasts the session."""
        return _private_folder(stores() / project_key(self.session))

    @cached_property
    def store(self) -> Path:
        """This session's folder, for each conversation's /tmp and the copies of git's files."""
        from filelock import FileLock

        _remove_abandoned()
        store = Path(tempfile.mkdtemp(prefix="session-", dir=_private_folder(stores())))
        self.session.cleanup.enter_context(FileLock(store / "lock", thread_local=False))
        self.session.cleanup.callback(self._remove, store)
        return store

    def _remove(self, store: Path) -> None:
        """Delete it, once nothing can write to it."""
        for job in running_jobs(self.session):
            job.stop()
        shutil.rmtree(store, ignore_errors=True)


def stores() -> Path:
    """Where every sandbox's folders are. All of it can be deleted while no agent runs."""
    return Path.home() / ".cache" / "oneloop" / "sandbox"


def _remove_abandoned() -> None:
    """Delete the folders of agents that were killed. A live one holds its lock."""
    from filelock import FileLock, Timeout

    for lock in stores().glob("session-*/lock"):
        with suppress(Timeout, OSError), FileLock(lock, timeout=0):
            shutil.rmtree(lock.parent, ignore_errors=True)


def _private_folder(path: Path) -> Path:
    """Make a folder that only the user can enter."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path
