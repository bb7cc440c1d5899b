"""s10, extended: a task can be deleted, if that strands nobody."""

from oneloop.api import call


def delete(task_id):
    return call("delete_task", task_id=task_id)


def board(agent):
    return sorted(path.stem for path in agent.workspace.glob(".tasks/*.json"))


def test_a_pending_or_completed_task_goes_with_no_question(agent):
    agent.add_task("task_a", status="completed")
    agent.add_task("task_b", status="completed", blockedBy=["task_a"])
    agent.add_task("task_c")
    assert agent.run(delete("task_a"), delete("task_c"), mode="default").errors == [False] * 2
    assert board(agent) == ["task_b"]


def test_a_task_in_progress_stays(agent):
    before = agent.add_task("task_a", status="in_progress", owner="grace")
    run = agent.run(delete("task_a"))
    assert run.errors == [True] and "grace" in run.results[0].text
    assert agent.task("task_a") == before


def test_a_blocker_stays_until_the_tasks_behind_it_are_gone(agent):
    agent.add_task("task_a", status="completed")
    agent.add_task("task_b", blockedBy=["task_a"])
    run = agent.run(delete("task_a"), delete("task_b"), delete("task_a"))
    assert run.errors == [True, False, False] and "task_b" in run.results[0].text
    assert board(agent) == []


def test_an_unknown_id_is_named_and_an_id_is_never_a_path(agent):
    outside = agent.write("x.json", {"id": "task_x", "subject": "Not on the board"})
    run = agent.run(delete("task_gone"), delete("../x"))
    assert run.errors == [True, True] and "task_gone" in run.results[0].text
    assert outside.exists()
