"""Calibrates each phone of a shelf in turn, so that each has what the earlier ones learned."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.distributed.bundle import ProfileBundle
from balloma_agent.distributed.discovery import Phone
from balloma_agent.distributed.ray_transport import RayTransport
from balloma_agent.distributed.shelf import Shelf
from balloma_agent.distributed.worker import Channel, WorkerStopped
from balloma_agent.workflows.calibration.fit import fit_device, measure_fit, report_fit
from calibration.sources.phone import Result
from calibration.sources.prompter import Prompter, Unattended
from device_env.common import files
from device_env.common.errors import BallomaError, DeviceError
from device_env.profiles.fit import Fit, save_fit
from device_env.profiles.games import Game, load_game


def calibrate_shelf(
    shelf: Shelf, settings: RunSettings, game: Game, prompter: Prompter, terminal: Terminal
) -> None:
    """Prints a table. A phone that fails does not stop the others, but is an error at the end."""
    rows = []
    for phone in shelf.found.values():
        own = settings.model_copy(update={"device": phone.serial})
        fit, error, game = None, phone.fix, load_game(game.reference)
        if not error:
            try:
                if phone.node:
                    fit = _on_another_node(shelf, phone, own, game, terminal)
                else:
                    fit = fit_device(own, game, prompter, terminal).fit
            except BallomaError as fault:
                terminal.warn(f"{phone.name}: {(error := str(fault))}")
        rows.append({"Device": phone.name, "Model": phone.model} | _cells(fit, error))
    terminal.table(rows)
    if failed := [row["Device"] for row in rows if row["Error"]]:
        raise DeviceError(f"Not calibrated: {', '.join(failed)}. The table says why.")


def _cells(fit: Fit | None, error: str | None) -> dict[str, Any]:
    return {
        "Screen": fit and "{}x{}".format(*fit.screen),
        "Capture": fit and fit.capture,
        "Touch": fit and fit.control,
        "Touch to screen": fit and fit.touch_to_screen_ms and f"{fit.touch_to_screen_ms:.0f} ms",
        "Error": error,
    }


@dataclass(frozen=True)
class _Found:
    """The game as it has become is kept even if calibration failed."""

    bundle: ProfileBundle
    said: list[str]
    outcome: tuple[Result, bytes] | BallomaError


def _fit_job(settings: RunSettings, bundle: ProfileBundle, channel: Channel) -> _Found:
    def guard() -> None:
        if channel.stopped.is_set():
            raise WorkerStopped

    said: list[str] = []
    outcome: tuple[Result, bytes] | BallomaError
    with bundle.unpacked() as game:
        try:
            result = measure_fit(settings, game, Unattended(said.append), guard)
            outcome = result, result.picture_file.read_bytes()
        except BallomaError as error:
            outcome = error
        return _Found(ProfileBundle.of(load_game(game.reference)), said, outcome)


def _on_another_node(
    shelf: Shelf, phone: Phone, settings: RunSettings, game: Game, terminal: Terminal
) -> Fit:
    terminal.say(f"Waiting for {phone.name}, which takes about a minute.")
    job = partial(_fit_job, settings, ProfileBundle.of(game))
    with shelf.ray(), RayTransport(shelf, lambda *_: job, terminal, [phone]) as transport:
        while not transport.over:
            list(transport.collect(1))
    if error := transport.ends[phone.name].error:
        raise error
    found: _Found = transport.ends[phone.name].result
    terminal.say("\n".join(found.said))
    game = found.bundle.lay_over(game)
    if isinstance(found.outcome, BallomaError):
        raise found.outcome
    result, picture = found.outcome
    path = save_fit(game, fit := result.fit.model_copy(update={"device": phone.name}))
    files.write_atomically(path.with_suffix(".png"), picture)
    return report_fit(Result(fit, path, path.with_suffix(".png"), result.report), terminal).fit
