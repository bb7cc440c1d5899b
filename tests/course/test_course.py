"""The rules that hold for every lesson's code.py, and for running its tests."""

import ast
import itertools
import re
import subprocess
import sys
import threading
import tomllib

import pytest
from harness import AgentRunner

from oneloop.api import call
from oneloop.course import ROOT, lessons

every_lesson = pytest.mark.parametrize("lesson", lessons(), ids=lambda each: each.id)
# A real cold start takes seconds, so the lessons between the first and the last wait for CI.
FIRST, *BETWEEN, LAST = lessons()
ENDS_QUICK = [FIRST, *(pytest.param(each, marks=pytest.mark.slow) for each in BETWEEN), LAST]
PACKAGE_OF = {"dotenv": "python-dotenv", "yaml": "pyyaml", "PIL": "pillow"}
PACKAGE_OF |= {"tree_sitter": "tree-sitter", "tree_sitter_bash": "tree-sitter-bash"}
COMES_WITH = {
    "anyio": "mcp",
    "httpx2": "anthropic",
    "markdown_it": "rich",
    "pydantic_core": "pydantic",
}
# Names that a lesson replaces on purpose.
REPLACED = {"s02": {"BASH"}, "s17": {"_EXITS"}}


def source(lesson):
    return lesson.code.read_text(encoding="utf-8")


def top_level_names(lesson):
    for node in ast.parse(source(lesson)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            if "overload" not in map(ast.unparse, node.decorator_list):
                yield node.name
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            yield node.targets[0].id


def definitions(lesson):
    """The top-level functions and classes. An overload only gives a type to the one after it."""
    kinds = ast.FunctionDef | ast.ClassDef
    found = [node for node in ast.parse(source(lesson)).body if isinstance(node, kinds)]
    return [each for each in found if "overload" not in map(ast.unparse, each.decorator_list)]


def sections(lesson):
    return re.findall(r"(?m)^# ── (.+?) ─", source(lesson))


def functions(lesson):
    return [n for n in ast.walk(ast.parse(source(lesson))) if isinstance(n, ast.FunctionDef)]


@every_lesson
def test_the_header_lists_exactly_the_packages_that_are_imported(lesson):
    header = re.match(r"# /// script\n(.*?)# ///\n", source(lesson), re.DOTALL)[1]
    listed = tomllib.loads(re.sub(r"(?m)^# ?", "", header))["dependencies"]
    imported = set(re.findall(r"(?m)^ *(?:import|from(?= \S+ import)) (\w+)", source(lesson)))
    outside = imported - sys.stdlib_module_names
    assert {(PACKAGE_OF | COMES_WITH).get(name, name) for name in outside} == set(listed)
    pinned = (ROOT / "requirements.txt").read_text().lower()
    assert all(f"{name}==" in pinned for name in listed)


@pytest.mark.parametrize("lesson", ENDS_QUICK, ids=lambda each: each.id)
def test_it_runs_when_copied_alone(lesson, tmp_path):
    with AgentRunner(lesson, tmp_path, cold=True) as agent:
        agent.command.insert(1, "-I")  # so that nothing of the course is on its path
        run = agent.start(call("bash", command="echo $((6 * 7))"), "It works.").finish()
    assert (run.status, run.stdout, run.results[0].text) == (0, "It works.\n", "42\n")


@every_lesson
def test_importing_it_does_nothing(lesson, tmp_path, capsys):
    threads = threading.enumerate()
    with AgentRunner(lesson, tmp_path) as agent, agent.module():
        assert threading.enumerate() == threads and not list(agent.workspace.iterdir())
    assert capsys.readouterr() == ("", "")
    assert "chdir" not in source(lesson)


@pytest.mark.parametrize(("old", "new"), list(itertools.pairwise(lessons())), ids=lambda x: x.id)
def test_nothing_is_dropped_or_reshuffled(old, new):
    """A step may rewrite a function. That it still works is shown by the earlier lessons' tests."""
    kept = [name for name in top_level_names(old) if name not in REPLACED.get(new.id, ())]
    assert [name for name in top_level_names(new) if name in kept] == kept
    assert [title for title in sections(new) if title in sections(old)] == sections(old)


@every_lesson
def test_the_loop_comes_first_and_the_plumbing_last(lesson):
    assert definitions(lesson)[0].name == "agent_loop"
    titles = sections(lesson)
    assert titles.index("Running commands") > titles.index("The command line")
    assert "Earlier names" not in titles[:-1]


@every_lesson
def test_every_definition_says_what_it_does(lesson):
    bare = [each.name for each in definitions(lesson) if not ast.get_docstring(each)]
    assert bare == []


@every_lesson
def test_there_is_one_short_loop_with_its_write_back(lesson):
    (loop,) = [each for each in functions(lesson) if each.name == "agent_loop"]
    assert "# the write-back" in ast.get_source_segment(source(lesson), loop)
    assert [each.name for each in functions(lesson) if each.end_lineno - each.lineno >= 30] == []


@every_lesson
def test_it_has_tests_of_its_own(lesson):
    assert (ROOT / "tests" / f"test_{lesson.folder.name}.py").is_file()


def run_pytest(folder, *arguments):
    command = [sys.executable, "-P", "-m", "pytest", "-q", *arguments]
    return subprocess.run(command, cwd=ROOT / folder, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "arguments"),
    [
        ("s01_agent_loop", ["../tests/test_s01_agent_loop.py"]),
        ("s01_agent_loop", []),
        (".", ["s01_agent_loop/"]),
    ],
)
def test_pytest_works_on_and_inside_a_lesson_folder(folder, arguments):
    assert "2 passed" in run_pytest(folder, *arguments, "-k", "in_words").stdout  # both chains


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "arguments"), [("s01_agent_loop", []), (".", ["s01_agent_loop"])]
)
def test_a_lesson_folder_takes_our_own_options(folder, arguments):
    done = run_pytest(folder, *arguments, "--chain", "minimal", "-k", "in_words")
    assert "1 passed" in done.stdout, done.stderr


def test_pytest_on_an_exercises_tests_names_the_command_for_them():
    done = run_pytest(".", "s05_todos/exercises/test_extend.py")
    assert done.returncode and "oneloop check s05 extend" in done.stderr
