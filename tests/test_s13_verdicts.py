"""s13: what a failure's header, code and wording say about trying again."""

import itertools

import pytest

from oneloop.api import call, fail, say

LOOK = call("glob", pattern="*")
RETRY = {"x-should-retry": "true"}
NO_RETRY = {"x-should-retry": "false"}
OVERFLOW = "This model's maximum context length is 32768 tokens. However, you requested 40123."


@pytest.mark.parametrize(
    "fault",
    [
        fail(400, OVERFLOW),
        fail(400, OVERFLOW, type="BadRequestError"),
        fail(400, "Maximum context length exceeded."),
        fail(400, "prompt is too long", headers=NO_RETRY),  # a shorter request is no retry
    ],
    ids=["usual", "another type", "capital", "no retry"],
)
def test_an_overflow_in_another_servers_words_is_compacted(agent, fault):
    run = agent.run(say("OLD") + LOOK, LOOK, fault, "Fits.", summary=["SUMMARY"])
    assert run.stdout.strip() == "Fits."
    assert "SUMMARY" in run.requests[-1].text and "OLD" not in run.requests[-1].text


def test_a_summary_that_overflows_in_those_words_is_asked_for_with_less(agent):
    rounds = [say("x" * 4000) + LOOK] * 3
    run = agent.run(*rounds, fail(413), summary=[fail(400, OVERFLOW), "SUMMARY"])
    first, second = run.of("summary")
    assert len(second.text) < len(first.text)


@pytest.mark.parametrize(
    "fault",
    [
        fail(409),
        fail(400, headers=RETRY),
        fail(403, headers=RETRY),
        fail(429, error_code="ramp_limit_exceeded"),
    ],
    ids=["409", "400 with the header", "403 with the header", "429 with another code"],
)
def test_a_conflict_or_a_failure_said_to_pass_is_retried(agent, fault):
    run = agent.run(fault, fault, "Got through.")
    assert run.stdout.strip() == "Got through." and run.requests[0].body == run.requests[2].body


def test_a_server_that_always_asks_for_a_retry_gets_ten_tries(agent):
    always = itertools.repeat(fail(400, headers=RETRY))
    assert len(agent.run(script=always, env={"AGENT_RETRY_SECONDS": "0"}, status=1).requests) == 10


@pytest.mark.parametrize("status", [409, 429, 500, 529])
def test_a_failure_said_not_to_pass_is_not_retried(agent, status):
    run = agent.run(fail(status, "THE CAUSE", headers=NO_RETRY), status=1)
    assert len(run.requests) == 1 and "THE CAUSE" in run.stderr


@pytest.mark.parametrize("code", ["enforced_spend_limit_reached", "contract_spend_limit_reached"])
def test_a_spend_cap_is_fatal_at_once(agent, code):
    run = agent.run(fail(429, "THE CAUSE", error_code=code), status=1)
    assert len(run.requests) == 1 and "THE CAUSE" in run.stderr
