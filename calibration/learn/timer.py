"""A running timer labels its own digits.

One column of it shows ten glyphs in a fixed order, at a known pace, so time alone sorts its
pictures into ten clusters. Of the ten ways to number them, only the right one makes the whole
timer run evenly through a carry.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from calibration.learn.masks import digit_lines, features, typical
from device_env.profiles.games import Game
from device_env.profiles.profile import TIMERS
from device_env.readings.digits import CLOCK, DigitLine, LineReader

_PACES = (0.7, 1.04)  # game seconds in a real one; a game that lags runs slow
_EVEN_SHARE = 0.9
_LEAST_DIFFERENCE = 0.035
_CHANGED = 0.07


@dataclass(frozen=True)
class TimerSample:
    """The timer's glyphs, from left to right, at one moment."""

    time_s: float
    glyphs: Sequence[np.ndarray]
    points: np.ndarray = field(repr=False)

    @classmethod
    def read(cls, reader: LineReader, area: np.ndarray, time_s: float) -> Self | None:
        glyphs = [mark.mask for mark in reader.glyphs(area)]
        return cls(time_s, glyphs, np.array([features(g) for g in glyphs])) if glyphs else None

    def differs(self, other: "TimerSample") -> bool:
        if self.points.shape != other.points.shape:
            return True
        return bool(np.abs(self.points - other.points).mean(axis=1).max() > _CHANGED)


def timers(game: Game) -> dict[str, DigitLine]:
    lines = digit_lines(game).items()
    return {n: line for n, line in lines if len(line.fields) == 1 and line.fields.keys() & TIMERS}


def label_digits(line: DigitLine, samples: Sequence[TimerSample]) -> dict[str, np.ndarray] | None:
    """A mask for every digit, or None if these samples of one unbroken run do not prove them."""
    ((name, form),) = line.fields.items()
    decimals = line.decimals(name)
    for places in range(min(decimals, 1), -1, -1):  # tenths are quicker, if frames are many
        kept = slice(None, places - decimals or None)
        cut = [TimerSample(g.time_s * 10**places, g.glyphs[kept], g.points[kept]) for g in samples]
        recent = [sample for sample in cut if sample.time_s > cut[-1].time_s - 45]
        if masks := _label(recent, TIMERS[name], form == CLOCK):
            return masks
    return None


def _label(samples: list[TimerSample], sign: int, minutes: bool) -> dict[str, np.ndarray] | None:
    """Times are in steps of the last column."""
    if len(samples) < 20 or samples[-1].time_s - samples[0].time_s < 11:
        return None
    counts = sign * _steps(samples)
    members = [np.flatnonzero(counts % 10 == cluster) for cluster in range(10)]
    if min(map(len, members)) < 2:
        return None
    masks = [typical([samples[i].glyphs[-1] for i in rows]) for rows in members]
    points = np.array([features(mask) for mask in masks])
    apart = np.abs(points[:, None] - points).mean(axis=2) + np.eye(10)
    read = [np.abs(g.points[:, None] - points).mean(axis=2).argmin(axis=1) for g in samples]
    agrees = np.array([seen[-1] for seen in read]) == counts % 10
    if apart.min() < _LEAST_DIFFERENCE or any(agrees[rows].mean() < 0.55 for rows in members):
        return None
    even = []
    for zero in range(10):
        leads = np.array([_value((seen - zero) % 10, minutes) for seen in read]) - counts
        usual = Counter(leads.tolist()).most_common(1)[0][0]
        even.append(int(np.count_nonzero(np.abs(leads - usual) <= 1)))
    second, best = sorted(even)[-2:]
    if best < _EVEN_SHARE * len(samples) or best - second < 2:
        return None
    return {str((cluster - even.index(best)) % 10): mask for cluster, mask in enumerate(masks)}


def _steps(samples: list[TimerSample]) -> np.ndarray:
    """How often the last column had changed by each sample, at the pace that sorts it best."""
    times = np.array([sample.time_s - samples[0].time_s for sample in samples])
    points = np.array([sample.points[-1] for sample in samples])
    paces = sorted(np.arange(*_PACES, 0.15 / times[-1]), key=lambda pace: abs(pace - 1))

    def likeness(steps: np.ndarray) -> float:
        members = np.eye(10, dtype=np.float32)[steps % 10].T
        return float((((members @ points) ** 2).sum(axis=1) / members.sum(axis=1).clip(1)).sum())

    tries = ((times * pace + phase).astype(int) for pace in paces for phase in np.arange(0, 1, 0.1))
    return max(tries, key=likeness)


def _value(digits: np.ndarray, minutes: bool) -> int:
    value = int("".join(map(str, digits)))
    return value // 100 * 60 + value % 100 if minutes else value
