"""Says what was concluded about a game, in a few plain lines."""

from collections.abc import Iterator

from calibration.learn.play.findings import Findings
from calibration.learn.play.lettering import middle_of
from calibration.learn.play.roles import OTHER, Series
from calibration.learn.play.timeline import runs_of
from device_env.common.geometry import XY, Size
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS

_ROLES = {"time": "timer", "time_left": "countdown", OTHER: "other number"}
_MEANINGS = {FAIL: "ends a lost round", SUCCESS: "ends a won round"}


def summary(findings: Findings) -> Iterator[str]:
    profile, size = findings.game.profile, findings.timeline.size
    numbers = (_number(role, one, role in profile.numbers, size) for role, one in findings.numbers)
    yield f"Numbers: {'; '.join(numbers)}."
    seen = {screen.name: screen for screen in findings.screens.seen}
    for name, screen in profile.screens.items():
        if name == PLAYING:
            continue
        text = seen[name].mark.text if name in seen else ""
        what = f"Screen '{name}'" + f' ("{text}")' * bool(text)
        what += f", seen {_times(len(runs_of(seen[name].frames)))}," if name in seen else ""
        way = f"the key {screen.key}" if screen.key else "waiting"
        if screen.button:
            way = f"a tap {_place(screen.button.pixel(size), size)}"
        meaning = _MEANINGS.get(profile.counted_as(name), "is no play")
        yield f"{what} {meaning}; {way} leads to '{screen.leads_to}'."
    kind, control = next(iter(profile.actions.items()))
    pace = "in turns" if profile.turn_based else f"at {profile.rate_hz:g} steps a second"
    yield f"Control: {kind}, with {control.sizes()[0]} actions, {pace}."
    view = next(iter(profile.observations.values()))
    width, height = view.box.rect(size).size
    yield (
        f"The agent sees {width}x{height} of the game's {size[0]}x{size[1]} pixels, "
        f"as {view.width}x{view.height}."
    )


def _number(role: str, one: Series, used: bool, size: Size) -> str:
    values = f"{one.values.min():.12g} to {one.values.max():.12g}"
    what = f"{_ROLES.get(role, role)} {_place(middle_of(one.track.rect), size)}"
    return f"{what} ({values})" if used else f"{what} (not used)"


def _place(at: XY, size: Size) -> str:
    x, y = (min(int(3 * at[i] / size[i]), 2) for i in (0, 1))
    if x == y == 1:
        return "in the middle"
    return f"at the {('top', 'middle', 'bottom')[y]}{(' left', '', ' right')[x]}"


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
