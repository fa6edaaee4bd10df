"""The boxes and points that a profile has on one screen, for drawing."""

from collections.abc import Iterator
from typing import Literal

from device_env.common.geometry import Box, Point
from device_env.profiles.profile import PLAYING, Profile

Use = Literal["read", "touch", "seen", "never"]


def places(profile: Profile, name: str) -> Iterator[tuple[Use, str, Box | Point]]:
    screen = profile.screens[name]
    if name == PLAYING:
        view = next(iter(profile.observations.values()))
        yield "seen", "observation", view.box
        yield from (("seen", "hidden", box) for box in view.hide)
        yield from (("read", label, line.box) for label, line in profile.numbers.items())
        yield from (("never", f"no touch: {label}", box) for label, box in profile.no_touch.items())
        for label, control in profile.actions.items():
            if control.place_key:
                yield "touch", label, getattr(control, control.place_key)
            yield from (("touch", button, point) for button, point in control.places().items())
    if screen.template:
        yield "read", f"template {screen.template.image}", screen.template.box
    if screen.landmark:
        yield "read", "landmark", screen.landmark.box
    if screen.button:
        yield "touch", f"to {screen.leads_to}", screen.button
