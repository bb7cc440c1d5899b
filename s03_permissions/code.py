# /// script
# requires-python = ">=3.11"
# dependencies = ["anthropic", "python-dotenv", "pydantic", "pathspec"]
# ///
"""One Loop, s03: one gate decides which tool calls may run."""

from __future__ import annotations

import sys

if __name__ == "__main__" and not sys.flags.safe_path:
    del sys.path[0]  # or this file hides the standard `code` module, which breakpoint() needs

import argparse
import atexit
import difflib
import gc
import inspect
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import islice
from pathlib import Path
from subprocess import DEVNULL
from typing import IO, Annotated, Any, Literal, TypeVar, overload

import anthropic
import pathspec
from dotenv import dotenv_values
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    model_validator,
)

Json = dict[str, Any]


# ── The loop ──────────────────────────────────────────────────────────────────────────────────────


def agent_loop(agent: Agent) -> str:
    """Ask the model, run the tools that it calls, and go round until it answers in words."""
    while True:
        reply = call_model(agent)
        agent.add("assistant", reply["content"])
        if blocks_of(reply, "tool_use"):
            agent.add("user", run_calls(agent, reply))  # the write-back
        else:
            return text_of(reply)


def take_turn(agent: Agent, prompt: str) -> str:
    """Start a turn with a prompt, and run the loop to its answer."""
    agent.add("user", prompt)
    return agent_loop(agent)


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


@dataclass
class Agent:
    """One conversation with the model, and the folder that it works in."""

    name: str
    session: Session
    workspace: Path
    tools: list[Json]
    system: str = ""
    messages: list[Json] = field(default_factory=list)

    def add(self, role: str, content: str | list[Json]) -> None:
        """Append a message to the history, unless it is blank."""
        for entry in message(role, content):
            self.messages.append(entry)

    def show(self, text: str) -> None:
        show(text)


def system_prompt(agent: Agent) -> str:
    """Put together what the model is told before the first message."""
    parts = [ROLE]
    parts.append(f"Your workspace is {agent.workspace}. Paths are relative to it.")
    return "\n\n".join(filter(None, parts)).encode(errors="replace").decode()


class AgentError(Exception):
    """A failure for the person to fix. The message names the cause and the cure."""


class ToolError(Exception):
    """A failure for the model to fix. The message goes back as the tool's result."""


# ── Tool calls ────────────────────────────────────────────────────────────────────────────────────

MAX_RESULT_CHARS = 50_000
CUT_OFF = "Your reply was cut off at the length limit, so this call did not run. Use smaller steps."


@dataclass
class ToolCall:
    """One call on its way through run_tool, with all that belongs to it alone."""

    block: Json  # the tool_use block: its id, name and input
    inputs: Json = field(default_factory=dict)  # the input once it is validated, with defaults

    @property
    def name(self) -> str:
        return str(self.block["name"])


def run_calls(agent: Agent, reply: Json) -> list[Json]:
    """Run a reply's calls in order, and return a result for each."""
    calls = blocks_of(reply, "tool_use")
    if reply["stop_reason"] == "max_tokens":
        return [tool_result(call, CUT_OFF, failed=True) for call in calls]
    return [run_tool(agent, call) for call in calls]


def run_tool(agent: Agent, call: Json) -> Json:
    """Prepare, run and finish a call. It always gets a result, or the API refuses the history."""
    current = ToolCall(call)
    try:
        _prepare(agent, current)
        text = TOOL_HANDLERS[current.name](agent, **current.inputs)
    except Exception as error:  # a bug in a tool, too, is something the model can work around
        return tool_result(call, report(agent, error), failed=True)
    return tool_result(call, text)


def _prepare(agent: Agent, call: ToolCall) -> None:
    """Show the call and check it. A check refuses it by raising an error."""
    agent.show(f"> {describe(call.block)}")
    for check in agent.session.gate.checks:
        check(agent, call)


def standard_checks() -> list[Callable[[Agent, ToolCall], None]]:
    """What a call must pass before it runs, in order."""
    return [
        check_inputs,
        check_rules,
    ]


def check_inputs(agent: Agent, call: ToolCall) -> None:
    """The tool must exist, and the input must fit its schema."""
    call.inputs = validate(agent, call.block)


def check_rules(agent: Agent, call: ToolCall) -> None:
    """The rules, the mode or the user must allow the call."""
    check_permission(agent, call.name, call.inputs)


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


def call_model(agent: Agent) -> Json:
    """Get the next reply. The model remembers nothing, so a request carries the whole history."""
    request: Json = {"system": agent.system, "tools": agent.tools, "messages": agent.messages}
    return send(agent, request)


def send(agent: Agent, request: Json) -> Json:
    """Make one request, and return its reply if that can be used."""
    client = agent.session.client
    model = agent.session.model
    try:
        answer = client.messages.create(model=model, max_tokens=MAX_TOKENS, **request)
    except anthropic.APIError as error:
        raise AgentError(explain(error)) from error
    reply: Json = answer.to_dict() if hasattr(answer, "to_dict") else {}
    if "content" not in reply:
        raise AgentError("The server's answer is not a model's reply. Check ANTHROPIC_BASE_URL.")
    ending = reply.get("stop_reason")
    if ending not in USABLE_STOPS:
        raise AgentError(f"The model stopped ({ending}), so nothing was run.")
    if ending == "max_tokens":
        show("The reply was cut off at the length limit.")
    return reply


def message(role: str, content: str | list[Json]) -> list[Json]:
    """One message or none, as the API refuses blank text, empty messages and stray bytes."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    blocks = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    # A round trip through UTF-8 turns what cannot be sent into question marks.
    blocks = json.loads(json.dumps(blocks, ensure_ascii=False).encode(errors="replace"))
    return [{"role": role, "content": blocks}] if blocks else []


def blocks_of(entry: Json, kind: str) -> list[Json]:
    """The blocks of one type in a message or a reply."""
    return [block for block in entry["content"] if block["type"] == kind]


def text_of(entry: Json) -> str:
    """The words in a message or a reply, without its calls, results and thinking."""
    return "\n".join(block["text"] for block in blocks_of(entry, "text"))


# ── Declaring a tool ──────────────────────────────────────────────────────────────────────────────

TOOLS: list[Json] = []  # what the model is told
TOOL_HANDLERS: dict[str, Callable[..., str]] = {}  # what runs
TOOL_INPUTS: dict[str, type[BaseModel]] = {}  # what a call must look like
Handler = TypeVar("Handler", bound=Callable[..., str])

HARMLESS: set[str] = set()  # need no permission
READERS: set[str] = set()  # obey Read(...) rules
WRITERS: set[str] = set()  # obey Edit(...) rules
RULE_NAMES = {"read": READERS, "edit": WRITERS, "write": WRITERS}  # what a rule may call them
# What a tool can declare, as in @tool(harmless=True), and the tables that it then goes into.
TRAITS = {
    "harmless": [HARMLESS],
    "reads": [READERS, HARMLESS],
    "writes": [WRITERS],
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
    schema = TOOL_INPUTS[name].model_json_schema()
    TOOLS.append({"name": name, "description": inspect.getdoc(handler), "input_schema": schema})
    for trait in filter(traits.get, traits):
        for table in TRAITS[trait]:
            table.add(name)
    return handler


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
def bash(agent: Agent, command: str, timeout: Annotated[float, Field(gt=0)] | None = None) -> str:
    """Run a command in a fresh shell. What it starts ends when it does. Timeout is in seconds."""
    return run_bash(command, agent.workspace, timeout or agent.session.bash_timeout)


@tool(reads=True)
def read_file(
    agent: Agent, path: str, offset: Annotated[int, Field(ge=0)] = 1, limit: Positive = 2000
) -> str:
    """Read a text file: at most `limit` lines, from line `offset`. The first line is 1."""
    target = safe_path(agent, path)
    require_text(target)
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
    write_atomic(safe_path(agent, path), content)
    return f"Wrote {len(content):,} characters to {path}."


@tool(writes=True)
def edit_file(
    agent: Agent, path: str, old_text: str, new_text: str, replace_all: bool = False
) -> str:
    """Replace old_text, copied exactly from the file. It must occur once, unless replace_all."""
    target = safe_path(agent, path)
    write_atomic(target, edited(read_exact(target), old_text, new_text, replace_all))
    return f"Edited {path}."


def safe_path(agent: Agent, path: str) -> Path:
    """Where a path leads, after `..` and symlinks, if that is inside the workspace."""
    target = (agent.workspace / path).resolve()
    # A loop of symlinks makes resolve() give up halfway, and then a second try gives another path.
    inside = target.is_relative_to(agent.workspace) and target == target.resolve()
    if not inside or path.startswith("~/"):
        raise ToolError(f"{path} is outside the workspace. Use a path under {agent.workspace}.")
    return target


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
    count = len(re.findall(f"(?={pattern})", text))  # a look-ahead counts overlaps too
    if count == 0:
        raise ToolError("old_text was not found. Read the file again and copy the text exactly.")
    if count > 1 and not replace_all:
        raise ToolError(f"old_text occurs {count} times. Add context to it, or set replace_all.")

    def replacement(match: re.Match[str]) -> str:
        ending = re.compile(r"\r?\n").search(text, match.start()) or re.search(r"\r?\n", text)
        return re.sub(r"\r?\n", ending[0], new_text) if ending else new_text

    return re.sub(pattern, replacement, text)


# ── Searching ─────────────────────────────────────────────────────────────────────────────────────

MAX_MATCHES = 200


@tool(reads=True)
def glob(agent: Agent, pattern: str) -> str:
    """List files that match, such as `*.py` or `src/**/*.ts`. Skips files that git ignores."""
    inside = safe_path(agent, pattern).relative_to(agent.workspace)
    patterns = expand_braces(f"/{inside}" if "/" in pattern else pattern)
    spec = pathspec.PathSpec.from_lines("gitignore", islice(patterns, 100))
    names = (relative(agent, file) for file in project_files(agent.workspace))
    matches = filter(spec.match_file, names)
    return first_matches(name for name in matches if visible(agent, agent.workspace / name))


@tool(reads=True)
def grep(agent: Agent, pattern: str, path: str = ".") -> str:
    """Find lines that match a Python regex, in a file or folder. Skips files git ignores."""
    target = safe_path(agent, path)
    if target.is_dir():
        return first_matches(search_folder(agent, re.compile(pattern), safe_path(agent, path)))
    read_exact(target)  # says why, if the one file asked for cannot be searched
    hits = search(re.compile(pattern), target)
    return first_matches(f"{relative(agent, target)}:{hit}" for hit in hits)


def search_folder(agent: Agent, regex: re.Pattern[str], folder: Path) -> Iterator[str]:
    """Each matching line under a folder, as `path:number:text`."""
    for file in project_files(folder):
        hits = list(islice(search(regex, file), MAX_MATCHES + 1))
        if hits and visible(agent, file):  # in this order, as few files match
            yield from (f"{relative(agent, file)}:{hit}" for hit in hits)


def search(regex: re.Pattern[str], file: Path) -> Iterator[str]:
    """Each matching line in a file, as `number:text`."""
    with suppress(ToolError, OSError):  # binary, too large or unreadable
        if file.stat().st_size > MAX_FILE_BYTES:
            yield " [This file is too large to search. Use bash.]"
        for number, raw in enumerate(read_exact(file).split("\n"), 1):
            line = raw.strip("\r\ufeff")
            match = regex.search(line)
            if match:
                start = max(0, match.start() - 150)  # a minified line would fill the result
                yield f"{number}:{line[start : start + 200]}"


def first_matches(matches: Iterable[str]) -> str:
    """A search's result: as many matches as fit, and a note if there are more."""
    found = list(islice(matches, MAX_MATCHES + 1))
    if len(found) > MAX_MATCHES:
        found[-1] = f"[Stopped at {MAX_MATCHES} matches. Narrow the search to see the rest.]"
    return "\n".join(found) or "No matches."


def visible(agent: Agent, path: Path) -> bool:
    """Whether a search may show this file."""
    inside = path.is_file() and path.resolve().is_relative_to(agent.workspace)
    return inside and decide(agent, "read_file", {"path": str(path)}) == "allow"


def project_files(folder: Path) -> Iterator[Path]:
    """The files under a folder, less those that git ignores."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, cwd=folder, capture_output=True).stdout.split(b"\0")[:-1]
    for path in [folder / os.fsdecode(name) for name in sorted(set(names))] or [folder]:
        yield from walk(path, []) if path.is_dir() and not path.is_symlink() else [path]


def walk(folder: Path, ignores: list[tuple[Path, pathspec.GitIgnoreSpec]]) -> Iterator[Path]:
    """List a folder for which git has no list, reading the .gitignore files ourselves."""
    rules = folder / ".gitignore"
    if rules.is_file():
        lines = rules.read_text("utf-8-sig", "replace").splitlines()
        ignores = [*ignores, (folder, pathspec.GitIgnoreSpec.from_lines(lines))]
    for path in sorted(folder.glob("*")):
        slash = "/" if path.is_dir() and not path.is_symlink() else ""
        ignored = (spec.match_file(f"{path.relative_to(top)}{slash}") for top, spec in ignores)
        if path.name != ".git" and not any(ignored):
            yield from walk(path, ignores) if slash else [path]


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


@dataclass
class Gate:
    """What decides whether a call may run. All agents in a session pass through the same one."""

    checks: list[Callable[[Agent, ToolCall], None]] = field(default_factory=standard_checks)
    mode: str = "default"
    rules: list[Rule] = field(default_factory=list)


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
    harmless = name in HARMLESS
    unreadable = name in WRITERS and covered(agent, "deny", "read_file", inputs)
    if covered(agent, "deny", name, inputs) or unreadable or (mode == "plan" and not harmless):
        return "deny"
    if mode == "bypassPermissions":
        return "allow"
    if covered(agent, "ask", name, inputs):
        return "ask"
    free = harmless or (mode == "acceptEdits" and name in WRITERS)
    return "allow" if free or covered(agent, "allow", name, inputs) else "ask"


def ask_permission(agent: Agent, name: str, inputs: Json) -> None:
    """Put a call to the user, and raise Denied unless they agree."""
    if not sys.stdin.isatty():
        raise Denied("Permission denied: nobody is here to ask. The user can add an allow rule.")
    rule = "" if covered(agent, "ask", name, inputs) else rule_for(agent, name, inputs)
    choices = "y: yes / n [reason]: no" + (f" / a: always allow {one_line(rule)}" if rule else "")
    answer = ask_user(agent, f"{preview(agent, name, inputs)}\nAllow {name}? ({choices})")
    if rule and answer.lower() in ("a", "always"):
        save_rule(agent.session, rule)
    elif answer.lower() not in ("y", "yes"):
        reason = re.sub(r"(?i)^no?\b[\s,.:]*", "", answer) or "none given"
        raise Denied(f"Permission denied by the user. Reason: {reason}")


def ask_user(agent: Agent, question: str) -> str:
    """Show a question, and return the line that the user types."""
    try:
        agent.show(question)
        return input().strip()
    except EOFError:
        return ""


def preview(agent: Agent, name: str, inputs: Json) -> str:
    """What the call would do, in full: nobody can approve what they cannot see."""
    if name == "bash":
        return f"$ {inputs['command']}"
    if name not in WRITERS:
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


def rule_for(agent: Agent, name: str, inputs: Json) -> str:
    """The narrowest rule that allows this call, or none if a `*` in it would become a wildcard."""
    if name in WRITERS:
        path = relative(agent, safe_path(agent, inputs["path"]))
        return "Edit(/" + re.sub(r"[*?\[\]\\]", r"\\\g<0>", path) + ")"
    if name == "bash":
        command = inputs["command"].strip(" \t\n")
        return f"Bash({command})" if command and "*" not in command else ""
    return name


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
        return name in RULE_NAMES.get(self.tool.lower(), {self.tool.lower()})


def parse_rule(verdict: str, text: str, source: object) -> Rule:
    """Read `Tool` or `Tool(pattern)`. The source is named if the text is neither."""
    match = RULE.fullmatch(text.replace("\u00a0", " "))
    if not match:
        raise AgentError(f"{source}: {text!r} is not a rule. Write Tool or Tool(pattern).")
    return Rule(verdict, match[1], (match[2] or "*").strip())


def covered(agent: Agent, verdict: str, name: str, inputs: Json) -> bool:
    """Whether rules of one verdict cover a call. An allow needs every part; the others, one."""
    rules = [r for r in agent.session.gate.rules if r.verdict == verdict and r.governs(name)]
    if not rules or any(rule.pattern == "*" for rule in rules):
        return bool(rules)
    if name == "bash":
        return _command_covered(rules, verdict, inputs["command"].strip(" \t\n"))
    if name in READERS | WRITERS and "path" in inputs:
        return _path_covered(agent, rules, verdict, inputs["path"])
    return verdict != "allow" and name != "glob"  # a pattern that we cannot read still forbids


def _command_covered(rules: list[Rule], verdict: str, command: str) -> bool:
    """Whether these rules cover a shell command."""
    if any(rule.pattern == command for rule in rules):
        return True
    if verdict != "allow":
        return any(command_matches(rule, part) for part in suspects(command) for rule in rules)
    parts = split_command(command)
    return bool(parts) and all(any(command_matches(r, part) for r in rules) for part in parts)


def _path_covered(agent: Agent, rules: list[Rule], verdict: str, name: str) -> bool:
    """Whether these rules cover a file, both as it is named and where a link leads."""
    root = agent.session.root
    link = agent.workspace / name
    paths = {Path(os.path.normpath(link)), link.resolve()}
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
    if not path.is_relative_to(anchors[prefix]):
        return False
    pattern = "/" + rule.pattern.removeprefix(prefix) if prefix else rule.pattern
    name = str(path.relative_to(anchors[prefix]))
    if rule.verdict != "allow":  # read it widely: `dir/**` at any depth, and in any letter case
        pattern = re.sub(r"^[^/]+/\*\*$", r"**/\g<0>", pattern).lower()
        name = name.lower()
    return path_spec(pattern).match_file(name)


@cache
def path_spec(pattern: str) -> pathspec.GitIgnoreSpec:
    """A path pattern, compiled once."""
    return pathspec.GitIgnoreSpec.from_lines([pattern])


# ── Reading a shell command ───────────────────────────────────────────────────────────────────────

# The whole grammar that we understand: plain words, quotes with nothing live inside, operators.
ATOM = r"""(?:[\w@%+=:,./*?~-]|'[^']*'|"[^"$`\\]*")"""
ROUGH_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")
REDIRECTION = re.compile(r"\d?[<>]+&? *[\w./-]*")
WRAPPER = re.compile(
    r"\w+=.*|-.*|\d.*|!|if|then|elif|else|do|while|until|time|timeout|nice|nohup|stdbuf|command"
    r"|xargs|env|exec|eval|sudo|bash|sh"
)


def split_command(command: str) -> list[str]:
    """The simple commands in a line, or none if any of it is outside our grammar."""
    if not re.fullmatch(rf"(?:{ATOM}|[ \t\n;|&])*", command):
        return []
    parts = (re.findall(f"{ATOM}+", part) for part in re.findall(rf"(?:{ATOM}|[ \t])+", command))
    return [" ".join(words) for words in parts if words]


def suspects(command: str) -> Iterator[str]:
    """Everything that a line might run. A wrong guess is cheap here: it only makes a refusal."""
    yield command.strip()
    rough_parts = re.split(r"[;&|\n(){}`]", REDIRECTION.sub("", command.replace("\\\n", "")))
    for part in split_command(command) or rough_parts:
        yield part.strip()
        words = [re.sub(r"""['"\\]""", "", word) for word in ROUGH_WORD.findall(part)]  # unquoted
        for start, word in enumerate(words[:20]):  # peel off wrappers, but never for long
            program = os.path.basename(word)
            yield " ".join(words[start:])
            yield " ".join([program, *words[start + 1 :]])
            if not (WRAPPER.fullmatch(word) or WRAPPER.fullmatch(program)):
                break


# ── Settings files ────────────────────────────────────────────────────────────────────────────────

SETTINGS_FILES = [".claude/settings.json", ".claude/settings.local.json"]
# An agent that may edit these can widen its own rights, and .env holds the key.
GUARDED = [".env", ".hooks.json", ".mcp.json", ".claude", ".agent", ".git"]
Model = TypeVar("Model", bound=BaseModel)


class FileModel(BaseModel):
    """The shape of a file that people write by hand, so `blocked_by` does for `blockedBy`."""

    model_config = ConfigDict(extra="allow")  # keys that we do not know survive a rewrite

    @model_validator(mode="before")
    @classmethod
    def match_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        names = {name.lower().replace("_", ""): name for name in cls.model_fields}
        data = {names.get(key.lower().replace("_", ""), key): data[key] for key in data}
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
    gate.rules = [Rule("ask", "Read", ".env"), *(Rule("ask", "Edit", name) for name in GUARDED)]
    for path in settings_files(session):
        found = read_json(path, Settings).permissions
        for verdict in ("deny", "ask", "allow"):
            gate.rules += [parse_rule(verdict, text, path) for text in getattr(found, verdict)]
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


def no_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Refuse a key that occurs twice, or a second "deny" would replace the first without a word."""
    keys = [key for key, _ in pairs]
    if len(set(keys)) < len(keys):
        raise ValueError(f"the key {max(keys, key=keys.count)!r} occurs twice")
    return dict(pairs)


# ── The command line ──────────────────────────────────────────────────────────────────────────────


def main(argv: list[str] | None = None) -> int:
    """Run one task or a conversation, clean up, and return the exit status."""
    options = parse_arguments(argv)
    try:
        with ExitStack() as cleanup:
            lead = start_lead(start_session(options, cleanup), options)
            if options.task:
                print(printable(take_turn(lead, options.task)))
            else:
                converse(lead)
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
    options = parser.parse_args(argv)
    if options.task is not None and not options.task.strip():
        parser.error("the task is empty")
    return options


def start_session(options: argparse.Namespace, cleanup: ExitStack) -> Session:
    """Set up what the agents share. Whatever must be ended is left with `cleanup`."""
    client = cleanup.enter_context(anthropic.Anthropic(**endpoint()))
    session = Session(Path.cwd().resolve(), cleanup, client)
    load_permissions(session, options.permission_mode)
    return session


def start_lead(session: Session, options: argparse.Namespace) -> Agent:
    """Make the agent that the user talks to."""
    tools = list(TOOLS)
    lead = Agent("lead", session, session.root, tools)
    lead.system = system_prompt(lead)
    return lead


def converse(lead: Agent) -> None:
    """Take a turn for each prompt, until the input ends."""
    for prompt in read_prompts():
        print(printable(take_turn(lead, prompt)), flush=True)


def read_prompts() -> Iterator[str]:
    """Each line that the user types, but for blank ones."""
    marker = ""
    if sys.stdin.isatty() and sys.stdout.isatty():
        import readline  # noqa: F401 (importing it gives input() editing and history)

        # \001 and \002 tell readline that the colour takes no room, or long lines wrap wrongly.
        marker = "> " if os.environ.get("NO_COLOR") else "\001\033[36m\002> \001\033[0m\002"
    with suppress(EOFError):
        while True:
            line = input(marker).strip()
            if line:
                yield line


# ── Running commands ──────────────────────────────────────────────────────────────────────────────

MAX_OUTPUT_BYTES = 20_000_000
Process = subprocess.Popen[bytes]


def run_bash(command: str, folder: Path, timeout: float) -> str:
    """Run a command to its end, and return all that it printed, with its status if it failed."""
    # A file, not a pipe: a pipe stays open for as long as any child of the shell holds it.
    with tempfile.TemporaryFile() as out:
        with start_process(command, folder, {}, stdin=DEVNULL, stdout=out, stderr=out) as shell:
            limit = wait_for(shell, timeout, out)
        text = read_output(out)
        if shell.returncode and not os.fstatvfs(out.fileno()).f_bavail:
            limit = f"may have lost output, as {tempfile.gettempdir()} is full"
    if limit:
        raise ToolError(f"{text}\n[Stopped: the command {limit}.]")
    return f"{text}\n[exit status {shell.returncode}]" if shell.returncode else text


@contextmanager
def start_process(command: str, folder: Path, env: Json, **streams: Any) -> Iterator[Process]:
    """A shell without our key. It and all that it starts end with the block, however that ends."""
    env = {name: value for name, value in os.environ.items() if name not in KEY_NAMES} | env
    words = ["bash", "-c", command]
    with ExitStack() as cleanup:
        with signals_held():  # a Ctrl-C between these two lines would leave the shell running
            shell = subprocess.Popen(words, cwd=folder, env=env, start_new_session=True, **streams)
            cleanup.callback(end_group, shell)
        yield shell


def wait_for(process: Process, timeout: float, *outputs: IO[bytes]) -> str:
    """Wait until the shell exits, or name the limit that it broke."""
    started = time.monotonic()
    while process.returncode is None:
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
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise OSError(f"Cannot save {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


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
    key = setting(*KEY_NAMES)
    url = setting("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    if not key or not key.isascii():
        raise AgentError(
            "No usable API key. To watch a scripted model instead, run `make demo`.\n"
            f"To use a real one, set ANTHROPIC_API_KEY in {ENV_FILE} (see .env.example)."
        )
    if not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d+)?(/\S*)?", url):
        raise AgentError(f"ANTHROPIC_BASE_URL must look like http://host:port, not {url!r}.")
    return {"api_key": key, "base_url": url}


def explain(error: anthropic.APIError) -> str:
    """Word a failed request for the user, with the setting that may cure it."""
    if not isinstance(error, anthropic.APIStatusError):
        return f"No answer from {error.request.url}. Check the network and ANTHROPIC_BASE_URL."
    cause = clip(error.api_message or error.message, 500)
    cure = CURES.get(error.status_code, "")
    return f"The API answered {error.status_code}: {cause}\n{cure}".strip()


def setting(*names: str) -> str:
    """The first of these variables that is not blank. The real environment wins over .env."""
    try:
        saved = {name.upper(): value for name, value in dotenv_values(ENV_FILE).items()}
    except UnicodeError as error:
        raise AgentError(f"{ENV_FILE} is not UTF-8. Save it again as UTF-8.") from error
    values = ((each.get(name) or "").strip() for each in (os.environ, saved) for name in names)
    return next(filter(None, values), "")


def number_setting(name: str, default: float) -> float:
    """A setting that must be a number."""
    value = setting(name) or str(default)
    if not re.fullmatch(r"\d*\.?\d+", value):
        raise AgentError(f"{name} must be a number such as {default}, not {value!r}.")
    return float(value)


def show(text: str) -> None:
    """Print progress on stderr, as stdout is kept for the answer."""
    print(printable(text), file=sys.stderr, flush=True)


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


_SESSION_FIELDS = "root cleanup client model bash_timeout gate.mode gate.rules"
_keep_fields(Session, _SESSION_FIELDS)
if __name__ == "__main__":
    atexit.register(gc.freeze)  # or Python spends half a second on the SDK's objects as it exits
    for stream in (sys.stdin, sys.stdout):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    for signum in (signal.SIGTERM, signal.SIGHUP):  # exit by an exception, so that clean-up runs
        signal.signal(signum, lambda number, _: sys.exit(128 + number))
    sys.exit(main())
