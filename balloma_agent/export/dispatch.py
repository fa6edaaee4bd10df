"""Works out what is to be exported, and where to."""

import re
from dataclasses import dataclass
from pathlib import Path

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.layers import Request, gather
from balloma_agent.config.stored import play_settings
from balloma_agent.export import dataset, policy, video, workbook
from balloma_agent.loggers.mongo import Mongo
from balloma_agent.rollout.recorded import recordings_in, transitions
from balloma_agent.runs.folder import RunFolder
from balloma_agent.runs.step_log import STEPS_FILE
from device_env import make
from device_env.backends.replay.backend import replay_settings
from device_env.common import files, schema
from device_env.common.advice import command
from device_env.common.errors import InputError
from device_env.profiles.games import load_game
from device_env.recording import storage

_NAMES = {
    "onnx": "policy.onnx", "xlsx": "steps.xlsx", "minari": "minari", "mp4": "episode.mp4",
    "gif": "episode.gif",
}  # fmt: skip


@dataclass(frozen=True)
class ExportRequest:
    place: Path
    kind: str | None
    out: Path | None
    episode: str | None
    latest: bool
    game: str | None
    env: str | None
    mongo: str | None


def run_export(request: ExportRequest, terminal: Terminal) -> None:
    place, out = request.place, request.out
    if not place.exists():
        raise InputError(f"There is no file or folder {place}. Check the path.")
    if (run := RunFolder(place)).exists:
        run.settings()  # which refuses a newer format
    if request.mongo is not None:
        if request.kind or out or request.episode:
            raise InputError("--mongo writes no file. Run export once for each of the two.")
        run.settings()  # which refuses a folder that is no run
        with Mongo(request.mongo, run, terminal) as mongo:
            mongo.copy()
        return terminal.say(f"MongoDB has all of {place}.")
    suffix = out.suffix.lower().removeprefix(".") if out else ""
    kind = request.kind or suffix or ("mp4" if request.episode else "onnx")
    if kind not in _NAMES:
        hint = schema.suggest(kind, _NAMES)
        raise InputError(
            f"There is no format '{kind}'{hint}. Give --format one of: {', '.join(_NAMES)}."
        )
    if out and kind != "minari" and (suffix != kind or out.is_dir()):
        raise InputError(
            f"{out} is not the name of such a file. Give --out one, like {_NAMES[kind]}."
        )
    out = out or _default_out(place, kind, request.episode)
    if kind == "minari":
        return _dataset(request, out, terminal)
    if kind == "onnx":
        content = _policy(request)
    elif kind == "xlsx":
        content = workbook.workbook(place / STEPS_FILE if place.is_dir() else place)
    else:
        content = video.episode_video(place, request.episode, gif=kind == "gif")
    files.write_atomically(out, content)
    terminal.say(f"Wrote {out}." + f" Next: {command('play', out)}" * (kind == "onnx"))


def _default_out(place: Path, kind: str, episode: str | None) -> Path:
    """In the folder that was named, or beside the file and called after it."""
    if kind in ("mp4", "gif") and episode and re.fullmatch(r"[\w-]+", episode):
        return (place if place.is_dir() else place.parent) / f"episode-{episode}.{kind}"
    if place.is_dir():
        return place / _NAMES[kind]
    if kind == "xlsx":
        return place.with_name(f"{place.name.removesuffix('.csv')}.xlsx")
    return place.with_suffix(".onnx") if kind == "onnx" else Path(_NAMES[kind])


def _policy(request: ExportRequest) -> bytes:
    run = RunFolder.around(request.place)
    flags = {"game": request.game, "env": request.env}
    settings = play_settings(run.settings(), Request(flags))
    game = None if settings.env else load_game(str(settings.game), run.kept())
    return policy.exported(request.place, settings, game, request.latest)


def _dataset(request: ExportRequest, root: Path, terminal: Terminal) -> None:
    folders, run = recordings_in(request.place), RunFolder(request.place)
    header = storage.read_header(folders[0])
    base = header.model_dump(include={"actions", "continuous"}) | {"rate": header.rate_hz}
    if run.exists:
        base |= run.settings().model_dump(include={"game", "observation", "reward"})
    flags = {"device": replay_settings(folders[0])["device"], "game": request.game}
    settings, game = make.resolve(gather(flags, None, (), base), run.kept())
    steps = transitions(folders, settings, game, terminal)
    name = dataset.write_dataset(steps, run.path.resolve().name, root, settings, game)
    terminal.say(
        f"Wrote {root / name}. Set MINARI_DATASETS_PATH to {root.resolve()}, and call "
        f'minari.load_dataset("{name}").'
    )
