"""s01, extended: a note for a model that goes in circles."""

from harness import only_grows

from oneloop.api import call

BUILD = call("bash", command="echo tried >> log; echo no compiler; exit 1")


def noted(run):
    """The numbers of the rounds that a note follows."""
    return [n for n, request in enumerate(run.requests) if "circles" in request.new_text]


def test_a_note_follows_the_third_result_and_changes_nothing_earlier(agent):
    run = agent.run(*[BUILD] * 3)
    assert noted(run) == [3]
    blocks = [block for each in run.requests[3].new_messages for block in each["content"]]
    assert [block["type"] for block in blocks] == ["tool_result", "text"]
    assert only_grows(run.requests)


def test_the_commands_still_run_and_the_count_starts_again(agent, workspace):
    assert noted(agent.run(*[BUILD] * 7)) == [3, 6]
    assert (workspace / "log").read_text().count("tried") == 7


def test_only_the_same_command_with_the_same_result_counts(agent):
    same_result = [call("bash", command=f"touch {name}") for name in "abc"]
    same_command = [call("bash", command="echo step >> progress; cat progress")] * 3
    assert noted(agent.run(*same_result, *same_command, *[BUILD] * 3)) == [9]
