"""Counting a file as read when a command has printed all of it."""

from contextlib import suppress
from io import StringIO
from pathlib import Path

from oneloop.agent.base.files import fingerprint
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.permissions.files_in_commands import possible_paths
from oneloop.agent.permissions.shell import read_command
from oneloop.agent.tools.seen import Page, note_read
from oneloop.agent.tools.shell_folder import Trip

_PRINTERS = {"cat", "head", "tail", "sed", "nl"}  # as in `sed -n 1,200p short.py`


def note_printed_files(agent: Agent, call: ToolCall, text: str, failed: bool) -> str:
    """A file that was shown whole counts as read. Or replacing it would cost two rounds."""
    if agent.session.tools[call.name].shell and not call.job_id:
        script = read_command(call.inputs["command"])
        printing = [words for words in script.commands if words and words[0] in _PRINTERS]
        names = [word for words in printing for word in words[1:]]
        for name in names:
            for path in possible_paths(agent, script, name, call.state[Trip].start):
                with suppress(OSError, ValueError):
                    _note_if_whole(agent, path.resolve(), text)
    return text


def _note_if_whole(agent: Agent, path: Path, output: str) -> None:
    """Compare the file as it is now, since the command may have gone on to change it."""
    if path.is_file() and path.stat().st_size <= len(output.encode()):
        before = fingerprint(path)
        text = path.read_bytes().decode()
        for shown in (text, _numbered(text)):
            if text.strip() and f"\n{shown}" in f"\n{output}":
                note_read(agent, path, before, Page(shown))


def _numbered(text: str) -> str:
    """A text as `cat -n` and `nl -ba` print it."""
    lines = StringIO(text, newline="\n")
    return "".join(f"{number:6}\t{line}" for number, line in enumerate(lines, 1))
