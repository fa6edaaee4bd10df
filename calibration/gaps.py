"""Says what a profile still lacks."""

from device_env.games import Game
from device_env.profile import FAIL, SUCCESS
from device_env.vision.reader import Reader


def gaps(game: Game, reader: Reader, menus: bool = True) -> list[str]:
    """`menus` includes screens that end no episode, which play can do without."""
    found = []
    screens = [name for name in reader.missing_screens() if menus or name in (SUCCESS, FAIL)]
    if screens:
        stops = " A run stops at an end screen that it does not know." * bool(
            {SUCCESS, FAIL} & set(screens)
        )
        found.append(
            f"These screens have no template, and read as unknown: {', '.join(screens)}.{stops}"
        )
    for font in game.profile.fonts:
        if digits := reader.missing_digits(font):
            found.append(f"These digits have no mask, and read as unknown: {' '.join(digits)}.")
    if found:
        found[-1] += f" To add what is missing, run 'balloma-agent calibrate --game {game.name}'."
    return found
