"""s14: a worktree is not removed while a job runs in it."""

import re
import shlex

import pytest
from harness import claim, complete

from oneloop.api import call

CREATE = call("create_worktree", name="fix", task_id="task_a")
REMOVE = call("remove_worktree", name="fix")


@pytest.fixture
def job(agent):
    """A call that runs until `go` appears in the main folder, which is a repository with a task."""
    agent.make_repository()
    agent.add_task("task_a")
    wait = f"until test -e {shlex.quote(str(agent.workspace / 'go'))}; do sleep 0.01; done"
    return call("bash", command=wait, run_in_background=True)


def let_it_end(agent):
    return lambda request: agent.write("go", "") and "Waiting."


def test_a_running_job_is_named_and_keeps_its_worktree_until_it_ends(agent, workspace, job):
    start = CREATE + claim("task_a") + job + complete("task_a")
    run = agent.run(start, REMOVE, let_it_end(agent), REMOVE)
    assert run.errors == [False] * 4 + [True, False] and not (workspace / ".worktrees/fix").exists()
    assert re.search(r"bg_\w+", run.results[2].text)[0] in run.results[4].text


@pytest.mark.slow
def test_a_teammates_job_keeps_the_worktree_too(agent, workspace, job):
    hire = call("spawn_teammate", name="ada", prompt="ADA", require_plan=False)
    ada = [claim("task_a") + job + complete("task_a"), "IT RUNS"]
    run = agent.run(
        CREATE + hire, REMOVE.but(after=["IT RUNS"]), let_it_end(agent), scripts={"ADA": ada}
    )
    assert run.errors == [False, False, True] and (workspace / ".worktrees/fix").exists()


@pytest.mark.slow
def test_a_job_in_the_main_folder_keeps_no_worktree(agent, job):
    assert agent.run(CREATE + job, REMOVE, let_it_end(agent)).errors == [False] * 3
