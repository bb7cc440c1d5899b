"""Loading one file of instructions, and the files that it imports with `@path`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from oneloop.agent.base.files import read_document
from oneloop.agent.core.state import Agent
from oneloop.agent.permissions.policy import may_read

MAX_IMPORT_HOPS = 4
# `@docs/a.md` or `@my\ notes.md`, without a full stop after it.
MENTION = re.compile(r"(?<!\S)@((?:\\ |\S)*[^\s.,;:)])")
_CODE = r"(?s)```.*?```|~~~.*?~~~|`[^`\n]*`"


def load_file(
    agent: Agent,
    path: Path,
    parts: dict[str, str],
    within: Path | None = None,
    own: bool = False,
    imports: bool = True,
) -> None:
    """Add a file, then what it imports. Each is loaded once, under its real name."""
    session = agent.session
    depths: dict[str, int] = {}  # the fewest hops by which each file has been reached

    def load(path: Path, depth: int) -> None:
        name = name_from(session.start, path, session.root)
        if name in depths and depths[name] <= depth:
            return
        depths[name] = depth
        if depth > MAX_IMPORT_HOPS:
            return
        try:
            if name not in parts:
                check_readable(agent, path, within, own)
                parts[name] = read_document(path)
        except (OSError, ValueError, RuntimeError) as error:
            return session.warn_once(f"skipped {path}: {error}")
        for imported in _imports_of(path, parts[name]) if imports else []:
            load(imported, depth + 1)

    load(path, 0)
    for name, depth in depths.items():
        if depth > MAX_IMPORT_HOPS and name not in parts:
            session.warn_once(f"skipped {name}: imports stop after {MAX_IMPORT_HOPS} hops.")


def _imports_of(path: Path, text: str) -> Iterator[Path]:
    """The files that a text imports. `@someone` is none, but a missing `@a.md` was meant as one."""
    for mention in MENTION.findall(re.sub(_CODE, "", text)):
        name = re.sub(r"(?<=\.md)#.*", "", mention).replace("\\ ", " ")  # less a heading
        imported = path.parent / os.path.expanduser(name)
        if os.path.isfile(imported) or (name.endswith(".md") and "\0" not in name):
            yield imported


def check_readable(agent: Agent, path: Path, within: Path | None, own: bool) -> None:
    """Raise a ValueError that says why instructions may not bring in this file.

    The user's `own` may bring any. Others may bring the project's, and Markdown from `within`.
    """
    if not os.path.exists(path):
        raise ValueError("it does not exist")
    real = path.resolve()
    is_near = within and real.is_relative_to(within) and real.suffix.lower() == ".md"
    if not (own or is_near or real.is_relative_to(agent.session.root)):
        raise ValueError("it is outside the project")
    if not may_read(agent, path):
        raise ValueError("a rule keeps it private")


def name_from(folder: Path, path: Path, root: Path) -> str:
    """A file's real name, as one who works in this folder must write it."""
    real = os.path.realpath(path)
    return os.path.relpath(real, folder) if Path(real).is_relative_to(root) else real
