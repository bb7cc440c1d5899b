"""Each lesson's and elective's pages, as its bar, the menu and the browser's title show them."""

import posixpath
import re
from pathlib import Path

from oneloop.course import Elective, Lesson, electives, lessons, read_text
from oneloop.diff import previous
from oneloop.site.exercises import has_exercises
from oneloop.site.markup import full_title, plain
from oneloop.site.outline import by_part

Section = dict[str, list[dict[str, str]]]


def chapters(lesson: Lesson) -> list[Path]:
    """A lesson's further pages: those beside its README that it links to, in that order."""
    names = dict.fromkeys(re.findall(r"\]\(([\w-]+\.md)\)", read_text(lesson.readme)))
    return [lesson.folder / name for name in names if (lesson.folder / name).is_file()]


def _title_of(page: Path) -> str:
    return read_text(page).lstrip().partition("\n")[0].removeprefix("#").strip()


def python_files(lesson: Lesson) -> list[Path]:
    agents = {"minimal.py": 0, "code.py": 1}
    files = sorted(lesson.folder.glob("*.py"), key=lambda file: (agents.get(file.name, 2), file))
    if isinstance(lesson, Elective) and lesson.extension.exists():
        return [lesson.extension, *files]
    return files


def _diffs(lesson: Lesson) -> dict[str, str]:
    if isinstance(lesson, Elective) or not (before := previous(lesson)):
        return {}
    labels = {}
    if all((each.folder / "minimal.py").exists() for each in (before, lesson)):
        labels["diff-minimal.md"] = "Diff of minimal.py"
    return labels | {"diff.md": "Diff of code.py"}


def views(lesson: Lesson) -> dict[str, str]:
    """A lesson's pages in reading order, by their paths from its folder, each with its label."""
    labels = {"README.md": "Lesson"}
    labels |= {page.name: _title_of(page) for page in chapters(lesson)}
    labels |= _diffs(lesson)
    if has_exercises(lesson):
        labels["exercises.md"] = "Exercises"
    return labels | {view_of(file, lesson): file.name for file in python_files(lesson)}


def view_of(file: Path, lesson: Lesson) -> str:
    """The page that shows a source file. An extension's is one folder above its elective."""
    return f"{file.name}.md" if file.parent == lesson.folder else f"../{file.name}.md"


def view_bar(lesson: Lesson, current: str) -> str:
    here = (lesson.folder / current).parent.as_posix()
    links = []
    for page, label in views(lesson).items():
        target = posixpath.relpath((lesson.folder / page).as_posix(), here)
        links.append(f"**{plain(label)}**" if page == current else f"[{plain(label)}]({target})")
    return " ".join(links) + "\n{ .views }"


def path_on_site(lesson: Lesson, view: str) -> str:
    base = lesson.base if isinstance(lesson, Elective) else lesson
    folder = lesson.folder.relative_to(base.folder.parent)
    return posixpath.normpath((folder / view).as_posix())


def navigation(root: Path) -> list[dict[str, list[Section]]]:
    """A section for each part, and in it one for each lesson, in the form of MkDocs's `nav`."""
    parts = [
        {f"{number}. {part.title}": [lesson_section(lesson) for lesson in members]}
        for number, (part, members) in enumerate(by_part(lessons(root)).items(), start=1)
    ]
    if found := electives(root):
        parts.append({"Electives": [lesson_section(elective) for elective in found]})
    return parts


def lesson_section(lesson: Lesson) -> Section:
    labels = views(lesson) | {"README.md": full_title(lesson)}
    pages = [{label: path_on_site(lesson, page)} for page, label in labels.items()]
    return {full_title(lesson): pages}


def titles(root: Path) -> dict[str, str]:
    """Titles that name their lesson, for where a page is named away from the menu."""
    return {
        path_on_site(lesson, page): f"{lesson.id}: {label}"
        for lesson in [*lessons(root), *electives(root)]
        for page, label in views(lesson).items()
        if page != "README.md"
    }
