"""s17: headless runs, cost, and commands. Its Claude Code and terminal tests are beside this."""

import itertools
import json
import sys

import pytest
from harness import only_grows, words_of
from pictures import picture

from oneloop.api import broken, call, fail, say

LOOK = call("glob", pattern="*")
TOUCH = call("bash", command="touch ran")
JSON = ["-p", "--output-format", "json"]


def result_of(run):
    return json.loads(run.stdout)


@pytest.mark.core
def test_replies_are_streamed_and_one_that_ends_early_is_asked_for_again(agent, workspace):
    run = agent.run(broken(say("PARTIAL") + TOUCH, "early_close"), "Whole.")
    assert run.requests[0].body["stream"] and run.stdout.strip() == "Whole."
    assert "PARTIAL" not in run.requests[1].text and not (workspace / "ran").exists()


@pytest.mark.core
def test_with_no_task_each_line_is_a_prompt_in_one_conversation(agent):
    run = agent.talk(["My name is Ada.", "", "Who am I?"], "Hello.", "Ada.")
    assert run.stdout.split() == ["Hello.", "Ada."] and only_grows(run.requests)
    assert "My name is Ada." in run.requests[1].text


@pytest.mark.core
def test_the_screen_shows_the_words_and_the_cost_of_every_request(agent):
    turns = [call("task", prompt="JOB"), say("LOOKING") + TOUCH, "x " * 500 + "END"]
    run = agent.terminal(*turns, task=None, scripts={"JOB": [TOUCH, "y" * 2000]}, columns=200)
    run.screen.expect_exact(">")
    run.type("go")
    run.screen.expect_exact("LOOKING")
    run.screen.expect_exact("END")
    prices = {"input": 2, "cache_creation_input": 2.5, "cache_read_input": 0.1, "output": 10}
    spent = sum(
        r.usage[f"{kind}_tokens"] * prices[kind] for r in run.api.requests for kind in prices
    )
    either_way = (spent - 0.001, spent + 0.001)  # from a sum that is just between two roundings
    run.screen.expect_exact([f"${each / 1e6:.4f}" for each in either_way])


@pytest.mark.parametrize("how", ["overloaded", "early_close", "cut", "empty"])
def test_a_broken_stream_is_retried_and_neither_stored_nor_run(agent, workspace, how):
    run = agent.run(broken(say("PARTIAL") + TOUCH + LOOK, how), "Whole.")
    assert run.requests[0].body["stream"] and run.stdout == "Whole.\n"
    assert not (workspace / "ran").exists()
    assert "PARTIAL" not in agent.run(args=["--continue"]).requests[0].text


def test_piped_input_joins_the_prompt_and_is_only_text(agent):
    agent.write("notes.txt", "ATTACHED")
    run = agent.run(task="Explain.", args=["-p"], stdin="/clear\n!rm x @notes.txt\n")
    assert words_of(run.requests[0]) == "Explain.\n\n/clear\n!rm x @notes.txt\n"
    assert "Just this." in agent.run(task=None, args=["-p"], stdin="Just this.").requests[0].text
    assert not agent.run(task=None, args=["-p"], status=1).requests


def test_json_is_one_object_with_claude_codes_names(agent):
    run = agent.run(TOUCH, "No luck.", args=JSON, mode="default")
    result = result_of(run)
    expected = {"type": "result", "subtype": "success", "is_error": False, "result": "No luck."}
    assert result.items() >= (expected | {"num_turns": 2, "stop_reason": "end_turn"}).items()
    assert result["permission_denials"] == [
        {
            "tool_name": "Bash",
            "tool_use_id": run.results[0].id,
            "tool_input": {"command": "touch ran"},
        }
    ]
    assert result["duration_ms"] >= result["duration_api_ms"] >= 0
    assert "No luck." in agent.run(args=["--resume", result["session_id"]]).requests[0].text


@pytest.mark.parametrize("env", [{}, {"ANTHROPIC_API_KEY": None}], ids=["400", "no key"])
def test_a_failure_is_json_too(agent, env):
    result = result_of(agent.run(fail(400), args=JSON, env=env, status=1))
    assert (result["subtype"], result["is_error"]) == ("error_during_execution", True)
    assert result["errors"] and "result" not in result


def test_stream_json_is_one_event_a_line(agent):
    args = ["-p", "--output-format", "stream-json"]
    run = agent.run(call("task", prompt="JOB"), "End.", args=args, scripts={"JOB": [LOOK]})
    events = [json.loads(line) for line in run.stdout.splitlines()]
    assert [each["type"] for each in events] == [
        "system",
        "assistant",
        "user",
        "assistant",
        "result",
    ]
    assert events[0]["subtype"] == "init" and len({each["session_id"] for each in events}) == 1
    assert events[2]["message"]["content"][0]["type"] == "tool_result"


def test_max_turns(agent):
    run = agent.run(script=itertools.repeat(LOOK), args=[*JSON, "--max-turns", "3"], status=1)
    assert len(run.requests) == 3 and result_of(run)["subtype"] == "error_max_turns"


def test_cost_covers_children_and_cached_tokens(agent):
    args = [*JSON, "--model", "opus"]
    run = agent.run(call("task", prompt="JOB"), args=args, scripts={"JOB": [LOOK]})
    prices = {"input": 4, "cache_creation_input": 5, "cache_read_input": 0.2, "output": 20}
    used = {kind: sum(r.usage[f"{kind}_tokens"] for r in run.api.requests) for kind in prices}
    assert result_of(run)["usage"] == {f"{kind}_tokens": used[kind] for kind in used}
    assert used["cache_read_input"] > 0
    expected = sum(used[kind] * prices[kind] for kind in prices) / 1e6
    assert result_of(run)["total_cost_usd"] == pytest.approx(expected)


def test_an_unknown_price_is_not_zero_and_cannot_be_budgeted(agent):
    options = {"env": {"MODEL_ID": "local"}, "models": ["local"]}
    assert result_of(agent.run(args=JSON, **options))["total_cost_usd"] is None
    assert not agent.run(args=["--max-budget-usd", "1"], status=1, **options).requests


@pytest.mark.parametrize(
    "start",
    [
        call("task", prompt="JOB"),
        call("spawn_teammate", name="a", prompt="JOB", require_plan=False),
    ],
)
def test_one_budget_stops_everyone(agent, start):
    args, scripts = [*JSON, "--max-budget-usd", "0.01"], {"JOB": itertools.repeat(LOOK)}
    result = result_of(agent.run(start, args=args, scripts=scripts, status=1))
    assert result["subtype"] == "error_max_budget_usd" and 0.01 <= result["total_cost_usd"] < 0.02


@pytest.mark.parametrize(
    "rules", [["Bash(touch a (b):*),Bash(touch *) Edit"], ["Bash(touch *)", "Edit"]]
)
def test_rules_on_the_command_line(agent, rules):
    args = ["--disallowedTools", "Bash(touch no)", "--allowedTools", *rules]
    calls = [TOUCH, call("write_file", path="a", content=""), call("bash", command="touch no")]
    run = agent.run(*calls, task="Go ahead.", args=args, mode="default")
    assert run.errors == [False, False, True] and words_of(run.requests[0]) == "Go ahead."


def test_a_list_of_rules_is_told_apart_from_the_task(agent):
    args = ["-p", "--verbose", "--dangerously-skip-permissions", "--disallowedTools", "Read"]
    run = agent.run(TOUCH, task="Read the file", args=args, mode=None)
    assert words_of(run.requests[0]) == "Read the file" and run.errors == [False]
    assert words_of(agent.run(task="WebSearch", args=args, stdin="Piped.").requests[0]) == "Piped."


def test_the_system_prompt_can_be_added_to(agent):
    assert "BE TERSE" in agent.run(args=["--append-system-prompt", "BE TERSE"]).requests[0].system


@pytest.mark.parametrize("args", [["--max-turns", "0"], ["--max-budget-usd", "nan"]])
def test_a_limit_that_makes_no_sense_is_bad_usage(agent, args):
    assert not agent.run(args=args, status=2).requests


def test_read_file_shows_an_image(agent):
    agent.write("shot.PNG", picture(40, 30))
    agent.write("huge.png", b"\x89PNG" + b"\0" * 4_000_000)
    run = agent.run(call("read_file", path="shot.PNG"), call("read_file", path="huge.png"))
    assert run.results[0].content[1]["type"] == "image" and run.errors == [False, True]


def test_the_first_request_is_small(agent):
    assert len(json.dumps(agent.run().requests[0].body)) <= 12_000


def test_reports_cost_no_model_call(agent):
    agent.add_task("task_a")
    lines = ["/help", "/context", "/cost", "/tasks", "/mcp", "/nonsense", "/exit", "never sent"]
    run = agent.talk(lines)
    assert not run.requests and "/nonsense" in run.stderr
    assert all(
        word in run.stdout for word in ("/compact", "system prompt", "$0.0", "task_a", "MCP")
    )


def test_a_path_is_a_prompt_and_not_a_command(agent):
    assert words_of(agent.talk(["/usr/bin/env fails"]).requests[0]) == "/usr/bin/env fails"


def test_mode_and_model_change_without_rewriting_the_history(agent):
    run = agent.talk(["one", "/mode wild", "/mode plan", "/model haiku", "two"], "Yes.", TOUCH)
    assert run.errors == [True] and "plan" in run.requests[1].new_text and only_grows(run.requests)
    assert run.requests[1].body["model"] == "claude-haiku-5-5"


def test_clear_and_resume_move_between_conversations(agent):
    first = result_of(agent.run(task="APPLES", args=JSON))["session_id"]
    lines = ["PEARS\\", "/clear", "PLUMS", "/resume nothing", "/resume", f"/resume {first}", "more"]
    run = agent.talk(lines)
    assert words_of(run.requests[1]) == "PLUMS" and f"{first}  APPLES" in run.stdout
    assert "APPLES" in run.requests[2].text and "PLUMS" not in run.requests[2].text


def test_compact_summarises_now(agent):
    run = agent.talk(["one", "/compact", "two"], say("OLD") + LOOK, summary=["SUMMARY"])
    assert "SUMMARY" in run.requests[-1].text and "OLD" not in run.requests[-1].text


def test_a_shell_escape_runs_unasked_and_goes_with_the_next_prompt(agent):
    run = agent.talk(["!echo $((6 * 7))", "why?"], mode="default")
    assert "42" in run.stdout and len(run.requests) == 1 and "42" in run.requests[0].text


def test_a_mention_attaches_a_file_that_may_be_read(agent):
    agent.write("src/a.py", "ATTACHED")
    agent.write(".env", "SECRET")
    run = agent.run(task="See @src/a.py, @.env and @nobody.", mode="default")
    assert run.ever_sent("ATTACHED") and not run.ever_sent("SECRET")


@pytest.mark.inside
def test_off_a_terminal_its_packages_are_never_imported(agent, monkeypatch):
    for name in ("rich.console", "prompt_toolkit"):
        monkeypatch.setitem(sys.modules, name, None)
    assert agent.talk(["hello"], "Fine.").stdout == "Fine.\n"


@pytest.mark.inside
def test_in_a_conversation_max_turns_holds_for_each_prompt(agent):
    run = agent.talk(["one", "two"], LOOK, "One.", LOOK, "Two.", args=["--max-turns", "2"])
    assert run.stdout.split() == ["One.", "Two."]


def test_clear_leaves_the_checklist_behind(agent):
    plan = call("todo_write", todos=[{"content": "OLD ITEM", "status": "pending"}])
    run = agent.talk(["one", "/clear", "two"], plan, "Planned.", *[LOOK] * 5)
    assert "OLD ITEM" in run.requests[1].text and "OLD ITEM" not in run.requests[-1].text


@pytest.mark.inside
def test_resume_says_when_nothing_is_saved(agent):
    assert "No conversation" in agent.talk(["/resume"]).stdout


@pytest.mark.inside
def test_mail_from_before_an_interruption_is_kept_and_does_not_wake_a_teammate(agent):
    def end_the_wait(mate):
        raise TimeoutError

    with agent.lead() as (lesson, lead):
        mate = lesson._new_teammate(lead, "ada")
        lesson.MessageBus(lead.session, "ada").send("lead", "EARLIER")
        lesson.check_shutdown = end_the_wait
        with pytest.raises(TimeoutError):
            lesson._stand_by(mate)
    assert "EARLIER" in str(mate.messages)
