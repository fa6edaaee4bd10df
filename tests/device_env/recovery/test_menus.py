"""The way back to play."""

from tests.support import finish_episode, virtual_env

DOWN = 3


def test_a_game_that_ignores_a_prompt_tap_is_given_time_from_then_on(monkeypatch):
    env, game = virtual_env()
    clock, touch, taps, deaf_until_s = env.navigator.device.clock, game.touch, [], 0.0

    def slow_to_hear(phase, *rest):
        if game.screen == "fail" and phase == "down":
            taps[-1] += 1
        if clock.now() >= deaf_until_s:
            touch(phase, *rest)

    monkeypatch.setattr(game, "touch", slow_to_hear)
    env.reset(seed=0)
    for _ in range(3):
        assert finish_episode(env, lambda: DOWN)[-1][3]["outcome"] == "fail"
        deaf_until_s = clock.now() + 0.4
        taps.append(0)
        env.reset()
    assert taps == [2, 1, 1]
