"""One request, to an address that has been approved, within a time limit."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.process import POLL_SECONDS
from oneloop.agent.base.sockets import OpenSockets
from oneloop.agent.base.text import clip
from oneloop.agent.core.limits import check_interrupt
from oneloop.agent.core.state import Agent
from oneloop.agent.extensions.web.addresses import Address
from oneloop.agent.extensions.web.pages import text_of, whole_link

if TYPE_CHECKING:  # it is slow to import, so the functions that need it do that
    import httpx2

HEADERS = {"User-Agent": "oneloop", "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}
Result = TypeVar("Result")


@dataclass
class Page:
    """What a server answered: a text, or another URL to try."""

    text: str = ""
    redirect: str = ""


@dataclass(eq=False, repr=False)
class Clock:
    """The time that a fetch has left. A user who thinks over a question uses none of it."""

    agent: Agent
    seconds_left: float

    def within(self, work: Callable[[], Result]) -> Result:
        """Do the work on another thread, so that this one can watch the clock and hear Ctrl-C."""
        outcome: futures.Future[Result] = futures.Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

        deadline = time.monotonic() + self.seconds_left
        threading.Thread(target=run, daemon=True).start()  # a pool's would hold up our exit
        while not futures.wait([outcome], POLL_SECONDS).done:
            check_interrupt(self.agent)
            if time.monotonic() > deadline:
                raise TimeoutError
        self.seconds_left = deadline - time.monotonic()
        return outcome.result()


def fetch(clock: Clock, url: str, addresses: list[Address]) -> Page:
    """Make one request. It has a client of its own, which knows neither our key nor any cookie."""
    import httpx2

    target = httpx2.URL(url)
    proxy = _proxy_for(target)
    if not proxy and not addresses:
        raise ToolError(f"Could not fetch {url}: its host has no address.")
    # Given the name, the client would look it up again, and could get another answer.
    routes = [target] if proxy else [target.copy_with(host=str(each)) for each in addresses]
    transport = httpx2.HTTPTransport(proxy=proxy)
    # The client's timeout is for one read, so a server that drips would never meet it.
    timeout = max(clock.seconds_left, 0) + 1
    sockets = OpenSockets()
    hooks = {"request": [lambda request: request.extensions.update(trace=sockets.note)]}
    with httpx2.Client(
        headers=HEADERS, timeout=timeout, transport=transport, event_hooks=hooks
    ) as client:
        try:
            return clock.within(lambda: _first_to_answer(client, target, routes))
        finally:
            sockets.cut()  # or a fetch that was given up would keep its thread


def _proxy_for(url: httpx2.URL) -> str | None:
    """The proxy that the environment names for a URL."""
    from urllib.request import getproxies, proxy_bypass

    proxies = {} if proxy_bypass(url.netloc.decode()) else getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _first_to_answer(client: httpx2.Client, url: httpx2.URL, routes: list[httpx2.URL]) -> Page:
    """Try a host's addresses in turn, as `localhost` has two and a server may listen on one."""
    import httpx2

    *others, last = routes
    for route in others:
        with suppress(httpx2.ConnectError):
            return _download(client, url, route)
    return _download(client, url, last)


def _download(client: httpx2.Client, url: httpx2.URL, route: httpx2.URL) -> Page:
    """Ask one address for a URL, and read the answer. The certificate must be the URL's host's."""
    headers = {"Host": url.netloc.decode()}
    extensions = {} if route == url else {"sni_hostname": url.raw_host.decode()}
    with client.stream("GET", route, headers=headers, extensions=extensions) as response:
        if response.has_redirect_location:
            return Page(redirect=whole_link(str(url), response.headers["location"]))
        if response.is_success:
            return Page(text_of(response, str(url)))
        failure = f"{url} answered {response.status_code} {response.reason_phrase}."
        with suppress(ToolError):  # the body often says why, but the status matters more
            failure += "\n" + clip(text_of(response, str(url)), 1000)
        raise ToolError(failure.strip())
