"""Cuts a screen's template out of the phone's own picture of it."""

from collections.abc import Sequence

import cv2
import numpy as np

from device_env.games import Game
from device_env.geometry import size_of
from device_env.profile import Template
from device_env.vision.pixels import Ink, zoomed
from device_env.vision.templates import TemplateMatcher

_STORED_UNIT_PX = 480
_INK_TOLERANCE = 40


def shows_ink(template: Template, area: np.ndarray) -> bool:
    """Whether the template's box holds lettering in its ink, with little of that ink around it."""
    if template.ink is None:
        return False
    ink, size = Ink(template.ink), size_of(area)
    inside, with_border = (
        ink.mask(template.box.rect(size, margin).crop(area), _INK_TOLERANCE) for margin in (0, 0.04)
    )
    pixels = cv2.countNonZero(inside)
    return 0.1 < pixels / inside.size < 0.7 and cv2.countNonZero(with_border) < 1.25 * pixels


def learn_screen(
    game: Game, name: str, area: np.ndarray, again: np.ndarray, others: Sequence[np.ndarray]
) -> Game | None:
    """Saves `area` as the screen `name`, if its template matches `again` and none of `others`."""
    template = game.profile.screens[name].template
    assert template is not None
    picture = template.box.rect(size_of(area)).crop(area)
    picture = zoomed(picture, min(1.0, _STORED_UNIT_PX / min(size_of(area))))
    # The profile's ink is only a guess until the screen has been seen.
    for ink in dict.fromkeys((template.ink, None)):
        matcher = TemplateMatcher(template.model_copy(update={"ink": ink}), picture)
        if matcher.blank or matcher.score(again) < template.threshold:
            continue
        if all(matcher.score(other) < template.threshold - 0.1 for other in others):
            changes = (
                {} if ink == template.ink else {"screens": {name: {"template": {"ink": None}}}}
            )
            return game.save_changes(changes, {template.image: picture})
    return None
