"""Tells the score from a high score, a timer and lives, by how each changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibration.learn.play.numbers import NAME, Track
from device_env.readings.notation import CLOCK

SCORE, BEST, LIVES, OTHER = "score", "high score", "lives", "other"
_MOST_LIVES = 9


@dataclass
class Series:
    """A number's changes. Each has the frame at which it was first seen, and the values before and
    after. A reading that lies outside both of its neighbours is taken for a misreading."""

    track: Track
    times: np.ndarray

    def __post_init__(self) -> None:
        frames = np.flatnonzero(np.isfinite(self.track.values))
        read = np.pad(self.track.values[frames], 1, "edge") if len(frames) else np.zeros(2)
        low, high = np.minimum(read[:-2], read[2:]), np.maximum(read[:-2], read[2:])
        # A round may begin and score within one frame, so its lowest value is kept.
        new_round = (read[1:-1] < low) & (read[2:] < read[:-2] / 2)
        kept = ((low <= read[1:-1]) & (read[1:-1] <= high)) | new_round
        self.frames, self.values = frames[kept], read[1:-1][kept]
        moved = np.flatnonzero(np.diff(self.values)) + 1
        self.at, self.before, self.after = (
            self.frames[moved],
            self.values[moved - 1],
            self.values[moved],
        )

    @cached_property
    def pace(self) -> float:
        """Its change in a second, if that is as steady as a clock's; else 0."""
        steps, when = self.after - self.before, self.times[self.at]
        if len(steps) < 10:
            return 0
        rates = (self.after[4:] - self.after[:-4]) / (when[4:] - when[:-4])
        usual = float(np.median(rates))
        return usual if np.mean(np.abs(rates - usual) < 0.2 * abs(usual)) > 0.55 else 0

    @cached_property
    def resets(self) -> np.ndarray:
        """Which changes take it back to where a round starts."""
        if self.pace < 0 or self.is_lives:
            return self.after > self.before
        towards_zero = np.abs(self.after) <= 0.4 * np.abs(self.before)
        return towards_zero & ((self.after == 0) | (self.values.min(initial=0) >= 0))

    @property
    def progress(self) -> np.ndarray:
        """The frames at which play has changed it."""
        return self.at[~self.resets]

    @property
    def steps(self) -> np.ndarray:
        return (self.after - self.before)[~self.resets]

    @property
    def goes_both_ways(self) -> bool:
        return bool(
            np.sum(self.steps < 0) > max(2, 0.1 * len(self.steps)) or np.sum(self.after < 0) > 1
        )

    @cached_property
    def is_lives(self) -> bool:
        steps, most = self.after - self.before, self.values.max(initial=0)
        refilled = (self.after[steps > 0] == most).all() and self.values[:1].sum() == most
        return bool(
            most <= _MOST_LIVES and refilled and len(steps) and (steps[steps < 0] == -1).all()
        )

    @property
    def is_an_icon(self) -> bool:
        """The teacher takes a diamond for a 1, and for another digit when something passes it."""
        usual = np.median(self.values)
        return bool(0 < usual < 10 and np.mean(self.values == usual) > 0.95)

    @property
    def is_like_a_clock(self) -> bool:
        return bool(self.track.line.fields[NAME] == CLOCK or np.any(self.values % 1))

    @property
    def timer(self) -> str | None:
        """Its name as one. A game's clock may run slow, and a score may be as steady."""
        slowest = 0.2 if self.is_like_a_clock else 0.85
        if not slowest < abs(self.pace) < 1.15:
            return None
        return "time" if self.pace > 0 else "time_left"

    def is_fresh(self, frame: int) -> bool:
        """Whether the next reading from that frame on is one that a round could start with."""
        later = self.values[self.frames >= frame][:1]
        starts = np.abs(self.after[self.resets])
        if self.pace < 0 or self.is_lives:
            return bool(len(later) and later[0] >= 0.95 * starts.min(initial=self.values.max()))
        return bool(len(later) and abs(later[0]) <= starts.max(initial=0))


def assign_roles(series: list[Series]) -> tuple[list[str], list[Series]]:
    """The role of each, and those that could be the score, the likeliest first."""
    roles = []
    for one in series:
        rises = np.sum(one.steps > 0)
        orderly = rises >= 0.8 * len(one.steps) and one.values[0] <= np.median(one.values)
        orderly |= np.sum(one.after < 0) > 1
        if one.track.caption < 0:
            roles.append(BEST)
        elif (one.timer or one.is_lives) and not one.track.caption:
            roles.append(one.timer or LIVES)
        else:
            roles.append(
                SCORE if rises and (orderly or one.track.caption or _starts_at_0(one)) else OTHER
            )
    rivals = [one for one, role in zip(series, roles, strict=True) if role == SCORE]
    if any(one.resets.any() for one in rivals):
        rivals = [one for one in rivals if one.resets.any()]
        roles = [
            BEST if r == SCORE and not s.resets.any() else r
            for s, r in zip(series, roles, strict=True)
        ]
    # In some games the time survived is the score.
    rivals = rivals or [one for one in series if one.timer == "time"]
    return roles, sorted(rivals, key=lambda one: (-one.track.caption, -len(one.steps)))


def _starts_at_0(one: Series) -> bool:
    """But not a count of what is left, which falls to 0 bit by bit."""
    return bool(np.sum(one.after[one.resets] == 0) > 1 and np.mean(one.steps > 0) > 0.5)
