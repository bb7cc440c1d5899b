"""The site's pages, made from the lesson folders and docs/."""

import re
from html import escape
from pathlib import Path

from oneloop.course import CourseError, Lesson, lessons, read_text
from oneloop.diff import compare, count_changes, previous, source, step_size
from oneloop.site.links import IMAGES, relink, site_path
from oneloop.site.listing import diff_listing, file_listing

LESSON_TABLE = "<!-- lesson table -->"
# Code needs the width of the page, and its near copies would drown the search results.
CODE_PAGE = "---\nhide: [toc]\nsearch: {exclude: true}\n---\n\n"


def build_pages(root: Path) -> dict[str, str | bytes]:
    """Every page and picture, by its path among the site's sources."""
    pages: dict[str, str | bytes] = {}
    waiting = sorted(root.glob("docs/**/*.md"))
    for lesson in lessons(root):
        if not lesson.readme.exists():
            raise CourseError(f"{lesson.folder.name} has no README.md to make its page from.")
        waiting += [lesson.readme, *python_files(lesson)]
        if before := previous(lesson):
            pages[f"{lesson.folder.name}/diff.md"] = diff_page(before, lesson)
    while waiting:  # Whatever a page links to becomes a page too.
        file = waiting.pop(0)
        if (path := site_path(file, root)) not in pages:
            pages[path], linked = page_for(file, root)
            waiting += linked
    return pages


def page_for(file: Path, root: Path) -> tuple[str | bytes, list[Path]]:
    """The page that shows `file`, and the files that it links to."""
    lesson = next((each for each in lessons(root) if each.folder == file.parent), None)
    if file.suffix.lower() in IMAGES:
        return file.read_bytes(), []
    if file.suffix.lower() != ".md":
        return file_page(file, root, lesson), []
    text, linked = relink(read_text(file), file, root)
    if lesson and file == lesson.readme:
        heading, _, body = text.lstrip().partition("\n")
        text = f"{heading}\n\n{view_bar(lesson, 'README.md')}\n\n{body}"
    if file == root / "docs" / "index.md":
        text = text.replace(LESSON_TABLE, lesson_table(root))
    return text, linked


def file_page(file: Path, root: Path, lesson: Lesson | None) -> str:
    bar = view_bar(lesson, f"{file.name}.md") if lesson else ""
    title = plain(file.relative_to(root).as_posix())
    return f"{CODE_PAGE}# {title}\n\n{bar}\n\n{file_listing(read_text(file), file.name)}\n"


def diff_page(before: Lesson, lesson: Lesson) -> str:
    old, new = source(before), source(lesson)
    hunks = compare(old, new)
    added, removed = count_changes(hunks)
    return (
        f"{CODE_PAGE}# What {lesson.id} adds: {plain(lesson.title)}\n\n"
        f"{view_bar(lesson, 'diff.md')}\n\n"
        f"Lines since [{before.id}](../{before.folder.name}/code.py.md): {added} added, "
        f"{removed} removed. In a terminal: `oneloop diff {lesson.id}`.\n\n"
        f"{diff_listing(hunks, old, new)}\n"
    )


def python_files(lesson: Lesson) -> list[Path]:
    return sorted(lesson.folder.glob("*.py"), key=lambda file: (file != lesson.code, file))


def views(lesson: Lesson) -> dict[str, str]:
    """A lesson's pages in reading order, each with its label."""
    labels = {"README.md": "Lesson"}
    if before := previous(lesson):
        labels["diff.md"] = f"Diff from {before.id}"
    return labels | {f"{file.name}.md": file.name for file in python_files(lesson)}


def view_bar(lesson: Lesson, current: str) -> str:
    links = [
        f"**{plain(label)}**" if page == current else f"[{plain(label)}]({page})"
        for page, label in views(lesson).items()
    ]
    return " ".join(links) + "\n{ .views }"


def lesson_table(root: Path) -> str:
    rows = ["| Lesson | Lines added | Lines in all |", "|---|--:|--:|"]
    for lesson in lessons(root):
        folder, (added, _, total) = lesson.folder.name, step_size(lesson)
        step = f"[+{added}]({folder}/diff.md)" if previous(lesson) else f"+{added}"
        title = f"[{lesson.id}: {plain(lesson.title)}]({folder}/README.md)"
        rows.append(f"| {title} | {step} | [{total}]({folder}/code.py.md) |")
    return "\n".join(rows)


def navigation(root: Path) -> list[dict[str, list[dict[str, str]]]]:
    """A section for each lesson, in the form of MkDocs's `nav`."""
    sections = []
    for lesson in lessons(root):
        title = f"{lesson.id}: {escape(lesson.title)}"
        labels = views(lesson) | {"README.md": title}
        pages = [{label: f"{lesson.folder.name}/{page}"} for page, label in labels.items()]
        sections.append({title: pages})
    return sections


def plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*_\[\]|{}]", r"\\\g<0>", escape(text, quote=False))
