"""The site's pages, made from the lesson folders and docs/."""

import re
from itertools import pairwise
from pathlib import Path

from oneloop.course import CourseError, Lesson, lessons, read_text
from oneloop.diff import previous
from oneloop.site.diffs import compare_page, diff_data, diff_page
from oneloop.site.exercises import INVITATION, exercises_page, has_exercises
from oneloop.site.history import authors, blame_page, loop_page
from oneloop.site.links import IMAGES, relink, site_path
from oneloop.site.listing import file_listing
from oneloop.site.markup import CODE_PAGE, compact, full_title, plain
from oneloop.site.outline import by_part, course_map
from oneloop.site.recordings import recordings
from oneloop.site.reference import reference_page
from oneloop.site.trace import player, trace_of

COURSE_MAP, MINIMAL_AGENT = "<!-- course map -->", "<!-- minimal.py -->"
Section = dict[str, list[dict[str, str]]]


def build_pages(root: Path) -> dict[str, str | bytes]:
    """Every page, picture and data file, by its path among the site's sources."""
    course = lessons(root)
    pages: dict[str, str | bytes] = {**course_pages(course)}
    waiting = sorted(root.glob("docs/**/*.md"))
    for lesson in course:
        if not lesson.readme.exists():
            raise CourseError(f"{lesson.folder.name} has no README.md to make its page from.")
        waiting += [lesson.readme, *_chapters(lesson), *python_files(lesson)]
        if before := previous(lesson):
            bar = view_bar(lesson, "diff.md")
            pages[f"{lesson.folder.name}/diff.md"] = diff_page(before, lesson, bar)
        if has_exercises(lesson):
            page, linked = exercises_page(lesson, view_bar(lesson, "exercises.md"))
            pages[f"{lesson.folder.name}/exercises.md"] = page
            waiting += linked
    while waiting:  # Whatever a page links to becomes a page too.
        file = waiting.pop(0)
        if (path := site_path(file, root)) not in pages:
            pages[path], linked = page_for(file, root)
            waiting += linked
    return pages


def course_pages(course: list[Lesson]) -> dict[str, str]:
    """What is made from all the lessons together."""
    written = authors(course)
    return diff_data(course) | {
        "compare.md": compare_page(course),
        "who-added.md": blame_page(written),
        "loop.md": loop_page(written),
        "tools.md": reference_page(course),
    }


def build_traces(root: Path) -> dict[str, str]:
    """The players' data. This runs every demo that has changed since the last build."""
    return {
        f"data/{lesson.id}-trace.json": compact(trace_of(recording))
        for lesson, recording in recordings(lessons(root)).items()
    }


def page_for(file: Path, root: Path) -> tuple[str | bytes, list[Path]]:
    """The page that shows `file`, and the files that it links to."""
    lesson = next((each for each in lessons(root) if each.folder == file.parent), None)
    if file.suffix.lower() in IMAGES:
        return file.read_bytes(), []
    if file.suffix.lower() != ".md":
        return file_page(file, root, lesson), []
    text = read_text(file)
    if lesson and file == lesson.readme:
        return lesson_page(lesson, text, root)
    text, linked = relink(text, file, root)
    if lesson:
        return _with_bar(text, lesson, file.name), linked
    return (home_page(text, lessons(root)) if file == root / "docs" / "index.md" else text), linked


def home_page(text: str, course: list[Lesson]) -> str:
    if MINIMAL_AGENT in text:
        code = read_text(course[0].folder / "minimal.py").rstrip()
        text = text.replace(MINIMAL_AGENT, f"```python\n{code}\n```")
    short_chain = [Lesson(each.folder, minimal=True) for each in course]
    whole = all(each.code.exists() for each in short_chain)
    return text.replace(COURSE_MAP, course_map(short_chain if whole else course))


def lesson_page(lesson: Lesson, text: str, root: Path) -> tuple[str, list[Path]]:
    if (lesson.folder / "demo.yaml").exists():
        text = after_section(text, "Run it", player(lesson))
    text, linked = relink(text, lesson.readme, root)
    if has_exercises(lesson):
        text = re.sub(r"(?im)^## +Exercises *\n", rf"\g<0>\n{INVITATION}", text, count=1)
    return _with_bar(text, lesson, "README.md"), linked


def _with_bar(text: str, lesson: Lesson, current: str) -> str:
    heading, _, body = text.lstrip().partition("\n")
    return f"{heading}\n\n{view_bar(lesson, current)}\n\n{body}"


def _chapters(lesson: Lesson) -> list[Path]:
    """A lesson's further pages: those beside its README that it links to, in that order."""
    names = dict.fromkeys(re.findall(r"\]\(([\w-]+\.md)\)", read_text(lesson.readme)))
    return [lesson.folder / name for name in names if (lesson.folder / name).is_file()]


def _title_of(page: Path) -> str:
    return read_text(page).lstrip().partition("\n")[0].removeprefix("#").strip()


def after_section(text: str, title: str, addition: str) -> str:
    """Add to the end of a section, or of the text if it has no such section."""
    headings = re.finditer(r"^(`{3,}).*?^\1|^## +([^\n]*)", text, flags=re.MULTILINE | re.DOTALL)
    found = [each for each in headings if each[2]]  # A heading inside a fence is only an example.
    ends = (b.start() for a, b in pairwise(found) if a[2].strip().lower() == title.lower())
    end = next(ends, len(text))
    return f"{text[:end]}\n\n{addition}{text[end:]}"


def file_page(file: Path, root: Path, lesson: Lesson | None) -> str:
    bar = view_bar(lesson, f"{file.name}.md") if lesson else ""
    title = plain(file.relative_to(root).as_posix())
    return f"{CODE_PAGE}# {title}\n\n{bar}\n\n{file_listing(read_text(file), file.name)}\n"


def python_files(lesson: Lesson) -> list[Path]:
    agents = {"minimal.py": 0, "code.py": 1}
    return sorted(lesson.folder.glob("*.py"), key=lambda file: (agents.get(file.name, 2), file))


def views(lesson: Lesson) -> dict[str, str]:
    """A lesson's pages in reading order, each with its label."""
    labels = {"README.md": "Lesson"}
    labels |= {page.name: _title_of(page) for page in _chapters(lesson)}
    if before := previous(lesson):
        labels["diff.md"] = f"Diff from {before.id}"
    if has_exercises(lesson):
        labels["exercises.md"] = "Exercises"
    return labels | {f"{file.name}.md": file.name for file in python_files(lesson)}


def view_bar(lesson: Lesson, current: str) -> str:
    links = [
        f"**{plain(label)}**" if page == current else f"[{plain(label)}]({page})"
        for page, label in views(lesson).items()
    ]
    return " ".join(links) + "\n{ .views }"


def navigation(root: Path) -> list[dict[str, list[Section]]]:
    """A section for each part, and in it one for each lesson, in the form of MkDocs's `nav`."""
    return [
        {f"{number}. {part.title}": [lesson_section(lesson) for lesson in members]}
        for number, (part, members) in enumerate(by_part(lessons(root)).items(), start=1)
    ]


def lesson_section(lesson: Lesson) -> Section:
    labels = views(lesson) | {"README.md": full_title(lesson)}
    pages = [{label: f"{lesson.folder.name}/{page}"} for page, label in labels.items()]
    return {full_title(lesson): pages}
