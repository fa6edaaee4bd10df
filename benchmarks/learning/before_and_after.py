"""Draws the README's animation: an untrained agent beside a run's best weights, from one start.

python -m benchmarks.learning.before_and_after RUN
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.resolve import resolve_game
from balloma_agent.rollout.build import build_agent
from balloma_agent.rollout.game_session import GameSession
from balloma_agent.runs.checkpoints import load_weights
from balloma_agent.runs.folder import RunFolder
from tests.support import ROOT

SIZE, SEED, HELD = (312, 144), 3, 3


def frames(session, actor, most=None):
    """Of one episode, or of as many as fill `most` frames."""
    env, shown, seed = session.env, [], SEED
    while not shown or len(shown) < (most or 0):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, _, terminated, truncated, _ = env.step(actor.act(observation))
            over = terminated or truncated
            picture = cv2.resize(env.snapshot.area, SIZE, interpolation=cv2.INTER_AREA)
            shown += [picture] * (HELD if over else 1)
        seed += 1
    return shown[:most]


def captioned(picture, caption):
    picture, font = np.pad(picture, ((22, 0), (1, 1), (0, 0))), cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(picture, caption, (6, 16), font, 0.5, (255, 255, 255), 1, cv2.LINE_AA)


def save_side_by_side(sides, rate_hz, path):
    """`sides` has frames by caption. The animation is as long as the shortest."""
    first, *rest = (
        Image.fromarray(np.hstack([*map(captioned, row, sides)])[..., ::-1])
        for row in zip(*sides.values(), strict=False)
    )
    first.save(path, save_all=True, append_images=rest, duration=1000 / rate_hz, loop=0, quality=55)


def main():
    run, terminal = RunFolder(Path(sys.argv[1])), Terminal()
    with GameSession(*resolve_game(run.settings(), terminal), terminal) as session:
        trained, untrained = (build_agent(session.task, session.settings) for _ in range(2))
        _, steps = load_weights(trained, run.path)
        after = frames(session, trained.actor(explore=False))
        before = frames(session, untrained.actor(explore=True), len(after))
    sides = {"Before": before, f"After {steps:,} steps": after}
    save_side_by_side(sides, session.env.rate_hz, ROOT / "docs/images/before-and-after.webp")


if __name__ == "__main__":
    main()
