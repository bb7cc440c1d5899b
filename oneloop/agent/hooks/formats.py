"""The two formats of hooks: what each is told, which of them run, and what its exits mean."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from oneloop.agent.base.messages import Json
from oneloop.agent.base.text import clip
from oneloop.agent.core.gate import Rule
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.core.tool import Tool, ToolCall
from oneloop.agent.core.translation import in_our_names
from oneloop.agent.hooks.config import Hook, Hooks, SettingsHook
from oneloop.agent.hooks.notes import HookNotes
from oneloop.agent.permissions.decide import rules_cover
from oneloop.agent.permissions.doubts import may_cover
from oneloop.agent.permissions.modes import mode_of
from oneloop.agent.permissions.rules import parse_rule
from oneloop.agent.permissions.scripts import scripts_run_by

MAX_ENV_BYTES = 100_000  # Linux refuses to start a program if one variable passes 128 KB


@dataclass(eq=False, repr=False)
class Occasion:
    """One event, for which hooks may run."""

    agent: Agent
    name: str  # such as PreToolUse
    facts: Json  # what is particular to this event
    call: ToolCall | None = None

    @property
    def notes(self) -> list[str]:
        """Where its notes wait for the model: with the call, if it is about one."""
        return self.call.notes if self.call else self.agent.state[HookNotes]


class HookFormat(NamedTuple):
    """How the hooks in one kind of file are spoken to, and what their answers mean."""

    event: Callable[[Occasion], Json]  # what they read on stdin
    batches: Callable[[Occasion, Json], list[list[Hook]]]  # which run, and which of them together
    place: Callable[[Agent, Hook, Json], tuple[Path, Json]]  # its folder and its variables
    blocks: Callable[[int], bool]  # whether a hook that ends with this status objects
    answers_in_json: bool = False


# ── .hooks.json ───────────────────────────────────────────────────────────────────────────────────


def own_event(occasion: Occasion) -> Json:
    """What a hook reads on stdin."""
    agent = occasion.agent
    is_a_command = occasion.call and agent.session.tools[occasion.call.name].shell
    event = {
        "hook_event_name": occasion.name,
        "session_id": agent.session.id,
        "agent_id": agent.name,
        "cwd": str(agent.folder if is_a_command else agent.workspace),
        "permission_mode": mode_of(agent),
    }
    if occasion.call:
        event |= call_fields(occasion.call.block)
    return event | occasion.facts


def call_fields(call: Json) -> Json:
    """The part of an event that describes a call."""
    return {"tool_name": call["name"], "tool_input": call["input"], "tool_use_id": call["id"]}


def hook_variables(event: Json) -> Json:
    """The event again as variables, for one-line shell hooks. Stdin always has the whole of it."""
    inputs = event.get("tool_input", {})
    output = event.get("tool_response", "")
    short = {key: clip(v, 2000) if isinstance(v, str) else v for key, v in inputs.items()}
    choices = {  # longest first
        "HOOK_TOOL_INPUT": [json.dumps(each, ensure_ascii=False) for each in (inputs, short, {})],
        "HOOK_TOOL_OUTPUT": [text.replace("\0", "") for text in (output, clip(output, 20_000))],
    }
    env = {"HOOK_EVENT": event["hook_event_name"], "HOOK_TOOL_NAME": event.get("tool_name", "")}
    for name, texts in choices.items():
        values = [text.encode(errors="replace") for text in texts]
        env[name] = next(value for value in values if len(value) <= MAX_ENV_BYTES).decode()
        if len(values[0]) > MAX_ENV_BYTES:
            env["HOOK_TRUNCATED"] = "1"
    return env


def _own_batches(occasion: Occasion, event: Json) -> list[list[Hook]]:
    """The matching hooks of .hooks.json, one at a time. A summary is no event of theirs."""
    if event.get("source") == "compact":
        return []
    session = occasion.agent.session
    hooks = session.state[Hooks].own.get(event["hook_event_name"], [])
    return [
        [hook] for hook in hooks if not occasion.call or _is_for(session, hook, event["tool_name"])
    ]


def _is_for(session: Session, hook: Hook, subject: str) -> bool:
    """Whether a hook's matcher takes a subject. One of our tools answers to its other names too."""
    tool = session.tools.get(subject)
    return hook.matches(subject, tool.rule_names if tool else ())


def _own_folder(agent: Agent, hook: Hook) -> Path:
    """A hook follows its agent to a worktree, to check the right code, if its script is there."""
    if agent.workspace == agent.session.start:
        return hook.folder
    there = agent.workspace / hook.folder.relative_to(agent.session.root)
    needed = [there, *scripts_run_by(hook.command, there, agent.workspace)]
    return there if all(map(os.path.exists, needed)) else hook.folder


OWN_HOOKS = HookFormat(
    event=own_event,
    batches=_own_batches,
    place=lambda agent, hook, event: (_own_folder(agent, hook), hook_variables(event)),
    blocks=lambda status: status != 0,
)


# ── Claude Code's settings files ──────────────────────────────────────────────────────────────────


def claude_event(occasion: Occasion) -> Json:
    """What a hook reads on stdin, in Claude Code's names."""
    agent = occasion.agent
    session = agent.session
    event = own_event(occasion)
    transcript = f".agent/sessions/{session.id}.jsonl"
    event["transcript_path"] = str(session.keeper_of(transcript) / transcript)
    if agent.is_lead:
        del event["agent_id"]
    else:
        event["agent_type"] = agent.profile.kind or "general-purpose"
    if occasion.call:
        event |= as_claude_call(agent, occasion.call.block)
    if event.pop("is_error", False) or (occasion.call and occasion.call.command_failed):
        event |= {"hook_event_name": "PostToolUseFailure", "error": event.pop("tool_response")}
    elif occasion.name == "PostToolUse" and event["tool_name"] == "Bash":
        output = event["tool_response"]
        event["tool_response"] = {"stdout": output, "stderr": "", "interrupted": False}
    return event


def _claude_batches(occasion: Occasion, event: Json) -> list[list[Hook]]:
    """The matching hooks of the settings files, all at once. A repeated command runs once."""
    session = occasion.agent.session
    name = event["hook_event_name"]
    keys = ["tool_name", "source", "trigger", "reason", "notification_type"]
    if name == "SubagentStop":
        keys = ["agent_type"]
    subjects = [event[key] for key in keys if key in event]
    if subjects == ["Agent"]:
        subjects.append("Task")  # its former name
    chosen = {}
    for hook in session.state[Hooks].claude.get(name, []):
        matches = not subjects or any(_is_for(session, hook, each) for each in subjects)
        if matches and _condition_holds(occasion, hook):
            chosen[hook.command, hook.folder] = hook
    return [list(chosen.values())] if chosen else []


def _condition_holds(occasion: Occasion, hook: Hook) -> bool:
    """Whether a hook's `if` rule covers the call, or any part of it."""
    if not isinstance(hook, SettingsHook) or not hook.condition or not occasion.call:
        return True
    return _rule_covers(occasion, parse_rule("ask", hook.condition, "a hook's `if`"))


def may_approve(occasion: Occasion, hook: Hook) -> bool:
    """A hook can approve a call if we know all its fields, and its `if` covers the whole call."""
    if not isinstance(hook, SettingsHook):
        return True
    if hook.condition and not _rule_covers(occasion, parse_rule("allow", hook.condition, "`if`")):
        return False
    return hook.understood


def _rule_covers(occasion: Occasion, rule: Rule) -> bool:
    """Whether one rule covers the call as it now stands, which another hook may have rewritten."""
    call = occasion.call
    if not call or not rule.governs(occasion.agent.session.tools[call.name]):
        return False
    current = replace(call, inputs=call.block["input"])
    if rule.verdict != "allow" and occasion.agent.session.tools[call.name].shell:
        is_unclear = may_cover(rule, current.inputs["command"])  # then the hook can look for itself
        return is_unclear or rules_cover(occasion.agent, [rule], rule.verdict, current)
    return rules_cover(occasion.agent, [rule], rule.verdict, current)


def _claude_place(agent: Agent, hook: Hook, event: Json) -> tuple[Path, Json]:
    """A hook runs in the folder that its settings are for, or follows its agent to a worktree."""
    folder = hook.folder if agent.workspace == agent.session.start else agent.workspace
    return folder, {"CLAUDE_PROJECT_DIR": str(hook.folder)}


CLAUDE_HOOKS = HookFormat(
    event=claude_event,
    batches=_claude_batches,
    place=_claude_place,
    blocks=lambda status: status == 2,
    answers_in_json=True,
)


def as_claude_call(agent: Agent, call: Json) -> Json:
    """A call's fields, with Claude Code's names and units."""
    tool = agent.session.tools.get(call["name"])
    if not tool or not tool.alias:
        return call_fields(call)
    inputs = {tool.claude_inputs.get(key, key): value for key, value in call["input"].items()}
    if tool.takes_one_file and isinstance(inputs.get("file_path"), str):
        inputs["file_path"] = os.path.abspath(agent.workspace / inputs["file_path"])
    if tool.shell and inputs.get("timeout"):
        inputs["timeout"] = round(float(inputs["timeout"]) * 1000)
    return call_fields(call) | {"tool_name": tool.alias, "tool_input": inputs}


def from_claude_inputs(tool: Tool, inputs: Json) -> Json:
    """An input that a hook wrote with Claude Code's names and units, in ours."""
    if not tool.alias:
        return inputs
    inputs = in_our_names(tool, inputs)
    if tool.shell and inputs.get("timeout"):
        inputs["timeout"] /= 1000
    return {key: value for key, value in inputs.items() if key in tool.input_names}
