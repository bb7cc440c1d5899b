"""One request, and the reply that its stream adds up to."""

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pydantic_core import to_json

from oneloop.agent.base.errors import ModelError
from oneloop.agent.base.messages import Json
from oneloop.agent.core.events import BlockEnded, ReplyEnded, TextStreamed, ThinkingStreamed
from oneloop.agent.core.limits import check_interrupt
from oneloop.agent.core.state import Agent
from oneloop.agent.model.chat.kept import is_chat_thinking
from oneloop.agent.model.failures import USABLE_STOPS, bad_stop
from oneloop.agent.model.usage import Tally

MAX_TOKENS = 32_000  # unless AGENT_MAX_TOKENS is set, or the effort is high


def send(agent: Agent, request: Json) -> Json:
    """Make one request, and return its reply if that can be used."""
    reply = stream_reply(agent, request)
    ending = reply.get("stop_reason")
    if ending not in USABLE_STOPS:
        raise bad_stop(reply)
    if ending == "max_tokens":
        agent.session.show("The reply was cut off at the length limit.")
    return reply


def stream_reply(agent: Agent, request: Json) -> Json:
    """Stream one reply. It is shown as it comes, but stored and run only once it is whole."""
    started = time.monotonic()
    body = {"model": agent.model, "max_tokens": MAX_TOKENS, "stream": True, **request}
    shown = "tools" in request  # a summary has none, and is not for the user
    interrupted = False
    tally = Tally()
    with agent.session.client.stream(encode(agent, body)) as events:
        try:
            return assemble(_watched(agent, events, tally, shown))
        except (LookupError, ValueError, TypeError, AttributeError) as error:
            raise ModelError("The reply broke off, or makes no sense.", "transient") from error
        except KeyboardInterrupt:
            interrupted = True
            raise
        finally:
            agent.session.meter.add(body["model"], tally.usage(), time.monotonic() - started)
            if shown:
                agent.emit(ReplyEnded(interrupted))


def _watched(agent: Agent, events: Iterator[Json], tally: Tally, shown: bool) -> Iterator[Json]:
    """Pass a stream's events on, by way of the front end, for as long as they are wanted."""
    for event in events:
        tally.take(event)
        check_interrupt(agent)
        if shown:
            _show_piece(agent, event)
        yield event


def _show_piece(agent: Agent, event: Json) -> None:
    """Tell the front end what one event of the stream adds."""
    if event["type"] == "content_block_stop":
        agent.emit(BlockEnded())
    elif event["type"] == "content_block_delta":
        delta = event["delta"]
        if delta.get("text"):
            agent.emit(TextStreamed(delta["text"]))
        if delta.get("thinking"):
            agent.emit(ThinkingStreamed(delta["thinking"]))


def assemble(events: Iterable[Json]) -> Json:
    """Build from a stream's events the reply that a plain request would have got."""
    reply: Json = {"usage": {}}
    blocks: dict[int, Json] = {}
    for event in events:
        if event["type"] == "message_start":
            reply |= _without_nulls(event["message"])
        elif event["type"] == "content_block_start":
            blocks[event["index"]] = _without_nulls(event["content_block"])
        elif event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            delta = _without_nulls(event["delta"])
            for key in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                block[key] = block.get(key, "") + delta[key]
        elif event["type"] == "message_delta":
            reply |= _without_nulls(event["delta"])
            reply["usage"] |= {kind: n for kind, n in (event.get("usage") or {}).items() if n}
    cut_off = reply.get("stop_reason") == "max_tokens"
    content = [_completed(block, cut_off) for block in blocks.values()]
    # On the other wire thoughts can come last, where a history does not keep them.
    content.sort(key=lambda block: not is_chat_thinking(block))
    return reply | {"content": content}


def _completed(block: Json, cut_off: bool) -> Json:
    """A streamed block in its final form. A call that was cut off keeps an empty input."""
    if block["type"] == "text":
        return {"text": ""} | block
    if block["type"] == "tool_use":
        text = block.pop("partial_json", "")
        inputs = json.loads(text) if text and not cut_off else block.get("input", {})
        return block | {"id": block["id"], "name": block["name"], "input": {**inputs}}
    return block


def _without_nulls(fields: Json) -> Json:
    """Leave out the fields that a gateway has filled with null."""
    return {key: value for key, value in fields.items() if value is not None}


@dataclass(eq=False, repr=False)
class _Encoded:
    """The messages of an agent's last request, as JSON with commas between them."""

    data: bytearray = field(default_factory=bytearray)
    count: int = 0
    last: Json | None = None


def encode(agent: Agent, body: Json) -> bytes:
    """A request as JSON. History only grows, so each message is encoded once, not once a round."""
    messages = body["messages"]
    done = agent.context.state[_Encoded]
    has_grown = 0 < done.count <= len(messages) and messages[done.count - 1] is done.last
    if not has_grown:  # a rewrite makes every message anew
        done = _Encoded()
    agent.context.state.put(_Encoded())  # until this is whole again, as Ctrl-C can come at any line
    if done.count < len(messages):
        done.data += b"," if done.count else b""
        done.data += to_json(messages[done.count :])[1:-1]
        done.count = len(messages)
        done.last = messages[-1]
    agent.context.state.put(done)
    rest = to_json({key: value for key, value in body.items() if key != "messages"})
    return b"".join([b'{"messages":[', done.data, b"],", rest[1:]])
