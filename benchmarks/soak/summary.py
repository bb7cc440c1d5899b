"""A scenario's results as the manual gives them. The terminal has a row for every check."""

from benchmarks.page import verdict
from benchmarks.soak.checks import NO_FAULTS, Check


def summary(checks: list[Check]) -> str:
    """Counts of faults that came to nothing share a line. One that did not is named."""
    counts = [each for each in checks if each.target == NO_FAULTS]
    passed = [each for each in counts if each.met]
    lines = [_line(each) for each in checks if each not in passed]
    if counts:
        lines.append(f"- Checks that found no fault: {len(passed)} of {len(counts)}")
    return "\n".join(lines)


def _line(check: Check) -> str:
    target = f" ({check.target})" if check.target else ""
    miss = "" if check.met else f", {verdict(False)}"
    return f"- {check.what}: {check.found}{target}{miss}"
