"""Writing a prompt: more lines, long pastes, the user's editor, and completion."""

import os
import pty
import select
import shlex
import sys
from types import SimpleNamespace

import pytest
from harness import PATIENCE, wait_until, words_of
from prompt_toolkit.application import create_app_session
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_input, create_pipe_input
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import DummyOutput
from screens import IDLE_PROMPT, see_live

from oneloop.agent.app.terminal.completion import WordCompleter
from oneloop.agent.app.terminal.keys import keys_held, take_early_keys
from oneloop.agent.app.terminal.outside_editor import edited
from oneloop.agent.app.terminal.prompt import Prompt, printing_above
from oneloop.agent.base.errors import AgentError
from oneloop.agent.core.lines import Line
from oneloop.api import call

NEW_LINES = ["\n", "\\\r", "\x1b\r", "\x1b[13;2u", "\x1b[13;3u", "\x1b[27;2;13~", "\x1b[27;3;13~"]
LOG = "\n".join(f"entry {number}" for number in range(50))
HOLD = call("bash", command="echo step-$((1+1)); until [ -e go ]; do sleep 0.02; done")
CTRL_G = "\x07"
BACKSPACE = "\x7f"


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


@pytest.fixture
def enter(tmp_path, monkeypatch):
    """Gives the Line that these keys make at a prompt in this process."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    with create_pipe_input() as keyboard, create_app_session(keyboard, DummyOutput()):
        prompt = Prompt(None)
        prompt.editor.completer = None
        prompt.editor.validate_while_typing = False  # it needs a prompt that is running

        def enter(keys):
            keyboard.send_text(f"{keys}\r")
            return prompt.origin.take(prompt.editor.prompt())

        enter.prompt = prompt
        yield enter


def test_each_of_the_keys_adds_a_line(enter):
    assert enter("x".join(["", *NEW_LINES, ""])).text == "\n".join("x" * (len(NEW_LINES) + 1))


def test_a_backslash_that_is_pasted_or_not_last_is_only_text(enter):
    assert enter(pasted("C:\\")).text == "C:\\"
    assert enter("a\\b\\ ").text == "a\\b\\"


@pytest.mark.parametrize("end", ["\n", "\\\r"])
def test_an_unmarked_paste_with_those_keys_is_no_command(enter, end):
    line = enter(f"!broken{end}rm -rf data{end}")
    assert line == Line("!broken\nrm -rf data", "none", by_hand=False)


@pytest.mark.parametrize("text", [LOG, "word " * 300 + "end"], ids=["lines", "one line"])
def test_a_long_paste_is_whole_in_the_line_and_the_history(enter, tmp_path, text):
    line = enter(f"See {pasted(text)} and {pasted(text.upper())}")
    assert line.text == f"See {text} and {text.upper()}" and not line.by_hand
    assert enter.prompt.folds.labelled(line.text).count("[Pasted: ") == 2
    assert list(enter.prompt.editor.history.load_history_strings()) == [line.text]


def test_one_backspace_takes_out_a_long_paste_but_not_a_short_one(enter):
    assert enter(f"a{pasted(LOG)}{BACKSPACE}{pasted('bcd')}{BACKSPACE}").text == "abc"


def test_a_folded_paste_is_no_command_and_a_command_is_not_folded(enter):
    assert not enter(pasted(f"!{LOG}")).is_command
    for command in ("!" + "x" * 2000, "/review " + "x" * 2000):
        assert enter(pasted(command)).commands == "unsure"
        assert enter.prompt.folds.labelled(command) == command


def test_a_paste_that_is_recalled_does_not_count_as_typed(enter):
    text = enter(pasted(f"@~/notes.md\n{LOG}")).text
    enter.prompt.buffer.document = Document(text)  # as the Up key does
    assert not enter.prompt.origin.take(text).by_hand


def test_an_early_enter_still_sends_and_an_early_ctrl_j_does_not(monkeypatch):
    ours, theirs = pty.openpty()
    with open(ours, "wb", 0) as keyboard, open(theirs) as terminal:
        monkeypatch.setattr("sys.stdin", terminal)
        with create_app_session(create_input(terminal), DummyOutput()):
            keyboard.write(b"\r")
            os.read(ours, 10)  # its echo
            with keys_held():
                assert [press.key for press in take_early_keys()] == [Keys.ControlM]
                keyboard.write(b"\r\n")
                keys = [press.key for press in wait_until(take_early_keys)]
                assert keys == [Keys.ControlM, Keys.ControlJ]


def test_visual_comes_before_editor_and_gets_no_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("EDITOR", "false")
    monkeypatch.setenv("VISUAL", 'echo "key: $ANTHROPIC_API_KEY." >>')
    assert edited("draft") == "draft\nkey: ."


@pytest.mark.parametrize("editor", ["false", "rm"])
def test_an_editor_that_fails_is_an_error(monkeypatch, editor):
    monkeypatch.setenv("VISUAL", editor)
    with pytest.raises(AgentError):
        edited("draft")


@pytest.mark.parametrize(
    ("typed", "written", "commands"),
    [("", "!ls", "unsure"), ("", "!ls\nrm a", "none"), ("!", "!ls\nrm a", "user")],
)
def test_text_from_the_editor_counts_as_pasted(enter, typed, written, commands):
    origin = enter.prompt.origin
    origin.buffer.document = Document(typed)
    origin.replace(written)
    assert origin.take(origin.buffer.text) == Line(written, commands, by_hand=False)


def test_completion_covers_added_folders(tmp_path):
    for name in ("app/main.py", "library/src/needle.py"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    seams = SimpleNamespace(folders=[tmp_path / "library"])
    lead = SimpleNamespace(workspace=tmp_path / "app", session=SimpleNamespace(seams=seams))

    def offered(text):
        return [each.text for each in WordCompleter(lead).get_completions(Document(text), None)]

    assert offered("@need") == offered("@library/") == [f"@{tmp_path}/library/src/needle.py"]
    assert offered("@") == [f"@{tmp_path}/library/", "@main.py"]
    assert offered(f"@{tmp_path.name}") == []  # what is above the folder is not searched


def in_a_turn(agent, **options):
    run = agent.terminal(HOLD, "Heard.", task=None, **options)
    run.screen.expect(IDLE_PROMPT)
    run.type("go")
    see_live(run, "step-2")
    return run


@pytest.mark.slow
def test_lines_and_a_folded_paste_steer_a_turn(agent):
    run = in_a_turn(agent)
    run.type("x".join(["", *NEW_LINES, pasted(LOG)]))
    see_live(run, "x[Pasted: 50 lines]")
    see_live(run, "queued:")
    agent.write("go", "")
    assert "x\n" * len(NEW_LINES) + f"x{LOG}" in run.wait_for_requests(2).new_text
    run.screen.expect_exact("Heard.")
    assert "entry" not in run.screen.logfile_read.getvalue()


@pytest.mark.slow
def test_the_editor_gets_the_whole_paste_and_outlasts_the_turn(agent, workspace):
    script = 'cp "$1" given; touch go; until [ -e close ]; do sleep 0.02; done; echo more >> "$1"'
    agent.write("editor.sh", script)
    run = in_a_turn(agent, env={"EDITOR": "sh editor.sh"})
    run.screen.send(pasted(LOG) + CTRL_G)
    run.wait_for_requests(2)
    agent.write("close", "")
    run.screen.expect_exact("Heard.")
    run.screen.expect(IDLE_PROMPT)
    run.type("")
    assert words_of(run.wait_for_requests(3)) == f"{LOG}\nmore"
    assert (workspace / "given").read_text() == f"{LOG}\n"


@pytest.mark.slow
def test_a_question_rings_at_once_but_waits_for_the_editor(agent):
    agent.write("editor.sh", "touch go; until [ -e close ]; do sleep 0.02; done; echo Closing")
    turns = [HOLD, call("bash", command="touch ran")]
    agent.write("../home/.claude/settings.json", {"permissions": {"ask": ["Bash(touch ran)"]}})
    run = agent.terminal(*turns, env={"EDITOR": "sh editor.sh"})
    see_live(run, "step-2")
    run.screen.send(CTRL_G)
    run.screen.expect_exact("\a")
    agent.write("close", "")
    assert run.screen.expect_exact(["Closing", "Allow"]) == 0
    run.screen.expect_exact("Allow")


@pytest.mark.slow
def test_ctrl_c_in_the_editor_keeps_the_draft(agent):
    # One program prints and waits, as a shell can miss a signal while it starts the next.
    waiting = [sys.executable, "-c", "import time; print('Waiting'); time.sleep(60)"]
    run = agent.terminal(task=None, env={"EDITOR": shlex.join(waiting)})
    run.screen.expect(IDLE_PROMPT)
    run.screen.send(f"draft{CTRL_G}")
    run.screen.expect_exact("Waiting")
    run.screen.sendintr()
    run.screen.expect_exact("unchanged")
    run.type("")
    assert words_of(run.wait_for_requests(1)) == "draft"


@pytest.mark.slow
def test_ctrl_b_sends_the_command_to_the_background_and_otherwise_moves_left(agent):
    run = in_a_turn(agent, env={"TMUX": "yes", "AGENT_DETACH_SECONDS": "600"})
    see_live(run, "Ctrl-B twice")
    run.screen.send("\x02")
    assert "bg_" in run.wait_for_requests(2).results[0].text
    run.screen.expect(IDLE_PROMPT)
    run.type("ac\x02b")
    assert "abc" in run.wait_for_requests(3).new_text


def test_an_enter_that_comes_while_something_is_printed_stays_an_enter():
    ours, theirs = pty.openpty()
    with open(ours, "wb", buffering=0) as keyboard, open(theirs) as terminal:
        source = create_input(terminal)
        with create_app_session(source, DummyOutput()), source.raw_mode(), printing_above():
            with source.cooked_mode():  # as prompt_toolkit does for each print
                keyboard.write(b"a\r")
                select.select([terminal], [], [], PATIENCE)
            assert [press.data for press in wait_until(source.read_keys)] == ["a", "\r"]
