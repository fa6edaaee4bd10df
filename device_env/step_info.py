"""What an environment says of one step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

TIME_UP, INTERRUPTED = "time", "interrupted"


@dataclass(frozen=True)
class StepInfo:
    """The fields are the keys of Gymnasium's `info`, which docs/environment.md describes. Those
    with defaults are for games on a screen."""

    action: Any
    outcome: str | None
    score: float
    screen: str | None = None
    elapsed_s: float | None = None
    values: Mapping[str, float | None] = field(default_factory=dict)
    known: Mapping[str, float] = field(default_factory=dict)
    misreads: int = 0
    terms: Mapping[str, float] = field(default_factory=dict)
    gesture: Mapping[str, float] = field(default_factory=dict)
    timing: Mapping[str, float] = field(default_factory=dict)
    broken: bool = False
    unsure: int = 0
