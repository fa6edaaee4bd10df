"""The practice game is winnable, and only by looking. docs/figures.md has the figures."""

import random

import numpy as np
import pytest

from balloma_agent.rollout.actors import ScriptedActor
from device_env.simulator.game.app import PracticeGame
from device_env.simulator.game.levels import LEVELS
from tests.support import finish_episode, virtual_env


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("continuous", [False, True])
def test_the_script_wins_every_level(level, continuous):
    env, game = virtual_env(virtual={"level": level}, continuous=continuous)
    script = ScriptedActor(env)
    env.reset(seed=level)
    steps = finish_episode(env, lambda: script.act(None))
    assert steps[-1][3]["outcome"] == game.screen == "success"
    assert steps[-1][3]["known"]["diamonds"] == game.world.gathered >= 6


def test_a_winning_sequence_fails_from_other_starts():
    env, game = virtual_env()
    script, wins = ScriptedActor(env), 0
    env.reset(seed=0)
    actions = [step[3]["action"] for step in finish_episode(env, lambda: script.act(None))]
    for seed in range(1, 21):
        env.reset(seed=seed)
        for action in actions:
            if env.step(action)[2]:
                break
        wins += game.screen == "success"
    assert wins <= 4


def test_the_ball_has_inertia_and_the_lava_moves():
    game = PracticeGame(seed=random.Random(0).randrange(100))
    still = game.draw(416, 192)
    for _ in range(30):
        game.tick()
    assert np.abs(game.draw(416, 192)[:, -40:].astype(int) - still[:, -40:]).mean() > 3
    start = game.world.x
    game.world.push(0.9, 0)
    for _ in range(30):
        game.tick()
    assert game.world.x - start > 0.3
    assert 0.4 < game.world.vx < 0.6
