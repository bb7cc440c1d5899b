"""What the real API refuses in a request whose fields are all well formed.

Options   `max_tokens` over the model's limit; a forced `tool_choice`; thinking that is turned off
          or has a budget; a prompt over the window.
Tools     A repeated name; a schema that is not an object, or has `anyOf`, `oneOf` or `allOf` at
          its root.
Messages  An empty message; empty or blank text; a last message from the assistant; a system message
          that follows no user message; an assistant message that ends in thinking.
Calls     A call with no result in the next message; text ahead of a result; a result with no call;
          two results for one call; a repeated id; an empty error result.

The other rules are beside their code, in shape.py, schemas.py, images.py, thinking.py and cache.py.
Each refusal is a 400. server.py adds a 401 for a missing or wrong key, a 404 for an unknown model
or path, a 413 for a body over 128 MB, and a 400 for no `anthropic-version` header, invalid JSON or
a lone surrogate. cache.py refuses over four breakpoints, and a 1-hour one after a 5-minute one.
"""

from itertools import groupby

from oneloop.api.errors import Refusal
from oneloop.api.models import Model
from oneloop.api.prompt import THINKING, Json, Part, inner_blocks

ONLY_FROM = {"tool_use": "assistant", "tool_result": "user"} | dict.fromkeys(THINKING, "assistant")


def check_rules(body: Json, parts: list[Part], model: Model) -> None:
    _check_options(body, model)
    _check_tools(body.get("tools", []))
    _check_messages(body["messages"])
    for part in parts:
        _check_block(part)
    _check_call_ids(parts)
    _check_pairs(parts)


def check_window(tokens: int, model: Model) -> None:
    if tokens > model.context:
        raise Refusal(f"prompt is too long: {tokens} tokens > {model.context} maximum")


def _check_options(body: Json, model: Model) -> None:
    if body.get("max_tokens", 0) > model.output:
        raise Refusal(
            f"max_tokens: {body['max_tokens']} > {model.output}, which is the maximum allowed "
            f"number of output tokens for {body['model']}"
        )
    if (body.get("tool_choice") or {}).get("type") in ("tool", "any"):
        raise Refusal('tool_choice: type "tool" and "any" are not supported for this model.')
    thinking = body.get("thinking") or {"type": "adaptive"}
    if thinking.get("type") != "adaptive" or "budget_tokens" in thinking:
        raise Refusal("thinking: this model supports only adaptive thinking, with no budget.")


def _check_tools(tools: list[Json]) -> None:
    if len({tool["name"] for tool in tools}) < len(tools):
        raise Refusal("tools: Tool names must be unique.")
    for index, tool in enumerate(tools):
        place, schema = f"tools.{index}.input_schema", tool["input_schema"]
        if schema.keys() & {"anyOf", "oneOf", "allOf"}:
            raise Refusal(f"{place}: anyOf, oneOf and allOf are not supported at the top level")
        if schema.get("type") != "object":
            raise Refusal(f"{place}.type: Input should be 'object'")


def _check_messages(messages: list[Json]) -> None:
    if messages[-1]["role"] == "assistant":
        raise Refusal(
            "This model does not support assistant message prefill. "
            "The conversation must end with a user message."
        )
    previous = None
    for index, message in enumerate(messages):
        if not message["content"]:
            raise Refusal(f"messages.{index}: all messages must have non-empty content")
        if message["role"] == "system" and previous not in ("user", "system"):
            raise Refusal(f"messages.{index}: a system message must follow a user message")
        if message["role"] == "assistant" and _ends_in_thinking(message["content"]):
            raise Refusal(
                f"messages.{index}: The final block in an assistant message cannot be `thinking`."
            )
        previous = message["role"]


def _ends_in_thinking(content: str | list[Json]) -> bool:
    return isinstance(content, list) and content[-1]["type"] in THINKING


def _check_block(part: Part) -> None:
    if ONLY_FROM.get(part.kind, part.role) != part.role:
        raise Refusal(
            f"{part.place}: `{part.kind}` blocks can only be in `{ONLY_FROM[part.kind]}` messages"
        )
    if part.kind == "text":
        _check_text(part.place, part.block["text"])
    elif part.kind == "tool_result":
        if part.block.get("is_error") and not part.block.get("content"):
            raise Refusal(f"{part.place}: content cannot be empty if `is_error` is true")
        # A result given as a plain string may be blank. One given as blocks may not.
        if isinstance(part.block.get("content"), list):
            for block in inner_blocks(part.block):
                if block["type"] == "text":
                    _check_text(part.place, block["text"])


def _check_text(place: str, text: str) -> None:
    if not text:
        raise Refusal(f"{place}: text content blocks must be non-empty")
    if text.isspace():
        raise Refusal(f"{place}: text content blocks must contain non-whitespace text")


def _check_call_ids(parts: list[Part]) -> None:
    seen = set()
    for part in parts:
        if part.kind == "tool_use":
            if part.block["id"] in seen:
                raise Refusal(f"{part.place}: `tool_use` ids must be unique")
            seen.add(part.block["id"])


def _check_pairs(parts: list[Part]) -> None:
    calls: list[Part] = []
    # Consecutive messages of one role count as one message.
    for _, group in groupby(parts, key=lambda part: part.role):
        message = list(group)
        _check_answers(calls, message)
        calls = [part for part in message if part.kind == "tool_use"]


def _check_answers(calls: list[Part], message: list[Part]) -> None:
    asked = {call.block["id"] for call in calls}
    answered = set()
    for part in message:
        if part.kind != "tool_result":
            continue
        call_id = part.block["tool_use_id"]
        if call_id not in asked:
            raise Refusal(
                f"{part.place}: unexpected `tool_use_id` found in `tool_result` blocks: {call_id}. "
                "Each `tool_result` block must have a `tool_use` block in the previous message."
            )
        if call_id in answered:
            raise Refusal(f"{part.place}: each tool_use must have a single result: {call_id}")
        answered.add(call_id)
    # The results must also come first, ahead of any text.
    if missing := asked - {part.block.get("tool_use_id") for part in message[: len(calls)]}:
        raise Refusal(
            f"{calls[0].place.partition('.content')[0]}: `tool_use` ids were found without "
            f"`tool_result` blocks immediately after: {', '.join(sorted(missing))}."
        )
