"""What a checkpoint of the `rewind` extension costs, beside `git status` on the same files."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, chdir
from pathlib import Path
from statistics import median
from unittest import mock

from benchmarks.contestants import BenchError
from benchmarks.page import ms, provenance, table, verdict, write_blocks
from benchmarks.speed import at_least, exit_with
from oneloop.course import ROOT
from oneloop.isolation import scratch_environment, scripted_model
from s17_full_agent import code

README = ROOT / "s17_full_agent" / "extensions" / "rewind" / "README.md"
MAX_RATIO = 2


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


def compare(checkpoint: Callable[[], None], edited: list[Path], rounds: int) -> list[str]:
    """Time the two in turn, each round after an edit to these files."""
    ours, theirs = [], []
    for _ in range(rounds):
        for file in edited:
            file.write_text(file.read_text() + "value += 1\n")
        theirs.append(seconds(lambda: git("status")))
        ours.append(seconds(checkpoint))
    ratio = median(ours) / median(theirs)
    figures = [ms(median(theirs)), ms(median(ours)), f"{ratio:.2f}"]
    return [str(len(edited)), *figures, verdict(ratio <= MAX_RATIO)]


def measure(count: int, rounds: int, cleanup: ExitStack) -> str:
    """Call the extension as the start of a turn does. No request is sent."""
    files = fill(count)
    options = code.parse_arguments(["--extension", "rewind", "A task."])
    lead = code.start_lead(code.start_session(options, cleanup), options)

    def checkpoint() -> None:
        for start in lead.session.seams.turn_starts:
            start(lead, "A prompt.")

    first = seconds(checkpoint)
    rows = [compare(checkpoint, edited, rounds) for edited in ([], files[:: count // 5][:5])]
    if "conversation only" in code.handle_line(lead, "/rewind"):
        raise BenchError("A checkpoint failed, so its time means nothing.")
    head = ["Files changed", "`git status`, ms", "Checkpoint, ms", "Ratio", f"At most {MAX_RATIO}"]
    facts = f"{count:,} files, median of {rounds}. The first checkpoint took {first:.1f} s."
    return f"{table(head, rows)}\n\n{facts}"


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rewind", description=__doc__)
    parser.add_argument("--files", type=at_least(5), default=20_000)
    parser.add_argument("--rounds", type=at_least(1), default=21)
    parser.add_argument("--write", action="store_true", help="put the figures in the elective")
    options = parser.parse_args(argv)
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory())).resolve()
        (folder / "workspace").mkdir()
        env = scratch_environment(folder / "home") | scripted_model("http://127.0.0.1:1")
        cleanup.enter_context(mock.patch.dict(os.environ, env, clear=True))
        cleanup.enter_context(chdir(folder / "workspace"))
        block = measure(options.files, options.rounds, cleanup)
    block += " " + provenance("python -m benchmarks.rewind")
    print(block)
    if options.write:
        write_blocks({"cost": block}, README)
    return 0


if __name__ == "__main__":
    exit_with(main)
