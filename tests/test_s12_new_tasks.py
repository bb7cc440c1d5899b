"""s12: whoever creates a task can say where it is done, and by whom, before it is taken."""

import re
import threading

import pytest
from harness import PATIENCE, complete, wait_until

from oneloop.api import call

CREATE = call("create_task", subject="Fix it", id="task_a")


def spawn(name):
    return call("spawn_teammate", name=name, prompt=name.upper(), require_plan=False)


def worker(has_a_task):
    """A teammate's script. For each task that it is given, it makes a file of that name."""

    def work(request):
        task_id = re.search(r"task_[ab]\b", request.new_text)[0]
        has_a_task.set()
        return call("bash", command=f"touch {task_id}") + complete(task_id)

    return ["IDLE", work, "Finished.", work]


def test_a_new_task_waits_for_the_worktree_of_the_next_reply(agent, workspace):
    agent.make_repository()
    has_a_task = threading.Event()

    def once_she_has_read_the_board(request):
        agent.add_task("task_b")  # tasks go in order, so to take this one she must pass task_a
        assert has_a_task.wait(PATIENCE)
        return call("create_worktree", name="fix", task_id="task_a")

    lead = [spawn("ada"), CREATE.but(after=["IDLE"]), once_she_has_read_the_board]
    run = agent.run(*lead, scripts={"ADA": worker(has_a_task)})
    assert not (workspace / "task_a").exists() and (workspace / ".worktrees/fix/task_a").exists()
    assert run.errors == [False] * 3


@pytest.mark.slow
def test_a_new_task_is_taken_once_its_creator_has_ended_the_turn(agent):
    agent.run(spawn("ada"), CREATE.but(after=["IDLE"]), scripts={"ADA": worker(threading.Event())})
    assert agent.task("task_a")["status"] == "completed"


@pytest.mark.slow
def test_a_new_task_is_taken_while_its_creator_works_on(agent):
    def still_at_work(request):
        wait_until(lambda: agent.task("task_a")["status"] == "completed", "her to do the task")
        return "She was quicker."

    lead = [spawn("ada"), CREATE.but(after=["IDLE"]), call("list_tasks"), still_at_work]
    agent.run(*lead, scripts={"ADA": worker(threading.Event())})
    assert agent.task("task_a")["owner"] == "ada"


def test_a_task_that_names_its_owner_is_left_for_that_teammate(agent):
    ada_has_a_task = threading.Event()
    for_bob = call("create_task", subject="Fix it", id="task_a", owner="bob")
    for_anyone = call("create_task", subject="Test it", id="task_b")
    busy = [lambda request: ada_has_a_task.wait(PATIENCE) and "IDLE"]
    scripts = {"ADA": worker(ada_has_a_task), "BOB": busy + worker(threading.Event())[1:]}
    run = agent.run(spawn("ada") + spawn("bob") + for_bob + for_anyone, scripts=scripts)
    assert run.errors == [False] * 4
    assert agent.task("task_a").items() >= {"status": "completed", "owner": "bob"}.items()
    assert agent.task("task_b")["owner"] == "ada"
