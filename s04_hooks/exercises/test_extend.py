"""s04, extended: a hook can choose files, and is told which one."""

from oneloop.api import call


def hook(agent, event, command, **more):
    agent.write(".hooks.json", {"hooks": {event: [{"command": command, **more}]}})


def write(path):
    return call("write_file", path=path, content="new")


def test_a_hook_runs_only_for_its_tools_and_its_files(agent):
    hook(agent, "PostToolUse", "echo LINTED >&2; exit 2", matcher="Edit", paths=["*.py", "*.pyi"])
    run = agent.run(
        write("a.py"), write("src/b.pyi"), write("c.md"), call("read_file", path="a.py")
    )
    assert ["LINTED" in result.text for result in run.results] == [True, True, False, False]


def test_the_spelling_of_a_path_does_not_matter(agent, workspace):
    hook(agent, "PreToolUse", "exit 1", paths=["src/*"])
    inside = ["./src/a.py", "docs/../src/a.py", str(workspace / "src/a.py")]
    run = agent.run(*map(write, inside), write("src/../a.py"), call("bash", command="true"))
    assert run.errors == [True, True, True, False, False]


def test_hook_file_is_the_absolute_path_or_empty(agent, workspace):
    hook(agent, "PostToolUse", 'echo "[$HOOK_FILE]" >> log')
    agent.run(write("./my $(notes).md"), call("bash", command="true"))
    assert (workspace / "log").read_text() == f"[{workspace}/my $(notes).md]\n[]\n"
