"""s11: making a worktree runs the repository's hooks."""

import pytest
from gate import write
from harness import claim

from oneloop.api import call

CREATE = call("create_worktree", name="fix")


@pytest.fixture
def hook(agent):
    """A hook that is kept in the repository, as `core.hooksPath` allows."""
    path = agent.write("githooks/post-checkout", "#!/bin/sh\n")
    path.chmod(0o755)
    agent.make_repository()
    agent.git("config", "core.hooksPath", "githooks")
    return path


def test_an_edit_and_a_worktree_do_not_add_up_to_a_command_that_nobody_approved(agent, hook):
    mark = agent.folder / "ran"
    script = write("githooks/post-checkout", f"#!/bin/sh\ntouch '{mark}'\n")
    run = agent.run(script, CREATE, mode="acceptEdits")
    assert not mark.exists() and run.errors == [True, False]


def test_the_hooks_are_guarded_inside_a_worktree_too(agent, hook):
    agent.add_task("task_a")
    enter = call("create_worktree", name="fix", task_id="task_a") + claim("task_a")
    run = agent.run(enter, write("githooks/pre-commit") + write("a.py"), mode="acceptEdits")
    assert run.errors == [False, False, True, False]


def test_all_that_a_failing_hook_prints_reaches_the_model(agent, hook):
    hook.write_text("#!/bin/sh\necho first >&2\necho second > /dev/stderr\nexit 1\n")
    assert "first\nsecond" in agent.run(CREATE).results[0].text
