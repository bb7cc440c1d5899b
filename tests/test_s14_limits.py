"""s14: which time limit a command gets, and what the model is told of them."""

import re

import pytest

from oneloop.api import call

SHORT_LIMITS = {"AGENT_DETACH_SECONDS": "0.01", "AGENT_BASH_TIMEOUT": "0.3"}


def bash_description(run):
    (bash,) = [each for each in run.requests[0].body["tools"] if each["name"] == "bash"]
    return bash["description"]


def test_a_command_that_the_clock_detached_gets_the_background_limit(agent):
    run = agent.run(call("bash", command="sleep 0.5; echo $((6 * 7))"), env=SHORT_LIMITS)
    assert "bg_" in run.results[0].text and "\n42\n" in run.requests[-1].user_text


@pytest.mark.slow
def test_a_timeout_that_the_model_gave_holds_after_the_command_detaches(agent):
    run = agent.run(call("bash", command="sleep 999", timeout=0.2), env=SHORT_LIMITS)
    assert run.ever_sent("timed out")


@pytest.mark.slow
def test_a_command_that_cannot_detach_keeps_the_usual_limit(agent):
    run = agent.run(call("bash", command="sleep 999") + call("glob", pattern="*"), env=SHORT_LIMITS)
    assert run.errors == [True, False] and "timed out" in run.results[0].text


def test_the_description_of_bash_states_its_limits(agent):
    description = bash_description(agent.run())
    usual, detach, background = r"\b(120|2 min)", r"\b30[ -]?s", r"\b(1,?800|30 min)"
    assert all(re.search(limit, description) for limit in (usual, detach, background)), description


def test_the_description_states_the_limits_that_are_in_force(agent):
    run = agent.run(env={"AGENT_BASH_TIMEOUT": "77", "AGENT_DETACH_SECONDS": "13"})
    assert {"77", "13"} <= set(re.findall(r"\d+", bash_description(run)))
