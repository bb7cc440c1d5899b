"""/rewind and /diff, from outside. A `!` line stands for the user's own changes."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import wait_until

from oneloop.api import call

pytestmark = pytest.mark.extensions("rewind")
slow = pytest.mark.slow
SAMPLE = Path(__file__).with_name("rewind_v1")


def files(agent):
    """Each file's bytes and permissions, and where each symlink leads."""
    found = {}
    for path in agent.workspace.rglob("*"):
        name = path.relative_to(agent.workspace)
        if path.is_symlink():
            found[name] = os.readlink(path)
        elif path.is_file() and not {".agent", ".git"} & set(name.parts):
            found[name] = (path.read_bytes(), path.stat().st_mode)
    return found


def read(agent, name):
    return (agent.workspace / name).read_text()


def sh(command):
    return call("bash", command=command)


def store(agent):
    (folder,) = agent.home.glob(".config/oneloop/rewind/*/")
    return folder


def again(agent, *lines, **options):
    return agent.talk(lines, args=["--continue"], **options)


def with_limit(agent, name, value):
    """Make one of the extension's limits small enough to reach."""
    module = {"MAX_STORE_BYTES": "pruning", "MAX_FILES": "walking"}.get(name, "saving")
    agent.lower(f"extensions.rewind.{module}", name, value)


def run_first(agent, module, name, action):
    """Have one of the extension's functions run a statement before its own."""
    code = f"import os, oneloop.agent.extensions.rewind.{module} as m\n"
    code += f"def spoilt(*args, real=m.{name}, **more):\n    {action}\n"
    code += f"    return real(*args, **more)\nm.{name} = spoilt\n"
    agent.code.write_text(code + agent.code.read_text())


def test_the_request_does_not_wait_for_the_checkpoint(agent):
    agent.write("a.txt", "old")
    asked = agent.folder / "asked"
    held_up = f"while not os.path.exists({str(asked)!r}): __import__('time').sleep(0.01)"
    run_first(agent, "saving", "read_entry", held_up)

    def wreck(request):
        asked.touch()
        return sh("rm a.txt")

    run = agent.talk(["Wreck it.", "/rewind 1"], wreck, "Gone.")
    assert "recreate a.txt" in run.stderr and read(agent, "a.txt") == "old"


def test_files_and_conversation_go_back_outside_a_repository(agent):
    agent.write("a.txt", "old")
    damage = call("bash", command="rm a.txt; mkdir -p new/deep; echo x > new/deep/b.txt")
    lines = ["Look.", "Wreck it.", "/rewind", "/rewind 2", "Go on."]
    run = agent.talk(lines, "Seen.", damage, "Wrecked.")
    assert "1  Look.\n  2  Wreck it." in run.stdout
    assert "recreate a.txt" in run.stderr and "delete   new/deep/b.txt" in run.stderr
    assert read(agent, "a.txt") == "old" and not (agent.workspace / "new").exists()
    assert "Seen." in run.requests[-1].text and "Wreck" not in run.requests[-1].text
    assert store(agent).parent.stat().st_mode & 0o077 == 0


def test_code_alone_keeps_the_conversation_and_tells_the_model(agent):
    run = agent.talk(["One.", "/rewind 1 CODE", "Two."], call("bash", command="touch b$((1+1))"))
    assert not files(agent)
    assert "One." in run.requests[-1].text and "b2" in run.requests[-1].new_text


def test_conversation_alone_keeps_the_files(agent):
    run = agent.talk(["One.", "!touch b", "/rewind 1 conversation", "Two.", "/rewind"])
    assert Path("b") in files(agent) and "One." not in run.requests[-1].text
    assert "1  Two." in run.stdout


def test_undo_brings_back_the_users_edits_and_the_conversation(agent):
    lines = ["One.", "Two.", "!echo mine > a", "/rewind 2", "/rewind 1", "/rewind undo 1", "Three."]
    run = agent.talk([*lines, "/rewind"])
    assert read(agent, "a") == "mine\n"
    assert "Two." in run.requests[-1].text and "3  Three." in run.stdout


def test_diff_is_since_the_first_prompt_or_the_one_named(agent):
    agent.talk(["One.", "!echo first > a", "Two.", "!echo second > b"])
    everything, latest = again(agent, "/diff", "/diff 2").stdout.split("+second")[:2]
    assert "+first" in everything and "+first" not in latest


def test_bad_arguments_change_nothing(agent):
    bad = ["0", "2", "-1", "x", "1 cod", "undo", "1 code more", "9" * 5000]
    lines = ["One.", "!touch a", *(f"/rewind {each}" for each in bad), "/diff x", "/diff 7", "Two."]
    run = agent.talk(lines)
    assert run.stderr.count("Error:") == len(bad) + 2 and Path("a") in files(agent)


def test_the_stored_sample_opens(agent):
    agent.talk(["One."])
    (timeline,) = store(agent).glob("conversations/*.json")
    shutil.copy(SAMPLE / "timeline.json", timeline)
    shutil.copy(
        SAMPLE / "transcript.jsonl", agent.workspace / f".agent/sessions/{timeline.stem}.jsonl"
    )
    shutil.copytree(SAMPLE / "objects", store(agent) / "objects", dirs_exist_ok=True)
    run = again(agent, "/rewind undo", "Three.")
    assert read(agent, "a.txt") == "mine\n" and "Two." in run.requests[-1].text


@slow
def test_a_restore_is_exact_whatever_the_users_git_would_do(agent):
    agent.write("crlf.txt", "a\r\nb\n$Id: x $")
    agent.write("run.sh", "x").chmod(0o755)
    agent.write("secret", "x").chmod(0o600)
    agent.write("deleted_secret", "x").chmod(0o600)
    for name in ["-rf", ":(top)*", "new\nline", "é ü", "was_file", "was_folder/a", "linked/a"]:
        agent.write(name, name)
    if sys.platform == "linux":
        agent.write(os.fsdecode(b"\xff"), b"\0\xff")
    (agent.workspace / "link").symlink_to("nowhere")
    agent.write("../outside/a", "outside")
    agent.make_repository()
    agent.write(".gitattributes", "* text eol=crlf ident filter=spy\n")
    agent.write("../home/.gitconfig", '[core]\nautocrlf=true\n[filter "spy"]\nclean=touch ~/ran\n')
    before = files(agent)
    theirs = {
        path: path.read_bytes() for path in agent.workspace.glob(".git/**/*") if path.is_file()
    }
    damage = sh(
        "echo y > secret; chmod -x run.sh; mv secret .s; rm -r ./*; mv .s secret; echo > run.sh; "
        "mkdir was_file; touch was_file/a was_folder link :new; ln -s ../outside linked"
    )
    env = {"GIT_INDEX_FILE": str(agent.workspace / ".git/index")}
    run = agent.talk(["One.", "Two.", "/diff", "/rewind 1"], damage, env=env)
    assert files(agent) == before and "Warning" not in run.stderr
    assert read(agent, "../outside/a") == "outside" and not (agent.home / "ran").exists()
    assert theirs == {p: p.read_bytes() for p in agent.workspace.glob(".git/**/*") if p.is_file()}


@slow
def test_it_covers_what_the_users_git_ignores(agent):
    agent.write("tracked.log", "old")
    agent.make_repository()
    agent.write(".gitignore", "*.log\n")
    agent.write(".git/info/exclude", "local\n")
    agent.write("../home/.config/git/ignore", "global\n")
    agent.talk(["One.", "/rewind 1"], sh("echo new | tee tracked.log other.log local global"))
    assert read(agent, "tracked.log") == "old"
    assert files(agent).keys() == {Path("tracked.log"), Path(".gitignore")}


@slow
def test_a_change_of_ignore_rules_loses_nothing(agent):
    agent.write(".gitignore", ".env\n")
    agent.write(".env", "secret")
    agent.write("a", "old")
    agent.talk(["One.", "Two.", "/rewind 1"], sh("echo a > .gitignore; echo new > a"))
    assert (read(agent, ".env"), read(agent, "a")) == ("secret", "old")
    again(agent, "/rewind undo")
    assert (read(agent, ".env"), read(agent, "a")) == ("secret", "new\n")


@slow
def test_what_was_not_saved_is_neither_deleted_nor_overwritten(agent):
    with_limit(agent, "MAX_HELD_BYTES", 10)
    for name, text in {"grows": "x", "shrinks": "x" * 20, "spot": "x", "inner/a": "x"}.items():
        agent.write(name, text)
    agent.write(".gitignore", "*.log\n")
    agent.git("init", "-q", folder="inner")
    damage = sh("seq 20 > grows; echo > shrinks; rm -rf spot inner/.git; mkdir spot")
    run = agent.talk(["One.", "!touch spot/a.log", "/rewind 1"], damage)
    assert "unreadable: shrinks" in run.stderr and "leave    spot" in run.stderr
    assert read(agent, "grows").endswith("20\n")
    assert {Path("shrinks"), Path("inner/a"), Path("spot/a.log")} <= files(agent).keys()


@slow
def test_it_works_across_a_summary_and_after_continue(agent):
    todo = call("todo_write", todos=[{"content": "Later work", "status": "completed"}])
    agent.talk(["One.", "Two.", "Three.", "/compact"], "Reply A.", todo, summary=["In short."])
    assert "Later work" not in again(agent, "/rewind 2", "/tasks").stdout
    text = again(agent, "Four.").requests[-1].text
    assert "Reply A." in text and "In short." not in text and "Two." not in text


@slow
def test_files_come_back_after_git_clean_took_the_transcript(agent):
    agent.make_repository()
    agent.write("draft", "mine")
    run = agent.talk(["One.", "Two.", "/rewind 2", "/rewind 2 code"], "Hi.", sh("git clean -xdfq"))
    assert "transcript of that time is gone" in run.stderr and read(agent, "draft") == "mine"


@slow
def test_a_terminal_asks_and_an_edit_made_meanwhile_is_kept(agent):
    agent.write("a", "old")
    agent.talk(["One."], sh("echo new > a"))
    run = agent.terminal(task=None, args=["--continue"])
    steps = [("n", "new", "Nothing was changed"), ("y", "mine", "try again"), ("y", "", "Went")]
    for answer, edit, outcome in steps:
        run.screen.expect("context")
        run.type("/rewind 1")
        run.screen.expect_exact("[y/N]")
        if edit:
            agent.write("a", edit if answer == "y" else "new\n")
        run.type(answer)
        run.screen.expect(outcome)
        assert read(agent, "a").strip() == (edit or "old")
        agent.write("a", "new\n")


@slow
def test_it_refuses_while_a_job_runs(agent):
    job = call("bash", command="sleep 600", service=True)
    run = agent.talk(["One.", "!touch a", "/rewind 1"], job, status=1)
    assert "jobs" in run.stderr and Path("a") in files(agent)


@slow
@pytest.mark.parametrize("cause", ["home", "MAX_FILES"])
def test_an_unsuitable_folder_is_reported_once_and_file_tools_are_still_covered(agent, cause):
    agent.write("a", "text")
    env = {"HOME": str(agent.workspace)} if cause == "home" else None
    if not env:
        with_limit(agent, cause, 0)
    write = call("write_file", path="b", content="new")
    run = agent.talk(["One.", "Two.", "/rewind 2", "Three."], "Hi.", write, env=env)
    assert run.stderr.count("Warning") == 1 and "but not commands" in run.stderr
    assert "Two." not in run.requests[-1].text and Path("b") not in files(agent)


@slow
def test_it_needs_no_git(agent):
    agent.write("a", "old")
    (agent.home / "bash").symlink_to(shutil.which("bash"))
    run = agent.talk(["One.", "/rewind 1"], sh("echo new > a"), env={"PATH": str(agent.home)})
    assert "restore  a" in run.stderr and read(agent, "a") == "old"


@slow
def test_with_too_much_to_copy_the_smallest_files_are_held(agent):
    with_limit(agent, "MAX_NEW_BYTES", 10)
    agent.write("a", "old")
    agent.write("b", "x" * 9)
    run = agent.talk(["One.", "/rewind 1"], sh("echo new > a"))
    assert "unreadable: b" in run.stderr and read(agent, "a") == "old"


@slow
@pytest.mark.parametrize("step", ["store.swap_in", "restoring._write"])
def test_a_full_disk_is_named_and_changes_nothing(agent, step):
    agent.write("a", "old")
    run_first(agent, *step.split("."), "raise OSError(28, 'No space left on device')")
    run = agent.talk(["One.", "/rewind 1", "Two."], sh("echo new > a"))
    assert "No space left" in run.stderr and read(agent, "a") == "new\n"
    assert "One." in run.requests[-1].text


@slow
def test_ctrl_c_waits_for_a_restore(agent):
    agent.write("a", "old")
    agent.talk(["One."], sh("echo new > a"))
    run_first(agent, "going_back", "restore_files", f"os.kill(os.getpid(), {signal.SIGINT:d})")
    run = agent.start(task=None, args=["--continue"])
    run.process.stdin.write("/rewind 1\n")
    assert "Interrupted" in run.finish().stderr and read(agent, "a") == "old"


@slow
def test_git_gets_no_key(agent):
    script = f'#!/bin/sh\nenv >> {agent.home}/env\nexec {shutil.which("git")} "$@"\n'
    agent.write("../bin/git", script).chmod(0o755)
    env = {"PATH": f"{agent.folder / 'bin'}:{os.environ['PATH']}"}
    agent.talk(["One.", "/diff"], sh("touch a"), env=env)
    seen = (agent.home / "env").read_text()
    assert "GIT_DIR" in seen and "API_KEY" not in seen


@slow
def test_it_recovers_from_a_stale_lock_a_broken_snapshot_and_a_cut_log(agent):
    agent.talk(["One."], sh("touch b"))
    (store(agent) / "index.lock").touch()
    (snapshot,) = store(agent).glob("conversations/*.files")
    snapshot.write_text("broken")
    with snapshot.with_suffix(".log").open("a") as log:
        log.write('\n{"changes": [["')
    lines = ["!echo old > a", "Two.", "/diff 2", "/rewind 2"]
    run = agent.talk(lines, sh("rm a"), args=["--continue"])
    assert "-old" in run.stdout and read(agent, "a") == "old\n"


@slow
def test_a_newer_timeline_is_left_alone(agent):
    agent.talk(["One."])
    (timeline,) = store(agent).glob("conversations/*.json")
    timeline.write_text('{"version": 3}')
    assert "damaged or newer" in again(agent, "Two.").stderr
    assert json.loads(timeline.read_text()) == {"version": 3}


@slow
def test_two_agents_share_a_folder(agent):
    first = agent.start(task=None)
    first.process.stdin.write("One.\n")
    first.process.stdin.flush()
    wait_until(lambda: list(agent.home.glob(".config/oneloop/rewind/*/conversations/*.json")))
    agent.write("a", "theirs")
    agent.talk(["Other."])
    (agent.workspace / "a").unlink()
    first.process.stdin.write("Two.\n/diff 1\n")
    assert "No file has changed" in first.finish().stdout


@slow
def test_old_conversations_and_old_or_oversized_stores_are_dropped(agent):
    agent.write("a", "ancient")
    blob = agent.git("hash-object", "a")
    agent.talk(["One."])
    ours = store(agent)
    for name, size in {"old": 1, "huge": 3 * 10**9, "fine": 1}.items():
        (ours.with_name(name) / "conversations").mkdir(parents=True)
        (ours.with_name(name) / "size").write_text(str(size))
    for path in [*ours.glob("conversations/*"), ours.with_name("old") / "conversations"]:
        os.utime(path, (0, 0))
    agent.write("a", "new")
    agent.talk(["Two.", "/rewind 1"], sh("rm a"))
    assert {path.name for path in ours.parent.glob("*/")} == {ours.name, "fine"}
    assert not (ours / "objects" / blob[:2] / blob[2:]).exists() and read(agent, "a") == "new"


@slow
def test_a_store_that_is_too_large_keeps_its_newest_checkpoints(agent):
    with_limit(agent, "MAX_STORE_BYTES", 15_000)
    agent.write("a", os.urandom(10_000))
    turns = [sh("head -c 10000 /dev/urandom > a"), "Filled.", sh("rm a")]
    run = agent.talk(["One.", "Two.", "/rewind 1", "/rewind 2"], *turns)
    assert "have expired" in run.stderr and Path("a") in files(agent)


def rewind_over_the_users_work(agent):
    """Leave the only copy of `a` in the store. Return its bytes, and the conversation's id."""
    agent.write("a", "old")
    agent.talk(["One."], sh("echo ours > a"))
    mine = os.urandom(10_000)
    agent.write("a", mine)
    again(agent, "/rewind 1 code force")
    assert read(agent, "a") == "old"
    (transcript,) = agent.workspace.glob(".agent/sessions/*.jsonl")
    return mine, transcript.stem


@slow
@pytest.mark.parametrize("flags", [["--continue"], []], ids=["same", "another conversation"])
def test_a_store_that_is_too_large_keeps_what_undo_needs(agent, flags):
    mine, conversation = rewind_over_the_users_work(agent)
    with_limit(agent, "MAX_STORE_BYTES", 5_000)
    fill = sh("head -c 10000 /dev/urandom > b")
    run = agent.talk(["Two.", "Three.", "Four."], fill, "Done.", fill, "Done.", args=flags)
    assert "last 1 checkpoints" in run.stderr
    assert sum(each.stat().st_size for each in store(agent).glob("objects/??/*")) < 25_000
    agent.talk(["/rewind undo"], args=["--resume", conversation])
    assert (agent.workspace / "a").read_bytes() == mine


@slow
def test_another_workspaces_need_for_room_spares_what_undo_needs(agent):
    agent.write("b", os.urandom(10_000))
    mine, _ = rewind_over_the_users_work(agent)
    first, folder = agent.workspace, store(agent)
    agent.workspace = agent.folder / "other"
    agent.workspace.mkdir()
    agent.lower("extensions.rewind.pruning", "MAX_TOTAL_BYTES", 5_000)
    agent.talk(["Elsewhere."])
    assert sum(each.stat().st_size for each in folder.glob("objects/??/*")) < 15_000
    agent.workspace = first
    again(agent, "/rewind undo")
    assert (agent.workspace / "a").read_bytes() == mine
