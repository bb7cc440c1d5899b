"""s03, extended: an allowed command may run under `timeout`."""

from gate import allowed_among, refused_among, rules


def test_an_allowed_command_may_have_a_time_limit(agent):
    rules(agent, allow=["Bash(echo hi)"])
    commands = [f"timeout {duration} echo hi" for duration in ("5", "0.5", "30s", "2m", "1h", "1d")]
    commands += ["echo hi && timeout  5  echo hi 2>&1"]
    assert refused_among(agent, commands) == []


def test_any_other_form_still_asks(agent):
    rules(agent, allow=["Bash(echo:*)"])
    others = ["timeout -s KILL 5 echo", "timeout echo echo", "timeout 5", "./timeout 5 echo"]
    others += ["env echo", "timeout 5 env echo", "timeout $(touch out) echo"]
    assert allowed_among(agent, ["timeout 5 echo", *others]) == ["timeout 5 echo"]


def test_everything_else_in_the_line_still_needs_a_rule(agent, workspace):
    rules(agent, allow=["Bash(echo:*)"])
    others = ["timeout 5 touch out echo", "timeout 5 echo; touch out", "timeout 5 echo > out"]
    assert allowed_among(agent, ["timeout 5 echo", *others]) == ["timeout 5 echo"]
    assert not (workspace / "out").exists()


def test_deny_and_ask_rules_still_win(agent):
    rules(agent, allow=["Bash(touch:*)"], deny=["Bash(touch a)"], ask=["Bash(touch b)"])
    commands = [f"timeout 5 touch {name}" for name in "abc"]
    assert allowed_among(agent, commands) == ["timeout 5 touch c"]


def test_a_rule_that_names_timeout_works_as_before(agent):
    rules(agent, allow=["Bash(timeout 5 touch:*)"])
    commands = ["timeout 5 touch a", "timeout 9 touch a", "touch a"]
    assert allowed_among(agent, commands) == ["timeout 5 touch a"]
