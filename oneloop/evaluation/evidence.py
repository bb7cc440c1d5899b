"""How much a set of results shows.

The unit is the task. Repeats make one task's figure steadier, but they are no new tasks: counting
them as such would make any difference look certain, given enough of them.
"""

from math import comb, sqrt
from statistics import NormalDist

LEVEL = 0.05


def sign_test(wins: int, losses: int) -> float:
    """How often a fair coin splits this unevenly, either way. Ties say nothing, so are left out."""
    tosses = wins + losses
    as_uneven = sum(comb(tosses, heads) for heads in range(min(wins, losses) + 1))
    return min(1.0, 2 * as_uneven / (1 << tosses))


def interval(share: float, tasks: int) -> tuple[float, float]:
    """Wilson's 95% interval for the share solved. It errs wide when tasks are solved in part."""
    z = NormalDist().inv_cdf(1 - LEVEL / 2)
    middle = share + z * z / (2 * tasks)
    reach = z * sqrt(share * (1 - share) / tasks + (z / (2 * tasks)) ** 2)
    scale = 1 + z * z / tasks
    return max(0.0, (middle - reach) / scale), min(1.0, (middle + reach) / scale)
