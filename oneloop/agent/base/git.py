"""Running git: a quick question, or a command that may run the repository's hooks."""

import os
import shlex
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from oneloop.agent.base.env import child_environment
from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.process import read_output, start_process, wait_for

GIT_SECONDS = 600
GIT = ["git", "-c", "safe.bareRepository=explicit"]  # or plain files could pose as a repository


def ask_git(folder: Path, *arguments: str) -> str:
    """What a quick question to git prints, or nothing. No program of the repository's is run."""
    words = [*GIT, "-c", "core.fsmonitor=false", *arguments]
    with suppress(FileNotFoundError):
        done = subprocess.run(
            words, cwd=folder, env=child_environment(), input=b"", capture_output=True
        )
        return os.fsdecode(done.stdout).removesuffix("\n")
    return ""


def git(folder: Path, *arguments: str, closing: threading.Event | None = None) -> str:
    """Run git, and return what it prints. It runs the repository's hooks, so it gets no key."""
    out = bytearray()
    err = bytearray()
    with start_process(shlex.join([*GIT, *arguments]), folder, out, err) as shell:
        limit = wait_for(shell, GIT_SECONDS, out, err, closing=closing)
    if limit or shell.returncode:
        shown = shlex.join(["git", *arguments])
        raise ToolError(f"`{shown}` failed: {limit or read_output(err).strip()}")
    return read_output(out).strip()


def git_knows(folder: Path, *arguments: str) -> str:
    """Ask git a question, and return nothing where it answers with a failure."""
    with suppress(ToolError):
        return git(folder, *arguments)
    return ""
