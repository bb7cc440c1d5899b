"""Writing a conversation's log: each look at the files adds what has changed, and by whom."""

import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.locks import locked
from oneloop.agent.base.process import POLL_SECONDS
from oneloop.agent.core.limits import check_interrupt
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.extensions.rewind.authors import Span
from oneloop.agent.extensions.rewind.background import is_in_background
from oneloop.agent.extensions.rewind.log import Author, Change, append_log
from oneloop.agent.extensions.rewind.saving import Snapshot
from oneloop.agent.extensions.rewind.store import Store, first_few, shown_name
from oneloop.agent.extensions.rewind.walking import Unsuitable


class Recorder:
    """What a session knows of the files, and which of its calls may be changing them.

    Beside a conversation's `.log` are its `.files`, which is a snapshot, and two signs: `.running`
    exists while any command of ours runs, and `.busy` is locked while we wait for one.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.store = Store(session.root)
        self.snapshot = Snapshot(self.store)
        self.conversation = ""  # whose log has all that the snapshot has
        self.unsaved = False  # whether the snapshot is newer than the one on disk
        self.pruned_at = -1.0  # when the store last lost objects, as far as we know
        self.suitable = True
        self.mutex = threading.Lock()
        self.span: Span | None = None
        self.awaited: dict[object, str] = {}  # each call that could change any file: its command
        self.jobs: dict[object, str] = {}  # each command that is running, awaited or not
        self.editing: list[str] = []  # names that file tools are changing, and will log
        self.busy: ExitStack | None = None
        self.reported: set[str] = set()
        self.built: set[str] = set()  # what we hold no copy of, but our own commands wrote
        self.is_behind = False  # whether the latest look has failed
        self.checkpointing: futures.Future[None] | None = None  # for the latest prompt
        self.may_begin = threading.Event()  # the checkpoint is needed, or has waited enough
        self.warnings: deque[str] = deque()  # of that work, until somebody waits for it

    def file(self, suffix: str) -> Path:
        return self.store.file_of(self.session.id, suffix)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep out other threads and other agents. All but `close` and `beyond_undo` need this."""
        with self.mutex, self.store.locked():
            yield

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """For work whose failure must not stop the turn."""
        try:
            yield
        except AgentError as error:
            self.warn(f"/rewind may not be able to take this back. {error}")

    def warn(self, text: str) -> None:
        """Warn once. A checkpoint's warning is held back, or it would cut into the answer."""
        if is_in_background():
            self.warnings.append(text)
        else:
            self.session.warn_once(text)

    def wait_for_checkpoint(self, agent: Agent | None = None) -> None:
        """Whatever may change a file calls this first, or /rewind would not go back past it."""
        while self.checkpointing and not self.checkpointing.done():
            self.may_begin.set()
            if agent:
                check_interrupt(agent)
            futures.wait([self.checkpointing], POLL_SECONDS)
        with suppress(IndexError):  # another thread has taken the last
            while self.warnings:
                self.warn(self.warnings.popleft())

    def look(self) -> None:
        """Log what has changed since the last look. That ends the span, if there is one."""
        span = self.span
        self.span = None  # first, so that after a failure nothing is taken for ours
        self.is_behind = True
        if not self.suitable:
            return
        has_past = self.conversation == self.session.id or self._take_up()
        self._notice_pruning()
        try:
            found = self.snapshot.look()
        except futures.CancelledError:
            self.span = span  # nothing was logged, so it goes on
            raise
        except Unsuitable as error:
            self.suitable = False
            self.warn(f"/rewind covers the file tools here, but not commands. {error}")
            return
        cut_off = not self.conversation and self.file(".running").exists()
        self.conversation = self.session.id
        self.unsaved = self.unsaved or bool(found)
        if has_past:
            self._log(found, span, cut_off)
        else:
            self.snapshot.save(self.file(".files"))
            self.unsaved = False
        self.file(".running").unlink(missing_ok=True)
        self._report_unheld(found)
        self.is_behind = False

    def _log(self, found: list[Change], span: Span | None, cut_off: bool) -> None:
        """Write down each change with its author, but for those that file tools will log."""
        changes = [
            change._replace(author=self._author_of(change, span, cut_off))
            for change in found
            if change.name not in self.editing
        ]
        append_log(self.file(".log"), changes)
        self._note_built(changes, span)

    def beyond_undo(self) -> list[Path] | None:
        """What a command could neither have taken back nor make again. None means all files."""
        self.wait_for_checkpoint()
        with self.mutex:
            if self.is_behind or not self.suitable:
                return None
            unheld = [name for name, entry in self.snapshot.entries.items() if entry.mark]
            return [self.store.root / name for name in unheld if name not in self.built]

    def _note_built(self, changes: list[Change], span: Span | None) -> None:
        """Follow which large files are ours. One that was only moved here is not."""
        for change in changes:
            was_the_users = change.before and change.before.mark and change.name not in self.built
            self.built.discard(change.name)
            is_large = change.after and change.after.mark
            is_ours = change.author == "us" and not was_the_users
            if is_large and is_ours and span and span.has_written(change.name):
                self.built.add(change.name)

    def watch(self) -> None:
        """After a look: begin a span if anything of ours is running, and leave signs of that."""
        if self.busy and not self.awaited:
            self.busy.close()
            self.busy = None
        if not (self.suitable and (self.awaited or self.jobs)):
            return
        self.save()  # if we are killed, this is what the next run compares with
        self.file(".running").touch()
        if self.awaited and not self.busy:
            self.busy = ExitStack()
            self.busy.enter_context(locked(self.file(".busy")))
        self.span = Span(self.store, self.session.id, list(self.snapshot.entries.values()))

    def catch_up(self) -> None:
        """Bring the log up to the present."""
        self.look()
        self.watch()

    def close(self) -> None:
        if self.unsaved:
            with suppress(AgentError), self.locked():
                self.save()

    def _author_of(self, change: Change, span: Span | None, cut_off: bool) -> Author:
        if span:
            commands = list((self.awaited | self.jobs).values())
            return span.author_of(change, bool(self.awaited), commands)
        return "unknown" if cut_off else "other"

    def _take_up(self) -> bool:
        """Turn to the session's conversation, and say whether it has seen the files before."""
        self.save()
        self.conversation = ""
        self.pruned_at = -1.0
        if self.snapshot.load(self.file(".files")):
            return True
        others = list(self.store.conversations.glob("*.files"))
        if others and not self.snapshot.entries:  # it spares us reading every file
            self.snapshot.load(max(others, key=os.path.getmtime))
        return False

    def save(self) -> None:
        """Write the snapshot, if it has changed."""
        if self.unsaved:
            self.snapshot.save(self.store.file_of(self.conversation, ".files"))
            self.unsaved = False

    def _notice_pruning(self) -> None:
        """Any agent may have pruned the store, or the user may have deleted it."""
        sign = self.store.pruned_sign
        if not os.path.exists(sign):
            sign.touch()
        touched = os.path.getmtime(sign)
        if touched != self.pruned_at:
            self.pruned_at = touched
            self.snapshot.forget_pruned()

    def _report_unheld(self, found: list[Change]) -> None:
        """Name, once, each thing of which there is no copy."""
        unheld = {change.name for change in found if change.after and change.after.mark}
        news = [name for name in unheld - self.reported if os.path.basename(name) != ".git"]
        self.reported |= unheld
        if news:
            names = first_few([shown_name(name) for name in sorted(news)])
            self.warn(f"/rewind keeps no copy of what is large or unreadable: {names}")
