"""The `oneloop` command, run from a copy of the package beside three tiny lessons."""

import json
import os
import shutil
import subprocess
import sys

import pexpect
import pytest

from oneloop.course import ROOT

FIRST = """\
import json
import os
import sys


def main():
    print(json.dumps({"cwd": os.getcwd(), "argv": sys.argv[1:], "env": dict(os.environ)}))
    return 7


sys.exit(main())
"""
SECOND = FIRST.replace("return 7", "return 8")
THIRD = SECOND.replace("def main", "def greet():\n    return '[/bold] \x1b[2J é'\n\n\ndef main")


@pytest.fixture
def course(tmp_path):
    root = tmp_path.resolve() / "my course"
    shutil.copytree(ROOT / "oneloop", root / "oneloop")
    for name, code in {"s01_loop": FIRST, "s02_more_tools": SECOND, "s03_x": THIRD}.items():
        (root / name).mkdir()
        (root / name / "code.py").write_text(code)
    (root / "s03_x" / "README.md").write_bytes(b"\xef\xbb\xbf\r\n# s03: Greetings\r\n\r\nText.\r\n")
    return root


def environment(course, **variables):
    return {"PATH": os.environ["PATH"], "HOME": str(course.parent), **variables}


def oneloop(course, *arguments, **variables):
    command = [sys.executable, "-m", "oneloop", *arguments]
    env = environment(course, **variables)
    return subprocess.run(command, cwd=course, env=env, capture_output=True, text=True)


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True).strip()


def test_list_shows_each_lessons_title_and_size(course):
    rows = [" ".join(row.split()) for row in oneloop(course, "list").stdout.splitlines()[1:]]
    assert rows == ["s01 Loop 11 0 11", "s02 More tools 1 1 11", "s03 Greetings 4 0 15"]


@pytest.mark.parametrize("name", ["2", "s02", "S02", "s02_more_tools/"])
def test_diff_compares_with_the_lesson_before_and_names_the_function(course, name):
    lines = oneloop(course, "diff", name).stdout.splitlines()
    assert lines[:2] == ["--- s01_loop/code.py", "+++ s02_more_tools/code.py"]
    assert lines[2].endswith("@@ main")
    assert [line for line in lines[3:] if line[0] != " "] == ["-    return 7", "+    return 8"]


def test_diff_compares_any_two_lessons_in_either_direction(course):
    lines = oneloop(course, "diff", "3", "1").stdout.splitlines()
    assert "-def greet():" in lines
    assert "+    return 7" in lines
    assert lines[2].endswith("@@ greet, main")


def test_the_first_lesson_is_all_new(course):
    lines = oneloop(course, "diff", "1").stdout.splitlines()
    assert lines[3:] == [f"+{line}" for line in FIRST.splitlines()]


def test_diff_shows_markup_and_escape_codes_as_text(course):
    output = oneloop(course, "diff", "3").stdout
    assert r"'[/bold] \x1b[2J é'" in output
    assert "\x1b" not in output


def test_line_endings_are_not_a_difference_and_broken_code_still_has_one(course):
    saved = "\ufeff" + (FIRST + "def unfinished(").replace("\n", "\r\n")
    (course / "s02_more_tools" / "code.py").write_bytes(saved.encode())
    lines = oneloop(course, "diff", "2").stdout.splitlines()
    assert [line for line in lines[3:] if line[0] != " "] == ["+def unfinished("]


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_diff_is_in_colour_on_a_terminal(course, no_color, coloured):
    env = environment(course, NO_COLOR=no_color)
    terminal = pexpect.spawn(sys.executable, ["-m", "oneloop", "diff", "2"], cwd=course, env=env)
    with terminal:
        output = terminal.read()
    assert b"+    return 8" in output
    assert (b"\x1b[32m+    return 8" in output) == coloured


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["diff", "s09"], 1, "s01, s02, s03"),
        (["run", "../s01"], 1, "No lesson"),
        (["carry", "1"], 1, "git clone"),
        (["serve", "demo.yaml", "--port", "70000"], 2, "65535"),
        (["dance"], 2, "invalid choice"),
    ],
)
def test_a_mistake_gets_a_message(course, arguments, status, message):
    done = oneloop(course, *arguments)
    assert done.returncode == status
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_with_no_key_run_names_both_ways_on_and_makes_nothing(course):
    shutil.copy(ROOT / ".env.example", course / ".env")
    done = oneloop(course, "run", "1", "a task", ANTHROPIC_API_KEY=" ")
    assert done.returncode == 1
    assert "demo" in done.stderr
    assert ".env" in done.stderr
    assert not (course / "playground").exists()


def test_the_environment_beats_the_courses_file_which_beats_the_personal_one(course):
    personal = course.parent / ".config" / "oneloop" / ".env"
    personal.parent.mkdir(parents=True)
    personal.write_text("ANTHROPIC_AUTH_TOKEN=dummy\nA=personal\nB=personal\nC=personal\n")
    (course / ".env").write_bytes(b"\xef\xbb\xbfA=course\r\nB=course\r\nC=\r\nD=\r\n")
    seen = json.loads(oneloop(course, "run", "1", B="real", A="").stdout)["env"]
    assert [seen.get(name) for name in "ABCD"] == ["course", "real", "personal", None]


def test_an_env_file_in_another_encoding_is_named(course):
    (course / ".env").write_text("ANTHROPIC_API_KEY=dummy\n", encoding="utf-16")
    assert ".env is not UTF-8" in oneloop(course, "run", "1").stderr


def test_run_starts_the_lesson_in_a_playground_with_its_own_repository(course):
    git(course, "init", "--quiet")
    arguments = ["--permission-mode", "plan", "say $HOME; twice"]
    done = oneloop(course, "run", "2", *arguments, ANTHROPIC_API_KEY="dummy")
    seen, playground = json.loads(done.stdout), course / "playground"
    assert (done.returncode, seen["argv"], seen["cwd"]) == (8, arguments, str(playground))
    assert git(playground, "rev-parse", "--show-toplevel") == str(playground)
    assert "wordcount.py" in git(playground, "ls-tree", "--name-only", "HEAD").split()


def test_a_lessons_help_needs_no_key_and_makes_no_playground(course):
    assert json.loads(oneloop(course, "run", "1", "--help").stdout)["argv"] == ["--help"]
    assert "No API key" in oneloop(course, "run", "1", "--", "--help").stderr
    assert not (course / "playground").exists()


def test_a_token_in_the_environment_keeps_a_files_key_out(course):
    (course / ".env").write_text("ANTHROPIC_API_KEY=dummy-for-another-server\n")
    seen = json.loads(oneloop(course, "run", "1", ANTHROPIC_AUTH_TOKEN="dummy").stdout)["env"]
    assert "ANTHROPIC_API_KEY" not in seen


@pytest.mark.parametrize("command", [["agent"], ["ship"], ["run", "17"]])
@pytest.mark.parametrize("arguments", [[], ["-h"], ["--", "-x"], ["-p", "", "a b", "--", "$HOME"]])
def test_arguments_and_exit_status_pass_straight_through(course, command, arguments):
    (course / "s17_all").mkdir()
    (course / "s17_all" / "code.py").write_text(FIRST)
    (course / "s17_all" / "ship.py").write_text(SECOND)
    done = oneloop(course, *command, *arguments, ANTHROPIC_API_KEY="dummy", PAGER="")
    seen = json.loads(done.stdout)
    assert (done.returncode, seen["argv"]) == (8 if command == ["ship"] else 7, arguments)
    assert seen["env"]["PAGER"] == ""


def test_work_in_the_playground_survives_the_next_run(course):
    oneloop(course, "run", "1", ANTHROPIC_API_KEY="dummy")
    (course / "playground" / "wordcount.py").write_text("mine\n")
    assert oneloop(course, "run", "1", ANTHROPIC_API_KEY="dummy").returncode == 7
    assert (course / "playground" / "wordcount.py").read_text() == "mine\n"


def test_a_playground_made_by_hand_gets_the_sample_and_keeps_its_files(course):
    (playground := course / "playground").mkdir()
    (playground / "wordcount.py").write_text("mine\n")
    oneloop(course, "run", "1", ANTHROPIC_API_KEY="dummy")
    assert (playground / "wordcount.py").read_text() == "mine\n"
    assert (playground / "test_wordcount.py").exists()


def test_the_sample_project_has_the_one_failing_test_that_the_docs_promise():
    command = [sys.executable, "-B", "-m", "unittest"]
    done = subprocess.run(command, cwd=ROOT / "oneloop" / "sample", capture_output=True, text=True)
    assert "FAILED (failures=1)" in done.stderr


@pytest.fixture
def two_chains(course):
    for number, folder in enumerate(sorted(course.glob("s0*")), 1):
        (folder / "minimal.py").write_text(f"import sys\nprint('short {number}', sys.argv[1:])\n")
    return course


def test_diff_and_list_show_the_short_chain_only_when_asked(two_chains):
    short = oneloop(two_chains, "diff", "s02", "--minimal").stdout
    assert "--- s01_loop/minimal.py" in short and "+print('short 2'" in short
    assert "short" not in oneloop(two_chains, "diff", "s02").stdout
    rows = oneloop(two_chains, "list", "--minimal").stdout.splitlines()
    assert " ".join(rows[2].split()) == "s02 More tools 1 1 2"


def test_run_takes_minimal_for_itself_and_never_sends_a_flag_as_a_task(two_chains):
    key = {"ANTHROPIC_API_KEY": "dummy"}
    assert (
        oneloop(two_chains, "run", "s02", "--minimal", "Go.", **key).stdout == "short 2 ['Go.']\n"
    )
    for arguments in ([], ["--help"]):
        done = oneloop(two_chains, "run", "s02", "--minimal", *arguments, **key)
        assert (done.returncode, done.stdout) == (1, "") and "one task" in done.stderr
