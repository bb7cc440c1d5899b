"""The site: its pages on a tiny course, then a strict build of the real one."""

import re
import subprocess
import sys
from html import unescape

import pytest

from oneloop.course import ROOT, CourseError, lessons
from oneloop.site.history import authors
from oneloop.site.listing import highlighted_lines
from oneloop.site.outline import by_part
from oneloop.site.pages import build_pages, navigation

FIRST = 'def loop():\n    """One.\n\n    Two.\n\n\n\n    Three.\n    """\n    return 1\n'
SECOND = FIRST.replace("Three.", "return <script>alert(1)</script>\n    ```")


@pytest.fixture
def course(tmp_path):
    files = {
        "README.md": "# Course\n",
        ".env.example": "KEY=\n",
        "docs/index.md": "# Home\n\n<!-- minimal.py -->\n\n<!-- course map -->\n",
        "docs/keys.md": "# Keys\n\nSee [tools](../s02_tools/README.md).\n",
        "docs/a.jinja": "{{ a }}\n",
        "s01_loop/code.py": FIRST,
        "s01_loop/minimal.py": "print(1)\n",
        "s01_loop/loop.svg": "<svg/>",
        "s01_loop/demo.yaml": "task: Count\n",
        "s01_loop/README.md": "# s01: The loop\n",
        "s02_tools/code.py": SECOND,
        "s02_tools/README.md": "# s02: Tools | <more>\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def lesson_page(course, text):
    (course / "s01_loop" / "README.md").write_text(f"# s01: The loop\n\n{text}\n")
    return build_pages(course)["s01_loop/README.md"]


def rows(page, kind):
    """The text in each cell of each row of a listing."""
    found = re.findall(rf'<div class="{kind}"[^>]*>(.*)</div>', page)
    cells = [re.split(r'<span class="(?:number|sign)">|<code>', row)[1:] for row in found]
    return [[unescape(re.sub(r"<.*?>", "", cell)) for cell in row] for row in cells]


def test_each_lesson_has_its_text_its_files_and_its_diff_in_the_navigation(course):
    pages = build_pages(course)
    [part] = navigation(course)
    sections = [section for entry in part["1. The core"] for section in entry.values()]
    listed = [path for section in sections for item in section for path in item.values()]
    assert listed == [
        *["s01_loop/README.md", "s01_loop/minimal.py.md", "s01_loop/code.py.md"],
        *["s02_tools/README.md", "s02_tools/diff.md", "s02_tools/code.py.md"],
    ]
    assert set(listed) <= set(pages)


def test_an_elective_has_its_lesson_and_its_source_in_the_navigation(course):
    extensions = course / "s17_full_agent/extensions"
    (extensions / "web").mkdir(parents=True)
    (extensions / "web/README.md").write_text("# web: Fetching\n")
    (extensions / "web.py").write_text("x = 1\n")
    lesson, source = (
        "s17_full_agent/extensions/web/README.md",
        "s17_full_agent/extensions/web.py.md",
    )
    section = {"web: Fetching": [{"web: Fetching": lesson}, {"web.py": source}]}
    assert navigation(course)[-1] == {"Electives": [section]}
    pages = build_pages(course)
    assert "**Lesson** [web.py](../web.py.md)" in pages[lesson]
    assert "[Lesson](web/README.md) **web.py**" in pages[source]


def test_the_home_page_gives_the_repository_only_if_it_is_known(course, monkeypatch):
    (course / "docs/index.md").write_text("# Home\n\n<!-- git clone -->\n")
    monkeypatch.setenv("ONELOOP_REPOSITORY", "https://git.example/a b.git")
    assert "git clone 'https://git.example/a b.git' one-loop\n" in build_pages(course)["index.md"]
    monkeypatch.delenv("ONELOOP_REPOSITORY")
    home = build_pages(course)["index.md"]
    assert "git clone" not in home
    assert "Get a copy of the repository" in home


def test_pages_that_a_lesson_links_to_are_its_chapters_in_that_order(course):
    for name in ("one", "two"):
        (course / "s01_loop" / f"{name}.md").write_text(f"# Chapter {name}\n")
    page = lesson_page(course, "Read [this](two.md), then [that](one.md).")
    assert "[Chapter two](two.md) [Chapter one](one.md)" in page
    assert "[Lesson](README.md) **Chapter two**" in build_pages(course)["s01_loop/two.md"]
    assert "s01_loop/one.md" in str(navigation(course))


def test_the_home_page_measures_the_short_chain_once_every_lesson_has_one(course):
    (course / "s02_tools" / "minimal.py").write_text("print(1)\n" * 8)
    assert re.findall(r'"count">(.*?)<', build_pages(course)["index.md"]) == ["+1", "+7"]


def test_the_home_page_lists_the_lessons_that_exist(course):
    home = build_pages(course)["index.md"]
    steps = re.findall(r'<a class="step" href="(.*?)">(.*?)</a>', home)
    assert [(href, re.sub("<.*?>", "", text)) for href, text in steps] == [
        ("s01_loop/", "s01 The loop +10"),
        ("s02_tools/", "s02 Tools | &lt;more&gt; +2"),
    ]
    assert "```python\nprint(1)\n```" in home


def test_a_diff_has_both_line_numbers_and_shows_code_as_text(course):
    page = build_pages(course)["s02_tools/diff.md"]
    assert rows(page, "row removed") == [["8", "", "-", "    Three."]]
    assert rows(page, "row added")[0] == ["", "8", "+", "    return <script>alert(1)</script>"]
    assert rows(page, "row")[-1] == ["10", "11", " ", "    return 1"]
    assert '<div class="hunk">loop</div>' in page
    assert "<script>" not in page


def test_a_hunk_that_begins_inside_a_string_is_highlighted_as_one(course):
    page = build_pages(course)["s02_tools/diff.md"]
    assert page.count('<span class="k">return</span>') == 1


def test_a_file_page_holds_the_whole_file(course):
    page = build_pages(course)["s02_tools/code.py.md"]
    assert [code for _, code in rows(page, "row")] == SECOND.splitlines()


@pytest.mark.parametrize(
    ("written", "on_site", "page"),
    [
        ("[`code.py`](code.py#L3)", "[`code.py`](code.py.md#L3)", "s01_loop/code.py.md"),
        ("[demo]: demo.yaml", "[demo]: demo.yaml.md", "s01_loop/demo.yaml.md"),
        ("![Loop](./loop.svg)", "![Loop](loop.svg)", "s01_loop/loop.svg"),
        ("[next](../s02_tools/)", "[next](../s02_tools/README.md)", "s02_tools/README.md"),
        ("[keys](../docs/keys.md#keys)", "[keys](../keys.md#keys)", "keys.md"),
        ("[a](../docs/a.jinja)", "[a](../docs/a.jinja.md)", "docs/a.jinja.md"),
        ("[home](../README.md)", "[home](../index.md)", "index.md"),
        ("[env](../.env.example)", "[env](../dot-env.example.md)", "dot-env.example.md"),
    ],
)
def test_a_link_that_works_in_the_repository_works_on_the_site(course, written, on_site, page):
    assert on_site in lesson_page(course, written)
    assert page in build_pages(course)


@pytest.mark.parametrize(
    "text",
    [
        "`run[0](code.py)`",
        "```python\n\nrun[0](code.py)\n\n```",
        "[elsewhere](https://example.com/code.py)",
        "[missing](gone.py)",
    ],
)
def test_code_and_other_links_are_left_alone(course, text):
    assert f"{text} \n[c](code.py.md)" in lesson_page(course, f"{text} \n[c](code.py)")


def test_a_docs_page_can_link_to_a_lesson(course):
    assert "[tools](s02_tools/README.md)" in build_pages(course)["keys.md"]


def test_a_lesson_without_its_text_is_named(course):
    (course / "s02_tools" / "README.md").unlink()
    with pytest.raises(CourseError, match=r"s02_tools has no README\.md"):
        build_pages(course)


def test_the_real_course_has_four_parts():
    parts = [[each.number for each in members] for members in by_part(lessons()).values()]
    assert [(part[0], part[-1]) for part in parts] == [(1, 4), (5, 9), (10, 12), (13, 17)]


def test_a_line_belongs_to_the_lesson_that_wrote_it_even_after_a_move(course):
    moved = "first = 'a line that is long enough'\n"
    (course / "s01_loop/code.py").write_text(f"{moved}a = 1\nb = 2\nc = 3\n")
    (course / "s02_tools/code.py").write_text(f"a = 1\nb = 20\nc = 3\n{moved}d = 4\n")
    written = authors(lessons(course))
    assert [each.id for each in written[max(written)]] == ["s01", "s02", "s01", "s01", "s02"]


def test_a_function_inside_a_string_is_highlighted_as_a_string():
    lines = highlighted_lines('x = """\n\n\ndef no():\n"""\n\n\ndef yes(): ...\n', "code.py")
    assert [number for number, line in enumerate(lines, 1) if 'class="k"' in line] == [8]


def test_the_player_follows_the_section_that_runs_the_demo(course):
    page = lesson_page(course, "## Run it\n\n```\n## Output\n```\n\n## Where it breaks\n")
    assert page.index("## Output") < page.index('class="player"') < page.index("## Where it")


def test_exercises_get_a_page_that_the_lesson_links_to(course):
    (course / "s01_loop/exercises").mkdir()
    (course / "s01_loop/exercises/fix.yaml").write_text(
        "{title: Off by one, task: 'See [it](code.py).', hints: [Count.], why: It was two., "
        "fails: test_x, starter: [{old: return 1, new: return 2}]}"
    )
    assert "## Exercises\n\n[The exercises" in lesson_page(course, "## Exercises\n\nThree.")
    page = build_pages(course)["s01_loop/exercises.md"]
    assert "See [it](code.py.md).\n\n```sh\noneloop exercise s01 fix\n" in page
    assert rows(page, "row removed") == [["10", "", "-", "    return 2"]]


@pytest.mark.slow
def test_the_real_site_builds_strictly_and_loads_nothing_from_another_host(tmp_path, monkeypatch):
    monkeypatch.delenv("ONELOOP_SITE_URL", raising=False)  # or each page has a canonical link
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for lesson in lessons()[1:]:
        assert "row added" in (tmp_path / lesson.folder.name / "diff" / "index.html").read_text()
    outside = re.compile(r'<(?:script|link|img|iframe)\b[^>]*(?:src|href)="(?:https?:)?//')
    assert [page for page in tmp_path.rglob("*.html") if outside.search(page.read_text())] == []
