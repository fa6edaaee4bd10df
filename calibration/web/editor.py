"""Turns what the user marks on a picture into changes to a draft of the profile."""

from dataclasses import dataclass, field, replace

import numpy as np
import pydantic

from calibration.web import parts, requests
from calibration.web.control_marks import Keys, pick_control
from calibration.web.marks import Change, Examples, box_of
from calibration.web.number_marks import mark_number
from calibration.web.screen_marks import mark_button, mark_screen
from device_env.common.errors import InputError
from device_env.profiles.games import Game


@dataclass(frozen=True)
class Draft:
    """`examples` are the pictures that have been marked, and `message` says what made this draft.

    `unfinished` is a control that the profile cannot hold until it has more buttons.
    """

    game: Game
    examples: Examples = ()
    message: str = ""
    unfinished: Keys = field(default_factory=dict)

    def edited(self, edit: requests.Edit, area: np.ndarray, source: str = "The picture") -> "Draft":
        try:
            if isinstance(edit, requests.PickControl):
                game, unfinished, message = pick_control(self.game, self.unfinished, edit, area)
                return Draft(game, self.examples, message, unfinished)
            return replace(self, **self._change(edit, area, source)._asdict())
        except InputError as error:
            if not isinstance(cause := error.__cause__, pydantic.ValidationError):
                raise
            raise InputError(f"The profile cannot take that. {requests.plainly(cause)}") from cause

    def _change(self, edit: requests.Edit, area: np.ndarray, source: str) -> Change:
        game, examples = self.game, self.examples
        match edit:
            case requests.MarkScreen():
                return mark_screen(game, examples, edit, area, source)
            case requests.MarkNumber():
                return mark_number(game, examples, edit, area, source)
            case requests.MarkButton():
                return mark_button(game, examples, edit, area)
            case requests.MarkZone():
                return Change(self._with_zone(edit, area), examples, "Added the zone.")
            case requests.SetTerm():
                return self._term(edit)
            case requests.SetEnds():
                changes = {"reward": edit.model_dump(include={"success", "fail", "time_weight"})}
                return Change(game.draft(changes), examples, "Added what the end and time pay.")
            case requests.Rename():
                return parts.rename(game, examples, edit)
        assert isinstance(edit, requests.Remove)
        return parts.remove(game, examples, edit)

    def _with_zone(self, edit: requests.MarkZone, area: np.ndarray) -> Game:
        profile, box = self.game.profile, box_of(edit.drag, area)
        name, view = next(iter(profile.observations.items()))
        if edit.use == "no_touch":
            labels = (f"zone{count + 1}" for count in range(len(profile.no_touch) + 1))
            label = next(label for label in labels if label not in profile.no_touch)
            return self.game.draft({"no_touch": {label: box}})
        hidden = [*(old.model_dump() for old in view.hide), box]
        changes = {"hide": hidden} if edit.use == "hide" else {"box": box}
        return self.game.draft({"observations": {name: changes}})

    def _term(self, edit: requests.SetTerm) -> Change:
        profile, name = self.game.profile, edit.name
        if name not in profile.value_names:
            raise InputError(f"There is no number '{name}'. Mark it as a number first.")
        changes = {"reward": {"numbers": {name: edit.term.model_dump(exclude_unset=True)}}}
        instead = ", in place of the earlier one" * (name in profile.reward.numbers)
        message = f"Added the reward term of '{name}'{instead}."
        return Change(self.game.draft(changes), self.examples, message)
