"""One episode as MP4 or GIF."""

import io
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from balloma_agent.loggers import clips
from balloma_agent.rollout.recorded import recordings_in
from balloma_agent.runs.folder import RunFolder
from balloma_agent.runs.step_log import STEPS_FILE
from balloma_agent.runs.step_reader import read_steps
from balloma_agent.runs.step_table import judged
from device_env.common.errors import InputError
from device_env.profiles.profile import FAIL
from device_env.recording import footage, storage
from device_env.recording.clip import mp4

_MOST_GIF_FRAMES = 1500  # they are all held in memory


def episode_video(place: Path, episode: str | None, gif: bool) -> bytes:
    """`episode` is a number, or the name of a run's clip. A recording is sharper than a clip."""
    default = "1" if footage.is_recording(place) else clips.BEST
    frames, rate_hz = _frames(place, episode or default)
    if (first := next(frames, None)) is None:
        raise InputError(f"{place} has no frames of episode {episode}. Give another --episode.")
    frames = itertools.chain([first], frames)
    if not gif:
        return mp4(frames, rate_hz)
    buffer, kept = io.BytesIO(), itertools.islice(frames, _MOST_GIF_FRAMES)
    method = Image.Quantize.FASTOCTREE
    pictures = [Image.fromarray(frame[..., ::-1]).quantize(method=method) for frame in kept]
    if next(frames, None) is not None:
        raise InputError(f"That episode has over {_MOST_GIF_FRAMES:,} frames. Export it as MP4.")
    pictures[0].save(
        buffer, "GIF", save_all=True, append_images=pictures[1:], duration=1000 / rate_hz, loop=0
    )
    return buffer.getvalue()


def _frames(place: Path, episode: str) -> tuple[Iterator[np.ndarray], float]:
    named, run = episode in (clips.BEST, clips.LAST_FAIL), RunFolder(place)
    if not (episode.isdecimal() or (named and run.exists)):
        raise InputError(
            f"--episode takes a number, or for a run {clips.BEST} or {clips.LAST_FAIL}."
        )
    recorded = footage.is_recording(place) or any(map(footage.is_recording, place.glob("*")))
    if recorded:
        folders, number = recordings_in(place), _number(place, episode) if named else int(episode)
        folders = [f for f in folders if any(r.episode == number for r in storage.read_rows(f))]
    if recorded and folders:
        shots = (
            shot.image
            for folder in folders
            for shot in itertools.takewhile(
                lambda shot: shot.row and shot.row.episode <= number, footage.shots(folder)
            )
            if shot.row and shot.row.episode == number
        )
        return shots, storage.read_header(folders[0]).rate_hz
    if not run.exists:
        return iter(()), 0
    rate_hz, clip = run.settings().rate or 5, place / clips.FOLDER / f"{episode}.mp4"
    if not clip.is_file():
        raise InputError(
            f"{place} has no pictures of that episode. A run keeps its {clips.BEST} and its "
            f"{clips.LAST_FAIL}, once it has them; for any other, train with --record."
        )
    return (shot.image for shot in footage.shots(clip)), rate_hz


def _number(run: Path, name: str) -> int:
    episodes = read_steps(run / STEPS_FILE).episodes()
    if name == clips.BEST:
        returns = np.where(judged(episodes.outcome), episodes.returns, -np.inf)
        return int(episodes.number[returns.argmax()])
    return int([0, *episodes.number[episodes.outcome == FAIL]][-1])
