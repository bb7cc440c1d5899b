"""The change that is on trial, as flags for the agent."""

import os
from pathlib import Path

from oneloop.course import CourseError, Lesson


def variant_flags(lesson: Lesson, extensions: list[str], prompt: str | None) -> list[str]:
    """What the variant's command line has and the baseline's lacks. Nothing, with no variant."""
    flags = [f"--extension={_find_extension(lesson, name)}" for name in extensions]
    if prompt is not None:
        if not prompt.strip():
            raise CourseError("--append-system-prompt is blank, so there is nothing to compare.")
        flags.append(f"--append-system-prompt={prompt}")
    return flags


def _find_extension(lesson: Lesson, name: str) -> Path:
    """Look where s17 would. The agent cannot, as it gets a scratch folder and a scratch HOME."""
    folders = [lesson.folder / "extensions", Path.home() / ".config/oneloop/extensions"]
    is_a_path = "/" in name or name.endswith(".py")
    choices = [Path(name)] if is_a_path else [folder / f"{name}.py" for folder in folders]
    for path in filter(os.path.isfile, choices):
        return path.resolve()
    known = sorted({path.stem for folder in folders for path in folder.glob("*.py")})
    raise CourseError(f"No extension {name!r}. Give a path, or one of: {', '.join(known)}.")
