"""Every name, signature, tool and flag of every release still works.

Never edit tests/fixtures/surface to make these pass: people's code and scripts use what it lists.
"""

import importlib

import pytest
from surface_check import broken_entries
from surface_file import LESSON, path_of, released
from surface_live import loaded, make_targets

from oneloop.course import ROOT

RELEASED = released()
MODULES = [place for place in RELEASED if place.startswith("oneloop.")]
FILES = sorted(RELEASED.keys() - {*MODULES, "Makefile"})


def test_the_records_cover_the_course():
    assert len(list(filter(LESSON.fullmatch, FILES))) >= 17
    assert {"ship.py", "context_monitor.py", "oneloop.cli", "oneloop.api"} <= RELEASED.keys()


@pytest.mark.parametrize("place", FILES)
def test_a_file_keeps_what_it_released(place):
    with loaded(path_of(place, ROOT)) as module:
        broken = broken_entries(module, RELEASED[place])
    assert not broken, "\n".join(broken)


def test_oneloop_keeps_what_it_released():
    broken = [
        f"{place} {line}"
        for place in MODULES
        for line in broken_entries(importlib.import_module(place), RELEASED[place])
    ]
    assert not broken, "\n".join(broken)


def test_make_keeps_its_targets():
    assert RELEASED["Makefile"] <= {f"target {name}" for name in make_targets(ROOT / "Makefile")}
