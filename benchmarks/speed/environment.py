"""Steps a second of the fast-forwarded environment under random play, resets included.

The baseline is the virtual phone drawing frames and doing nothing else.
"""

import time

import gymnasium

STEPS = 5000


def main() -> None:
    env = gymnasium.make("balloma_agent:BallomaAgent-v0", device="virtual")
    env.reset(seed=0)
    env.action_space.seed(0)
    started = time.perf_counter()
    for _ in range(STEPS):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
    print(f"environment: {STEPS / (time.perf_counter() - started):.0f} steps/s")
    env.reset(seed=0)
    source = env.unwrapped.navigator.device.source
    started = time.perf_counter()
    for _ in range(STEPS):
        source.grab()
    print(f"drawing alone: {STEPS / (time.perf_counter() - started):.0f} frames/s")


if __name__ == "__main__":
    main()
