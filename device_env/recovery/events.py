"""What is reported when something breaks play, and when play goes on."""

from dataclasses import dataclass

import numpy as np

RESUMED, LEFT = "resumed", "left"
POLICY_STUCK = "policy-stuck"  # the agent's fault, and not the game's
PASSING = (RESUMED, POLICY_STUCK, "stream", "turned")  # the kinds that no wait follows


@dataclass(frozen=True)
class Event:
    """`picture` is the screen at the time, or the last one seen."""

    kind: str
    message: str
    unix_s: float
    picture: np.ndarray | None = None
