"""One spelling for each URL and host, and the rules that name hosts."""

from __future__ import annotations

import ipaddress
import re
import socket
from contextlib import suppress
from typing import TYPE_CHECKING

from oneloop.agent.base.messages import Json
from oneloop.agent.core.gate import Rule
from oneloop.agent.core.state import Agent

if TYPE_CHECKING:  # it is slow to import, so the functions that need it do that
    import httpx2

PORTS = {"http": 80, "https": 443}
DOMAIN_RULE = r"domain:\s*(?P<host>[^\s/:@?#\[\]]+|\[[\da-f:.]+\])(:(?P<port>\d+|\*))?"


def plain_url(text: str) -> str:
    """Spell a URL as it will be sent, so that the rules, the user and the server see the same."""
    import httpx2

    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL as error:
        raise ValueError(str(error)) from None
    if url.scheme not in PORTS or not url.raw_host:
        raise ValueError("give a whole URL that starts with http:// or https://")
    if url.userinfo:  # https://docs.python.org@evil.example is made to be misread
        raise ValueError("a URL may not hold a user name or a password")
    if not re.fullmatch(r"[\w.:-]+", host_of(url)) or not 0 < port_of(url) < 65536:
        raise ValueError("the host or the port is not valid")
    return str(url.copy_with(fragment=None))


def host_of(url: httpx2.URL) -> str:
    """One spelling for each host: lower case, ASCII, no final dot, an address in its usual form."""
    host = url.raw_host.decode().lower().removesuffix(".")
    with suppress(OSError):
        return socket.inet_ntoa(socket.inet_aton(host))  # 0x7f.1 is 127.0.0.1
    with suppress(ValueError):
        address = ipaddress.IPv6Address(host)
        return str(address.ipv4_mapped or address)
    return host


def port_of(url: httpx2.URL) -> int:
    """The port that a URL leads to, whether or not it names one."""
    return PORTS[url.scheme] if url.port is None else url.port


def rule_covers(agent: Agent, rule: Rule, inputs: Json) -> bool:
    """Whether `WebFetch(domain:HOST)` is about the host of this call."""
    import httpx2

    url = httpx2.URL(inputs["url"])
    parts = re.fullmatch(DOMAIN_RULE, rule.pattern.lower())
    with suppress(httpx2.InvalidURL, UnicodeError):
        if parts:
            right_port = parts["port"] in (None, "*") or int(parts["port"]) == port_of(url)
            return _host_matches(parts["host"], host_of(url), rule.verdict) and right_port
    written = f"{rule.tool}({rule.pattern})"
    agent.session.warn_once(f"cannot read the rule {written}. Write WebFetch(domain:HOST).")
    return rule.verdict != "allow"  # it still forbids, and allows nothing


def _host_matches(pattern: str, host: str, verdict: str) -> bool:
    """Match a host. In an allow rule, `example.*` must not reach example.evil.test."""
    import httpx2

    if "*" not in pattern:
        return host == host_of(httpx2.URL(f"http://{pattern}"))
    labels = pattern.removesuffix(".").split(".")
    star = "[^.]*" if verdict == "allow" else ".*"
    in_ascii = [each if "*" in each else httpx2.URL(host=each).raw_host.decode() for each in labels]
    pieces = [re.escape(each).replace(r"\*", star) for each in in_ascii]
    if labels[0] == "*":
        pieces[0] = ".+"  # at any depth
    return bool(re.fullmatch(r"\.".join(pieces), host))


def rule_to_offer(inputs: Json) -> list[str]:
    """What "always" allows: this host, and only this port if the URL names one."""
    import httpx2

    url = httpx2.URL(inputs["url"])
    server = url.copy_with(host=host_of(url)).netloc.decode()
    return [f"WebFetch(domain:{server})"]
