"""s17, extended: /undo."""

from harness import only_grows

from oneloop.api import call

CREATE = call("write_file", path="new.txt", content="mine")


def edit(old, new):
    return call("edit_file", path="app.py", old_text=old, new_text=new)


def test_one_undo_takes_back_one_change_and_tells_the_model(agent):
    path = agent.write("app.py", "one")
    run = agent.talk(["go", "/undo", "next"], edit("one", "two") + edit("two", "three"))
    assert path.read_text() == "two" and "app.py" in run.stdout
    assert len(run.requests) == 3 and only_grows(run.requests)
    assert "undid" in run.requests[2].new_text and "app.py" in run.requests[2].new_text


def test_it_goes_back_to_the_very_bytes_and_no_further(agent, workspace):
    original = b"caf\xe9\r\none\r\n"
    path = agent.write("app.py", original)
    turn = edit("one", "two") + CREATE + edit("not there", "x")
    run = agent.talk(["go", "/undo", "/undo", "/undo"], turn)
    assert path.read_bytes() == original and not (workspace / "new.txt").exists()
    assert run.stdout.count("Nothing to undo") == 1


def test_a_file_that_has_changed_since_is_left_alone(agent, workspace):
    run = agent.talk(["go", "!echo yours > new.txt", "/undo"], CREATE)
    assert (workspace / "new.txt").read_text() == "yours\n"
    assert "has changed" in run.stdout + run.stderr


def test_help_lists_it(agent):
    assert "/undo" in agent.talk(["/help"]).stdout
