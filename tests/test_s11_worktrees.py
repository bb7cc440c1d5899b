"""s11: real git worktrees, bound to tasks."""

import re
import shutil

import pytest
from harness import claim, complete

from oneloop.api import call

CREATE = call("create_worktree", name="fix", task_id="task_a")
REMOVE = call("remove_worktree", name="fix")
DISCARD = call("remove_worktree", name="fix", discard_changes=True)
WRITE = call("write_file", path="new.txt", content="needle")


@pytest.fixture
def tree(agent):
    """Where the worktree will be, in a repository with one commit and one task."""
    agent.write("app.py", "old\n")
    agent.make_repository()
    agent.add_task("task_a")
    agent.write(".tasks/.gitignore", "*")
    return agent.workspace / ".worktrees" / "fix"


def commit_in(agent, tree):
    agent.git("commit", "--allow-empty", "-m", "Precious", folder=tree)
    return agent.git("rev-parse", "HEAD", folder=tree)


@pytest.mark.core
def test_a_claim_moves_the_agent_into_the_worktree_until_the_task_is_done(agent, workspace, tree):
    where = call("bash", command="pwd")
    run = agent.run(CREATE + claim("task_a"), WRITE + where, complete("task_a") + where)
    assert [run.results[n].text.strip() for n in (3, 5)] == [str(tree), str(workspace)]
    assert (tree / "new.txt").exists() and not (workspace / "new.txt").exists()


@pytest.mark.core
def test_a_rule_about_a_path_follows_the_agent(agent, tree):
    agent.write(".claude/settings.json", {"permissions": {"deny": ["Edit(/app.py)"]}})
    paths = ("app.py", str(tree / "app.py"))
    writes = (call("write_file", path=path, content="") for path in paths)
    assert agent.run(CREATE + claim("task_a"), *writes).errors == [False, False, True, True]


@pytest.mark.core
def test_a_subagent_works_in_the_same_worktree(agent, tree):
    agent.run(CREATE + claim("task_a"), call("task", prompt="JOB"), scripts={"JOB": [WRITE]})
    assert (tree / "new.txt").exists()


@pytest.mark.core
def test_a_worktree_that_cannot_be_made_binds_nothing(agent, tree):
    agent.git("branch", "wt/fix")
    outside = call("create_worktree", name="../x", task_id="task_a")
    assert agent.run(CREATE, outside).errors == [True, True]
    assert not agent.task("task_a").get("worktree")


@pytest.mark.core
def test_a_worktree_is_a_real_branch_bound_on_disk(agent, tree):
    assert agent.run(CREATE, mode="default").errors == [False]
    assert agent.git("branch", "--show-current", folder=tree) == "wt/fix"
    assert agent.task("task_a")["worktree"] == "fix" and agent.git("status", "--porcelain") == ""


@pytest.mark.parametrize("ending", ["complete_task", "release_task"])
def test_every_tool_follows_the_claim_in_and_out(agent, workspace, tree, ending):
    run = agent.run(
        CREATE + claim("task_a") + WRITE,
        call("edit_file", path="app.py", old_text="old", new_text="new"),
        call("bash", command="pwd") + call("grep", pattern="needle"),
        call("write_file", path="../../escape.txt", content=""),
        call("create_task", subject="Shared") + call(ending, task_id="task_a"),
        call("bash", command="pwd"),
    )
    assert run.errors == [False] * 6 + [True] + [False] * 3
    assert [run.results[n].text.strip() for n in (4, 9)] == [str(tree), str(workspace)]
    assert run.results[5].text == "new.txt:1:needle" and (tree / "app.py").read_text() == "new\n"
    assert agent.task("task_1") and agent.git("status", "--porcelain") == ""


def test_a_child_and_a_resumed_agent_work_in_the_worktree_too(agent, tree):
    agent.run(CREATE + claim("task_a"), call("task", prompt="JOB"), scripts={"JOB": [WRITE]})
    agent.run(call("bash", command="touch later.txt"), args=["--continue"])
    assert (tree / "new.txt").exists() and (tree / "later.txt").exists()


def test_path_rules_hold_inside_a_worktree(agent, tree):
    rules = {"deny": ["Edit(/app.py)"], "allow": ["Edit(/new.txt)"]}
    agent.write(".claude/settings.json", {"permissions": rules})
    denied = call("write_file", path="app.py", content="")
    assert agent.run(CREATE + claim("task_a"), WRITE, mode="default").errors == [False] * 3
    assert agent.run(denied, args=["--continue"]).errors[-1]


def test_saved_output_and_skill_files_can_be_read_from_a_worktree(agent, tree):
    skill = agent.write("skills/a/SKILL.md", "A skill.")

    def read_back(request):
        saved = re.search(r"\S*\.agent/outputs/\S+", request.new_text)[0]
        overwrite = call("write_file", path=saved, content="")
        return call("read_file", path=saved) + call("read_file", path=str(skill)) + overwrite

    run = agent.run(CREATE + claim("task_a"), call("bash", command="seq 50000"), read_back)
    assert run.errors[3:] == [False, False, True]


def test_bad_names_are_refused_before_git_sees_them(agent, workspace, tree):
    names = ["..", ".", "-f", "a.lock", "a/b", "x\n", "", "a b", "a..b", "a.", "x" * 65, "\u00e9"]
    run = agent.run(*(call("create_worktree", name=name) for name in names))
    assert all("not a valid name" in result.text and result.is_error for result in run.results)
    assert not (workspace / ".worktrees").exists() and agent.git("branch") == "* main"


@pytest.mark.parametrize(("init", "why"), [(False, "repository"), (True, "no commit")])
def test_it_needs_a_repository_with_a_commit(agent, workspace, init, why):
    if init:
        agent.git("init", "-q")
    run = agent.run(call("create_worktree", name="fix"))
    assert run.errors == [True] and why in run.results[0].text
    assert not (workspace / ".worktrees").exists()


def test_a_taken_name_or_a_wrong_task_leaves_nothing_behind(agent, tree):
    others = [call("create_worktree", name="b", task_id=id) for id in ("task_a", "task_gone")]
    assert agent.run(CREATE, CREATE, *others).errors == [False, True, True, True]
    assert "wt/b" not in agent.git("branch") and not tree.with_name("b").exists()


def test_plan_mode_makes_no_worktree(agent, tree):
    assert agent.run(CREATE, mode="plan").errors == [True]


def test_merged_work_is_removed_with_its_branch_and_binding(agent, tree):
    agent.run(CREATE)
    commit_in(agent, tree)
    agent.git("merge", "wt/fix")
    assert agent.run(REMOVE, mode="default").errors == [False]
    assert not tree.exists() and agent.git("branch") == "* main"
    assert agent.task("task_a")["worktree"] is None


def test_untracked_files_go_only_with_discard_and_permission(agent, tree):
    agent.run(CREATE + claim("task_a") + WRITE + complete("task_a"))
    assert agent.run(REMOVE, DISCARD, mode="acceptEdits").errors == [True, True]
    assert (tree / "new.txt").exists()
    assert agent.run(DISCARD).errors == [False] and not tree.exists()


def test_unmerged_commits_are_never_lost(agent, tree):
    agent.run(CREATE)
    commit = commit_in(agent, tree)
    assert agent.run(REMOVE, DISCARD).errors == [True, False]
    assert agent.git("rev-parse", "wt/fix") == commit


def test_commits_on_no_branch_count_as_unmerged(agent, tree):
    agent.run(CREATE)
    agent.git("checkout", "-q", "--detach", folder=tree)
    commit_in(agent, tree)
    assert agent.run(REMOVE).errors == [True]


def test_a_kept_worktree_is_marked_and_stays(agent, tree):
    assert agent.run(CREATE, call("keep_worktree", name="fix"), REMOVE).errors == [
        False,
        False,
        True,
    ]
    assert "kept for review" in agent.git("worktree", "list", "--porcelain")


def test_nobody_removes_the_floor_under_another_agent(agent, tree):
    agent.run(CREATE)
    agent.add_task("task_a", status="in_progress", owner="ada", worktree="fix")
    assert agent.run(DISCARD).errors == [True] and tree.exists()


def test_a_worktree_deleted_by_hand_can_be_unbound(agent, tree):
    agent.run(CREATE)
    shutil.rmtree(tree)
    assert agent.run(claim("task_a"), REMOVE, claim("task_a")).errors == [True, False, False]


def test_another_conversation_does_not_resume_into_the_worktree(agent, workspace, tree):
    agent.run(CREATE + claim("task_a"))
    agent.run(call("list_tasks"))
    agent.run(WRITE, args=["--continue"])
    assert (workspace / "new.txt").exists()


def test_an_agent_whose_claim_was_taken_can_leave(agent, workspace, tree):
    def stolen(request):
        agent.add_task("task_a", status="in_progress", owner="ada", worktree="fix")
        return call("release_task", task_id="task_a") + WRITE

    agent.run(CREATE + claim("task_a"), stolen)
    assert (workspace / "new.txt").exists() and agent.task("task_a")["owner"] == "ada"


def test_completing_another_task_does_not_leave_the_worktree(agent, tree):
    agent.add_task("task_b")
    run = agent.run(CREATE + claim("task_b") + claim("task_a") + complete("task_b") + WRITE)
    assert run.errors == [False] * 5 and (tree / "new.txt").exists()


@pytest.mark.inside
def test_a_task_that_is_under_way_gets_no_worktree(agent, tree):
    before = agent.add_task("task_a", status="in_progress", owner="ada")
    assert agent.run(CREATE).errors == [True]
    assert agent.task("task_a") == before and not tree.exists()


@pytest.mark.inside
def test_an_agent_can_remove_the_worktree_that_it_is_in(agent, workspace, tree):
    run = agent.run(CREATE + claim("task_a"), REMOVE, call("bash", command="pwd"))
    assert not tree.exists() and run.results[-1].text.strip() == str(workspace)


@pytest.mark.inside
def test_a_name_whose_branch_exists_is_refused_with_advice(agent, tree):
    agent.git("branch", "wt/fix")
    assert "another name" in agent.run(CREATE).results[0].text
