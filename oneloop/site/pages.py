"""The site's pages, made from the lesson folders and docs/."""

import os
import re
import shlex
from itertools import pairwise
from pathlib import Path

from oneloop.course import CourseError, Elective, Lesson, electives, lessons, read_text
from oneloop.diff import previous
from oneloop.site.diffs import compare_page, diff_data, diff_page, minimal_diff_page
from oneloop.site.exercises import INVITATION, exercises_page, has_exercises
from oneloop.site.history import authors, blame_page, loop_page
from oneloop.site.links import IMAGES, relink, site_path
from oneloop.site.listing import file_listing
from oneloop.site.markup import CODE_PAGE, plain
from oneloop.site.menu import Section as Section
from oneloop.site.menu import chapters, python_files, view_bar, view_of, views
from oneloop.site.menu import lesson_section as lesson_section
from oneloop.site.menu import navigation as navigation
from oneloop.site.outline import course_map
from oneloop.site.reference import reference_page
from oneloop.site.trace import elective_player, player, trace_files

COURSE_MAP, MINIMAL_AGENT = "<!-- course map -->", "<!-- minimal.py -->"
_GIT_CLONE = "<!-- git clone -->"
# Pages that were merged into others, and the section that each became.
MOVED = {
    "endpoints.md": "real-model.md#other-endpoints",
    "your-own-agent.md": "exercises.md#your-own-agent-in-any-language",
    "reliability.md": "performance.md#reliability",
}
# Anchors of theirs that mean something else on the new page.
_CLASHES = {"reliability.md": ["method"]}


def build_pages(root: Path) -> dict[str, str | bytes]:
    """Every page, picture and data file, by its path among the site's sources."""
    course = lessons(root)
    pages: dict[str, str | bytes] = {**course_pages(course)}
    pages |= {old: _moved_page(old) for old in MOVED}
    waiting = sorted(root.glob("docs/**/*.md"))
    for lesson in [*course, *electives(root)]:
        if not lesson.readme.exists():
            raise CourseError(f"{lesson.folder.name} has no README.md to make its page from.")
        waiting += [lesson.readme, *chapters(lesson), *python_files(lesson)]
    for lesson in course:
        pages |= _diff_pages(lesson)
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


def _diff_pages(lesson: Lesson) -> dict[str, str]:
    before = previous(lesson)
    makers = {"diff-minimal.md": minimal_diff_page, "diff.md": diff_page}
    return {
        f"{lesson.folder.name}/{view}": make(before, lesson, view_bar(lesson, view))
        for view, make in makers.items()
        if before and view in views(lesson)
    }


def _moved_page(old: str) -> str:
    """Its link is there for the strict build to check."""
    target, _, section = MOVED[old].partition("#")
    return (
        f"---\ntemplate: moved.html\ntarget: {target}\nsection: {section}\n"
        f"clashes: {_CLASHES.get(old, [])}\nsearch: {{exclude: true}}\n---\n\n"
        f"This page has [moved]({MOVED[old]}).\n"
    )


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
    return trace_files(root)


def page_for(file: Path, root: Path) -> tuple[str | bytes, list[Path]]:
    """The page that shows `file`, and the files that it links to."""
    lesson = _owner(file, root)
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


def _owner(file: Path, root: Path) -> Lesson | None:
    """The elective or lesson whose bar the page of `file` gets."""
    for elective in electives(root):
        if file == elective.extension or file.parent == elective.folder:
            return elective
    return next((each for each in lessons(root) if each.folder == file.parent), None)


def home_page(text: str, course: list[Lesson]) -> str:
    text = text.replace(_GIT_CLONE, _how_to_clone(os.environ.get("ONELOOP_REPOSITORY", "")))
    if MINIMAL_AGENT in text:
        code = read_text(course[0].folder / "minimal.py").rstrip()
        text = text.replace(MINIMAL_AGENT, f"```python\n{code}\n```")
    short_chain = [Lesson(each.folder, minimal=True) for each in course]
    whole = all(each.code.exists() for each in short_chain)
    further = electives(course[0].folder.parent)
    return text.replace(COURSE_MAP, course_map(short_chain if whole else course, further))


def _how_to_clone(address: str) -> str:
    """Only whoever publishes the site knows where its repository is."""
    if not address:
        return "Get a copy of the repository that this site was built from."
    clone = f"git clone {shlex.quote(address)} one-loop"
    return f"Get the repository:\n\n```sh\n{clone}\ncd one-loop\n```"


def lesson_page(lesson: Lesson, text: str, root: Path) -> tuple[str, list[Path]]:
    if (lesson.folder / "demo.yaml").exists():
        demo = elective_player(lesson.folder) if isinstance(lesson, Elective) else player(lesson)
        text = after_section(text, "Run it", demo)
    text, linked = relink(text, lesson.readme, root)
    if has_exercises(lesson):
        text = re.sub(r"(?im)^## +Exercises *\n", rf"\g<0>\n{INVITATION}", text, count=1)
    return _with_bar(text, lesson, "README.md"), linked


def _with_bar(text: str, lesson: Lesson, current: str) -> str:
    heading, _, body = text.lstrip().partition("\n")
    return f"{heading}\n\n{view_bar(lesson, current)}\n\n{body}"


def after_section(text: str, title: str, addition: str) -> str:
    """Add to the end of a section, or of the text if it has no such section."""
    headings = re.finditer(r"^(`{3,}).*?^\1|^## +([^\n]*)", text, flags=re.MULTILINE | re.DOTALL)
    found = [each for each in headings if each[2]]  # A heading inside a fence is only an example.
    ends = (b.start() for a, b in pairwise(found) if a[2].strip().lower() == title.lower())
    end = next(ends, len(text))
    return f"{text[:end]}\n\n{addition}{text[end:]}"


def file_page(file: Path, root: Path, lesson: Lesson | None) -> str:
    bar = view_bar(lesson, view_of(file, lesson)) if lesson else ""
    title = plain(file.relative_to(root).as_posix()).replace("/", "/<wbr>")
    return f"{CODE_PAGE}# {title}\n\n{bar}\n\n{file_listing(read_text(file), file.name)}\n"
