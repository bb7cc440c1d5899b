"""Plan mode with an ending: the model proposes a plan, and the user approves it or answers."""

import shutil
import textwrap
from argparse import Namespace
from dataclasses import dataclass

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.messages import Json
from oneloop.agent.base.schemas import Words
from oneloop.agent.core.choices import Choice, Question
from oneloop.agent.core.questions import ask_user, can_ask
from oneloop.agent.core.state import Agent, Session, set_mode
from oneloop.agent.core.tool import ToolCall, tool

_BEGUN = (
    "<reminder>Plan mode is on: the user wants to agree on a plan before anything changes. "
    "Read and search all that you need, but do not try to edit or to run what has effects. "
    "End by calling propose_plan, on its own, with the files to change, the steps, and how you "
    "will check the result. If the user has only asked a question, just answer it.</reminder>"
)
_ENDED = "<reminder>Plan mode has ended. The usual permissions apply again.</reminder>"
_HEADING = "Go ahead with this plan?"
_KEYS = "(y: yes, and ask about edits / a: yes, and accept edits / or say what to change)"
_CHOICES = [
    Choice("y", "Yes, and ask about edits", "once"),
    Choice("a", "Yes, and accept edits", "always"),
    Choice("n", "No, keep planning", "no"),
]
_APPROVED = "The user approved the plan."
_APPROVALS = {"y": "default", "yes": "default", "a": "acceptEdits", "accept": "acceptEdits"}

# ── Telling the model ─────────────────────────────────────────────────────────────────────────────


@dataclass(eq=False, repr=False)
class _Reading:
    """How far we have read in the lead's history, so that a round reads only what is new."""

    history: list[Json] | None = None
    position: int = 0
    planning: bool = False


def _mode_news(agent: Agent) -> str:
    """Tell the lead that plan mode has begun or ended, if it believes otherwise."""
    if not any(each["name"] == propose_plan.name for each in agent.tools):
        return ""  # a subagent or a teammate, or else a rule has taken the tool away
    planning = agent.session.gate.mode == "plan"
    if planning == _believes_it_is_planning(agent):
        return ""
    return _BEGUN if planning else _ENDED


def _believes_it_is_planning(agent: Agent) -> bool:
    """What the history last said. A flag of ours would be wrong after /clear or a resume."""
    reading = agent.state[_Reading]
    if reading.history is not agent.messages:  # it was replaced, so start from its beginning
        reading.history = agent.messages
        reading.position = 0
        reading.planning = False
    for entry in agent.messages[reading.position :]:
        text = entry["content"][0].get("text")  # a piece of news is a message of its own
        if text in (_BEGUN, _ENDED) and entry["role"] == "user":
            reading.planning = text == _BEGUN
    reading.position = len(agent.messages)
    return reading.planning


def _after_a_summary(agent: Agent, source: str) -> None:
    """Repeat what a summary took. It is made after the news, so the news would be a round late."""
    if source == "compact":
        agent.add("user", _mode_news(agent))


# ── The proposal ──────────────────────────────────────────────────────────────────────────────────


@tool(harmless=True, lead_only=True, alias="ExitPlanMode")
def propose_plan(agent: Agent, call: ToolCall, plan: Words) -> str:
    """In plan mode only: put your whole plan to the user, who approves it or gives feedback."""
    if agent.session.gate.mode != "plan":
        raise ToolError("Plan mode is off, so there is no plan to approve. Go on with the task.")
    if not can_ask(agent.session):
        agent.turn.final_answer = plan  # in the model's own words, and with no further request
        return (
            "Nobody is here to approve the plan, so it is this turn's answer. It is not approved."
        )
    wording = f"\n{_wrapped(plan)}\n\n{_HEADING}\n{_KEYS}"
    answer = ask_user(agent, Question(wording, _HEADING, plan, _CHOICES, call))
    mode = _APPROVALS.get(answer.lower())
    if not mode:
        raise ToolError(_not_approved(answer))
    set_mode(agent, mode)
    agent.session.gate.edits_allowed = False  # this answer replaces an earlier "always"
    agent.show(f"Mode: {mode}")
    return f"{_APPROVED} The permission mode is now {mode}. Carry it out."


def _keep_plan(inputs: Json, result: str) -> tuple[str, str]:
    """Keep a plan through summaries. One that nobody was asked about may be taken up later."""
    verdict = _APPROVED if _APPROVED in result else "You proposed this plan."
    return "your latest plan", f"{verdict}\n{inputs.get('plan')}"


def _wrapped(plan: str) -> str:
    """A plan in lines that fit the window, so that none breaks in the middle of a word."""
    wrapper = textwrap.TextWrapper(shutil.get_terminal_size().columns, break_long_words=False)
    wrapper.break_on_hyphens = False
    return "\n".join(map(wrapper.fill, plan.strip().split("\n")))


def _not_approved(answer: str) -> str:
    """Word a refusal. Feedback goes as it was typed: in "no new files", the "no" matters."""
    if answer.lower() in ("", "n", "no"):
        return "The plan is not approved. End your turn, and ask what the user wants instead."
    return f"The plan is not approved. Revise it, and propose it again. The user says: {answer}"


def setup(session: Session, options: Namespace) -> None:
    """Tell the model when plan mode begins and ends, and keep its plan in view."""
    session.news.append(_mode_news)
    session.seams.openings.append(_after_a_summary)
    session.seams.keepers[propose_plan.name] = _keep_plan
