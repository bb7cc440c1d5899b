"""A conversation's checkpoints: the moments that it can go back to."""

import hashlib
import json
import stat
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.files import write_atomic
from oneloop.agent.base.text import one_line
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.extensions.rewind.log import Entry
from oneloop.agent.extensions.rewind.store import EXPIRED, Store, split_names


class Checkpoint(BaseModel, defer_build=True):
    """The files and the conversation at one moment."""

    label: str = ""
    log_size: int = Field(default=0, ge=0)  # of the log of changes
    size: int = Field(default=0, ge=0)  # of the transcript
    ending: str = ""  # a hash of the transcript's last bytes, to recognise it by
    scope: Literal["both", "code", "conversation"] = "both"  # what going back restores
    prompts: list["Checkpoint"] = []  # before a rewind: the list as it was
    # Version 1 had no log, only a git tree of the folder in which the agent started.
    tree: str = Field(default="", pattern="^[0-9a-f]*$")
    tree_folder: str = "."


class Timeline(BaseModel, defer_build=True):
    """One conversation's checkpoints."""

    version: Literal[1, 2] = 2
    prompts: list[Checkpoint] = []
    rewinds: list[Checkpoint] = []  # what each rewind left behind

    def points(self) -> list[Checkpoint]:
        undone = [point for left in self.rewinds for point in left.prompts]
        return self.prompts + self.rewinds + undone


def load_timeline(session: Session) -> Timeline:
    """This conversation's checkpoints. Version 1 kept them under the folder where it started."""
    path = Store(session.root).file_of(session.id, ".json")
    if path.exists():
        return read_timeline(path)
    timeline = read_timeline(Store(session.start).file_of(session.id, ".json"))
    for point in timeline.points():
        point.tree_folder = str(session.start.relative_to(session.root))
    return timeline


def read_timeline(path: Path) -> Timeline:
    """The checkpoints in a file. One that we do not understand is never overwritten."""
    try:
        return Timeline.model_validate_json(path.read_bytes()) if path.exists() else Timeline()
    except ValidationError as error:
        raise AgentError(f"{path} is damaged or newer. Delete it to start afresh.") from error


def save_timeline(session: Session, timeline: Timeline) -> None:
    """Store this conversation's checkpoints, in the current version."""
    timeline.version = 2
    write_atomic(Store(session.root).file_of(session.id, ".json"), timeline.model_dump_json())


def checkpoint(lead: Agent, label: str) -> Checkpoint:
    """This moment, but for its `log_size`. The transcript only grows, so its size is enough."""
    label = one_line(label.encode(errors="replace").decode(), 70)
    point = Checkpoint.model_construct(label=label)  # the request need not wait for a validator
    if lead.transcript and lead.transcript.path.exists():
        point.size = lead.transcript.path.stat().st_size
        point.ending = transcript_ending(lead.transcript.path, point.size)
    return point


def transcript_ending(path: Path, size: int) -> str:
    """A hash of what a file holds just before this size."""
    with path.open("rb") as file:
        file.seek(max(size - 4096, 0))
        return hashlib.sha256(file.read(min(size, 4096))).hexdigest()


def files_of_tree(store: Store, point: Checkpoint) -> dict[str, Entry]:
    """The files of a checkpoint of version 1, with their contents brought into this store."""
    if not point.tree:
        return {}
    keeper = Store(store.root / point.tree_folder)
    if not keeper.path_of(point.tree).exists():
        raise AgentError(EXPIRED)
    unusual_modes = {}
    with suppress(FileNotFoundError, ValueError):
        unusual_modes = json.loads((keeper.folder / "modes.json").read_bytes())
    files = {}
    for line in split_names(keeper.git("ls-tree", "-r", "-l", "-z", point.tree)):
        facts, _, name = line.partition("\t")
        octal, _, blob, size = facts.split()
        mode = int(octal, 8)
        if stat.S_ISREG(mode) and name in unusual_modes:
            mode = stat.S_IFREG | unusual_modes[name]
        if not store.path_of(blob).exists():
            store.put(keeper.get(blob))
        files[str(Path(point.tree_folder, name))] = Entry(mode, int(size), blob)
    return files
