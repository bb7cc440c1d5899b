"""The places where a mechanism plugs in: one call, the checks, a tool's traits, and news."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from oneloop.agent.base.errors import Denied
from oneloop.agent.base.messages import text_of
from oneloop.agent.core.tool import tool
from oneloop.agent.loop.calls import run_tool
from oneloop.agent.loop.news import deliver_news
from oneloop.agent.permissions.rules import parse_rule
from oneloop.api import ScriptedAPI

APPROVE_THE_FIRST = """
case $(cat) in
  *first*) echo '{"hookSpecificOutput": {"permissionDecision": "allow",
                                         "additionalContext": "about the first"}}';;
esac
"""


def block(name, id="toolu_1", **inputs):
    return {"type": "tool_use", "id": id, "name": name, "input": inputs}


def test_a_hooks_approval_of_one_call_does_not_reach_another_on_a_second_thread(agent, workspace):
    hook = {"hooks": [{"command": APPROVE_THE_FIRST}]}
    agent.write(".claude/settings.json", {"hooks": {"PreToolUse": [hook]}})
    calls = [block("write_file", name, path=name, content="x") for name in ("first", "second")]
    with agent.lead() as lead, ThreadPoolExecutor() as threads:
        gate = lead.session.gate
        gate.mode = "default"
        both = threading.Barrier(2)  # Both are under way before the hooks, and after them too.
        gate.preparers.append(lambda *_: both.wait())
        gate.checks.append(lambda *_: both.wait())
        first, second = threads.map(lambda call: run_tool(lead, call), calls)
    assert (workspace / "first").exists() and not (workspace / "second").exists()
    assert "about the first" in first["content"]
    assert second["is_error"] and "about the first" not in second["content"]


def test_a_check_that_is_added_to_the_list_can_refuse_a_call(agent, workspace):
    with agent.lead() as lead:

        def no_drafts(agent, call):
            if call.inputs.get("path") == "draft":
                raise Denied("No drafts.")

        lead.session.gate.checks.append(no_drafts)
        for name in ("draft", "final"):
            run_tool(lead, block("write_file", path=name, content="x"))
    assert (workspace / "final").exists() and not (workspace / "draft").exists()


def test_a_source_that_is_added_to_the_list_is_heard(agent):
    with agent.lead() as lead:
        lead.session.news.append(lambda agent: f"Tea for {agent.name}.")
        deliver_news(lead)
    assert text_of(lead.messages[-1]) == "Tea for lead."


def test_a_tools_traits_decide_who_gets_it_and_what_a_rule_may_call_it():
    @tool(harmless=False, lead_only=True, alias="Tea")
    def make_tea(agent, cups: int) -> str:
        """Make tea."""
        return "tea " * cups

    assert list(filter(make_tea.is_for, ["lead", "subagent", "teammate"])) == ["lead"]
    assert not make_tea.harmless
    assert parse_rule("deny", "Tea", "a test").governs(make_tea)


def test_a_tool_that_replaces_ours_obeys_the_same_rules(agent):
    @tool
    def bash(agent, command: str) -> str:
        """Pretend to run a command."""
        return "ran"

    agent.write(".claude/settings.json", {"permissions": {"deny": ["Bash(rm:*)"]}})
    with agent.lead() as lead:
        lead.session.tools.add(bash)
        results = [run_tool(lead, block("bash", command=line)) for line in ("ls", "ls && rm x")]
    assert results[0]["content"] == "ran" and results[1]["is_error"]


def test_a_condition_is_asked_again_after_the_checks(agent, workspace):
    closed = []

    def is_open(agent, call):
        if closed:
            raise Denied("Closed.")

    with agent.lead() as lead:
        lead.session.gate.conditions.append(is_open)
        lead.session.gate.checks.append(lambda *_: closed.append(True))
        result = run_tool(lead, block("write_file", path="late", content="x"))
    assert result["content"] == "Closed." and not (workspace / "late").exists()


@pytest.mark.parametrize("rule", ["Read(private)", "read_file(private)"])
def test_a_new_tool_that_reads_has_the_rules_and_the_edge_of_ours(agent, rule):
    @tool(reads=True, path_input="file")
    def peek(agent, file: str) -> str:
        """Read a file."""
        return (agent.workspace / file).read_text()

    names = ["open", "private", "../outside"]
    for name in names:
        agent.write(name, "text")
    agent.write(".claude/settings.json", {"permissions": {"deny": [rule]}})
    with agent.lead() as lead:
        lead.session.tools.add(peek)
        lead.tools.append(peek.definition())
        results = [run_tool(lead, block("peek", file=name)) for name in names]
    assert [each["content"] == "text" for each in results] == [True, False, False]


def test_a_replaced_client_needs_only_the_methods_of_the_protocol(agent):
    with ScriptedAPI(["Hi."]) as api, agent.lead(ANTHROPIC_BASE_URL=api.url) as lead:
        ours = lead.session.client
        lead.session.client = SimpleNamespace(stream=ours.stream, warm_up=ours.warm_up)
        reply = lead.session.seams.send(lead, {"messages": [{"role": "user", "content": "Hello"}]})
    assert reply["content"][-1]["text"] == "Hi."
