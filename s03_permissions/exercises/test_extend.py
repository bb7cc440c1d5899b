"""s03, extended: redirections that change no file need no question."""

from oneloop.api import call


def refused(agent, allow, *commands):
    agent.write(".claude/settings.json", {"permissions": {"allow": allow}})
    return agent.run(*(call("bash", command=each) for each in commands), mode="default").errors


def test_an_allowed_command_may_merge_or_discard_its_output(agent):
    tails = ["2>&1", ">/dev/null", "1> /dev/null", "2>/dev/null; echo hi", ">/dev/null 2>&1"]
    commands = [f"echo hi {tail}" for tail in tails]
    assert refused(agent, ["Bash(echo hi)"], *commands) == [False] * len(commands)


def test_any_other_redirection_still_asks(agent, workspace):
    tails = ["2>&1", "> out", "2>&1 > out", "2>&1x", ">/dev/null/x", ">/dev/null$(touch out)"]
    commands = [f"echo hi {tail}" for tail in tails]
    assert refused(agent, ["Bash(echo:*)"], *commands) == [False] + [True] * 5
    assert not (workspace / "out").exists()


def test_every_part_still_needs_a_rule(agent):
    commands = ["echo hi 2>&1 | cat", "echo hi 2>&1 | tee out", "echo hi 2>&1& touch out"]
    assert refused(agent, ["Bash(echo:*)", "Bash(cat)"], *commands) == [False, True, True]


def test_inside_quotes_it_is_an_argument(agent):
    commands = ["echo 'a  b' 2>&1", "echo 'a 2>&1 b'"]
    assert refused(agent, ["Bash(echo 'a  b')"], *commands) == [False, True]
