"""A game whose clock runs slow is alive, and one that stops is still noticed."""

import itertools

import pytest

from tests.support import virtual_env


def slowed(stands_s, **settings):
    """The game moves on by a tenth of a second after each of those stands."""
    env, game = virtual_env(seconds=60, **settings)
    tick, clock, stands_s = game.tick, env.navigator.device.clock, itertools.cycle(stands_s)
    due_s, events = [0], []

    def slow_tick():
        if clock.now() >= due_s[0]:
            due_s[0] = clock.now() + next(stands_s)
            for _ in range(6):
                tick()

    game.tick, env.recovery.on_event = slow_tick, lambda event: events.append(event.kind)
    env.reset()
    return env, game, events


@pytest.mark.parametrize(
    ("stands_s", "care"),
    [([0.7], {}), ([5], {}), ([1.2, 0.2, 0.2, 0.9, 0.4], {}), ([16], {"timer_stands_s": 17})],
)
def test_a_slow_clock_is_no_fault_until_it_stops(stands_s, care):
    env, game, events = slowed(stands_s, care=care)
    infos = [env.step(0)[4] for _ in range(200)]
    assert events == [] and not any(info["broken"] for info in infos)
    game.tick = lambda: None
    steps = next(count for count in range(200) if env.step(0)[3])
    assert events == ["frozen"] and steps / 5 < 1.5 * max(stands_s) + 4


def test_a_clock_that_slows_down_later_is_learned():
    env, _, events = slowed([0.1] * 40 + [5] * 40)
    for _ in range(300):
        if env.step(0)[3]:
            env.reset()
        if env.navigator.device.clock.now() < 40:
            early = len(events)
    assert 0 < early == len(events)
