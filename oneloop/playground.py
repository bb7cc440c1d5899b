"""Start a lesson with a real model: in a sample project, or in the current folder."""

import os
import subprocess
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

from oneloop.course import INSTALLED, ROOT, CourseError, Lesson
from oneloop.environment import (
    has_key,
    layered_environment,
    model_environment,
    no_key_message,
    personal_file,
)

SAMPLE = Path(__file__).parent / "sample"
# The playground's own git settings: a commit there works for people who have set up no identity.
GIT_SETTINGS = {
    "user.name": "One Loop playground",
    "user.email": "playground@example.com",
    "commit.gpgsign": "false",
}


def run_lesson(lesson: Lesson, arguments: list[str]) -> NoReturn:
    if lesson.minimal:
        _check_usage(lesson, arguments)
    if asks_for_help(arguments):
        become(lesson.code, arguments, dict(os.environ))
    environment = model_environment()
    # An installed package's folder may be read-only, and is no place for anyone's work.
    playground = (
        Path.home() / ".local" / "share" / "oneloop" if INSTALLED else ROOT
    ) / "playground"
    prepare(playground)
    print(f"Running {lesson.id} in {playground}. Delete that folder to reset it.", file=sys.stderr)
    os.chdir(playground)
    become(lesson.code, arguments, environment)


def _check_usage(lesson: Lesson, arguments: list[str]) -> None:
    """minimal.py takes --help for a task before s03, and has no prompt before s17."""
    if lesson.number < 3:
        usable = len(arguments) == 1 and not arguments[0].startswith("-")
    else:
        usable = bool(arguments) or lesson.number >= 17
    if not usable:
        raise CourseError(f'This agent takes one task: oneloop run {lesson.words} "your task"')


def run_agent(lesson: Lesson, arguments: list[str]) -> NoReturn:
    environment = layered_environment()
    if not has_key(environment) and not asks_for_help(arguments):
        if not any(word.startswith("-") for word in arguments):
            raise CourseError(no_key_message())
        # A flag may be wrong, or ask for failures as JSON. Only the agent can answer those.
        print(f"oneloop: {no_key_message()}", file=sys.stderr)
    become(lesson.code, _with_extensions(lesson, arguments), environment)


def _with_extensions(lesson: Lesson, arguments: list[str]) -> list[str]:
    """Turn on our extensions and the user's own, unless --no-extensions is among the flags."""
    flags = list(takewhile(lambda word: word != "--", arguments))
    if "--no-extensions" in flags:
        return [word for word in flags if word != "--no-extensions"] + arguments[len(flags) :]
    folders = [lesson.folder / "extensions", personal_file().with_name("extensions")]
    # As in a Python package, a leading underscore or dot marks a file that is not for loading.
    files = [file for folder in folders for file in sorted(folder.glob("[!._]*.py"))]
    return [*(f"--extension={file}" for file in files), *arguments]


def run_ship(lesson: Lesson, arguments: list[str]) -> NoReturn:
    """No key is required: the guard calls no model, and --agent may name any program."""
    become(lesson.folder / "ship.py", arguments, layered_environment())


def asks_for_help(arguments: list[str]) -> bool:
    flags = takewhile(lambda word: word != "--", arguments)
    return any(flag in ("-h", "--help") for flag in flags)


def become(script: Path, arguments: list[str], environment: dict[str, str]) -> NoReturn:
    """Replacing this process hands over the terminal, stdin, signals and the exit status."""
    os.execve(sys.executable, [sys.executable, str(script), *arguments], environment)


def prepare(playground: Path) -> None:
    """Fill a new playground. Files that are already there stay as they are."""
    # Without a repository of its own, the agent's git commands would reach the course's.
    if not (playground / ".git").exists():
        playground.mkdir(parents=True, exist_ok=True)
        files = {path.name: path.read_bytes() for path in SAMPLE.iterdir() if path.is_file()}
        for name, data in (files | {".gitignore": b"__pycache__/\n.env\n"}).items():
            with suppress(FileExistsError), (playground / name).open("xb") as file:
                file.write(data)
        git(playground, "init", "--initial-branch=main")
        for name, value in GIT_SETTINGS.items():
            git(playground, "config", name, value)
        git(playground, "add", ".")
        git(playground, "commit", "--no-verify", "--allow-empty", "-m", "Start the playground")


def git(folder: Path, *arguments: str) -> None:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise CourseError(f"git {arguments[0]} failed in {folder}: {done.stderr.strip()}")
