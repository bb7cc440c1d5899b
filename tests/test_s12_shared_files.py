"""s12: agents that edit one file at the same time lose none of each other's edits."""

import operator
import threading
from functools import reduce

import pytest
from harness import PATIENCE

from oneloop.api import call

NAMES = ["ada", "bob", "cyd", "dee"]
PADDING = "a line that nobody edits\n" * 2000  # so that one edit takes long enough to meet another


def lines(names, state):
    return [f"{name} {number} {state}\n" for name in names for number in range(10)]


def edit_together(name, start):
    """A turn that waits for the others, and then edits each of this agent's own lines."""
    pairs = zip(lines([name], "open"), lines([name], "done"), strict=True)
    edits = [call("edit_file", path="list.txt", old_text=old, new_text=new) for old, new in pairs]

    def turn(request):
        start.wait(PATIENCE)
        return reduce(operator.add, edits)

    return turn


def test_every_edit_of_four_teammates_remains(agent):
    path = agent.write("list.txt", "".join(lines(NAMES, "open")) + PADDING)
    start = threading.Barrier(len(NAMES))
    hires = [call("spawn_teammate", name=n, prompt=n.upper(), require_plan=False) for n in NAMES]
    scripts = {name.upper(): [edit_together(name, start)] for name in NAMES}
    run = agent.run(reduce(operator.add, hires), scripts=scripts)
    assert [result.is_error for name in scripts for result in run.results_of(name)] == [False] * 40
    assert path.read_text().removesuffix(PADDING) == "".join(lines(NAMES, "done"))


@pytest.mark.slow
def test_every_edit_of_three_processes_remains(agent):
    names = NAMES[:3]
    path = agent.write("list.txt", "".join(lines(names, "open")) + PADDING)
    start = threading.Barrier(len(names))
    runs = [agent.start(edit_together(name, start)) for name in names]
    assert [run.finish().errors for run in runs] == [[False] * 10] * 3
    assert path.read_text().removesuffix(PADDING) == "".join(lines(names, "done"))
