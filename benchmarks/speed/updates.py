"""Updates a second on one thread, beside Stable-Baselines3, and the memory of a full replay buffer.

"plain" is our DQN with the network, batch and loss that Stable-Baselines3 is given: one value for
each action, the Huber loss, one-step returns and uniform sampling. Our presets do more in an
update. All take turns, so that a change in the processor's speed meets them alike.
"""

import time
from functools import partial

import gymnasium
import numpy as np
import psutil
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from agents.core import Task, Transition
from agents.nn.networks import tune_process
from agents.registry import AGENTS

OURS, USUAL = (12, 48, 48), (4, 84, 84)
ACTIONS = {"dqn": gymnasium.spaces.Discrete(9), "ddpg": gymnasium.spaces.Box(-1, 1, (3,))}
PLAIN = {"preset": "textbook", "shift_px": 2}


class Noise(gymnasium.Env):
    def __init__(self, name, shape):
        self.action_space = ACTIONS[name]
        self.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)

    def reset(self, **_):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


class SmallNetwork(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 256)
        self.layers = nn.Sequential(
            nn.Conv2d(OURS[0], 16, 4, 4), nn.ReLU(), nn.Conv2d(16, 32, 3, 2), nn.ReLU(),
            nn.Flatten(), nn.Linear(800, 256), nn.LayerNorm(256), nn.ReLU(),
        )  # fmt: skip

    def forward(self, observations):
        return self.layers(observations[..., 2:-2, 2:-2])  # ours sees 44x44 too


def per_second(updates, rounds=8, seconds=0.5):
    speeds = {name: [] for name in updates}
    for _ in range(rounds):
        for name, update in updates.items():
            update()
            count, started = 0, time.perf_counter()
            while (spent := time.perf_counter() - started) < seconds:
                update()
                count += 1
            speeds[name].append(count / spent)
    return {name: np.median(each) for name, each in speeds.items()}


def ours(name, steps=3000, **settings):
    env, kind = Noise(name, OURS), AGENTS[name]
    task = Task(env.observation_space, env.action_space, frames=3, stripes=3)
    agent = kind.build(task, kind.settings_class()(**settings), 0, torch.device("cpu"))
    picture, action = env.reset()[0], env.action_space.sample()
    for step in range(steps):
        agent.observe(Transition(picture, action, 0.0, picture, False, step % 60 == 0))
    return agent


def update(agent):
    agent._updates_owed = 1  # or it would make only those that its steps have earned
    assert agent.learn(most=1)


def theirs(name, shape, **settings):
    algorithm = {"dqn": sb3.DQN, "ddpg": sb3.DDPG}[name]
    model = algorithm(
        "CnnPolicy",
        Noise(name, shape),
        buffer_size=500,
        learning_starts=500,
        device="cpu",
        **settings,
    )
    model.learn(400)
    model.set_logger(Logger(None, []))
    return partial(model.train, 1, model.batch_size)


def stored_gb(steps):
    """This comes first, before there is freed memory to use again."""
    ours("dqn", 1)
    before = psutil.Process().memory_info().rss
    agent = ours("dqn", steps)
    assert len(agent.replay) == steps
    return (psutil.Process().memory_info().rss - before) / 1e9


def main():
    tune_process()
    print(f"100,000 stored steps: {stored_gb(100_000):.2f} GB")
    rows = {
        "dqn": {"plain": PLAIN} | {key: {"preset": key} for key in ("compact", "goal", "default")},
        "ddpg": {"default": {}},
    }
    for name, settings in rows.items():
        small = {"features_extractor_class": SmallNetwork, "net_arch": []}
        if name == "ddpg":
            small |= {"share_features_extractor": True, "net_arch": [128]}
        peer = "theirs, with our network and batch"
        updates = {f"ours, {k}": partial(update, ours(name, **s)) for k, s in settings.items()}
        updates[peer] = theirs(name, OURS, batch_size=32, policy_kwargs=small)
        updates["theirs, by default, on 4x84x84"] = theirs(name, USUAL)
        speeds = per_second(updates)
        for row, speed in speeds.items():
            print(f"{name}, {row}: {speed:.1f} updates/s, {speed / speeds[peer]:.2f} times")


if __name__ == "__main__":
    main()
