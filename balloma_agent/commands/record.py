from pathlib import Path
from typing import Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.terminal import Terminal
from device_env.errors import InputError

_VIRTUAL_EPISODES = 5


def record(
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The recording's folder. Default: recordings/<name>."),
    ] = None,
    agent: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Who plays: none (you do; the default on a phone), script (the default on the "
            "virtual phone) or random.",
        ),
    ] = None,
    device: options.Device = None,
    capture: options.Capture = None,
    control: options.Control = None,
    game: options.Game = None,
    seconds: options.Seconds = None,
    rate: options.Rate = None,
    seed: options.Seed = None,
    episodes: options.Episodes = None,
    steps: options.Steps = None,
    minutes: options.Minutes = None,
    actions: options.Actions = None,
    level: options.Level = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Save play as a recording: frames, times and actions."""
    from agents.core import Actor
    from balloma_agent.players import Script, Watcher
    from balloma_agent.run_folder import free_folder
    from balloma_agent.session import Session, settle
    from balloma_agent.settings import gather
    from device_env.virtual_device import VIRTUAL

    if agent not in (None, "none", "script", "random"):
        raise InputError(
            f"'{agent}' cannot play a recording. Give --agent none, script or random, or use "
            "'train --record'."
        )
    terminal = Terminal(as_json)
    flags = {
        "agent": "random", "device": device, "game": game, "seconds": seconds, "rate": rate,
        "seed": seed, "episodes": episodes, "steps": steps, "minutes": minutes, "actions": actions,
        "virtual.level": level,
        "capture": capture, "control": control,
    }  # fmt: skip
    settings, profile = settle(gather(flags, None, assignments or ()), terminal)
    if settings.device == VIRTUAL:
        settings, agent = settings.or_limited(episodes=_VIRTUAL_EPISODES), agent or "script"
    folder = free_folder(out, "recordings", profile.name)
    with Session(settings, profile, terminal) as session:
        actor: Actor = Watcher()
        if agent == "script":
            actor = Script(session.env)
        elif agent == "random":
            actor = session.build_agent().actor(explore=True)
        session.record_to(folder)
        you = (
            " Play on the phone; the game is restarted for you."
            if isinstance(actor, Watcher)
            else ""
        )
        terminal.say(f"Recording {session.device.name} to {folder}.{you} Ctrl-C saves and stops.")
        session.play_and_report(actor)
    options.finish(session.interrupted)
