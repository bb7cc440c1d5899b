# /// script
# requires-python = ">=3.11"
# dependencies = ["anthropic", "python-dotenv"]
# ///
"""One Loop, s01: a coding agent that is a loop around one tool."""

from __future__ import annotations

import sys

if __name__ == "__main__" and not sys.flags.safe_path:
    del sys.path[0]  # or this file hides the standard `code` module, which breakpoint() needs

import argparse
import atexit
import gc
import io
import json
import os
import re
import select
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import IO, Any

import anthropic
from dotenv import dotenv_values
from dotenv.parser import parse_stream

Json = dict[str, Any]


# ── The loop ──────────────────────────────────────────────────────────────────────────────────────


def agent_loop(client: anthropic.Anthropic, messages: list[Json]) -> str:
    """Ask the model, run the tools that it calls, and go round until it answers in words."""
    while True:
        reply = call_model(client, messages)
        messages += message("assistant", reply["content"])
        calls = blocks_of(reply, "tool_use")
        if calls and reply["stop_reason"] == "max_tokens":
            messages += message("user", [tool_result(call, CUT_OFF, failed=True) for call in calls])
        elif calls:
            messages += message("user", [run_tool(call) for call in calls])  # the write-back
        else:
            return text_of(reply)


class AgentError(Exception):
    """A failure for the person to fix. The message names the cause and the cure."""


class ToolError(Exception):
    """A failure for the model to fix. The message goes back as the tool's result."""


# ── Tool calls ────────────────────────────────────────────────────────────────────────────────────

MAX_RESULT_CHARS = 50_000
CUT_OFF = "Your reply was cut off at the length limit, so this call did not run. Use smaller steps."
BASH = {
    "name": "bash",
    "description": "Run a command in a fresh shell. What it starts ends when it does.",
    "input_schema": {
        "type": "object",
        "properties": {"command": {"type": "string"}},
        "required": ["command"],
    },
}


def run_tool(call: Json) -> Json:
    """Run one call. It gets a result whatever happens: the API refuses a history without it."""
    try:
        command = call["input"].get("command")
        if call["name"] != "bash" or not isinstance(command, str):
            raise ToolError("The only tool is bash, and it takes a command as a string.")
        show(f"$ {command}")
        timeout = number_setting("AGENT_BASH_TIMEOUT", 120)
        return tool_result(call, run_bash(command, Path.cwd(), timeout))
    except (ToolError, OSError, ValueError) as error:
        return tool_result(call, str(error), failed=True)


def tool_result(call: Json, text: str, failed: bool = False) -> Json:
    """The block that answers a call: never empty, and never too long."""
    text = clip(text) if text.strip() else "(no output)"
    return {"type": "tool_result", "tool_use_id": call["id"], "content": text, "is_error": failed}


# ── The model ─────────────────────────────────────────────────────────────────────────────────────

DEFAULT_MODEL = "claude-sonnet-5-6"
MAX_TOKENS = 16_000
USABLE_STOPS = ("end_turn", "stop_sequence", "tool_use", "max_tokens", "pause_turn")
ROLE = "You are a coding agent. Use your tools to do the task, check the result, then report."


def call_model(client: anthropic.Anthropic, messages: list[Json]) -> Json:
    """Get the next reply. The model remembers nothing, so a request carries the whole history."""
    request: Json = {"system": ROLE, "tools": [BASH], "messages": messages}
    model = setting("MODEL_ID") or DEFAULT_MODEL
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


# ── The command line ──────────────────────────────────────────────────────────────────────────────


def main(argv: list[str] | None = None) -> int:
    """Run one task or a conversation, clean up, and return the exit status."""
    options = parse_arguments(argv)
    try:
        with _connecting():
            client = _sdk_client(endpoint())
        with client:
            show("Warning: this agent runs commands without asking. Permissions come in s03.")
            messages: list[Json] = []
            for prompt in [options.task] if options.task else read_prompts():
                messages += message("user", prompt)
                print(printable(agent_loop(client, messages)), flush=True)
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
