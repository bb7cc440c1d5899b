"""Results as Markdown, and their place in docs/performance.md."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

from benchmarks.contestants import BenchError
from oneloop.course import ROOT

PAGE = ROOT / "docs" / "performance.md"
PLOT = ROOT / "docs" / "assets" / "speed.svg"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded, so that it also reads well in a terminal."""
    lines = [head, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.2 else 0}f}"


def mib(size: float) -> str:
    return f"{size / 2**20:,.0f}"


def output_of(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def processor() -> str:
    if platform.system() == "Darwin":
        return output_of("sysctl", "-n", "machdep.cpu.brand_string")
    found = re.search(r"model name\s*: *(.+)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else platform.machine()


def provenance(command: str) -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"Measured on {date.today()} by `{command}`.\n"
        f"{processor()}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}. "
        f"Python {platform.python_version()}, `anthropic` {version('anthropic')}, "
        f"Node {output_of('node', '--version') or 'absent'}."
    )


def write_blocks(blocks: Mapping[str, str], page: Path = PAGE) -> None:
    """Replace what lies between `<!-- NAME -->` and `<!-- /NAME -->`: every block, or none."""
    text = page.read_text(encoding="utf-8")
    for name, block in blocks.items():
        start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
        before, _, rest = text.partition(start)
        if end not in rest:
            raise BenchError(f"{page} needs the lines {start} and {end}, so it was not written.")
        text = f"{before}{start}\n\n{block}\n\n{end}{rest.partition(end)[2]}"
    page.write_text(text, encoding="utf-8")
