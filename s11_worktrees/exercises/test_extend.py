"""s11, extended: list_worktrees."""

from oneloop.api import call

LIST = call("list_worktrees")


def create(name, **more):
    return call("create_worktree", name=name, **more)


def test_each_line_says_what_removal_would_lose(agent):
    agent.make_repository()
    agent.run(*map(create, "dcba"), call("keep_worktree", name="c"))
    agent.write(".worktrees/a/draft.txt", "half done")
    agent.git("commit", "--allow-empty", "-m", "Precious", folder=".worktrees/b")
    lines = agent.run(LIST).results[0].text.splitlines()
    states = ["uncommitted changes", "unmerged commits", "kept for review", "no unsaved work"]
    assert [line[0] for line in lines] == list("abcd")
    assert all(state in line for state, line in zip(states, lines, strict=True))


def test_it_names_the_task_and_skips_a_stray_folder(agent):
    agent.make_repository()
    agent.add_task("task_a")
    agent.add_task("task_b")
    agent.run(create("fix", task_id="task_a"))
    agent.write(".worktrees/stray/notes.txt", "not a worktree")
    text = agent.run(LIST).results[0].text
    assert text.startswith("fix") and "task_a" in text
    assert "task_b" not in text and "stray" not in text


def test_it_works_in_plan_mode_and_with_nothing_to_list(agent):
    run = agent.run(LIST, mode="plan")
    assert run.errors == [False] and "no worktrees" in run.results[0].text
