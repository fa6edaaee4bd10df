from pathlib import Path
from typing import Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal
from device_env.common.errors import InputError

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
    web: Annotated[bool, Option("--web", help="Play with mouse and keys in the browser.")] = False,
    port: options.Port = 0,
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
    from balloma_agent.config.layers import gather
    from balloma_agent.config.resolve import build_agent, settle_game
    from balloma_agent.rollout.actors import ScriptedActor
    from balloma_agent.rollout.game_session import GameSession
    from balloma_agent.runs.folder import free_folder
    from balloma_agent.workflows.record import play_in_browser, watch_a_person
    from device_env.backends.virtual.device import VIRTUAL

    if agent not in (None, "none", "script", "random"):
        raise InputError(
            f"'{agent}' cannot play a recording. Give --agent none, script or random, or use "
            "'train --record'."
        )
    if web and agent not in (None, "none"):
        raise InputError("With --web it is you who plays. Leave out --agent.")
    terminal = Terminal(as_json)
    flags = {
        "agent": "random", "device": device, "game": game, "seconds": seconds, "rate": rate,
        "seed": seed, "episodes": episodes, "steps": steps, "minutes": minutes, "actions": actions,
        "virtual.level": level,
        "capture": capture, "control": control,
    }  # fmt: skip
    settings, profile = settle_game(gather(flags, None, assignments or ()), terminal)
    if settings.device == VIRTUAL and not web:
        settings, agent = settings.or_limited(episodes=_VIRTUAL_EPISODES), agent or "script"
    folder = free_folder(out, "recordings", profile.name)
    with GameSession(settings, profile, terminal) as session:
        recorder = session.record_to(folder)
        you = "" if agent in ("script", "random") else " The game is restarted for you."
        script = ScriptedActor(session.env) if agent == "script" else None
        terminal.say(f"Recording {session.device.name} to {folder}.{you} Ctrl-C saves and stops.")
        if web:
            play_in_browser(session, port, terminal)
        elif you:
            watch_a_person(session, recorder, terminal)
        else:
            session.play_and_report(
                script or build_agent(session.task, settings).actor(explore=True)
            )
    options.finish(session.stop.interrupted)
