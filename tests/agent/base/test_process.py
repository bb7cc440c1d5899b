"""All that a command prints is kept, and no signal leaves a process behind."""

import shlex
import signal
import subprocess
import sys
import tempfile
import threading

import pytest
from harness import PATIENCE, wait_until

from oneloop.agent.base import groups
from oneloop.agent.base.process import end_group, run_bash
from oneloop.agent.base.watchdog import WATCHDOG, WATCHDOG_COMMAND
from oneloop.api import call


def bash(command):
    return call("bash", command=command)


@pytest.mark.parametrize(("signum", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_no_process_behind(agent, workspace, signum, status):
    run = agent.start(bash("sleep 999 & touch begun; sleep 999"))
    wait_until((workspace / "begun").exists)
    assert run.finish(signum).status == status
    wait_until(lambda: not agent.processes())


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_just_as_a_command_starts_ends_it_too(agent, signum):
    run = agent.start(bash("sleep 999"), env=agent.signal_at_start("ONELOOP_STEPS", signum))
    assert run.finish().status == 128 + signum
    wait_until(lambda: not agent.processes())


# Each runs its program in a process group of its own. The second does what `timeout` does.
_IN_A_NEW_GROUP = "import os, sys; os.setpgid(0, 0); os.system(sys.argv[1])"
LEAVERS = [
    "set -m; sh -c 'touch begun; sleep 999' & wait",
    shlex.join([sys.executable, "-c", _IN_A_NEW_GROUP, "trap '' TERM; touch begun; sleep 999"]),
]


@pytest.mark.parametrize("command", LEAVERS, ids=["job", "setpgid"])
@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGKILL], ids=["int", "kill"])
def test_nor_one_that_has_left_its_shells_group(agent, workspace, command, signum):
    run = agent.start(bash(command))
    wait_until((workspace / "begun").exists)
    run.finish(signum)
    wait_until(lambda: not agent.processes())


def test_a_process_that_has_left_the_group_ends_with_its_command(agent):
    agent.run(bash("set -m; sleep 999 & echo begun"))
    wait_until(lambda: not agent.processes())


@pytest.mark.parametrize("ids", ["in order", "wrapped", "a whole lap on", "not told"])
def test_it_is_found_however_the_ids_have_gone(tmp_path, monkeypatch, ids):
    line = ["bash", "-c", "set -m; sleep 999 & echo $!; wait"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, start_new_session=True) as shell:
        stray = int(shell.stdout.readline())
        last = {"in order": stray, "wrapped": 1, "a whole lap on": shell.pid}
        if ids in last:
            (tmp_path / "last").write_text(str(last[ids]))
        monkeypatch.setattr(groups, "LAST_ID_FILE", tmp_path / "last")
        try:
            age = 60 if ids == "a whole lap on" else 0
            assert groups.groups_of(shell.pid, age) == {shell.pid, stray}
        finally:
            end_group(shell)


def test_the_watchdog_still_kills_a_group_if_python_is_gone():
    line = ["sh", "-c", "trap '' TERM; echo begun; sleep 999"]
    without_python = [word if word != sys.executable else "/gone" for word in WATCHDOG_COMMAND]
    with subprocess.Popen(line, stdout=subprocess.PIPE, start_new_session=True) as shell:
        shell.stdout.readline()
        subprocess.run(without_python, input=b"-%d\n" % shell.pid, stderr=subprocess.DEVNULL)
        try:
            assert shell.wait(PATIENCE) == -signal.SIGKILL
        finally:
            end_group(shell)


def test_a_hangup_leaves_no_process_behind(agent, workspace):
    run = agent.start(bash("touch begun; sleep 999"))
    wait_until((workspace / "begun").exists)
    assert run.finish(signal.SIGHUP).status == 128 + signal.SIGHUP
    wait_until(lambda: not agent.processes())


def test_a_killed_shell_is_collected_and_leaves_no_zombie():
    shell = subprocess.Popen(["sleep", "999"], start_new_session=True)
    end_group(shell)
    assert shell.returncode == -signal.SIGKILL


@pytest.fixture
def started(monkeypatch):
    """The program of each process that is started from now on, and the name of each thread."""
    names = []

    def note(kind, method, name_of):
        real = getattr(kind, method)

        def noted(self, *arguments, **options):
            real(self, *arguments, **options)
            names.append(name_of(self))

        monkeypatch.setattr(kind, method, noted)

    note(subprocess.Popen, "__init__", lambda process: process.args[0])
    note(threading.Thread, "start", lambda thread: thread.name)
    return names


def test_a_command_starts_one_process_and_no_thread(tmp_path, started):
    run_bash("true", tmp_path, PATIENCE)
    started.clear()  # the first may have started the watchdog
    assert [run_bash(f"echo {n}", tmp_path, PATIENCE) for n in (1, 2)] == ["1\n", "2\n"]
    assert started == ["bash", "bash"]


def test_a_watchdog_that_was_killed_is_replaced(tmp_path, started):
    run_bash("true", tmp_path, PATIENCE)
    WATCHDOG._shell.kill()
    WATCHDOG._shell.wait()
    started.clear()
    run_bash("true", tmp_path, PATIENCE)
    assert started == ["/bin/sh", "bash"]


def test_a_command_is_waited_for_after_it_closes_its_output(tmp_path):
    assert run_bash("exec >&- 2>&-; sleep 0.05; exit 3", tmp_path, PATIENCE) == "\n[exit status 3]"


def test_a_command_ends_though_what_it_started_keeps_its_output_open(tmp_path):
    assert run_bash("sleep 999 & echo begun", tmp_path, PATIENCE) == "begun\n"


# Loaded as sitecustomize.py, this leaves the signal as `nohup` or a shell's `trap ''` does.
IGNORE = "import signal; signal.signal({:d}, signal.SIG_IGN)"


def test_output_stays_whole_and_in_order_when_a_stream_is_opened_by_name(agent):
    middles = [
        "echo note > /dev/stderr",
        "echo note > /dev/stdout",
        "echo note >> /dev/stderr",
        "echo note | tee /dev/fd/2 > /dev/null",
    ]
    run = agent.run(*(call("bash", command=f"echo FAILED; {each}; echo end") for each in middles))
    assert [result.text.split() for result in run.results] == [["FAILED", "note", "end"]] * 4


def test_the_last_output_of_a_command_that_ends_at_once_is_not_lost(agent):
    text = agent.run(call("bash", command="seq 5000; seq 5001 9000 >&2")).results[0].text
    assert text.split() == [str(number) for number in range(1, 9001)]


@pytest.mark.parametrize("signum", [signal.SIGHUP, signal.SIGTERM], ids=["hup", "term"])
def test_a_signal_that_was_ignored_at_the_start_stays_ignored(agent, workspace, signum):
    startup = agent.write("../python/sitecustomize.py", IGNORE.format(signum))
    command = "touch begun; until test -e go; do sleep 0.01; done; echo finished"
    run = agent.start(call("bash", command=command), env={"PYTHONPATH": str(startup.parent)})
    wait_until((workspace / "begun").exists)
    run.process.send_signal(signum)
    agent.write("go", "")
    assert run.finish().status == 0
    assert run.results[0].text.strip() == "finished"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "in_background"), [("", False), ("trap '' TERM; ", False), ("", True)]
)
def test_kill_9_leaves_no_command_running(agent, workspace, start, in_background):
    command = f"{start}sleep 999 & touch begun; sleep 999"
    run = agent.start(call("bash", command=command, run_in_background=in_background))
    wait_until((workspace / "begun").exists)
    run.finish(signal.SIGKILL)
    wait_until(lambda: not agent.processes(), "the command to end")


@pytest.mark.slow
def test_kill_9_ends_every_job_though_other_commands_have_come_and_gone(agent, workspace):
    jobs = [
        call("bash", command=f"touch {name}; sleep 999", run_in_background=True) for name in "ab"
    ]
    run = agent.start(*jobs, bash("true"), bash("touch c; sleep 999"))
    wait_until(lambda: all((workspace / name).exists() for name in "abc"))
    run.finish(signal.SIGKILL)
    wait_until(lambda: not agent.processes(), "the commands to end")


def test_a_command_needs_no_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    assert run_bash("echo out; echo err >&2", tmp_path, PATIENCE) == "out\nerr\n"


def test_a_command_gets_the_bash_of_the_path_as_it_is_now(tmp_path, monkeypatch):
    assert run_bash("echo $0", tmp_path, PATIENCE) == "bash\n"
    (tmp_path / "bash").write_text("#!/bin/sh\necho another\n")
    (tmp_path / "bash").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert run_bash("echo $0", tmp_path, PATIENCE) == "another\n"
    (tmp_path / "bash").unlink()
    assert run_bash("echo $0", tmp_path, PATIENCE) == "bash\n"
