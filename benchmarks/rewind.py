"""What a checkpoint of the `rewind` extension costs, beside `git status` on the same files.

It is taken while the model thinks, and a turn lasts until it is done. So its time is that of a
whole turn, with a model that answers at once. The request's is from typing until that arrives.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from itertools import repeat
from pathlib import Path
from statistics import median
from subprocess import PIPE, STDOUT
from typing import NamedTuple
from unittest import mock

from benchmarks.contestants import BenchError
from benchmarks.page import ms, provenance, table, verdict, write_blocks
from benchmarks.speed import at_least, exit_with
from oneloop.api import Request, ScriptedAPI, Turn, say
from oneloop.course import AGENT, ROOT
from oneloop.isolation import scratch_environment, scripted_model

README = ROOT / "docs" / "electives" / "rewind" / "README.md"
MAX_RATIO = 2
ANSWER = "Noted."


class Times(NamedTuple):
    """Seconds from typing a prompt."""

    request: float
    checkpoint: float


def git(*words: str) -> None:
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


def fill(count: int) -> list[Path]:
    """A repository in the current folder, with ten files to a folder."""
    files = [Path(f"part{n // 500}/module{n // 10}/file{n}.py") for n in range(count)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"# {file}\n" + "value = 1\n" * 100)
        os.utime(file, (0, time.time() - 60))  # git reads again a file as new as its index
    Path(".gitignore").write_text("*.pyc\nbuild/\n")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    return files


def seconds(action: Callable[[], None]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


@contextmanager
def conversation() -> Iterator[Callable[[], Times]]:
    """Start the agent. Give a function that types a prompt, and times what follows."""
    arrivals = []

    def answer(_: Request) -> Turn:
        arrivals.append(time.perf_counter())
        return say(ANSWER)

    def checkpoint() -> Times:
        assert agent.stdin and agent.stdout
        started = time.perf_counter()
        print("A prompt.", file=agent.stdin, flush=True)
        if not any(ANSWER in line for line in agent.stdout):
            raise BenchError("The agent ended before it answered.")
        return Times(arrivals[-1] - started, time.perf_counter() - started)

    command = [sys.executable, str(AGENT), "--no-extensions", "--extension", "rewind"]
    with ScriptedAPI(repeat(answer)) as api:
        env = os.environ | scripted_model(api.url)
        with subprocess.Popen(
            command, env=env, stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True
        ) as agent:
            yield checkpoint
            listing, _ = agent.communicate("/rewind\n")
    if "A prompt." not in listing or "conversation only" in listing:
        raise BenchError("A checkpoint failed, so its time means nothing.")


def compare(checkpoint: Callable[[], Times], edited: list[Path], rounds: int) -> list[float]:
    """The medians of `git status`, a request and a checkpoint, after an edit to these files."""
    ours, theirs = [], []
    for _ in range(rounds):
        for file in edited:
            file.write_text(file.read_text() + "value += 1\n")
        theirs.append(seconds(lambda: git("status")))
        ours.append(checkpoint())
    return [median(theirs), *map(median, zip(*ours, strict=True))]


def measure(count: int, rounds: int) -> tuple[str, float]:
    """The figures as Markdown, and the higher ratio."""
    files = fill(count)
    rows = []
    ratios = []
    with conversation() as checkpoint:
        first = checkpoint()
        for edited in ([], files[:: count // 5][:5]):
            theirs, request, ours = compare(checkpoint, edited, rounds)
            ratios.append(ours / theirs)
            times = [ms(theirs), ms(ours), f"{ours / theirs:.2f}", ms(request)]
            rows.append([str(len(edited)), *times])
    head = ["Files changed", "`git status`, ms", "Checkpoint, ms", "Ratio", "Request, ms"]
    facts = (
        f"{count:,} files, median of {rounds}. From the launch, the first checkpoint took "
        f"{first.checkpoint:.1f} s, and its request {first.request:.1f} s."
    )
    return f"{table(head, rows)}\n\n{facts}", max(ratios)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rewind", description=__doc__)
    parser.add_argument("--files", type=at_least(5), default=20_000)
    parser.add_argument("--rounds", type=at_least(1), default=21)
    parser.add_argument("--write", action="store_true", help="put the figures in the elective")
    options = parser.parse_args(argv)
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory())).resolve()
        (folder / "workspace").mkdir()
        env = scratch_environment(folder / "home")
        cleanup.enter_context(mock.patch.dict(os.environ, env, clear=True))
        cleanup.enter_context(chdir(folder / "workspace"))
        block, ratio = measure(options.files, options.rounds)
    block += " " + provenance("python -m benchmarks.rewind")
    print(f"{block}\nA ratio of at most {MAX_RATIO}: {verdict(ratio <= MAX_RATIO)}")
    if options.write:
        write_blocks({"cost": block}, README)
    return 0


if __name__ == "__main__":
    exit_with(main)
