"""The loop, and a turn: from a prompt to its answer."""

from collections.abc import Sequence
from contextlib import ExitStack

from oneloop.agent.base.errors import AgentError, Answered
from oneloop.agent.base.messages import Json, blocks_of
from oneloop.agent.base.shells import Shells
from oneloop.agent.context.compaction import prepare_context
from oneloop.agent.context.prompt import situation
from oneloop.agent.core.events import TurnStarted
from oneloop.agent.core.history import keep_request
from oneloop.agent.core.limits import check_limits
from oneloop.agent.core.state import Agent, Turn
from oneloop.agent.hooks.events import prompt_hooks, stop_hooks
from oneloop.agent.loop.calls import run_calls
from oneloop.agent.loop.news import deliver_news, more_to_come, wait_for_news
from oneloop.agent.loop.repeats import check_repeats, forget_repeats
from oneloop.agent.loop.request import GO_ON, call_model
from oneloop.agent.tools.mentions import take_images


def agent_loop(agent: Agent) -> str:
    """Ask the model, run the tools that it calls, and go round until it answers in words."""
    forget_repeats(agent)
    while True:
        check_limits(agent)
        deliver_news(agent)
        prepare_context(agent)
        reply = call_model(agent)
        agent.add("assistant", reply["content"])
        if blocks_of(reply, "tool_use"):
            agent.add("user", run_calls(agent, reply))  # the write-back
            check_repeats(agent)
        elif reply["unfinished"]:
            agent.add("user", GO_ON)
        elif objection := objection_to(agent, reply["answer"]):
            agent.add("user", objection)
        else:
            return str(reply["answer"])


def objection_to(agent: Agent, answer: str) -> str:
    """Why the agent may not stop yet, or nothing. Stop hooks judge only a last answer."""
    goes_on = agent.profile.rank == "teammate"  # it reports to the lead, and waits for more
    if goes_on or more_to_come(agent):
        return ""
    with ExitStack() as watching:
        for watch in agent.session.seams.stop_watchers:
            watching.enter_context(watch(agent))
        return stop_hooks(agent, answer)


def take_turn(agent: Agent, prompt: str, images: Sequence[Json] = ()) -> str:
    """Start a turn, and run the loop to its answer. With no prompt, news has woken the agent."""
    agent.turn = Turn()
    images = [*images, *take_images(agent)]
    with agent.turn.cleanup:
        notes = prompt_hooks(agent, prompt) if prompt else ""
        agent.emit(TurnStarted(prompt))
        for start in agent.session.seams.turn_starts:
            start(agent, prompt)
        texts = [prompt + notes, situation(agent)]
        agent.add("user", [*({"type": "text", "text": text} for text in texts), *images])
        if prompt:
            keep_request(agent, prompt)
        answer = _loop_to_answer(agent)
        if prompt and not (answer.strip() or agent.turn.has_result):
            raise AgentError("The model gave no answer, and did nothing. Ask again.")
        return answer


def run_task(lead: Agent, prompt: str, images: Sequence[Json] = ()) -> str:
    """Take a turn that lasts until no more news can come."""
    answer = take_turn(lead, prompt, images)
    while wait_for_news(lead):
        answer = _loop_to_answer(lead) or answer  # it may have nothing to add
    lead.turn.answer = answer
    return answer


def _loop_to_answer(agent: Agent) -> str:
    """Run the loop until the model answers, or a source of news answers for it."""
    try:
        with agent.state[Shells].keeping_a_spare():
            return agent_loop(agent)
    except Answered as end:
        agent.turn.answer = str(end)
        return agent.turn.answer


def steer(lead: Agent, line: str) -> None:
    """Add a prompt to a turn that is under way. A source of news can do this."""
    prompt = lead.session.seams.expand_prompt(lead, line)
    images = take_images(lead)
    lead.add("user", [{"type": "text", "text": prompt + prompt_hooks(lead, prompt)}, *images])
    keep_request(lead, prompt)
    forget_repeats(lead)
