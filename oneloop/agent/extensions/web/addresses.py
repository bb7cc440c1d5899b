"""Which addresses a fetch may dial. A rule for every host is not one for the local network."""

from __future__ import annotations

import re
import socket
from contextlib import suppress
from dataclasses import replace
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from oneloop.agent.base.errors import Denied, ToolError
from oneloop.agent.core.questions import can_ask
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall, imagined_call
from oneloop.agent.extensions.web.urls import host_of, rule_covers, rule_to_offer
from oneloop.agent.permissions.ask import ask_permission
from oneloop.agent.permissions.decide import covered, rules_cover
from oneloop.agent.permissions.modes import mode_of
from oneloop.agent.permissions.rules import rules_for

Address = IPv4Address | IPv6Address
_ANY_HOST = r"(?i)(domain:)?[\s*.]*(:.*)?"  # `*`, `domain:*` or `domain:*:8080`
_NAT64 = ip_network("64:ff9b::/96")  # the last 32 bits are the IPv4 address that is reached


def reached(address: Address) -> Address:
    """An address, or the IPv4 address that it is a spelling of."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def is_local(address: Address) -> bool:
    """Whether an address is on this machine or a private network."""
    real = reached(address)
    is_site_local = isinstance(real, IPv6Address) and real.is_site_local
    return not real.is_global or real.is_multicast or is_site_local


def look_up(url: str) -> list[Address]:
    """The addresses of a URL's host. There may be none, and yet a proxy may know the name."""
    host = _host(url)
    addresses = []
    with suppress(socket.gaierror):
        addresses = [ip_address(place[0]) for *_, place in socket.getaddrinfo(host, None)]
    if any(reached(each).is_link_local for each in addresses):  # a cloud's credentials are there
        raise ToolError(f"{host} is a link-local address, which web_fetch never contacts.")
    return list(dict.fromkeys(addresses))


def check_local_url(agent: Agent, call: ToolCall) -> None:
    """Have the gate ask about a URL that is plainly local, unless a rule names its host."""
    if call.name != "web_fetch" or call.decision:
        return
    url = call.inputs["url"]
    if not _is_plainly_local(url) or _is_named(agent, call.name, url):
        return
    if covered(agent, "allow", call) and not covered(agent, "deny", call):
        _require_somebody(agent, url)
        call.decision = "ask"


def approved(agent: Agent, call: ToolCall, url: str, addresses: list[Address]) -> list[Address]:
    """Those of a host's addresses that may be dialled. The gate has seen only its name."""
    urls = {address: _at(url, address) for address in addresses}
    denials = rules_for(agent, "deny", call.name)
    for direct in urls.values():
        if rules_cover(agent, denials, "deny", imagined_call(call.name, {"url": direct})):
            raise Denied(f"Permission denied by a deny rule: {url} leads to {_host(direct)}.")
    was_plain = _is_plainly_local(url)  # then the gate knew where it leads
    free = [
        address
        for address, direct in urls.items()
        if not is_local(address)
        or (was_plain and (address.is_loopback or _host(direct) == _host(url)))
        or _is_named(agent, call.name, direct)
    ]
    if free or not addresses:
        return free
    first = min(addresses, key=lambda address: address.version)
    _require_somebody(agent, urls[first])
    shown = {"url": url, "note": f"It leads to the local or private address {first}."}
    ask_permission(agent, replace(call, inputs=shown), rule_to_offer({"url": urls[first]}))
    return [first]


def _is_plainly_local(url: str) -> bool:
    """Whether a URL shows by itself that it is local."""
    host = _host(url)
    with suppress(ValueError):
        return is_local(ip_address(host))
    return host == "localhost" or host.endswith(".localhost")


def _is_named(agent: Agent, tool: str, url: str) -> bool:
    """Whether an allow rule spells out this local host, or the mode asks about nothing."""
    rules = rules_for(agent, "allow", tool)
    naming = [rule for rule in rules if not re.fullmatch(_ANY_HOST, rule.pattern)]
    is_named = any(rule_covers(agent, rule, {"url": url}) for rule in naming)
    return is_named or mode_of(agent) == "bypassPermissions"


def _require_somebody(agent: Agent, url: str) -> None:
    """With nobody to ask, say which rule would let a fetch through."""
    if not can_ask(agent.session):
        [rule] = rule_to_offer({"url": url})
        raise Denied(
            f"Permission denied: {_host(url)} is a local or private address, and nobody is here "
            f"to ask. The user can open it with the allow rule {rule}."
        )


def _host(url: str) -> str:
    """The host of a URL that is given as text."""
    import httpx2

    return host_of(httpx2.URL(url))


def _at(url: str, address: Address) -> str:
    """A URL as the rules would see it if it named this address."""
    import httpx2

    return str(httpx2.URL(url).copy_with(host=str(reached(address))))
