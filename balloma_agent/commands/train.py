from pathlib import Path
from typing import Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.terminal import Terminal


def train(
    agent: Annotated[
        str | None, Option(metavar="NAME", help="dqn (the default), ddpg, bc or random.")
    ] = None,
    seconds: options.Seconds = None,
    device: options.Device = None,
    capture: options.Capture = None,
    control: options.Control = None,
    game: options.Game = None,
    rate: options.Rate = None,
    seed: options.Seed = None,
    episodes: options.Episodes = None,
    steps: options.Steps = None,
    minutes: options.Minutes = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. Default: runs/<name>.")
    ] = None,
    record: Annotated[
        bool, Option("--record", help="Also save a recording in the run folder.")
    ] = False,
    demos: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Recordings of good play, to imitate. Repeatable."),
    ] = None,
    pretrain: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Recordings of any play, to learn from first. Repeatable."),
    ] = None,
    init: Annotated[
        Path | None, Option(metavar="RUN", help="Start from this run's best weights.")
    ] = None,
    accelerator: options.Accelerator = None,
    actions: options.Actions = None,
    observation: Annotated[
        str | None, Option(metavar="NAME", help="One of the profile's views: centre or original.")
    ] = None,
    reward: options.Reward = None,
    level: options.Level = None,
    config: options.Config = None,
    assignments: options.Set = None,
) -> None:
    """Train an agent. On a phone it goes on until stopped; Ctrl-C saves."""
    from balloma_agent import training
    from balloma_agent.settings import gather

    flags = {
        "agent": agent, "seconds": seconds, "device": device, "game": game, "rate": rate,
        "seed": seed, "episodes": episodes, "steps": steps, "minutes": minutes, "actions": actions,
        "observation": observation, "reward.form": reward, "virtual.level": level,
        "capture": capture, "control": control, "accelerator": accelerator,
        "demos": [str(p) for p in demos or ()] or None, "init": init and str(init),
        "pretrain": [str(p) for p in pretrain or ()] or None,
    }  # fmt: skip
    settings = gather(flags, config, assignments or ())
    options.finish(interrupted=training.train(settings, out, record, Terminal()))
