"""From a call as the model wrote it to the call that it means.

A model may use the inputs that it knows from Claude Code, and an extension may let it wrap one call
in another. The history keeps what was written. All else gets its calls from `calls_in`.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.messages import Json, blocks_of
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import Tool

# Claude Code's timeouts are in milliseconds. Whole thousands from here up are taken for those.
LEAST_MILLISECONDS = 5000
# By tool: more of Claude Code's names for our inputs, beyond the trait `claude_inputs`.
_OTHER_NAMES = {
    "grep": {"-C": "context"},
    "load_skill": {"skill": "name"},
    **{name: {"taskId": "task_id"} for name in ("claim_task", "complete_task", "release_task")},
}
# By tool: its inputs in Claude Code that a call can do without.
_IGNORED = {
    "bash": {"description"},
    "grep": {"-n", "head_limit"},
    "task": {"description", "model"},
    "create_task": {"activeForm"},
    "web_fetch": {"prompt"},
}
_WILDCARD = r"[*?\[\]]"  # as in the folder app/[id]


def calls_in(agent: Agent, entry: Json) -> list[Json]:
    """The calls in a reply or a message, as they are meant."""
    return [as_meant(agent, block) for block in blocks_of(entry, "tool_use")]


def as_meant(agent: Agent, block: Json) -> Json:
    """A call, unwrapped and in our names and units. What makes no sense is left for `validate`."""
    block = agent.session.seams.unwrap(agent, block)
    tool = agent.session.tools.get(block["name"])
    if tool:
        with suppress(ToolError):
            inputs = in_our_names(tool, block["input"], agent.workspace)
            if tool.shell and _is_in_milliseconds(inputs.get("timeout")):
                inputs["timeout"] = int(inputs["timeout"]) // 1000
            return block | {"input": inputs}
    return block


def _is_in_milliseconds(timeout: Any) -> bool:
    """Whether a timeout is such as 120000, and not such as 120 or 7200. It may be in quotes."""
    if isinstance(timeout, str) and timeout.isdecimal():
        timeout = float(timeout)
    return isinstance(timeout, int | float) and timeout >= LEAST_MILLISECONDS and not timeout % 1000


def in_our_names(tool: Tool, written: Json, workspace: Path = Path()) -> Json:
    """An input without Claude Code's names, or a ToolError if it contradicts itself."""
    declared = tool.schema.get("properties", {})
    inputs: Json = {}
    sources: dict[str, str] = {}
    for key, given in written.items():
        meaning = {key: given} if key in declared else _meaning(tool, key, given)
        for name, value in meaning.items():
            if inputs.setdefault(name, value) != value:
                raise ToolError(f"{sources[name]} and {key} are one input, and differ. Give one.")
            sources[name] = key
    if tool.name == "grep" and "-i" not in declared:
        _fold_flags(inputs)
    if tool.name == "glob" and "path" not in declared:
        _fold_folder(inputs, workspace)
    return inputs


def _meaning(tool: Tool, key: str, value: Any) -> Json:
    """What stands in our names for one input that the tool does not declare."""
    if key in _IGNORED.get(tool.name, ()):
        return {}
    if (tool.name, key) == ("grep", "output_mode"):
        if value not in ("content", "files_with_matches"):
            raise ToolError("output_mode is content or files_with_matches. To count, use grep -c.")
        return {"files_only": value == "files_with_matches"}
    if (tool.name, key) == ("schedule_cron", "durable"):
        if value is not True:
            raise ToolError("Every schedule is durable. Leave that out, and cancel it when done.")
        return {}
    names = {theirs: ours for ours, theirs in tool.claude_inputs.items()}
    return {(names | _OTHER_NAMES.get(tool.name, {})).get(key, key): value}


def _fold_flags(inputs: Json) -> None:
    """Put Grep's -i into the pattern, and its -A and -B into the context on both sides."""
    has_flag = isinstance(inputs.get("-i"), bool) and isinstance(inputs.get("pattern"), str)
    if has_flag and inputs.pop("-i"):
        inputs["pattern"] = f"(?i){inputs['pattern']}"
    sides = [key for key in ("-A", "-B", "context") if isinstance(inputs.get(key), int)]
    if sides and ("context" in sides or "context" not in inputs):
        inputs["context"] = max(inputs.pop(key) for key in sides)


def _fold_folder(inputs: Json, workspace: Path) -> None:
    """Put Glob's path before the pattern. With no slash, that matches at any depth."""
    pattern = inputs.get("pattern")
    if isinstance(pattern, str) and isinstance(inputs.get("path"), str):
        folder = Path(inputs.pop("path"))
        if folder.is_relative_to(workspace):
            folder = folder.relative_to(workspace)
        if folder.parts:
            below = pattern if "/" in pattern else f"**/{pattern}"
            inputs["pattern"] = os.path.join(re.sub(_WILDCARD, r"\\\g<0>", str(folder)), below)
