"""What `oneloop eval` concludes from a set of results."""

import pytest

from oneloop.evaluation.attempt import Attempt
from oneloop.evaluation.evidence import interval, sign_test
from oneloop.evaluation.meter import Use
from oneloop.evaluation.report import print_report

SOLVED = Attempt(Use(tokens_in=20), "", "")
FAILED = Attempt(Use(tokens_in=10), "wrong", "")


@pytest.mark.parametrize(
    ("wins", "losses", "p"),
    [(0, 0, 1), (2, 2, 1), (3, 0, 1 / 4), (7, 3, 352 / 1024), (5, 0, 1 / 16), (0, 6, 1 / 32)],
)
def test_the_sign_test_is_exact_and_two_sided(wins, losses, p):
    assert sign_test(wins, losses) == p


@pytest.mark.parametrize(("share", "ends"), [(0.8, (0.490, 0.943)), (1, (0.722, 1))])
def test_ten_tasks_leave_a_wide_interval(share, ends):
    assert interval(share, 10) == pytest.approx(ends, abs=0.001)


def conclusions(capsys, wins, repeats):
    won = {"baseline": FAILED, "variant": SOLVED}
    tied = {"baseline": SOLVED, "variant": SOLVED}
    results = {f"task{n}": [won if n < wins else tied] * repeats for n in range(10)}
    print_report(results, ["baseline", "variant"])
    return capsys.readouterr().out.rpartition("\n\n")[2]


def test_repeats_do_not_pass_for_more_tasks(capsys):
    once = conclusions(capsys, wins=3, repeats=1)
    assert "could be chance (sign test, p = 0.250)" in once
    assert conclusions(capsys, wins=3, repeats=50) == once


def test_a_clear_difference_is_reported_with_its_price(capsys):
    said = conclusions(capsys, wins=6, repeats=2)
    assert "more often on 6 of 10 tasks, and less often on 0.\n  Chance alone rarely" in said
    assert "fewer tokens on 0 of 10 tasks, and more on 6" in said
