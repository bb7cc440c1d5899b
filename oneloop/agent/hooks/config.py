"""Reading hooks: ours from .hooks.json, and Claude Code's from its settings files."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field, PrivateAttr, field_validator

from oneloop.agent.base.schemas import FileModel, read_json
from oneloop.agent.core.state import Session
from oneloop.agent.core.unsupported import unsupported
from oneloop.agent.permissions.mistakes import check_keys
from oneloop.agent.permissions.modes import folded
from oneloop.agent.permissions.rules import parse_rule
from oneloop.agent.permissions.settings import (
    Settings,
    folder_of_settings,
    managed_files,
    trusted_settings,
)

HOOK_SECONDS = 60  # in .hooks.json
SETTINGS_HOOK_SECONDS = 600
PROMPT_HOOK_SECONDS = 30  # for UserPromptSubmit, in a settings file
HookEvent = Literal["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
CLAUDE_EVENTS = {
    *get_args(HookEvent),
    "PostToolUseFailure",
    "SubagentStop",
    "PreCompact",
    "SessionEnd",
    "Notification",
}


class Hook(FileModel, extra="forbid"):
    """A shell command that runs on an event, and the tools that it is for."""

    command: str = Field(min_length=1)
    matcher: str = ""
    timeout: float = Field(default=HOOK_SECONDS, gt=0)

    _folder: Path = PrivateAttr(default=Path())

    @property
    def folder(self) -> Path:
        """The folder whose file has this hook, or the project's root for one of the user's."""
        return self._folder

    def matches(self, name: str, other_names: Iterable[str] = ()) -> bool:
        """A matcher is for all tools, or is a list of exact names, or else is a regex."""
        if self.matcher.strip() in ("", "*"):
            return True
        if re.fullmatch(r"[\w\s|,-]+", self.matcher):
            words = re.split(r"[\s|,]+", self.matcher.lower())
            return not {name.lower(), *other_names}.isdisjoint(words)
        others = [name, *other_names]
        in_any_case = any(re.match(self.matcher, other, re.IGNORECASE) for other in others)
        return in_any_case or bool(re.search(self.matcher, name))

    @field_validator("matcher")
    @classmethod
    def compiles(cls, matcher: str) -> str:
        try:
            re.compile("" if matcher.strip() == "*" else matcher)
        except re.error as error:
            raise ValueError(f"not a list of names or a regex ({error})") from error
        return matcher


class HookFile(FileModel, extra="forbid"):
    """The shape of .hooks.json."""

    hooks: dict[HookEvent, list[Hook]] = Field(default={})


class SettingsHook(Hook):
    """A hook from a settings file, which can have a condition."""

    condition: str = ""  # a permission rule
    understood: bool = True  # false if it has a field that we do not know
    can_run: bool = True  # false for a guard of another type, whose calls go to the user


class ClaudeHook(FileModel):
    """One hook, as a settings file has it."""

    type: str = "command"
    command: str = ""
    timeout: float = Field(default=0, ge=0)
    args: list[str] | None = None  # with these, `command` is a program, and no shell reads it
    condition: str = Field(default="", alias="if")


class HookGroup(Hook, extra="allow"):
    """Hooks in a settings file that share a matcher."""

    command: str = ""
    hooks: list[ClaudeHook]


class ClaudeSettings(Settings):
    """All that we read of a settings file."""

    hooks: dict[str, list[HookGroup]] = Field(default={})
    disableAllHooks: bool = False
    disableSkillShellExecution: bool = False
    disabledMcpjsonServers: list[str] = Field(default=[])


@dataclass(eq=False, repr=False)
class Hooks:
    """A session's hooks, by format and event."""

    own: dict[str, list[Hook]] = field(default_factory=dict)
    claude: dict[str, list[Hook]] = field(default_factory=dict)


def load_hooks(session: Session) -> None:
    """Load the hooks of the files that may have a say."""
    hooks = session.state[Hooks]
    if session.gate.trusted:
        for folder in session.project_folders:
            for event, hook in own_hooks(folder):
                hooks.own.setdefault(event, []).append(hook)
    paths = trusted_settings(session)
    if any(read_json(path, ClaudeSettings).disableAllHooks for path in paths):
        paths = managed_files()  # whose hooks are not a user's or a project's to turn off
    for path in paths:
        for event, hook in settings_hooks(session, path):
            hooks.claude.setdefault(event, []).append(hook)


def own_hooks(folder: Path) -> list[tuple[str, Hook]]:
    """The hooks of a folder's .hooks.json, each with its event."""
    found: list[tuple[str, Hook]] = []
    for event, hooks in read_json(folder / ".hooks.json", HookFile).hooks.items():
        for hook in hooks:
            hook._folder = folder
            found.append((event, hook))
    return found


def settings_hooks(session: Session, path: Path) -> list[tuple[str, SettingsHook]]:
    """A settings file's hooks, each with its event. What else we cannot use is warned of."""
    settings = read_json(path, ClaudeSettings)
    ignored = {*(settings.model_extra or ()), *(settings.permissions.model_extra or ())}
    found = []
    events = {folded(event): event for event in CLAUDE_EVENTS}
    for written, groups in settings.hooks.items():
        event = events.get(folded(written), written)
        if event not in CLAUDE_EVENTS:
            check_keys(path, {written: groups})
        for group, hook in ((each, hook) for each in groups for hook in each.hooks):
            ignored |= {
                f"`{key}` in a hook" for key in (hook.model_extra or {}) | (group.model_extra or {})
            }
            if event not in CLAUDE_EVENTS or hook.type.lower() != "command":
                ignored.add(f"{event} hooks of type {hook.type}")
            elif not hook.command:
                ignored.add(f"{event} hooks with no command")
            else:
                found.append((event, _as_our_hook(path, event, group, hook)))
                continue
            if event == "PreToolUse":
                found.append((event, _stand_in(group, hook)))
    for _, each in found:
        each._folder = folder_of_settings(session, path) or session.root
    unsupported(session, path, ignored - {"$schema", "model", "effortLevel"})
    return found


def _stand_in(group: HookGroup, hook: ClaudeHook) -> SettingsHook:
    """What takes the place of a guard that we cannot run, so that its calls do not just pass."""
    name = f"of type {hook.type}"
    return SettingsHook(
        command=name, matcher=group.matcher, condition=hook.condition, can_run=False
    )


def _as_our_hook(path: Path, event: str, group: HookGroup, hook: ClaudeHook) -> SettingsHook:
    """One hook of a settings file, in the form that the runner takes."""
    command = hook.command
    if hook.args is not None:
        command = shlex.join(["exec", hook.command, *hook.args])
        command = re.sub(r"\$\{CLAUDE_PROJECT_DIR\}", "'\"$CLAUDE_PROJECT_DIR\"'", command)
    if hook.condition:
        parse_rule("ask", hook.condition, path)  # so that a mistake stops the start
    usual_seconds = PROMPT_HOOK_SECONDS if event == "UserPromptSubmit" else SETTINGS_HOOK_SECONDS
    return SettingsHook(
        command=command,
        matcher=group.matcher,
        timeout=hook.timeout or usual_seconds,
        condition=hook.condition,
        understood=not hook.model_extra and not group.model_extra,
    )
