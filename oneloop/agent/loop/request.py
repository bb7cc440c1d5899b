"""Getting the next reply, and repairing a history that the API refuses."""

import copy
from dataclasses import dataclass

from oneloop.agent.base.errors import Failure, ModelError, OutOfTokens
from oneloop.agent.base.messages import Json, blocks_of, images_in, newest_round, text_of
from oneloop.agent.context.compaction import reactive_compact, shorten_newest
from oneloop.agent.core.history import rewrite_history, without_thinking
from oneloop.agent.core.state import Agent
from oneloop.agent.model import dropped
from oneloop.agent.model.failures import CURABLE
from oneloop.agent.model.retry import with_retry
from oneloop.agent.model.usage import prompt_tokens

MAX_CONTINUATIONS = 3
GO_ON = "Your reply was cut off at the length limit. Go on from exactly where it stopped."
NO_IMAGE = "[An image was here, which the API refused.]"


@dataclass(eq=False, repr=False)
class CountedBy:
    """The model that last counted an agent's tokens. Another one's count would not compare."""

    model: str = ""


def call_model(agent: Agent, tried: tuple[Failure, ...] = ()) -> Json:
    """Get the next reply. The model remembers nothing, so a request carries the whole history."""
    try:
        reply = _ask(agent, agent.messages)
    except ModelError as error:
        if error.kind in CURABLE:
            _repair_history(agent, error, tried)
            return call_model(agent, (*tried, error.kind))
        reply = _ask_without_images(agent, error)
    _take_count(agent, prompt_tokens(reply))
    agent.turn.stop_reason = reply["stop_reason"]
    return join_pieces(agent, reply)


def _take_count(agent: Agent, tokens: int) -> None:
    """Keep the server's count of the history, and warn if that shows a part to be missing."""
    counter = agent.context.state[CountedBy]
    before = agent.context.counted if counter.model == agent.model else (0, 0)
    if dropped.seems_dropped(_request(agent, agent.messages), tokens, before):
        agent.session.warn_once(dropped.WARNING)
    counter.model = agent.model
    agent.context.counted = (tokens, len(agent.messages))


def _ask(agent: Agent, messages: list[Json]) -> Json:
    """Send these messages as the agent's history."""
    return with_retry(agent, _request(agent, messages) | {"cache_control": {"type": "ephemeral"}})


def _request(agent: Agent, messages: list[Json]) -> Json:
    """All that the model is to read."""
    tools = agent.session.seams.declare(agent)
    return {"system": agent.system, "tools": tools, "messages": messages}


def _ask_without_images(agent: Agent, error: ModelError) -> Json:
    """A gateway may not say what a 400 is for. Try without the newest images, then without any.

    Only a request that works without them shows that they were the cause, so only then do they go.
    """
    newest = len(list(images_in(agent.messages[newest_round(agent.messages) :])))
    every = len(list(images_in(agent.messages)))
    for count in sorted({newest, every} - {0}):
        if error.status != 400 or error.kind != "fatal":
            break
        agent.show(f"{error} (Trying with fewer images.)")
        messages = without_thinking(copy.deepcopy(agent.messages))
        for block in list(images_in(messages))[-count:]:
            block.clear()
            block.update(type="text", text=NO_IMAGE)
        try:
            reply = _ask(agent, messages)
        except ModelError as again:
            error = again
        else:
            rewrite_history(agent, messages)
            return reply
    raise error


def _repair_history(agent: Agent, error: ModelError, tried: tuple[Failure, ...]) -> None:
    """Change the history so as to cure a failure, or raise it. Each cure is tried once."""
    if error.kind in tried:  # give up, but leave a history that the next prompt can use
        shorten_newest(agent, "text", "text", agent.session.token_limit)
        raise error
    agent.show(f"{error} (Mending the history.)")
    if error.kind == "too_long":
        reactive_compact(agent, error)
    else:
        rewrite_history(agent, agent.messages)


def join_pieces(agent: Agent, reply: Json) -> Json:
    """Give a reply its `answer`, joined to any pieces before it, and say if it is `unfinished`."""
    turn = agent.turn
    calls = blocks_of(reply, "tool_use")
    earlier = turn.answer if turn.cuts else ""
    turn.answer = "" if calls else earlier + text_of(reply)
    turn.has_result |= bool(turn.answer.strip())
    # A paused reply goes on like one that was cut off, but its calls are whole, so they run.
    turn.cuts = turn.cuts + 1 if reply["stop_reason"] in ("max_tokens", "pause_turn") else 0
    if turn.cuts > MAX_CONTINUATIONS:
        turn.cuts = 0
        if calls:
            raise OutOfTokens("The model's calls keep being cut off. Ask for a smaller step.")
        agent.add("assistant", reply["content"])  # so that the next prompt can go on from it
        if turn.answer and not agent.session.frontend.live:
            agent.show(turn.answer)
        raise OutOfTokens("The answer is incomplete. It kept reaching the length limit.")
    return reply | {"answer": turn.answer, "unfinished": turn.cuts > 0}
