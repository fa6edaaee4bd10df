from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from balloma_agent.commands import options
from balloma_agent.terminal import Terminal
from device_env.errors import InputError


def play(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder.")],
    episodes: Annotated[int, Option(metavar="N", min=1, help="How many episodes to play.")] = 10,
    seed: options.Seed = None,
    device: options.Device = None,
    capture: options.Capture = None,
    control: options.Control = None,
    game: Annotated[
        str | None, Option(metavar="NAME", help="A profile's name or folder. Default: the run's.")
    ] = None,
    seconds: options.Seconds = None,
    rate: Annotated[
        float | None, Option(metavar="HZ", help="Steps a second. Default: the run's.")
    ] = None,
    latest: Annotated[
        bool, Option("--latest", help="The latest checkpoint, not the best.")
    ] = False,
    accelerator: options.Accelerator = None,
    level: options.Level = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Play a run's best checkpoint, without learning."""
    from balloma_agent.run_folder import RunFolder
    from balloma_agent.session import Session, settle
    from balloma_agent.settings import gather

    terminal, folder = Terminal(as_json), RunFolder(run)
    trained = folder.settings().model_dump(
        exclude={"device", "seed", "steps", "minutes", "capture", "control", "accelerator"}
    )
    flags = {
        "episodes": episodes, "seed": seed, "device": device, "game": game, "seconds": seconds,
        "virtual.level": level, "accelerator": accelerator,
        "rate": rate, "capture": capture, "control": control,
    }  # fmt: skip
    # The weights fit the view and the controls that they were trained with, whatever has changed.
    kept = folder.profile().model_dump(include={"actions", "observations"})
    settings = gather(flags, None, assignments or (), trained)
    for key in ("agent", "actions", "continuous", "observation", "learner"):
        if getattr(settings, key) != trained[key]:
            raise InputError(f"'{key}' is fixed by the run's weights. Leave it out of --set.")
    settings, profile = settle(settings, terminal, kept)
    with Session(settings, profile, terminal) as session:
        agent = session.build_agent()
        checkpoint, steps = folder.load_weights(agent, latest)
        terminal.say(f"Playing {checkpoint}, from step {steps:,}, on {session.device.name}.")
        session.play_and_report(agent.actor(explore=False))
    options.finish(session.interrupted)
