"""Tools on demand: list those that most work never needs, and give their schemas when asked.

A schema comes as a result, and one fixed tool makes the call. So the tools of a request never
change, and neither the cache nor the thinking is lost.
"""

import json
import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.messages import Json
from oneloop.agent.base.text import one_line
from oneloop.agent.context.tokens import estimate
from oneloop.agent.core.seams import Declare, Unwrap
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.core.tool import ToolCall, tool
from oneloop.agent.loop.calls import validate

MAX_DECLARED_MCP_TOKENS = 2000  # of all servers' tools together. With more, all are listed.
LISTED_CHARS = 80  # of an MCP tool's description
_HEADING = "More tools, to read with load_tools and then run with call_tool:"
_SELDOM_NEEDED = {
    "create_task": "add to the shared task board",
    "list_tasks": "show the board",
    "claim_task": "take a task",
    "complete_task": "finish one",
    "release_task": "put one back",
    "create_worktree": "make a separate checkout",
    "remove_worktree": "remove one",
    "keep_worktree": "keep one for review",
    "spawn_teammate": "start an agent beside you",
    "send_message": "write to one",
    "request_plan": "ask one for a plan",
    "review_plan": "answer its plan",
    "request_shutdown": "end one",
    "schedule_cron": "get a prompt later, or regularly",
    "list_crons": "show schedules and the time",
    "cancel_cron": "cancel one",
}
_SENTENCE_END = r"(?<=[.!?])\s|\n\s*\n"  # as in "Finds a page. Use it when"


class Listed(dict[str, str]):
    """The tools that an agent's system prompt lists, each with its few words."""


def setup(session: Session, options: Namespace) -> None:
    """List some tools in place of declaring them, and see through the calls of call_tool."""
    seams = session.seams
    seams.guides.append(_list_tools)
    seams.declare = partial(_declare, seams.declare)
    seams.unwrap = partial(_unwrap, seams.unwrap)
    seams.keepers[load_tools.name] = _keep_schemas
    seams.finishers.append(_explain_failure)
    session.gate.preparers.append(_check_input)


# ── What the model is told ────────────────────────────────────────────────────────────────────────


def _list_tools(agent: Agent) -> str:
    """Choose the tools to list, for a system prompt that is being made."""
    listed = Listed(_worth_listing(agent) if _has_both_tools(agent) else {})
    agent.state.put(listed)
    lines = [f"{name}: {words}" for name, words in listed.items()]
    return "\n".join([_HEADING, *lines]) if lines else ""


def _has_both_tools(agent: Agent) -> bool:
    """Whether it could use a list. A deny rule, or a subagent's file, can take our tools away."""
    return {load_tools.name, call_tool.name} <= {each["name"] for each in agent.tools}


def _worth_listing(agent: Agent) -> Iterator[tuple[str, str]]:
    """Each tool that costs more to declare in every request than to load when it is needed."""
    if agent.profile.rank != "teammate":  # which lives by these
        names = [each["name"] for each in agent.tools]
        yield from ((name, _SELDOM_NEEDED[name]) for name in names if name in _SELDOM_NEEDED)
    from_servers = [each for each in agent.tools if agent.session.tools[each["name"]].mcp_names]
    if estimate(from_servers) > MAX_DECLARED_MCP_TOKENS:
        for each in from_servers:
            sentence = re.split(_SENTENCE_END, each["description"].strip())[0]
            yield each["name"], one_line(sentence, LISTED_CHARS)


def _declare(declare: Declare, agent: Agent) -> list[Json]:
    """A request's tools: those that are not listed. With no list, ours have no use."""
    left_out = agent.state[Listed] or (load_tools.name, call_tool.name)
    return [each for each in declare(agent) if each["name"] not in left_out]


@tool(harmless=True, no_effects=True, without_a_plan=True)
def load_tools(agent: Agent, names: list[str]) -> str:
    """Get the schemas of listed tools."""
    known = {each["name"]: each for each in agent.tools}
    unknown = [name for name in names if name not in known]
    if unknown or not names:
        raise ToolError(f"No tools named {unknown}. Choose from: {', '.join(agent.state[Listed])}.")
    return "\n".join(json.dumps(known[name], ensure_ascii=False) for name in dict.fromkeys(names))


def _keep_schemas(inputs: Json, result: str) -> tuple[str, str]:
    """Keep loaded schemas through summaries."""
    return f"schemas of {', '.join(inputs['names'])}", result


# ── Calling a listed tool ─────────────────────────────────────────────────────────────────────────


@tool(harmless=True, without_a_plan=True)
def call_tool(agent: Agent, name: str, input: dict[str, Any]) -> str:
    """Run a listed tool."""
    # A call that makes sense has been unwrapped, and never gets here.
    raise ToolError("Give call_tool the name of the tool to run, and that tool's own input.")


def _unwrap(unwrap: Unwrap, agent: Agent, block: Json) -> Json:
    """The call inside a call of call_tool. Nothing that judges or shows calls sees the wrapper."""
    block = unwrap(agent, block)
    if block["name"] != call_tool.name or block["input"].keys() - {"name", "input"}:
        return block
    name = block["input"].get("name")
    inputs = block["input"].get("input", {})
    if isinstance(inputs, str):  # some servers can only give an open object as text
        with suppress(ValueError):
            inputs = json.loads(inputs)
    if isinstance(name, str) and isinstance(inputs, dict):
        return block | {"name": name, "input": inputs}
    return block


def _check_input(agent: Agent, call: ToolCall) -> None:
    """Answer a wrong input with the schema, which the model may never have loaded."""
    if call.name in agent.state[Listed]:
        try:
            validate(agent, call.block)
        except ToolError as error:
            raise ToolError(f"{error}\n{load_tools(agent, [call.name])}") from error


def _explain_failure(agent: Agent, call: ToolCall, text: str, failed: bool) -> str:
    """Do the same for a server's tool. It checks its own input, so any failure may be of that."""
    if failed and call.name in agent.state[Listed] and agent.session.tools[call.name].mcp_names:
        return f"{text}\n{load_tools(agent, [call.name])}"
    return text
