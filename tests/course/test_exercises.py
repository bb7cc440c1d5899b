"""Every exercise is well formed. With --exercises: every starter fails, every solution passes."""

import re

import pytest

from oneloop.course import lessons
from oneloop.exercises import KINDS, find_exercise
from oneloop.exercises import runner as checks

TIMEOUT = 150  # longer than the harness waits, and enough for a busy machine
SKELETONS = ("s01 write", "s01 build")  # with no lesson before them to start from
each_lesson = pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.id)
each_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
def check(request, tmp_path):
    """What `oneloop check` finds in a file with this text."""
    if not request.config.getoption("--exercises"):
        pytest.skip("takes minutes: run `make test-exercises`")

    def outcomes(exercise, text, only=""):
        code = tmp_path / "learner.py"
        code.write_text(text, encoding="utf-8")
        return list(checks.check_exercise(exercise, code, checks.Limits(TIMEOUT, only)))

    return outcomes


def report(outcomes):
    bad = [each for each in outcomes if each.status in ("failed", "stuck")]
    return "\n".join("\n".join([o.test, *o.places, o.message, *o.exchange]) for o in bad)


@each_kind
@each_lesson
def test_the_exercise_is_well_formed(lesson, kind):
    exercise = find_exercise(lesson, kind)
    assert exercise.title and exercise.task and exercise.why and 2 <= len(exercise.hints) <= 3
    assert exercise.starter() != exercise.solution()
    assert bool(exercise.solution_edits) == (kind == "extend")
    assert bool(exercise.starter_edits) == (kind == "fix" or exercise.name in SKELETONS)
    compile(exercise.solution() if kind == "extend" else exercise.starter(), kind, "exec")
    if kind == "extend":
        assert not exercise.fails and "\ndef test_" in checks.extension_tests(lesson).read_text()
    else:
        tests = "\n\n\n".join(path.read_text() for path in checks.tests_of(lesson)).split("\n\n\n")
        (test,) = [each for each in tests if f"def {exercise.fails}(" in each]
        assert not re.search(r"mark\.(slow|load)", test)  # which `oneloop check` leaves out


@each_lesson
def test_the_lesson_names_its_exercises(lesson):
    section = re.split(r"^## Exercises$", lesson.readme.read_text(), flags=re.MULTILINE)[1]
    assert f"oneloop exercise {lesson.id} write" in section


@each_kind
@each_lesson
def test_the_starter_fails(lesson, kind, check):
    exercise = find_exercise(lesson, kind)
    outcomes = check(exercise, exercise.starter(), only=exercise.fails or "test_extend.py")
    named = [each for each in outcomes if exercise.fails in ("", each.test.partition("[")[0])]
    statuses = {each.status for each in named}
    assert "failed" in statuses and "stuck" not in statuses, outcomes


@each_lesson
def test_the_extension_passes_its_own_tests_and_the_lessons(lesson, check):
    exercise = find_exercise(lesson, "extend")
    outcomes = check(exercise, exercise.solution())
    assert checks.succeeded(outcomes), report(outcomes)


@pytest.mark.parametrize("kind", ["write", "build", "fix"])
@each_lesson
def test_the_other_solutions_are_the_lesson_itself(lesson, kind):
    """So the tests that check them need not run again: the triangle has run them."""
    file = lesson.folder / ("minimal.py" if kind == "write" else "code.py")
    assert find_exercise(lesson, kind).solution() == file.read_text(encoding="utf-8")
