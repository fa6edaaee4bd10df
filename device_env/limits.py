"""Ends an episode when a value passes a limit, such as no lives left."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, Self

import pydantic

from device_env.common.schema import Model

_CONVINCING = 2  # readings in a row


class Limit(Model):
    """A value that passes it ends the episode, as if that end screen had come up."""

    at_most: float | None = None
    at_least: float | None = None
    counts_as: Literal["fail", "success"] = "fail"

    @pydantic.model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.at_most is None and self.at_least is None:
            raise ValueError("give at_most or at_least, such as {at_most: 0}")
        return self

    def is_reached(self, value: float) -> bool:
        low = self.at_most is not None and value <= self.at_most
        return low or (self.at_least is not None and value >= self.at_least)


class Limits:
    """A value must first have been within its limit, since a bar may fill up as play begins."""

    def __init__(self, limits: Mapping[str, Limit]) -> None:
        self._limits = limits
        self.begin({})

    def begin(self, values: Mapping[str, float | None]) -> None:
        self._beyond, self.reached = Counter[str](), False
        self.take(values)

    def take(self, values: Mapping[str, float | None]) -> str | None:
        """What the episode counts as, if these readings end it."""
        for name, limit in self._limits.items():
            if (value := values.get(name)) is None:
                continue
            if not limit.is_reached(value):
                self._beyond[name] = 0
            elif name in self._beyond:
                self._beyond[name] += 1
            if self._beyond[name] >= _CONVINCING:
                self.reached = True
                return limit.counts_as
        return None
