"""Making `cd` last. Each command has a new shell, so one that may move reports where it ends.

The report travels in the command's own output, and is cut out of it. That takes no process and no
file, and needs no way out of a sandbox. Only a `cd` in the command's own text is followed.
"""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.messages import text_of
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.permissions.files_in_commands import moves_in, starts_anywhere

# Such as `cd "my app" &&`, unless the rest uses $_, which our report would change.
_OPENING_CD = r"""(?s)cd (?:[\w./~@+-]|"[^"$`\\]*"|'[^']*')+ *&&(?!.*\$\{?_)"""
_STARTS_IN = "Commands now start in"


@dataclass(eq=False, repr=False)
class Trip:
    """One command: the folder that it starts in, and the one that it ends in."""

    start: Path = Path()
    end: str = ""
    added: str = ""  # to its line, so that it reports
    mark: str = field(default_factory=lambda: secrets.token_hex(4))

    def reporting(self, line: str) -> str:
        """The line with a report added. That adds no line, so errors keep their numbers."""
        moves = moves_in(line)
        if not moves:
            return line
        report = rf'builtin printf "\0%s\0" "{self.mark}${{PWD-}}"'
        opening = re.match(_OPENING_CD, line)
        if opening and moves == 1:  # it reports at once, so even a command that is killed has moved
            self.added = f" {{ ((BASH_SUBSHELL)) || {report}; }} &&"
            return opening[0] + self.added + line[opening.end() :]
        # It uses a copy of stdout, which the command may redirect, and hides from `set -x`.
        self.added = f"exec 87>&1; trap '{{ {report} >&87 || :; }} 2>/dev/null' EXIT; "
        return self.added + line

    def read(self, output: str) -> str:
        """Take the report out of some output, and our words out of a syntax error."""
        if not self.added:
            return output
        report = re.compile(f"\0{self.mark}([^\0]*)\0")
        for found in report.finditer(output):
            self.end = found[1]
        return report.sub("", output).replace(self.added, "")


@dataclass(eq=False, repr=False)
class _Told:
    """What the model knows of its folder."""

    folder: Path | None = None
    sent_back: str = ""  # why it is in the workspace again, until it has heard that


def launch_reporting(agent: Agent, call: ToolCall, line: str) -> AbstractContextManager[str]:
    """The shell line for a command. One that is meant for the background moves nobody."""
    is_a_job = call.inputs.get("run_in_background") or call.inputs.get("service")
    return nullcontext(line if is_a_job else call.state[Trip].reporting(line))


def follow_trip(agent: Agent, trip: Trip) -> None:
    """Move an agent to where the command that it waited for has ended."""
    if trip.end:
        folder = Path(os.path.realpath(trip.end))
        if folder.is_relative_to(agent.workspace):
            agent.context.folder = (agent.workspace, folder)
            agent.context.state[_Told].sent_back = ""
        else:
            _send_back(agent, "A command ended outside the workspace")
    elif "trap" in trip.added:  # it was killed, used `exec`, or set a trap of its own
        _send_back(agent, "A command's shell did not say where it ended")


def _send_back(agent: Agent, reason: str) -> None:
    """Return to the workspace, against what the model expects."""
    agent.context.folder = None
    agent.context.state[_Told].sent_back = reason


def _look_again(agent: Agent) -> None:
    """Leave a folder that is gone or has become a link, and forget one of another workspace."""
    folder = agent.folder
    if folder == agent.workspace:
        agent.context.folder = None
    elif os.path.realpath(folder) != str(folder) or not os.path.isdir(f"{folder}/."):
        _send_back(agent, f"{folder} is gone")


def check_folder(agent: Agent, call: ToolCall) -> None:
    """No command runs in a folder that it was not written for: `cd /tmp/x`, and then `rm *`."""
    _look_again(agent)
    reason = agent.context.state[_Told].sent_back
    is_a_command = agent.session.tools[call.name].shell
    if reason and is_a_command and not starts_anywhere(call.inputs["command"]):
        raise ToolError(f"Not run. {reason}, so this would have run in {agent.workspace}.")


def folder_news(agent: Agent) -> str:
    """Tell the model where its commands start, if it may believe otherwise."""
    _look_again(agent)
    told = agent.context.state[_Told]
    if told.folder is None:  # the history is new, resumed or rewound
        has_moved = any(_STARTS_IN in text_of(entry) for entry in agent.messages)
    else:
        has_moved = told.folder != agent.folder
    agent.context.state.put(_Told(agent.folder))
    return _reminder(agent, told.sent_back) if has_moved or told.sent_back else ""


def folder_recap(agent: Agent) -> str:
    """What a summary must not lose."""
    return _reminder(agent) if agent.folder != agent.workspace else ""


def _reminder(agent: Agent, reason: str = "") -> str:
    """Where commands start, in words for the model."""
    text = f"{_STARTS_IN} {agent.folder}."
    if reason:
        text = f"{reason}. {text}"
    if agent.folder != agent.workspace:
        text += " File tools still take paths from the workspace."
    return f"<reminder>{text}</reminder>".encode(errors="replace").decode()


@contextmanager
def from_the_workspace(agent: Agent) -> Iterator[None]:
    """For a command that the model did not write. It starts in the workspace, and moves nobody."""
    context = agent.context
    folder = context.folder
    told = context.state[_Told]
    context.folder = None
    context.state.put(replace(told, sent_back=""))
    try:
        yield
    finally:
        context.folder = folder
        context.state.put(told)
