"""A search that never ends, for the tests of what can stop one."""

from contextlib import suppress

import psutil
from harness import wait_until

ENDLESS = r"^(a|aa)+\1$"  # it tries every way to split the line, and none of them fits
ENDLESS_TEXT = "a" * 100 + "!\n"


def processor_seconds(agent):
    total = 0
    for pid in agent.processes():
        with suppress(psutil.NoSuchProcess):
            total += psutil.Process(pid).cpu_times().user
    return total


def wait_until_busy(agent):
    """A search gives no sign that it has begun, but nothing else keeps a processor working."""
    before = processor_seconds(agent)
    wait_until(lambda: processor_seconds(agent) > before + 0.5, "the search to be under way")
