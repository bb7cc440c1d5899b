"""What kind of failure an answer is, and so what can cure it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oneloop.agent.base.env import ANTHROPIC, OPENAI, Provider
from oneloop.agent.base.errors import Failure, ModelError
from oneloop.agent.base.messages import Json
from oneloop.agent.base.text import clip

if TYPE_CHECKING:
    import httpx2

MAX_ERROR_CHARS = 500
USABLE_STOPS = ("end_turn", "stop_sequence", "tool_use", "max_tokens", "pause_turn")
OVERFLOWS = (
    "prompt is too long|exceed context limit",  # Anthropic
    "exceeds the available context size|exceed_context_size_error",  # llama-server
    "longer than the context length",  # Ollama
    "maximum context length|greater than max_model_len",  # vLLM, OpenRouter and OpenAI
    "context_length_exceeded",  # the code of the last two, whatever their words
    "exceeds the maximum number of tokens allowed",  # Gemini
)
# What stands just before the window's size, in those that give it.
_WINDOW = (
    r"(?:tokens > |context size \(|context length is |tokens allowed \(?|max_model_len\D{1,20}"
    r"|context limit: \d+ \+ \d+ > )(\d+(?:,\d{3})*)"
)
CURABLE: dict[Failure, str] = {  # what a 400 says, when a change to the history can cure it
    "too_long": "|".join(OVERFLOWS),
    "stale_thinking": "Invalid `signature`|cannot be `thinking`",
}
# What each unusual stop reason means. Such a reply is neither stored nor run.
BAD_STOPS: dict[str | None, tuple[str, Failure]] = {
    None: ("The reply broke off.", "transient"),
    "schema_enforcement_failed": ("The reply did not fit its schema.", "transient"),
    "model_context_window_exceeded": ("The reply ran out of context window.", "too_long"),
    "refusal": ("The model refused this request (refusal).", "fatal"),
}


# What to check when a server does not know the path. It may have only the other wire.
NOT_FOUND = {
    ANTHROPIC: "Check MODEL_ID, and that ANTHROPIC_BASE_URL does not end in /v1. If the server "
    "speaks only Chat Completions, set AGENT_PROVIDER=openai and OPENAI_BASE_URL.",
    OPENAI: "Check MODEL_ID, and that OPENAI_BASE_URL has its /v1. If the server speaks only the "
    "Messages API, set AGENT_PROVIDER=anthropic and ANTHROPIC_BASE_URL.",
}


def api_error(
    response: httpx2.Response, body: Any, env_file: Path, provider: Provider = ANTHROPIC
) -> ModelError:
    """The error for a failing status or an `error` event, with the setting that may cure it."""
    error = error_in(body)
    status = _status(response, error)
    cures = {
        401: f"Check {provider.key_names[0]}, in your environment or in {env_file}.",
        402: "Check the account's credit.",
        404: NOT_FOUND[provider],
        405: NOT_FOUND[provider],
    }
    said = str(error.get("message") or body)
    if raw := _part(error, "metadata").get("raw"):  # a router's message is only "Provider error"
        said += f" {raw}"
    text = f"The API answered {status}: {clip(said, MAX_ERROR_CHARS)}\n{cures.get(status, '')}"
    kind = classify(response, body, provider)
    return ModelError(text.strip(), kind, retry_after(response), status, said)


def classify(response: httpx2.Response, body: Any, provider: Provider = ANTHROPIC) -> Failure:
    """Sort a failure by status and type. Its wording is read only where a 400 gives no more."""
    error = error_in(body)
    status = _status(response, error)
    advice = response.headers.get("x-should-retry")
    labels = _labels(error)
    if status == 413:
        return "too_long"
    for kind, wording in CURABLE.items():
        if status == 400 and re.search(wording, str(body), re.IGNORECASE):
            return kind
    if advice == "false" or re.search("spend_limit|insufficient_quota", labels):
        return "fatal"
    if status == 529 or "overloaded" in labels:
        return "overloaded"
    if status == 200 and error.get("type") in ("api_error", "rate_limit_error", "timeout_error"):
        return "transient"  # the error came in the middle of a stream
    if status == 200 and provider is OPENAI and "invalid_request" not in labels:
        return "transient"  # the same, on a wire whose servers agree on no names
    if advice == "true" or status in (408, 409, 429) or status >= 500:
        return "transient"
    return "fatal"


def error_in(body: Any) -> Json:
    """The error in a body, if any. It may be in an array, be a mere string, or be the body."""
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return {}
    if body.get("error") and isinstance(body["error"], str):
        return {"message": body["error"]}
    return body if body.get("object") == "error" else _part(body, "error")


def window_in(said: str) -> int:
    """The size of the window that an overflow names, or 0."""
    found = re.search(_WINDOW, said)
    return int(found[1].replace(",", "")) if found else 0


def _status(response: httpx2.Response, error: Json) -> int:
    """The status. After a 200 has gone out, only the error itself can say what it should be."""
    if response.status_code != 200:
        return response.status_code
    if re.search(CURABLE["too_long"], str(error), re.IGNORECASE):
        return 400
    code = str(error.get("code"))
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 200


def _labels(error: Json) -> str:
    """An error's type and code, from wherever its server puts them."""
    codes = (_part(error, "details").get("error_code"), _part(error, "metadata").get("error_type"))
    return " ".join(map(str, (error.get("type"), error.get("code"), *codes)))


def _part(value: Any, key: str) -> Json:
    """An object inside an error's body. A gateway's errors can have any shape."""
    part = value.get(key) if isinstance(value, dict) else None
    return part if isinstance(part, dict) else {}


def retry_after(response: httpx2.Response) -> float:
    """The seconds that the server asks us to wait, or 0."""
    headers = response.headers
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,7}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    return 0


def bad_stop(reply: Json) -> ModelError:
    """The error for a reply whose stop reason makes it unusable."""
    reason = reply.get("stop_reason")
    text, kind = BAD_STOPS.get(reason, (f"The reply has an unknown ending: {reason}.", "fatal"))
    details = (reply.get("stop_details") or {}).get("explanation") or ""
    return ModelError(f"{text} {details}".strip(), kind)
