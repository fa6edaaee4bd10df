"""Says what the reader sees in stored frames."""

from collections.abc import Sequence
from pathlib import Path

from balloma_agent.common.terminal import Terminal
from calibration.check.gaps import gaps
from device_env.backends.replay.backend import recorded_game
from device_env.common.errors import InputError
from device_env.common.frame import Frame
from device_env.common.geometry import size_of
from device_env.profiles.games import DEFAULT_GAME, load_game
from device_env.recording import footage
from device_env.vision.perception import Perception

_ASSUMED_HZ = 5  # of the screenshots in a folder


def read(paths: Sequence[Path], game: str | None, terminal: Terminal) -> None:
    perception: dict[str, Perception] = {}
    problems, sources = [], []
    for given in paths:
        try:
            sources += [
                (part, game if game is not None else recorded_game(part) or DEFAULT_GAME)
                for part in footage.parts(given)
            ]
        except InputError as error:
            problems.append(str(error))
    for path, name in sources:
        if name not in perception:
            loaded = load_game(name)
            perception[name] = Perception(loaded)
            for gap in gaps(loaded, perception[name].reader, menus=False):
                terminal.warn(gap)
        try:
            for shot in footage.shots(path):
                if shot.index == 0:
                    perception[name].forget()
                time_s = shot.index / _ASSUMED_HZ if shot.time_s is None else shot.time_s
                frame = Frame(shot.image, time_s, size_of(shot.image))
                reading = perception[name].see(frame).reading
                where = f"{shot.source}" + ("" if shot.time_s is None else f", frame {shot.index}")
                values = "".join(f"  {k} {v}" for k, v in reading.values.items() if v is not None)
                unread = [k for k, v in reading.values.items() if v is None]
                clipped = [k for m in reading.measurements.values() if m.clipped for k in m.values]
                if reading.screen == "playing":
                    values += "".join(
                        f"  {k} unknown" + " (clipped)" * (k in clipped) for k in unread
                    )
                elif reading.screen == "unknown":
                    values += reading.nearest and f".{reading.nearest}"
                data = {
                    "source": str(shot.source),
                    "frame": shot.index,
                    "screen": reading.screen,
                    "values": reading.values,
                    "scores": {screen: round(score, 3) for screen, score in reading.scores.items()},
                }
                terminal.result(f"{where}: {reading.screen}{values}", data)
        except InputError as error:
            problems.append(str(error))  # one bad file does not hide what the others show
    if problems:
        raise InputError("\n".join(problems))
