"""What an unasked command changes can be taken back, or else it cannot change it."""

import pytest
from gate import bash, rules
from harness import claim
from sandboxing import (
    ON,
    SANDBOXED,
    confined,
    names,
    outside,
    program,
    read,
    run_first,
    script,
    slow,
)

from oneloop.api import call

pytestmark = SANDBOXED
LARGE = "x" * 2000  # with the limits below
BUILD = "head -c 2000 /dev/zero >"


@pytest.fixture(autouse=True)
def small_limits(agent):
    code = "from oneloop.agent.extensions.rewind import saving, walking\n"
    code += "assert saving.MAX_HELD_BYTES and walking.MAX_IGNORED_FILES\n"
    run_first(agent, f"{code}saving.MAX_HELD_BYTES = 1000\nwalking.MAX_IGNORED_FILES = 3")


def do_and_rewind(agent, *commands):
    run = agent.talk(["Do it.", "/rewind 1 code"], *map(bash, commands), mode="default", args=ON)
    assert run.errors == [False] * len(commands), run.results
    return run


def with_history(agent):
    """A repository with packed and loose objects, a branch, a tag, a stash and a staged file."""
    agent.write("a", "one")
    agent.make_repository()
    agent.git("gc", "-q")
    agent.git("switch", "-qc", "side")
    agent.git("commit", "-q", "--allow-empty", "-m", "Side")
    agent.git("switch", "-q", "main")
    agent.git("tag", "v1")
    agent.write("a", "two")
    agent.git("stash", "-q")
    agent.write("a", "three")
    agent.git("add", "a")


def state_of_git(agent):
    agent.git("fsck", "--no-dangling")
    questions = ["for-each-ref refs/heads refs/tags", "stash list", "diff --cached", "branch"]
    return [agent.git(*each.split()) for each in questions]


def test_git_clean_takes_only_what_rewind_brings_back(agent):
    agent.write(".gitignore", "*.db\ndata/\n.env\n")
    agent.make_repository()
    files = {"app.db": "rows", "big.db": LARGE, ".env": "A=1", "draft": "new"}
    files |= {f"data/{n}": "bulk" for n in range(5)}
    for name, text in files.items():
        agent.write(name, text)
    run = do_and_rewind(agent, "git clean -fdx", "ls")
    assert run.results[1].text.split() == ["big.db", "data"]
    assert {name: read(agent, name) for name in files} == files


@slow
@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .git",
        "rm -rf .git; git init -qb new; git add -A; git commit -qm Again",
        "rm -rf .git; git init -qb main; git add -A; git commit -qm Again",  # which is packed
        "rm -rf .git/objects/??",
        "rm .git/index",
    ],
)
def test_the_history_survives(agent, command):
    line = script(agent, command)
    with_history(agent)
    before = state_of_git(agent)
    do_and_rewind(agent, line)
    assert state_of_git(agent) == before
    assert ("Again" in agent.git("log", "--all", "--reflog")) == ("Again" in command)


@slow
def test_the_model_is_told_of_a_repair_and_the_next_commit_works(agent):
    line = script(agent, "rm -rf .git")
    with_history(agent)
    texts = confined(agent, "git commit -qm Mine", line, "git commit -q --allow-empty -m Next")
    assert "has been put back" in texts[1]
    assert agent.git("log", "--format=%s").split() == ["Next", "Mine", "Start"]


@slow
def test_what_the_user_removes_between_commands_stays_removed(agent):
    with_history(agent)
    run = agent.run(bash("true"), outside("rm .git/index"), bash("true"), args=ON)
    assert "put back" not in run.stderr and "index" not in names(agent.workspace / ".git")


@slow
def test_the_commits_of_a_branch_that_a_script_deleted_keep_a_name(agent):
    line = script(agent, "git branch -D side; git reflog expire --expire=now --all; git prune")
    with_history(agent)
    tip = agent.git("rev-parse", "side")
    marker = agent.folder / "marker"  # which a hook can make only outside the sandbox
    program(agent, ".git/hooks/reference-transaction", f"touch {marker}; true")
    run = do_and_rewind(agent, line)
    assert tip[:12] in run.stderr and not marker.exists()
    agent.git("gc", "-q", "--prune=now")
    assert tip in agent.git("reflog", "--format=%H", "refs/oneloop/kept")


@slow
def test_a_git_command_that_drops_commits_asks(agent):
    with_history(agent)
    before = state_of_git(agent)
    lines = ["git branch -D side", "git branch -f side main", "git branch -M side main"]
    lines += ["git branch --delete --force side", "git tag -d v1", "git tag --delete v1"]
    lines += ["true && git stash drop", "git stash clear", "git update-ref -d refs/heads/side"]
    lines += ["git reflog expire --all", "git reflog delete HEAD@{0}", "git filter-branch"]
    run = agent.run(*map(bash, lines), mode="default", args=ON)
    assert run.errors == [True] * len(lines) and state_of_git(agent) == before


@slow
def test_a_nested_repository_cannot_be_deleted(agent):
    agent.git("init", "-q", "vendor")
    agent.write("vendor/a", "one")
    agent.git("commit", "-q", "--allow-empty", "-m", "Theirs", folder="vendor")
    do_and_rewind(agent, script(agent, "rm -rf vendor"))
    assert agent.git("log", "--format=%s", folder="vendor") == "Theirs"
    assert read(agent, "vendor/a") == "one"


@slow
def test_a_large_file_that_a_command_built_can_be_built_again(agent):
    agent.write("theirs.bin", LARGE)
    again = "echo more >> out.bin && wc -c < out.bin"
    texts = confined(agent, f"{BUILD} out.bin", again, "echo > theirs.bin", "rm out.bin")
    assert texts[1] == "2005" and "Read-only" in texts[2]
    assert names(agent.workspace) == ["theirs.bin"] and read(agent, "theirs.bin") == LARGE


@slow
def test_a_large_file_is_the_users_once_they_change_it_and_wherever_it_is_moved(agent):
    agent.write("data/theirs.bin", LARGE)
    turns = [bash(f"{BUILD} out.bin; mv data moved"), "Built."]
    turns += [bash(script(agent, "rm -f out.bin */theirs.bin"))]
    agent.talk(["One.", "!echo mine >> out.bin", "Two."], *turns, mode="default", args=ON)
    assert read(agent, "out.bin").endswith("mine\n")
    assert [each.read_text() for each in agent.workspace.glob("*/theirs.bin")] == [LARGE]


@slow
def test_with_too_many_large_files_their_folders_are_guarded(agent):
    run_first(
        agent, "import oneloop.agent.extensions.sandbox.mounts as m\nm.MAX_GUARDED_MOUNTS = 2"
    )
    for n in range(3):
        agent.write(f"media/{n}", LARGE)
    confined(agent, script(agent, "rm media/*; touch media/new made"))
    assert names(agent.workspace / "media") == ["0", "1", "2"] and "made" in names(agent.workspace)


@slow
def test_a_command_asks_where_rewind_has_given_up(agent):
    run_first(agent, "from oneloop.agent.extensions.rewind import walking\nwalking.MAX_FILES = 2")
    run = agent.run(bash("touch a b c"), bash("touch d"), mode="default", args=ON)
    assert run.errors == [False, True] and "nobody is here to ask" in run.results[1].text


@slow
def test_a_command_does_not_run_if_rewind_gives_up_just_before_it(agent):
    run_first(agent, "from oneloop.agent.extensions.rewind import walking\nwalking.MAX_FILES = 2")
    agent.write(".hooks.json", {"hooks": {"PreToolUse": [{"command": "touch a b c"}]}})
    run = agent.run(bash("touch d"), mode="default", args=ON)
    assert run.errors == [True] and "d" not in names(agent.workspace)


@slow
def test_a_new_repository_in_place_of_an_unpacked_one_is_noticed(agent):
    line = script(agent, "rm -rf .git; git init -qb main; git add -A; git commit -qm Again")
    agent.make_repository()
    confined(agent, line)
    assert agent.git("log", "--format=%s") == "Start"


@slow
def test_a_repair_writes_nothing_through_a_link(agent):
    other = agent.write("../other/keep", "").parent.resolve()
    line = script(agent, f"rm -r .git/index .git/logs; ln -s {other} .git/logs")
    agent.make_repository()
    assert "has been put back" in confined(agent, line)[0] and names(other) == ["keep"]


@slow
def test_a_command_asks_in_a_bulky_worktree_of_which_rewind_has_no_copy(agent):
    for n in range(5):
        agent.write(f"file{n}", "")
    agent.make_repository()
    agent.add_task("task_1")
    rules(agent, allow=["create_worktree", "claim_task"])
    turns = call("create_worktree", name="w", task_id="task_1"), claim("task_1")
    run = agent.run(*turns, bash("rm file0"), bash("rm file1"), mode="default", args=ON)
    assert run.errors[-1] and "could not take this command back" in run.stderr
    assert len(list(agent.workspace.glob(".worktrees/w/file*"))) == 5


@slow
def test_a_command_asks_when_rewinds_last_look_has_failed(agent):
    code = "from oneloop.agent.base.errors import AgentError\n"
    code += "from oneloop.agent.extensions.rewind import saving\n"
    code += "def look(*_):\n    raise AgentError('The disk is full.')\n"
    run_first(agent, f"{code}saving.Snapshot.look = look")
    assert agent.run(bash("touch a"), mode="default", args=ON).errors == [True]


@slow
def test_a_large_file_stays_the_users_after_a_command_changed_it_with_leave(agent):
    agent.write("theirs.bin", LARGE)
    rules(agent, allow=["Bash(truncate:*)"])
    turns = outside("truncate -s 3000 theirs.bin"), bash("rm theirs.bin")
    assert agent.run(*turns, mode="default", args=ON).errors == [False, False]
    assert len(read(agent, "theirs.bin")) == 3000
