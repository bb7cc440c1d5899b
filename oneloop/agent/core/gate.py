"""What the gate knows: its mode, its rules and its checks. permissions/ makes the decisions."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from oneloop.agent.core.state import Agent
    from oneloop.agent.core.tool import Tool, ToolCall

MODES = ("default", "acceptEdits", "plan", "dontAsk", "bypassPermissions")
NO_CEILING = "bypassPermissions"
_FILE_RULES = {"read_file": "read", "write_file": "edit", "edit_file": "edit"}
Verdict = Literal["deny", "ask", "allow"]
Check = Callable[["Agent", "ToolCall"], None]  # it refuses a call by raising an error


@dataclass(frozen=True)
class Rule:
    """One entry in a list of permissions, such as `Bash(git status:*)` under "allow"."""

    verdict: str  # deny, ask or allow
    tool: str
    pattern: str  # "*" covers every call of the tool
    folder: Path | None = field(
        default=None, compare=False
    )  # where its paths start, if it is a project's
    built_in: bool = field(default=False, compare=False)  # bypassPermissions lifts only these

    def governs(self, tool: Tool) -> bool:
        """Whether the rule is about this tool."""
        if tool.mcp_names:
            return any(fnmatchcase(name.lower(), self.tool.lower()) for name in tool.mcp_names)
        if self.tool == "*":
            return self.verdict != "allow"
        return self._rule_name in tool.rule_names

    @cached_property
    def _rule_name(self) -> str:
        """The name that a tool must answer to. A rule that protects a file is for every tool."""
        written = self.tool.lower()
        protects = self.verdict != "allow" and self.pattern != "*"
        return _FILE_RULES.get(written, written) if protects else written


class Answer(NamedTuple):
    """One more way to say yes to a question. The user types its word, or the first letter."""

    word: str
    meaning: str
    accept: Callable[[], None]


@dataclass(eq=False, repr=False)
class Gate:
    """What decides whether a call may run. All agents in a session pass through the same one."""

    mode: str = "default"
    ceiling: str = NO_CEILING  # the mode of a schedule that is being carried out, if stricter
    rules: list[Rule] = field(default_factory=list)
    edits_allowed: bool = False  # by an "always", for this conversation
    trusted: bool = False  # whether the folder's own files may allow and run things
    bypass_forbidden_by: Path | None = None  # a file that sets disableBypassPermissionsMode
    trusts_anything: bool = False  # by --trust: also what they come to hold during the run
    git_is_free: bool = True  # false if git would run programs that the user has not trusted
    started: float = field(default_factory=time.time)  # a newer file may be the model's work
    # The phases that a call goes through, in `admit`:
    preparers: list[Check] = field(default_factory=list)  # before its input is validated
    conditions: list[Check] = field(default_factory=list)  # before the hooks, and again at the end
    checks: list[Check] = field(default_factory=list)  # after the hooks, and before any question
    # Each may add an answer to the question about a call.
    other_answers: list[Callable[[Agent, ToolCall], Answer | None]] = field(default_factory=list)
