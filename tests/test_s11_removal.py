"""s11: removing a worktree that holds ignored files or a submodule."""

import pytest

from oneloop.api import call

CREATE = call("create_worktree", name="fix")
REMOVE = call("remove_worktree", name="fix")
DISCARD = call("remove_worktree", name="fix", discard_changes=True)
LOCAL = ("-c", "protocol.file.allow=always")  # or git takes no submodule from a folder


@pytest.fixture
def tree(agent):
    agent.write(".gitignore", "results/\n*.db\n.env\n__pycache__/\n.pytest_cache/\n")
    agent.write("src/app.py", "")
    agent.make_repository()
    agent.run(CREATE)
    return agent.workspace / ".worktrees" / "fix"


@pytest.fixture
def tree_with_submodule(agent):
    library = agent.write("../library/.gitignore", "*.db\n").parent
    agent.git("init", "-q", folder=library)
    agent.git("add", ".", folder=library)
    agent.git("commit", "-q", "-m", "Start", folder=library)
    agent.git("init", "-q", "-b", "main")
    agent.git(*LOCAL, "submodule", "-q", "add", str(library), "library")
    agent.git("commit", "-q", "-m", "Start")
    agent.run(CREATE)
    agent.git(*LOCAL, "submodule", "-q", "update", "--init", folder=".worktrees/fix")
    return agent.workspace / ".worktrees" / "fix"


@pytest.mark.parametrize(
    ("path", "named"),
    [("results/report.csv", "results"), ("src/orders.db", "orders.db"), (".env", ".env")],
)
def test_an_ignored_file_is_named_and_goes_only_with_discard(agent, tree, path, named):
    precious = agent.write(tree / path, "a day's work")
    agent.write(tree / "__pycache__/app.cpython-311.pyc", "")
    run = agent.run(REMOVE)
    assert run.errors == [True] and named in run.results[0].text and precious.exists()
    assert agent.run(DISCARD).errors == [False] and not tree.exists()


def test_caches_do_not_keep_a_worktree(agent, tree):
    agent.write(tree / "src/__pycache__/app.cpython-311.pyc", "")
    agent.write(tree / ".pytest_cache/v/cache/nodeids", "[]")
    assert agent.run(REMOVE).errors == [False] and not tree.exists()


def test_a_clean_worktree_with_a_submodule_is_removed(agent, workspace, tree_with_submodule):
    assert agent.run(REMOVE, mode="default").errors == [False]
    assert not tree_with_submodule.exists() and agent.git("branch") == "* main"
    assert (workspace / "library/.gitignore").exists() and agent.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_work_inside_a_submodule_keeps_the_worktree(agent, tree_with_submodule):
    library = tree_with_submodule / "library"
    for name in ("untracked.txt", "ignored.db"):
        precious = agent.write(library / name, "a day's work")
        assert agent.run(REMOVE).errors == [True] and precious.exists()
        precious.unlink()
    agent.git("commit", "-q", "--allow-empty", "-m", "Precious", folder=library)
    assert agent.run(REMOVE).errors == [True] and library.exists()


@pytest.mark.inside
@pytest.mark.slow
def test_a_merged_pointer_does_not_save_a_submodules_commit(agent, tree_with_submodule):
    library = tree_with_submodule / "library"
    agent.git("commit", "-q", "--allow-empty", "-m", "Precious", folder=library)
    agent.git("commit", "-q", "-am", "Use it", folder=tree_with_submodule)
    agent.git("merge", "-q", "wt/fix")
    assert agent.run(REMOVE).errors == [True] and library.exists()
