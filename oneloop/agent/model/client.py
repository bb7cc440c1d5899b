"""The HTTP call. We make it with httpx2, as the SDK takes two seconds to import."""

from __future__ import annotations

import json
import re
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent import futures
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oneloop.agent.base.env import (
    ANTHROPIC,
    HEADERS_NAME,
    config_folder,
    current_settings,
    lacks_key,
    no_key_message,
    number_setting,
    provider_of,
)
from oneloop.agent.base.errors import AgentError, ModelError, Stalled
from oneloop.agent.base.messages import Json
from oneloop.agent.base.secret_values import KEY_MASK, LONG_SECRET_CHARS
from oneloop.agent.base.sockets import OpenSockets
from oneloop.agent.model.chat.kept import without_kept
from oneloop.agent.model.failures import api_error
from oneloop.agent.model.fit import Fit

if TYPE_CHECKING:
    import ssl

    import httpx2  # for real when first needed, which on a terminal is during typing

    Certificates = futures.Future[ssl.SSLContext]

STALL_SECONDS = 300  # of silence, unless AGENT_STALL_SECONDS is set
PING_FACTOR = 12  # a reply may send nothing but pings for this many times as long
API_VERSION = "2026-10-21"  # the form of requests and events that we are written for
CONNECT_SECONDS = 5
MAX_CONNECTIONS = 1000  # the default of 100 would make a large team queue
# Probe a connection after a quiet minute. macOS has its own name for the first of these.
KEEP_ALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 60, "TCP_KEEPCNT": 5}
_EVENT_END = re.compile(rb"\n\r?\n")  # a blank line
_DATA_LINE = re.compile(rb"(?m)^data:(.*)")


class HttpClient:
    """Sends requests to a server that speaks the Messages API."""

    provider = ANTHROPIC
    path = "/v1/messages"

    def __init__(
        self, cleanup: ExitStack, env_file: Path | None, settings: Mapping[str, str]
    ) -> None:
        self.key, self.url = endpoint(env_file, settings)
        self.env_file = env_file or config_folder() / ".env"
        self.stall_seconds = number_setting("AGENT_STALL_SECONDS", STALL_SECONDS, settings)
        self.fit = Fit()
        self._custom_headers = _header_lines(settings.get(HEADERS_NAME, ""))
        self._lock = threading.Lock()
        self._sockets = OpenSockets()
        self._cleanup = cleanup.enter_context(ExitStack())  # so that it outlasts all who use it
        self._beside = cleanup.enter_context(futures.ThreadPoolExecutor())
        self._http: httpx2.Client | None = None

    def warm_up(self) -> None:
        """Start loading the certificates, and making the pool, on other threads."""
        if self._http is None:
            self._beside.submit(self._pool, self._load_certificates())

    def hang_up(self) -> None:
        """Fail every request that is under way. Any thread may call this."""
        self._sockets.cut()

    def get(self, path: str, seconds: float) -> Any:
        """What the server has at a path beneath its URL. A failure is a ModelError."""
        http = self._pool()
        import httpx2

        try:
            response = http.get(path, timeout=seconds)
        except (httpx2.RequestError, httpx2.InvalidURL, OSError, ValueError) as error:
            raise ModelError(f"No answer from {self.url}.", "transient") from error
        if not response.is_success:
            raise self._error(response, whole_body(response))
        return whole_body(response)

    def _trace(self, step: str, facts: Json) -> None:
        _keep_alive(step, facts)
        self._sockets.note(step, facts)

    @contextmanager
    def stream(self, body: bytes) -> Iterator[Iterator[Json]]:
        with self._exchange(without_kept(body)) as events:
            yield events

    @contextmanager
    def _exchange(self, body: bytes) -> Iterator[Iterator[Json]]:
        """Send a body that is in the server's own format, fitted to what the server takes."""
        with ExitStack() as stack:
            yield self.fit.send(body, lambda fitted: stack.enter_context(self._attempt(fitted)))

    @contextmanager
    def _attempt(self, body: bytes) -> Iterator[Iterator[Json]]:
        """Send a body once."""
        with closing(self._post(body)) as response:
            if not response.is_success:
                raise self._error(response, whole_body(response))
            yield self._read(response)

    def _read(self, response: httpx2.Response) -> Iterator[Json]:
        """The events of an answer that began well."""
        if "event-stream" not in response.headers.get("content-type", ""):
            raise self._not_a_reply()
        return self._events(response)

    def _not_a_reply(self) -> AgentError:
        """The error for a 200 from something else, such as a page to sign in on."""
        name = self.provider.url_name
        return AgentError(f"The server's answer is not a model's reply. Check {name}.")

    def _error(self, response: httpx2.Response, body: Any) -> ModelError:
        """The error that a body tells of. Some servers quote the key that they refuse."""
        if len(self.key) >= LONG_SECRET_CHARS:
            with suppress(ValueError):
                body = json.loads(json.dumps(body).replace(self.key, KEY_MASK))
        return api_error(response, body, self.env_file, self.provider)

    def _headers(self) -> dict[str, str]:
        """What the API needs, and then the user's own `Name: value` lines, which can replace it."""
        headers = {
            "authorization": f"Bearer {self.key}",
            "anthropic-version": API_VERSION,
            "content-type": "application/json",
            "accept": "application/json",
            "user-agent": "oneloop",
        }
        return headers | self._custom_headers

    def _pool(self, certificates: Certificates | None = None) -> httpx2.Client:
        """The connections, made on first use."""
        with self._lock, _connecting():
            if self._http is None:
                http = self._open(certificates or self._load_certificates())
                self._http = self._cleanup.enter_context(http)
            return self._http

    def _load_certificates(self) -> Certificates:
        """Start loading the certificates. Left to httpx2, each proxy would load them again."""
        import httpcore2

        return self._beside.submit(httpcore2.default_ssl_context)

    def _open(self, certificates: Certificates) -> httpx2.Client:
        """httpx2 reads the proxy variables by itself."""
        import httpx2

        return httpx2.Client(
            base_url=self.url,
            headers=self._headers(),
            timeout=httpx2.Timeout(self.stall_seconds, connect=CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=MAX_CONNECTIONS),
            follow_redirects=True,
            event_hooks={"request": [self._keep_headers_home]},
            verify=certificates.result(),
        )

    def _keep_headers_home(self, request: httpx2.Request) -> None:
        """A redirect to another server loses the user's headers, as they can hold a key."""
        home = self._pool().base_url
        url = request.url
        if (url.scheme, url.host, url.port) != (home.scheme, home.host, home.port):
            for name in self._custom_headers:
                request.headers.pop(name, None)

    @cached_property
    def _address(self) -> httpx2.URL:
        """Where requests go. Given a path, httpx2 would parse and join it every time."""
        return self._pool().build_request("POST", self.path).url

    def _post(self, body: bytes) -> httpx2.Response:
        """Send a request, and return as soon as the answer's headers have come."""
        http = self._pool()
        import httpx2

        request = http.build_request("POST", self._address, content=body)
        request.extensions["trace"] = self._trace
        try:
            return http.send(request, stream=True)
        except (httpx2.RequestError, httpx2.InvalidURL, OSError, ValueError) as error:
            text = f"No answer from {request.url}. Check the network and {self.provider.url_name}."
            raise ModelError(text, "transient") from error

    def _events(self, response: httpx2.Response) -> Iterator[Json]:
        """A stream's events, less its pings, which are all that comes while the model thinks."""
        ping_seconds = self.stall_seconds * PING_FACTOR
        deadline = time.monotonic() + ping_seconds
        for data in _event_data(response):
            if event := self._event(response, data):
                yield event
                deadline = time.monotonic() + ping_seconds
            elif time.monotonic() > deadline:
                raise Stalled(f"The reply made no progress for {ping_seconds:g} s.", "transient")

    def _event(self, response: httpx2.Response, data: bytes) -> Json | None:
        """What one event's data says. For a ping that is nothing, and an error is raised."""
        event: Json = json.loads(data) if data.startswith(b"{") else {}
        if event.get("type") == "error":
            raise self._error(response, event)
        return None if event.get("type", "ping") == "ping" else event


def endpoint(env_file: Path | None, settings: Mapping[str, str] | None = None) -> tuple[str, str]:
    """The key, and the URL that it goes to."""
    settings = settings or current_settings()
    provider = provider_of(settings)
    key = provider.key(settings)
    url = provider.url(settings)
    if lacks_key(settings):
        raise AgentError(no_key_message(env_file, settings))
    if not (key.isascii() and key.isprintable()):
        raise AgentError(f"{provider.key_names[0]} has a character that no key has. Copy it again.")
    if not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d+)?(/\S*)?", url):
        raise AgentError(f"{provider.url_name} must look like http://host:port, not {url!r}.")
    return key, url


def _event_data(response: httpx2.Response) -> Iterator[bytes]:
    """The data of each server-sent event. It is empty for a comment, or for half of an event."""
    import httpx2

    rest = b""
    try:
        for chunk in response.iter_bytes():
            *whole, rest = _EVENT_END.split(rest + chunk)
            for text in whole or [b""]:
                yield b"".join(_DATA_LINE.findall(text)).strip()
        if rest.strip() == b"data: [DONE]":  # not every server ends its last line
            yield b"[DONE]"
    except httpx2.HTTPError as error:
        raise ModelError("The reply broke off.", "transient") from error


@contextmanager
def _connecting() -> Iterator[None]:
    """Word a failure to make a client. Each setting that it reads has errors of its own."""
    try:
        yield
    except AgentError:
        raise
    except Exception as error:
        settings = "the proxy variables, SSL_CERT_FILE and ANTHROPIC_CUSTOM_HEADERS"
        raise AgentError(f"Cannot set up the connection: {error}\nCheck {settings}.") from error


def _header_lines(lines: str) -> dict[str, str]:
    """The headers in ANTHROPIC_CUSTOM_HEADERS."""
    headers = {}
    for line in lines.split("\n"):
        name, colon, value = line.partition(":")
        if colon:
            headers[name.strip().lower()] = value.strip()
    return headers


def whole_body(response: httpx2.Response) -> Any:
    """An answer that is no stream: JSON from the API, but from a gateway a page, or nothing."""
    import httpx2

    try:
        response.read()
        return response.json()
    except ValueError:
        return response.text.strip() or "(no body)"
    except httpx2.RequestError:  # it broke off, but the status still says whether to try again
        return "(the body broke off)"


def _keep_alive(step: str, facts: Json) -> None:
    """Keep a router from forgetting a new connection while the model thinks in silence.

    httpx2 calls this at each step of a request. It takes socket options too, but only on a
    transport of our own, and given one of those it ignores the proxy variables.
    """
    if step == "connection.connect_tcp.complete":
        link = facts["return_value"].get_extra_info("socket")
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        for name, value in KEEP_ALIVE.items():
            if hasattr(socket, name):
                link.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
