# /// script
# requires-python = ">=3.11"
# dependencies = ["anthropic", "python-dotenv", "pydantic", "pathspec", "regex"]
# ///
"""One Loop, s02: tools for files, in a table that the loop never has to know."""

from __future__ import annotations

import sys

if __name__ == "__main__" and not sys.flags.safe_path:
    del sys.path[0]  # or this file hides the standard `code` module, which breakpoint() needs

import argparse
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
import re
import secrets
import select
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from subprocess import DEVNULL
from typing import IO, Annotated, Any, TypeVar

import anthropic
import pathspec
from dotenv import dotenv_values
from dotenv.parser import parse_stream
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
)
from pydantic.json_schema import GenerateJsonSchema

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
    call.inputs = validate(agent, call.block)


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


# ── Declaring a tool ──────────────────────────────────────────────────────────────────────────────

TOOLS: list[Json] = []  # what the model is told
TOOL_HANDLERS: dict[str, Callable[..., str]] = {}  # what runs
TOOL_INPUTS: dict[str, type[BaseModel]] = {}  # what a call must look like
Handler = TypeVar("Handler", bound=Callable[..., str])


def tool(handler: Handler) -> Handler:
    """Offer a function to the model. Its signature is the schema, and its docstring the manual."""
    name = handler.__name__
    TOOL_HANDLERS[name] = handler
    TOOL_INPUTS[name] = _input_model(handler)
    schema = TOOL_INPUTS[name].model_json_schema(schema_generator=_WithoutTitles)
    TOOLS.append({"name": name, "description": inspect.getdoc(handler), "input_schema": schema})
    return handler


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
def bash(agent: Agent, command: str, timeout: Annotated[float, Field(gt=0)] | None = None) -> str:
    """Run a command in a fresh shell. What it starts ends when it does. Timeout is in seconds."""
    return run_bash(command, agent.workspace, timeout or agent.session.bash_timeout)


@tool
def read_file(
    agent: Agent, path: str, offset: Annotated[int, Field(ge=0)] = 1, limit: Positive = 2000
) -> str:
    """Read a text file: at most `limit` lines, from line `offset`. The first line is 1."""
    target = safe_path(agent, path)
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


@tool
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


@tool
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


@tool
def glob(agent: Agent, pattern: str) -> str:
    """List files that match, such as `*.py` or `src/**/*.ts`. Skips files that git ignores."""
    inside = safe_path(agent, pattern).relative_to(agent.workspace)
    names = _matching(_project_names(agent.workspace), f"/{inside}" if "/" in pattern else pattern)
    return first_matches(name for name in names if visible(agent, agent.workspace / name, "glob"))


@tool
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
    target = safe_path(agent, path)
    if not target.is_dir():
        read_exact(target)  # says why, if the one file asked for cannot be searched
        return iter([target] if query.occurs_in(_searchable(target)) else [])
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
    return path.is_file() and path.resolve().is_relative_to(agent.workspace)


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


# ── The command line ──────────────────────────────────────────────────────────────────────────────


def main(argv: list[str] | None = None) -> int:
    """Run one task or a conversation, clean up, and return the exit status."""
    options = parse_arguments(argv)
    try:
        with ExitStack() as cleanup:
            lead = start_lead(start_session(options, cleanup), options)
            if options.task:
                print(printable(take_turn(lead, options.task)), flush=True)
            else:
                converse(lead)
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
    options = parser.parse_args(argv)
    if options.task is not None and not options.task.strip():
        parser.error("the task is empty")
    return options


def start_session(options: argparse.Namespace, cleanup: ExitStack) -> Session:
    """Set up what the agents share. Whatever must be ended is left with `cleanup`."""
    with _connecting():
        client = cleanup.enter_context(_sdk_client(endpoint()))
    session = Session(Path.cwd().resolve(), cleanup, client)
    show("Warning: this agent runs commands without asking. Permissions come in s03.")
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
    with tempfile.TemporaryFile() as out:
        with start_process(command, folder, {}, stdin=DEVNULL, stdout=out, stderr=out) as shell:
            limit = wait_for(shell, timeout, out)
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
    return {"api_key": key, "base_url": url}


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
