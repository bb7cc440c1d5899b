"""What an allow rule sees through: `CI=1 pytest`, and `source .venv/bin/activate && pytest`."""

import os
import re
from pathlib import Path

from oneloop.agent.base.git import ask_git
from oneloop.agent.core.state import Agent
from oneloop.agent.core.workspace import is_inside
from oneloop.agent.permissions.files_in_commands import possible_paths
from oneloop.agent.permissions.shell import Script, is_glob, unquoted

# None of these makes a program load or run code, as PATH, PAGER or NODE_ENV would.
HARMLESS_VARIABLES = {"CI", "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "COLUMNS", "LANG", "LC_ALL"}
HARMLESS_VARIABLES |= {"TZ", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONHASHSEED"}
HARMLESS_VARIABLES |= {"RUST_BACKTRACE"}
WRITING_SECONDS = 2  # from the writing of a file to the setting of its permissions
_PLAIN_VALUE = r"[\w.-]*"  # such as C.UTF-8, and never a path
_ACTIVATE_SCRIPT = r"(.*/)?\.?venv/bin/activate"  # an edit of these asks: see guarded.py


def without_variables(words: list[str]) -> list[str]:
    """A simple command, less the harmless variables that are set in front of it."""
    for at, word in enumerate(words):
        name, sign, value = word.partition("=")
        if not (
            sign and name in HARMLESS_VARIABLES and re.fullmatch(_PLAIN_VALUE, unquoted(value))
        ):
            return words[at:]
    return words


def without_activation(agent: Agent, script: Script, commands: list[list[str]]) -> list[list[str]]:
    """Those commands of a script that need a rule, less a first that activates the user's venv.

    It is not free: it rides on the rules for the others, none of which can have run before it.
    """
    if len(commands) < 2 or len(commands[0]) != 2:
        return commands
    program, word = commands[0]
    if program not in ("source", ".") or is_glob(word):
        return commands
    if not re.fullmatch(_ACTIVATE_SCRIPT, unquoted(word)):
        return commands
    found = list(filter(os.path.exists, possible_paths(agent, script, word)))
    return commands[1:] if found and all(_is_the_users(agent, path) for path in found) else commands


def _is_the_users(agent: Agent, script: Path) -> bool:
    """Whether an activate script, and what it puts on PATH, was made here, and not by us."""
    real = script.resolve()
    folder = script.parent.resolve()
    if real.parent != folder or not re.fullmatch(_ACTIVATE_SCRIPT, str(real)):
        return False
    try:  # unlike the time of a write, that of a change cannot be set back
        changed = max(path.lstat().st_ctime for path in [folder.parent, folder, *folder.iterdir()])
        is_from_elsewhere = _was_written_elsewhere(real) or not _names_its_venv(script)
    except OSError:
        return False
    if is_from_elsewhere or changed >= agent.session.gate.started:
        return False
    was_cloned = bool(ask_git(folder, "ls-files"))
    return is_inside(agent, real) and not was_cloned


def _names_its_venv(script: Path) -> bool:
    """A venv's maker writes its full path into `activate`, so a copy names another place."""
    text = script.read_bytes() if script.is_file() else b""
    venv = script.parent.parent
    return any(os.fsencode(path) in text for path in (os.path.abspath(venv), venv.resolve()))


def _was_written_elsewhere(file: Path) -> bool:
    """An archive brings a file's time of writing, but cannot know when it will be unpacked."""
    facts = file.stat()
    return abs(facts.st_ctime - facts.st_mtime) > WRITING_SECONDS
