"""s02: file tools that stay in the workspace and never damage a byte."""

import os
import re

import pytest

from oneloop.api import call


def edit(path, old, new, **more):
    return call("edit_file", path=path, old_text=old, new_text=new, **more)


@pytest.mark.core
def test_each_tool_is_described_to_the_model(agent):
    tools = {each["name"]: each for each in agent.run().requests[0].body["tools"]}
    assert tools["bash"]["input_schema"]["required"] == ["command"]
    assert tools["read_file"]["input_schema"]["required"] == ["path"]
    assert set(tools["write_file"]["input_schema"]["required"]) == {"path", "content"}
    assert set(tools["edit_file"]["input_schema"]["required"]) == {"path", "old_text", "new_text"}
    assert all(each["description"] for each in tools.values())


@pytest.mark.core
def test_a_call_that_fails_is_a_result_and_the_loop_goes_on(agent):
    bad = call("teleport") + call("read_file") + call("read_file", path="missing.txt")
    run = agent.run(bad, call("bash", command="echo fine"), "Recovered.")
    assert run.errors == [True, True, True, False] and run.stdout.strip() == "Recovered."


@pytest.mark.core
def test_a_command_that_fails_states_its_exit_status(agent):
    assert "37" in agent.run(call("bash", command="exit 37")).results[0].text


@pytest.mark.core
@pytest.mark.parametrize("old", ["x = 1", "y = 1"], ids=["twice", "absent"])
def test_an_edit_must_match_exactly_once(agent, old):
    path = agent.write("a.py", "x = 1\nx = 1\n")
    assert agent.run(edit("a.py", old, "x = 2")).errors == [True]
    assert path.read_text() == "x = 1\nx = 1\n"


@pytest.mark.core
def test_the_file_tools_stay_in_the_workspace(agent, workspace):
    secret = agent.write("../app-old/x", "SECRET")
    (workspace / "link").symlink_to(secret)
    turns = [
        call("read_file", path=path)
        + call("write_file", path=path, content="")
        + edit(path, "S", "")
        for path in ("../app-old/x", str(secret), "link")
    ]
    assert agent.run(*turns).errors == [True] * 9 and secret.read_text() == "SECRET"


def test_the_model_is_told_each_tools_inputs(agent):
    schemas = {each["name"]: each["input_schema"] for each in agent.run().requests[0].body["tools"]}
    assert schemas["read_file"]["required"] == ["path"]
    assert set(schemas["read_file"]["properties"]) == {"path", "offset", "limit"}
    assert set(schemas["edit_file"]["required"]) == {"path", "old_text", "new_text"}
    assert {"bash", "write_file", "glob", "grep"} <= set(schemas)


@pytest.mark.core
def test_write_edit_and_read_in_a_new_folder(agent, workspace):
    write = call("write_file", path="new/deep/a.txt", content="caf\u00e9\n")
    run = agent.run(
        write, edit("new/deep/a.txt", "caf", "th"), call("read_file", path="new/deep/a.txt")
    )
    assert "th\u00e9" in run.results[2].text
    assert os.listdir(workspace / "new/deep") == ["a.txt"]


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        (call("teleport"), "teleport"),
        (call("read_file"), "path"),
        (call("read_file", path="a.txt", colour="red"), "colour"),
        (call("read_file", path="a.txt", limit="many"), "limit"),
        (call("read_file", path="a.txt", limit=-1), "limit"),
        (call("write_file", path="a.txt", content=["x"]), "content"),
        (call("grep", pattern="(unclosed"), ""),
        (call("read_file", path="a\0b"), ""),
        # The same again, with the words that Python has for them.
        pytest.param(call("grep", pattern="(unclosed"), "unterminated", marks=pytest.mark.inside),
        pytest.param(call("read_file", path="a\0b"), "null", marks=pytest.mark.inside),
    ],
)
def test_bad_input_is_an_error_result_that_names_it(agent, bad, named):
    path = agent.write("a.txt", "kept\n")
    run = agent.run(bad)
    assert run.errors == [True] and named in run.results[0].text
    assert path.read_text() == "kept\n"


@pytest.mark.parametrize(
    "path", ["../app-old/x", "{outside}/x", "link/x", "file-link", "loop/../link/x"]
)
def test_no_tool_leaves_the_workspace(agent, workspace, path):
    secret = agent.write("../app-old/x", "SECRET\n")
    (workspace / "link").symlink_to(secret.parent)
    (workspace / "file-link").symlink_to(secret)
    (workspace / "loop").symlink_to("loop")
    path = path.format(outside=secret.resolve().parent)
    run = agent.run(
        call("read_file", path=path)
        + call("write_file", path=path, content="lost")
        + edit(path, "SEC", "lost")
        + call("grep", pattern="SEC", path=path)
        + call("glob", pattern="../app-old/*")
        + call("grep", pattern="SEC")
    )
    assert run.errors == [True] * 5 + [False]
    assert secret.read_text() == "SECRET\n" and not run.ever_sent("SECRET")


def test_an_absolute_path_and_a_linked_workspace_work(agent, workspace):
    agent.write("a.txt", "inside\n")
    agent.workspace = agent.folder / "shortcut"
    agent.workspace.symlink_to(workspace)
    paths = ["a.txt", workspace / "a.txt", agent.workspace / "a.txt"]
    run = agent.run(*(call("read_file", path=str(path)) for path in paths))
    assert ["inside" in result.text for result in run.results] == [True] * 3


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
        (b"a\r\nb", "\nb", "\nx\ny", b"a\r\nx\r\ny"),
        (b"a\nb\r\nc\n", "b", "x", b"a\nx\r\nc\n"),
        (b"\xef\xbb\xbfa\ncaf\xe9\n", "a\nc", "b\nc", b"\xef\xbb\xbfb\ncaf\xe9\n"),
        (b"a.*b", ".*", r"\1\n", rb"a\1\nb"),
    ],
    ids=["crlf", "new line", "no last newline", "mixed", "bom and latin-1", "regex signs"],
)
def test_an_edit_changes_only_what_it_matched(agent, before, old, new, after):
    path = agent.write("run.sh", before)
    path.chmod(0o750)
    agent.run(edit("run.sh", old, new))
    assert path.read_bytes() == after
    assert path.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("old", "why"), [("x = 1", "2"), ("aa", "2"), ("y", "not found"), ("", "empty")]
)
def test_an_edit_that_is_not_certain_changes_nothing(agent, old, why):
    path = agent.write("a.py", "x = 1\nx = 1\naaa\n")
    run = agent.run(edit("a.py", old, "z"))
    assert run.errors == [True] and why in run.results[0].text
    assert path.read_text() == "x = 1\nx = 1\naaa\n"


def test_replace_all_replaces_each(agent):
    path = agent.write("a.py", "x = 1\nx = 1\n")
    agent.run(edit("a.py", "1", "2", replace_all=True))
    assert path.read_text() == "x = 2\nx = 2\n"


def test_a_write_swaps_the_file_so_a_reader_never_sees_half(agent, workspace):
    (workspace / "link.txt").symlink_to(path := agent.write("a.txt", "old"))
    with path.open() as reader:
        agent.run(call("write_file", path="link.txt", content="new"))
        assert (reader.read(), path.read_text()) == ("old", "new")
    assert (workspace / "link.txt").is_symlink()


@pytest.mark.parametrize(
    ("path", "why"),
    [(".", "folder"), ("data.bin", "binary"), ("gone", "not exist"), ("pipe", "device")],
)
def test_what_is_not_text_is_a_clear_error(agent, workspace, path, why):
    agent.write("data.bin", b"\x7fELF\0\0")
    os.mkfifo(workspace / "pipe")
    run = agent.run(call("read_file", path=path))
    assert run.errors == [True] and why in run.results[0].text


def test_a_huge_file_comes_in_pages_that_join_up(agent):
    path = agent.write("big.log", "".join(f"line {n} {'x' * 90}\n" for n in range(1, 2000)))
    os.truncate(path, 2**30)  # sparse, so it takes no room

    def next_page(request):
        offset = int(re.search(r"offset=(\d+)", request.results[0].text)[1])
        return call("read_file", path="big.log", offset=offset, limit=2)

    first, second = agent.run(call("read_file", path="big.log"), next_page).results
    numbers = [int(n) for n in re.findall(r"line (\d+) x", first.text + second.text)]
    assert len(first.text) <= 50_000 and 400 < len(numbers) < 600
    assert numbers == list(range(1, len(numbers) + 1))


def test_one_huge_line_is_cut_and_the_next_can_be_reached(agent):
    agent.write("min.js", "x" * 300_000 + "\nsecond\n")
    run = agent.run(*(call("read_file", path="min.js", offset=n) for n in (1, 2, 3)))
    assert len(run.results[0].text) <= 50_000 and "cut" in run.results[0].text
    assert run.results[1].text.strip() == "second"
    assert "no line 3" in run.results[2].text


def test_a_file_too_large_to_edit_is_refused(agent):
    path = agent.write("big.txt", "needle\n" + "x" * 10_000_000)
    assert agent.run(edit("big.txt", "needle", "pin")).errors == [True]
    assert path.read_text().startswith("needle")
    assert (
        "big.txt: [This file is too large"
        in agent.run(call("grep", pattern="needle")).results[0].text
    )


def test_any_bytes_in_a_file_or_its_name_can_be_sent(agent):
    try:
        agent.write(os.fsdecode(b"caf\xe9.txt"), b"needle \xff\xfe\n")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    run = agent.run(call("glob", pattern="*.txt") + call("grep", pattern="needle"))
    assert "caf" in run.results[0].text and "needle" in run.results[1].text


@pytest.mark.parametrize("repository", [True, False])
def test_glob_and_grep_skip_what_git_ignores(agent, repository):
    agent.write(".gitignore", "\ufeffbuild/\r\n*.gen.py\r\n")
    agent.write("src/.gitignore", "local.py\n")
    for name in ("a.py", "src/b.py", "build/c.py", "src/d.gen.py", "src/local.py"):
        agent.write(name, "one\r\nneedle\r\n")
    agent.write("blob.bin", b"\0needle")
    if repository:
        agent.make_repository()
    run = agent.run(call("glob", pattern="**/*.py") + call("grep", pattern="^ne+dle$"))
    assert run.results[0].text.split() == ["a.py", "src/b.py"]
    assert run.results[1].text.split() == ["a.py:2:needle", "src/b.py:2:needle"]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", "a.py src/b.py"),
        ("./*.py", "a.py"),
        ("src/*.py", "src/b.py"),
        ("**/*.{py,txt}", "a.py c.txt src/b.py"),
        ("{}/src/*", "src/b.py"),
    ],
)
def test_glob_patterns(agent, workspace, pattern, found):
    for name in ("a.py", "src/b.py", "c.txt", "src/deep/d.md"):
        agent.write(name, "")
    run = agent.run(call("glob", pattern=pattern.replace("{}", str(workspace))))
    assert run.results[0].text.split() == found.split()


def test_searches_are_bounded_and_say_so(agent):
    for number in range(300):
        agent.write(f"{number}.txt", "y" * 5000 + " needle\n")
    run = agent.run(call("glob", pattern="*") + call("grep", pattern="needle"))
    for result in run.results:
        assert len(result.text.splitlines()) == 201 and "Narrow" in result.text
    assert run.results[1].text.count("needle") == 200


def test_a_write_that_was_cut_off_never_runs(agent):
    path = agent.write("a.py", "whole")
    run = agent.run(call("write_file", path="a.py", content="ha").but(stop_reason="max_tokens"))
    assert run.errors == [True] and path.read_text() == "whole"


def test_a_call_can_set_its_own_timeout(agent):
    assert "timed out" in agent.run(call("bash", command="sleep 999", timeout=0.1)).results[0].text


@pytest.mark.parametrize("path", ["~/notes.txt", "new/"])
def test_a_path_that_would_make_an_odd_file_is_refused(agent, workspace, path):
    assert agent.run(call("write_file", path=path, content="")).errors == [True]
    assert not list(workspace.glob("[~n]*"))


def test_a_search_that_just_fits_shows_every_match(agent):
    agent.write("a.txt", "needle\n" * 200)
    text = agent.run(call("grep", pattern="needle")).results[0].text
    assert text.splitlines()[:200] == [f"a.txt:{n}:needle" for n in range(1, 201)]


@pytest.mark.inside
def test_no_request_pays_for_the_titles_of_schemas(agent):
    tools = agent.run().requests[0].body["tools"]
    assert "'properties'" in str(tools) and "'title'" not in str(tools)


@pytest.mark.inside
def test_the_model_is_told_where_the_workspace_is(agent, workspace):
    assert str(workspace) in agent.run().requests[0].system
