"""A field that has moved into a part of its object is still taken, read and written as before."""

import ast

import pytest
from surface_file import path_of, released
from surface_live import loaded

from oneloop.course import ROOT, lessons


def released_parameters(place, name):
    (entry,) = [each for each in released()[place] if each.startswith(f"class {name} ")][:1]
    definition = ast.parse(f"def made{entry.split(' ', 2)[2]}: pass").body[0]
    return [each.arg for each in definition.args.args]


CLASSES = [(each.id, name) for each in lessons()[1:] for name in ("Session", "Agent")]
CLASSES += [(each.id, "Teammate") for each in lessons()[11:]]


@pytest.mark.parametrize(("place", "name"), CLASSES)
def test_each_released_argument_becomes_the_field_of_its_name(place, name):
    values = {field: object() for field in released_parameters(place, name)}
    with loaded(path_of(place, ROOT)) as lesson:
        owner = getattr(lesson, name)
        for made in (owner(*values.values()), owner(**values)):
            assert {field: getattr(made, field) for field in values} == values


def test_the_old_name_and_the_new_place_are_one_field():
    with loaded(path_of("s17", ROOT)) as lesson:
        session = lesson.Session(ROOT, None, None, model="m")
        agent = lesson.Agent("lead", session, ROOT, [])
        session.mode = "plan"
        agent.turn.rounds = 3
    assert (session.gate.mode, agent.rounds) == ("plan", 3)
