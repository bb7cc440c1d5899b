"""A lesson's exercises: the task and its commands in view, the hints and solution folded."""

from pathlib import Path
from textwrap import indent

from oneloop.course import Lesson
from oneloop.diff import compare
from oneloop.exercises import Exercise, exercises_of
from oneloop.site.links import relink
from oneloop.site.listing import diff_listing
from oneloop.site.markup import plain

INVITATION = "[The exercises in full, with hints and solutions](exercises.md){ .md-button }\n\n"


def has_exercises(lesson: Lesson) -> bool:
    return any(lesson.folder.glob("exercises/*.yaml"))


def exercises_page(lesson: Lesson, bar: str) -> tuple[str, list[Path]]:
    """The page, and the files that it links to."""
    sections, linked = [], []
    for exercise in exercises_of(lesson):
        # An exercise's links are written as in the lesson's README.
        text, files = relink(section(exercise), lesson.readme, lesson.folder.parent)
        sections.append(f"{text}\n\n{solution(exercise)}")
        linked += files
    return (
        f"---\nhide: [toc]\n---\n\n# Exercises for {lesson.id}: {plain(lesson.title)}\n\n{bar}\n\n"
        "Each exercise starts from a file of its own in `work/`, so none of them changes the "
        "lesson. You need no API key.\n\n" + "\n\n".join(sections)
    ), linked


def section(exercise: Exercise) -> str:
    hints = (
        f'??? hint "Hint {number}"\n\n{indent(hint, "    ")}'
        for number, hint in enumerate(exercise.hints, start=1)
    )
    return (
        f"## {exercise.kind.capitalize()} it: {exercise.title} {{ #{exercise.kind} }}\n\n"
        f"{exercise.task}\n\n"
        f"```sh\noneloop exercise {exercise.name}\noneloop check {exercise.name}\n```\n\n"
    ) + "\n\n".join(hints)


def solution(exercise: Exercise) -> str:
    old, new = exercise.starter(), exercise.solution()
    diff = diff_listing(compare(old, new), old, new)
    # The listing is not indented with the rest: `set_aside` makes one line of it.
    return f'??? solution "Solution"\n\n{indent(exercise.why, "    ")}\n\n    {diff}\n'
