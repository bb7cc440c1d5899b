"""s06, extended: the parent learns which files a helper changed."""

from oneloop.api import call, fail

JOB = "Tidy up."
DELEGATE = call("task", prompt=JOB)


def write(path):
    return call("write_file", path=path, content="new")


def edit(path):
    return call("edit_file", path=path, old_text="old", new_text="new")


def test_each_changed_file_is_named_once_and_in_order(agent, workspace):
    agent.write("a.py", "old")
    turns = [write("src/b.py"), edit("./a.py"), write(str(workspace / "src/b.py")), "Tidied."]
    text = agent.run(DELEGATE, scripts={JOB: turns}).results[0].text
    assert "Tidied." in text and "[Files changed: a.py, src/b.py]" in text


def test_reads_failures_and_refusals_do_not_count(agent):
    agent.write("a.py", "other text")
    agent.write(".claude/settings.json", {"permissions": {"deny": ["Edit(locked.py)"]}})
    nothing = call("read_file", path="a.py") + edit("a.py") + write("locked.py")
    run = agent.run(DELEGATE, DELEGATE, scripts={JOB: [nothing + write("b.py"), "One.", nothing]})
    assert "[Files changed: b.py]" in run.results[0].text
    assert "Files changed" not in run.results[1].text


def test_a_helper_that_stops_early_still_has_its_changes_named(agent):
    run = agent.run(DELEGATE, scripts={JOB: [write("half.py"), fail(400, "no luck")]})
    assert run.errors == [True] and "[Files changed: half.py]" in run.results[0].text
