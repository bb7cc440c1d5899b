"""The moments at which hooks run, and what a block means at each."""

from dataclasses import dataclass

from oneloop.agent.base.errors import Denied, PromptBlocked
from oneloop.agent.base.messages import Json
from oneloop.agent.base.text import one_line
from oneloop.agent.core.events import HistoryOpened
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.hooks.notes import drain_notes, take_notes
from oneloop.agent.hooks.run import run_hooks, run_unheeded

MAX_OBJECTIONS = 8


@dataclass(eq=False, repr=False)
class Objections:
    """How often Stop hooks have sent the model back to work in this turn."""

    count: int = 0


def announce(agent: Agent, source: str) -> None:
    """Say that a history has begun anew: by `startup`, `resume`, `clear` or `compact`."""
    agent.emit(HistoryOpened(source))
    for opening in agent.session.seams.openings:
        opening(agent, source)
    if agent.is_lead:
        start_hooks(agent, source)


def start_hooks(agent: Agent, source: str) -> None:
    """Run the SessionStart hooks, which can add notes but block nothing."""
    reason = run_hooks(agent, "SessionStart", source=source)
    if reason:
        agent.warn(f"a SessionStart hook failed: {reason}")


def notification_hooks(agent: Agent, kind: str, message: str) -> None:
    """Start the Notification hooks, and do not wait for them."""
    facts = {"notification_type": kind, "message": message, "title": "One Loop"}
    agent.session.workers.submit(run_unheeded, agent, "Notification", **facts)


def prompt_hooks(agent: Agent, prompt: str) -> str:
    """Run the UserPromptSubmit hooks, and return the notes that go with the prompt."""
    reason = run_hooks(agent, "UserPromptSubmit", prompt=prompt) or agent.turn.halt
    if reason:
        raise PromptBlocked(f"A hook blocked the prompt: {reason}")
    return take_notes(agent)


def pre_tool_hooks(agent: Agent, call: ToolCall) -> None:
    """Run the PreToolUse hooks, and raise Denied if one blocks the call."""
    reason = run_hooks(agent, "PreToolUse", call) or agent.turn.halt
    if reason:
        raise Denied(f"Blocked by a hook: {reason}")


def post_tool_hooks(agent: Agent, call: ToolCall, text: str, failed: bool) -> str:
    """Run the PostToolUse hooks, and return the call's notes. It is too late to block it."""
    if not call.job_id:  # or it has not run to its end yet
        reason = run_hooks(agent, "PostToolUse", call, tool_response=text, is_error=failed)
        call.notes.append(reason)
    return drain_notes(call.notes)


def stop_hooks(agent: Agent, answer: str) -> str:
    """Run the Stop hooks, and return why the agent may not stop yet, or nothing."""
    objections = agent.turn.state[Objections]
    facts: Json = {"stop_hook_active": objections.count > 0, "last_assistant_message": answer}
    reason = run_hooks(agent, "Stop" if agent.is_lead else "SubagentStop", **facts)
    if not reason or agent.turn.halt:  # "continue": false beats a block
        return ""
    objections.count += 1
    if objections.count > MAX_OBJECTIONS:
        agent.warn(f"stopping anyway, after {MAX_OBJECTIONS} objections: {reason}")
        return ""
    agent.show(f"A Stop hook objects: {one_line(reason)}")
    return f"A hook says that you are not done: {reason}{take_notes(agent)}"
