"""The end of a test's conversation with the scripted model, in a few short lines."""

import json
from collections.abc import Iterator
from typing import Protocol

from oneloop.api import ScriptedAPI
from oneloop.api.prompt import Json, blocks_of, text_of
from oneloop.api.request import Request

LAST_REQUESTS, LAST_LINES, WIDTH = 4, 6, 160


class Run(Protocol):
    api: ScriptedAPI
    status: int | None
    stdout: str
    stderr: str


def describe(run: Run) -> list[str]:
    requests = list(run.api.requests)
    lines = [] if requests else ["The agent sent the model nothing."]
    if len(requests) > LAST_REQUESTS:
        lines.append(f"The last {LAST_REQUESTS} of {len(requests)} requests:")
    for request in requests[-LAST_REQUESTS:]:
        lane = "" if request.conversation == "lead" else f" ({request.conversation})"
        lines += [f"Request {request.number}{lane}", *rows_of(request)]
    if run.status is not None:
        lines.append(f"The agent exited with status {run.status}")
    for name, text in (("stdout", run.stdout), ("stderr", run.stderr)):
        lines += [row(name, line) for line in text.strip().splitlines()[-LAST_LINES:]]
    return lines


def rows_of(request: Request) -> Iterator[str]:
    if request.well_formed:
        sent = [block for each in request.new_messages for block in blocks_of(each["content"])]
        yield from (row("agent", summary_of(block)) for block in sent[-LAST_LINES:])
    if request.reply:
        said = [block for block in request.reply["content"] if block["type"] != "thinking"]
        yield from (row("model", summary_of(block)) for block in said[-LAST_LINES:])
        if (ending := request.reply["stop_reason"]) not in ("end_turn", "tool_use"):
            yield row("model", f"stop_reason: {ending}")
    if request.error:
        yield f"  {'API':<7}{request.error}"


def summary_of(block: Json) -> str:
    if block["type"] == "tool_use":
        return f"calls {block['name']} {json.dumps(block['input'], ensure_ascii=False)}"
    if block["type"] == "tool_result":
        return f"{'error' if block.get('is_error') else 'result'} {text_of(block.get('content'))!r}"
    return repr(block["text"]) if block["type"] == "text" else f"a block of type {block['type']}"


def row(speaker: str, text: str) -> str:
    if len(text) > WIDTH:
        text = f"{text[: WIDTH - 45]} ... {text[-40:]}"
    return f"  {speaker:<7}{text}"
