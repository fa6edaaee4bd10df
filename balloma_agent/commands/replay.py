from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal


def replay(
    recording: Annotated[
        Path,
        Argument(metavar="RECORDING", help="A recording, a video file or a folder of screenshots."),
    ],
    game: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A profile's name or folder. Default: the recording's, else balloma.",
        ),
    ] = None,
    rate: Annotated[
        float | None,
        Option(
            metavar="HZ",
            help="Steps a second of a video or of screenshots. Default: the profile's.",
        ),
    ] = None,
    reward: options.Reward = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a steps.csv in this folder.")
    ] = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Run recorded play through the reader and the reward again."""
    from balloma_agent.config.layers import gather
    from balloma_agent.config.resolve import settle_game
    from balloma_agent.rollout.actors import NoOpActor
    from balloma_agent.rollout.game_session import GameSession
    from balloma_agent.runs.folder import RunFolder, free_folder
    from balloma_agent.runs.step_log import StepLog
    from device_env.backends.replay.device import NO_LIMIT_S, REPLAY
    from device_env.recording.footage import is_recording
    from device_env.recording.storage import read_header

    terminal = Terminal(as_json)
    flags = {"device": f"{REPLAY}{recording}", "game": game, "rate": rate, "reward.form": reward}
    base: dict[str, object] = {"seconds": NO_LIMIT_S}
    if is_recording(recording) and game in (None, (header := read_header(recording)).game):
        base |= header.model_dump(include={"actions", "continuous"})
    settings = gather(flags, None, assignments or (), base)
    settings, profile = settle_game(settings, terminal)
    with GameSession(settings, profile, terminal) as session, ExitStack() as stack:
        log = None
        if out:
            folder = free_folder(out, "runs", profile.name)
            RunFolder(folder).write_settings(settings, profile.profile)
            log = stack.enter_context(closing(StepLog(folder, profile.profile)))
        session.play_and_report(NoOpActor(), log.add if log else None)
    options.finish(session.stop.interrupted)
