"""What a hook's exit status and output mean."""

import json
import re
from typing import NamedTuple

from oneloop.agent.base.messages import Json
from oneloop.agent.base.text import one_line
from oneloop.agent.core.questions import ask_user, can_ask
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.hooks.config import Hook
from oneloop.agent.hooks.formats import HookFormat, Occasion, from_claude_inputs, may_approve

FIRST_SHELL_STATUS = 126  # from here on: not executable, not found, or killed by a signal
# Python and Node exit 1 when they crash, or cannot find what they were to run.
CRASHED = r"Traceback \(most recent|No module named|Cannot find module|SyntaxError"
DECISIONS = ("", "allow", "ask", "deny")


class Outcome(NamedTuple):
    """How a hook ended. The status is -1 if it could not start, or was stopped."""

    status: int
    out: str
    err: str

    @property
    def is_breakdown(self) -> bool:
        """Whether the hook never came to an answer of its own."""
        crashed = self.status == 1 and bool(re.search(CRASHED, self.err))
        return crashed or not 0 <= self.status < FIRST_SHELL_STATUS


def judge_hook(occasion: Occasion, form: HookFormat, hook: Hook, outcome: Outcome) -> str:
    """Act on how a hook ended. Return why it blocks, or nothing."""
    status, out, err = outcome
    label = f"{occasion.name} hook `{one_line(hook.command, 60)}`"
    cause = err.splitlines()[-1] if err.startswith("Traceback") else err
    failure = f"{label} failed: {cause or f'exit status {status}'}"
    if form.blocks(status):
        if not 0 < status < FIRST_SHELL_STATUS:
            return failure
        return err or out or f"{label} gave no reason."
    if form.answers_in_json and out.startswith("{"):
        try:
            can_approve = status == 0 and may_approve(occasion, hook)
            reason = apply_decision(occasion, json.loads(out), can_approve)
        except (ValueError, TypeError, AttributeError) as error:
            return _undecided(occasion, f"{label} printed JSON that cannot be used: {error}")
        if reason or status == 0:  # a hook that failed can still deny
            return reason
    if outcome.is_breakdown:
        return _undecided(occasion, failure)
    if status:
        occasion.agent.warn(one_line(failure, 200))
    elif occasion.name in ("SessionStart", "UserPromptSubmit"):
        occasion.notes.append(out)
    elif form.answers_in_json and '"permissionDecision"' in out:
        return _undecided(occasion, f"{label} printed other text before its JSON.")
    return ""


def _undecided(occasion: Occasion, failure: str) -> str:
    """Leave to the user what a guard could not decide. Return why it blocks, or nothing."""
    agent = occasion.agent
    agent.warn(one_line(failure, 200))
    if occasion.name == "PreToolUse" and occasion.call:
        occasion.call.decision = "ask"
        occasion.notes.append(failure)
    elif occasion.name == "UserPromptSubmit":
        question = "Send the prompt unchecked? (y: yes / n: no)"
        if not can_ask(agent.session) or ask_user(agent, question).lower() not in ("y", "yes"):
            return failure
    return ""


def apply_decision(occasion: Occasion, answer: Json, can_approve: bool) -> str:
    """Do what a hook's answer says. Return why it blocks, or nothing."""
    agent = occasion.agent
    specific = answer.get("hookSpecificOutput") or {}
    note = str(specific.get("additionalContext") or "")
    if answer.get("systemMessage"):
        agent.show(str(answer["systemMessage"]))
    if answer.get("continue") is False:
        agent.turn.halt = str(answer.get("stopReason") or "It gave no reason.")
    pending = occasion.call if occasion.name == "PreToolUse" else None
    decision = _decision(answer | specific) if pending else ""
    blocks = decision == "deny" or str(answer.get("decision")).lower() in ("block", "deny")
    if note and occasion.name.endswith("Stop") and not blocks:
        return note  # only another round can bring it to the model
    occasion.notes.append(note)
    if blocks:
        return str(specific.get("permissionDecisionReason") or answer.get("reason") or "No reason.")
    if pending:
        _steer_call(agent, pending, specific, can_approve)
        if decision == "ask":
            pending.decision = decision
    return ""


def _decision(fields: Json) -> str:
    """What a hook has decided about a call. A word that we do not know is no decision."""
    decision = str(fields.get("permissionDecision") or "").lower()
    if decision not in DECISIONS:
        raise ValueError(f"permissionDecision is {decision!r}, and not allow, ask or deny")
    return decision


def _steer_call(agent: Agent, call: ToolCall, specific: Json, can_approve: bool) -> None:
    """Take a hook's approval of a call that has not run, and any new input for it."""
    if _decision(specific) == "allow" and can_approve and not call.decision:  # ask beats allow
        call.decision = "allow"
    if "updatedInput" in specific:
        # The history has its own copy of the block, so it keeps what the model wrote.
        tool = agent.session.tools[call.name]
        call.block["input"] = from_claude_inputs(tool, dict(specific["updatedInput"]))
