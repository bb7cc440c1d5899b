"""A shell that was started ahead of time runs its line as a new one would, and never half of it."""

import os
import random
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from harness import PATIENCE, wait_until

from oneloop.agent.base import shells as module
from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.process import run_bash
from oneloop.agent.base.shells import Shells
from oneloop.api import call


@pytest.fixture
def shells():
    made = Shells()
    with made.keeping_a_spare():
        yield made


@pytest.fixture
def run(shells, tmp_path, monkeypatch, request):
    """Runs a line, with a spare already waiting for it."""
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("PYTEST_CURRENT_TEST", f"{request.node.nodeid} (call)")  # as it will be

    def run_line(line, folder=tmp_path, timeout=PATIENCE):
        return run_bash(line, folder, timeout, start=shells.start)

    run_line("true")
    return run_line


def spare_of(shells):
    return psutil.Process(shells._spare.process.pid)


def test_the_next_command_runs_in_the_shell_that_was_waiting(shells, run):
    waiting = spare_of(shells).pid
    assert run("echo $$") == f"{waiting}\n"
    assert spare_of(shells).pid != waiting


@pytest.mark.parametrize(
    "line",
    [
        "",
        "  # only a comment",
        "echo one\nno-such-program\necho $LINENO",
        'echo $0 $# $? "$IFS"; echo "$BASH_EXECUTION_STRING"',
        "cat; read -r word; echo $?; test -c /dev/stdin && echo a device",
        "cat <<'END'\n a\\n $b `c`\n\nEND\n\n",
        "echo a\\",
        "echo ' \t\r\x01\x7f é 漢 🙂'",
        "set -e; false; echo not reached",
        "trap 'echo bye' EXIT; exit 7",
        "shopt -s extglob\necho @(a|b)",
        "echo before\nexec false",
        "env | grep -v '^_=' | grep -v ^SHLVL= | sort; pwd; umask; ls /dev/fd",
        "word=é; echo ${#word} ${LC_ALL-unset}",
    ],
)
def test_a_line_does_what_it_does_under_bash_c(run, tmp_path, line):
    assert run(line) == run_bash(line, tmp_path, PATIENCE)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_every_byte_of_a_line_arrives(run, tmp_path, monkeypatch, locale):
    monkeypatch.setenv("LC_ALL", locale)
    chance = random.Random(25)
    for _ in range(40):
        data = bytes(chance.choices(b"a\\'\" \n\x01\x7f\x80\xc3\xe2\xf0\xff", k=12))
        run(f'printf %s "$BASH_EXECUTION_STRING" >sent; exit #{os.fsdecode(data)}')
        assert (tmp_path / "sent").read_bytes().partition(b"#")[2] == data


def test_a_line_may_be_longer_than_a_pipe_or_an_argument_holds(run, tmp_path):
    text = "a line of text\n" * 20_000
    assert run(f"cat >long <<END\n{text}END\necho done") == "done\n"
    assert (tmp_path / "long").read_text() == text


def test_no_part_of_a_line_with_a_nul_runs(run, tmp_path):
    with pytest.raises(ValueError, match="NUL"):
        run("touch ran\0 more")
    assert not (tmp_path / "ran").exists()


def test_no_part_of_a_line_runs_if_we_die_while_sending_it(tmp_path):
    for ending in (b"", b"\0"):
        sent = b"touch ran\necho" + ending
        env = os.environ | module._VARIABLES | {"ONELOOP_FOLDER": str(tmp_path)}
        subprocess.run(["bash", "-c", module._START], cwd=tmp_path, env=env, input=sent)
        assert (tmp_path / "ran").exists() == bool(ending)


def test_a_shell_that_does_not_read_its_long_line_is_timed_out(shells, run):
    spare_of(shells).suspend()
    with pytest.raises(ToolError, match="timed out"):
        run("#" * 200_000, timeout=0.1)
    assert run("echo next") == "next\n"


def test_nothing_that_a_command_sets_reaches_the_next(run):
    run("export KEPT=1; umask 077; kept() { :; }")
    assert run("echo ${KEPT-none}; type -t kept || echo none") == "none\nnone\n"


def test_a_spare_that_was_killed_is_replaced(shells, run):
    spare = spare_of(shells)
    spare.kill()
    wait_until(lambda: spare.status() == psutil.STATUS_ZOMBIE)
    assert run("echo fine") == "fine\n"


def test_a_command_gets_our_variables_as_they_are_now(run, monkeypatch):
    monkeypatch.setenv("COLOUR", "teal")
    assert run("echo $COLOUR") == "teal\n"


def test_a_command_runs_in_the_folder_that_has_the_name_now(run, tmp_path):
    folder = tmp_path / "build"
    folder.mkdir()
    assert run("pwd -P", folder) == f"{folder.resolve()}\n"
    folder.rename(tmp_path / "old")
    folder.mkdir()
    run("touch made", folder)
    assert os.listdir(folder) == ["made"] and not os.listdir(tmp_path / "old")


@pytest.mark.parametrize("is_a_stand_in", [True, False])
def test_a_shell_that_started_while_its_folder_was_away_finds_it(
    shells, run, tmp_path, monkeypatch, is_a_stand_in
):
    folder, away = tmp_path / "app", tmp_path / "away"
    folder.mkdir()
    (folder / "ours").touch()
    start_process = module.start_process

    @contextmanager
    def start_meanwhile(command, _, *more, **options):
        folder.rename(away)
        folder.mkdir()
        with start_process(command, folder if is_a_stand_in else away, *more, **options) as shell:
            wait_until(lambda: psutil.Process(shell.pid).status() == psutil.STATUS_SLEEPING)
            away.replace(folder)
            yield shell

    monkeypatch.setattr(module, "start_process", start_meanwhile)
    shells._wants_a_spare = False
    assert run("ls; echo ${PWD##*/}", folder) == "ours\napp\n"


@pytest.mark.parametrize(
    "name", ["ANTHROPIC_API_KEY", "anthropic_auth_token", "ANTHROPIC_CUSTOM_HEADERS"]
)
def test_a_waiting_shell_holds_no_secret_of_ours(shells, run, monkeypatch, name):
    monkeypatch.setenv(name, "a-dummy-secret")
    run("true")
    variables = wait_until(spare_of(shells).environ)
    assert "PATH" in variables and name not in variables


def test_the_wait_for_a_line_is_not_among_its_seconds(run, monkeypatch):
    monkeypatch.setenv("SECONDS", "5000")  # as if it had waited that long
    assert int(run("echo $SECONDS")) < 5000


def test_bash_env_is_read_once_for_each_command_and_just_before_it(
    shells, run, tmp_path, monkeypatch
):
    (tmp_path / "start.sh").write_text("")
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "start.sh"))
    run('echo "SET=later" >>"$BASH_ENV"')
    assert not shells._spare
    assert run("echo $SET") == "later\n"


def test_a_command_goes_on_when_no_spare_can_be_started(run, monkeypatch):
    def refuse(*arguments, **options):
        raise BlockingIOError("no more processes")

    monkeypatch.setattr(module, "start_process", refuse)
    assert run("echo fine") == "fine\n"
    with pytest.raises(OSError, match="no more processes"):
        run("echo fine")


def test_pkill_would_not_find_its_pattern_in_its_own_shell(run):
    look = "import psutil; print(psutil.Process().parent().cmdline())"
    text = run(f"{shlex.join([sys.executable, '-c', look])}; : PATTERN")
    assert "bash" in text and "PATTERN" not in text
    assert not any(map(str.islower, text.replace("bash", "").replace("-c", "")))


def test_a_line_that_starts_with_a_dash_is_no_option(run):
    assert run("--help").endswith("[exit status 127]")


def test_a_program_that_is_killed_is_named(run):
    text = run("sh -c 'kill -KILL $$'")
    assert "Killed" in text and text.endswith(f"[exit status {128 + signal.SIGKILL}]")


def test_no_descriptor_is_left_open(tmp_path):
    run_bash("true", tmp_path, PATIENCE)  # which may start the watchdog
    before = psutil.Process().num_fds()
    shells = Shells()
    with shells.keeping_a_spare():
        for folder in (tmp_path, tmp_path, tmp_path.parent):
            run_bash("true", folder, PATIENCE, start=shells.start)
    run_bash("true", tmp_path, PATIENCE, start=shells.start)
    assert psutil.Process().num_fds() == before


def test_a_shell_waits_between_two_commands_but_not_between_two_turns(agent):
    during = []

    def look(request):
        during.extend(agent.processes())
        return "Done."

    run = agent.start(call("bash", command="true"), look, task=None)
    print("Go.", file=run.process.stdin, flush=True)
    wait_until(lambda: during)
    assert len(during) == 2
    wait_until(lambda: agent.processes() == [run.process.pid], "the spare to end")
