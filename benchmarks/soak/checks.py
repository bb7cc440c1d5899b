"""One row of the results: what was looked at, what was found, and whether that will do."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

NO_FAULTS = "0"  # the target of a check that counts faults


@dataclass(frozen=True)
class Check:
    what: str
    found: str
    target: str = ""
    met: bool = True
    details: list[str] = field(default_factory=list)  # printed for a miss


def figure(what: str, count: int) -> Check:
    """A number that describes the run and has no target."""
    return Check(what, f"{count:,}")


def at_least(what: str, count: int, least: int) -> Check:
    """Guards against a run that passes because too little happened in it."""
    return Check(what, f"{count:,}", f"at least {least:,}", count >= least)


def none(what: str, faults: Iterable[str]) -> Check:
    details = list(dict.fromkeys(faults))
    return Check(what, f"{len(details):,}", NO_FAULTS, not details, details)


def not_once(expected: Iterable[str], seen: Iterable[str]) -> list[str]:
    """Whatever is missing, repeated or was never expected."""
    wanted, counts = Counter(list(expected)), Counter(list(seen))
    return [
        f"{name}: {counts[name]} times" for name in wanted | counts if wanted[name] != counts[name]
    ]


def misses(checks: Iterable[Check]) -> list[str]:
    return [
        "\n    ".join([f"{each.what}: {each.found} (target: {each.target})", *each.details[:10]])
        for each in checks
        if not each.met
    ]
