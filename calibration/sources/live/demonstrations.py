"""Keeps the rounds that a person played as a recording, with their touches as actions."""

import shutil
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

from calibration.learn.play.findings import Findings
from calibration.learn.play.timeline import Timeline, runs_of
from device_env.controls.actions import ActionMap
from device_env.controls.gestures import Gesture, Keys, KeyTap
from device_env.controls.touches import Strokes
from device_env.recording.demonstrations import note_keys
from device_env.recording.storage import Header, RecordingWriter, Row

_SHORTEST_ROUND = 5  # steps
_END_S = 4


def keep_demonstrations(
    findings: Findings, until_s: float, device: str, folder: Path
) -> tuple[int, int]:
    """Returns how many rounds and steps there were."""
    timeline, profile = findings.timeline, findings.game.profile
    name, control = next(iter(profile.actions.items()))
    actions, strokes = ActionMap(control, continuous=False), Strokes()
    for touch in (touch for touch in timeline.touches if not touch.key):
        strokes.add(touch)
    header = Header(
        game=findings.game.name, device=device, actions=name, continuous=False,
        rate_hz=profile.rate_hz, started_unix_s=time.time() - timeline.times[-1],
    )  # fmt: skip
    if folder.exists():  # those of an earlier profile may be all that is left of that play
        free = (folder.with_name(f"{folder.name}-{n}") for n in range(1, 10**6))
        shutil.move(folder, next(place for place in free if not place.exists()))
    writer, rounds = RecordingWriter(folder, header), 0
    try:
        for frames in _rounds(findings, until_s):
            rounds += 1
            writer.add(timeline.image(frames[0]), Row(rounds, timeline.times[frames[0]], None, {}))
            for before, index in pairwise(frames):
                since_s, time_s = timeline.times[before], timeline.times[index]
                until = time_s if profile.turn_based else min(time_s, since_s + 2 / profile.rate_hz)
                made = strokes.gesture(control.needs, since_s, until)
                if control.needs in (Keys, KeyTap):
                    made = _keys(timeline, control.needs, since_s, until)
                action = actions.nearest(made, timeline.size)
                writer.add(timeline.image(index), Row(rounds, time_s, action, {}))
        # Touches outlast a correction of the control, as the numbers of its actions do not.
        if control.needs not in (Keys, KeyTap):
            writer.add_touches([touch for touch in timeline.touches if touch.time_s < until_s])
        elif writer.frames:
            note_keys(folder, control)
    finally:
        writer.close()
    return rounds, writer.frames - rounds


def _rounds(findings: Findings, until_s: float) -> list[list[int]]:
    """The frame of each step, and then that of the end screen. A turn's is the last before it."""
    timeline, profile, rounds = findings.timeline, findings.game.profile, []
    times = timeline.times
    ended = np.any([np.zeros(len(times), bool), *(s.frames for s in findings.screens.endings)], 0)
    for first, last in runs_of(findings.screens.playing & (times < until_s)):
        due = np.arange(times[first], times[last - 1], 1 / profile.rate_hz) + 0.03
        if profile.turn_based:
            due = np.array(
                [s.start_s for s in timeline.strokes if times[first] <= s.start_s < times[last - 1]]
            )
        frames = sorted({timeline.at(time_s) for time_s in due})
        ends = last + np.flatnonzero((ended & (times < times[last - 1] + _END_S))[last:])
        if len(ends):  # once it has faded in
            frames.append(int(ends[min(len(ends) - 1, 10 * profile.turn_based + 2)]))
        if len(frames) > _SHORTEST_ROUND:
            rounds.append(frames)
    return rounds


def _keys(timeline: Timeline, kind: type[Gesture], start_s: float, end_s: float) -> Gesture | None:
    strokes = [stroke for stroke in timeline.strokes if stroke.key and stroke.start_s < end_s]
    pressed = tuple(str(s.key) for s in strokes if s.start_s >= start_s)
    if kind is KeyTap:
        return KeyTap(pressed[:1]) if pressed else None
    return Keys((*pressed, *(str(s.key) for s in strokes if s.end_s > (start_s + end_s) / 2)))
