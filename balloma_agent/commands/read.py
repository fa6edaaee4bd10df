from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal
from device_env.common.errors import InputError


def read(
    paths: Annotated[
        list[Path], Argument(metavar="FILE...", help="Pictures, videos, recordings or folders.")
    ],
    game: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A profile's name or folder. Default: a recording's own, else balloma.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Say what the reader sees in pictures, videos or recordings."""
    from calibration.check.gaps import gaps
    from device_env.backends.connect import recorded_game
    from device_env.common.frame import Frame
    from device_env.common.geometry import size_of
    from device_env.profiles.games import load_game
    from device_env.recording import footage
    from device_env.vision.perception import Perception

    terminal = Terminal(as_json)
    perception: dict[str, Perception] = {}
    problems, sources = [], []
    for given in paths:
        try:
            sources += [
                (part, game if game is not None else recorded_game(part) or "balloma")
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
                reading = perception[name].see(Frame(shot.image, 0, size_of(shot.image))).reading
                where = f"{shot.source}" + ("" if shot.time_s is None else f", frame {shot.index}")
                values = "".join(f"  {k} {v}" for k, v in reading.values.items() if v is not None)
                if reading.screen == "playing":
                    values += "".join(
                        f"  {k} unknown" for k, v in reading.values.items() if v is None
                    )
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
