"""Says what a profile still lacks."""

from device_env.common.advice import command
from device_env.profiles.games import Game
from device_env.vision.reader import Reader


def gaps(game: Game, reader: Reader, menus: bool = True, advice: bool = True) -> list[str]:
    """`menus` includes screens that end no episode, which play can do without."""
    found = []
    endings = [name for name in reader.missing_screens() if name in game.profile.endings]
    if screens := reader.missing_screens() if menus else endings:
        later = " Play captures an end screen when it first comes up with the profile's lettering."
        found.append(
            f"These screens have no template, and read as unknown: {', '.join(screens)}."
            + later * bool(menus and endings)
        )
    for name, font in game.profile.fonts.items():
        if digits := reader.missing_digits(name):
            found.append(f"These digits have no mask, and read as unknown: {' '.join(digits)}.")
        if font.guessed:
            guessed = " ".join(map(str, font.guessed))
            found.append(f"These digits were never seen, and their masks are guesses: {guessed}.")
    for name, line in game.profile.numbers.items():
        if absent := [path for path in line.pictures() if game.picture(path) is None]:
            found.append(f"'{name}' reads as unknown without the pictures {' '.join(absent)}.")
    if found and advice:
        calibrate = command("calibrate", "--game", game.original or game.reference)
        found[-1] += f" To add what is missing, run '{calibrate}'."
    return found
