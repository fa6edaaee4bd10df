"""What the calibration page shows, as JSON."""

import base64
from typing import Any

import numpy as np

from calibration.check.gaps import gaps
from calibration.check.places import places
from calibration.web.control_marks import control_form
from device_env.common.geometry import Box, Point, Size, size_of
from device_env.common.pictures import jpeg
from device_env.common.pixels import shrunk
from device_env.controls.registry import CONTROLS
from device_env.profiles.games import Game
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS, UNKNOWN
from device_env.reward import Progress, RewardSettings, reward_terms
from device_env.vision.perception import Snapshot
from device_env.vision.reader import Reader

NO_PLAY = "Play cannot be recognised yet. Mark a number, or the 'playing' screen."


class LiveReward:
    """The reward that an agent would have had since play last began."""

    def __init__(self) -> None:
        self.terms: dict[str, float] = {}
        self.progress = Progress()
        self._began_s: float | None = None

    def add(self, settings: RewardSettings, snapshot: Snapshot) -> None:
        now_s, playing = snapshot.frame.time_s, snapshot.screen == PLAYING
        if playing and (self._began_s is None or now_s < self._began_s + self.progress.elapsed_s):
            self._began_s, self.terms = now_s, {}
            self.progress = Progress(jumps=self.progress.jumps).after(
                settings, 0, snapshot.reading.values
            )
        elif self._began_s is not None and snapshot.screen != UNKNOWN:
            values = snapshot.reading.values if playing else {}
            before = self.progress
            self.progress = before.after(settings, now_s - self._began_s, values)
            outcome = snapshot.screen if snapshot.screen in (SUCCESS, FAIL) else None
            if outcome:
                self.progress = self.progress.settled(settings, snapshot.reading.final)
            for name, paid in reward_terms(settings, before, self.progress, outcome).items():
                self.terms[name] = self.terms.get(name, 0) + paid
            if not playing:
                self._began_s = None


def data_url(image: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(shrunk(image, 720), 88)).decode()


def live_view(game: Game, snapshot: Snapshot, reward: LiveReward) -> dict[str, Any]:
    reading, screens, size = snapshot.reading, game.profile.screens, size_of(snapshot.area)
    least = {name: screen.template.threshold for name, screen in screens.items() if screen.template}
    margins = {n: round(score - least[n], 2) for n, score in reading.scores.items() if n in least}
    drawn = places(game.profile, reading.seen) if reading.seen != UNKNOWN else ()
    return {
        "picture": data_url(snapshot.area),
        "screen": reading.screen,
        "seen": reading.seen,
        "values": reading.values,
        "clipped": [name for name, line in reading.measurements.items() if line.clipped],
        "margins": margins,
        "terms": {name: round(paid, 3) for name, paid in reward.terms.items()},
        "misreads": reward.progress.misreads,
        "shapes": [{"use": use, "label": text, "at": _shares(at, size)} for use, text, at in drawn],
    }


def profile_view(game: Game, reader: Reader) -> dict[str, Any]:
    profile, parts = game.profile, []
    for name, screen in profile.screens.items():
        way = f", on to {screen.leads_to}" if screen.has_way_out else ", no button"
        way += f", counts as {screen.counts_as}" * bool(screen.counts_as)
        state = way if reader.knows(name) else ", not marked yet"
        parts.append(("screens", name, f"Screen{state}"))
    parts += [("numbers", n, f"Number {line.caption()}") for n, line in profile.numbers.items()]
    default = profile.default_actions or next(iter(profile.actions))
    parts += [("actions", n, "Control" + ", the default" * (n == default)) for n in profile.actions]
    parts += [("no_touch", name, "No-touch zone") for name in profile.no_touch]
    if hidden := next(iter(profile.observations.values())).hide:
        parts.append(("hide", "hidden", f"Areas hidden from the agent: {len(hidden)}"))
    for name, term in profile.reward.numbers.items():
        parts.append(("terms", name, f"Reward {term.weight:g} a point, goes {term.goes}"))
    return {
        "name": game.name,
        "parts": [dict(zip(("part", "name", "text"), part, strict=True)) for part in parts],
        "screens": list(dict.fromkeys([*profile.screens, FAIL, SUCCESS, "pause"])),
        "ways": {n: s.model_dump(include={"key", "leads_to"}) for n, s in profile.screens.items()},
        "lines": list(profile.numbers),
        "kinds": {name: dict(line)["kind"] for name, line in profile.numbers.items()},
        "controls": list(CONTROLS),
        "control": profile.actions[default].kind,
        "control_forms": {kind: control_form(game, kind) for kind in CONTROLS},
        "terms": {name: term.model_dump() for name, term in profile.reward.numbers.items()},
        "values": profile.value_names,
        "ends": profile.reward.model_dump(include={"success", "fail", "time_weight"}),
        "gaps": [*obstacles(game, reader), *gaps(game, reader, advice=False)],
    }


def obstacles(game: Game, reader: Reader) -> list[str]:
    """What would spoil a run with this profile, each with what to mark."""
    profile, found = game.profile, []
    if not reader.knows(PLAYING):
        found.append(NO_PLAY)
    if not (profile.endings or profile.limits):
        found.append(
            "There is no end screen, so only the time limit ends an episode, and a run stops at a "
            "lost game. Mark the screen 'fail' or 'success'."
        )
    for name, screen in profile.screens.items():
        if name != PLAYING and not screen.has_way_out:
            found.append(f"A run would stop at the screen '{name}'. Mark its button, or a key.")
    if profile.value_names and not profile.reward.numbers:
        found.append("No number is paid for. Add a term under Reward.")
    return found


def _shares(place: Box | Point, size: Size) -> list[float]:
    pixels = place.rect(size) if isinstance(place, Box) else place.pixel(size)
    return [round(at / size[i % 2], 4) for i, at in enumerate(pixels)]
