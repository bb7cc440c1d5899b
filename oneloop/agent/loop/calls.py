"""Running a reply's calls: each is admitted, run and finished, and always gets a result."""

from collections.abc import Iterator
from contextlib import ExitStack

from pydantic import ValidationError

from oneloop.agent.base.errors import AgentError, Denied, ToolError
from oneloop.agent.base.messages import (
    INVALID_JSON,
    NOT_RUN,
    Json,
    interrupted_result,
    tool_result,
)
from oneloop.agent.base.schemas import validation_faults
from oneloop.agent.core.events import CallFailed, CallFinished, CallStarted
from oneloop.agent.core.limits import check_interrupt
from oneloop.agent.core.outputs import spill
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.core.transcript import record
from oneloop.agent.core.translation import calls_in, in_our_names
from oneloop.agent.core.workspace import safe_path
from oneloop.agent.hooks.events import post_tool_hooks, pre_tool_hooks
from oneloop.agent.hooks.formats import as_claude_call
from oneloop.agent.hooks.notes import drain_notes
from oneloop.agent.loop.budget import within_budget
from oneloop.agent.loop.repeats import note_outcome
from oneloop.agent.permissions.ask import check_permission
from oneloop.agent.tools.files import readable_path
from oneloop.agent.tools.images import with_images

CUT_OFF = "Your reply was cut off at the length limit, so this call did not run. Use smaller steps."


def run_calls(agent: Agent, reply: Json) -> list[Json]:
    """Run a reply's calls, and return a result for each."""
    calls = calls_in(agent, reply)
    if reply["stop_reason"] == "max_tokens":
        return [tool_result(call, CUT_OFF, failed=True) for call in calls]
    results: list[Json] = []
    try:
        for result in agent.session.seams.run_each(agent, calls):
            results.append(within_budget(agent, calls[len(results)], result, results))
            if len(results) < len(calls):  # or a crash in the next call would lose this result
                record(agent, "message", results=results[-1:])
    except (KeyboardInterrupt, SystemExit) as stop:
        agent.add("user", results + _interrupted(calls[len(results) :], stop))
        raise
    return results


def run_in_order(agent: Agent, calls: list[Json]) -> Iterator[Json]:
    """Run calls one after another, and give each result as it comes."""
    return (run_tool(agent, call) for call in calls)


def _interrupted(calls: list[Json], stop: BaseException) -> list[Json]:
    """Results for the call that was interrupted, with its output so far, and for those after it."""
    first = [interrupted_result(call, stop) for call in calls[:1]]
    return first + [tool_result(call, NOT_RUN, failed=True) for call in calls[1:]]


def run_tool(agent: Agent, block: Json, by_user: bool = False) -> Json:
    """Admit, run and finish a call. It always gets a result, or the API refuses the history."""
    call = ToolCall(block, by_user=by_user)
    check_interrupt(agent)
    try:
        agent.emit(CallStarted(call))
        admit(agent, call)
    except Exception as refusal:
        return _refuse(agent, call, refusal)
    with ExitStack() as watching:
        try:
            check_reach(agent, call)
            for watch in agent.session.seams.watchers:
                watching.enter_context(watch(agent, call))
            check_interrupt(agent)  # again, as a watcher can take long
            text = agent.session.tools[call.name].run(agent, call)
        except Exception as error:  # a bug in a tool, too, is something the model can work around
            return _finish(agent, call, _report(agent, call, error), failed=True)
        return _finish(agent, call, text)


def admit(agent: Agent, call: ToolCall) -> None:
    """Take a call through the gate. Any step refuses it by raising an error."""
    gate = agent.session.gate
    for prepare in gate.preparers:
        prepare(agent, call)
    call.inputs = validate(agent, call.block)
    check_conditions(agent, call)
    check_hooks(agent, call)
    for check in gate.checks:
        check(agent, call)
    check_permission(agent, call)
    check_conditions(agent, call)  # again, as a hook or a question can take long
    check_interrupt(agent)


def validate(agent: Agent, call: Json) -> Json:
    """Return a call's input with its defaults filled in, or say what is wrong with it."""
    name = call["name"]
    known = [each["name"] for each in agent.tools]
    if name not in known:
        raise ToolError(f"No tool named {name!r}. Choose from: {', '.join(known)}.")
    if INVALID_JSON in call["input"]:
        raise ToolError(f"The arguments were not a valid JSON object. Call {name} again with one.")
    tool = agent.session.tools[name]
    in_our_names(tool, call["input"])  # says why, if it could not be translated
    try:
        return tool.inputs.validate(call["input"]) if tool.inputs else dict(call["input"])
    except ValidationError as error:
        raise ToolError(f"Invalid input for {name}. {validation_faults(error)}") from error


def check_conditions(agent: Agent, call: ToolCall) -> None:
    """The agent must be in a state to make this call."""
    if agent.session.closing.is_set():
        raise ToolError("Not run: the agent is exiting.")
    if agent.turn.final_answer:
        raise ToolError("This call did not run, as the one before it has ended the turn.")
    for condition in agent.session.gate.conditions:
        condition(agent, call)


def check_hooks(agent: Agent, call: ToolCall) -> None:
    """No PreToolUse hook may block the call. One may decide it, or give it a new input."""
    written = call.block["input"]
    pre_tool_hooks(agent, call)
    if call.block["input"] is not written:  # apply_decision has replaced it
        call.inputs = validate(agent, call.block)


def check_reach(agent: Agent, call: ToolCall) -> None:
    """Whichever tool reads or writes, its path must be within the agent's reach."""
    tool = agent.session.tools[call.name]
    if tool.path_input:
        find = safe_path if tool.writes else readable_path
        find(agent, call.inputs[tool.path_input], call.places)


def _refuse(agent: Agent, call: ToolCall, refusal: Exception) -> Json:
    """Make the result of a call that failed a check, and so never ran."""
    agent.turn.refused.append(call.block)
    note_outcome(agent, call, str(refusal))
    if isinstance(refusal, Denied):
        agent.session.meter.denials.append(as_claude_call(agent, call.block))
    return tool_result(
        call.block, _report(agent, call, refusal) + drain_notes(call.notes), failed=True
    )


def _finish(agent: Agent, call: ToolCall, text: str, failed: bool = False) -> Json:
    """Make the result of a call that has run, with what the hooks add to it."""
    agent.emit(CallFinished(call, text, failed))
    agent.turn.has_result = True
    note_outcome(agent, call, text)
    for finish in agent.session.seams.finishers:
        text = finish(agent, call, text, failed)
    text += post_tool_hooks(agent, call, text, failed)
    return with_images(call, tool_result(call.block, spill(agent, text), failed))


def _report(agent: Agent, call: ToolCall, error: Exception) -> str:
    """Word an error for the model, and tell the front end."""
    worded = isinstance(error, ToolError | AgentError)
    text = str(error) if worded else f"{type(error).__name__}: {error}"
    agent.emit(CallFailed(call, text))
    return text
