"""Run a lesson with a real model in a sample project, where it can edit freely."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from oneloop.course import ROOT, CourseError, Lesson
from oneloop.environment import model_environment

SAMPLE = Path(__file__).parent / "sample"
# The playground's own git settings: a commit there works for people who have set up no identity.
GIT_SETTINGS = {
    "user.name": "One Loop playground",
    "user.email": "playground@example.com",
    "commit.gpgsign": "false",
}


def run_lesson(lesson: Lesson, arguments: list[str]) -> NoReturn:
    environment = model_environment()
    playground = ROOT / "playground"
    prepare(playground)
    print(f"Running {lesson.id} in {playground}. Delete that folder to reset it.", file=sys.stderr)
    os.chdir(playground)
    # Becoming the lesson hands it the terminal, Ctrl-C and the exit status.
    os.execve(sys.executable, [sys.executable, str(lesson.code), *arguments], environment)


def prepare(playground: Path) -> None:
    """Fill a missing or empty playground. Files that are already there stay as they are."""
    playground.mkdir(exist_ok=True)
    if not any(playground.iterdir()):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(SAMPLE, playground, ignore=ignore, dirs_exist_ok=True)
        (playground / ".gitignore").write_text("__pycache__/\n.env\n")
    # Without a repository of its own, the agent's git commands would reach the course's.
    if not (playground / ".git").exists():
        git(playground, "init", "--initial-branch=main")
        for name, value in GIT_SETTINGS.items():
            git(playground, "config", name, value)
        git(playground, "add", ".")
        git(playground, "commit", "--no-verify", "--allow-empty", "-m", "Start the playground")


def git(folder: Path, *arguments: str) -> None:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise CourseError(f"git {arguments[0]} failed in {folder}: {done.stderr.strip()}")
