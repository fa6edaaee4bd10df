"""Confidence intervals for the change from one run to another.

They are 99% intervals, since several are looked at together and each may raise a false alarm.
"""

import math
from typing import NamedTuple

import numpy as np

from balloma_agent.runs.stats import wilson_interval

CONFIDENCE, _Z = 0.99, 2.5758
_RANK_CHANCE, _PERMUTATIONS = 0.001, 10_000


class Estimate(NamedTuple):
    before: float
    after: float
    low: float  # of `after - before`
    high: float


def of_shares(before: np.ndarray, after: np.ndarray) -> Estimate:
    """Newcombe's interval, of two arrays of truths."""
    each = [(x.mean(), *wilson_interval(int(x.sum()), len(x), _Z)) for x in (before, after)]
    return _difference(*each)


def of_rates(counts: tuple[int, int], exposures: tuple[float, float]) -> Estimate:
    """From the score interval of each Poisson count."""
    each = []
    for count, exposure in zip(counts, exposures, strict=True):
        middle, reach = count + _Z**2 / 2, _Z * math.sqrt(count + _Z**2 / 4)
        each.append(tuple(x / exposure for x in (count, middle - reach, middle + reach)))
    return _difference(*each)


def of_means(before: np.ndarray, after: np.ndarray) -> Estimate:
    """Welch's interval. Each needs two values or more."""
    parts = [(float(x.var(ddof=1)) / len(x), len(x) - 1) for x in (before, after)]
    variance, spread = sum(v for v, _ in parts), sum(v**2 / n for v, n in parts)
    reach = _student(variance**2 / spread) * math.sqrt(variance) if spread else 0
    change = float(after.mean() - before.mean())
    return Estimate(float(before.mean()), float(after.mean()), change - reach, change + reach)


def rank_shift(before: np.ndarray, after: np.ndarray) -> int:
    """1 or -1 if the Mann-Whitney test, at 99.9%, finds `after` higher or lower; else 0.

    It draws permutations, since the normal approximation fails where most scores are the same.
    """
    _, places, ties = np.unique(np.append(before, after), return_inverse=True, return_counts=True)
    ranks = (ties.cumsum() - (ties - 1) / 2)[places] - (len(places) + 1) / 2
    lead, rng, as_far = ranks[len(before) :].sum(), np.random.default_rng(0), 0
    for _ in range(_PERMUTATIONS):
        as_far += abs(rng.choice(ranks, len(after), replace=False).sum()) >= abs(lead)
        if as_far >= _RANK_CHANCE * _PERMUTATIONS:
            return 0
    return int(np.sign(lead))


def _difference(before: tuple[float, ...], after: tuple[float, ...]) -> Estimate:
    """Joins two estimates, each with its own bounds (Zou and Donner, 2008)."""
    (a, a_low, a_high), (b, b_low, b_high) = before, after
    low, high = b - a - math.hypot(b - b_low, a_high - a), b - a + math.hypot(b_high - b, a - a_low)
    return Estimate(float(a), float(b), float(low), float(high))


def _student(degrees: float) -> float:
    """Student's t in place of `_Z`, by Fisher's series. From 4 degrees on it is within 1%."""
    z = _Z
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + sum(term / degrees**power for power, term in enumerate(terms, 1))
