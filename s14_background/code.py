# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "anthropic",
#     "python-dotenv",
#     "pydantic",
#     "pathspec",
#     "regex",
#     "tree-sitter",
#     "tree-sitter-bash",
#     "pyyaml",
#     "filelock",
#     "prompt_toolkit",
# ]
# ///
"""One Loop, s14: slow commands go on while the agent does something else."""

from __future__ import annotations

import sys

if __name__ == "__main__" and not sys.flags.safe_path:
    del sys.path[0]  # or this file hides the standard `code` module, which breakpoint() needs

import argparse
import asyncio
import atexit
import bisect
import difflib
import fcntl
import gc
import hashlib
import inspect
import io
import json
import math
import os
import random
import re
import secrets
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
import textwrap
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from dataclasses import astuple, dataclass, field
from fnmatch import fnmatchcase, translate
from functools import cache, lru_cache, partial
from glob import iglob
from itertools import chain, count, islice, pairwise, zip_longest
from pathlib import Path
from queue import Empty, SimpleQueue
from subprocess import DEVNULL
from typing import IO, Annotated, Any, Literal, TypeVar, overload

import anthropic
import pathspec
import tree_sitter
import tree_sitter_bash
from dotenv import dotenv_values
from dotenv.parser import parse_stream
from filelock import FileLock, Timeout
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema

Json = dict[str, Any]


# ── The loop ──────────────────────────────────────────────────────────────────────────────────────


def agent_loop(agent: Agent) -> str:
    """Ask the model, run the tools that it calls, and go round until it answers in words."""
    while True:
        check_limits(agent)
        deliver_news(agent)
        prepare_context(agent)
        reply = call_model(agent)
        agent.add("assistant", reply["content"])
        if blocks_of(reply, "tool_use"):
            agent.add("user", run_calls(agent, reply))  # the write-back
        elif reply["unfinished"]:
            agent.add("user", GO_ON)
        elif objection := stop_hooks(agent, reply["answer"]):
            agent.add("user", objection)
        else:
            return str(reply["answer"])


def standard_news() -> list[NewsSource]:
    """The sources of news, in the order in which they are asked before each request."""
    # A source returns its text or, if a crash must not lose that, adds it to the history itself.
    # None of them wakes an idle agent: has_news does.
    return [
        answer_questions,
        deliver_mail,
        todo_reminder,
        job_results,
    ]


def deliver_news(agent: Agent) -> None:
    """Append each source's news. A change to earlier messages would void the model's thinking."""
    for source in agent.session.news:
        agent.add("user", source(agent) or "")


@dataclass
class Turn:
    """What is counted from one prompt to its answer, and then forgotten."""

    objections: int = 0  # by Stop hooks
    rounds: int = 0
    refused: list[Json] = field(default_factory=list)  # calls that the gate turned away
    new_tasks: set[str] = field(default_factory=set)  # the ids of those that the agent created
    cuts: int = 0  # replies in a row that the length limit cut off
    answer: str = ""  # the text of those replies, joined


def take_turn(agent: Agent, prompt: str) -> str:
    """Start a turn, and run the loop to its answer. With no prompt, news has woken the agent."""
    agent.turn = Turn()
    if prompt:
        agent.add("user", prompt + prompt_hooks(agent, prompt))
        _keep_request(agent, prompt)
    return agent_loop(agent)


def run_task(lead: Agent, prompt: str) -> str:
    """Take a turn that lasts until no more news can come."""
    answer = take_turn(lead, prompt)
    while wait_for_news(lead):
        answer = agent_loop(lead)
    return answer


# ── The agent ─────────────────────────────────────────────────────────────────────────────────────


@dataclass
class Session:
    """What every agent in this process shares."""

    root: Path
    cleanup: ExitStack
    client: anthropic.Anthropic
    model: str = field(default_factory=lambda: setting("MODEL_ID") or DEFAULT_MODEL)
    bash_timeout: float = field(default_factory=lambda: number_setting("AGENT_BASH_TIMEOUT", 120))
    gate: Gate = field(default_factory=lambda: Gate())
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    hooks: dict[Event, list[Hook]] = field(default_factory=dict)
    news: list[NewsSource] = field(default_factory=standard_news)
    skills: SkillLoader = field(init=False)
    token_limit: int = field(init=False)
    team: dict[str, Teammate] = field(default_factory=dict)
    first_delay: float = field(default_factory=lambda: number_setting("AGENT_RETRY_SECONDS", 0.5))
    patience: float = field(default_factory=lambda: number_setting("AGENT_DETACH_SECONDS", 30))
    workers: futures.Executor = field(init=False)


@dataclass
class Agent:
    """One conversation with the model, and the folder that it works in."""

    name: str
    session: Session
    workspace: Path
    tools: list[Json]
    system: str = ""
    messages: list[Json] = field(default_factory=list)
    seen: dict[Path, bytes] = field(default_factory=dict)  # each file's fingerprint when last read
    turn: Turn = field(default_factory=Turn)
    hook_notes: list[str] = field(default_factory=list)  # about no call, and not yet delivered
    todos: list[Todo] = field(default_factory=list)
    stale_rounds: int = 0  # since the model last wrote, or was shown, its todos
    profile: Profile = field(default_factory=lambda: Profile())
    context: Context = field(default_factory=lambda: Context())
    transcript: Transcript | None = None
    claims: set[str] = field(default_factory=set)  # the ids of the tasks that it holds
    claim_locks: dict[str, FileLock] = field(default_factory=dict)  # which show that it is alive
    worktree_task: str = ""  # the one among them that moved its workspace
    jobs: dict[str, Job] = field(default_factory=dict)  # until their results are delivered

    @property
    def is_lead(self) -> bool:
        """Whether this is the agent that the user talks to."""
        return self.name == "lead"

    def add(self, role: str, content: str | list[Json]) -> None:
        """Append a message to the history, unless it is blank."""
        for entry in message(role, content):
            record(self, "message", messages=[entry], **_standing(self))
            self.messages.append(entry)

    def show(self, text: str) -> None:
        show(textwrap.indent(text, self.profile.indent))


NewsSource = Callable[[Agent], str | None]


def system_prompt(agent: Agent) -> str:
    """Put together what the model is told before the first message."""
    parts = [ROLE]
    parts.append(agent.profile.role)
    parts.append(f"Your workspace is {agent.workspace}. Paths are relative to it.")
    parts.append(project_context(agent))
    return "\n\n".join(filter(None, parts)).encode(errors="replace").decode()


class AgentError(Exception):
    """A failure for the person to fix. The message names the cause and the cure."""


class ToolError(Exception):
    """A failure for the model to fix. The message goes back as the tool's result."""


# ── Tool calls ────────────────────────────────────────────────────────────────────────────────────

MAX_RESULT_CHARS = 50_000
CUT_OFF = "Your reply was cut off at the length limit, so this call did not run. Use smaller steps."
_RUNNING = ContextVar["ToolCall"]("running")  # each thread has a value of its own


@dataclass
class ToolCall:
    """One call on its way through run_tool, with all that belongs to it alone."""

    block: Json  # the tool_use block: its id, name and input
    inputs: Json = field(default_factory=dict)  # the input once it is validated, with defaults
    notes: list[str] = field(default_factory=list)  # from hooks, to go with the result

    @property
    def name(self) -> str:
        return str(self.block["name"])


def run_calls(agent: Agent, reply: Json) -> list[Json]:
    """Run a reply's calls in order, and return a result for each."""
    calls = blocks_of(reply, "tool_use")
    if reply["stop_reason"] == "max_tokens":
        return [tool_result(call, CUT_OFF, failed=True) for call in calls]
    results: list[Json] = []
    try:
        for call in calls:
            if results:  # or a crash in this call would lose what is known of the one before
                record(agent, "message", results=results[-1:])
            results.append(run_tool(agent, call))
    except (KeyboardInterrupt, SystemExit) as stop:
        agent.add("user", results + _interrupted(calls[len(results) :], stop))
        raise
    return results


def _interrupted(calls: list[Json], stop: BaseException) -> list[Json]:
    """Results for the call that was interrupted, with its output so far, and for those after it."""
    output = "".join(getattr(stop, "__notes__", []))
    first = [tool_result(call, f"{output}\n{INTERRUPTED}".strip(), True) for call in calls[:1]]
    return first + [tool_result(call, "Interrupted before it ran.", True) for call in calls[1:]]


def run_tool(agent: Agent, call: Json) -> Json:
    """Prepare, run and finish a call. It always gets a result, or the API refuses the history."""
    with running(ToolCall(call)) as current:
        try:
            _prepare(agent, current)
        except Exception as refusal:
            return _refuse(agent, current, refusal)
        try:
            text = TOOL_HANDLERS[current.name](agent, **current.inputs)
        except Exception as error:  # a bug in a tool, too, is something the model can work around
            return _finish(agent, current, report(agent, error), failed=True)
        return _finish(agent, current, text)


def _prepare(agent: Agent, call: ToolCall) -> None:
    """Show the call and check it. A check refuses it by raising an error."""
    agent.show(f"> {describe(call.block)}")
    for check in agent.session.gate.checks:
        check(agent, call)


def standard_checks() -> list[Callable[[Agent, ToolCall], None]]:
    """What a call must pass before it runs, in order."""
    return [
        check_inputs,
        check_teammate_plan,
        check_hooks,
        check_rules,
        check_teammate_plan,  # again: the lead may ask for one while a hook or a question waits
        check_workspace,
    ]


def check_inputs(agent: Agent, call: ToolCall) -> None:
    """The tool must exist, and the input must fit its schema."""
    call.inputs = validate(agent, call.block)


def check_teammate_plan(agent: Agent, call: ToolCall) -> None:
    """A teammate that owes a plan may only read and talk."""
    check_teammate(agent, call.name)


def check_hooks(agent: Agent, call: ToolCall) -> None:
    """No PreToolUse hook may block the call."""
    pre_tool_hooks(agent, call.block)


def check_rules(agent: Agent, call: ToolCall) -> None:
    """The rules, the mode or the user must allow the call."""
    check_permission(agent, call.name, call.inputs)


def _refuse(agent: Agent, call: ToolCall, refusal: Exception) -> Json:
    """Make the result of a call that failed a check, and so never ran."""
    agent.turn.refused.append(call.block)
    return tool_result(call.block, report(agent, refusal) + _drain(call.notes), failed=True)


def _finish(agent: Agent, call: ToolCall, text: str, failed: bool = False) -> Json:
    """Make the result of a call that has run, with what the hooks add to it."""
    text += post_tool_hooks(agent, call.block, text, failed)
    return tool_result(call.block, spill(agent, text), failed)


@contextmanager
def running(call: ToolCall) -> Iterator[ToolCall]:
    """Make this the running call for the length of a block. Calls can nest."""
    token = _RUNNING.set(call)
    try:
        yield call
    finally:
        _RUNNING.reset(token)


def running_call() -> ToolCall:
    """The call that this thread is in, so that a hook or a tool can add to it."""
    if not _RUNNING.get(None):  # a program is using the parts without run_tool
        _RUNNING.set(ToolCall({}))
    return _RUNNING.get()


def validate(agent: Agent, call: Json) -> Json:
    """Return a call's input with its defaults filled in, or say what is wrong with it."""
    name = call["name"]
    known = [each["name"] for each in agent.tools]
    if name not in known:
        raise ToolError(f"No tool named {name!r}. Choose from: {', '.join(known)}.")
    try:
        return dict(TOOL_INPUTS[name].model_validate(call["input"]))
    except ValidationError as error:
        raise ToolError(f"Invalid input for {name}. {faults(error)}") from error


def report(agent: Agent, error: Exception) -> str:
    """Word an error for the model, and show its last line to the user."""
    worded = isinstance(error, ToolError | AgentError)
    text = str(error) if worded else f"{type(error).__name__}: {error}"
    agent.show("  " + one_line(text.rpartition("\n")[2], 200))
    return text


def describe(call: Json) -> str:
    """A call in one line: its name and its first input."""
    first = next(iter(call["input"].values()), "")
    return f"{call['name']}({one_line(str(first))})"


def tool_result(call: Json, text: str, failed: bool = False) -> Json:
    """The block that answers a call: never empty, and never too long."""
    text = clip(text) if text.strip() else "(no output)"
    return {"type": "tool_result", "tool_use_id": call["id"], "content": text, "is_error": failed}


# ── The model ─────────────────────────────────────────────────────────────────────────────────────

DEFAULT_MODEL = "claude-sonnet-5-6"
MAX_TOKENS = 16_000
USABLE_STOPS = ("end_turn", "stop_sequence", "tool_use", "max_tokens", "pause_turn")
ROLE = "You are a coding agent. Use your tools to do the task, check the result, then report."


def call_model(agent: Agent, tried: tuple[Failure, ...] = ()) -> Json:
    """Get the next reply. The model remembers nothing, so a request carries the whole history."""
    request: Json = {"system": agent.system, "tools": agent.tools, "messages": agent.messages}
    try:
        reply = with_retry(agent, request | {"cache_control": {"type": "ephemeral"}})
    except ModelError as error:
        _repair_history(agent, error, tried)
        return call_model(agent, (*tried, error.kind))
    agent.context.counted = (prompt_tokens(reply), len(agent.messages))
    return join_pieces(agent, reply)


def with_retry(agent: Agent, request: Json) -> Json:
    """Send a request again after a failure that time cures. No tool is ever repeated."""
    state = RecoveryState()
    while True:
        try:
            return send(agent, request)
        except ModelError as error:
            state.tries += 1
            state.overloads = state.overloads + 1 if error.kind == "overloaded" else 0
            if error.kind not in ("overloaded", "transient") or state.tries == MAX_TRIES:
                raise
            if state.overloads >= OVERLOADS_BEFORE_FALLBACK:
                fall_back(agent, setting("FALLBACK_MODEL_ID"))
            delay = max(error.wait, retry_delay(state.tries, agent.session.first_delay))
            agent.show(f"{error} (Try {state.tries + 1} of {MAX_TRIES} in {delay:.1f} s.)")
        EXITING.wait(delay)
        check_shutdown(agent)


def send(agent: Agent, request: Json) -> Json:
    """Make one request, and return its reply if that can be used."""
    client = agent.session.client
    model = agent.session.model
    try:
        answer = client.messages.create(model=model, max_tokens=MAX_TOKENS, **request)
    except anthropic.APIError as error:
        raise ModelError(explain(error), classify(error), retry_after(error)) from error
    reply: Json = answer.to_dict() if hasattr(answer, "to_dict") else {}
    if "content" not in reply:
        raise AgentError("The server's answer is not a model's reply. Check ANTHROPIC_BASE_URL.")
    ending = reply.get("stop_reason")
    if ending not in USABLE_STOPS:
        raise bad_stop(reply)
    if ending == "max_tokens":
        show("The reply was cut off at the length limit.")
    return reply


def message(role: str, content: str | list[Json]) -> list[Json]:
    """One message or none, without what the API refuses: blanks, stray bytes, a last thought."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    blocks = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    while blocks and "thinking" in blocks[-1]["type"]:  # a reply that was cut off can end so
        blocks.pop()
    # A round trip through UTF-8 turns what cannot be sent into question marks.
    blocks = json.loads(json.dumps(blocks, ensure_ascii=False).encode(errors="replace"))
    return [{"role": role, "content": blocks}] if blocks else []


def blocks_of(entry: Json, kind: str) -> list[Json]:
    """The blocks of one type in a message or a reply."""
    return [block for block in entry["content"] if block["type"] == kind]


def text_of(entry: Json) -> str:
    """The words in a message or a reply, without its calls, results and thinking."""
    return "\n".join(block["text"] for block in blocks_of(entry, "text"))


# ── Recovery ──────────────────────────────────────────────────────────────────────────────────────

MAX_TRIES = 10
MAX_DELAY = 32
OVERLOADS_BEFORE_FALLBACK = 3
MAX_CONTINUATIONS = 3
GO_ON = "Your reply was cut off at the length limit. Go on from exactly where it stopped."
Failure = Literal["overloaded", "transient", "too_long", "stale_thinking", "fatal"]
_CURABLE: dict[Failure, str] = {  # what a 400 says, when a change to the history can cure it
    "too_long": "prompt is too long|exceeds the available context size|maximum context length",
    "stale_thinking": "Invalid `signature`|cannot be `thinking`",
}
# What each unusual stop reason means. Such a reply is neither stored nor run.
BAD_STOPS: dict[str | None, tuple[str, Failure]] = {
    None: ("The reply broke off.", "transient"),
    "schema_enforcement_failed": ("The reply did not fit its schema.", "transient"),
    "model_context_window_exceeded": ("The reply ran out of context window.", "too_long"),
    "refusal": ("The model refused this request (refusal).", "fatal"),
}


class ModelError(AgentError):
    """A request that failed, with the kind of failure and how long the server says to wait."""

    def __init__(self, text: str, kind: Failure, wait: float = 0) -> None:
        super().__init__(text)
        self.kind = kind
        self.wait = wait


@dataclass
class RecoveryState:
    """How one request has fared so far."""

    tries: int = 0
    overloads: int = 0  # in a row


def classify(error: Any) -> Failure:
    """Sort a failure by status and type. Its wording is read only where a 400 gives no more."""
    if not hasattr(error, "status_code"):
        return "transient"  # no answer came
    status = error.status_code
    advice = error.response.headers.get("x-should-retry")
    if status == 413:
        return "too_long"
    for kind, wording in _CURABLE.items():
        if status == 400 and re.search(wording, error.message, re.IGNORECASE):
            return kind
    if advice == "false" or "spend_limit" in str(error.error_code):
        return "fatal"
    if status == 529 or error.type == "overloaded_error":
        return "overloaded"
    return (
        "transient" if advice == "true" or status in (408, 409, 429) or status >= 500 else "fatal"
    )


def bad_stop(reply: Json) -> ModelError:
    """The error for a reply whose stop reason makes it unusable."""
    reason = reply.get("stop_reason")
    text, kind = BAD_STOPS.get(reason, (f"The reply has an unknown ending: {reason}.", "fatal"))
    details = (reply.get("stop_details") or {}).get("explanation") or ""
    return ModelError(f"{text} {details}".strip(), kind)


def retry_after(error: Any) -> float:
    """The seconds that the server asks us to wait, or 0."""
    headers = error.response.headers if hasattr(error, "status_code") else Json()
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,7}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    return 0


def retry_delay(tries: int, first: float) -> float:
    """A wait that doubles. Jitter keeps a whole team from coming back in the same instant."""
    return min(first * 2.0 ** (tries - 1), MAX_DELAY) * random.uniform(1, 1.25)


def fall_back(agent: Agent, model: str) -> None:
    """Switch from an overloaded model to this one, if there is one."""
    if model and model != agent.session.model:
        agent.show(f"{agent.session.model} is overloaded. Switching to {model}.")
        agent.session.model = model


def _repair_history(agent: Agent, error: ModelError, tried: tuple[Failure, ...]) -> None:
    """Change the history so as to cure a failure, or raise it. Each cure is tried once."""
    if error.kind in tried:  # give up, but leave a history that the next prompt can use
        shorten_newest(agent, "text", "text", agent.session.token_limit)
        raise error
    if error.kind not in _CURABLE:
        raise error
    agent.show(f"{error} (Mending the history.)")
    if error.kind == "too_long":
        reactive_compact(agent, error)
    else:
        rewrite_history(agent, agent.messages)


def reactive_compact(agent: Agent, error: ModelError) -> None:
    """Compact after an overflow: our count was wrong, or the window is smaller than we thought."""
    window = re.search(r"(?:tokens > |context size \(|context length is )(\d+)", str(error))
    if window:
        agent.session.token_limit = min(agent.session.token_limit, int(window[1]) * 4 // 5)
    room = min(estimate(agent.messages), agent.session.token_limit) * 2
    full_compact(agent, room)
    shorten_newest(agent, "tool_result", "content", room // 2)
    agent.context.compact_above = 0


def summarise_to_fit(agent: Agent, messages: list[Json], room: int) -> str:
    """Summarise, and halve the room whenever the summary request is itself too long."""
    try:
        return summarise(agent, messages, room)
    except ModelError as error:
        if error.kind != "too_long" or room <= 1000:
            raise
    return summarise_to_fit(agent, messages, room // 2)


def shorten_newest(agent: Agent, kind: str, key: str, room: int) -> None:
    """Move what came after the last reply to files. It can be too long all by itself."""
    messages = agent.messages
    newest = [entry for entry in messages[newest_round(messages) :] if entry["role"] == "user"]
    blocks = [block for entry in newest for block in blocks_of(entry, kind)]
    for block in blocks:
        block[key] = spill(agent, plain(block), max(room // len(blocks), 1000))
    rewrite_history(agent, messages)


def join_pieces(agent: Agent, reply: Json) -> Json:
    """Give a reply its `answer`, joined to any pieces before it, and say if it is `unfinished`."""
    turn = agent.turn
    calls = blocks_of(reply, "tool_use")
    earlier = turn.answer if turn.cuts else ""
    turn.answer = "" if calls else earlier + text_of(reply)
    turn.cuts = turn.cuts + 1 if reply["stop_reason"] in ("max_tokens", "pause_turn") else 0
    if turn.cuts > MAX_CONTINUATIONS:
        turn.cuts = 0
        if calls:
            raise AgentError("The model's calls keep being cut off. Ask for a smaller step.")
        agent.show("Warning: the answer is incomplete. It kept reaching the length limit.")
    return reply | {"answer": turn.answer, "unfinished": turn.cuts > 0}


# ── Declaring a tool ──────────────────────────────────────────────────────────────────────────────

TOOLS: list[Json] = []  # what the model is told
TOOL_HANDLERS: dict[str, Callable[..., str]] = {}  # what runs
TOOL_INPUTS: dict[str, type[BaseModel]] = {}  # what a call must look like
Handler = TypeVar("Handler", bound=Callable[..., str])

HARMLESS: set[str] = set()  # need no permission
READERS: set[str] = set()  # obey Read(...) rules
WRITERS: set[str] = set()  # obey Edit(...) rules
NOT_FOR_CHILDREN: set[str] = set()  # are not offered to subagents
NOT_IN_PLAN_MODE: set[str] = set()  # are harmless, but change something
LEAD_ONLY: set[str] = set()  # are not offered to teammates
WITHOUT_A_PLAN: set[str] = set()  # are open to a teammate that owes a plan
RULE_NAMES = {"read": READERS, "edit": WRITERS, "write": WRITERS}  # what a rule may call them
# What a tool can declare, as in @tool(harmless=True), and the tables that it then goes into.
TRAITS = {
    "harmless": [HARMLESS],
    "reads": [READERS, HARMLESS, WITHOUT_A_PLAN],
    "writes": [WRITERS],
    "not_for_children": [NOT_FOR_CHILDREN],
    "not_in_plan_mode": [NOT_IN_PLAN_MODE],
    "lead_only": [LEAD_ONLY, NOT_FOR_CHILDREN],
    "without_a_plan": [WITHOUT_A_PLAN],
}


@overload
def tool(handler: Handler) -> Handler: ...
@overload
def tool(**traits: Any) -> Callable[[Handler], Handler]: ...
def tool(handler: Any = None, **traits: Any) -> Any:
    """Offer a function to the model. Its signature is the schema, and its docstring the manual."""
    if handler is None:
        return partial(tool, **traits)
    name = handler.__name__
    TOOL_HANDLERS[name] = handler
    TOOL_INPUTS[name] = _input_model(handler)
    schema = TOOL_INPUTS[name].model_json_schema(schema_generator=_WithoutTitles)
    TOOLS.append({"name": name, "description": inspect.getdoc(handler), "input_schema": schema})
    for trait in filter(traits.get, traits):
        for table in TRAITS[trait]:
            table.add(name)
    return handler


def _not_blank(text: str) -> str:
    """Refuse blank text. A `pattern` in the schema could, but some servers fail on one."""
    if not text.strip():
        raise ValueError("it is blank")
    return text


Words = Annotated[str, Field(min_length=1), AfterValidator(_not_blank)]


class _WithoutTitles(GenerateJsonSchema):
    """Makes a schema with no titles. They only repeat the names, and each request pays for them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Json:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}


def _input_model(handler: Callable[..., str]) -> type[BaseModel]:
    """A model with a field for each parameter but the first, which is the agent."""
    _, *parameters = inspect.signature(handler, eval_str=True).parameters.values()
    fields: Json = {}
    for each in parameters:
        default = Field() if each.default is each.empty else each.default  # Field(): required
        fields[each.name] = (each.annotation, default)
    return create_model(handler.__name__, __config__=ConfigDict(extra="forbid"), **fields)


# ── The built-in tools ────────────────────────────────────────────────────────────────────────────

PAGE_CHARS = MAX_RESULT_CHARS - 200  # leaves room for the note on how to go on
Positive = Annotated[int, Field(gt=0)]


@tool
def bash(
    agent: Agent,
    command: str,
    timeout: Annotated[float, Field(gt=0)] | None = None,
    run_in_background: bool = False,
    service: bool = False,
) -> str:
    """Run a command in a fresh shell. What it starts ends when it does. Timeout is in seconds.
    A `service`, such as a dev server, runs in the background until it is stopped."""
    return run_job(agent, command, timeout, run_in_background, service)


@tool(reads=True)
def read_file(
    agent: Agent, path: str, offset: Annotated[int, Field(ge=0)] = 1, limit: Positive = 2000
) -> str:
    """Read a text file: at most `limit` lines, from line `offset`. The first line is 1."""
    target = readable_path(agent, path)
    require_text(target)
    agent.seen[target] = _fingerprint(target)
    offset = max(offset, 1)
    page = ""
    with target.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(islice(bounded_lines(file), offset - 1, None), offset):
            if page and (number == offset + limit or len(page) + len(line) > PAGE_CHARS):
                return f"{page}[The file goes on. Continue with offset={number}.]"
            page += line
    return page or ("[The file is empty.]" if offset == 1 else f"[The file has no line {offset}.]")


@tool(writes=True)
def write_file(agent: Agent, path: str, content: str) -> str:
    """Create a file, or replace all of it. To change a part, use edit_file."""
    if path.endswith("/"):
        raise ToolError(f"{path} names a folder. Write a file in it, and the folder is made.")
    target = safe_path(agent, path)
    with _owning(target):
        if _changed_since_read(agent, target):
            raise ToolError(f"{path} has changed since you read it. Read it again first.")
        write_atomic(target, content)
        agent.seen[target] = _fingerprint(target)
    return f"Wrote {len(content):,} characters to {path}."


@tool(writes=True)
def edit_file(
    agent: Agent, path: str, old_text: str, new_text: str, replace_all: bool = False
) -> str:
    """Replace old_text, copied exactly from the file. It must occur once, unless replace_all."""
    target = safe_path(agent, path)
    with _owning(target):
        up_to_date = not _changed_since_read(agent, target)
        write_atomic(target, edited(read_exact(target), old_text, new_text, replace_all))
        if up_to_date:  # otherwise there is still a change that the model has not seen
            agent.seen[target] = _fingerprint(target)
    return f"Edited {path}."


def _changed_since_read(agent: Agent, path: Path) -> bool:
    """Whether a file that the model has seen now holds something else."""
    return path in agent.seen and _fingerprint(path) not in (agent.seen[path], b"")


def safe_path(agent: Agent, path: str) -> Path:
    """Where a path leads, after `..` and symlinks, if that is inside the workspace."""
    target = (agent.workspace / path).resolve()
    # A loop of symlinks makes resolve() give up halfway, and then a second try gives another path.
    inside = target.is_relative_to(agent.workspace) and target == target.resolve()
    if not inside or path.startswith("~/"):
        raise ToolError(f"{path} is outside the workspace. Use a path under {agent.workspace}.")
    return target


def readable_path(agent: Agent, path: str) -> Path:
    """Like safe_path, but with the few folders outside the workspace that may be read."""
    with suppress(ToolError):
        return safe_path(agent, path)
    target = (agent.workspace / path).resolve()
    roots = {skill.path.parent for skill in agent.session.skills.found.values()}
    if target == target.resolve() and any(target.is_relative_to(root.resolve()) for root in roots):
        return target
    outputs = (agent.session.root / ".agent" / "outputs").resolve()  # a clone can make it a link
    if target.parent == outputs and re.fullmatch(r"[0-9a-f]{10}\.txt", target.name):
        return target
    return safe_path(agent, path)  # which says why not


def relative(agent: Agent, path: Path) -> str:
    """A path as the model would write it."""
    return os.path.relpath(path, agent.workspace)


def bounded_lines(file: IO[str]) -> Iterator[str]:
    """A file's lines, each cut to a page: one line can be a whole gigabyte."""
    size = PAGE_CHARS - 100
    for line in iter(lambda: file.readline(size), ""):
        rest = line
        while len(rest) == size and not rest.endswith("\n"):
            rest = file.readline(size)
        yield line if rest is line else f"{line}[This line is cut. Use bash for the rest.]\n"


def edited(text: str, old_text: str, new_text: str, replace_all: bool) -> str:
    """The text after an edit. The model's LF matches either line ending, and takes the file's."""
    if not old_text:
        raise ToolError("old_text is empty. To create or replace a file, use write_file.")
    pattern = r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, re.split(r"\r?\n", old_text)))
    found = re.finditer(f"(?={pattern})", text)  # a look-ahead finds overlaps too
    starts = [match.start() for match in islice(found, 100)]
    if not starts:
        raise ToolError(f"old_text was not found. {_nearest_match(text, old_text)}")
    if len(starts) > 1 and not replace_all:
        lines = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:20])
        times = len(starts) if len(starts) < 100 else "100 or more"
        problem = f"old_text occurs {times} times, on lines {lines}."
        raise ToolError(f"{problem} Add context to it, or set replace_all.")
    endings = list(re.finditer(r"\r?\n", text))

    def replacement(match: re.Match[str]) -> str:
        following = bisect.bisect_left(endings, match.start(), key=re.Match.start)
        return re.sub(r"\r?\n", endings[following % len(endings)][0], new_text)

    return re.sub(pattern, replacement if endings else lambda _: new_text, text)


def _nearest_match(text: str, old_text: str) -> str:
    """Show the lines that are most like old_text, so that the model can see what differs."""
    lines = [line[:200].rstrip("\r") for line in text.split("\n")]
    wanted = [line[:200].strip() for line in old_text.split("\n")]
    longest = max(wanted, key=len)
    bare = [line.strip() for line in lines]
    close = difflib.get_close_matches(longest, set(bare[:20_000]), n=1)
    if not close:
        return "Read the file again and copy the text exactly."
    first = max(bare.index(close[0]) - wanted.index(longest), 0)
    shown = enumerate(lines[first : first + min(len(wanted), 20)], first + 1)
    return "The nearest match, to copy exactly:" + "".join(
        f"\nline {n}:{line}" for n, line in shown
    )


# ── Searching ─────────────────────────────────────────────────────────────────────────────────────

MAX_MATCHES = 200
_MORE = f"[Stopped at {MAX_MATCHES} matches. Narrow the search to see the rest.]"
_TOO_LARGE = "[This file is too large to search. Use bash.]"


@tool(reads=True)
def glob(agent: Agent, pattern: str) -> str:
    """List files that match, such as `*.py` or `src/**/*.ts`. Skips files that git ignores."""
    inside = safe_path(agent, pattern).relative_to(agent.workspace)
    names = _matching(_project_names(agent.workspace), f"/{inside}" if "/" in pattern else pattern)
    return first_matches(name for name in names if visible(agent, agent.workspace / name, "glob"))


@tool(reads=True)
def grep(
    agent: Agent,
    pattern: str,
    path: str = ".",
    glob: str = "",
    context: Annotated[int, Field(ge=0, le=20)] = 0,
    files_only: bool = False,
) -> str:
    """Find lines that match a Python regex, in a file or folder. Skips files git ignores.
    `glob`, such as `*.py`, picks the files, and `context` adds lines around each match."""
    query = _Query(pattern, agent.session.bash_timeout)
    files = _files_with_matches(agent, query, path, glob)
    if files_only:
        return first_matches(relative(agent, file) for file in files)
    # Each file gets a match before any gets a second, so that no one file fills the result.
    texts = {file: _searchable(file).split("\n") for file in islice(files, MAX_MATCHES + 1)}
    by_file = [[(file, at) for at in query.matching_lines(texts[file])] for file in texts]
    hits = list(islice(_in_turn(by_file), MAX_MATCHES + 1))
    shown: dict[tuple[Path, int], str] = {}
    for file, at in hits[:MAX_MATCHES]:
        for near in range(max(at - context, 0), min(at + context + 1, len(texts[file]))):
            shown.setdefault((file, near), f"-{near + 1}-{texts[file][near][:200]}")
        line = texts[file][at]
        shown[file, at] = f": {line}" if line == _TOO_LARGE else f":{at + 1}:{query.excerpt(line)}"
    lines = [relative(agent, file) + shown[file, at] for file, at in sorted(shown)]
    return "\n".join([*lines, _MORE] if len(hits) > MAX_MATCHES else lines) or "No matches."


class _Query:
    """A regex with a time limit. Unlike `re`, `regex` can be stopped, from any thread."""

    def __init__(self, pattern: str, seconds: float) -> None:
        import regex  # late, like each package that many runs never need

        re.compile(pattern)  # the syntax is Python's, and so are the words for a mistake
        self.compiled = regex.compile(pattern, regex.MULTILINE)
        self.seconds = seconds
        self.deadline = time.monotonic() + seconds
        self.sees_edges = bool(
            re.search(r"\\[AZz]|\(\?<?!", pattern)
        )  # of the text that it is given

    def find(self, text: str) -> Any:
        left = self.deadline - time.monotonic()
        try:
            return self.compiled.search(text, timeout=max(left, 0), concurrent=True)
        except TimeoutError as error:
            advice = "Use a simpler pattern, or a smaller folder."
            raise ToolError(f"The search timed out after {self.seconds:g} s. {advice}") from error

    def occurs_in(self, text: str) -> bool:
        """One search of the whole text rules out most files."""
        if not (self.sees_edges or text == _TOO_LARGE or self.find(text)):
            return False
        return bool(text and self.matching_lines(text.split("\n"), most=1))

    def matching_lines(self, lines: list[str], most: int = MAX_MATCHES + 1) -> list[int]:
        found = (at for at, line in enumerate(lines) if line == _TOO_LARGE or self.find(line))
        return list(islice(found, most))

    def excerpt(self, line: str) -> str:
        match = self.find(line)
        start = max(match.start() - 150, 0) if match else 0  # a minified line would fill the result
        return line[start : start + 200]


def _files_with_matches(agent: Agent, query: _Query, path: str, glob: str) -> Iterator[Path]:
    """The files that match, in an order that gives every folder a turn."""
    target = readable_path(agent, path)
    if not target.is_dir():
        read_exact(target)  # says why, if the one file asked for cannot be searched
        return iter([target] if query.occurs_in(_searchable(target)) else [])
    target = safe_path(agent, path)
    names = _project_names(target)
    if glob:
        names = _matching(names, glob, relative(agent, target))
    folder = f"{target}/"  # plain strings, as a Path for each of 100,000 files would take seconds
    names = [name for name in names if query.occurs_in(_searchable(folder + name))]
    return (target / name for name in _spread(names) if visible(agent, target / name, "grep"))


def _searchable(path: str | Path) -> str:
    """A file's text with plain line endings, or nothing if it is binary or cannot be read."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # or a named pipe would wait for ever
        try:
            data = os.read(file, 8192)  # which is the whole of most files
            size = os.fstat(file).st_size if len(data) == 8192 else len(data)
            if b"\0" in data:
                return ""
            if len(data) < size <= MAX_FILE_BYTES:
                data += os.read(file, size)
        finally:
            os.close(file)
    except OSError:
        return ""
    text = data.decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n")
    return text.removesuffix("\n") if size <= MAX_FILE_BYTES else _TOO_LARGE


def _spread(names: list[str], depth: int = 0) -> list[str]:
    """Reorder paths so that each folder is named once before any is named twice."""
    groups: dict[str, list[str]] = {}
    for name in names:
        *folders, _ = name.split("/")
        groups.setdefault(folders[depth] if depth < len(folders) else "", []).append(name)
    spread = [_spread(group, depth + 1) if folder else group for folder, group in groups.items()]
    return list(_in_turn(spread))


def _in_turn(lists: list[list[Any]]) -> Iterator[Any]:
    """The first item of each list, then the second of each, and so on."""
    return filter(None, chain.from_iterable(zip_longest(*lists)))


def first_matches(matches: Iterable[str]) -> str:
    """A search's result: as many matches as fit, and a note if there are more."""
    found = list(islice(matches, MAX_MATCHES + 1))
    if len(found) > MAX_MATCHES:
        found[-1] = _MORE
    return "\n".join(found) or "No matches."


def visible(agent: Agent, path: Path, name: str = "read_file") -> bool:
    """Whether a search with this tool may show the file."""
    inside = path.is_file() and path.resolve().is_relative_to(agent.workspace)
    return inside and decide(agent, name, {"path": str(path)}) == "allow"


def _project_names(folder: Path) -> list[str]:
    """The files under a folder, relative to it, less those that git ignores."""
    tracked = _ask_git(folder, "ls-files", "-z", "--stage").split("\0")[:-1]
    others = _ask_git(folder, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    names = {entry.partition("\t")[2] for entry in tracked}.union(others)
    # Of a submodule, or a repository that is merely inside this one, git lists only the folder.
    inner = {entry.partition("\t")[2] for entry in tracked if entry.startswith("160000")}
    inner.update(name for name in others if name.endswith("/"))
    for name in inner if names else [""]:
        names.update(str(path.relative_to(folder)) for path in walk(folder / name, []))
    return sorted(names - inner)


def walk(folder: Path, ignores: list[tuple[Path, pathspec.GitIgnoreSpec]]) -> Iterator[Path]:
    """List a folder for which git has no list, reading the .gitignore files ourselves."""
    rules = folder / ".gitignore"
    if rules.is_file():
        patterns: list[Any] = []
        for line in rules.read_text("utf-8-sig", "replace").splitlines():
            with suppress(ValueError, re.error):  # git, too, skips a line that makes no sense
                patterns += pathspec.GitIgnoreSpec.from_lines([line]).patterns
        ignores = [*ignores, (folder, pathspec.GitIgnoreSpec(patterns))]
    for path in sorted(folder.glob("*")):
        slash = "/" if path.is_dir() and not path.is_symlink() else ""
        ignored = (spec.match_file(f"{path.relative_to(top)}{slash}") for top, spec in ignores)
        if path.name != ".git" and not any(ignored):
            yield from walk(path, ignores) if slash else [path]


def _matching(names: list[str], pattern: str, folder: str = ".") -> list[str]:
    """The names that a glob matches, as they stand or with their folder in front."""
    spec = pathspec.PathSpec.from_lines("gitignore", islice(expand_braces(pattern), 100))
    if folder == ".":
        return list(filter(spec.match_file, names))
    return [name for name in names if spec.match_file(name) or spec.match_file(f"{folder}/{name}")]


def expand_braces(pattern: str) -> Iterator[str]:
    """Turn `*.{js,ts}` into `*.js` and `*.ts`."""
    match = re.search(r"\{([^{}]*,[^{}]*)\}", pattern)
    if not match:
        yield pattern
        return
    for choice in match[1].split(","):
        yield from expand_braces(pattern.replace(match[0], choice, 1))


# ── The gate ──────────────────────────────────────────────────────────────────────────────────────

MODES = ("default", "acceptEdits", "plan", "bypassPermissions")

_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|ruby|perl|php|lua")
_NEVER_BY_PREFIX = {
    "rm",
    "mv",
    "cp",
    "dd",
    "tee",
    "chmod",
    "curl",
    "wget",
    "sed",
    "awk",
    "find",
    "cd",
}


@dataclass
class Gate:
    """What decides whether a call may run. All agents in a session pass through the same one."""

    checks: list[Callable[[Agent, ToolCall], None]] = field(default_factory=standard_checks)
    mode: str = "default"
    rules: list[Rule] = field(default_factory=list)
    edits_allowed: bool = False  # by an "always", for this conversation
    questions: deque[tuple[str, SimpleQueue[str]]] = field(default_factory=deque)  # by teammates


class Denied(ToolError):
    """The call made sense, but a rule, a mode or a person said no."""


def check_permission(agent: Agent, name: str, inputs: Json) -> None:
    """Let a call through, deny it, or ask the user."""
    verdict = decide(agent, name, inputs)
    if verdict == "deny":
        cause = (
            "plan mode, which only reads" if agent.session.gate.mode == "plan" else "a deny rule"
        )
        raise Denied(f"Permission denied by {cause}. Do not work around it: tell the user.")
    if verdict == "ask":
        ask_permission(agent, name, inputs)


def decide(agent: Agent, name: str, inputs: Json) -> Literal["deny", "ask", "allow"]:
    """Deny, then ask, then allow. How exact a rule is, and which file holds it, play no part."""
    mode = agent.session.gate.mode
    harmless = is_harmless(agent, name, inputs)
    unreadable = name in WRITERS and covered(agent, "deny", "read_file", inputs)
    if covered(agent, "deny", name, inputs) or unreadable or (mode == "plan" and not harmless):
        return "deny"
    if mode == "bypassPermissions":
        return "allow"
    if covered(agent, "ask", name, inputs):
        return "ask"
    edits_allowed = mode == "acceptEdits" or agent.session.gate.edits_allowed
    free = harmless or (edits_allowed and name in WRITERS)
    return "allow" if free or covered(agent, "allow", name, inputs) else "ask"


def is_harmless(agent: Agent, name: str, inputs: Json) -> bool:
    """Whether a call needs no permission. For a few tools, the input or the mode has a say."""
    if agent.session.gate.mode == "plan" and name in NOT_IN_PLAN_MODE:
        return False
    return name in HARMLESS and not inputs.get("discard_changes")


def ask_permission(agent: Agent, name: str, inputs: Json) -> None:
    """Put a call to the user, and raise Denied unless they agree."""
    if not sys.stdin.isatty():
        raise Denied(
            f"Permission denied: nobody is here to ask. {_what_is_missing(agent, name, inputs)}"
        )
    target = safe_path(agent, inputs["path"]) if name in WRITERS else None
    before = target and _fingerprint(target)
    offer = _rules_to_offer(agent, name, inputs)
    always = "edits in this conversation" if target else one_line(", ".join(offer), 500)
    choices = "y: yes / n [reason]: no" + (f" / a: always allow {always}" if offer else "")
    answer = ask_user(agent, f"{preview(agent, name, inputs)}\nAllow {name}? ({choices})")
    if offer and answer.lower() in ("a", "always"):
        _allow_always(agent.session, offer)
    elif answer.lower() not in ("y", "yes"):
        reason = re.sub(r"(?i)^no?\b[\s,.:]*", "", answer) or "none given"
        raise Denied(f"Permission denied by the user. Reason: {reason}")
    if target and _fingerprint(target) != before:  # so this is not the diff that was approved
        raise ToolError(f"{inputs['path']} changed while the user was asked. Read it again first.")


def _what_is_missing(agent: Agent, name: str, inputs: Json) -> str:
    """Say why a call needs a question, so that the model or the user can do without one."""
    if covered(agent, "ask", name, inputs):
        return "A rule says to ask about this. The grep tool can search around private files."
    parts = _uncovered(agent, _rules(agent, "allow", name), inputs) if name == "bash" else [name]
    return f"The user can add an allow rule. None covers: {one_line(', '.join(parts), 300)}"


def ask_user(agent: Agent, question: str) -> str:
    """Show a question, and return the line that the user types."""
    mate = _as_teammate(agent)
    if mate:
        return relay_question(mate, question)
    try:
        agent.show(question)
        return input().strip()
    except EOFError:
        return ""


def preview(agent: Agent, name: str, inputs: Json) -> str:
    """What the call would do, in full: nobody can approve what they cannot see."""
    if name == "bash":
        return f"$ {inputs['command']}"
    if name not in ("write_file", "edit_file"):
        return json.dumps(inputs, ensure_ascii=False)
    path = safe_path(agent, inputs["path"])
    if name == "edit_file":
        old = read_exact(path)
        new = edited(old, inputs["old_text"], inputs["new_text"], inputs["replace_all"])
    else:
        old = path.read_text("utf-8", "replace") if path.is_file() else ""
        new = inputs["content"]
    label = relative(agent, path)
    lines = re.compile(r"[^\n]*\n|[^\n]+").findall  # splitlines() would also split at a lone CR
    diff = difflib.unified_diff(lines(old), lines(new), label, label)
    return "\n".join(line.removesuffix("\n").removesuffix("\r") for line in diff)


def _rules_to_offer(agent: Agent, name: str, inputs: Json) -> list[str]:
    """What an answer of "always" would allow. Nothing, if a rule would still ask."""
    if covered(agent, "ask", name, inputs):
        return []
    if name != "bash":
        return ["Edit" if name in WRITERS else name]
    parts = _uncovered(agent, _rules(agent, "allow", name), inputs)
    prefixes = [_prefix_of(part.split(" ")) for part in parts]
    if read_command(inputs["command"]).understood and all(prefixes):
        return [f"Bash({prefix}:*)" for prefix in dict.fromkeys(prefixes)]
    return _exact_rule(inputs["command"])


def _prefix_of(words: list[str]) -> str:
    """The words that name a command, such as `git diff`, or nothing if its arguments decide all."""
    program = os.path.basename(words[0])
    if _INTERPRETER.fullmatch(program):
        length = 3 if words[1:2] == ["-m"] else 2
    elif len(words) > 1 and re.fullmatch(r"[a-z][\w:-]*", words[1]):
        length = 3 if words[1] in ("run", "exec") else 2
    else:
        length = 2 if program == "git" else 1
    prefix = words[:length]
    plain = len(prefix) == length and all(re.fullmatch(r"[\w./:-]+", word) for word in prefix)
    last = os.path.basename(prefix[-1])
    open_ended = WRAPPER.fullmatch(last) or _INTERPRETER.fullmatch(last) or last.startswith("-")
    risky = WRAPPER.fullmatch(program) or program in _NEVER_BY_PREFIX
    return " ".join(prefix) if plain and not open_ended and not risky else ""


def _exact_rule(command: str) -> list[str]:
    """A rule for this command alone, or none if a `*` in it would become a wildcard."""
    command = command.strip(" \t\n")
    rule = f"Bash({command})"
    return [rule] if command and "*" not in command and _split_rules(rule) == [rule] else []


def _allow_always(session: Session, rules: list[str]) -> None:
    """Act on an "always". Leave to edit is not saved, as it is so wide."""
    if rules == ["Edit"]:
        session.gate.edits_allowed = True
        return
    for rule in rules:
        save_rule(session, rule)


def save_rule(session: Session, rule: str) -> None:
    """Allow something from now on, in the settings file that is not committed."""
    path = session.root / SETTINGS_FILES[-1]
    settings = read_json(path, Settings)
    settings.permissions.allow = [*settings.permissions.allow, rule]
    write_atomic(path, settings.model_dump_json(indent=2, exclude_defaults=True) + "\n")
    ignore = path.with_name(".gitignore")
    if not ignore.exists():
        ignore.write_text(f"/{path.name}\n/.gitignore\n")
    session.gate.rules.append(parse_rule("allow", rule, path))


# ── Permission rules ──────────────────────────────────────────────────────────────────────────────

RULE = re.compile(r"\s*([\w*-]+)\s*(?:\((.+)\))?\s*", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    """One entry in a list of permissions, such as `Bash(git status:*)` under "allow"."""

    verdict: str  # deny, ask or allow
    tool: str
    pattern: str  # "*" covers every call of the tool

    def governs(self, name: str) -> bool:
        """Whether the rule is about this tool."""
        if self.tool == "*":
            return self.verdict != "allow"
        return name in RULE_NAMES.get(self.tool.lower(), {self.tool.lower()})


def parse_rule(verdict: str, text: str, source: object) -> Rule:
    """Read `Tool` or `Tool(pattern)`. The source is named if the text is neither."""
    match = RULE.fullmatch(text.replace("\u00a0", " "))
    if not match:
        raise AgentError(f"{source}: {text!r} is not a rule. Write Tool or Tool(pattern).")
    return Rule(verdict, match[1], (match[2] or "*").strip())


def _split_rules(text: str) -> list[str]:
    """The rules in one entry, as people write `Bash(rm:*), Bash(curl:*)` for two."""
    pieces = re.split(r"(?<=\))[\s,;]*(?=\w)", text)
    return pieces if all(piece.count("(") == piece.count(")") for piece in pieces) else [text]


def _add_rules(gate: Gate, verdict: str, texts: Iterable[str], source: object) -> None:
    """Give the gate these rules, less any allow for tools that it does not name."""
    for text in chain.from_iterable(map(_split_rules, texts)):
        rule = parse_rule(verdict, text, source)
        if verdict == "allow" and rule.tool.lower() in ("*", "mcp__*"):
            show(f"Warning: {source}: skipped the allow rule {text}. Name what it is for.")
        else:
            gate.rules.append(rule)


def _rules(agent: Agent, verdict: str, name: str) -> list[Rule]:
    """The rules of one verdict that are about a tool."""
    return [r for r in agent.session.gate.rules if r.verdict == verdict and r.governs(name)]


def _offered(session: Session, tools: list[Json]) -> list[Json]:
    """These tools, less those that a rule denies outright: the model would only try them."""
    bans = [rule for rule in session.gate.rules if rule.verdict == "deny" and rule.pattern == "*"]
    return [each for each in tools if not any(rule.governs(each["name"]) for rule in bans)]


def covered(agent: Agent, verdict: str, name: str, inputs: Json) -> bool:
    """Whether rules of one verdict cover a call. An allow needs every part; the others, one."""
    if name == "bash" and verdict != "allow" and _files_covered(agent, verdict, inputs["command"]):
        return True
    return _covers(agent, _rules(agent, verdict, name), verdict, name, inputs)


def _covers(agent: Agent, rules: list[Rule], verdict: str, name: str, inputs: Json) -> bool:
    """Whether these rules, all about the tool, cover this call of it."""
    if any(rule.pattern == "*" for rule in rules):
        return True
    if name == "bash" and verdict == "allow":
        return not _uncovered(agent, rules, inputs)
    if not rules:
        return False
    if name == "bash":
        parts = suspects(inputs["command"])
        return any(command_matches(rule, part) for part in parts for rule in rules)
    if name in READERS | WRITERS and "path" in inputs:
        return _path_covered(agent, rules, verdict, inputs["path"])
    return verdict != "allow" and name != "glob"  # a pattern that we cannot read still forbids


def _path_covered(agent: Agent, rules: list[Rule], verdict: str, name: str) -> bool:
    """Whether these rules cover a file, both as it is named and where a link leads."""
    root = agent.session.root
    link = agent.workspace / name
    paths = {Path(os.path.normpath(link)), link.resolve()}
    paths = {as_in_main_folder(path, root) for path in paths}
    enough = all if verdict == "allow" else any
    return enough(any(path_matches(rule, path, root) for rule in rules) for path in paths)


def command_matches(rule: Rule, command: str) -> bool:
    """Match one command: `git status:*` covers `git status -s`, but not `git statusx`."""
    pattern = re.sub(r"[?\[]", r"[\g<0>]", re.sub(r":\*$", " *", rule.pattern))
    return fnmatchcase(command, pattern) or fnmatchcase(command, pattern.removesuffix(" *"))


def path_matches(rule: Rule, path: Path, root: Path) -> bool:
    """Match one path, as .gitignore would. How the pattern starts says where it is anchored."""
    anchors = {"//": Path("/"), "~/": Path.home(), "/": root, "./": root, "": root}
    prefix = next(filter(rule.pattern.startswith, anchors))
    anchor = anchors[prefix]
    pattern = "/" + rule.pattern.removeprefix(prefix) if prefix else rule.pattern
    if rule.verdict == "allow":
        return path.is_relative_to(anchor) and path_spec(pattern).match_file(
            path.relative_to(anchor)
        )
    # Read it widely: through a link that it names, `dir/**` at any depth, and in any letter case.
    named = anchor / re.sub(r"(?s)[^/]*[*?\[].*", "", pattern).strip("/")
    real = Path(os.path.realpath(named))
    if path.is_relative_to(real):
        path = named / path.relative_to(real)
    spec = path_spec(re.sub(r"^[^/]+/\*\*$", r"**/\g<0>", pattern).lower())
    return path.is_relative_to(anchor) and spec.match_file(str(path.relative_to(anchor)).lower())


@cache
def path_spec(pattern: str) -> pathspec.GitIgnoreSpec:
    """A path pattern, compiled once. Further lines can make exceptions to it."""
    return pathspec.GitIgnoreSpec.from_lines(pattern.split("\n"))


def _literal(path: str) -> str:
    """A pattern that matches just this path."""
    return re.sub(r"[*?\[\]\\]", r"\\\g<0>", path)


# ── Reading a shell command ───────────────────────────────────────────────────────────────────────

# The kinds of node that we understand. tree-sitter is not bash, so words are also held to ATOM.
_STRUCTURE = {"program", "list", "pipeline", "subshell", "redirected_statement", "comment"}
_HEREDOC = {"heredoc_redirect", "heredoc_start", "heredoc_body", "heredoc_end"}
# A piece of a word in which nothing runs or expands, but for `*`, `?`, `~` and `$?`.
_IN_QUOTES = r"""'[^']*'|"(?:[^"$`\\]|\\.|\$(?=["\s/|)?\\]))*+\""""
ATOM = rf"(?:[\w@%+=:,./*?~^#-]|\\[ -~]|\$\?|\{{[\w-]*\}}|{_IN_QUOTES})"
# How models pass a commit message. The quotes around its marker keep the text inert.
_MESSAGE = re.compile(r'"\$\(cat <<\s?\'(\w+)\'\n(?:(?!\s*\1).*\n)*+\1\n *\)"')
_BASH = tree_sitter.Language(tree_sitter_bash.language())


@dataclass
class Script:
    """What a shell line would do. Its words keep their quotes."""

    commands: list[list[str]] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)  # the files of its redirects
    writes: list[str] = field(default_factory=list)
    understood: bool = True  # or else it may do more than this
    opens_with_cd: bool = False  # in the shell itself, so that it holds for all the rest


@lru_cache(maxsize=32)
def read_command(command: str) -> Script:
    """Parse a shell line. Allow, deny and all else that judges a command share this reading."""
    root = tree_sitter.Parser(_BASH).parse(command.encode(errors="replace")).root_node
    # tree-sitter takes these for spaces, where bash makes them part of a word.
    odd_spaces = re.search(r"[\0\r\v\f]|(?<![ \t])\\\n|^\\\n|\n\s*\\", command)
    is_whole = _text(root).strip(" \t\n") == command.strip(" \t\n")
    script = Script(understood=is_whole and not root.has_error and not odd_spaces)
    in_background = re.search(r"(?<![&>|])&(?![&>])", command)
    script.opens_with_cd = bool(re.match(r"cd [\w./-]+ *(&&|;|\n)", command)) and not in_background
    nodes = [root]
    while nodes:
        nodes += reversed(_read_node(nodes.pop(), script))
    script.understood &= all(_is_plain(word) for word in chain(*script.commands))
    return script


def _read_node(node: tree_sitter.Node, script: Script) -> list[tree_sitter.Node]:
    """Note what one node does, and return the nodes within it that are still to be read."""
    children = node.named_children
    script.understood &= _skips_nothing(node)
    if node.type == "command":
        words = [each for each in node.children if not each.type.endswith("_redirect")]
        script.commands.append([_text(each) for each in words])
        return [each for each in children if not _is_plain(_text(each))]
    if node.type == "file_redirect":
        _read_redirect(node, script)
        return [each for each in children if not _is_plain(_text(each))]
    if node.type == "heredoc_start":  # unless its marker is quoted, bash expands the text
        script.understood &= bool(re.fullmatch(r"""(['"])\w+\1""", _text(node)))
    if node.type == "heredoc_redirect":  # tree-sitter can end the text at the wrong line
        marker = _unquoted(_text(children[0])) if children else ""
        script.understood &= _text(node).count(marker) == 2 and _text(node).endswith(f"\n{marker}")
    script.understood &= node.type in _STRUCTURE | _HEREDOC
    return children


def _skips_nothing(node: tree_sitter.Node) -> bool:
    """Whether only spaces part a node's children. tree-sitter can drop a word, or a line's end."""
    spaces = {
        "command": rb"[ \t]+",
        "redirected_statement": rb"[ \t]*",
        "file_redirect": rb"[ \t]*",
    }
    text = node.text or b""
    for left, right in pairwise(node.children):
        gap = text[left.end_byte - node.start_byte : right.start_byte - node.start_byte]
        if not re.fullmatch(spaces.get(node.type, rb"[ \t\n]*"), gap.replace(b"\\\n", b"")):
            return False
        if right.type == "comment" and not gap:  # to bash, this # is part of a word
            return False
    return True


def _read_redirect(node: tree_sitter.Node, script: Script) -> None:
    """Note the file that a redirect reads or writes. `2>&1` and /dev/null are no files."""
    operator = next((each.type for each in node.children if not each.is_named), "")
    targets = [_text(each) for each in node.children_by_field_name("destination")]
    script.understood &= len(targets) == 1 and _is_plain(targets[0])  # more would be arguments
    script.understood &= bool(re.match(r"\d?[<>&]", _text(node)))
    for target in targets[:1]:
        if target != "/dev/null" and not (operator.endswith("&") and target.isdigit()):
            (script.reads if operator == "<" else script.writes).append(target)


def _text(node: tree_sitter.Node) -> str:
    """The part of the line that a node stands for."""
    return (node.text or b"").decode(errors="replace")


def _is_plain(word: str) -> bool:
    """Whether we know what bash will make of a word. An old bash lets `.*` match `..`."""
    if re.match(r"#|(?:[^'\"]*/)?\.+[*?]", word):
        return False
    return bool(re.fullmatch(f"{ATOM}++", word, re.DOTALL) or _MESSAGE.fullmatch(word))


def _unquoted(word: str) -> str:
    """A word as the program receives it, if it is plain. Otherwise, a guess."""
    if not re.search(r"""['"\\]""", word):
        return word
    with suppress(ValueError):
        return " ".join(shlex.split(word.removeprefix("$")))
    return re.sub(r"""['"\\]""", "", word)


# ── What a rule makes of a command ────────────────────────────────────────────────────────────────

WRAPPER = re.compile(  # these run their arguments
    r"(?s)\w+=.*|!|if|then|elif|else|do|while|until|time|timeout|nice|ionice|nohup|stdbuf|command"
    r"|builtin|xargs|env|exec|eval|sudo|doas|su|setsid|flock|watch|ssh|npx|uvx|busybox|source|\."
    r"|(?:ba|da|z|k|fi)?sh"
)
ROUGH_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")
REDIRECTION = re.compile(r"\d?[<>]+&? *[\w./-]*")
_FILE_READERS = re.compile(  # these show what is in the files that they are given
    r"cat|tac|head|tail|less|more|nl|wc|[ef]?grep|rg|sed|awk|cut|sort|uniq|diff|cmp|jq|od|xxd"
    r"|strings|base64|cp"
)


def _uncovered(agent: Agent, rules: list[Rule], inputs: Json) -> list[str]:
    """The parts of a command that these allow rules leave open. It may run if there are none."""
    command = inputs["command"].strip(" \t\n")
    script = read_command(command)
    if any(rule.pattern == command for rule in rules):
        return []
    if not script.understood or not script.commands:
        return [command]
    parts = [" ".join(words) for words in script.commands if not _is_free(agent, script, words)]
    missing = [part for part in parts if not any(command_matches(rule, part) for rule in rules)]
    for sign, name, words in (("<", "read_file", script.reads), (">", "write_file", script.writes)):
        missing += [f"{sign} {w}" for w in words if not _may_touch(agent, name, script, w)]
    return missing


def _is_free(agent: Agent, script: Script, words: list[str]) -> bool:
    """Whether one simple command needs no rule."""
    if words[:1] == ["cd"]:
        return len(words) == 2 and all(_is_inside(agent, f) for f in _folders(agent, script))
    return False


def _may_touch(agent: Agent, name: str, script: Script, word: str) -> bool:
    """Whether a file tool could use, unasked, each file that this word may stand for."""
    rules = _rules(agent, "allow", name)  # outside the workspace, only a rule will do
    return all(
        (_is_inside(agent, path) or _path_covered(agent, rules, "allow", str(path)))
        and decide(agent, name, {"path": str(path)}) == "allow"
        for path in _paths(agent, script, word)
    )


def _is_inside(agent: Agent, path: Path) -> bool:
    """Whether a path leads to somewhere in the workspace."""
    with suppress(ToolError, OSError, ValueError, RuntimeError):
        return bool(safe_path(agent, str(path)))
    return False


def _folders(agent: Agent, script: Script) -> list[Path]:
    """Every folder that a part of the line may run in, as a `cd` can fail or be in a subshell."""
    folders = {agent.workspace}
    for at, words in enumerate(script.commands):
        if not {"cd", "pushd", "popd"} & set(map(_unquoted, words[:2])):
            continue
        name = _unquoted(words[-1])
        if len(words) != 2 or len(folders) > 30 or re.search(r"^[-~]|[*?]", name):
            return [*folders, Path("/")]  # it could be anywhere
        reached = {Path(os.path.normpath(folder / name)) for folder in folders}
        if at == 0 and script.opens_with_cd and all(os.path.isdir(f"{f}/.") for f in reached):
            folders = reached
        else:
            folders |= reached | {folder / name for folder in folders}
    return list(folders)


def _paths(agent: Agent, script: Script, word: str) -> Iterator[Path]:
    """Every path that a word may stand for, after `cd`, `~` and globs."""
    name = os.path.expanduser(_unquoted(word))
    for folder in _folders(agent, script):
        matches = list(iglob(name, root_dir=folder)) if _is_glob(word) else []
        for each in matches or [name]:
            yield Path("/") if each.startswith("~") else folder / each


def _is_glob(word: str) -> bool:
    """Whether a word has a wildcard outside its quotes."""
    return bool(re.search(r"[*?\[]", re.sub(r"""'[^']*'|"[^"]*"|\\.""", "", word)))


def suspects(command: str) -> Iterator[str]:
    """Everything that a line might run. A wrong guess is cheap here: it only makes a refusal."""
    yield command.strip()
    for script in _scripts_in(command):
        for written in script.commands:
            yield " ".join(written)
            for program, *arguments in _invocations(written):
                for rest in _past_options(list(map(_unquoted, arguments))):
                    yield " ".join([_unquoted(program), *rest])
                    yield " ".join([_program(program), *rest])


def _scripts_in(command: str, depth: int = 4) -> Iterator[Script]:
    """A line's own script, and those of any text that it hands to a shell, as `bash -c` does."""
    script = read_command(command.replace("\\\n", ""))
    wrapped = [words for words in script.commands if len(list(_invocations(words))) > 1]
    fed_to_a_shell = "<<" in command and any(WRAPPER.fullmatch(w) for w in chain(*script.commands))
    yield script
    if not script.understood or fed_to_a_shell:  # then cut it wherever a command could start
        parts = re.split(r"[;&|\n(){}`]", REDIRECTION.sub("", command.replace("\\\n", "")))
        yield Script([ROUGH_WORD.findall(part) for part in parts])
    for text in map(_unquoted, chain(*wrapped)):
        if depth and re.search(r"[\s;&|<>]", text):
            yield from _scripts_in(text, depth - 1)


def _invocations(words: list[str]) -> Iterator[list[str]]:
    """A command and, if it is a wrapper, each tail of it, so that no option can hide one."""
    for start, word in enumerate(words[:100]):
        is_wrapped = WRAPPER.fullmatch(words[0]) or WRAPPER.fullmatch(_program(words[0]))
        after_exec = {"-exec", "-execdir", "-ok", "-okdir", "run", "exec"} & set(words[:start])
        if word and (start == 0 or is_wrapped or after_exec):
            yield words[start:]


def _past_options(arguments: list[str]) -> Iterator[list[str]]:
    """The arguments, from each place where the leading options may end: `-C . push` has `push`."""
    for start, word in enumerate(arguments[:100] or [""]):
        yield arguments[start:]
        may_be_a_value = start > 0 and arguments[start - 1].startswith("-")
        if not word.startswith("-") and not may_be_a_value:
            return


def _program(word: str) -> str:
    """A program's name, without quotes or folder."""
    return os.path.basename(_unquoted(word))


def _files_covered(agent: Agent, verdict: str, command: str) -> bool:
    """Whether a deny or ask rule about files covers one that the line reads or writes."""
    reading = _rules(agent, verdict, "read_file")
    writing = _rules(agent, verdict, "write_file") + (reading if verdict == "deny" else [])
    for script in _scripts_in(command):
        written = (path for word in script.writes for path in _paths(agent, script, word))
        if any(_path_covered(agent, writing, verdict, str(path)) for path in written):
            return True
        read = _files_read(agent, script, reading) if reading else []
        if any(_path_covered(agent, reading, verdict, str(path)) for path in read):
            return True
    return False


def _files_read(agent: Agent, script: Script, rules: list[Rule]) -> Iterator[Path]:
    """The files that a script shows, as far as we know its programs and these rules may care."""
    for word in script.reads:
        yield from _paths(agent, script, word)
    for program, *arguments in chain.from_iterable(map(_invocations, script.commands)):
        if not _FILE_READERS.fullmatch(_program(program)):
            continue
        paths = [path for word in arguments for path in _paths(agent, script, word)]
        yield from filter(os.path.exists, paths)
        values = list(map(_unquoted, arguments))
        if _program(program) == "rg" or any(re.match(r"-\w*[rRd]|--(rec|d)", v) for v in values):
            folders = list(filter(os.path.isdir, paths))
            if not _names_a_place(values):
                folders += _folders(agent, script)
            for folder in folders:
                yield from _named_by(rules, folder) if _is_inside(agent, folder) else []


def _names_a_place(arguments: list[str]) -> bool:
    """Whether a search surely has a path after its pattern. If not, it starts where it is."""
    takes_a_value = re.compile(r"-\w*[ABCDEMTdefgjmt]|--[\w-]+").fullmatch
    pairs = pairwise(["", *arguments])
    return sum(not word.startswith("-") and not takes_a_value(before) for before, word in pairs) > 1


def _named_by(rules: list[Rule], folder: Path) -> Iterator[Path]:
    """The files under a folder that these rules may cover. A look at names rules out the rest."""
    likely = _likely_names(rules)
    yield folder / "any file"
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in files if likely.match(name))
        yield from (Path(parent, name, "any file") for name in folders if likely.match(name))


def _likely_names(rules: list[Rule]) -> re.Pattern[str]:
    """Matches the last name in each rule's pattern. A path that has none of them is not covered."""
    ends = (re.sub(r"(/\*+)*/?$", "", rule.pattern.split("\n")[0]) for rule in rules)
    return re.compile("|".join(translate(os.path.basename(end)) for end in ends), re.IGNORECASE)


# ── Settings files ────────────────────────────────────────────────────────────────────────────────

SETTINGS_FILES = [".claude/settings.json", ".claude/settings.local.json"]
_SECRETS = [".env", ".env.*\n!.env.example\n!.env.sample\n!.env.template"]
# An agent that may edit these can widen its own rights, or have a program run later.
GUARDED = [*_SECRETS, ".envrc", ".husky", ".hooks.json", ".mcp.json", ".claude", ".agent", ".git"]
Model = TypeVar("Model", bound=BaseModel)


def no_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Refuse a key that occurs twice, or a second "deny" would replace the first without a word."""
    keys = [key for key, _ in pairs]
    if len(set(keys)) < len(keys):
        raise ValueError(f"the key {max(keys, key=keys.count)!r} occurs twice")
    return dict(pairs)


class FileModel(BaseModel):
    """The shape of a file that people write by hand, so `blocked_by` does for `blockedBy`."""

    # Keys that we do not know survive a rewrite. A model is built on first use, for a quick start.
    model_config = ConfigDict(extra="allow", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def match_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        names = {name.lower().replace("_", ""): name for name in cls.model_fields}
        keys = [str(names.get(key.lower().replace("_", ""), key)) for key in data]
        data = no_repeats(list(zip(keys, data.values(), strict=True)))
        nulls = {name for name in names.values() if data.get(name) is None}  # they mean: not set
        return {key: value for key, value in data.items() if key not in nulls}


class Permissions(FileModel):
    """The "permissions" object of a settings file."""

    deny: list[str] = []
    ask: list[str] = []
    allow: list[str] = []
    defaultMode: str = ""


class Settings(FileModel):
    """The part of a settings file that the gate reads."""

    permissions: Permissions = Permissions()


def load_permissions(session: Session, mode: str | None) -> None:
    """Set the gate's rules and mode from the settings files. A mode that is given wins."""
    gate = session.gate
    gate.rules = [Rule("ask", "Read", name) for name in _SECRETS]
    gate.rules += [Rule("ask", "Edit", name) for name in GUARDED]
    git_hooks = _ask_git(
        session.root, "rev-parse", "--git-path", "hooks"
    )  # core.hooksPath moves it
    if git_hooks:
        gate.rules.append(
            Rule("ask", "Edit", f"/{_literal(os.path.realpath(session.root / git_hooks))}")
        )
    for path in settings_files(session):
        found = read_json(path, Settings).permissions
        for verdict in ("deny", "ask", "allow"):
            _add_rules(gate, verdict, getattr(found, verdict), path)
        gate.mode = mode or found.defaultMode or gate.mode
        if gate.mode not in MODES:
            show(f"Warning: {path}: there is no mode {gate.mode!r}. Using default.")
            gate.mode = "default"


def settings_files(session: Session) -> list[Path]:
    """Where settings may be, weakest first."""
    return [session.root / name for name in SETTINGS_FILES]


def read_json(path: Path, model: type[Model]) -> Model:
    """Read a file into a model. A missing file is an empty one, and a broken one is an error."""
    data = path.read_bytes() if path.exists() else b""
    try:
        found = json.loads(data, object_pairs_hook=no_repeats) if data.strip() else {}
        return model.model_validate(found)
    except ValidationError as error:
        raise AgentError(f"{path}: {faults(error)}") from error
    except ValueError as error:
        raise AgentError(f"{path} is not valid JSON: {error}") from error


# ── Hooks ─────────────────────────────────────────────────────────────────────────────────────────

Event = Literal["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
MAX_ENV_BYTES = 100_000  # Linux refuses to start a program if one variable passes 128 KB
MAX_NOTE_CHARS = 10_000
MAX_OBJECTIONS = 8
_EXITS = {0: "pass", 1: "block", 2: "note"}  # any other status means that the hook is broken
# Python and the shell also exit 2, when the hook's script is missing or does not parse.
NEVER_STARTED = re.compile(r"python[\d.]*: can't open file|: (line )?\d+: [Ss]yntax error|sh: 0: ")


class PromptBlocked(AgentError):
    """A hook kept a prompt from the model. The conversation can go on."""


class Hook(FileModel, extra="forbid"):
    """A shell command that runs on an event, and the tools that it is for."""

    command: str = Field(min_length=1)
    matcher: str = ""
    timeout: float = Field(default=60, gt=0)

    def matches(self, name: str) -> bool:
        """A matcher is for all tools, or is a list of exact names, or else is a regex."""
        if self.matcher.strip() in ("", "*"):
            return True
        if re.fullmatch(r"[\w\s|,-]+", self.matcher):
            words = re.split(r"[\s|,]+", self.matcher.lower())
            return any(name.lower() == word or name in RULE_NAMES.get(word, ()) for word in words)
        others = [name, *(alias for alias in RULE_NAMES if name in RULE_NAMES[alias])]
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

    hooks: dict[Event, list[Hook]] = {}


def start_hooks(agent: Agent, source: str) -> None:
    """Run the SessionStart hooks, which can add notes but block nothing."""
    reason = run_hooks(agent, "SessionStart", source=source)
    if reason:
        agent.show(f"Warning: a SessionStart hook failed: {reason}")


def prompt_hooks(agent: Agent, prompt: str) -> str:
    """Run the UserPromptSubmit hooks, and return the notes that go with the prompt."""
    reason = run_hooks(agent, "UserPromptSubmit", prompt=prompt)
    if reason:
        raise PromptBlocked(f"A hook blocked the prompt: {reason}")
    return take_notes(agent)


def pre_tool_hooks(agent: Agent, call: Json) -> None:
    """Run the PreToolUse hooks, and raise Denied if one blocks the call."""
    reason = run_hooks(agent, "PreToolUse", **call_fields(call))
    if reason:
        raise Denied(f"Blocked by a hook: {reason}")


def post_tool_hooks(agent: Agent, call: Json, text: str, failed: bool) -> str:
    """Run the PostToolUse hooks, and return the call's notes. It is too late to block it."""
    notes = running_call().notes
    if any(job.call is call for job in agent.jobs.values()):  # it has not run to its end yet
        return _drain(notes)
    fields = call_fields(call) | {"tool_response": text, "is_error": failed}
    notes.append(run_hooks(agent, "PostToolUse", **fields))
    return _drain(notes)


def stop_hooks(agent: Agent, answer: str) -> str:
    """Run the Stop hooks, and return why the agent may not stop yet, or nothing."""
    if not agent.is_lead:  # only the lead's answer ends the user's turn
        return ""
    if _more_to_come(agent):
        return ""
    turn = agent.turn
    fields = {"stop_hook_active": turn.objections > 0, "last_assistant_message": answer}
    reason = run_hooks(agent, "Stop", **fields)
    if not reason:
        return ""
    turn.objections += 1
    if turn.objections > MAX_OBJECTIONS:
        agent.show(f"Warning: stopping anyway, after {MAX_OBJECTIONS} objections: {reason}")
        return ""
    agent.show(f"A Stop hook objects: {one_line(reason)}")
    return f"A hook says that you are not done: {reason}{take_notes(agent)}"


def run_hooks(agent: Agent, name: Event, **fields: Any) -> str:
    """Run an event's hooks in order. Return why one of them blocks, or nothing."""
    event = _hook_event(agent, name, fields)
    for hook in agent.session.hooks.get(name, []):
        if "tool_name" not in event or hook.matches(event["tool_name"]):
            outcome = run_hook(hook, event, agent.session.root, hook_variables(event))
            reason = judge_hook(agent, name, hook, *outcome)
            if reason:
                return clip(reason, MAX_NOTE_CHARS)
    return ""


def judge_hook(agent: Agent, name: Event, hook: Hook, status: int, out: str, err: str) -> str:
    """Act on how a hook ended. Return why it blocks, or nothing."""
    meaning = _EXITS.get(status, "broken")
    label = f"{name} hook `{one_line(hook.command, 60)}`"
    if meaning == "broken" or (meaning == "note" and NEVER_STARTED.search(err)):
        failure = f"{label} failed: {err or f'exit status {status}'}"
        if name == "PreToolUse":  # a broken guard must not be an open door
            return failure
        agent.show(f"Warning: {one_line(failure, 200)}")
    elif meaning == "block":
        return err or out or f"{label} gave no reason."
    elif meaning == "note":
        _pass_on(agent, name, label, err)
    elif name in ("SessionStart", "UserPromptSubmit"):
        agent.hook_notes.append(out)
    return ""


def _pass_on(agent: Agent, name: str, label: str, note: str) -> None:
    """Give the model a hook's note, and warn where its writer may have meant to block."""
    _notes_for(agent, name).append(note)
    if name in ("PreToolUse", "Stop"):
        agent.show(f"Warning: {label} exited 2, but here only 1 blocks. {one_line(note)}")


def run_hook(hook: Hook, event: Json, folder: Path, env: Json) -> tuple[int, str, str]:
    """Run one hook with the event on stdin. Return its exit status, stdout and stderr."""
    with ExitStack() as stack:  # With files for streams, neither side waits for the other.
        given, out, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        given.write(json.dumps(event).encode())
        given.seek(0)
        streams = {"stdin": given, "stdout": out, "stderr": err}
        try:
            with start_process(hook.command, folder, env, **streams) as shell:
                limit = wait_for(shell, hook.timeout, out, err)
        except (OSError, ValueError) as error:
            return -1, "", str(error)
        if limit:
            return -1, "", limit
        return shell.returncode, read_output(out).strip(), read_output(err).strip()


def _hook_event(agent: Agent, name: str, fields: Json) -> Json:
    """What a hook reads on stdin."""
    event = {"hook_event_name": name, "session_id": agent.session.id, "agent_id": agent.name}
    return (
        event | {"cwd": str(agent.workspace), "permission_mode": agent.session.gate.mode} | fields
    )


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


def _notes_for(agent: Agent, name: str) -> list[str]:
    """Where an event's notes wait for the model: with the call, if the event is about one."""
    return running_call().notes if "ToolUse" in name else agent.hook_notes


def take_notes(agent: Agent) -> str:
    """Hand over the hooks' notes that are about no call."""
    return _drain(agent.hook_notes)


def _drain(notes: list[str]) -> str:
    """Empty a list of notes into text for the model."""
    text = "".join(f"\n\n<hook>\n{clip(note, MAX_NOTE_CHARS)}\n</hook>" for note in notes if note)
    notes.clear()
    return text


# ── Todos ─────────────────────────────────────────────────────────────────────────────────────────

REMIND_AFTER_ROUNDS = 5
BOXES = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}


class Todo(BaseModel, str_strip_whitespace=True):
    """One step of the work."""

    content: str = Field(min_length=1, max_length=500)
    status: Literal["pending", "in_progress", "completed"]


def unquote(value: Any) -> Any:
    """Accept a list that a model has sent as a string of JSON, since the meaning is plain."""
    return json.loads(value) if isinstance(value, str) else value


@tool(harmless=True, without_a_plan=True)
def todo_write(
    agent: Agent, todos: Annotated[list[Todo], Field(max_length=100), BeforeValidator(unquote)]
) -> str:
    """Replace your checklist. Use it for work of three or more steps, and update it as you go."""
    if sum(todo.status == "in_progress" for todo in todos) > 1:
        raise ToolError("Only one item can be in_progress. Send the whole list again.")
    record(agent, "todos", todos=todos)
    agent.todos = todos
    agent.stale_rounds = 0
    text = checklist(todos) or "The checklist is empty."
    agent.show(text)
    return text


def todo_reminder(agent: Agent) -> str:
    """Show the model its checklist again, if it has left an unfinished one alone for a while."""
    agent.stale_rounds += 1
    finished = all(todo.status == "completed" for todo in agent.todos)
    if finished or agent.stale_rounds <= REMIND_AFTER_ROUNDS:
        return ""
    agent.stale_rounds = 1  # this round counts
    advice = "If this checklist is out of date, use todo_write."
    return f"<reminder>\n{advice}\n{checklist(agent.todos)}\n</reminder>"


def checklist(todos: list[Todo]) -> str:
    """The todos as lines with boxes."""
    return "\n".join(f"{BOXES[todo.status]} {one_line(todo.content, 500)}" for todo in todos)


# ── Subagents ─────────────────────────────────────────────────────────────────────────────────────

MAX_CHILD_ROUNDS = 30
CHILD_ROLE = "You are a helper. Only your last message is passed on, so make it a full report."


@dataclass
class Profile:
    """What sets one agent apart from the others in its session."""

    role: str = ""  # added to the system prompt
    indent: str = ""  # marks its lines on the screen
    max_rounds: float = math.inf  # in one turn


class LimitReached(AgentError):
    """An agent has used up what it was given."""


# It is harmless because each of the subagent's own calls passes the gate.
@tool(harmless=True, lead_only=True)
def task(parent: Agent, prompt: Words) -> str:
    """Hand a search or a self-contained job to a helper, and get back only its report.
    It sees none of this conversation, so put all that it needs in the prompt."""
    return run_subagent(new_child(parent), prompt)


def new_child(parent: Agent) -> Agent:
    """Make a subagent: the same session, so the same rules and hooks, but an empty history."""
    tools = [each for each in parent.tools if each["name"] not in NOT_FOR_CHILDREN]
    child = Agent(f"helper_{secrets.token_hex(3)}", parent.session, parent.workspace, tools)
    child.profile = Profile(role=CHILD_ROLE, indent="    ", max_rounds=MAX_CHILD_ROUNDS)
    return child


def run_subagent(child: Agent, prompt: str) -> str:
    """Run a subagent to its report. The parent sees nothing else, so add what went wrong."""
    child.system = system_prompt(child)
    child.add("user", prompt)
    _keep_request(child, prompt)
    try:
        answer = run_task(child, "")  # the loop, and again whenever one of its jobs ends
    except AgentError as error:
        problem = f"The helper stopped early. {error}"
    else:
        problem = "" if answer else "The helper ended without a report."
    finally:
        stop_jobs(child)
    refused = ", ".join(describe(call) for call in child.turn.refused[-5:])
    footnote = f"\n[Calls of the helper that were denied or refused: {refused}]" if refused else ""
    if problem:
        raise ToolError(f"The helper's last words: {last_words(child)}{footnote}\n{problem}")
    return answer + footnote


def check_limits(agent: Agent) -> None:
    """Count a round, or raise LimitReached if the agent may not have another."""
    check_shutdown(agent)
    if agent.turn.rounds >= agent.profile.max_rounds:
        raise LimitReached(f"It reached its limit of {agent.profile.max_rounds} rounds.")
    agent.turn.rounds += 1


def last_words(agent: Agent) -> str:
    """The latest text that the model wrote."""
    said = (text_of(entry) for entry in reversed(agent.messages) if entry["role"] == "assistant")
    return next(filter(None, said), "(none)")


# ── Skills ────────────────────────────────────────────────────────────────────────────────────────

SKILL_FOLDERS = ["skills", ".claude/skills"]
MAX_DESCRIPTION_CHARS = 1024


@dataclass
class Skill:
    """A SKILL.md, of which only the front matter is held until the model asks for the rest."""

    path: Path
    description: str
    fields: Json

    def for_model(self) -> bool:
        return str(self.fields.get("disable-model-invocation")).lower() not in ("true", "yes")

    def instructions(self) -> str:
        _, body = front_matter(self.path)
        return f"{body}\n\n[This skill's files are in {self.path.parent}]"


class SkillLoader:
    """Finds the skills. Each gets a line in the system prompt, and `load_skill` gives the rest."""

    def __init__(self, folders: list[Path]) -> None:
        self.folders = folders
        self.found: dict[str, Skill] = {}
        for path, fields, body in _markdown_files(folders, "*/SKILL.md"):
            name = one_line(str(fields.get("name") or path.parent.name))
            description = str(fields.get("description") or re.split(r"\n\s*\n", body)[0])
            self.found[name] = Skill(path, one_line(description, MAX_DESCRIPTION_CHARS), fields)

    def offered(self) -> dict[str, Skill]:
        return {name: skill for name, skill in self.found.items() if skill.for_model()}

    def directory(self, agent: Agent | None = None) -> str:
        """A line for each skill, but for those that a rule keeps from this agent."""
        lines = ""
        for name, skill in self.offered().items():
            if not (agent and covered(agent, "deny", "read_file", {"path": str(skill.path)})):
                lines += f"\n- {name}: {skill.description}"
        return f"Skills, for load_skill:{lines}" if lines else ""


@tool(harmless=True, without_a_plan=True)
def load_skill(agent: Agent, name: str) -> str:
    """Load a skill's full instructions. Do this before work that its description covers."""
    skills = agent.session.skills.offered()
    skill = skills.get(name)
    if not skill:
        raise ToolError(f"No skill named {name!r}. Choose from: {', '.join(skills) or '(none)'}.")
    check_permission(agent, "read_file", {"path": str(skill.path)})
    return skill.instructions()


def _markdown_files(folders: list[Path], pattern: str) -> Iterator[tuple[Path, Json, str]]:
    """Each matching file with its front matter and body. A broken one is only warned of."""
    for path in (path for folder in folders for path in find_files(folder, pattern)):
        import yaml

        try:
            yield path, *front_matter(path)
        except (OSError, ValueError, yaml.YAMLError) as error:
            warn_once(f"skipped {path}: {one_line(str(error), 200)}")


def front_matter(path: Path) -> tuple[Json, str]:
    """The YAML between the first two `---` lines, and the body. Every value stays a string."""
    import yaml

    if path.resolve().suffix.lower() != ".md":  # a link could pull a key file into the prompt
        raise ValueError("it links to a file that is not Markdown")
    text = read_document(path)
    text = re.sub(r"(?s)\A(?:<!--.*?-->|#[^\n]*|\s)*+(?=---\s+[\w-]+:)", "", text)  # comments above
    match = re.match(r"(?ms)---[ \t]*\n(.*?)^---[ \t]*$", text)
    if not match:
        if not text or re.match(r"---\s+[\w-]+:", text):
            raise ValueError("it is empty, or its front matter has no closing `---`")
        return {}, text
    repaired = re.sub(r"(?m)^([\w-]+): +([^\s>|'\"].*(?:\n[ \t].*)*)", _as_meant, match[1])
    fields = yaml.load(repaired, yaml.BaseLoader)
    if not isinstance(fields or {}, dict):
        raise ValueError("its front matter is not a list of `key: value` lines")
    body = text[match.end() :].strip()
    return {key.lower().replace("_", "-"): value for key, value in (fields or {}).items()}, body


def _as_meant(line: re.Match[str]) -> str:
    """Quote a value that is prose to its writer, but not to YAML, as in `Use when: #12 fails`."""
    key, value = line.groups()
    is_prose = key.lower() in ("description", "argument-hint")
    if is_prose or re.match(r"[*@`%]|[^\[{#]+: ", value):
        return f"{key}: {json.dumps(' '.join(value.split()), ensure_ascii=False)}"
    return line[0]


# ── Compaction ────────────────────────────────────────────────────────────────────────────────────

KEEP_MESSAGES = 6
FULL = 0.9  # of the token limit; the rest is room for error in our count
WELL_UNDER = 0.7  # where a full history must get to, or it would soon be full again
PAYS = 0.4  # a batch that frees this much earns back the cache that it costs
STEP = 0.05  # growth that is worth another look
SUMMARY_PROMPT = (
    "Summarise this coding agent's work, so that it can go on with nothing but your summary. "
    "Say what was accomplished, the current state, and what remains. Keep paths, decisions "
    "and the user's wishes. Be brief."
)


@dataclass
class Context:
    """What an agent knows about its history, in order to keep that within the window."""

    requests: list[str] = field(default_factory=list)  # what it was asked, word for word
    counted: tuple[int, int] = (0, 0)  # the API's last token count, and of how many messages
    compact_above: float = 0  # the token count at which to look again


def prepare_context(agent: Agent) -> None:
    """Before a request, clear old results if that pays, and summarise if it is not enough."""
    limit = agent.session.token_limit
    tokens = count_tokens(agent)
    if tokens <= max(limit / 2, agent.context.compact_above):
        return
    full = tokens > limit * FULL
    try:
        micro_compact(agent, at_least=limit * (FULL - WELL_UNDER if full else PAYS))
        worth_it = estimate(agent.messages[1 : newest_round(agent.messages)]) > limit * STEP
        if full and worth_it and count_tokens(agent) > limit * WELL_UNDER:
            full_compact(agent, room=limit * 2)  # characters, so about half of the limit
        agent.context.compact_above = min(count_tokens(agent) + limit * STEP, limit * FULL)
    except (AgentError, OSError) as error:
        agent.show(f"Warning: compaction failed, and the history is kept. {error}")
        agent.context.compact_above = tokens + limit * STEP


def spill(agent: Agent, text: str, limit: int = MAX_RESULT_CHARS) -> str:
    """Move a long text to a file, and return its ends. This first step loses nothing."""
    if len(text) > limit:
        with suppress(OSError, ValueError):  # with nowhere to save it, it is only clipped
            return f"The whole text is in {save_output(agent, text)}\n{clip(text, limit // 5)}"
    return text


def micro_compact(agent: Agent, at_least: float) -> None:
    """Swap old results for pointers to files. In batches, as each rewrite costs the cache."""
    messages = agent.messages
    old = messages[: min(max(len(messages) - KEEP_MESSAGES, 0), newest_round(messages))]
    results = (block for entry in old for block in blocks_of(entry, "tool_result"))
    long = [result for result in results if len(str(result["content"])) > 400]
    if long and estimate(long) >= at_least:
        paths = [save_output(agent, plain(result)) for result in long]  # all, before any change
        for result, path in zip(long, paths, strict=True):
            result["content"] = f"Cleared. The text is in {path}"
        rewrite_history(agent, messages)
        agent.show(f"Cleared {len(long)} old results.")


def full_compact(agent: Agent, room: int) -> None:
    """Replace all but the newest round by a summary. What must stay exact is copied beside it."""
    cut = newest_round(agent.messages)
    if not cut:
        return
    summary = summarise_to_fit(agent, agent.messages[:cut], room)
    newest = agent.messages[cut:]
    parts = [f"<request>\n{text}\n</request>" for text in requests_to_keep(agent, newest)]
    parts.append(f"<summary>\n{summary}\n</summary>")
    parts.append(f"<todos>\n{checklist(agent.todos)}\n</todos>" if agent.todos else "")
    parts += [f"You have claimed {task_id}." for task_id in sorted(agent.claims)]
    agent.session.skills = SkillLoader(agent.session.skills.folders)
    agent.system = system_prompt(agent)  # the cache is lost anyway, so this is free
    rewrite_history(agent, message("user", "\n".join(parts)) + newest)
    agent.show(f"Summarised {cut} messages.")


def summarise(agent: Agent, messages: list[Json], room: int) -> str:
    """Ask the model for a summary. The work goes as text, so that its middle can be cut out."""
    lines = []
    for entry in messages:
        for block in filter(plain, entry["content"]):
            text = plain(block) if block["type"] == "text" else clip(plain(block), 2000)
            lines.append(f"{entry['role']}: {text}")
    work = clip("\n".join(lines), max(room, 1000))
    question = message("user", f"<work>\n{work}\n</work>\n{SUMMARY_PROMPT}")
    reply = with_retry(agent, {"messages": question})
    if reply["stop_reason"] == "refusal" or not text_of(reply).strip():
        raise AgentError("The summary came back empty.")
    return clip(text_of(reply), max(room // 2, 1000))


def _keep_request(agent: Agent, prompt: str) -> None:
    """Remember what the agent was asked, so that no summary can reword it."""
    agent.context.requests.append(prompt)
    record(agent, "request", requests=[prompt])


def requests_to_keep(agent: Agent, newest: list[Json]) -> list[str]:
    """The first request, the three before the latest, and the latest unless it is in `newest`."""
    *earlier, latest = agent.context.requests or [""]
    kept = [clip(text, 2000) for text in earlier[:1] + earlier[1:][-3:]]
    in_view = any(entry["role"] == "user" and text_of(entry).startswith(latest) for entry in newest)
    return kept if in_view else [*kept, latest]


def rewrite_history(agent: Agent, messages: list[Json]) -> None:
    """The only way to change the past. Thinking is bound to all that came before it, so it goes."""
    rewritten = []
    for entry in messages:
        blocks = [block for block in entry["content"] if "thinking" not in block["type"]]
        rewritten += message(entry["role"], blocks)
    agent.messages = rewritten
    agent.context.counted = (0, 0)
    record(agent, "history", **snapshot(agent))


def newest_round(messages: list[Json]) -> int:
    """Where the last reply starts. A cut here never parts a call from its result."""
    return max((at for at, entry in enumerate(messages) if entry["role"] == "assistant"), default=0)


def count_tokens(agent: Agent) -> int:
    """The API's own count of the last request, plus a guess at what was added since."""
    tokens, messages = agent.context.counted
    if not tokens:
        return estimate([agent.system, agent.tools, agent.messages])
    return tokens + estimate(agent.messages[messages:])


def prompt_tokens(reply: Json) -> int:
    """The size of the request that got this reply. Cached tokens fill the window like others."""
    kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return sum((reply.get("usage") or {}).get(kind) or 0 for kind in kinds)


def estimate(value: object) -> int:
    """Guess at tokens: four characters make one."""
    return len(json.dumps(value, ensure_ascii=False)) // 4


def plain(block: Json) -> str:
    """Any block as text."""
    if block["type"] == "tool_use":
        return f"{block['name']}({json.dumps(block['input'], ensure_ascii=False)})"
    content = block.get("content") or block.get("text") or ""
    return content if isinstance(content, str) else "\n".join(map(plain, content))


def save_output(agent: Agent, text: str) -> Path:
    """Put a text in a new file that the model can read."""
    path = state_folder(agent.session.root, ".agent/outputs") / f"{secrets.token_hex(5)}.txt"
    write_atomic(path, text)
    return path


# ── The transcript ────────────────────────────────────────────────────────────────────────────────

FORMAT_VERSION = 1
INTERRUPTED = "Interrupted. This call may or may not have run: check before you repeat it."


class Record(BaseModel):
    """One line of a transcript. A `history` replaces all before it, and other types add to it."""

    version: int = FORMAT_VERSION
    type: Literal["history", "message", "todos", "request"]
    system: str = ""
    tools: list[Json] = []
    messages: list[Json] = []
    todos: list[Todo] = []
    requests: list[str] = []
    results: list[Json] = []  # of calls in the last message, while others of them still run
    claims: list[str] | None = None  # the tasks that the agent holds
    running: list[str] = []  # what it has started, and would end with the process

    def update(self, line: Record) -> None:
        """Add what a later line adds, and replace what else it states."""
        self.messages += line.messages
        self.requests += line.requests
        self.results = [] if line.messages else self.results + line.results
        for name in line.model_fields_set - {"type", "messages", "requests", "results"}:
            setattr(self, name, getattr(line, name))


class Transcript:
    """A conversation's file. It only grows, so a crash can harm nothing but its last line."""

    def __init__(self, session: Session, name: str = "") -> None:
        self.path = session.root / ".agent" / (name or f"sessions/{session.id}.jsonl")
        self.lock = FileLock(self.path.with_suffix(".lock"), timeout=0)  # dies with the process
        session.cleanup.callback(self.lock.release, force=True)

    def replay(self) -> tuple[Record, bool]:
        """Where the conversation stood, and whether a line that mattered was damaged."""
        state = Record(type="history")
        damaged = False
        with self.path.open("rb") as file:
            for found in map(self.parse, filter(bytes.strip, file)):
                if not found:
                    damaged = True
                elif found.type == "history":
                    state = found
                    damaged = False
                else:
                    state.update(found)
        return state, damaged

    def parse(self, line: bytes) -> Record | None:
        """One line, or None if it is damaged."""
        with suppress(ValueError, TypeError, KeyError):
            data = json.loads(line)
            if data["version"] > FORMAT_VERSION:
                raise AgentError(f"{self.path} is in a newer format. Open it with a newer agent.")
            found = Record.model_validate(data)
            if all(message(entry["role"], entry["content"]) for entry in found.messages):
                return found
        return None


def record(agent: Agent, kind: str, **fields: Any) -> None:
    """Add a line to the agent's transcript, if it has one."""
    transcript = agent.transcript
    if not transcript:
        return
    if not transcript.path.exists():  # at the first write, or after a `git clean`
        state_folder(agent.session.root, f".agent/{transcript.path.parent.name}")
        transcript.lock.acquire()
        append_line(transcript.path, {"type": "history", **snapshot(agent)})
    append_line(transcript.path, {"type": kind, **fields})


def snapshot(agent: Agent) -> Json:
    """All that a `history` line holds."""
    return {
        "system": agent.system,
        "tools": agent.tools,
        "messages": agent.messages,
        "todos": agent.todos,
        "requests": agent.context.requests,
        **_standing(agent),
    }


def _standing(agent: Agent) -> Json:
    """What is true at this moment, and would have to be restored or explained after a crash."""
    facts: Json = {"claims": sorted(agent.claims)}
    facts["running"] = [*list(agent.session.team), *agent.jobs]
    return facts


def append_line(path: Path, value: Json) -> None:
    """Add a line of JSON to a private file. If a crash tore the last line, start a new one."""
    data = json.dumps({"version": FORMAT_VERSION, **value}, default=dict).encode() + b"\n"
    try:
        with open(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "a+b") as file:
            torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write(b"\n" + data if torn else data)
    except OSError as error:
        raise OSError(f"Cannot save {path}: {error.strerror}.") from error


def resume(lead: Agent, wanted: str | None) -> None:
    """Go on with a saved conversation: the one with this id, or else the latest."""
    transcript = _open_transcript(lead, wanted)
    saved, damaged = transcript.replay()
    lead.messages = mend(saved.messages)
    lead.todos = saved.todos
    lead.context = Context(saved.requests)
    lead.claims = _unrecorded_claims(lead) if saved.claims is None else set(saved.claims)
    damaged = damaged or lead.messages != saved.messages
    if damaged:
        show(f"Warning: skipped a damaged line in {transcript.path}.")
    if damaged or (saved.system, saved.tools) != (lead.system, lead.tools):
        rewrite_history(lead, lead.messages)
    finished = {result.get("tool_use_id"): result for result in saved.results}
    lead.add("user", [finished.get(r["tool_use_id"], r) for r in unanswered(lead.messages)])
    if saved.running:
        gone = ", ".join(saved.running)
        lead.add("user", f"<reminder>These ended with the last process: {gone}.</reminder>")


def _open_transcript(lead: Agent, wanted: str | None) -> Transcript:
    """Make a saved transcript the lead's, unless another process has it."""
    known = saved_conversations(lead.session.root)
    if not known or (wanted is not None and wanted not in known):
        raise AgentError(f"No such conversation here. Saved: {', '.join(known[:10]) or 'none'}.")
    lead.session.id = wanted or known[0]
    lead.transcript = Transcript(lead.session)
    try:
        lead.transcript.lock.acquire()
    except Timeout as error:
        raise AgentError(f"Conversation {lead.session.id} is open in another process.") from error
    return lead.transcript


def saved_conversations(root: Path) -> list[str]:
    """The ids of a folder's conversations, newest first."""
    paths = (root / ".agent" / "sessions").glob("*.jsonl")
    return [path.stem for path in sorted(paths, key=os.path.getmtime, reverse=True)]


def unanswered(messages: list[Json]) -> list[Json]:
    """Results that say "interrupted" for the calls in the last message, if it has any."""
    calls = blocks_of(messages[-1], "tool_use") if messages else []
    return [tool_result(call, INTERRUPTED, failed=True) for call in calls]


def mend(messages: list[Json]) -> list[Json]:
    """Repair a history that has lost a line: answer its lone calls, and drop its lone results."""
    mended: list[Json] = []
    for entry in messages:
        missing = unanswered(mended)
        given = blocks_of(entry, "tool_result")
        paired = [each["tool_use_id"] for each in missing] == [r["tool_use_id"] for r in given]
        if not paired:
            mended += message("user", missing)
        if paired or not given:
            mended.append(entry)
    lost = mended and mended[0]["role"] != "user"
    return message("user", "[The start of this conversation is lost.]" if lost else "") + mended


# ── Notes and project context ─────────────────────────────────────────────────────────────────────

CONTEXT_BUDGET = 40_000  # characters, for the text of all parts together
MAX_IMPORT_HOPS = 4
MEMORY_FILE = ".agent/MEMORY.md"
INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md"]
CONTEXT_NAMES = ("STATUS", "CONVENTIONS", "STATE", "GOALS", "DECISIONS")
CONTEXT_FILES = [*(f"docs/context/{name}.md" for name in CONTEXT_NAMES), "BACKLOG.md"]


@tool(harmless=True)  # in plan mode too: a note changes nothing in the project
def remember(agent: Agent, note: Annotated[Words, Field(max_length=1000)]) -> str:
    """Save one lasting fact about this project or its user, for later conversations."""
    path = agent.session.root / MEMORY_FILE
    with folder_lock(agent.session, ".agent"):
        notes = read_exact(path) if path.exists() else ""
        gap = "\n" if notes and not notes.endswith("\n") else ""
        write_atomic(path, f"{notes}{gap}- {' '.join(note.split())}\n")
    return f"Saved in {MEMORY_FILE}."


def project_context(agent: Agent) -> str:
    """The project's instructions and notes for the system prompt, cut to one budget."""
    parts = context_parts(agent)
    share = fair_share([len(text) for text in parts.values()], CONTEXT_BUDGET)
    shown = [f'<file name="{name}">\n{clip(parts[name], share)}\n</file>' for name in parts]
    cut = [name for name, text in parts.items() if len(text) > share]
    if cut:
        shown.append(f"Cut to fit, so read the rest if you need it: {', '.join(cut)}")
    return "\n".join(shown)


def context_parts(agent: Agent) -> dict[str, str]:
    """The text of each part of the context, by name, in the order in which the model reads it."""
    root = agent.session.root
    parts: dict[str, str] = {}

    def load(names: list[str], hops: int = 0) -> None:
        for path in (path for name in names for path in find_files(root, name)):
            load_file(agent, path, parts, hops)

    load(INSTRUCTION_FILES, MAX_IMPORT_HOPS)
    load(CONTEXT_FILES)
    past = find_files(root, "docs/solutions/**/*.md") + find_files(root, "docs/learnings/**/*.md")
    index = "".join(f"\n- {path.relative_to(root)}" for path in past)
    parts["docs/solutions, docs/learnings"] = index and f"Search these before you plan:{index}"
    load(["blueprint.local.md", MEMORY_FILE])
    parts[", ".join(SKILL_FOLDERS)] = agent.session.skills.directory(agent)
    return {name: text for name, text in parts.items() if text}


def load_file(agent: Agent, path: Path, parts: dict[str, str], hops: int) -> None:
    """Add a file, then what it imports with `@path`. Each is loaded once, under its real name."""
    try:
        name = os.path.relpath(path.resolve(strict=True), agent.session.root)
        if name in parts:
            return
        outside = name.startswith("../")
        if outside or decide(agent, "read_file", {"path": str(path)}) != "allow":
            raise ValueError("it is outside the workspace, or a rule keeps it private")
        parts[name] = read_document(path)
    except (OSError, ValueError, RuntimeError) as error:
        return warn_once(f"skipped {path}: {error}")
    prose = re.sub(r"(?s)```.*?```|~~~.*?~~~|`[^`\n]*`", "", parts[name]) if hops else ""
    for mention in re.findall(r"(?<!\S)@(\S*[^\s.,;:)])", prose):
        imported = path.parent / os.path.expanduser(mention)
        if os.path.isfile(imported):
            load_file(agent, imported, parts, hops - 1)


def fair_share(sizes: list[int], budget: int) -> int:
    """The most that one part may take. Small parts stay whole, and large ones share the rest."""
    for done, size in enumerate(sorted(sizes)):
        share = budget // (len(sizes) - done)
        if size > share:
            return max(share, 100)
        budget -= size
    return CONTEXT_BUDGET


# ── The task graph ────────────────────────────────────────────────────────────────────────────────

TaskId = Annotated[str, Field(pattern=r"^task_[A-Za-z0-9_-]{1,60}$")]
Status = Literal["pending", "in_progress", "completed"]


class Task(FileModel):
    """One file on the task board."""

    id: TaskId
    subject: str
    description: str = ""
    status: Annotated[Status, BeforeValidator(lambda text: str(text).lower())] = "pending"
    owner: str | None = None
    blockedBy: list[TaskId] = []
    worktree: str | None = None


@tool(harmless=True)
def create_task(
    agent: Agent,
    subject: Words,
    description: str = "",
    id: TaskId | None = None,
    blockedBy: Annotated[list[TaskId] | None, BeforeValidator(unquote)] = None,
    owner: str | None = None,
) -> str:
    """Add a task to the shared board. Choose its id if later tasks will be blocked by it."""
    with folder_lock(agent.session, ".tasks"):
        names = (f"task_{number}" for number in count(1))
        id = id or next(name for name in names if not task_path(agent, name).exists())
        if task_path(agent, id).exists():
            raise ToolError(f"{id} exists already. Choose another id.")
        item = Task(id=id, subject=subject, description=description, blockedBy=blockedBy or [])
        item.owner = owner or None  # then only that agent can claim it
        agent.turn.new_tasks.add(id)
        check_blockers(agent, item)
        save_task(agent, item)
    return f"Created {id}."


@tool(harmless=True, without_a_plan=True)
def list_tasks(agent: Agent) -> str:
    """List the tasks on the shared board."""
    tasks, lines = load_tasks(agent)
    for item in tasks.values():
        facts = {"owner": item.owner, "waits for": ", ".join(waits_for(item, tasks))}
        facts["worktree"] = item.worktree
        notes = "".join(f" ({name} {value})" for name, value in facts.items() if value)
        lines.append(f"{item.id} [{item.status}] {one_line(item.subject)}{notes}")
    return "\n".join(lines) or "There are no tasks."


@tool(harmless=True, not_for_children=True)  # a subagent's claim would outlive it
def claim_task(agent: Agent, task_id: TaskId) -> str:
    """Take a pending task whose blockers are completed, so that nobody else does."""
    with folder_lock(agent.session, ".tasks"):
        item = load_task(agent, task_id)
        if item.status != "pending" or (item.owner or agent.name) != agent.name:
            raise ToolError(f"{task_id} is {item.status} (owner {item.owner}). Choose another.")
        blockers = {name: load_task(agent, name) for name in item.blockedBy}
        if not can_start(item, blockers):
            raise ToolError(f"{task_id} is blocked by {', '.join(waits_for(item, blockers))}.")
        check_can_enter(agent, item)
        _lock_claim(agent, task_id)
        item.status = "in_progress"
        item.owner = agent.name
        save_task(agent, item)
    agent.claims.add(task_id)
    record(agent, "message", **_standing(agent))
    return f"Claimed {task_id}: {item.subject}\n{item.description}".strip() + enter(agent, item)


@tool(harmless=True, not_for_children=True)
def complete_task(agent: Agent, task_id: TaskId) -> str:
    """Mark a task that you claimed as done."""
    with folder_lock(agent.session, ".tasks"):
        item = load_task(agent, task_id)
        tasks, _ = load_tasks(agent)
        if not _holds(agent, item) or waits_for(item, tasks):
            raise ToolError(f"{task_id} is not yours to complete ({item.status}). See list_tasks.")
        _lock_claim(agent, task_id)
        item.status = "completed"
        save_task(agent, item)
        moved = _let_go(agent, task_id)
    tasks[task_id] = item
    freed = [t.id for t in tasks.values() if task_id in t.blockedBy and can_start(t, tasks)]
    return f"Completed {task_id}. Unblocked: {', '.join(freed) or 'nothing'}.{moved}"


@tool(harmless=True, not_for_children=True)
def release_task(agent: Agent, task_id: TaskId) -> str:
    """Put a claimed task back: one of yours, or one whose owner is gone."""
    with folder_lock(agent.session, ".tasks"):
        item = load_task(agent, task_id)
        if task_id in agent.claims and not _holds(agent, item):  # the new owner's claim stands
            return f"{task_id} was no longer yours.{_let_go(agent, task_id)}"
        if item.status == "completed" or not (item.owner or item.status == "in_progress"):
            raise ToolError(f"{task_id} is {item.status}, so there is no claim to release.")
        _lock_claim(agent, task_id)
        item.status = "pending"
        item.owner = None
        save_task(agent, item)
        return f"Released {task_id}.{_let_go(agent, task_id)}"


def _lock_claim(agent: Agent, task_id: str) -> None:
    """Hold a task's lock, unless a live agent does. Unlike a name, it dies with its process."""
    if task_id in agent.claim_locks:
        return
    path = state_folder(agent.session.root, ".agent/claims") / f"{task_id}.lock"
    lock = FileLock(path, timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise ToolError(
            f"Another agent is still at work on {task_id}. Leave it to them."
        ) from error
    agent.claim_locks[task_id] = lock
    agent.session.cleanup.callback(lock.release)


def _let_go(agent: Agent, task_id: str) -> str:
    """Give up a claim, and return anything that the model should know about that."""
    agent.claims.discard(task_id)
    if task_id in agent.claim_locks:
        agent.claim_locks.pop(task_id).release()
    record(agent, "message", **_standing(agent))
    return leave(agent, task_id)


def _holds(agent: Agent, item: Task) -> bool:
    """Whether the board says that this agent is at work on the task."""
    return item.status == "in_progress" and item.owner == agent.name


def can_start(item: Task, tasks: dict[str, Task]) -> bool:
    """Whether a task is pending, with nothing left to wait for."""
    return item.status == "pending" and not waits_for(item, tasks)


def waits_for(item: Task, tasks: dict[str, Task]) -> list[str]:
    """A task's blockers that are not completed. One that is missing has not been done."""
    return [n for n in item.blockedBy if n not in tasks or tasks[n].status != "completed"]


def check_blockers(agent: Agent, item: Task) -> None:
    """Refuse a missing blocker, or a cycle: a file that a person wrote may already name this id."""
    queue = list(item.blockedBy)
    seen = set()
    for name in queue:
        if name == item.id:
            raise ToolError(f"That would make a cycle: {item.id} would wait for itself.")
        if name not in seen and (name in item.blockedBy or task_path(agent, name).exists()):
            seen.add(name)
            queue += load_task(agent, name).blockedBy


def task_path(agent: Agent, task_id: str) -> Path:
    """Where a task is stored."""
    return agent.session.root / ".tasks" / f"{task_id}.json"


def load_task(agent: Agent, task_id: str) -> Task:
    """Read one task, or say why it cannot be read."""
    path = task_path(agent, task_id)
    if not path.is_file():
        raise ToolError(f"There is no {task_id}. Use list_tasks to see what there is.")
    found = read_json(path, Task)
    if found.id != task_id:
        raise AgentError(f"{path} holds the id {found.id}, which must match its name.")
    return found


def load_tasks(agent: Agent) -> tuple[dict[str, Task], list[str]]:
    """Every task that can be read, and what is wrong with the others. task_2 precedes task_10."""
    tasks = {}
    problems = []
    names = [path.stem for path in (agent.session.root / ".tasks").glob("*.json")]
    for name in sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name)):
        try:
            tasks[name] = load_task(agent, name)
        except (AgentError, ToolError, OSError) as error:
            problems.append(f"Unreadable: {error}")
    return tasks, problems


def save_task(agent: Agent, item: Task) -> None:
    """Write one task. The caller holds the board's lock."""
    write_atomic(task_path(agent, item.id), item.model_dump_json(indent=2) + "\n")


# ── Worktrees ─────────────────────────────────────────────────────────────────────────────────────

_CACHES = [  # ignored files that a tool can make again
    *("__pycache__/**", "*.pyc", ".*_cache/**", ".cache/**", ".hypothesis/**", ".coverage"),
    *(".venv/**", "venv/**", ".tox/**", "*.egg-info/**", "node_modules/**", ".DS_Store"),
]


@tool(harmless=True, not_in_plan_mode=True, not_for_children=True)
def create_worktree(agent: Agent, name: str, task_id: TaskId | None = None) -> str:
    """Make a separate checkout on branch wt/NAME. Whoever claims task_id will work in it."""
    root = agent.session.root
    path = worktree_path(agent, name)
    if git_knows(root, "rev-parse", "--show-toplevel") != str(root):
        raise ToolError("Worktrees need the workspace to be the top folder of a git repository.")
    if not git_knows(root, "rev-parse", "--verify", "HEAD"):
        raise ToolError("The repository has no commit yet. Make one first.")
    with folder_lock(agent.session, ".tasks"):
        if path.exists() or git_knows(root, "rev-parse", "--verify", f"refs/heads/wt/{name}"):
            raise ToolError(f"A worktree or branch for {name} exists already. Use another name.")
        item = load_task(agent, task_id) if task_id else None
        if item and (item.worktree or item.status != "pending"):
            raise ToolError(f"{task_id} is claimed or has a worktree. Release or unbind it first.")
        state_folder(root, ".worktrees")
        git(root, "worktree", "add", "-b", f"wt/{name}", str(path), "HEAD")
        if item:
            save_task(agent, item.model_copy(update={"worktree": name}))
    return f"Created {path} on branch wt/{name}."


@tool(harmless=True, not_in_plan_mode=True, not_for_children=True)  # but discard_changes asks
def remove_worktree(agent: Agent, name: str, discard_changes: bool = False) -> str:
    """Remove a worktree whose work is merged. discard_changes removes it whatever it holds."""
    root = agent.session.root
    facts = worktree_facts(agent, name)
    with folder_lock(agent.session, ".tasks"):
        bound = [item for item in load_tasks(agent)[0].values() if item.worktree == name]
        if any(item.status == "in_progress" and item.id != agent.worktree_task for item in bound):
            raise ToolError(f"Someone is working in {name}. Wait, or release their task.")
        _check_no_job_in(worktree_path(agent, name))
        reason = "" if discard_changes else unsaved_work(agent, name, facts)
        if reason:
            raise ToolError(f"{name} {reason}. Save its work, or pass discard_changes.")
        # Once for a submodule, which git refuses however clean, and again for a kept worktree.
        git(root, "worktree", "remove", "--force", "--force", facts["worktree"])
        for item in bound:
            save_task(agent, item.model_copy(update={"worktree": None}))
    moved = "".join(leave(agent, item.id) for item in bound)
    if git_knows(root, "branch", "-d", f"wt/{name}"):  # never -D: that would lose commits
        return f"Removed {name}, which was at {facts['HEAD'][:12]}.{moved}"
    return f"Removed {name}. Its unmerged commits are still on wt/{name}.{moved}"


@tool(harmless=True, not_in_plan_mode=True, not_for_children=True)
def keep_worktree(agent: Agent, name: str) -> str:
    """Mark a worktree for a person to review, so that it is not removed."""
    facts = worktree_facts(agent, name)
    if "locked" not in facts:
        git(agent.session.root, "worktree", "lock", "--reason=kept for review", facts["worktree"])
    return f"Kept {facts['worktree']} for review."


def check_can_enter(agent: Agent, item: Task) -> None:
    """Refuse a task whose worktree is gone, or a second task that has one."""
    if item.worktree and agent.worktree_task:
        raise ToolError(f"You are in the worktree of {agent.worktree_task}. Finish that first.")
    if item.worktree and not (worktree_path(agent, item.worktree) / ".git").is_file():
        raise ToolError(f"The worktree {item.worktree} is gone. Use remove_worktree to unbind it.")


def enter(agent: Agent, item: Task) -> str:
    """Move into a task's worktree. Every tool works in agent.workspace, so they all move."""
    if not item.worktree:
        return ""
    agent.workspace = worktree_path(agent, item.worktree).resolve()
    agent.worktree_task = item.id
    return f"\nYour workspace is now {agent.workspace}. Commit there, to wt/{item.worktree}."


def leave(agent: Agent, task_id: str) -> str:
    """Move back to the main folder, if this task took the agent out of it."""
    if task_id != agent.worktree_task:
        return ""
    agent.workspace = agent.session.root
    agent.worktree_task = ""
    return f"\nYour workspace is {agent.workspace} again."


def check_workspace(agent: Agent, call: ToolCall) -> None:
    """An agent whose worktree is gone may only tidy up: git would act on the main checkout."""
    in_worktree = agent.workspace.is_relative_to(agent.session.root / ".worktrees")
    if (
        in_worktree
        and not (agent.workspace / ".git").is_file()
        and call.name not in HARMLESS - READERS
    ):
        raise ToolError(f"Your worktree {agent.workspace} is gone. Stop, and use release_task.")


def resume_claims(lead: Agent) -> None:
    """Keep the resumed claims that still stand, and go back into the worktree of one."""
    held = [t for t in load_tasks(lead)[0].values() if t.id in lead.claims and _holds(lead, t)]
    for task_id in list(lead.claim_locks):  # of a conversation that the lead has left
        lead.claim_locks.pop(task_id).release()
    lead.claims = set()
    for item in held:
        with suppress(ToolError):
            _lock_claim(lead, item.id)
            lead.claims.add(item.id)
            if not lead.worktree_task:
                enter(lead, item)


def worktree_path(agent: Agent, name: str) -> Path:
    """Where a worktree is. Its name must be safe as a folder, a branch and an argument."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII) or re.search(r"\.\.|\.(lock)?$", name):
        raise ToolError(
            f"{name!r} is not a valid name. Use 1 to 64 letters, digits, `.`, `_` and `-`, "
            "with no `..`, no `.` or `-` first, and no `.` or `.lock` last."
        )
    return agent.session.root / ".worktrees" / name


def as_in_main_folder(path: Path, root: Path) -> Path:
    """A worktree's file as the main folder names it, so that a rule about src/ holds for both."""
    inside = path.is_relative_to(root / ".worktrees")
    return root.joinpath(*path.relative_to(root).parts[2:]) if inside else path


def worktree_facts(agent: Agent, name: str) -> Json:
    """What git has on record for a worktree: HEAD, and `branch` and `locked` if they apply."""
    path = worktree_path(agent, name)
    for entry in git_knows(agent.session.root, "worktree", "list", "--porcelain").split("\n\n"):
        lines = (line.partition(" ") for line in entry.split("\n"))
        facts = {key: value for key, _, value in lines}
        if facts.get("worktree") == str(path):
            return facts
    raise ToolError(f"There is no worktree named {name}.")


def unsaved_work(agent: Agent, name: str, facts: Json) -> str:
    """What removing a worktree would lose. git's own check overlooks most of this."""
    tips = [facts["HEAD"], f"wt/{name}"]
    path = worktree_path(agent, name)
    unsaved = _unsaved_files(path) if path.exists() else ""
    if unsaved:
        return unsaved
    if git(agent.session.root, "rev-list", "--ignore-missing", *tips, "^HEAD", "--"):
        return "has unmerged commits"
    return "is kept for review" if "locked" in facts else ""


def _unsaved_files(folder: Path) -> str:
    """What is only in this checkout, or in one of its submodules."""
    if git(folder, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"):
        return "has uncommitted changes"
    in_submodules = ["submodule", "--quiet", "foreach", "--recursive"]
    if git(folder, *in_submodules, "git rev-list HEAD --branches --not --remotes --tags"):
        return "has commits in a submodule that were never pushed"
    listing = ["ls-files", "--others", "--ignored", "--exclude-standard", "--"]
    listing += [f":(exclude,glob)**/{pattern}" for pattern in _CACHES]
    ignored = git(folder, *listing) or git(folder, *in_submodules, "git", *listing)
    return ignored and f"holds files that git ignores: {one_line(ignored, 300)}"


# ── Teammates ─────────────────────────────────────────────────────────────────────────────────────

MAX_TEAMMATES = 8
POLL_SECONDS = 0.05  # other processes write mail and tasks too, so waiting means looking


@dataclass
class Teammate(Agent):
    """An agent that runs the same loop on a thread of its own, and lasts beyond one turn."""

    request: ProtocolState | None = None  # while one is open, the gate is closed
    shutdown: ProtocolState | None = None
    working: bool = True
    tried: set[str] = field(default_factory=set)  # a task that it gave back is not taken again
    lead: Agent | None = None
    owes_report: bool = True  # from being given work until it writes to the lead
    thread: threading.Thread = field(init=False)


@tool(harmless=True, lead_only=True)
def spawn_teammate(
    agent: Agent,
    name: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,31}$")],
    prompt: str,
    require_plan: bool = True,
) -> str:
    """Start a teammate that works beside you, claims tasks by itself and reports by mail."""
    team = agent.session.team
    if name.lower() in ["lead", *map(str.lower, list(team))] or len(team) >= MAX_TEAMMATES:
        raise ToolError(f"That name is taken, or the team is at its limit of {MAX_TEAMMATES}.")
    mate = _new_teammate(agent, name)
    request = ask_for_plan(mate) if require_plan else ""
    _assign(mate, f"{prompt}\n\n{request}".strip() or "Wait for work.")
    mate.thread = threading.Thread(target=run_teammate, args=[mate], daemon=True)
    team[name] = mate
    mate.thread.start()
    return f"Started {name}. Its mail will wake you, so end your turn rather than wait."


def _new_teammate(lead: Agent, name: str) -> Teammate:
    """Make a teammate, with the lead's tools less those for leading."""
    session = lead.session
    tools = [each for each in lead.tools if each["name"] not in LEAD_ONLY]
    tools += [each for each in TOOLS if each["name"] == "submit_plan"]
    role = f"You are {name}, on a team. When you end a turn, your words go to the lead."
    mate = Teammate(name, session, session.root, tools, profile=Profile(role, f"    [{name}] "))
    mate.lead = lead
    log = f"teammates/{session.id}-{name}-{secrets.token_hex(2)}.jsonl"
    mate.transcript = Transcript(session, log)  # never resumed, but it keeps what it was told
    mate.system = system_prompt(mate)
    return mate


def _assign(mate: Teammate, work: str) -> None:
    """Give a teammate work, in words that outlast a summary."""
    mate.add("user", work)
    _keep_request(mate, work)


def run_teammate(mate: Teammate) -> None:
    """A teammate's life: work, report to the lead, wait for more."""
    try:
        while True:
            mate.owes_report = True
            answer = agent_loop(mate)
            held = "".join(f"\n[I still hold {task_id}.]" for task_id in sorted(mate.claims))
            awaits_review = mate.request and mate.request.type == "review"  # the plan is its report
            _report(mate, "" if awaits_review else (answer or "(I have nothing to report.)") + held)
            wait_for_work(mate)
    except Exception as error:  # whatever ends it, the lead must hear
        freed = ", ".join(release_claims(mate)) or "none"
        cause = f"I shut down ({mate.shutdown.id})." if mate.shutdown else f"I failed: {error}"
        try:
            _report(mate, "" if EXITING.is_set() else f"{cause} Tasks released: {freed}.")
        except OSError:
            mate.show(f"Error: {cause}")
    finally:
        stop_jobs(mate)
        del mate.session.team[mate.name]


def _report(mate: Teammate, text: str) -> None:
    """Write to the lead, if there is anything to say, and in the same step cease to owe that."""
    with PROTOCOL_LOCK:
        mate.owes_report = False
        if text:
            post(mate, "lead", text)


def wait_for_work(mate: Teammate) -> None:
    """Idle, at no cost in tokens. The board is read when it has changed, and once a second."""
    board = mate.session.root / ".tasks"
    seen = None
    while not has_news(mate):
        check_shutdown(mate)
        changed = board.exists() and board.stat().st_mtime_ns
        stamp = (changed, _still_being_set_up(mate), int(time.monotonic()))
        if stamp != seen and claim_next(mate):
            return
        seen = stamp
        mate.working = False
        EXITING.wait(POLL_SECONDS)
    mate.working = True


def claim_next(mate: Teammate) -> bool:
    """Take the first task that this teammate can get, and say whether there was one."""
    for task_id in startable(mate):
        mate.working = True  # before the task goes, or the lead could see neither and exit
        mate.owes_report = True
        with suppress(ToolError):  # someone else was quicker
            _assign(mate, f"{claim_task(mate, task_id)}\nDo it, then use complete_task.")
            mate.tried.add(task_id)
            return True
        mate.owes_report = False
    return False


def startable(mate: Teammate) -> list[str]:
    """The tasks that this teammate could claim now."""
    with PROTOCOL_LOCK:  # mail comes first, and that includes the message that opened the gate
        busy = mate.request or has_news(mate) or mate.claims or _awaits_a_job(mate)
    if busy or decide(mate, "claim_task", {}) != "allow":
        return []
    tasks, _ = load_tasks(mate)
    not_yet = _still_being_set_up(mate)
    found = []
    for item in tasks.values():
        if can_start(item, tasks) and (item.owner or mate.name) == mate.name:
            with suppress(ToolError):
                check_can_enter(mate, item)
                found.append(item.id)
    return [task_id for task_id in found if task_id not in mate.tried | not_yet]


def _still_being_set_up(mate: Teammate) -> set[str]:
    """The new tasks of whoever has just made a task or a worktree: it may yet bind the two."""
    found: set[str] = set()
    for agent in filter(None, [mate.lead, *teammates(mate)]):
        replies = (entry for entry in reversed(agent.messages) if entry["role"] == "assistant")
        calls = blocks_of(next(replies, {"content": []}), "tool_use")
        if any(call["name"] in ("create_task", "create_worktree") for call in calls):
            found |= agent.turn.new_tasks
    return found


def release_claims(mate: Teammate) -> list[str]:
    """Put back the tasks of a teammate that is ending, and return their ids."""
    held = sorted(mate.claims)
    for task_id in held:
        with suppress(ToolError, AgentError, OSError):
            if load_task(mate, task_id).owner == mate.name:
                release_task(mate, task_id)
    return held


def end_team(session: Session) -> None:
    """End the teammates. One in a model call cannot be stopped, but will run no more tools."""
    EXITING.set()
    deadline = time.monotonic() + 3
    for mate in list(session.team.values()):
        mate.thread.join(max(deadline - time.monotonic(), 0))
        release_claims(mate)


def teammates(agent: Agent) -> list[Teammate]:
    """The team as it is now. It is a copy, as other threads come and go."""
    return list(agent.session.team.values())


def find_teammate(agent: Agent, name: str) -> Teammate:
    """The teammate with this name, or an error that lists the team."""
    mate = agent.session.team.get(name)
    if not mate:
        raise ToolError(f"No teammate is named {name!r}. The team: {list(agent.session.team)}.")
    return mate


def _as_teammate(agent: Agent) -> Teammate | None:
    """The agent if it is a teammate, and None for the lead and its subagents."""
    return agent if isinstance(agent, Teammate) else None


def wait_for_news(agent: Agent) -> bool:
    """Wait until there is news for the model (True), or until no more can come (False)."""
    while others_working(agent) and not has_news(agent):
        answer_questions(agent)
        time.sleep(POLL_SECONDS)
    return has_news(agent)


def has_news(agent: Agent) -> bool:
    """Whether something has come that should wake an idle agent."""
    return bool(finished_jobs(agent)) or MessageBus(agent.session, agent.name).has_mail()


def others_working(agent: Agent) -> bool:
    """Whether news may still come for this agent."""
    team = teammates(agent) if agent.is_lead else []
    if any(map(_awaits_a_job, [agent, *team])) or any(m.working or m.shutdown for m in team):
        return True
    # The flag is read again after the work, as a teammate sets its flag and then takes the work.
    return any(has_news(mate) or startable(mate) or mate.working for mate in team)


def _more_to_come(agent: Agent) -> bool:
    """Whether news is certain to wake this agent, so that its answer is not yet the last."""
    team = teammates(agent) if agent.is_lead else []
    reporting = [m for m in team if not (m.request and m.request.type == "review")]
    if any(map(_awaits_a_job, [agent, *reporting])):
        return True
    if any(has_news(mate) or startable(mate) for mate in reporting):
        return True
    with PROTOCOL_LOCK:
        return any(mate.owes_report for mate in reporting) or has_news(agent)


def relay_question(mate: Teammate, question: str) -> str:
    """Have the lead's thread ask the user, as the terminal belongs to it."""
    answer = SimpleQueue[str]()
    mate.session.gate.questions.append((f"{mate.name} asks:\n{question}", answer))
    while not EXITING.is_set():
        with suppress(Empty):
            return answer.get(timeout=POLL_SECONDS)
    return ""


def answer_questions(agent: Agent) -> None:
    """On the lead's thread, put the teammates' questions to the user, one at a time."""
    questions = agent.session.gate.questions
    while questions and not _as_teammate(agent):
        question, answer = questions.popleft()
        try:
            answer.put(ask_user(agent, question))
        except KeyboardInterrupt:
            answer.put("no")


# ── Mail ──────────────────────────────────────────────────────────────────────────────────────────

MAX_LETTER_CHARS = 20_000


class MessageBus:
    """One agent's inbox, a JSONL file. Each line names its team, as two may share a folder."""

    def __init__(self, session: Session, name: str) -> None:
        self.session = session
        self.path = session.root / ".agent" / "inbox" / f"{name}.jsonl"

    def send(self, sender: str, content: str) -> None:
        with folder_lock(self.session, ".agent/inbox"):
            append_line(self.path, {"from": sender, "team": self.session.id, "content": content})

    def lines(self) -> list[str]:
        text = self.path.read_text("utf-8-sig", "replace") if self.path.exists() else ""
        return [line for line in text.split("\n") if line.strip()]

    def open(self, line: str) -> str:
        """A message as the model reads it, or nothing if it is another team's."""
        try:
            mail = json.loads(line)
            text = f'<mail from="{mail["from"]}">\n{mail["content"]}\n</mail>'
        except (ValueError, KeyError, TypeError):
            return f"<mail>\n[A damaged letter: {one_line(line, 500)}]\n</mail>"
        return text if mail.get("team", self.session.id) == self.session.id else ""

    def has_mail(self) -> bool:
        return any(map(self.open, self.lines()))

    def deliver(self, agent: Agent) -> None:
        """Into the history first, and only then out of the inbox, so that a crash loses none."""
        if not self.has_mail():
            return
        with folder_lock(self.session, ".agent/inbox"):
            text = left = ""
            for line in self.lines():
                mail = self.open(line)
                if mail and len(text) < MAX_LETTER_CHARS:
                    text += f"{mail}\n"
                else:
                    left += f"{line}\n"
            agent.add("user", text)
            write_atomic(self.path, left)


@tool(harmless=True, not_for_children=True, without_a_plan=True)
def send_message(agent: Agent, to: str, content: Words) -> str:
    """Send mail to `lead` or a teammate. Answers wake you, so end your turn rather than wait."""
    post(agent, to if to == "lead" else find_teammate(agent, to).name, content)
    return f"Sent to {to}."


def post(sender: Agent, to: str, content: str) -> None:
    """Put a message in an inbox, and show it."""
    MessageBus(sender.session, to).send(sender.name, spill(sender, content, MAX_LETTER_CHARS))
    sender.show(f"to {to}: {one_line(content)}")


def deliver_mail(agent: Agent) -> None:
    """Move the agent's mail into its history."""
    MessageBus(agent.session, agent.name).deliver(agent)


# ── The team's protocol ───────────────────────────────────────────────────────────────────────────

PROTOCOL_LOCK = threading.Lock()


@dataclass
class ProtocolState:
    """An open request. A plan goes to the teammate, and comes back as a review for the lead."""

    type: Literal["plan", "review", "shutdown"]
    answerer: str
    id: str = field(default_factory=lambda: f"req_{secrets.token_hex(4)}")


@tool(harmless=True, lead_only=True)
def request_plan(agent: Agent, teammate: str, task: str) -> str:
    """Give a teammate work that it may start only after you approve its plan."""
    mate = find_teammate(agent, teammate)
    with PROTOCOL_LOCK:
        text = f"{task}\n{ask_for_plan(mate)}"
        post(agent, teammate, text)
    return f"Sent to {teammate}: {text}"


@tool(harmless=True, without_a_plan=True)
def submit_plan(agent: Agent, request_id: str, plan: str) -> str:
    """Answer the lead's request for a plan. Then end your turn: the review will wake you."""
    with PROTOCOL_LOCK:
        mate = match_response(agent, request_id, "plan")
        mate.request = ProtocolState("review", "lead", request_id)
    post(agent, "lead", f"My plan, for review_plan {request_id}:\n{plan}")
    return "Submitted. End your turn and wait for the review."


@tool(harmless=True, lead_only=True)
def review_plan(agent: Agent, request_id: str, approve: bool, feedback: str = "") -> str:
    """Approve a teammate's plan, or reject it with feedback."""
    with PROTOCOL_LOCK:
        mate = match_response(agent, request_id, "review")
        if approve:
            mate.request = None
            text = f"Your plan is approved. {feedback}"
        else:
            text = f"Your plan is rejected. {feedback}\n{ask_for_plan(mate)}"
        post(agent, mate.name, text)
    return f"Sent to {mate.name}: {text}"


@tool(harmless=True, lead_only=True)
def request_shutdown(agent: Agent, teammate: str) -> str:
    """End a teammate after its current step. Its tasks are released."""
    mate = find_teammate(agent, teammate)
    mate.shutdown = mate.shutdown or ProtocolState("shutdown", mate.name)
    return f"Asked {teammate} to shut down: {mate.shutdown.id}"


def ask_for_plan(mate: Teammate) -> str:
    """Close the gate. The new request replaces any older one, so a late approval opens nothing."""
    request = ProtocolState("plan", mate.name)
    mate.request = request
    return f"Until the lead approves a plan you can only read and talk. submit_plan: {request.id}"


def match_response(agent: Agent, request_id: str, type: str) -> Teammate:
    """Whose request this answers. It must be open, of this type, and waiting for this agent."""
    for mate in teammates(agent):
        if mate.request and astuple(mate.request) == (type, agent.name, request_id):
            return mate
    raise ToolError(f"{request_id} is not an open {type} request for you. Check your latest mail.")


def check_teammate(agent: Agent, name: str) -> None:
    """Refuse a tool to a teammate that owes a plan, and to a thread that the exit left behind."""
    if EXITING.is_set():
        raise ToolError("Not run: the agent is exiting.")
    mate = _as_teammate(agent)
    if mate and mate.request and name not in WITHOUT_A_PLAN:
        raise ToolError(f"Refused until the lead approves your plan ({mate.request.id}).")


def check_shutdown(agent: Agent) -> None:
    """Raise LimitReached if the process is exiting, or this teammate was asked to."""
    mate = _as_teammate(agent)
    if EXITING.is_set() or (mate and mate.shutdown):
        raise LimitReached("It was asked to shut down.")


# ── Background jobs ───────────────────────────────────────────────────────────────────────────────

BACKGROUND_TIMEOUT = 1800
MAX_JOBS = 16  # for each agent
_RUNNING_JOBS: set[Job] = set()  # of every agent


class Job:
    """A command on a worker thread. Every command is one: to detach it is only to stop waiting."""

    def __init__(self, agent: Agent, command: str, timeout: float) -> None:
        self.id = f"bg_{secrets.token_hex(4)}"
        self.call = running_call().block
        self.wanted = True
        self.log: Path | None = None
        self.copied = False
        self.is_service = False
        self.folder = agent.workspace
        start = agent.session.workers.submit
        self.outcome = start(run_bash, command, agent.workspace, timeout, self.follow)
        _RUNNING_JOBS.add(self)
        self.outcome.add_done_callback(lambda _: _RUNNING_JOBS.discard(self))

    def follow(self, output: IO[bytes]) -> bool:
        """Copy new output to where the model can read it, and say whether to go on."""
        if self.log:
            with suppress(OSError), self.log.open("ab") as log:
                log.write(os.pread(output.fileno(), 1_000_000, log.tell()))
            self.copied = True
        return self.wanted

    def stop(self) -> None:
        self.wanted = False
        futures.wait([self.outcome])

    def cut_short(self) -> str:
        """Stop the job, and return its output so far."""
        self.stop()
        error = self.outcome.exception()
        return str(error).rpartition("\n[Stopped")[0] if error else self.outcome.result()


def run_job(
    agent: Agent, command: str, timeout: float | None, asked: bool, service: bool = False
) -> str:
    """Start a command, and return its output or, if it detaches, its id."""
    if (asked or service) and len(agent.jobs) >= MAX_JOBS:
        raise ToolError(f"You have {MAX_JOBS} jobs already. Wait for one, or stop one.")
    longest = math.inf if service else max(agent.session.bash_timeout, BACKGROUND_TIMEOUT)
    job = None
    try:
        with signals_held():
            job = Job(agent, command, timeout or longest)
        job.is_service = service
        if not should_run_background(agent, job, asked or service, timeout):
            return job.outcome.result()
        return _detach(agent, job)
    except BaseException as stop:  # such as Ctrl-C
        if job:
            stop.add_note(job.cut_short())
        raise


def should_run_background(
    agent: Agent, job: Job, asked: bool, timeout: float | None = None
) -> bool:
    """Wait to see if a job should detach. A clock decides: no list of words knows what is slow."""
    if asked:
        return True
    calls = [call["id"] for entry in agent.messages[-1:] for call in blocks_of(entry, "tool_use")]
    last = calls[-1:] == [job.call.get("id")]
    may_detach = last and len(agent.jobs) < MAX_JOBS  # a later call may need this one's work
    limit = timeout or agent.session.bash_timeout
    if may_detach and agent.session.patience < limit:
        return not futures.wait([job.outcome], agent.session.patience).done
    if not futures.wait([job.outcome], min(limit, threading.TIMEOUT_MAX)).done:
        raise ToolError(f"{job.cut_short()}\n[Stopped: the command timed out after {limit:g} s.]")
    return False


def _detach(agent: Agent, job: Job) -> str:
    """Let a job run on, and tell the model where to follow it."""
    job.log = save_output(agent, "")
    agent.jobs[job.id] = job
    while not (job.copied or job.outcome.done()):  # the model may read the log at once
        time.sleep(0.005)
    started = f"Running in the background as {job.id}. Its output so far is in {job.log}"
    if job.is_service:
        return started
    return f"{started}\nIts end will wake you, so do other work or end your turn."


@tool(harmless=True, without_a_plan=True)
def stop_background(agent: Agent, job_id: str) -> str:
    """Stop one of your background jobs."""
    if job_id not in agent.jobs:
        raise ToolError(f"You have no job {job_id!r}. Running: {', '.join(agent.jobs) or 'none'}.")
    agent.jobs[job_id].stop()
    return f"Stopped {job_id}."


def _with_limits(session: Session, offered: Json) -> Json:
    """A tool as it is offered, with the limits that are in force if it is bash."""
    if offered["name"] != "bash":
        return offered
    limits = (
        f" With no timeout it may take {session.bash_timeout:g} s. As a reply's last call, it moves"
        f" to the background after {session.patience:g} s, and then has {BACKGROUND_TIMEOUT} s."
    )
    return offered | {"description": offered["description"] + limits}


def job_results(agent: Agent) -> str:
    """The news of each job that has ended since the last request."""
    return "\n\n".join(notification(agent, job) for job in finished_jobs(agent))


def finished_jobs(agent: Agent) -> list[Job]:
    """The jobs that have ended, and whose results are not yet delivered."""
    return [job for job in list(agent.jobs.values()) if job.outcome.done()]


def notification(agent: Agent, job: Job) -> str:
    """Forget a finished job, run its PostToolUse hooks, and word its result for the model."""
    del agent.jobs[job.id]
    error = job.outcome.exception()
    text = str(error) if error else job.outcome.result()
    if not error and not re.search(r"\[exit status -?\d+\]$", text):
        text += "\n[exit status 0]"
    if job.log:
        with suppress(OSError):
            write_atomic(job.log, text)
    heading = f"{job.id} has ended: {describe(job.call)}"
    agent.show(heading)
    with running(ToolCall(job.call)):
        body = clip(text, 10_000) + post_tool_hooks(agent, job.call, text, bool(error))
    return f"<task_notification>\n{heading}\nOutput: {job.log}\n{body}\n</task_notification>"


def _awaits_a_job(agent: Agent) -> bool:
    """Whether the agent has a job that is meant to end."""
    return any(not job.is_service for job in list(agent.jobs.values()))


def _check_no_job_in(worktree: Path) -> None:
    """Refuse to remove a worktree that a job runs in, or names."""
    for job in _RUNNING_JOBS.copy():
        named = re.search(rf"\.worktrees/{re.escape(worktree.name)}(?![\w.-])", str(job.call))
        if (job.folder == worktree or named) and not job.outcome.done():
            raise ToolError(f"The job {job.id} is running there. Stop it, or wait for it.")


def stop_jobs(agent: Agent) -> None:
    """End every job of an agent that is ending."""
    for job in agent.jobs.values():
        job.stop()


# ── The command line ──────────────────────────────────────────────────────────────────────────────


def main(argv: list[str] | None = None) -> int:
    """Run one task or a conversation, clean up, and return the exit status."""
    options = parse_arguments(argv)
    try:
        with ExitStack() as cleanup:
            lead = start_lead(start_session(options, cleanup), options)
            if options.task:
                print(printable(run_task(lead, options.task)), flush=True)
            else:
                return converse(lead)
    except BrokenPipeError:
        raise
    except (AgentError, OSError) as error:
        show(f"Error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    """Read the command line, or exit with status 2."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?", help="one task; leave it out for a conversation")
    parser.add_argument("--permission-mode", choices=MODES, help="what may run without a question")
    again = parser.add_mutually_exclusive_group()
    again.add_argument("-r", "--resume", metavar="ID", help="go on with a saved conversation")
    again.add_argument(
        "-c", "--continue", dest="last", action="store_true", help="resume the latest conversation"
    )
    options = parser.parse_args(argv)
    if options.task is not None and not options.task.strip():
        parser.error("the task is empty")
    return options


def start_session(options: argparse.Namespace, cleanup: ExitStack) -> Session:
    """Set up what the agents share. Whatever must be ended is left with `cleanup`."""
    with _connecting():
        client = cleanup.enter_context(_sdk_client(endpoint()))
    session = Session(Path.cwd().resolve(), cleanup, client)
    load_permissions(session, options.permission_mode)
    session.hooks = read_json(session.root / ".hooks.json", HookFile).hooks
    session.skills = SkillLoader([session.root / name for name in SKILL_FOLDERS])
    if "." in setting("AGENT_COMPACT_TOKENS"):  # 80.000 is eighty thousand to much of the world
        raise AgentError("AGENT_COMPACT_TOKENS must be a whole number, such as 80000.")
    session.token_limit = int(number_setting("AGENT_COMPACT_TOKENS", 50_000))
    EXITING.clear()
    session.workers = cleanup.enter_context(futures.ThreadPoolExecutor(max_workers=200))
    cleanup.callback(end_team, session)
    return session


def start_lead(session: Session, options: argparse.Namespace) -> Agent:
    """Make the agent that the user talks to."""
    tools = [each for each in TOOLS if each["name"] != "submit_plan"]
    tools = [_with_limits(session, each) for each in tools]
    lead = Agent("lead", session, session.root, _offered(session, tools))
    lead.system = system_prompt(lead)
    lead.transcript = Transcript(session)
    if options.last or options.resume is not None:
        resume(lead, options.resume)
        resume_claims(lead)
    show(f"Conversation {session.id}")
    start_hooks(lead, "resume" if lead.messages else "startup")
    return lead


def converse(lead: Agent) -> int:
    """Take a turn for each prompt, until the input ends. Return the last turn's status."""
    status = 0
    for prompt in read_prompts(lead):
        try:
            status = try_turn(lead, prompt)
        except KeyboardInterrupt:
            show("Interrupted.")
    return status


def try_turn(lead: Agent, prompt: str) -> int:
    """Take a turn and print its answer. Even if it fails, the API will accept the history."""
    try:
        print(printable(take_turn(lead, prompt)), flush=True)
    except PromptBlocked as error:
        show(str(error))
    except AgentError as error:
        show(f"Error: {error}")
        return 1
    finally:
        lead.add("user", unanswered(lead.messages))
    return 0


def read_prompts(lead: Agent) -> Iterator[str]:
    """The one wait between turns. It gives a typed line, or "" when there is only news."""
    source = Keyboard() if sys.stdin.isatty() else Pipe()
    questions = lead.session.gate.questions
    with suppress(EOFError):
        while True:
            line = source.read(lambda: has_news(lead) or bool(questions)).strip()
            answer_questions(lead)
            if line or has_news(lead):
                yield line
    while isinstance(source, Pipe) and wait_for_news(lead):
        yield ""


class Keyboard:
    """A prompt that news can interrupt. What was typed so far is there when it comes back."""

    def __init__(self) -> None:
        from prompt_toolkit import PromptSession

        with redirect_stdout(sys.stdout if sys.stdout.isatty() else sys.stderr):  # where it draws
            self.prompt = PromptSession[str]()
        self.draft: Any = ""

    def read(self, wake: Callable[[], bool]) -> str:
        """A typed line, or "" as soon as `wake` is true."""
        from prompt_toolkit.patch_stdout import patch_stdout

        def start() -> None:
            self.draft = ""
            self.prompt.app.create_background_task(self.watch(wake))

        self.prompt.app.erase_when_done = False
        with patch_stdout(raw=True):  # other threads print above the line, not through it
            return self.prompt.prompt([("ansicyan", "> ")], default=self.draft, pre_run=start)

    async def watch(self, wake: Callable[[], bool]) -> None:
        """End the prompt when there is news, but never while the user is typing."""
        app = self.prompt.app
        seen = app.current_buffer.text
        quiet_from = 0.0
        while time.monotonic() < quiet_from or not wake():
            await asyncio.sleep(POLL_SECONDS)
            if app.current_buffer.text != seen:
                seen = app.current_buffer.text
                quiet_from = time.monotonic() + 2  # or the next keys could answer a question
        if not app.is_done:
            self.draft = app.current_buffer.document
            app.erase_when_done = True
            app.exit(result="")


class Pipe:
    """Lines from a stdin that is not a terminal, with a wait that news can interrupt."""

    def __init__(self) -> None:
        self.lines: deque[str] = deque()
        self.reader = threading.Thread(target=self.lines.extend, args=[sys.stdin], daemon=True)
        self.reader.start()

    def read(self, wake: Callable[[], bool]) -> str:
        while self.reader.is_alive() and not self.lines:
            if wake():
                return ""
            self.reader.join(POLL_SECONDS)
        if not self.lines:
            raise EOFError
        return self.lines.popleft()


# ── Running commands ──────────────────────────────────────────────────────────────────────────────

MAX_OUTPUT_BYTES = 20_000_000
EXITING = threading.Event()  # a signal reaches only the main thread; this tells the others
Process = subprocess.Popen[bytes]
Follow = Callable[[IO[bytes]], bool] | None  # sees a command's output, and says whether to go on


def run_bash(command: str, folder: Path, timeout: float, follow: Follow = None) -> str:
    """Run a command to its end, and return all that it printed, with its status if it failed."""
    with tempfile.TemporaryFile() as out:
        try:
            with start_process(command, folder, {}, stdin=DEVNULL, stdout=out, stderr=out) as shell:
                limit = wait_for(shell, timeout, out, follow=follow)
        except (KeyboardInterrupt, SystemExit) as stop:
            stop.add_note(read_output(out))  # for run_calls to pass on
            raise
        text = read_output(out)
        if (shell.returncode or not text) and not os.fstatvfs(out.fileno()).f_bavail:
            limit = f"may have lost output, as {tempfile.gettempdir()} is full"
    if limit:
        raise ToolError(f"{text}\n[Stopped: the command {limit}.]")
    return f"{text}\n[exit status {shell.returncode}]" if shell.returncode else text


def _ask_git(folder: Path, *arguments: str) -> str:
    """What a quick question to git prints, or nothing. No program of the repository's is run."""
    words = ["git", "-c", "core.fsmonitor=false", *arguments]
    with suppress(FileNotFoundError):
        done = subprocess.run(words, cwd=folder, env=_environment(), input=b"", capture_output=True)
        return os.fsdecode(done.stdout).removesuffix("\n")
    return ""


def git(folder: Path, *arguments: str) -> str:
    """Run git, and return what it prints. It runs the repository's hooks, so it gets no key."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        command = shlex.join(["git", *arguments])
        with start_process(command, folder, {}, stdin=DEVNULL, stdout=out, stderr=err) as shell:
            limit = wait_for(shell, 600, out, err)
        if limit or shell.returncode:
            raise ToolError(f"`{command}` failed: {limit or read_output(err).strip()}")
        return read_output(out).strip()


def git_knows(folder: Path, *arguments: str) -> str:
    """Ask git a question, and return nothing where it answers with a failure."""
    with suppress(ToolError):
        return git(folder, *arguments)
    return ""


@contextmanager
def start_process(command: str, folder: Path, env: Json, **streams: Any) -> Iterator[Process]:
    """A shell without our key. It and all that it starts end with the block, however that ends."""
    options: Json = {"cwd": folder, "env": _environment() | env, "start_new_session": True}
    with ExitStack() as cleanup:
        with signals_held():  # a Ctrl-C among these lines would leave something running
            files = {streams.get("stdout"), streams.get("stderr")}
            pipes = {f: cleanup.enter_context(_pipe_to(f)) for f in files if hasattr(f, "write")}
            streams = {name: pipes.get(stream, stream) for name, stream in streams.items()}
            shell = subprocess.Popen(["bash", "-c", command], **options, **streams)
            cleanup.callback(end_group, shell)
        yield shell


def _environment() -> Json:
    """The variables for any process that we start: all of ours but the key."""
    return {name: value for name, value in os.environ.items() if name not in KEY_NAMES}


@contextmanager
def _pipe_to(file: Any) -> Iterator[int]:
    """A pipe that is copied to a file. Given the file itself, `> /dev/stderr` would empty it."""
    reading, writing = os.pipe()
    over = threading.Event()
    copier = threading.Thread(target=_copy_pipe, args=[reading, file, over], daemon=True)
    copier.start()
    try:
        yield writing
    finally:
        over.set()
        os.close(writing)
        copier.join()


def _copy_pipe(reading: int, file: IO[bytes], over: threading.Event) -> None:
    """Copy until the command is over and the pipe is empty. A daemon may never close it."""
    size = 0
    with suppress(OSError), open(reading, "rb", buffering=0) as pipe:
        while size <= MAX_OUTPUT_BYTES:
            last_look = over.is_set()
            if select.select([pipe], [], [], 0 if last_look else 0.05)[0]:
                data = pipe.read(65536)
                if not data:
                    return
                size += os.write(file.fileno(), data)
            elif last_look:
                return


def wait_for(process: Process, timeout: float, *outputs: IO[bytes], follow: Follow = None) -> str:
    """Wait until the shell exits, or name the limit that it broke."""
    started = time.monotonic()
    while process.returncode is None:
        if follow and not follow(outputs[0]):
            return "was stopped on request"
        if EXITING.is_set():
            return "was ended because the agent is exiting"
        elapsed = time.monotonic() - started
        if elapsed > timeout:
            return f"timed out after {timeout:g} s"
        time.sleep(min(elapsed / 10, 0.02))  # most commands end in milliseconds
        process.poll()
        if sum(os.fstat(file.fileno()).st_size for file in outputs) > MAX_OUTPUT_BYTES:
            return f"printed more than {MAX_OUTPUT_BYTES:,} bytes"
    return ""


def read_output(file: IO[bytes]) -> str:
    """What a process wrote to a file, as text."""
    file.seek(0)
    return file.read(MAX_OUTPUT_BYTES).decode(errors="replace")


def end_group(process: Process) -> None:
    """Kill a shell, and everything that it has started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def signals_held() -> Iterator[None]:
    """Make Ctrl-C and SIGTERM wait for the end of a block. Otherwise they can raise at any line."""
    with ExitStack() as later, ExitStack() as restore:
        with suppress(ValueError):  # not the main thread, which alone gets signals
            for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                usual = signal.signal(signum, lambda n, _: later.callback(signal.raise_signal, n))
                restore.callback(signal.signal, signum, usual)
        yield


# ── Reading and writing files ─────────────────────────────────────────────────────────────────────

MAX_FILE_BYTES = 10_000_000  # to edit or search; read_file pages through any size


def require_text(path: Path) -> None:
    """Refuse what is not a text file, and say what to do instead."""
    if not path.is_file():
        problem = "is a folder or a device" if path.exists() else "does not exist"
        raise ToolError(f"{path} {problem}. Use glob to find files.")
    with path.open("rb") as file:
        if b"\0" in file.read(8192):
            raise ToolError(f"{path} is binary, or UTF-16 text. Inspect it with bash.")


def read_exact(path: Path) -> str:
    """A file as text that encodes back to the very same bytes, whatever they were."""
    require_text(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ToolError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes. Use bash.")
    return path.read_bytes().decode(errors="surrogateescape")


def write_atomic(path: Path, text: str) -> None:
    """Write beside the file, then swap: a crash or a full disk leaves the old one whole."""
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise PermissionError(f"{path} is a folder or is read-only.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(text.encode(errors="surrogateescape"))
        _put_in_place(draft, path)
    except OSError as error:
        raise OSError(f"Cannot save {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _put_in_place(draft: Path, path: Path) -> None:
    """Swap in a finished draft, or copy it in if a swap would break a link or change the owner."""
    if path.exists():
        old = path.stat()
        new = draft.stat()
        if old.st_nlink > 1 or (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            data = draft.read_bytes()
            with signals_held():
                draft.unlink()  # it has shown that there is room, and now gives that up
                path.write_bytes(data)
            return
        shutil.copymode(path, draft)
    draft.replace(path)


@contextmanager
def _owning(path: Path) -> Iterator[None]:
    """Keep other agents from changing a file. Its folder is locked, as a swap replaces the file."""
    with ExitStack() as cleanup:
        with suppress(OSError):  # there is no such folder yet, or it is on a disk without locks
            folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
            cleanup.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield


def _fingerprint(path: Path) -> bytes:
    """A few bytes that change when the file does. There are none for a missing file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return hashlib.sha256(file.read(MAX_FILE_BYTES)).digest() + b"%d" % path.stat().st_size


def read_document(path: Path) -> str:
    """The text of a file that a person wrote for the model, or a ValueError that says why not."""
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is not a file of at most {MAX_FILE_BYTES:,} bytes")
    try:
        return path.read_text("utf-8-sig").strip()
    except UnicodeError as error:
        raise ValueError("it is not UTF-8. Save it again as UTF-8") from error


def find_files(folder: Path, pattern: str) -> list[Path]:
    """The files that match a glob in any letter case, as they would on a Mac."""
    any_case = re.sub("[a-z]", lambda found: f"[{found[0]}{found[0].upper()}]", pattern.lower())
    return sorted(folder.glob(any_case))


def state_folder(root: Path, name: str) -> Path:
    """A folder for our own files: made on first use, for its owner alone, and ignored by git."""
    top = root / Path(name).parts[0]
    if not (top / ".gitignore").exists():
        top.mkdir(mode=0o700, exist_ok=True)
        write_atomic(top / ".gitignore", "*\n")
    (root / name).mkdir(exist_ok=True)
    return root / name


def folder_lock(session: Session, folder: str) -> FileLock:
    """A lock to hold from reading a file to writing it, against other threads and processes."""
    return FileLock(state_folder(session.root, folder) / ".lock", poll_interval=0.005)


# ── Settings and the screen ───────────────────────────────────────────────────────────────────────

# No search for this file: a project that you cloned could send your key to its own server.
ENV_FILE = Path(__file__).resolve().parent.parent / ".env"
KEY_NAMES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
CURES = {
    401: f"Check ANTHROPIC_API_KEY, in your environment or in {ENV_FILE}.",
    404: "Check MODEL_ID, and that ANTHROPIC_BASE_URL does not end in /v1.",
}
CONTROLS = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def endpoint() -> Json:
    """The key and the URL, as the SDK's client takes them."""
    url = setting("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    key = _key_for(url)
    if not key or not key.isascii():
        raise AgentError(
            "No usable API key. To watch a scripted model instead, run `make demo`.\n"
            f"To use a real one, set ANTHROPIC_API_KEY in {ENV_FILE} (see .env.example)."
        )
    if not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d+)?(/\S*)?", url):
        raise AgentError(f"ANTHROPIC_BASE_URL must look like http://host:port, not {url!r}.")
    return {"api_key": key, "base_url": url, "max_retries": 0}  # or its tries multiply ours


def _sdk_client(options: Json) -> anthropic.Anthropic:
    """The SDK's client. If it made its own HTTP client, a failure would print a traceback too."""
    return anthropic.Anthropic(**options, http_client=anthropic.DefaultHttpxClient())


@contextmanager
def _connecting() -> Iterator[None]:
    """Word a failure to make a client. Each setting that it reads has errors of its own."""
    try:
        yield
    except AgentError:
        raise
    except Exception as error:
        settings = "the proxy variables, SSL_CERT_FILE and ANTHROPIC_CUSTOM_HEADERS"
        raise AgentError(f"Cannot set up the connection: {error}\nCheck {settings}.") from error


def explain(error: Any) -> str:
    """Word a failed request for the user, with the setting that may cure it."""
    if not hasattr(error, "status_code"):
        return f"No answer from {error.request.url}. Check the network and ANTHROPIC_BASE_URL."
    cause = clip(error.api_message or error.message, 500)
    cure = CURES.get(error.status_code, "")
    return f"The API answered {error.status_code}: {cause}\n{cure}".strip()


def _key_for(url: str) -> str:
    """The key that is set beside this URL, or else one that is set beside no other."""
    places = [os.environ, _saved_settings()]
    for wanted in (url, ""):
        for place in places:
            key = _first_set([place], *KEY_NAMES)
            if key and _first_set([place], "ANTHROPIC_BASE_URL") == wanted:
                return key
    if setting(*KEY_NAMES):
        raise AgentError(f"The key in {ENV_FILE} is for another URL. Set a key beside {url}.")
    return ""


def setting(*names: str) -> str:
    """The first of these variables that is not blank. The real environment wins over .env."""
    return _first_set([os.environ, _saved_settings()], *names)


def _first_set(places: list[Any], *names: str) -> str:
    """The first value that is not blank, looking in one place after another."""
    values = ((place.get(name) or "").strip() for place in places for name in names)
    return next(filter(None, values), "")


def _saved_settings() -> Json:
    """What .env sets. A line that it skipped could send the key to the wrong host, so we stop."""
    try:
        text = ENV_FILE.read_text("utf-8-sig") if ENV_FILE.is_file() else ""
    except UnicodeError as error:
        raise AgentError(f"{ENV_FILE} is not UTF-8. Save it again as UTF-8.") from error
    for line in parse_stream(io.StringIO(text)):
        if line.error or (line.key and line.value is None):
            blanks = re.split(r"\S", line.original.string)[0].count("\n")
            raise AgentError(f"{ENV_FILE}, line {line.original.line + blanks}: write NAME=value.")
    return {name.upper(): value for name, value in dotenv_values(stream=io.StringIO(text)).items()}


def number_setting(name: str, default: float) -> float:
    """A setting that must be a number."""
    value = setting(name) or str(default)
    if not re.fullmatch(r"\d*\.?\d+", value):
        raise AgentError(f"{name} must be a number such as {default}, not {value!r}.")
    return float(value)


def show(text: str) -> None:
    """Print progress on stderr, as stdout is kept for the answer."""
    line = printable(text) + "\n"  # in one write, or another thread's line could come between
    print(line, end="", file=sys.stderr, flush=True)


@cache
def warn_once(text: str) -> None:
    """Show a warning the first time that it comes up."""
    show(f"Warning: {text}")


def printable(text: str) -> str:
    """Spell out control characters, so that no file or model can drive the terminal."""
    return CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def clip(text: str, limit: int = MAX_RESULT_CHARS) -> str:
    """Cut out the middle of a long text: its start says what ran, and its end how that went."""
    if len(text) <= limit:
        return text
    keep = limit // 2 - 20  # leaves room for the note
    return f"{text[:keep]}\n[... {len(text) - 2 * keep:,} characters cut ...]\n{text[-keep:]}"


def one_line(text: str, width: int = 100) -> str:
    """The start of a text, on one line."""
    text = " ".join(text[: width * 10].split())
    return text if len(text) <= width else text[: width - 3] + "..."


def faults(error: ValidationError) -> str:
    """Each field that failed validation, and why."""
    return "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())


# ── Earlier names ─────────────────────────────────────────────────────────────────────────────────

# A reader can skip this section. It keeps working what was written against earlier releases.


def project_files(folder: Path) -> Iterator[Path]:
    """The files under a folder, less those that git ignores."""
    return (folder / name for name in _project_names(folder))


def search_folder(agent: Agent, regex: re.Pattern[str], folder: Path) -> Iterator[str]:
    """Each matching line under a folder, as `path:number:text`."""
    for file in filter(partial(visible, agent), project_files(folder)):
        yield from (f"{relative(agent, file)}:{hit}" for hit in search(regex, file))


def search(regex: re.Pattern[str], file: Path) -> Iterator[str]:
    """Each matching line in a file, as `number:text`."""
    query = _Query("", math.inf)
    query.find = regex.search  # type: ignore[assignment,method-assign]
    lines = _searchable(file).split("\n")
    return (
        f"{at + 1}:{query.excerpt(lines[at])}" for at in query.matching_lines(lines, len(lines))
    )


def split_command(command: str) -> list[str]:
    """The simple commands in a line, or none if it redirects or we do not understand it."""
    script = read_command(command)
    plain = script.understood and not script.reads and not script.writes
    return [" ".join(words) for words in script.commands] if plain else []


def rule_for(agent: Agent, name: str, inputs: Json) -> str:
    """The narrowest rule that allows this call, or none if a `*` in it would become a wildcard."""
    if name in WRITERS:
        return f"Edit(/{_literal(relative(agent, safe_path(agent, inputs['path'])))})"
    return "".join(_exact_rule(inputs["command"])) if name == "bash" else name


def _keep_fields(owner: Any, paths: str) -> None:
    """Let a class take these fields, in this order. For `gate.mode`, `mode` leads to that part."""
    names = []
    for path in paths.split():
        part, _, name = path.rpartition(".")
        names.append(name)
        if part:
            setattr(owner, name, _forward(part, name))
    moved = {name for name in names if isinstance(getattr(owner, name, None), property)}
    construct = owner.__init__

    def __init__(self: Any, *values: Any, **named: Any) -> None:
        named |= dict(zip(names[: len(values)], values, strict=True))
        construct(self, **{name: named[name] for name in named.keys() - moved})
        for name in named.keys() & moved:
            setattr(self, name, named[name])

    owner.__init__ = __init__


def _forward(part: str, name: str) -> property:
    """A property that reads and writes a field of one of its object's parts."""
    return property(
        lambda self: getattr(getattr(self, part), name),
        lambda self, value: setattr(getattr(self, part), name, value),
    )


# By position, a constructor takes its fields in these orders. Give any other field by name.
_SESSION_FIELDS = (
    "root cleanup client model bash_timeout gate.mode gate.rules"
    " id hooks"
    " team gate.questions"
    " first_delay"
    " patience"
)
_keep_fields(Session, _SESSION_FIELDS)
_AGENT_FIELDS = (
    "name session workspace tools system messages hook_notes turn.objections"
    " todos stale_rounds"
    " profile.role profile.indent turn.rounds profile.max_rounds turn.refused"
    " context.requests context.counted context.compact_above"
    " transcript"
    " claims"
    " worktree_task"
    " turn.answer turn.cuts"
    " call jobs"
)
Agent._running = property(lambda _: running_call())  # type: ignore[attr-defined]
Agent.call = _forward("_running", "block")  # type: ignore[attr-defined]
_keep_fields(Agent, _AGENT_FIELDS)
_keep_fields(Teammate, f"{_AGENT_FIELDS} request shutdown working tried")
WORKTREE_TOOLS = {"create_worktree", "remove_worktree", "keep_worktree"}


def _unrecorded_claims(lead: Agent) -> set[str]:
    """The claims of a transcript that has no `claims` field, from what its messages say."""
    history = "".join(plain(block) for entry in lead.messages for block in entry["content"])
    return set(re.findall(r'(?:claim_task\(\{"task_id": "|You have claimed )([\w-]+)', history))


def recovering(call: Callable[[Agent], Json]) -> Callable[[Agent], Json]:
    """Give another way of calling the model the repairs that call_model has."""

    def call_and_recover(agent: Agent, tried: tuple[Failure, ...] = ()) -> Json:
        try:
            return join_pieces(agent, call(agent))
        except ModelError as error:
            _repair_history(agent, error, tried)
            return call_and_recover(agent, (*tried, error.kind))

    return call_and_recover


if __name__ == "__main__":
    atexit.register(gc.freeze)  # or Python spends half a second on the SDK's objects as it exits
    for stream in (sys.stdin, sys.stdout):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    for signum in (signal.SIGTERM, signal.SIGHUP):  # exit by an exception, so that clean-up runs
        if signal.getsignal(signum) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(signum, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(main())
    except BrokenPipeError:  # the reader has gone, as `head` does, so there is no one to tell
        os._exit(1)
