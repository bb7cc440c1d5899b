"""Fitting requests to a server, by what its refusals say. It is the same on both wires."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from oneloop.agent.base.errors import ModelError
from oneloop.agent.base.messages import Json
from oneloop.agent.model.failures import window_in

Answer = TypeVar("Answer")
REPLY_SHARE = 0.25  # of a window that the history and the reply have to share
# The optional fields, and the words by which a refusal names each. If it names none, the first
# group goes first: without the second, we lose the cache or the token counts.
_OPTIONAL = (
    {
        "thinking": "thinking|adaptive|display",
        "output_config": "output_config|effort",
        "reasoning_effort": "effort|thinking",
    },
    {"cache_control": "cache_control", "stream_options": "stream_options|include_usage"},
)
_EFFORT_FIELDS = {"output_config", "reasoning_effort"}
_UNNAMED = r"(unknown|unrecognized|unexpected|unsupported|extra) (field|param|input|key|request)"
# An overflow in the first words counts the reply too, if it goes on in any of the second.
_SHARED_WINDOW = "maximum context length|exceed context limit|max_model_len"
_COUNTS_REPLY = "output|completion|max_tokens|endpoint's"
_LIMIT = r"(?<![\w.-])\d{4,7}(?![\w-])"  # 8192, but not a status or a part of a model's name
_NEWER_NAME = "max_completion_tokens"
_USUAL = {"role", "content", "tool_calls", "tool_call_id", "id", "type", "function"}


@dataclass(eq=False, repr=False)
class Learned:
    """What a server has said about one model."""

    refused: set[str] = field(default_factory=set)
    longest_reply: int = 0  # if it has named a limit


class Fit:
    """Sends a request, and again in a form that the server takes. It asks each thing only once."""

    def __init__(self) -> None:
        self.warn: Callable[[str], object] = lambda text: None
        self.limit_history: Callable[[int], object] = lambda tokens: None
        self._models: dict[str, Learned] = defaultdict(Learned)

    def longest_reply(self, model: str, wanted: int) -> int:
        """The `max_tokens` that is sent in place of the one that is wanted."""
        known = self._models.get(model, Learned())
        return min(wanted, known.longest_reply or wanted)

    def refuses_effort(self, model: str) -> bool:
        """Whether requests go without their effort."""
        return bool(self._models.get(model, Learned()).refused & _EFFORT_FIELDS)

    def try_effort_again(self, model: str) -> None:
        """Forget that refusal, as the server may take another level."""
        self._models.get(model, Learned()).refused -= _EFFORT_FIELDS

    def send(self, body: bytes, attempt: Callable[[bytes], Answer]) -> Answer:
        """Return what `attempt` makes of the body, once that fits."""
        dropped: list[str] = []
        while True:
            fitted = self._fitted(body, dropped)
            try:
                answer = attempt(fitted)
                break
            except ModelError as error:
                if error.status not in (400, 422) or error.kind not in ("fatal", "too_long"):
                    raise
                request = json.loads(fitted)
                if blamed := _blamed(error, request):
                    dropped += blamed
                elif not self._shorten_reply(error, request):
                    raise
        if dropped:  # only a request that works without them shows that they were the cause
            self._remember(json.loads(body)["model"], dropped)
        return answer

    def _remember(self, model: str, dropped: list[str]) -> None:
        """Leave these fields out from now on."""
        self._models[model].refused.update(dropped)
        if lost := [name for name in dropped if name != "max_tokens"]:  # that one is only renamed
            self.warn(f"{model} refuses {' and '.join(lost)}. Going on without.")

    def _fitted(self, body: bytes, dropped: list[str]) -> bytes:
        """The body with what we have learned. Most servers teach us nothing, and cost no parse."""
        if not (self._models or dropped):
            return body
        request = json.loads(body)
        model = request["model"]
        refused = self._models.get(model, Learned()).refused.union(dropped)
        if "max_tokens" in request:
            name = _NEWER_NAME if "max_tokens" in refused else "max_tokens"
            request[name] = self.longest_reply(model, request["max_tokens"])
        for holder in (request, *_messages_and_calls(request)):
            for name in refused & holder.keys():
                del holder[name]
        return json.dumps(request).encode()

    def _shorten_reply(self, error: ModelError, request: Json) -> bool:
        """Lower `max_tokens` if the refusal calls for that, and say whether it may be enough."""
        model = request["model"]
        asked = request.get("max_tokens") or request.get(_NEWER_NAME) or 0
        window = window_in(error.said) if _says(error, _SHARED_WINDOW) else 0
        if window:
            longest = min(asked, int(window * REPLY_SHARE))
            self.limit_history(window - longest)
            news = f"{model} has {window:,} tokens for the history and the reply together."
        elif error.kind == "fatal" and _says(error, "max_(completion_|output_)?tokens"):
            named = map(int, re.findall(_LIMIT, error.said))
            longest = max((tokens for tokens in named if tokens < asked), default=asked)
            news = f"{model} refuses a reply of {asked:,} tokens."
        else:
            return False
        if not 0 < longest < asked:
            return False
        self._models[model].longest_reply = longest
        self.warn(f"{news} Going on with replies of up to {longest:,}.")
        return not window or _says(error, _COUNTS_REPLY)


def _blamed(error: ModelError, request: Json) -> list[str]:
    """Those of the request's optional fields that a refusal may be about."""
    if error.kind != "fatal":
        return []
    if "max_tokens" in request and _says(error, f"use .?{_NEWER_NAME}"):
        return ["max_tokens"]
    # What one server wanted back, the next may not know.
    kept = {name for holder in _messages_and_calls(request) for name in holder.keys() - _USUAL}
    groups = [
        {name: words for name, words in group.items() if name in request} for group in _OPTIONAL
    ]
    groups.append({name: re.escape(name) for name in sorted(kept)})
    named = [name for group in groups for name, words in group.items() if _says(error, words)]
    if named or not _says(error, _UNNAMED):
        return named
    return list(next(filter(None, groups), {}))


def _messages_and_calls(request: Json) -> list[Json]:
    """The places, other than the top, where a field of a server's own can be."""
    messages = request["messages"]
    return [*messages, *(call for entry in messages for call in entry.get("tool_calls", []))]


def _says(error: ModelError, words: str) -> bool:
    """Whether the server's refusal has these words."""
    return bool(re.search(words, error.said, re.IGNORECASE))
