"""How hard the practice game is: random play, the best fixed sequence found, and the script."""

import argparse
import math
import random

import numpy as np

from balloma_agent.rollout.actors import ScriptedActor
from device_env import make
from device_env.env import GameEnv
from device_env.simulator.game.app import PUSH_PER_HEIGHT
from device_env.simulator.game.levels import LEVELS
from device_env.simulator.game.world import World

TICKS_PER_STEP, SWIPE_TICKS, SEQUENCE_STEPS = 12, 6, 110


def play(env: GameEnv, act, episodes: int, first_seed: int) -> tuple[int, list[list[int]]]:
    """Wins by the game's true state, and each episode's actions. `act` is given the step."""
    wins, sequences = 0, []
    for seed in range(first_seed, first_seed + episodes):
        env.reset(seed=seed)
        actions, over = [], False
        while not over:
            actions.append(act(len(actions)))
            over = any(env.step(actions[-1])[2:4])
        wins += env.navigator.device.source.game.screen == "success"
        sequences.append(actions)
    return wins, sequences


def fitness(sequence: np.ndarray, level: int, seeds: range) -> float:
    """The share of starts won, by the physics alone, with a little for diamonds to prompter it."""
    total, push = 0.0, PUSH_PER_HEIGHT * 0.15 / SWIPE_TICKS
    for seed in seeds:
        world = World(LEVELS[level], random.Random(seed))
        for action in sequence.tolist():
            angle = math.tau * (action - 1) / 8
            for tick in range(TICKS_PER_STEP):
                if action and 1 <= tick <= SWIPE_TICKS:
                    world.push(push * math.cos(angle), -push * math.sin(angle))
                world.tick()
            if world.fate:
                break
        total += (world.fate == "success") + 0.02 * world.gathered
    return total / len(seeds)


def best_fixed_sequence(scripted: list[list[int]], level: int, tries: int) -> np.ndarray:
    """Starts from the best of the script's own games, and climbs by small changes."""
    rng, seeds = np.random.default_rng(0), range(5000, 5120)
    padded = [np.array((s + [s[-1]] * SEQUENCE_STEPS)[:SEQUENCE_STEPS]) for s in scripted[:60]]
    score, best = max(((fitness(s, level, seeds), s) for s in padded), key=lambda pair: pair[0])
    for _ in range(tries):
        changed, at = best.copy(), rng.integers(70)
        changed[at : at + rng.integers(1, 4)] = rng.integers(9)
        if rng.random() < 0.3:
            changed = np.insert(best, at, rng.integers(9))[:SEQUENCE_STEPS]
        if (new := fitness(changed, level, seeds)) >= score:
            score, best = new, changed
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--level", type=int, default=1)
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--tries", type=int, default=1500, help="changes tried on the sequence")
    args = parser.parse_args()
    settings = make.EnvSettings(device="virtual", virtual={"level": args.level})
    env, rng = make.open_env(*make.resolve(settings)), random.Random(0)
    script = ScriptedActor(env)

    def report(name: str, act) -> list[list[int]]:
        wins, sequences = play(env, act, args.episodes, first_seed=0)
        print(f"{name}: {wins} of {args.episodes} won on level {args.level}", flush=True)
        return sequences

    scripted = report("script with the true state", lambda _: script.act(None))
    report("random play", lambda _: rng.randrange(9))
    if args.tries:
        fixed = best_fixed_sequence(scripted, args.level, args.tries)
        report(
            "best fixed sequence found", lambda step: int(fixed[step]) if step < len(fixed) else 0
        )


if __name__ == "__main__":
    main()
