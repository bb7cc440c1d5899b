"""s02, extended: move_file."""

import os

from oneloop.api import call


def move(source, destination):
    return call("move_file", source=source, destination=destination)


def test_a_file_moves_whole_into_a_new_folder(agent, workspace):
    agent.write("run.sh", b"caf\xe9\r\n").chmod(0o750)
    assert agent.run(move("run.sh", "tools/new/go.sh")).errors == [False]
    moved = workspace / "tools/new/go.sh"
    assert (moved.read_bytes(), moved.stat().st_mode & 0o777) == (b"caf\xe9\r\n", 0o750)
    assert not (workspace / "run.sh").exists()


def test_a_move_never_overwrites(agent):
    one, two = agent.write("one", "1"), agent.write("two", "2")
    run = agent.run(move("one", "two"))
    assert run.errors == [True] and "exists" in run.results[0].text
    assert (one.read_text(), two.read_text()) == ("1", "2")


def test_both_paths_stay_in_the_workspace(agent):
    agent.write("a", "ours")
    outside = agent.write("../app-old/x", "theirs").parent
    run = agent.run(move("a", "../app-old/a"), move("../app-old/x", "x"), move("a", "b"))
    assert run.errors == [True, True, False] and os.listdir(outside) == ["x"]


def test_only_a_plain_file_moves_and_only_to_a_files_name(agent, workspace):
    (workspace / "link").symlink_to(agent.write("src/a", "kept"))
    bad = [move("gone", "new/a"), move("src", "lib"), move("link", "b"), move("src/a", "new/")]
    assert agent.run(*bad, move("src/a", "src/b")).errors == [True] * 4 + [False]
    assert sorted(os.listdir(workspace)) == ["link", "src"]
