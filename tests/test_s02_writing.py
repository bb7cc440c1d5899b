"""s02: a write loses nobody's work, and an edit that fails says where to look."""

import os
import re

import pytest

from oneloop.api import call

READ = call("read_file", path="a.txt")


def write(content, path="a.txt"):
    return call("write_file", path=path, content=content)


def edit(old, new, path="a.txt", **more):
    return call("edit_file", path=path, old_text=old, new_text=new, **more)


def after_the_user_adds_a_line(path, turn):
    def play(request):
        path.write_text(path.read_text() + "mine\n")
        return turn

    return play


def numbers_in(agent, result):
    """All but those in the workspace's own name."""
    return {int(each) for each in re.findall(r"\d+", result.text.replace(str(agent.folder), ""))}


@pytest.mark.parametrize(
    "first",
    [READ, call("read_file", path="a.txt", limit=1), write("one\ntwo\n"), edit("zero", "one")],
    ids=["read", "part read", "written", "edited"],
)
def test_a_file_that_has_changed_since_the_agent_saw_it_is_not_replaced(agent, first):
    path = agent.write("a.txt", "zero\ntwo\n")
    run = agent.run(first, after_the_user_adds_a_line(path, write("new\n")), write("new\n"))
    assert run.errors == [False, True, True] and "read" in run.results[1].text.lower()
    assert path.read_text().endswith("two\nmine\n")


def test_reading_it_again_clears_the_way(agent):
    path = agent.write("a.txt", "old\n")
    refused = after_the_user_adds_a_line(path, write("new\n"))
    assert (
        agent.run(READ, refused, READ, write("new\nmine\n")).errors == [False, True] + [False] * 2
    )
    assert path.read_text() == "new\nmine\n"


def test_it_is_the_same_file_however_its_path_is_spelled(agent, workspace):
    path = agent.write("a.txt", "old\n")
    (workspace / "link").symlink_to(path)
    writes = write("", "./a.txt") + write("", str(path)) + write("", "link")
    assert agent.run(READ, after_the_user_adds_a_line(path, writes)).errors == [False] + [True] * 3
    assert path.read_text() == "old\nmine\n"


def test_a_change_that_keeps_the_size_and_the_time_is_noticed(agent):
    path = agent.write("a.txt", "x = 1\n")
    before = path.stat()

    def change_then_write(request):
        path.write_text("x = 2\n")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return write("new\n")

    assert agent.run(READ, change_then_write).errors == [False, True]
    assert path.read_text() == "x = 2\n"


def test_an_edit_that_still_matches_goes_ahead_and_keeps_the_users_line(agent):
    path = agent.write("a.txt", "old\n")
    run = agent.run(READ, after_the_user_adds_a_line(path, edit("old", "new")))
    assert run.errors == [False, False] and path.read_text() == "new\nmine\n"


def test_a_file_never_read_and_the_agents_own_work_may_be_replaced(agent):
    path = agent.write("a.txt", b"\xef\xbb\xbfcaf\xe9\r\n")
    other = agent.write("b.txt", "never read\n")
    own = [READ, write("one\n"), write("two\r\n"), edit("two", "three"), write("four\n")]
    assert agent.run(*own, write("new\n", "b.txt")).errors == [False] * 6
    assert (path.read_text(), other.read_text()) == ("four\n", "new\n")


@pytest.mark.parametrize("change", [edit("the old", "new"), write("new\n")], ids=["edit", "write"])
def test_a_hard_link_still_names_the_same_file(agent, workspace, change):
    path = agent.write("a.txt", "the old\n")
    twin = workspace / "twin.txt"
    twin.hardlink_to(path)
    assert agent.run(change).errors == [False]
    assert twin.samefile(path) and twin.read_text() == "new\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_a_file_keeps_its_owner_and_its_group(agent):
    owners = {"a.txt": (1234, 5678), "b.txt": (1234, 5678), "c.txt": (0, 5678)}
    paths = {name: agent.write(name, "old\n") for name in owners}
    for name, path in paths.items():
        os.chown(path, *owners[name])
    agent.run(edit("old", "new") + write("new\n", "b.txt") + edit("old", "new", "c.txt"))
    assert [path.read_text() for path in paths.values()] == ["new\n"] * 3
    assert {name: (p.stat().st_uid, p.stat().st_gid) for name, p in paths.items()} == owners


def test_an_edit_that_matches_nothing_names_the_line_of_the_nearest_match(agent):
    function = "def total(items):\n    return sum(item.price for item in items)\n"
    text = "import os\n" * 36 + function + "print()\n" * 30
    path = agent.write("a.txt", text)
    near_misses = [
        "def total(item):",
        "def total(items):\n\treturn sum(item.price for item in items)",
        "def total(items):\n    return sum(each.price for each in items)",
    ]
    run = agent.run(*(edit(old, "new") for old in near_misses))
    assert run.errors == [True] * 3 and path.read_text() == text
    assert [37 in numbers_in(agent, result) for result in run.results] == [True] * 3


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_an_edit_that_matches_several_places_names_their_lines(agent, ending):
    lines = ["retry()" if number in (17, 29, 41) else "pass" for number in range(1, 50)]
    agent.write("a.txt", ending.join(lines))
    run = agent.run(edit("retry()", "new"), edit("retry()\npass", "new"))
    assert run.errors == [True, True]
    assert all({17, 29, 41} <= numbers_in(agent, result) for result in run.results)


def test_edits_in_a_file_of_one_long_line_come_to_an_end(agent):
    """Work that grew with the square of this line would take a quarter of an hour."""
    text = '{"id":1,"name":"old"},' * 50_000
    path = agent.write("a.txt", text)
    missing, ambiguous = edit('{"id":2,"name":"odd"}', "x"), edit("old", "new")
    run = agent.start(missing, ambiguous, edit("old", "new", replace_all=True)).finish()
    assert run.errors == [True, True, False]
    assert all(len(result.text) < 5000 for result in run.results)
    assert path.read_bytes() == text.replace("old", "new").encode()


def test_an_edit_does_not_excuse_a_change_that_the_model_has_not_seen(agent):
    path = agent.write("a.txt", "one\n")
    run = agent.run(
        call("read_file", path="a.txt"),
        call("bash", command="echo mine >> a.txt"),
        call("edit_file", path="a.txt", old_text="one", new_text="two"),
        call("write_file", path="a.txt", content="three\n"),
    )
    assert run.errors == [False, False, False, True] and path.read_text() == "two\nmine\n"
