"""How far a profile's readings can be trusted, as measured on the frames that were seen."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from calibration.check.gaps import gaps
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, TIMERS
from device_env.reward import NumberTerm, Progress, RewardSettings
from device_env.vision.reader import Reader, Reading

_THIN_MARGIN = 0.05
_OFTEN_UNREAD, _OFTEN_MISREAD, _OFTEN_CLIPPED = 0.1, 0.01, 0.02


@dataclass(frozen=True)
class Report:
    table: str
    warnings: list[str]


@dataclass
class Audit:
    """Gathers readings. A misreading is one that its label, or the readings around it, deny."""

    own_scores: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    other_scores: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    frames: Counter[str] = field(default_factory=Counter)
    unread: Counter[str] = field(default_factory=Counter)
    misread: Counter[str] = field(default_factory=Counter)
    clipped: Counter[str] = field(default_factory=Counter)
    _progress: dict[str, Progress] = field(default_factory=dict)

    def add_screen(self, game: Game, reading: Reading, screen: str) -> None:
        """`screen` is what the frame truly shows."""
        profile = game.profile
        outcome = profile.counted_as(screen) if screen in profile.screens else None
        for name, score in reading.scores.items():
            if name == screen:
                self.own_scores[name].append(score)
            elif outcome is None or (name != PLAYING and profile.counted_as(name) != outcome):
                self.other_scores[name].append(score)
        if screen == PLAYING:
            self.clipped.update(name for name, part in reading.measurements.items() if part.clipped)

    def add_labelled(self, reading: Reading, labels: Mapping[str, float]) -> None:
        for name, label in labels.items():
            self.frames[name] += 1
            self.unread[name] += reading.values[name] is None
            self.misread[name] += reading.values[name] not in (None, label)

    def add_played(self, game: Game, reading: Reading) -> None:
        """For the next frame of one stretch of play; `restart` comes between two stretches."""
        self.add_screen(game, reading, PLAYING)
        for name, value in reading.values.items():
            self.frames[name] += 1
            self.unread[name] += value is None
            goes = {1: "up", -1: "down", 0: "both"}[TIMERS.get(name, 0)]
            unpaid = NumberTerm.model_validate({"weight": 0, "goes": goes, "leap": 4})
            term = game.profile.reward.numbers.get(name, unpaid)
            before = self._progress.get(name, Progress())
            settings = RewardSettings(numbers={name: term})
            self._progress[name] = before.after(settings, 0, reading.values)
            self.misread[name] += self._progress[name].misreads - before.misreads

    def restart(self) -> None:
        self._progress.clear()

    def report(self, game: Game, stale: Collection[str] = ()) -> Report:
        reader = Reader(game)
        lines, warnings = self._templates(game, reader, stale)
        if game.profile.value_names:
            lines.append(f"{'Number':16}{'Frames':>10}{'Unread':>10}{'Misread':>10}")
        for name in game.profile.value_names:
            count = self.frames[name]
            unread, misread = (bad[name] / max(count, 1) for bad in (self.unread, self.misread))
            rates = f"{unread:>10.1%}{misread:>10.1%}" if count else f"{'-':>10}{'-':>10}"
            lines.append(f"{name:16}{count:>10}{rates}")
            if unread > _OFTEN_UNREAD or misread > _OFTEN_MISREAD:
                warnings.append(
                    f"'{name}' was unread in {unread:.0%} of the frames, and misread in "
                    f"{misread:.0%}. If the game shows it, check its box, its height and its ink."
                )
        often = _OFTEN_CLIPPED * max(self.frames.values(), default=0)
        for name in (name for name, count in self.clipped.items() if count > often):
            warnings.append(
                f"The number '{name}' is clipped by its box. Widen numbers.{name}.box, unless the "
                "number runs off the screen."
            )
        for font in game.profile.fonts:
            absent = " ".join(reader.missing_digits(font)) or "none"
            lines.append(f"Missing digits of the font '{font}': {absent}")
        return Report("\n".join(lines), [*warnings, *gaps(game, reader)])

    def _templates(
        self, game: Game, reader: Reader, stale: Collection[str]
    ) -> tuple[list[str], list[str]]:
        """The margin is from the threshold to the nearer of the scores on either side of it."""
        lines, warnings = [], []
        for name, screen in game.profile.screens.items():
            if screen.template is None or not reader.has_template(name):
                continue
            least = screen.template.threshold
            own = min(self.own_scores[name], default=None)
            other = max(self.other_scores[name], default=None)
            sides = [own if own is None else own - least, other if other is None else least - other]
            margin = min((side for side in sides if side is not None), default=None)
            cells = ("-" if n is None else f"{n:.2f}" for n in (own, other, least, margin))
            lines.append(f"{name:16}" + "".join(f"{cell:>10}" for cell in cells))
            if name in stale or (own is not None and own < least):
                warnings.append(
                    f"The template of '{name}' has gone stale: its screen no longer matches it "
                    "well. Run calibrate without --yes, or with --web, to capture it again."
                )
            elif own is not None and own < least + _THIN_MARGIN:
                warnings.append(
                    f"The template of '{name}' only just matches. Capture it again with --web."
                )
            if other is not None and other > least - _THIN_MARGIN:
                warnings.append(
                    f"The template of '{name}' nearly matches another screen. Give it a box around "
                    "something that only its own screen shows."
                )
        head = f"{'Template':16}{'Its own':>10}{'Others':>10}{'Threshold':>10}{'Margin':>10}"
        return [head, *lines] if lines else [], warnings
