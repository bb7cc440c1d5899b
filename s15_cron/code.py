# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "anthropic",
#     "python-dotenv",
#     "pydantic",
#     "pathspec",
#     "pyyaml",
#     "filelock",
#     "prompt_toolkit",
#     "cronsim",
# ]
# ///
"""One Loop, s15: the clock can start a turn."""

from __future__ import annotations

import sys

if __name__ == "__main__" and not sys.flags.safe_path:
    del sys.path[0]  # or this file hides the standard `code` module, which breakpoint() needs

import argparse
import asyncio
import atexit
import difflib
import gc
import inspect
import json
import math
import os
import random
import re
import secrets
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
from dataclasses import astuple, dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cache
from itertools import count, islice
from pathlib import Path
from queue import Empty, SimpleQueue
from subprocess import DEVNULL
from typing import IO, Annotated, Any, Literal, TypeVar
from zoneinfo import ZoneInfo

import anthropic
import pathspec
import yaml
from cronsim import CronSim, CronSimError
from dotenv import dotenv_values
from filelock import FileLock, Timeout
from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)

Json = dict[str, Any]
Process = subprocess.Popen[bytes]

# ── Settings and the screen ──────────────────────────────────────────────────────────────────────

# No search for this file: a project that you cloned could send your key to its own server.
ENV_FILE = Path(__file__).resolve().parent.parent / ".env"
KEY_NAMES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
CONTROLS = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class AgentError(Exception):
    """A failure for the person to mend. The message names the cause and the cure."""


def setting(*names: str) -> str:
    """The first value that is not blank. The real environment wins over .env."""
    try:
        saved = {name.upper(): value for name, value in dotenv_values(ENV_FILE).items()}
    except UnicodeError as error:
        raise AgentError(f"{ENV_FILE} is not UTF-8. Save it again as UTF-8.") from error
    values = ((each.get(name) or "").strip() for each in (os.environ, saved) for name in names)
    return next(filter(None, values), "")


def number_setting(name: str, default: float) -> float:
    if not re.fullmatch(r"\d*\.?\d+", value := setting(name) or str(default)):
        raise AgentError(f"{name} must be a number such as {default}, not {value!r}.")
    return float(value)


def printable(text: str) -> str:
    """Spell out control characters, so that no file or model can drive the terminal."""
    return CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def show(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)  # stdout is kept for the answer


# ── The agent ─────────────────────────────────────────────────────────────────────────────────────


@dataclass
class Session:
    """What every agent in this process shares."""

    root: Path
    cleanup: ExitStack
    client: anthropic.Anthropic
    model: str = field(default_factory=lambda: setting("MODEL_ID") or DEFAULT_MODEL)
    bash_timeout: float = field(default_factory=lambda: number_setting("AGENT_BASH_TIMEOUT", 120))
    mode: str = "default"
    rules: list[Rule] = field(default_factory=list)
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    hooks: dict[Event, list[Hook]] = field(default_factory=dict)
    skills: SkillLoader = field(init=False)
    token_limit: int = field(init=False)
    team: dict[str, Teammate] = field(default_factory=dict)
    questions: deque[tuple[str, SimpleQueue[str]]] = field(default_factory=deque)
    first_delay: float = field(default_factory=lambda: number_setting("AGENT_RETRY_SECONDS", 0.5))
    patience: float = field(default_factory=lambda: number_setting("AGENT_DETACH_SECONDS", 30))
    workers: futures.Executor = field(init=False)
    scheduler: Scheduler = field(init=False)
    unattended: bool = False


@dataclass
class Agent:
    """One conversation with the model, and the folder that it works in."""

    name: str
    session: Session
    workspace: Path
    tools: list[Json]
    system: str = ""
    messages: list[Json] = field(default_factory=list)
    hook_notes: list[str] = field(default_factory=list)  # waiting to reach the model
    objections: int = 0  # by Stop hooks, in this turn
    todos: list[Todo] = field(default_factory=list)
    stale_rounds: int = 0  # since the model last wrote, or was shown, its todos
    role: str = ""  # added to the system prompt
    indent: str = ""  # marks its lines on the screen
    rounds: int = 0
    max_rounds: float = math.inf
    refused: list[Json] = field(default_factory=list)  # calls that the gate turned away
    requests: list[str] = field(default_factory=list)  # what it was asked, word for word
    counted: tuple[int, int] = (0, 0)  # the API's last token count, and of how many messages
    compact_above: float = 0  # the token count at which to look again
    transcript: Transcript | None = None
    claims: set[str] = field(default_factory=set)  # the ids of the tasks that it holds
    worktree_task: str = ""  # the one among them that moved its workspace
    answer: str = ""  # its latest words, joined up if they came in pieces
    cuts: int = 0  # replies in a row that the length limit cut off
    call: Json = field(default_factory=dict)  # the one that is running
    jobs: dict[str, Job] = field(default_factory=dict)  # until their results are delivered

    def add(self, role: str, content: str | list[Json]) -> None:
        for entry in message(role, content):
            record(self, "message", messages=[entry])
            self.messages.append(entry)

    def show(self, text: str) -> None:
        show(textwrap.indent(text, self.indent))


def system_prompt(agent: Agent) -> str:
    parts = [ROLE]
    parts.append(agent.role)
    parts.append(f"Your workspace is {agent.workspace}. Paths are relative to it.")
    parts.append(project_context(agent))
    return "\n\n".join(filter(None, parts)).encode(errors="replace").decode()


# ── Running commands ─────────────────────────────────────────────────────────────────────────────

MAX_OUTPUT_BYTES = 20_000_000
EXITING = threading.Event()  # a signal reaches only the main thread; this tells the others
Follow = Callable[[IO[bytes]], bool] | None  # sees a command's output, and says whether to go on


class ToolError(Exception):
    """A failure for the model to mend. The message goes back as the tool's result."""


@contextmanager
def signals_held() -> Iterator[None]:
    """Ctrl-C and SIGTERM raise an exception at any line. In this block, they wait for its end."""
    with ExitStack() as later, ExitStack() as restore:
        with suppress(ValueError):  # not the main thread, which alone gets signals
            for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                usual = signal.signal(signum, lambda n, _: later.callback(signal.raise_signal, n))
                restore.callback(signal.signal, signum, usual)
        yield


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


def end_group(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def wait_for(process: Process, timeout: float, *outputs: IO[bytes], follow: Follow = None) -> str:
    """Wait until the shell exits, or name the limit that it broke."""
    started = time.monotonic()
    while process.returncode is None:
        if follow and not follow(outputs[0]):
            return "was stopped on request"
        if EXITING.is_set():
            return "was ended because the agent is exiting"
        if (elapsed := time.monotonic() - started) > timeout:
            return f"timed out after {timeout:g} s"
        time.sleep(min(elapsed / 10, 0.02))  # most commands end in milliseconds
        process.poll()
        if sum(os.fstat(file.fileno()).st_size for file in outputs) > MAX_OUTPUT_BYTES:
            return f"printed more than {MAX_OUTPUT_BYTES:,} bytes"
    return ""


def read_output(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(MAX_OUTPUT_BYTES).decode(errors="replace")


def run_bash(command: str, folder: Path, timeout: float, follow: Follow = None) -> str:
    # A file, not a pipe: a pipe stays open for as long as any child of the shell holds it.
    with tempfile.TemporaryFile() as out:
        with start_process(command, folder, {}, stdin=DEVNULL, stdout=out, stderr=out) as shell:
            limit = wait_for(shell, timeout, out, follow=follow)
        text = read_output(out)
        if shell.returncode and not os.fstatvfs(out.fileno()).f_bavail:
            limit = f"may have lost output, as {tempfile.gettempdir()} is full"
    if limit:
        raise ToolError(f"{text}\n[Stopped: the command {limit}.]")
    return f"{text}\n[exit status {shell.returncode}]" if shell.returncode else text


# ── Tool calls ───────────────────────────────────────────────────────────────────────────────────

MAX_RESULT_CHARS = 50_000
TOOLS: list[Json] = []  # what the model is told
TOOL_HANDLERS: dict[str, Callable[..., str]] = {}  # what runs
TOOL_INPUTS: dict[str, type[BaseModel]] = {}  # what a call must look like
Handler = TypeVar("Handler", bound=Callable[..., str])


def tool(handler: Handler) -> Handler:
    """Fill the three tables. The signature is the schema, and the docstring is for the model."""
    name = handler.__name__
    fields: Json = {}
    for each in list(inspect.signature(handler, eval_str=True).parameters.values())[1:]:
        default = Field() if each.default is each.empty else each.default  # Field(): required
        fields[each.name] = (each.annotation, default)
    inputs = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
    schema = inputs.model_json_schema()
    TOOLS.append({"name": name, "description": inspect.getdoc(handler), "input_schema": schema})
    TOOL_HANDLERS[name], TOOL_INPUTS[name] = handler, inputs
    return handler


def faults(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())


def validate(agent: Agent, call: Json) -> Json:
    name, known = call["name"], [each["name"] for each in agent.tools]
    if name not in known:
        raise ToolError(f"No tool named {name!r}. Choose from: {', '.join(known)}.")
    try:
        return dict(TOOL_INPUTS[name].model_validate(call["input"]))
    except ValidationError as error:
        raise ToolError(f"Invalid input for {name}. {faults(error)}") from error


def one_line(text: str, width: int = 100) -> str:
    text = " ".join(text[: width * 10].split())
    return text if len(text) <= width else text[: width - 3] + "..."


def describe(call: Json) -> str:
    return f"{call['name']}({one_line(str(next(iter(call['input'].values()), '')))})"


def clip(text: str, limit: int = MAX_RESULT_CHARS) -> str:
    """Keep both ends: the start says what ran, and the end says how it went."""
    if len(text) <= limit:
        return text
    keep = limit // 2 - 20  # leaves room for the note
    return f"{text[:keep]}\n[... {len(text) - 2 * keep:,} characters cut ...]\n{text[-keep:]}"


def tool_result(call: Json, text: str, failed: bool = False) -> Json:
    text = clip(text) if text.strip() else "(no output)"
    return {"type": "tool_result", "tool_use_id": call["id"], "content": text, "is_error": failed}


def run_tool(agent: Agent, call: Json) -> Json:
    """Every call gets a result, whatever happens: the API refuses a history without it."""
    agent.show(f"> {describe(call)}")
    agent.call = call
    try:
        inputs = validate(agent, call)
        check_teammate(agent, call["name"])
        pre_tool_hooks(agent, call)
        check_permission(agent, call["name"], inputs)
        check_teammate(agent, call["name"])  # again: hooks and questions take time
    except Exception as refusal:
        agent.refused.append(call)
        return tool_result(call, report(agent, refusal) + take_notes(agent), failed=True)
    try:
        text, failed = TOOL_HANDLERS[call["name"]](agent, **inputs), False
    except Exception as error:  # a bug in a tool, too, is something the model can work around
        text, failed = report(agent, error), True
    text += post_tool_hooks(agent, call, text, failed)
    return tool_result(call, spill(agent, text), failed)


def report(agent: Agent, error: Exception) -> str:
    worded = isinstance(error, ToolError | AgentError)
    text = str(error) if worded else f"{type(error).__name__}: {error}"
    agent.show("  " + one_line(text.rpartition("\n")[2], 200))
    return text


# ── The built-in tools ────────────────────────────────────────────────────────────────────────────

MAX_FILE_BYTES = 10_000_000  # to edit or search; read_file pages through any size
MAX_MATCHES = 200
PAGE_CHARS = MAX_RESULT_CHARS - 200  # leaves room for the note on how to go on
Positive = Annotated[int, Field(gt=0)]


def safe_path(agent: Agent, path: str) -> Path:
    """Resolve `..` and symlinks first, then compare whole folder names, never text."""
    target = (agent.workspace / path).resolve()
    # A loop of symlinks makes resolve() give up halfway, and then a second try gives another path.
    inside = target.is_relative_to(agent.workspace) and target == target.resolve()
    if not inside or path.startswith("~/"):
        raise ToolError(f"{path} is outside the workspace. Use a path under {agent.workspace}.")
    return target


def require_text(path: Path) -> None:
    if not path.is_file():
        problem = "is a folder or a device" if path.exists() else "does not exist"
        raise ToolError(f"{path} {problem}. Use glob to find files.")
    with path.open("rb") as file:
        if b"\0" in file.read(8192):
            raise ToolError(f"{path} is binary, or UTF-16 text. Inspect it with bash.")


def read_exact(path: Path) -> str:
    """Text that encodes back to the very same bytes, whatever they were."""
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


def edited(text: str, old_text: str, new_text: str, replace_all: bool) -> str:
    """Models write LF, so let it match either line ending, and answer in the one that was there."""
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


def project_files(folder: Path) -> Iterator[Path]:
    """What is under a folder, less what git ignores."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, cwd=folder, capture_output=True).stdout.split(b"\0")[:-1]
    for path in [folder / os.fsdecode(name) for name in sorted(set(names))] or [folder]:
        yield from walk(path, []) if path.is_dir() and not path.is_symlink() else [path]


def visible(agent: Agent, path: Path) -> bool:
    inside = path.is_file() and path.resolve().is_relative_to(agent.workspace)
    return inside and decide(agent, "read_file", {"path": str(path)}) == "allow"


def walk(folder: Path, ignores: list[tuple[Path, pathspec.GitIgnoreSpec]]) -> Iterator[Path]:
    """Where git has no list for us, read the .gitignore files ourselves."""
    if (rules := folder / ".gitignore").is_file():
        lines = rules.read_text("utf-8-sig", "replace").splitlines()
        ignores = [*ignores, (folder, pathspec.GitIgnoreSpec.from_lines(lines))]
    for path in sorted(folder.glob("*")):
        slash = "/" if path.is_dir() and not path.is_symlink() else ""
        ignored = (spec.match_file(f"{path.relative_to(top)}{slash}") for top, spec in ignores)
        if path.name != ".git" and not any(ignored):
            yield from walk(path, ignores) if slash else [path]


def first_matches(matches: Iterable[str]) -> str:
    found = list(islice(matches, MAX_MATCHES + 1))
    if len(found) > MAX_MATCHES:
        found[-1] = f"[Stopped at {MAX_MATCHES} matches. Narrow the search to see the rest.]"
    return "\n".join(found) or "No matches."


@tool
def bash(
    agent: Agent,
    command: str,
    timeout: Annotated[float, Field(gt=0)] | None = None,
    run_in_background: bool = False,
) -> str:
    """Run a command in a fresh shell. What it starts ends when it does. Timeout is in seconds."""
    return run_job(agent, command, timeout, run_in_background)


@tool
def read_file(
    agent: Agent, path: str, offset: Annotated[int, Field(ge=0)] = 1, limit: Positive = 2000
) -> str:
    """Read a text file: at most `limit` lines, from line `offset`. The first line is 1."""
    require_text(target := readable_path(agent, path))
    page, offset = "", max(offset, 1)
    with target.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(islice(bounded_lines(file), offset - 1, None), offset):
            if page and (number == offset + limit or len(page) + len(line) > PAGE_CHARS):
                return f"{page}[The file goes on. Continue with offset={number}.]"
            page += line
    return page or ("[The file is empty.]" if offset == 1 else f"[The file has no line {offset}.]")


def bounded_lines(file: IO[str]) -> Iterator[str]:
    """One line can be a whole gigabyte, so never hold more than a page of it."""
    size = PAGE_CHARS - 100
    while line := file.readline(size):
        rest = line
        while len(rest) == size and not rest.endswith("\n"):
            rest = file.readline(size)
        yield line if rest is line else f"{line}[This line is cut. Use bash for the rest.]\n"


@tool
def write_file(agent: Agent, path: str, content: str) -> str:
    """Create a file, or replace all of it. To change a part, use edit_file."""
    if path.endswith("/"):
        raise ToolError(f"{path} names a folder. Write a file in it, and the folder is made.")
    write_atomic(safe_path(agent, path), content)
    return f"Wrote {len(content):,} characters to {path}."


@tool
def edit_file(
    agent: Agent, path: str, old_text: str, new_text: str, replace_all: bool = False
) -> str:
    """Replace old_text, copied exactly from the file. It must occur once, unless replace_all."""
    target = safe_path(agent, path)
    write_atomic(target, edited(read_exact(target), old_text, new_text, replace_all))
    return f"Edited {path}."


@tool
def glob(agent: Agent, pattern: str) -> str:
    """List files that match, such as `*.py` or `src/**/*.ts`. Skips files that git ignores."""
    inside = safe_path(agent, pattern).relative_to(agent.workspace)
    patterns = expand_braces(f"/{inside}" if "/" in pattern else pattern)
    spec = pathspec.PathSpec.from_lines("gitignore", islice(patterns, 100))
    names = (relative(agent, file) for file in project_files(agent.workspace))
    matches = filter(spec.match_file, names)
    return first_matches(name for name in matches if visible(agent, agent.workspace / name))


@tool
def grep(agent: Agent, pattern: str, path: str = ".") -> str:
    """Find lines that match a Python regex, in a file or folder. Skips files git ignores."""
    target = readable_path(agent, path)
    if target.is_dir():
        return first_matches(search_folder(agent, re.compile(pattern), safe_path(agent, path)))
    read_exact(target)  # says why, if the one file asked for cannot be searched
    hits = search(re.compile(pattern), target)
    return first_matches(f"{relative(agent, target)}:{hit}" for hit in hits)


def expand_braces(pattern: str) -> Iterator[str]:
    if not (match := re.search(r"\{([^{}]*,[^{}]*)\}", pattern)):
        yield pattern
        return
    for choice in match[1].split(","):
        yield from expand_braces(pattern.replace(match[0], choice, 1))


def relative(agent: Agent, path: Path) -> str:
    return os.path.relpath(path, agent.workspace)


def search_folder(agent: Agent, regex: re.Pattern[str], folder: Path) -> Iterator[str]:
    for file in project_files(folder):
        hits = list(islice(search(regex, file), MAX_MATCHES + 1))
        if hits and visible(agent, file):  # in this order, as few files match
            yield from (f"{relative(agent, file)}:{hit}" for hit in hits)


def search(regex: re.Pattern[str], file: Path) -> Iterator[str]:
    with suppress(ToolError, OSError):  # binary, too large or unreadable
        if file.stat().st_size > MAX_FILE_BYTES:
            yield " [This file is too large to search. Use bash.]"
        for number, line in enumerate(read_exact(file).split("\n"), 1):
            if match := regex.search(line := line.strip("\r\ufeff")):
                start = max(0, match.start() - 150)  # a minified line would fill the result
                yield f"{number}:{line[start : start + 200]}"


# ── Permission rules ──────────────────────────────────────────────────────────────────────────────

SETTINGS_FILES = [".claude/settings.json", ".claude/settings.local.json"]
RULE = re.compile(r"\s*([\w*-]+)\s*(?:\((.+)\))?\s*", re.DOTALL)
# An agent that may edit these can widen its own rights, and .env holds the key.
GUARDED = [".env", ".hooks.json", ".mcp.json", ".claude", ".agent", ".git"]
READERS, WRITERS = {"read_file", "glob", "grep"}, {"write_file", "edit_file"}
RULE_NAMES = {"read": READERS, "edit": WRITERS, "write": WRITERS}  # Claude Code's, for our tools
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
    deny: list[str] = []
    ask: list[str] = []
    allow: list[str] = []
    defaultMode: str = ""


class Settings(FileModel):
    permissions: Permissions = Permissions()


def no_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Or a second "deny" would replace the first without a word."""
    if len(found := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(keys, key=keys.count)!r} occurs twice")
    return found


def read_json(path: Path, model: type[Model]) -> Model:
    """A missing file is an empty one. A broken one is an error: rules are never dropped."""
    data = path.read_bytes() if path.exists() else b""
    try:
        found = json.loads(data, object_pairs_hook=no_repeats) if data.strip() else {}
        return model.model_validate(found)
    except ValidationError as error:
        raise AgentError(f"{path}: {faults(error)}") from error
    except ValueError as error:
        raise AgentError(f"{path} is not valid JSON: {error}") from error


@dataclass(frozen=True)
class Rule:
    verdict: str  # deny, ask or allow
    tool: str
    pattern: str  # "*" covers every call of the tool

    def governs(self, name: str) -> bool:
        return name in RULE_NAMES.get(self.tool.lower(), {self.tool.lower()})


def parse_rule(verdict: str, text: str, source: object) -> Rule:
    if not (match := RULE.fullmatch(text.replace("\u00a0", " "))):
        raise AgentError(f"{source}: {text!r} is not a rule. Write Tool or Tool(pattern).")
    return Rule(verdict, match[1], (match[2] or "*").strip())


def load_permissions(session: Session, mode: str | None) -> None:
    session.rules = [Rule("ask", "Read", ".env"), *(Rule("ask", "Edit", name) for name in GUARDED)]
    for path in settings_files(session):
        found = read_json(path, Settings).permissions
        for verdict in ("deny", "ask", "allow"):
            session.rules += [parse_rule(verdict, text, path) for text in getattr(found, verdict)]
        session.mode = mode or found.defaultMode or session.mode
        if session.mode not in MODES:
            show(f"Warning: {path}: there is no mode {session.mode!r}. Using default.")
            session.mode = "default"


def settings_files(session: Session) -> list[Path]:
    return [session.root / name for name in SETTINGS_FILES]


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
            yield " ".join(words[start:])
            yield " ".join([program := os.path.basename(word), *words[start + 1 :]])
            if not (WRAPPER.fullmatch(word) or WRAPPER.fullmatch(program)):
                break


def command_matches(rule: Rule, command: str) -> bool:
    """`git status:*` covers `git status` and `git status -s`, but not `git statusx`."""
    pattern = re.sub(r"[?\[]", r"[\g<0>]", re.sub(r":\*$", " *", rule.pattern))
    return fnmatchcase(command, pattern) or fnmatchcase(command, pattern.removesuffix(" *"))


@cache
def path_spec(pattern: str) -> pathspec.GitIgnoreSpec:
    return pathspec.GitIgnoreSpec.from_lines([pattern])


def path_matches(rule: Rule, path: Path, root: Path) -> bool:
    anchors = {"//": Path("/"), "~/": Path.home(), "/": root, "./": root, "": root}
    prefix = next(filter(rule.pattern.startswith, anchors))
    if not path.is_relative_to(anchors[prefix]):
        return False
    pattern = "/" + rule.pattern.removeprefix(prefix) if prefix else rule.pattern
    name = str(path.relative_to(anchors[prefix]))
    if rule.verdict != "allow":  # read it widely: `dir/**` at any depth, and in any letter case
        pattern, name = re.sub(r"^[^/]+/\*\*$", r"**/\g<0>", pattern).lower(), name.lower()
    return path_spec(pattern).match_file(name)


def covered(agent: Agent, verdict: str, name: str, inputs: Json) -> bool:
    """An allow must cover every part of a call. A deny or an ask needs only one."""
    rules = [rule for rule in agent.session.rules if rule.verdict == verdict and rule.governs(name)]
    enough = all if verdict == "allow" else any
    if not rules or any(rule.pattern == "*" for rule in rules):
        return bool(rules)
    if name == "bash":
        command = inputs["command"].strip(" \t\n")
        if any(rule.pattern == command for rule in rules):
            return True
        parts = split_command(command) if verdict == "allow" else list(suspects(command))
        return bool(parts) and enough(
            any(command_matches(r, part) for r in rules) for part in parts
        )
    if name in READERS | WRITERS and "path" in inputs:
        link, root = agent.workspace / inputs["path"], agent.session.root
        paths = {Path(os.path.normpath(link)), link.resolve()}
        paths = {as_in_main_folder(path, root) for path in paths}
        return enough(any(path_matches(rule, path, root) for rule in rules) for path in paths)
    return verdict != "allow" and name != "glob"  # a pattern that we cannot read still forbids


# ── The gate ──────────────────────────────────────────────────────────────────────────────────────

MODES = ("default", "acceptEdits", "plan", "bypassPermissions")
HARMLESS = set(READERS)  # later lessons add the agent's own bookkeeping tools


class Denied(ToolError):
    """The call made sense, but a rule, a mode or a person said no."""


def decide(agent: Agent, name: str, inputs: Json) -> Literal["deny", "ask", "allow"]:
    """Deny, then ask, then allow. How exact a rule is, and which file holds it, play no part."""
    mode, harmless = agent.session.mode, name in HARMLESS
    if name in WORKTREE_TOOLS:  # bookkeeping, but it changes the repository and can destroy work
        harmless = mode != "plan" and not inputs.get("discard_changes")
    harmless = harmless and (name, mode) != ("cancel_cron", "plan")
    unreadable = name in WRITERS and covered(agent, "deny", "read_file", inputs)
    if covered(agent, "deny", name, inputs) or unreadable or (mode == "plan" and not harmless):
        return "deny"
    if mode == "bypassPermissions":
        return "allow"
    if covered(agent, "ask", name, inputs):
        return "ask"
    free = harmless or (mode == "acceptEdits" and name in WRITERS)
    return "allow" if free or covered(agent, "allow", name, inputs) else "ask"


def check_permission(agent: Agent, name: str, inputs: Json) -> None:
    verdict = decide(agent, name, inputs)
    if verdict == "deny":
        cause = "plan mode, which only reads" if agent.session.mode == "plan" else "a deny rule"
        raise Denied(f"Permission denied by {cause}. Do not work around it: tell the user.")
    if verdict == "ask":
        ask_permission(agent, name, inputs)


def ask_permission(agent: Agent, name: str, inputs: Json) -> None:
    if agent.session.unattended or not sys.stdin.isatty():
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
    if isinstance(agent, Teammate):
        return relay_question(agent, question)
    agent.show(question)
    try:
        return input().strip()
    except EOFError:
        return ""


def preview(agent: Agent, name: str, inputs: Json) -> str:
    """What the call would do, in full: nobody can approve what they cannot see."""
    if name not in WRITERS:
        return (
            f"$ {inputs['command']}" if name == "bash" else json.dumps(inputs, ensure_ascii=False)
        )
    path = safe_path(agent, inputs["path"])
    if name == "edit_file":
        old = read_exact(path)
        new = edited(old, inputs["old_text"], inputs["new_text"], inputs["replace_all"])
    else:
        old, new = path.read_text("utf-8", "replace") if path.is_file() else "", inputs["content"]
    label = relative(agent, path)
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    diff = difflib.unified_diff(before, after, label, label)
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
    path = session.root / SETTINGS_FILES[-1]
    settings = read_json(path, Settings)
    settings.permissions.allow = [*settings.permissions.allow, rule]
    write_atomic(path, settings.model_dump_json(indent=2, exclude_defaults=True) + "\n")
    if not (ignore := path.with_name(".gitignore")).exists():
        ignore.write_text(f"/{path.name}\n/.gitignore\n")
    session.rules.append(parse_rule("allow", rule, path))


# ── Hooks ─────────────────────────────────────────────────────────────────────────────────────────

Event = Literal["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
MAX_ENV_BYTES = 100_000  # Linux refuses to start a program if one variable passes 128 KB
MAX_NOTE_CHARS = 10_000
MAX_OBJECTIONS = 8
# Python and the shell also exit 2, when the hook's script is missing or does not parse.
NEVER_STARTED = re.compile(r"python[\d.]*: can't open file|: (line )?\d+: [Ss]yntax error|sh: 0: ")


class PromptBlocked(AgentError):
    """A hook kept a prompt from the model. The conversation can go on."""


class Hook(FileModel, extra="forbid"):
    command: str = Field(min_length=1)
    matcher: str = ""
    timeout: float = Field(default=60, gt=0)

    def matches(self, name: str) -> bool:
        """All tools, a list of exact names, or else a regex."""
        if self.matcher.strip() in ("", "*"):
            return True
        if re.fullmatch(r"[\w\s|,-]+", self.matcher):
            words = re.split(r"[\s|,]+", self.matcher.lower())
            return any(name.lower() == word or name in RULE_NAMES.get(word, ()) for word in words)
        return bool(re.search(self.matcher, name))

    @field_validator("matcher")
    @classmethod
    def compiles(cls, matcher: str) -> str:
        try:
            re.compile("" if matcher.strip() == "*" else matcher)
        except re.error as error:
            raise ValueError(f"not a list of names or a regex ({error})") from error
        return matcher


class HookFile(FileModel, extra="forbid"):
    hooks: dict[Event, list[Hook]] = {}


def hook_variables(event: Json) -> Json:
    """The event again, for one-line shell hooks. Stdin always has the whole of it."""
    inputs, output = event.get("tool_input", {}), event.get("tool_response", "")
    short = {key: clip(v, 2000) if isinstance(v, str) else v for key, v in inputs.items()}
    choices = {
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


def run_hook(hook: Hook, event: Json, folder: Path, env: Json) -> tuple[int, str, str]:
    """Exit status, stdout and stderr. With files for streams, neither side waits for the other."""
    with ExitStack() as stack:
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


def run_hooks(agent: Agent, name: Event, **fields: Any) -> str:
    """Run an event's hooks in order. Return why one of them blocks, or nothing."""
    event = {"hook_event_name": name, "session_id": agent.session.id, "agent_id": agent.name}
    event |= {"cwd": str(agent.workspace), "permission_mode": agent.session.mode, **fields}
    for hook in agent.session.hooks.get(name, []):
        if "tool_name" not in event or hook.matches(event["tool_name"]):
            outcome = run_hook(hook, event, agent.session.root, hook_variables(event))
            if reason := judge_hook(agent, name, hook, *outcome):
                return clip(reason, MAX_NOTE_CHARS)
    return ""


def judge_hook(agent: Agent, name: Event, hook: Hook, status: int, out: str, err: str) -> str:
    """0 passes, 1 blocks, 2 tells the model. Anything else means that the hook itself is broken."""
    label = f"{name} hook `{one_line(hook.command, 60)}`"
    if status == 0 and name in ("SessionStart", "UserPromptSubmit"):
        agent.hook_notes.append(out)
    elif status == 1:
        return err or out or f"{label} gave no reason."
    elif status == 2 and not NEVER_STARTED.search(err):
        agent.hook_notes.append(err)
        if name in ("PreToolUse", "Stop"):
            agent.show(f"Warning: {label} exited 2, but here only 1 blocks. {one_line(err)}")
    elif status != 0 and name == "PreToolUse":  # a broken guard must not be an open door
        return f"{label} failed: {err or f'exit status {status}'}"
    elif status != 0:
        agent.show(f"Warning: {label} failed: {one_line(err) or f'exit status {status}'}")
    return ""


def take_notes(agent: Agent) -> str:
    notes, agent.hook_notes = agent.hook_notes, []
    return "".join(f"\n\n<hook>\n{clip(note, MAX_NOTE_CHARS)}\n</hook>" for note in notes if note)


def call_fields(call: Json) -> Json:
    return {"tool_name": call["name"], "tool_input": call["input"], "tool_use_id": call["id"]}


def start_hooks(agent: Agent, source: str) -> None:
    if reason := run_hooks(agent, "SessionStart", source=source):
        agent.show(f"Warning: a SessionStart hook failed: {reason}")


def prompt_hooks(agent: Agent, prompt: str) -> str:
    if reason := run_hooks(agent, "UserPromptSubmit", prompt=prompt):
        raise PromptBlocked(f"A hook blocked the prompt: {reason}")
    return take_notes(agent)


def pre_tool_hooks(agent: Agent, call: Json) -> None:
    if reason := run_hooks(agent, "PreToolUse", **call_fields(call)):
        raise Denied(f"Blocked by a hook: {reason}")


def post_tool_hooks(agent: Agent, call: Json, text: str, failed: bool) -> str:
    """The tool has run, so all that a block can do now is give the model the reason."""
    if any(job.call is call for job in agent.jobs.values()):  # it has not run to its end yet
        return take_notes(agent)
    fields = call_fields(call) | {"tool_response": text, "is_error": failed}
    reason = run_hooks(agent, "PostToolUse", **fields)
    agent.hook_notes.append(reason)
    return take_notes(agent)


def stop_hooks(agent: Agent, answer: str) -> str:
    """Why the agent may not stop yet, or nothing."""
    if agent.name != "lead":  # only the lead's answer ends the user's turn
        return ""
    fields = {"stop_hook_active": agent.objections > 0, "last_assistant_message": answer}
    if not (reason := run_hooks(agent, "Stop", **fields)):
        return ""
    agent.objections += 1
    if agent.objections > MAX_OBJECTIONS:
        agent.show(f"Warning: stopping anyway, after {MAX_OBJECTIONS} objections: {reason}")
        return ""
    agent.show(f"A Stop hook objects: {one_line(reason)}")
    return f"A hook says that you are not done: {reason}{take_notes(agent)}"


# ── Todos ─────────────────────────────────────────────────────────────────────────────────────────

REMIND_AFTER_ROUNDS = 5
BOXES = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}
HARMLESS.add("todo_write")


class Todo(BaseModel, str_strip_whitespace=True):
    content: str = Field(min_length=1, max_length=500)
    status: Literal["pending", "in_progress", "completed"]


def unquote(value: Any) -> Any:
    """Models sometimes send a list as a string of JSON. The meaning is plain, so accept it."""
    return json.loads(value) if isinstance(value, str) else value


def checklist(todos: list[Todo]) -> str:
    return "\n".join(f"{BOXES[todo.status]} {one_line(todo.content, 500)}" for todo in todos)


@tool
def todo_write(
    agent: Agent, todos: Annotated[list[Todo], Field(max_length=100), BeforeValidator(unquote)]
) -> str:
    """Replace your checklist. Use it for work of three or more steps, and update it as you go."""
    if sum(todo.status == "in_progress" for todo in todos) > 1:
        raise ToolError("Only one item can be in_progress. Send the whole list again.")
    record(agent, "todos", todos=todos)
    agent.todos, agent.stale_rounds = todos, 0
    agent.show(text := checklist(todos) or "The checklist is empty.")
    return text


def todo_reminder(agent: Agent) -> str:
    agent.stale_rounds += 1
    finished = all(todo.status == "completed" for todo in agent.todos)
    if finished or agent.stale_rounds <= REMIND_AFTER_ROUNDS:
        return ""
    agent.stale_rounds = 1  # this round counts
    advice = "If this checklist is out of date, use todo_write."
    return f"<reminder>\n{advice}\n{checklist(agent.todos)}\n</reminder>"


# ── Subagents ─────────────────────────────────────────────────────────────────────────────────────

MAX_CHILD_ROUNDS = 30
CHILD_ROLE = "You are a helper. Only your last message is passed on, so make it a full report."
NOT_FOR_CHILDREN = {"task"}
HARMLESS.add("task")  # each of the child's own calls still passes the gate


class LimitReached(AgentError):
    """An agent has used up what it was given."""


def check_limits(agent: Agent) -> None:
    check_shutdown(agent)
    if agent.rounds >= agent.max_rounds:
        raise LimitReached(f"It reached its limit of {agent.max_rounds} rounds.")
    agent.rounds += 1


def last_words(agent: Agent) -> str:
    said = (text_of(entry) for entry in reversed(agent.messages) if entry["role"] == "assistant")
    return next(filter(None, said), "(none)")


def new_child(parent: Agent) -> Agent:
    """The same session, so the same rules and hooks. None of the same history."""
    tools = [each for each in parent.tools if each["name"] not in NOT_FOR_CHILDREN]
    child = Agent(f"helper_{secrets.token_hex(3)}", parent.session, parent.workspace, tools)
    child.role, child.indent, child.max_rounds = CHILD_ROLE, "    ", MAX_CHILD_ROUNDS
    return child


def run_subagent(child: Agent, prompt: str) -> str:
    """The parent sees only this text, so it must also tell of anything that went wrong."""
    child.system = system_prompt(child)
    child.requests.append(prompt)
    child.add("user", prompt)
    try:
        answer = run_task(child, "")  # the loop, and again whenever one of its jobs ends
    except AgentError as error:
        problem = f"The helper stopped early. {error}"
    else:
        problem = "" if answer else "The helper ended without a report."
    finally:
        stop_jobs(child)
    refused = ", ".join(describe(call) for call in child.refused[-5:])
    footnote = f"\n[Calls of the helper that were denied or refused: {refused}]" if refused else ""
    if problem:
        raise ToolError(f"The helper's last words: {last_words(child)}{footnote}\n{problem}")
    return answer + footnote


@tool
def task(parent: Agent, prompt: Annotated[str, Field(pattern=r"\S")]) -> str:
    """Hand a search or a self-contained job to a helper, and get back only its report.
    It sees none of this conversation, so put all that it needs in the prompt."""
    return run_subagent(new_child(parent), prompt)


# ── Skills ────────────────────────────────────────────────────────────────────────────────────────

SKILL_FOLDERS = ["skills", ".claude/skills"]
MAX_DESCRIPTION_CHARS = 1024
HARMLESS.add("load_skill")


@cache
def warn_once(text: str) -> None:
    show(f"Warning: {text}")


def find_files(folder: Path, pattern: str) -> list[Path]:
    """A glob in any letter case, as it would be on a Mac."""
    any_case = re.sub("[a-z]", lambda found: f"[{found[0]}{found[0].upper()}]", pattern.lower())
    return sorted(folder.glob(any_case))


def read_document(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is not a file of at most {MAX_FILE_BYTES:,} bytes")
    try:
        return path.read_text("utf-8-sig").strip()
    except UnicodeError as error:
        raise ValueError("it is not UTF-8. Save it again as UTF-8") from error


def front_matter(path: Path) -> tuple[Json, str]:
    """The YAML between the first two `---` lines, and the body. Every value stays a string."""
    if path.resolve().suffix.lower() != ".md":  # a link could pull a key file into the prompt
        raise ValueError("it links to a file that is not Markdown")
    text = read_document(path)
    if not (match := re.match(r"(?ms)---[ \t]*\n(.*?)^---[ \t]*$", text)):
        if not text or re.match(r"---\s+[\w-]+:", text):
            raise ValueError("it is empty, or its front matter has no closing `---`")
        return {}, text
    try:
        fields = yaml.load(match[1], yaml.BaseLoader)
    except yaml.YAMLError:  # people write `description: Use when: x`, which YAML does not allow
        quoted = re.sub(r"(?m)^([\w-]+): +([^\s>|'\"].*)", r"\1: >-\n  \2", match[1])
        fields = yaml.load(quoted, yaml.BaseLoader)
    if not isinstance(fields or {}, dict):
        raise ValueError("its front matter is not a list of `key: value` lines")
    body = text[match.end() :].strip()
    return {key.lower().replace("_", "-"): value for key, value in (fields or {}).items()}, body


@dataclass
class Skill:
    path: Path
    description: str
    fields: Json

    def for_model(self) -> bool:
        return str(self.fields.get("disable-model-invocation")).lower() not in ("true", "yes")

    def instructions(self) -> str:
        return f"{front_matter(self.path)[1]}\n\n[This skill's files are in {self.path.parent}]"


class SkillLoader:
    """Layer one is a line for each skill in the system prompt. Layer two is `load_skill`."""

    def __init__(self, folders: list[Path]) -> None:
        self.folders = folders
        self.found: dict[str, Skill] = {}
        for path in (path for folder in folders for path in find_files(folder, "*/SKILL.md")):
            try:
                fields, body = front_matter(path)
            except (OSError, ValueError, yaml.YAMLError) as error:
                warn_once(f"skipped {path}: {one_line(str(error), 200)}")
                continue
            name = one_line(str(fields.get("name") or path.parent.name))
            description = str(fields.get("description") or re.split(r"\n\s*\n", body)[0])
            self.found[name] = Skill(path, one_line(description, MAX_DESCRIPTION_CHARS), fields)

    def offered(self) -> dict[str, Skill]:
        return {name: skill for name, skill in self.found.items() if skill.for_model()}

    def directory(self) -> str:
        lines = "".join(f"\n- {name}: {each.description}" for name, each in self.offered().items())
        return f"Skills, for load_skill:{lines}" if lines else ""


def readable_path(agent: Agent, path: str) -> Path:
    """A few folders can be read, but not written, even when they are outside the workspace."""
    with suppress(ToolError):
        return safe_path(agent, path)
    target = (agent.workspace / path).resolve()
    roots = [skill.path.parent for skill in agent.session.skills.found.values()]
    roots.append(agent.session.root / ".agent" / "outputs")
    if target == target.resolve() and any(target.is_relative_to(root.resolve()) for root in roots):
        return target
    return safe_path(agent, path)  # which says why not


@tool
def load_skill(agent: Agent, name: str) -> str:
    """Load a skill's full instructions. Do this before work that its description covers."""
    skills = agent.session.skills.offered()
    if name not in skills:
        raise ToolError(f"No skill named {name!r}. Choose from: {', '.join(skills) or '(none)'}.")
    return skills[name].instructions()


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


def state_folder(root: Path, name: str) -> Path:
    """Made on first write, for its owner alone, and ignored by git without anyone's help."""
    top = root / Path(name).parts[0]
    if not (top / ".gitignore").exists():
        top.mkdir(mode=0o700, exist_ok=True)
        write_atomic(top / ".gitignore", "*\n")
    (root / name).mkdir(exist_ok=True)
    return root / name


def save_output(agent: Agent, text: str) -> Path:
    path = state_folder(agent.session.root, ".agent/outputs") / f"{secrets.token_hex(5)}.txt"
    write_atomic(path, text)
    return path


def spill(agent: Agent, text: str, limit: int = MAX_RESULT_CHARS) -> str:
    """Step one, which loses nothing: the model gets the ends, and can read the rest."""
    if len(text) > limit:
        with suppress(OSError, ValueError):  # with nowhere to save it, it is only clipped
            return f"The whole text is in {save_output(agent, text)}\n{clip(text, limit // 5)}"
    return text


def estimate(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False)) // 4


def prompt_tokens(reply: Json) -> int:
    """Cached tokens cost less, but they fill the window all the same."""
    kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return sum((reply.get("usage") or {}).get(kind) or 0 for kind in kinds)


def count_tokens(agent: Agent) -> int:
    """The API's own count of the last request, plus a guess at what was added since."""
    tokens, messages = agent.counted
    if not tokens:
        return estimate([agent.system, agent.tools, agent.messages])
    return tokens + estimate(agent.messages[messages:])


def rewrite_history(agent: Agent, messages: list[Json]) -> None:
    """The only way to change the past. Thinking is bound to all that came before it, so it goes."""
    rewritten = []
    for entry in messages:
        blocks = [block for block in entry["content"] if "thinking" not in block["type"]]
        rewritten += message(entry["role"], blocks)
    agent.messages, agent.counted = rewritten, (0, 0)
    record(agent, "history", **snapshot(agent))


def newest_round(messages: list[Json]) -> int:
    """Where the last reply starts. A cut here never parts a call from its result."""
    return max((at for at, entry in enumerate(messages) if entry["role"] == "assistant"), default=0)


def micro_compact(agent: Agent, at_least: float) -> None:
    """Step two: swap old results for pointers. In batches, as each rewrite costs the cache."""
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


def plain(block: Json) -> str:
    """Any block as text."""
    if block["type"] == "tool_use":
        return f"{block['name']}({json.dumps(block['input'], ensure_ascii=False)})"
    content = block.get("content") or block.get("text") or ""
    return content if isinstance(content, str) else "\n".join(map(plain, content))


def summarise(agent: Agent, messages: list[Json], room: int) -> str:
    """Sent as text, which can be cut anywhere. The middle goes, so the start and the end stay."""
    lines = (
        f"{entry['role']}: {text if block['type'] == 'text' else clip(text, 2000)}"
        for entry in messages
        for block in entry["content"]
        if (text := plain(block))
    )
    work = clip("\n".join(lines), max(room, 1000))
    question = message("user", f"<work>\n{work}\n</work>\n{SUMMARY_PROMPT}")
    reply = with_retry(agent, {"messages": question})
    if reply["stop_reason"] == "refusal" or not text_of(reply).strip():
        raise AgentError("The summary came back empty.")
    return clip(text_of(reply), max(room // 2, 1000))


def requests_to_keep(agent: Agent, newest: list[Json]) -> list[str]:
    """The first, the three before the latest, and the latest whole, unless it is in `newest`."""
    *earlier, latest = agent.requests or [""]
    kept = [clip(text, 2000) for text in earlier[:1] + earlier[1:][-3:]]
    in_view = any(entry["role"] == "user" and text_of(entry).startswith(latest) for entry in newest)
    return kept if in_view else [*kept, latest]


def full_compact(agent: Agent, room: int) -> None:
    """Step three, which loses detail. What must be exact is copied, not trusted to the summary."""
    if not (cut := newest_round(agent.messages)):
        return
    summary, newest = summarise_to_fit(agent, agent.messages[:cut], room), agent.messages[cut:]
    parts = [f"<request>\n{text}\n</request>" for text in requests_to_keep(agent, newest)]
    parts.append(f"<summary>\n{summary}\n</summary>")
    parts.append(f"<todos>\n{checklist(agent.todos)}\n</todos>" if agent.todos else "")
    parts += [f"You have claimed {task_id}." for task_id in sorted(agent.claims)]
    agent.session.skills = SkillLoader(agent.session.skills.folders)
    agent.system = system_prompt(agent)  # the cache is lost anyway, so this is free
    rewrite_history(agent, message("user", "\n".join(parts)) + newest)
    agent.show(f"Summarised {cut} messages.")


def prepare_context(agent: Agent) -> None:
    limit, tokens = agent.session.token_limit, count_tokens(agent)
    if tokens <= max(limit / 2, agent.compact_above):
        return
    full = tokens > limit * FULL
    try:
        micro_compact(agent, at_least=limit * (FULL - WELL_UNDER if full else PAYS))
        worth_it = estimate(agent.messages[1 : newest_round(agent.messages)]) > limit * STEP
        if full and worth_it and count_tokens(agent) > limit * WELL_UNDER:
            full_compact(agent, room=limit * 2)  # characters, so about half of the limit
        agent.compact_above = min(count_tokens(agent) + limit * STEP, limit * FULL)
    except (AgentError, OSError) as error:
        agent.show(f"Warning: compaction failed, and the history is kept. {error}")
        agent.compact_above = tokens + limit * STEP


# ── The transcript ────────────────────────────────────────────────────────────────────────────────

FORMAT_VERSION = 1
INTERRUPTED = "Interrupted. This call may or may not have run: check before you repeat it."


class Record(BaseModel):
    """One line. A `history` replaces all before it, and the other types add to it."""

    version: int = FORMAT_VERSION
    type: Literal["history", "message", "todos", "request"]
    system: str = ""
    tools: list[Json] = []
    messages: list[Json] = []
    todos: list[Todo] = []
    requests: list[str] = []


def append_line(path: Path, value: Json) -> None:
    """Add a line of JSON to a private file. If a crash tore the last line, start a new one."""
    data = json.dumps({"version": FORMAT_VERSION, **value}, default=dict).encode() + b"\n"
    try:
        with open(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "a+b") as file:
            torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write(b"\n" + data if torn else data)
    except OSError as error:
        raise OSError(f"Cannot save {path}: {error.strerror}.") from error


class Transcript:
    """A file that only grows, so a crash can harm nothing but its last line."""

    def __init__(self, session: Session, name: str = "") -> None:
        self.path = session.root / ".agent" / (name or f"sessions/{session.id}.jsonl")
        self.lock = FileLock(self.path.with_suffix(".lock"), timeout=0)  # dies with the process
        session.cleanup.callback(self.lock.release, force=True)

    def replay(self) -> tuple[Record, bool]:
        """Where the conversation stood, and whether a line that mattered was damaged."""
        state, damaged = Record(type="history"), False
        with self.path.open("rb") as file:
            for line in filter(bytes.strip, file):
                if not (found := self.parse(line)):
                    damaged = True
                elif found.type == "history":
                    state, damaged = found, False
                else:
                    state.messages += found.messages
                    state.requests += found.requests
                    state.todos = found.todos if found.type == "todos" else state.todos
        return state, damaged

    def parse(self, line: bytes) -> Record | None:
        with suppress(ValueError, TypeError, KeyError):
            data = json.loads(line)
            if data["version"] > FORMAT_VERSION:
                raise AgentError(f"{self.path} is in a newer format. Open it with a newer agent.")
            found = Record.model_validate(data)
            if all(message(entry["role"], entry["content"]) for entry in found.messages):
                return found
        return None


def snapshot(agent: Agent) -> Json:
    names = ("system", "tools", "messages", "todos", "requests")
    return {name: getattr(agent, name) for name in names}


def record(agent: Agent, kind: str, **fields: Any) -> None:
    if transcript := agent.transcript:
        if not transcript.path.exists():  # at the first write, or after a `git clean`
            state_folder(agent.session.root, f".agent/{transcript.path.parent.name}")
            transcript.lock.acquire()
            append_line(transcript.path, {"type": "history", **snapshot(agent)})
        append_line(transcript.path, {"type": kind, **fields})


def unanswered(messages: list[Json]) -> list[Json]:
    """Results for the calls in the last message, if it has any."""
    calls = blocks_of(messages[-1], "tool_use") if messages else []
    return [tool_result(call, INTERRUPTED, failed=True) for call in calls]


def mend(messages: list[Json]) -> list[Json]:
    """A lost line parts calls from results. Answer such calls, and drop such results."""
    mended: list[Json] = []
    for entry in messages:
        missing, given = unanswered(mended), blocks_of(entry, "tool_result")
        paired = [each["tool_use_id"] for each in missing] == [r["tool_use_id"] for r in given]
        if not paired:
            mended += message("user", missing)
        if paired or not given:
            mended.append(entry)
    lost = mended and mended[0]["role"] != "user"
    return message("user", "[The start of this conversation is lost.]" if lost else "") + mended


def saved_conversations(root: Path) -> list[str]:
    """Their ids, newest first."""
    paths = (root / ".agent" / "sessions").glob("*.jsonl")
    return [path.stem for path in sorted(paths, key=os.path.getmtime, reverse=True)]


def resume(lead: Agent, wanted: str | None) -> None:
    known = saved_conversations(lead.session.root)
    if not known or (wanted is not None and wanted not in known):
        raise AgentError(f"No such conversation here. Saved: {', '.join(known[:10]) or 'none'}.")
    lead.session.id = wanted or known[0]
    lead.transcript = Transcript(lead.session)
    try:
        lead.transcript.lock.acquire()
    except Timeout as error:
        raise AgentError(f"Conversation {lead.session.id} is open in another process.") from error
    saved, damaged = lead.transcript.replay()
    lead.messages, lead.todos, lead.requests = mend(saved.messages), saved.todos, saved.requests
    if damaged := damaged or lead.messages != saved.messages:
        show(f"Warning: skipped a damaged line in {lead.transcript.path}.")
    if damaged or (saved.system, saved.tools) != (lead.system, lead.tools):
        rewrite_history(lead, lead.messages)
    lead.add("user", unanswered(lead.messages))


# ── Notes and project context ─────────────────────────────────────────────────────────────────────

CONTEXT_BUDGET = 40_000  # characters, for the text of all parts together
MAX_IMPORT_HOPS = 4
MEMORY_FILE = ".agent/MEMORY.md"
INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md"]
CONTEXT_NAMES = ("STATUS", "CONVENTIONS", "STATE", "GOALS", "DECISIONS")
CONTEXT_FILES = [*(f"docs/context/{name}.md" for name in CONTEXT_NAMES), "BACKLOG.md"]
HARMLESS.add("remember")


def folder_lock(session: Session, folder: str) -> FileLock:
    """Held from reading a file to writing it. It keeps out other threads and other processes."""
    return FileLock(state_folder(session.root, folder) / ".lock", poll_interval=0.005)


@tool
def remember(agent: Agent, note: Annotated[str, Field(pattern=r"\S", max_length=1000)]) -> str:
    """Save one lasting fact about this project or its user, for later conversations."""
    path = agent.session.root / MEMORY_FILE
    with folder_lock(agent.session, ".agent"):
        notes = read_exact(path) if path.exists() else ""
        gap = "\n" if notes and not notes.endswith("\n") else ""
        write_atomic(path, f"{notes}{gap}- {' '.join(note.split())}\n")
    return f"Saved in {MEMORY_FILE}."


def load_file(agent: Agent, path: Path, parts: dict[str, str], hops: int) -> None:
    """Add a file, then what it imports with `@path`. Each is loaded once, under its real name."""
    root = agent.session.root
    try:
        if (name := os.path.relpath(path.resolve(strict=True), root)) in parts:
            return
        if name.startswith("../") or decide(agent, "read_file", {"path": str(path)}) != "allow":
            raise ValueError("it is outside the workspace, or a rule keeps it private")
        parts[name] = read_document(path)
    except (OSError, ValueError, RuntimeError) as error:
        return warn_once(f"skipped {path}: {error}")
    prose = re.sub(r"(?s)```.*?```|~~~.*?~~~|`[^`\n]*`", "", parts[name]) if hops else ""
    for mention in re.findall(r"(?<!\S)@(\S*[^\s.,;:)])", prose):
        if os.path.isfile(imported := path.parent / os.path.expanduser(mention)):
            load_file(agent, imported, parts, hops - 1)


def context_parts(agent: Agent) -> dict[str, str]:
    root, parts = agent.session.root, dict[str, str]()

    def load(names: list[str], hops: int = 0) -> None:
        for path in (path for name in names for path in find_files(root, name)):
            load_file(agent, path, parts, hops)

    load(INSTRUCTION_FILES, MAX_IMPORT_HOPS)
    load(CONTEXT_FILES)
    past = find_files(root, "docs/solutions/**/*.md") + find_files(root, "docs/learnings/**/*.md")
    index = "".join(f"\n- {path.relative_to(root)}" for path in past)
    parts["docs/solutions, docs/learnings"] = index and f"Search these before you plan:{index}"
    load(["blueprint.local.md", MEMORY_FILE])
    parts[", ".join(SKILL_FOLDERS)] = agent.session.skills.directory()
    return {name: text for name, text in parts.items() if text}


def fair_share(sizes: list[int], budget: int) -> int:
    """The most that one part may take. Small parts stay whole, and large ones share the rest."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := budget // (len(sizes) - done)):
            return max(share, 100)
        budget -= size
    return CONTEXT_BUDGET


def project_context(agent: Agent) -> str:
    parts = context_parts(agent)
    share = fair_share([len(text) for text in parts.values()], CONTEXT_BUDGET)
    shown = [f'<file name="{name}">\n{clip(parts[name], share)}\n</file>' for name in parts]
    if cut := [name for name, text in parts.items() if len(text) > share]:
        shown.append(f"Cut to fit, so read the rest if you need it: {', '.join(cut)}")
    return "\n".join(shown)


# ── The task graph ────────────────────────────────────────────────────────────────────────────────

TaskId = Annotated[str, Field(pattern=r"^task_[A-Za-z0-9_-]{1,60}$")]
Status = Literal["pending", "in_progress", "completed"]
HARMLESS |= {"create_task", "list_tasks", "claim_task", "complete_task", "release_task"}
NOT_FOR_CHILDREN |= {"claim_task", "complete_task", "release_task"}  # a claim would outlive it


class Task(FileModel):
    id: TaskId
    subject: str
    description: str = ""
    status: Annotated[Status, BeforeValidator(lambda text: str(text).lower())] = "pending"
    owner: str | None = None
    blockedBy: list[TaskId] = []
    worktree: str | None = None


def task_path(agent: Agent, task_id: str) -> Path:
    return agent.session.root / ".tasks" / f"{task_id}.json"


def load_task(agent: Agent, task_id: str) -> Task:
    if not (path := task_path(agent, task_id)).is_file():
        raise ToolError(f"There is no {task_id}. Use list_tasks to see what there is.")
    if (found := read_json(path, Task)).id != task_id:
        raise AgentError(f"{path} holds the id {found.id}, which must match its name.")
    return found


def save_task(agent: Agent, item: Task) -> None:
    write_atomic(task_path(agent, item.id), item.model_dump_json(indent=2) + "\n")


def load_tasks(agent: Agent) -> tuple[dict[str, Task], list[str]]:
    """Every task that can be read, and what is wrong with the others. task_2 precedes task_10."""
    tasks, problems = {}, []
    names = [path.stem for path in (agent.session.root / ".tasks").glob("*.json")]
    for name in sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name)):
        try:
            tasks[name] = load_task(agent, name)
        except (AgentError, ToolError, OSError) as error:
            problems.append(f"Unreadable: {error}")
    return tasks, problems


def waits_for(item: Task, tasks: dict[str, Task]) -> list[str]:
    """A blocker that is missing has not been done."""
    return [n for n in item.blockedBy if n not in tasks or tasks[n].status != "completed"]


def can_start(item: Task, tasks: dict[str, Task]) -> bool:
    return item.status == "pending" and not waits_for(item, tasks)


def check_blockers(agent: Agent, item: Task) -> None:
    """Follow the blockers all the way up: a file that a person wrote may already name this id."""
    queue, seen = list(item.blockedBy), set()
    for name in queue:
        if name == item.id:
            raise ToolError(f"That would make a cycle: {item.id} would wait for itself.")
        if name not in seen and (name in item.blockedBy or task_path(agent, name).exists()):
            seen.add(name)
            queue += load_task(agent, name).blockedBy


@tool
def create_task(
    agent: Agent,
    subject: Annotated[str, Field(pattern=r"\S")],
    description: str = "",
    id: TaskId | None = None,
    blockedBy: Annotated[list[TaskId] | None, BeforeValidator(unquote)] = None,
) -> str:
    """Add a task to the shared board. Choose its id if later tasks will be blocked by it."""
    with folder_lock(agent.session, ".tasks"):
        names = (f"task_{number}" for number in count(1))
        id = id or next(name for name in names if not task_path(agent, name).exists())
        if task_path(agent, id).exists():
            raise ToolError(f"{id} exists already. Choose another id.")
        item = Task(id=id, subject=subject, description=description, blockedBy=blockedBy or [])
        check_blockers(agent, item)
        save_task(agent, item)
    return f"Created {id}."


@tool
def list_tasks(agent: Agent) -> str:
    """List the tasks on the shared board."""
    tasks, lines = load_tasks(agent)
    for item in tasks.values():
        facts = {"owner": item.owner, "waits for": ", ".join(waits_for(item, tasks))}
        facts["worktree"] = item.worktree
        notes = "".join(f" ({name} {value})" for name, value in facts.items() if value)
        lines.append(f"{item.id} [{item.status}] {one_line(item.subject)}{notes}")
    return "\n".join(lines) or "There are no tasks."


@tool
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
        item.status, item.owner = "in_progress", agent.name
        save_task(agent, item)
    agent.claims.add(task_id)
    return f"Claimed {task_id}: {item.subject}\n{item.description}".strip() + enter(agent, item)


@tool
def complete_task(agent: Agent, task_id: TaskId) -> str:
    """Mark a task that you claimed as done."""
    with folder_lock(agent.session, ".tasks"):
        item, (tasks, _) = load_task(agent, task_id), load_tasks(agent)
        if (item.status, item.owner) != ("in_progress", agent.name) or waits_for(item, tasks):
            raise ToolError(f"{task_id} is not yours to complete ({item.status}). See list_tasks.")
        item.status, tasks[task_id] = "completed", item
        save_task(agent, item)
    agent.claims.discard(task_id)
    freed = [t.id for t in tasks.values() if task_id in t.blockedBy and can_start(t, tasks)]
    return (
        f"Completed {task_id}. Unblocked: {', '.join(freed) or 'nothing'}.{leave(agent, task_id)}"
    )


@tool
def release_task(agent: Agent, task_id: TaskId) -> str:
    """Put a claimed task back: one of yours, or one whose owner is gone."""
    with folder_lock(agent.session, ".tasks"):
        item = load_task(agent, task_id)
        if task_id in agent.claims and (item.status, item.owner) != ("in_progress", agent.name):
            agent.claims.discard(task_id)  # someone took it from us, and their claim stands
            return f"{task_id} was no longer yours.{leave(agent, task_id)}"
        if item.status == "completed" or not (item.owner or item.status == "in_progress"):
            raise ToolError(f"{task_id} is {item.status}, so there is no claim to release.")
        if any(task_id in mate.claims for mate in teammates(agent) if mate is not agent):
            raise ToolError(f"{item.owner} is still at work on {task_id}. Write to them instead.")
        item.status, item.owner = "pending", None
        save_task(agent, item)
    agent.claims.discard(task_id)
    return f"Released {task_id}.{leave(agent, task_id)}"


# ── Worktrees ─────────────────────────────────────────────────────────────────────────────────────

WORKTREE_TOOLS = {"create_worktree", "remove_worktree", "keep_worktree"}
NOT_FOR_CHILDREN |= WORKTREE_TOOLS


def git(folder: Path, *arguments: str) -> str:
    """Through start_process, because git runs the repository's hooks and they get no key."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        command = shlex.join(["git", *arguments])
        with start_process(command, folder, {}, stdin=DEVNULL, stdout=out, stderr=err) as shell:
            limit = wait_for(shell, 600, out, err)
        if limit or shell.returncode:
            raise ToolError(f"`{command}` failed: {limit or read_output(err).strip()}")
        return read_output(out).strip()


def git_knows(folder: Path, *arguments: str) -> str:
    """The answer to a question that git answers with a failure when there is none."""
    with suppress(ToolError):
        return git(folder, *arguments)
    return ""


def worktree_path(agent: Agent, name: str) -> Path:
    """The name becomes a folder, a branch and an argument, so it must be safe as all three."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII) or re.search(r"\.\.|\.(lock)?$", name):
        raise ToolError(
            f"{name!r} is not a valid name. Use 1 to 64 letters, digits, `.`, `_` and `-`, "
            "with no `..`, no `.` or `-` first, and no `.` or `.lock` last."
        )
    return agent.session.root / ".worktrees" / name


def as_in_main_folder(path: Path, root: Path) -> Path:
    """A rule about src/ also holds for src/ in every worktree."""
    inside = path.is_relative_to(root / ".worktrees")
    return root.joinpath(*path.relative_to(root).parts[2:]) if inside else path


def check_can_enter(agent: Agent, item: Task) -> None:
    if item.worktree and agent.worktree_task:
        raise ToolError(f"You are in the worktree of {agent.worktree_task}. Finish that first.")
    if item.worktree and not (worktree_path(agent, item.worktree) / ".git").is_file():
        raise ToolError(f"The worktree {item.worktree} is gone. Use remove_worktree to unbind it.")


def enter(agent: Agent, item: Task) -> str:
    """Every tool works in agent.workspace, so this one assignment moves them all."""
    if not item.worktree:
        return ""
    agent.workspace, agent.worktree_task = worktree_path(agent, item.worktree).resolve(), item.id
    return f"\nYour workspace is now {agent.workspace}. Commit there, to wt/{item.worktree}."


def leave(agent: Agent, task_id: str) -> str:
    if task_id != agent.worktree_task:
        return ""
    agent.workspace, agent.worktree_task = agent.session.root, ""
    return f"\nYour workspace is {agent.workspace} again."


def resume_claims(lead: Agent) -> None:
    """The model believes that it is still in its worktree, so make that true."""
    history = "".join(plain(block) for entry in lead.messages for block in entry["content"])
    for item in load_tasks(lead)[0].values():
        # Every process calls its lead "lead", so the owner alone does not make it ours.
        signs = (f'claim_task({{"task_id": "{item.id}"}})', f"You have claimed {item.id}.")
        held = (item.status, item.owner) == ("in_progress", lead.name)
        if held and any(sign in history for sign in signs):
            lead.claims.add(item.id)
            with suppress(ToolError):
                check_can_enter(lead, item)
                enter(lead, item)


@tool
def create_worktree(agent: Agent, name: str, task_id: TaskId | None = None) -> str:
    """Make a separate checkout on branch wt/NAME. Whoever claims task_id will work in it."""
    root, path = agent.session.root, worktree_path(agent, name)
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


def worktree_facts(agent: Agent, name: str) -> Json:
    """What git has on record: HEAD, and `branch` and `locked` if they apply."""
    path = worktree_path(agent, name)
    for entry in git_knows(agent.session.root, "worktree", "list", "--porcelain").split("\n\n"):
        facts = dict(line.partition(" ")[::2] for line in entry.split("\n"))
        if facts.get("worktree") == str(path):
            return facts
    raise ToolError(f"There is no worktree named {name}.")


def unsaved_work(agent: Agent, name: str, facts: Json) -> str:
    """git's own check overlooks commits that were never merged."""
    root, path = agent.session.root, worktree_path(agent, name)
    if path.exists() and git(path, "status", "--porcelain", "--untracked-files=normal"):
        return "has uncommitted changes"
    if git(root, "rev-list", "--ignore-missing", facts["HEAD"], f"wt/{name}", "^HEAD", "--"):
        return "has unmerged commits"
    return "is kept for review" if "locked" in facts else ""


@tool
def remove_worktree(agent: Agent, name: str, discard_changes: bool = False) -> str:
    """Remove a worktree whose work is merged. discard_changes removes it whatever it holds."""
    root, facts = agent.session.root, worktree_facts(agent, name)
    with folder_lock(agent.session, ".tasks"):
        bound = [item for item in load_tasks(agent)[0].values() if item.worktree == name]
        if any(item.status == "in_progress" and item.id != agent.worktree_task for item in bound):
            raise ToolError(f"Someone is working in {name}. Wait, or release their task.")
        if not discard_changes and (reason := unsaved_work(agent, name, facts)):
            raise ToolError(f"{name} {reason}. Merge its work, or pass discard_changes.")
        force = ["--force", "--force"] if discard_changes else []  # twice, for a kept one
        git(root, "worktree", "remove", *force, facts["worktree"])
        for item in bound:
            save_task(agent, item.model_copy(update={"worktree": None}))
    moved = "".join(leave(agent, item.id) for item in bound)
    if git_knows(root, "branch", "-d", f"wt/{name}"):  # never -D: that would lose commits
        return f"Removed {name}, which was at {facts['HEAD'][:12]}.{moved}"
    return f"Removed {name}. Its unmerged commits are still on wt/{name}.{moved}"


@tool
def keep_worktree(agent: Agent, name: str) -> str:
    """Mark a worktree for a person to review, so that it is not removed."""
    if "locked" not in (facts := worktree_facts(agent, name)):
        git(agent.session.root, "worktree", "lock", "--reason=kept for review", facts["worktree"])
    return f"Kept {facts['worktree']} for review."


# ── Mail ──────────────────────────────────────────────────────────────────────────────────────────

MAX_LETTER_CHARS = 20_000


class MessageBus:
    """One JSONL inbox for each name. Each line names its team, as two may share a folder."""

    def __init__(self, session: Session, name: str) -> None:
        self.session, self.path = session, session.root / ".agent" / "inbox" / f"{name}.jsonl"

    def send(self, sender: str, content: str) -> None:
        letter = {"from": sender, "team": self.session.id, "content": content}
        with folder_lock(self.session, ".agent/inbox"):
            append_line(self.path, letter)

    def lines(self) -> list[str]:
        text = self.path.read_text("utf-8-sig", "replace") if self.path.exists() else ""
        return [line for line in text.split("\n") if line.strip()]

    def open(self, line: str) -> str:
        """A letter as the model reads it, or nothing if it is another team's."""
        try:
            letter = json.loads(line)
            text = f'<mail from="{letter["from"]}">\n{letter["content"]}\n</mail>'
        except (ValueError, KeyError, TypeError):
            return f"<mail>\n[A damaged letter: {one_line(line, 500)}]\n</mail>"
        return text if letter.get("team", self.session.id) == self.session.id else ""

    def has_mail(self) -> bool:
        return any(map(self.open, self.lines()))

    def deliver(self, agent: Agent) -> None:
        """Into the history first, and only then out of the inbox, so that a crash loses none."""
        if self.has_mail():
            with folder_lock(self.session, ".agent/inbox"):
                text, left = "", ""
                for line in self.lines():
                    if len(text) < MAX_LETTER_CHARS and (letter := self.open(line)):
                        text += f"{letter}\n"
                    else:
                        left += f"{line}\n"
                agent.add("user", text)
                write_atomic(self.path, left)


def post(sender: Agent, to: str, content: str) -> None:
    MessageBus(sender.session, to).send(sender.name, spill(sender, content, MAX_LETTER_CHARS))
    sender.show(f"to {to}: {one_line(content)}")


@tool
def send_message(agent: Agent, to: str, content: Annotated[str, Field(pattern=r"\S")]) -> str:
    """Send mail to `lead` or a teammate. Answers wake you, so end your turn rather than wait."""
    post(agent, to if to == "lead" else find_teammate(agent, to).name, content)
    return f"Sent to {to}."


# ── The team's protocol ───────────────────────────────────────────────────────────────────────────

LEAD_ONLY = {"task", "spawn_teammate", "request_plan", "review_plan", "request_shutdown"}
WITHOUT_A_PLAN = READERS | {"list_tasks", "load_skill", "todo_write", "send_message", "submit_plan"}
HARMLESS |= LEAD_ONLY | {"send_message", "submit_plan"}
NOT_FOR_CHILDREN |= LEAD_ONLY | {"send_message"}
PROTOCOL_LOCK = threading.Lock()


@dataclass
class ProtocolState:
    """An open request. A plan goes to the teammate, and comes back as a review for the lead."""

    type: Literal["plan", "review", "shutdown"]
    answerer: str
    id: str = field(default_factory=lambda: f"req_{secrets.token_hex(4)}")


def match_response(agent: Agent, request_id: str, type: str) -> Teammate:
    """Whose request this answers. It must be open, of this type, and waiting for this agent."""
    for mate in teammates(agent):
        if mate.request and astuple(mate.request) == (type, agent.name, request_id):
            return mate
    raise ToolError(f"{request_id} is not an open {type} request for you. Check your latest mail.")


def ask_for_plan(mate: Teammate) -> str:
    """Close the gate. The new request replaces any older one, so a late approval opens nothing."""
    mate.request = request = ProtocolState("plan", mate.name)
    return f"Until the lead approves a plan you can only read and talk. submit_plan: {request.id}"


def check_teammate(agent: Agent, name: str) -> None:
    """The plan gate. It also stops a thread that the exit has left behind."""
    if EXITING.is_set():
        raise ToolError("Not run: the agent is exiting.")
    if isinstance(agent, Teammate) and agent.request and name not in WITHOUT_A_PLAN:
        raise ToolError(f"Refused until the lead approves your plan ({agent.request.id}).")


def check_shutdown(agent: Agent) -> None:
    if EXITING.is_set() or (isinstance(agent, Teammate) and agent.shutdown):
        raise LimitReached("It was asked to shut down.")


@tool
def request_plan(agent: Agent, teammate: str, task: str) -> str:
    """Give a teammate work that it may start only after you approve its plan."""
    mate = find_teammate(agent, teammate)
    with PROTOCOL_LOCK:
        post(agent, teammate, letter := f"{task}\n{ask_for_plan(mate)}")
    return f"Sent to {teammate}: {letter}"


@tool
def submit_plan(agent: Agent, request_id: str, plan: str) -> str:
    """Answer the lead's request for a plan. Then end your turn: the review will wake you."""
    with PROTOCOL_LOCK:
        mate = match_response(agent, request_id, "plan")
        mate.request = ProtocolState("review", "lead", request_id)
    post(agent, "lead", f"My plan, for review_plan {request_id}:\n{plan}")
    return "Submitted. End your turn and wait for the review."


@tool
def review_plan(agent: Agent, request_id: str, approve: bool, feedback: str = "") -> str:
    """Approve a teammate's plan, or reject it with feedback."""
    with PROTOCOL_LOCK:
        mate = match_response(agent, request_id, "review")
        if approve:
            mate.request, letter = None, f"Your plan is approved. {feedback}"
        else:
            letter = f"Your plan is rejected. {feedback}\n{ask_for_plan(mate)}"
        post(agent, mate.name, letter)
    return f"Sent to {mate.name}: {letter}"


@tool
def request_shutdown(agent: Agent, teammate: str) -> str:
    """End a teammate after its current step. Its tasks are released."""
    mate = find_teammate(agent, teammate)
    mate.shutdown = mate.shutdown or ProtocolState("shutdown", mate.name)
    return f"Asked {teammate} to shut down: {mate.shutdown.id}"


# ── Teammates ─────────────────────────────────────────────────────────────────────────────────────

MAX_TEAMMATES = 8
POLL_SECONDS = 0.05  # other processes write mail and tasks too, so waiting means looking


@dataclass
class Teammate(Agent):
    request: ProtocolState | None = None  # while one is open, the gate is closed
    shutdown: ProtocolState | None = None
    working: bool = True
    tried: set[str] = field(default_factory=set)  # a task that it gave back is not taken again
    thread: threading.Thread = field(init=False)


def teammates(agent: Agent) -> list[Teammate]:
    return list(agent.session.team.values())


def find_teammate(agent: Agent, name: str) -> Teammate:
    if not (mate := agent.session.team.get(name)):
        raise ToolError(f"No teammate is named {name!r}. The team: {list(agent.session.team)}.")
    return mate


def has_news(agent: Agent) -> bool:
    if finished_jobs(agent):
        return True
    return MessageBus(agent.session, agent.name).has_mail()


def startable(mate: Teammate) -> list[str]:
    """The tasks that this teammate could claim now."""
    with PROTOCOL_LOCK:  # mail comes first, and that includes the letter that opened the gate
        free = not (mate.request or has_news(mate))
    free = free and decide(mate, "claim_task", {}) == "allow"
    tasks = load_tasks(mate)[0] if free and not mate.claims and not mate.jobs else {}
    found = []
    for item in tasks.values():
        if can_start(item, tasks) and (item.owner or mate.name) == mate.name:
            with suppress(ToolError):
                check_can_enter(mate, item)
                found.append(item.id)
    return [task_id for task_id in found if task_id not in mate.tried]


def claim_next(mate: Teammate) -> bool:
    for task_id in startable(mate):
        mate.working = True  # before the task goes, or the lead could see neither and exit
        with suppress(ToolError):  # someone else was quicker
            claimed = claim_task(mate, task_id)
            mate.requests.append(f"{claimed}\nDo it, then use complete_task.")
            mate.add("user", mate.requests[-1])
            mate.tried.add(task_id)
            return True
    return False


def wait_for_work(mate: Teammate) -> None:
    """Idle, at no cost in tokens. The board is read when it has changed, and once a second."""
    board, seen = mate.session.root / ".tasks", None
    while not has_news(mate):
        check_shutdown(mate)
        stamp = (board.exists() and board.stat().st_mtime_ns, int(time.monotonic()))
        if stamp != seen and claim_next(mate):
            return
        mate.working, seen = False, stamp
        EXITING.wait(POLL_SECONDS)
    mate.working = True


def run_teammate(mate: Teammate) -> None:
    try:
        while True:
            answer = agent_loop(mate)
            if not (mate.request and mate.request.type == "review"):  # its plan was its report
                held = "".join(f"\n[I still hold {task_id}.]" for task_id in sorted(mate.claims))
                post(mate, "lead", (answer or "(I have nothing to report.)") + held)
            wait_for_work(mate)
    except Exception as error:  # whatever ends it, the lead must hear
        freed = ", ".join(release_claims(mate)) or "none"
        cause = f"I shut down ({mate.shutdown.id})." if mate.shutdown else f"I failed: {error}"
        if not EXITING.is_set():
            try:
                post(mate, "lead", f"{cause} Tasks released: {freed}.")
            except OSError:
                mate.show(f"Error: {cause}")
    finally:
        stop_jobs(mate)
        del mate.session.team[mate.name]


def release_claims(mate: Teammate) -> list[str]:
    held = sorted(mate.claims)
    for task_id in held:
        with suppress(ToolError, AgentError, OSError):
            if load_task(mate, task_id).owner == mate.name:
                release_task(mate, task_id)
    return held


def end_team(session: Session) -> None:
    """A thread in a model call cannot be stopped. It is left behind, and runs no more tools."""
    EXITING.set()
    deadline = time.monotonic() + 3
    for mate in list(session.team.values()):
        mate.thread.join(max(deadline - time.monotonic(), 0))
        release_claims(mate)


@tool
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
    tools = [each for each in agent.tools if each["name"] not in LEAD_ONLY]
    tools += [each for each in TOOLS if each["name"] == "submit_plan"]
    mate = Teammate(name, agent.session, agent.session.root, tools, indent=f"    [{name}] ")
    mate.role = f"You are {name}, on a team. When you end a turn, your words go to the lead."
    log = f"teammates/{agent.session.id}-{name}-{secrets.token_hex(2)}.jsonl"
    mate.transcript = Transcript(agent.session, log)  # never resumed, but it keeps what it was told
    mate.system = system_prompt(mate)
    request = ask_for_plan(mate) if require_plan else ""
    mate.requests.append(f"{prompt}\n\n{request}".strip() or "Wait for work.")
    mate.add("user", mate.requests[0])
    mate.thread = threading.Thread(target=run_teammate, args=[mate], daemon=True)
    team[name] = mate
    mate.thread.start()
    return f"Started {name}. Its mail will wake you, so end your turn rather than wait."


def relay_question(mate: Teammate, question: str) -> str:
    """The terminal belongs to the lead's thread, which asks one question at a time."""
    answer = SimpleQueue[str]()
    mate.session.questions.append((f"{mate.name} asks:\n{question}", answer))
    while not EXITING.is_set():
        with suppress(Empty):
            return answer.get(timeout=POLL_SECONDS)
    return ""


def answer_questions(agent: Agent) -> None:
    while not isinstance(agent, Teammate) and agent.session.questions:
        question, answer = agent.session.questions.popleft()
        try:
            answer.put(ask_user(agent, question))
        except KeyboardInterrupt:
            answer.put("no")


def others_working(agent: Agent) -> bool:
    """Work is looked for before the flags are read, as a teammate sets its flag and then takes."""
    team = teammates(agent) if agent.name == "lead" else []
    if agent.jobs or any(mate.jobs or mate.working or mate.shutdown for mate in team):
        return True
    return any(has_news(mate) or startable(mate) or mate.working for mate in team)


def wait_for_news(agent: Agent) -> bool:
    """True when there is news for the model. False when no more can come."""
    while others_working(agent) and not has_news(agent):
        answer_questions(agent)
        time.sleep(POLL_SECONDS)
    return has_news(agent)


# ── Recovery ──────────────────────────────────────────────────────────────────────────────────────

MAX_TRIES, MAX_DELAY, OVERLOADS_BEFORE_FALLBACK, MAX_CONTINUATIONS = 10, 32, 3, 3
GO_ON = "Your reply was cut off at the length limit. Go on from exactly where it stopped."
Failure = Literal["overloaded", "transient", "too_long", "stale_thinking", "fatal"]
# What each unusual stop reason means. Such a reply is neither stored nor run.
BAD_STOPS: dict[str | None, tuple[str, Failure]] = {
    None: ("The reply broke off.", "transient"),
    "schema_enforcement_failed": ("The reply did not fit its schema.", "transient"),
    "model_context_window_exceeded": ("The reply ran out of context window.", "too_long"),
    "refusal": ("The model refused this request (refusal).", "fatal"),
}


class ModelError(AgentError):
    def __init__(self, text: str, kind: Failure, wait: float = 0) -> None:
        super().__init__(text)
        self.kind, self.wait = kind, wait


def classify(error: anthropic.APIError) -> Failure:
    """By status and type. The wording is read only where a 400 gives nothing else to go on."""
    if not isinstance(error, anthropic.APIStatusError):
        return "transient" if isinstance(error, anthropic.APIConnectionError) else "fatal"
    status, kind, text = error.status_code, str(error.type), error.message
    if status == 529 or kind == "overloaded_error":
        return "overloaded"
    if status in (408, 429) or status >= 500:
        return "transient"
    too_long = "prompt is too long" in text or "exceeds the available context size" in text
    if status == 413 or (status == 400 and too_long):
        return "too_long"
    return "stale_thinking" if status == 400 and "Invalid `signature`" in text else "fatal"


def retry_after(error: anthropic.APIError) -> float:
    headers = error.response.headers if isinstance(error, anthropic.APIStatusError) else Json()
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,7}(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    return 0


def retry_delay(tries: int, first: float) -> float:
    """Jitter keeps a whole team from coming back in the same instant."""
    return min(first * 2.0 ** (tries - 1), MAX_DELAY) * random.uniform(1, 1.25)


def bad_stop(reply: Json) -> ModelError:
    reason = reply.get("stop_reason")
    text, kind = BAD_STOPS.get(reason, (f"The reply has an unknown ending: {reason}.", "fatal"))
    details = (reply.get("stop_details") or {}).get("explanation") or ""
    return ModelError(f"{text} {details}".strip(), kind)


@dataclass
class RecoveryState:
    tries: int = 0
    overloads: int = 0  # in a row


def fall_back(agent: Agent, model: str) -> None:
    if model and model != agent.session.model:
        agent.show(f"{agent.session.model} is overloaded. Switching to {model}.")
        agent.session.model = model


def with_retry(agent: Agent, request: Json) -> Json:
    """For failures that time cures. Only the request is repeated, never a tool."""
    session, state = agent.session, RecoveryState()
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
            delay = max(error.wait, retry_delay(state.tries, session.first_delay))
            agent.show(f"{error} (Try {state.tries + 1} of {MAX_TRIES} in {delay:.1f} s.)")
        EXITING.wait(delay)
        check_shutdown(agent)


def summarise_to_fit(agent: Agent, messages: list[Json], room: int) -> str:
    try:
        return summarise(agent, messages, room)
    except ModelError as error:
        if error.kind != "too_long" or room <= 1000:
            raise
    return summarise_to_fit(agent, messages, room // 2)


def shorten_newest(agent: Agent, kind: str, key: str, room: int) -> None:
    """What came after the last reply can be too long all by itself. Move it to files."""
    messages = agent.messages
    newest = [entry for entry in messages[newest_round(messages) :] if entry["role"] == "user"]
    blocks = [block for entry in newest for block in blocks_of(entry, kind)]
    for block in blocks:
        block[key] = spill(agent, plain(block), max(room // len(blocks), 1000))
    rewrite_history(agent, messages)


def reactive_compact(agent: Agent, error: ModelError) -> None:
    """Our count was wrong, or the window is smaller than we thought. Believe the server."""
    if window := re.search(r"(?:tokens > |context size \()(\d+)", str(error)):
        agent.session.token_limit = min(agent.session.token_limit, int(window[1]) * 4 // 5)
    room = min(estimate(agent.messages), agent.session.token_limit) * 2
    full_compact(agent, room)
    shorten_newest(agent, "tool_result", "content", room // 2)
    agent.compact_above = 0


def recovering(call: Callable[[Agent], Json]) -> Callable[[Agent], Json]:
    """For failures that only a different history cures. Each cure is tried once."""

    def call_and_recover(agent: Agent, tried: tuple[Failure, ...] = ()) -> Json:
        try:
            return join_pieces(agent, call(agent))
        except ModelError as error:
            if error.kind in tried:  # give up, but leave a history that the next prompt can use
                shorten_newest(agent, "text", "text", agent.session.token_limit)
            if error.kind in tried or error.kind not in ("too_long", "stale_thinking"):
                raise
            agent.show(f"{error} (Mending the history.)")
            if error.kind == "too_long":
                reactive_compact(agent, error)
            else:
                rewrite_history(agent, agent.messages)
            return call_and_recover(agent, (*tried, error.kind))

    return call_and_recover


def join_pieces(agent: Agent, reply: Json) -> Json:
    """Build up the answer, and count the cuts in a row. While there are any, the loop goes on."""
    calls = blocks_of(reply, "tool_use")
    agent.answer = "" if calls else (agent.answer if agent.cuts else "") + text_of(reply)
    agent.cuts = agent.cuts + 1 if reply["stop_reason"] in ("max_tokens", "pause_turn") else 0
    if agent.cuts > MAX_CONTINUATIONS:
        agent.cuts = 0
        if calls:
            raise AgentError("The model's calls keep being cut off. Ask for a smaller step.")
        agent.show("Warning: the answer is incomplete. It kept reaching the length limit.")
    return reply


# ── Background jobs ───────────────────────────────────────────────────────────────────────────────

BACKGROUND_TIMEOUT = 1800
MAX_JOBS = 16  # for each agent
HARMLESS.add("stop_background")
WITHOUT_A_PLAN.add("stop_background")


class Job:
    """Every command runs on a worker thread. To detach one is only to stop waiting for it."""

    def __init__(self, agent: Agent, command: str, timeout: float) -> None:
        self.id, self.call, self.wanted = f"bg_{secrets.token_hex(4)}", agent.call, True
        self.log: Path | None = None
        self.copied = False
        start = agent.session.workers.submit
        self.outcome = start(run_bash, command, agent.workspace, timeout, self.follow)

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


def should_run_background(agent: Agent, job: Job, asked: bool) -> bool:
    """A clock decides: no list of words knows which commands are slow on this machine."""
    if asked:
        return True
    last = job.call["id"] == blocks_of(agent.messages[-1], "tool_use")[-1]["id"]
    may_detach = last and len(agent.jobs) < MAX_JOBS  # a later call may need this one's work
    return not futures.wait([job.outcome], agent.session.patience if may_detach else None).done


def run_job(agent: Agent, command: str, timeout: float | None, asked: bool) -> str:
    if asked and len(agent.jobs) >= MAX_JOBS:
        raise ToolError(f"You have {MAX_JOBS} jobs already. Wait for one, or stop one.")
    usual = max(agent.session.bash_timeout, BACKGROUND_TIMEOUT if asked else 0)
    with ExitStack() as cleanup:
        with signals_held():
            job = Job(agent, command, timeout or usual)
            cleanup.callback(job.stop)  # for Ctrl-C
        if not should_run_background(agent, job, asked):
            return job.outcome.result()
        job.log, agent.jobs[job.id] = save_output(agent, ""), job
        cleanup.pop_all()  # detached, so it runs on
    while not (job.copied or job.outcome.done()):  # the model may read the log at once
        time.sleep(0.005)
    return (
        f"Running in the background as {job.id}. Its output so far is in {job.log}\n"
        "Its end will wake you, so do other work or end your turn. Stop it if it would never end."
    )


def finished_jobs(agent: Agent) -> list[Job]:
    return [job for job in list(agent.jobs.values()) if job.outcome.done()]


def notification(agent: Agent, job: Job) -> str:
    del agent.jobs[job.id]
    error = job.outcome.exception()
    text = str(error) if error else job.outcome.result()
    if not error and not re.search(r"\[exit status -?\d+\]$", text):
        text += "\n[exit status 0]"
    if job.log:
        with suppress(OSError):
            write_atomic(job.log, text)
    agent.show(heading := f"{job.id} has ended: {describe(job.call)}")
    body = clip(text, 10_000) + post_tool_hooks(agent, job.call, text, bool(error))
    return f"<task_notification>\n{heading}\nOutput: {job.log}\n{body}\n</task_notification>"


def stop_jobs(agent: Agent) -> None:
    for job in agent.jobs.values():
        job.stop()


@tool
def stop_background(agent: Agent, job_id: str) -> str:
    """Stop one of your background jobs."""
    if job_id not in agent.jobs:
        raise ToolError(f"You have no job {job_id!r}. Running: {', '.join(agent.jobs) or 'none'}.")
    agent.jobs[job_id].stop()
    return f"Stopped {job_id}."


# ── Schedules ─────────────────────────────────────────────────────────────────────────────────────

CRON_FILE = ".agent/cron.json"
MAX_SCHEDULES = 50
HARMLESS |= {"list_crons", "cancel_cron"}  # schedule_cron asks: it spends money later
LEAD_ONLY |= {"schedule_cron", "list_crons", "cancel_cron"}
NOT_FOR_CHILDREN |= LEAD_ONLY


class CronJob(FileModel):
    id: str
    cron: str
    prompt: str
    recurring: bool = True
    next_run: AwareDatetime


class CronFile(FileModel):
    version: Literal[1] = 1
    jobs: list[CronJob] = []


def local_now() -> datetime:
    """In a named zone where there is one: a bare offset knows nothing of daylight saving."""
    with suppress(KeyError, ValueError, OSError):
        if name := os.environ.get("TZ"):
            return datetime.now(ZoneInfo(name.removeprefix(":")))
        with open("/etc/localtime", "rb") as file:
            return datetime.now(ZoneInfo.from_file(file))
    return datetime.now().astimezone()


def next_slot(cron: str, after: datetime) -> datetime:
    try:
        return next(CronSim(cron, after))
    except (CronSimError, StopIteration) as error:
        problem = str(error) or "It never comes"
        raise ToolError(f"{cron!r} is not a usable schedule. {problem}.") from error


class Scheduler:
    """Its thread only notices what is due. The lead's thread claims it, when it is free to."""

    def __init__(self, session: Session) -> None:
        self.session, self.path, self.clock = session, session.root / CRON_FILE, local_now
        self.due: set[str] = set()
        self.queue: deque[str] = deque()
        self.tick()
        (thread := threading.Thread(target=self.run, daemon=True)).start()
        session.cleanup.callback(thread.join)
        session.cleanup.callback(EXITING.set)

    def run(self) -> None:
        while not EXITING.wait(0.2):
            self.tick()

    def tick(self) -> None:
        try:
            jobs, now = read_json(self.path, CronFile).jobs, self.clock()
            self.due = {job.id for job in jobs if job.next_run <= now}
        except (AgentError, OSError) as error:
            warn_once(f"no schedule will run. {error}")

    @contextmanager
    def editing(self) -> Iterator[list[CronJob]]:
        with folder_lock(self.session, ".agent"):
            stored = read_json(self.path, CronFile)
            yield stored.jobs
            write_atomic(self.path, stored.model_dump_json(indent=2) + "\n")

    def claim(self, lead: Agent) -> bool:
        """Whether a prompt awaits the model. The lock lets only one of two agents have a slot."""
        if self.due and not self.queue:
            self.due = set()
            try:
                with self.editing() as jobs:  # into the history first, so that a crash loses none
                    for prompt in advance(jobs, self.clock()):
                        lead.add("user", prompt := f"[Scheduled] {prompt}")
                        self.queue.append(prompt)
            except (AgentError, OSError) as error:
                warn_once(f"no schedule will run. {error}")
        return bool(self.queue)


def advance(jobs: list[CronJob], now: datetime) -> list[str]:
    """The prompts that are due. The next slot counts from now, so missed ones become one run."""
    prompts = []
    for job in [job for job in jobs if job.next_run <= now]:
        try:
            job.next_run = next_slot(job.cron, now)
        except ToolError as error:  # it was edited by hand, and the others must still run
            warn_once(f"{job.id} in {CRON_FILE}: {error}")
            continue
        prompts.append(job.prompt)
        if not job.recurring:
            jobs.remove(job)
    return prompts


def should_wake(lead: Agent) -> bool:
    return lead.session.scheduler.claim(lead) or has_news(lead)


def consume_cron_queue(agent: Agent) -> None:
    scheduler = agent.session.scheduler
    if agent.name != "lead" or not scheduler.claim(agent):
        return
    while scheduler.queue:
        agent.show(prompt := scheduler.queue.popleft())
        agent.requests.append(prompt)
        record(agent, "request", requests=[prompt])


@tool
def schedule_cron(
    agent: Agent, cron: str, prompt: Annotated[str, Field(pattern=r"\S")], recurring: bool = True
) -> str:
    """Have a prompt sent to you later. Local time; five cron fields, or six with seconds first."""
    scheduler = agent.session.scheduler
    first, job_id = next_slot(cron, scheduler.clock()), f"cron_{secrets.token_hex(4)}"
    with scheduler.editing() as jobs:
        if len(jobs) >= MAX_SCHEDULES:
            raise ToolError(f"There are {MAX_SCHEDULES} schedules already. Cancel one first.")
        job = CronJob(id=job_id, cron=cron, prompt=prompt, recurring=recurring, next_run=first)
        jobs.append(job)
    return f"Scheduled {job_id}. First run: {first}. It runs only while an agent is up here."


@tool
def list_crons(agent: Agent) -> str:
    """List the schedules, and tell the time."""
    scheduler = agent.session.scheduler
    jobs = [job.model_dump_json() for job in read_json(scheduler.path, CronFile).jobs]
    return "\n".join([f"It is {scheduler.clock():%A %Y-%m-%d %H:%M:%S %Z}.", *jobs])


@tool
def cancel_cron(agent: Agent, job_id: str) -> str:
    """Cancel a schedule."""
    with agent.session.scheduler.editing() as jobs:
        if job_id not in [job.id for job in jobs]:
            raise ToolError(f"There is no schedule {job_id!r}. Use list_crons.")
        jobs[:] = [job for job in jobs if job.id != job_id]
    return f"Cancelled {job_id}."


# ── The model ────────────────────────────────────────────────────────────────────────────────────

DEFAULT_MODEL = "claude-sonnet-5-6"
MAX_TOKENS = 16_000
USABLE_STOPS = ("end_turn", "stop_sequence", "tool_use", "max_tokens", "pause_turn")
ROLE = "You are a coding agent. Use your tools to do the task, check the result, then report."
CURES = {
    401: f"Check ANTHROPIC_API_KEY, in your environment or in {ENV_FILE}.",
    404: "Check MODEL_ID, and that ANTHROPIC_BASE_URL does not end in /v1.",
}


def endpoint() -> Json:
    key, url = setting(*KEY_NAMES), setting("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    if not key or not key.isascii():
        raise AgentError(
            "No usable API key. To watch a scripted model instead, run `make demo`.\n"
            f"To use a real one, set ANTHROPIC_API_KEY in {ENV_FILE} (see .env.example)."
        )
    if not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d+)?(/\S*)?", url):
        raise AgentError(f"ANTHROPIC_BASE_URL must look like http://host:port, not {url!r}.")
    return {"api_key": key, "base_url": url, "max_retries": 0}  # or its tries multiply ours


def explain(error: anthropic.APIError) -> str:
    if not isinstance(error, anthropic.APIStatusError):
        return f"No answer from {error.request.url}. Check the network and ANTHROPIC_BASE_URL."
    cause, cure = clip(error.api_message or error.message, 500), CURES.get(error.status_code, "")
    return f"The API answered {error.status_code}: {cause}\n{cure}".strip()


@recovering
def call_model(agent: Agent) -> Json:
    """The model remembers nothing, so every request carries the whole history."""
    request: Json = {"system": agent.system, "tools": agent.tools, "messages": agent.messages}
    reply = with_retry(agent, request | {"cache_control": {"type": "ephemeral"}})
    agent.counted = (prompt_tokens(reply), len(agent.messages))
    return reply


def send(agent: Agent, request: Json) -> Json:
    client, model = agent.session.client, agent.session.model
    try:
        answer = client.messages.create(model=model, max_tokens=MAX_TOKENS, **request)
    except anthropic.APIError as error:
        raise ModelError(explain(error), classify(error), retry_after(error)) from error
    reply: Json = answer.to_dict() if hasattr(answer, "to_dict") else {}
    if "content" not in reply:
        raise AgentError("The server's answer is not a model's reply. Check ANTHROPIC_BASE_URL.")
    if (ending := reply.get("stop_reason")) not in USABLE_STOPS:
        raise bad_stop(reply)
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
    return [block for block in entry["content"] if block["type"] == kind]


def text_of(entry: Json) -> str:
    return "\n".join(block["text"] for block in blocks_of(entry, "text"))


# ── The loop ─────────────────────────────────────────────────────────────────────────────────────

CUT_OFF = "Your reply was cut off at the length limit, so this call did not run. Use smaller steps."


def deliver_news(agent: Agent) -> None:
    """News is appended. A change to anything earlier would void the model's thinking blocks."""
    answer_questions(agent)
    MessageBus(agent.session, agent.name).deliver(agent)
    news = [todo_reminder(agent)]
    news += [notification(agent, job) for job in finished_jobs(agent)]
    agent.add("user", "\n\n".join(filter(None, news)))
    consume_cron_queue(agent)


def agent_loop(agent: Agent) -> str:
    """Ask the model, run the tools that it calls, and go round until it answers in words."""
    while True:
        check_limits(agent)
        deliver_news(agent)
        prepare_context(agent)
        reply = call_model(agent)
        agent.add("assistant", reply["content"])
        calls = blocks_of(reply, "tool_use")
        if calls and reply["stop_reason"] == "max_tokens":
            agent.add("user", [tool_result(call, CUT_OFF, failed=True) for call in calls])
        elif calls:
            agent.add("user", [run_tool(agent, call) for call in calls])  # the write-back
        elif agent.cuts:
            agent.add("user", GO_ON)
        elif objection := stop_hooks(agent, agent.answer):
            agent.add("user", objection)
        else:
            return agent.answer


# ── The command line ─────────────────────────────────────────────────────────────────────────────


class Keyboard:
    """A prompt that news can interrupt. What was typed so far is there when it comes back."""

    def __init__(self) -> None:
        from prompt_toolkit import PromptSession

        with redirect_stdout(sys.stdout if sys.stdout.isatty() else sys.stderr):  # where it draws
            self.prompt = PromptSession[str]()
        self.draft: Any = ""

    async def watch(self, wake: Callable[[], bool]) -> None:
        text, quiet_from = self.prompt.default_buffer.text, 0.0
        while time.monotonic() < quiet_from or not wake():
            await asyncio.sleep(POLL_SECONDS)
            if text != (text := self.prompt.default_buffer.text):
                quiet_from = time.monotonic() + 2  # or the next keys could answer a question
        if not (app := self.prompt.app).is_done:
            self.draft, app.erase_when_done = app.current_buffer.document, True
            app.exit(result="")

    def read(self, wake: Callable[[], bool]) -> str:
        from prompt_toolkit.patch_stdout import patch_stdout

        def start() -> None:
            self.prompt.app.create_background_task(self.watch(wake))

        draft, self.draft, self.prompt.app.erase_when_done = self.draft, "", False
        with patch_stdout(raw=True):  # other threads print above the line, not through it
            return self.prompt.prompt([("ansicyan", "> ")], default=draft, pre_run=start)


class Pipe:
    """The same, when stdin is not a terminal."""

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


def read_prompts(lead: Agent) -> Iterator[str]:
    """The one wait between turns. It gives a typed line, or "" when there is only news."""
    source = Keyboard() if sys.stdin.isatty() else Pipe()
    with suppress(EOFError):
        while True:
            line = source.read(lambda: should_wake(lead) or bool(lead.session.questions)).strip()
            answer_questions(lead)
            if line or should_wake(lead):
                yield line
    while isinstance(source, Pipe) and wait_for_news(lead):
        yield ""


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?", help="one task; leave it out for a conversation")
    parser.add_argument("--permission-mode", choices=MODES, help="what may run without a question")
    again = parser.add_mutually_exclusive_group()
    again.add_argument("-r", "--resume", metavar="ID", help="go on with a saved conversation")
    again.add_argument("-c", "--continue", dest="last", action="store_true", help="or the latest")
    parser.add_argument("--serve", action="store_true", help="stay up and run the schedules")
    options = parser.parse_args(argv)
    if options.task is not None and not options.task.strip():
        parser.error("the task is empty")
    return options


def start_session(options: argparse.Namespace, cleanup: ExitStack) -> Session:
    client = cleanup.enter_context(anthropic.Anthropic(**endpoint()))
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
    session.scheduler, session.unattended = Scheduler(session), options.serve
    return session


def start_lead(session: Session, options: argparse.Namespace) -> Agent:
    tools = [each for each in TOOLS if each["name"] != "submit_plan"]
    lead = Agent("lead", session, session.root, tools)
    lead.system = system_prompt(lead)
    lead.transcript = Transcript(session)
    if options.last or options.resume is not None:
        resume(lead, options.resume)
        resume_claims(lead)
    show(f"Conversation {session.id}")
    start_hooks(lead, "resume" if lead.messages else "startup")
    return lead


def take_turn(agent: Agent, prompt: str) -> str:
    agent.objections = 0
    if not prompt:  # woken by news, which the loop delivers
        return agent_loop(agent)
    agent.add("user", prompt + prompt_hooks(agent, prompt))
    agent.requests.append(prompt)
    record(agent, "request", requests=[prompt])
    return agent_loop(agent)


def run_task(lead: Agent, prompt: str) -> str:
    answer = take_turn(lead, prompt)
    while wait_for_news(lead):
        answer = take_turn(lead, "")
    return answer


def try_turn(lead: Agent, prompt: str) -> int:
    """A turn that fails, or is interrupted, still leaves a history that the API accepts."""
    try:
        print(printable(take_turn(lead, prompt)), flush=True)
    except PromptBlocked as error:
        show(str(error))
    except AgentError as error:
        show(f"Error: {error}")
        return 1
    finally:
        lead.cuts = 0
        lead.add("user", unanswered(lead.messages))
    return 0


def converse(lead: Agent) -> int:
    status = 0
    for prompt in read_prompts(lead):
        try:
            status = try_turn(lead, prompt)
        except KeyboardInterrupt:
            show("Interrupted.")
    return status


def serve(lead: Agent, prompt: str) -> int:
    show("Serving schedules until SIGINT or SIGTERM.")
    with suppress(KeyboardInterrupt, SystemExit):
        while True:
            if prompt or should_wake(lead):
                try_turn(lead, prompt)
            prompt = ""
            time.sleep(POLL_SECONDS)
    return 0


def main(argv: list[str] | None = None) -> int:
    options = parse_arguments(argv)
    try:
        with ExitStack() as cleanup:
            lead = start_lead(start_session(options, cleanup), options)
            if options.serve:
                return serve(lead, options.task or "")
            if options.task:
                print(printable(run_task(lead, options.task)))
            else:
                return converse(lead)
    except (AgentError, OSError) as error:
        show(f"Error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    atexit.register(gc.freeze)  # or Python spends half a second on the SDK's objects as it exits
    for stream in (sys.stdin, sys.stdout):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    for signum in (signal.SIGTERM, signal.SIGHUP):  # exit by an exception, so that clean-up runs
        signal.signal(signum, lambda number, _: sys.exit(128 + number))
    sys.exit(main())
