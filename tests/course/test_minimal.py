"""The rules that hold for every minimal.py."""

import ast
import json
import re
import sys

import pytest
from harness import AgentRunner, claim, complete

from oneloop.api import call
from oneloop.course import lessons
from oneloop.diff import previous, source, step_size

CHAIN = lessons(minimal=True)
every_step = pytest.mark.parametrize("lesson", CHAIN[1:], ids=lambda each: each.id)
PACKAGES = {"anthropic", "cronsim", "filelock", "pydantic", "yaml"}


def functions(lesson):
    nodes = ast.walk(ast.parse(source(lesson)))
    return {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}


def test_the_chain_goes_from_30_lines_to_750():
    assert [each.folder for each in CHAIN] == [each.folder for each in lessons()]
    assert step_size(CHAIN[0])[2] <= 30 and step_size(CHAIN[-1])[2] <= 750


@every_step
def test_a_step_is_small_and_drops_nothing(lesson):
    added, _, _ = step_size(lesson)
    assert added <= (100 if lesson.id in ("s02", "s12", "s17") else 70)
    assert functions(previous(lesson)).keys() <= functions(lesson).keys()


@every_step
def test_it_has_one_short_loop_and_imports_only_published_packages(lesson):
    loop = functions(lesson)["agent_loop"]
    assert loop.end_lineno - loop.lineno < 30
    imported = set(re.findall(r"(?m)^ *(?:import|from(?= \S+ import)) (\w+)", source(lesson)))
    assert imported - sys.stdlib_module_names <= PACKAGES


@pytest.mark.slow
@pytest.mark.parametrize("lesson", [CHAIN[0], CHAIN[-1]], ids=lambda each: each.id)
def test_it_runs_when_copied_alone(lesson, tmp_path):
    """Each lesson's demo also starts a copy afresh, in a scratch folder."""
    with AgentRunner(lesson, tmp_path, cold=True) as agent:
        agent.command.insert(1, "-I")  # so that nothing of the course is on its path
        run = agent.run(call("bash", command="echo $((6 * 7))"), "It works.")
    assert (run.stdout, run.results[0].text) == ("It works.\n", "42\n")


@pytest.fixture
def twins(tmp_path):
    """The last minimal.py and the last code.py, in one workspace."""
    with (
        AgentRunner(CHAIN[-1], tmp_path / "short") as short,
        AgentRunner(lessons()[-1], tmp_path / "sturdy") as sturdy,
    ):
        sturdy.workspace = short.workspace
        yield short, sturdy
        short.stack.close()  # or its servers would look like threads that the other has left


def store_everything(name):
    return [
        call("remember", note=f"NOTE OF {name}"),
        call("create_task", subject="Work", id=f"task_{name}"),
        call("create_worktree", name=name, task_id=f"task_{name}"),
        call("schedule_cron", cron="0 0 1 1 *", prompt=f"TICK OF {name}"),
    ]


def test_code_py_opens_or_never_sees_what_minimal_py_stored(twins):
    short, sturdy = twins
    short.make_repository()
    assert short.run(*store_everything("short")).errors == [False] * 4
    assert "No such conversation" in sturdy.run(args=["--continue"], status=1).stderr
    remove = call("remove_worktree", name="short")
    run = sturdy.run(claim("task_short"), complete("task_short"), remove, call("list_crons"))
    assert run.errors == [False] * 4 and "Warning" not in run.stderr
    assert "NOTE OF short" in run.requests[0].system and not run.ever_sent("TICK")
    assert (short.workspace / ".agent").stat().st_mode & 0o777 == 0o700


def test_minimal_py_damages_nothing_that_code_py_stored(twins):
    short, sturdy = twins
    short.make_repository()
    sturdy.run(*store_everything("sturdy"))
    task = sturdy.task("task_sturdy") | {"description": "DETAIL", "due": "Friday"}
    sturdy.write(".tasks/task_sturdy.json", json.dumps(task))
    state = [path for path in (short.workspace / ".agent").rglob("*") if path.is_file()]
    before = {path: path.read_bytes() for path in state}
    run = short.run(*store_everything("short"), claim("task_sturdy"), complete("task_sturdy"))
    short.run(args=["--continue"])
    assert run.errors == [False] * 6
    assert all(path.read_bytes().startswith(old) for path, old in before.items())
    assert sturdy.task("task_sturdy") == task | {"status": "completed", "owner": "lead"}
