"""The client for a server that speaks Chat Completions. It takes and gives what the other does."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import TYPE_CHECKING

from oneloop.agent.base.env import OPENAI
from oneloop.agent.base.errors import ModelError
from oneloop.agent.base.messages import Json
from oneloop.agent.model.chat.reply import DONE, as_chunk, reply_events
from oneloop.agent.model.chat.request import chat_request
from oneloop.agent.model.client import HttpClient, whole_body
from oneloop.agent.model.failures import error_in

if TYPE_CHECKING:
    import httpx2


class ChatClient(HttpClient):
    """Translates each request on its way out, and each reply on its way in."""

    provider = OPENAI
    path = "/chat/completions"

    @contextmanager
    def stream(self, body: bytes) -> Iterator[Iterator[Json]]:
        request = json.loads(body)
        with self._exchange(json.dumps(chat_request(request)).encode()) as chunks:
            max_tokens = self.fit.longest_reply(request["model"], request.get("max_tokens", 0))
            yield reply_events(chunks, request, max_tokens)

    def _headers(self) -> dict[str, str]:
        """Nothing of Anthropic's: ANTHROPIC_CUSTOM_HEADERS can hold a key for another server."""
        headers = {"content-type": "application/json", "user-agent": "oneloop"}
        return headers | {"authorization": f"Bearer {self.key}"} if self.key else headers

    def _read(self, response: httpx2.Response) -> Iterator[Json]:
        """Wait for the first chunk. A server that has sent its 200 may still refuse the request."""
        if "json" in response.headers.get("content-type", ""):
            return iter([self._whole(response), DONE])
        chunks = super()._read(response)
        return chain(list(islice(chunks, 1)), chunks)

    def _whole(self, response: httpx2.Response) -> Json:
        """The answer of a server that does not stream, whatever it is asked."""
        body = whole_body(response)
        if error_in(body):
            raise self._error(response, body)
        if isinstance(body, str):
            raise ModelError("The reply broke off.", "transient")
        with suppress(LookupError, TypeError, AttributeError):
            return as_chunk(body)
        raise self._not_a_reply()

    def _event(self, response: httpx2.Response, data: bytes) -> Json | None:
        if data == b"[DONE]":
            return DONE
        if not data.startswith((b"{", b"[")):
            return None
        try:
            chunk = json.loads(data)
        except ValueError as error:
            raise ModelError("The reply broke off, or makes no sense.", "transient") from error
        if error_in(chunk):
            raise self._error(response, chunk)
        return chunk if isinstance(chunk, dict) and chunk.get("type") != "ping" else None
