"""The one decision on whether a folder's files may run and allow things, and its record.

A terminal, a headless run and `ship` differ only in whether there is somebody to ask.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oneloop.agent.base.env import config_folder
from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.files import fingerprint, write_atomic
from oneloop.agent.base.text import one_line

WITHOUT = "without its hooks, MCP servers, allow rules and schedules"


class Power(NamedTuple):
    """One thing that a folder's files would do. An answer is stored under its folder and words."""

    folder: Path
    words: str
    guards: bool = False  # it can block something, so to go on without it would not be safe
    scripts: tuple[Path, ...] = ()  # the folder's own files that it runs


def decide_trust(
    powers: list[Power], ask: Callable[[str], str] | None, tell: Callable[[str], None]
) -> bool:
    """Whether the folder is trusted, where no flag has said so. `ask` is None with nobody there."""
    new = [power for power in powers if not is_marked(power)]
    if not new:
        return True
    if ask:
        return _ask_about(new, ask, tell)
    unanswered = [power for power in new if not _mark_file(power, "refused").exists()]
    guards = [power for power in powers if power.guards]
    if unanswered and guards:
        raise AgentError(
            f"This folder is not trusted to {one_line(unanswered[0].words)}\n"
            "To go on without its hooks would drop one that can block. "
            "Pass --trust to use its files, or --untrusted to do without them."
        )
    tell(f"This folder is not trusted. Going on {WITHOUT}; --trust uses them.")
    return False


def _ask_about(new: list[Power], ask: Callable[[str], str], tell: Callable[[str], None]) -> bool:
    """Put the new powers to the user, and record the answer."""
    lines = []
    for folder in dict.fromkeys(power.folder for power in new):
        lines.append(f"The files in {folder} would:")
        lines += [f"  {_describe(power)}" for power in new if power.folder == folder]
    answer = ask("\n".join([*lines, "Do you trust this folder? (y/n)"]))
    agreed = answer.lower() in ("y", "yes")
    for power in new:
        if agreed:
            mark(power)
        else:
            with suppress(OSError):  # then a headless run stops to ask, which is safe too
                write_atomic(_mark_file(power, "refused"), "")
    if not agreed:
        tell(f"Going on {WITHOUT}.")
    return agreed


def _describe(power: Power) -> str:
    """A power on one line, so that its text cannot pose as the rest of the question."""
    changed = " (its script has changed)" if _mark_file(power).exists() else ""
    return power.words.replace("\n", "\\n") + changed


def is_marked(power: Power) -> bool:
    """Whether the user has agreed to this, with its scripts as they are now."""
    path = _mark_file(power)
    if not path.exists():
        return False
    if power.scripts and not path.read_bytes():  # a mark of version 1 is for the scripts of today
        with suppress(OSError):
            mark(power)
        return True
    return path.read_bytes() in (b"", _digest(power).encode())


def mark(power: Power) -> None:
    """Remember that the user has agreed to this."""
    write_atomic(_mark_file(power), _digest(power))
    _mark_file(power, "refused").unlink(missing_ok=True)


def _digest(power: Power) -> str:
    """What a mark holds: a hash of the power's scripts, if it has any."""
    prints = b"".join(fingerprint(script) + b"\0" for script in power.scripts)
    return hashlib.sha256(prints).hexdigest() if power.scripts else ""


def _mark_file(power: Power, answer: str = "trusted") -> Path:
    """The file that stands for one answer. Its name is a hash, as the words can hold a token."""
    digest = hashlib.sha256(ascii((str(power.folder), power.words)).encode()).hexdigest()
    return config_folder() / answer / digest
