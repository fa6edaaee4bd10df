import gymnasium
import numpy as np
import pytest
import stable_baselines3
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_for_sb3

from device_env.common.errors import DeviceError
from device_env.observation import ObservationSettings, Observer
from tests.support import finish_episode, virtual_env

ID = "balloma_agent:BallomaAgent-v0"
DOWN = 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"continuous": True},
        {"actions": "tilt"},
        {"actions": "original", "observation": "original"},
    ],
)
def test_both_checkers_pass(settings):
    env = gymnasium.make(ID, device="virtual", game="practice", **settings)
    check_env(env.unwrapped)
    check_for_sb3(env)
    assert env.reset()[0] in env.observation_space


@pytest.mark.parametrize("continuous", [False, True])
def test_ppo_runs_on_it_unchanged(continuous):
    env = gymnasium.make(ID, device="virtual", seconds=3, continuous=continuous)
    model = stable_baselines3.PPO(
        "CnnPolicy", env, n_steps=32, batch_size=32, n_epochs=1, device="cpu"
    )
    assert model.learn(64).num_timesteps == 64
    assert len(model.ep_info_buffer) >= 4


def test_running_out_of_time_truncates():
    env, _ = virtual_env(seconds=45)
    env.reset(seed=0)
    steps = finish_episode(env, lambda: 0)
    assert (len(steps), *steps[-1][1:3], steps[-1][3]["outcome"]) == (225, False, True, "time")
    assert sum(step[0] for step in steps) == pytest.approx(-0.525)


def test_a_fall_terminates():
    env, game = virtual_env()
    env.reset(seed=0)
    reward, terminated, truncated, info = finish_episode(env, lambda: DOWN)[-1]
    assert (terminated, truncated, info["outcome"], game.screen) == (True, False, "fail", "fail")
    assert reward == pytest.approx(-0.6 - 0.7 * 0.2 / 60)


@pytest.mark.parametrize("screen", ["playing", "pause", "fail", "success"])
@pytest.mark.parametrize("delay_ms", [0, 800])
def test_reset_leads_from_any_screen_to_a_new_game(screen, delay_ms):
    phone = {"cutout_px": 53, "touch_delay_ms": delay_ms, "capture_delay_ms": delay_ms}
    env, game = virtual_env(virtual=phone)
    env.reset(seed=0)
    env.step(0)
    game.screen, old = screen, game.world
    _, info = env.reset()
    assert game.world is not old
    assert (info["screen"], game.screen, game.level) == ("playing", "playing", 1)


def test_reset_taps_again_until_a_disabled_button_works():
    env, game = virtual_env()
    env.reset(seed=0)
    finish_episode(env, lambda: DOWN)
    clock, touch = env.navigator.device.clock, game.touch
    enabled_s = clock.now() + 4
    game.touch = lambda *event: clock.now() > enabled_s and touch(*event)
    assert env.reset()[1]["values"]["time"] < 0.5
    assert clock.now() > enabled_s


def test_an_unknown_screen_is_never_touched():
    env, game = virtual_env()
    env.reset(seed=0)
    game.draw = lambda width, height: np.full((height, width, 3), 200, np.uint8)
    _, _, terminated, truncated, info = env.step(0)
    assert (terminated, truncated, info["outcome"]) == (False, True, "interrupted")
    env.step(1)
    with pytest.raises(DeviceError, match="no known screen"):
        env.reset()
    assert not env.navigator.device.source.phone.touches
    assert (env.navigator.game.local / "last-unexpected-screen.png").is_file()


def test_a_seed_fixes_the_episode():
    def pictures(env, seed):
        return np.stack([env.reset(seed=seed)[0], *(env.step(a % 9)[0] for a in range(8))])

    (used, _), (fresh, _) = virtual_env(), virtual_env()
    other = pictures(used, 4)
    assert np.array_equal(pictures(used, 5), pictures(fresh, 5))
    assert not np.array_equal(other, pictures(fresh, 5))


def test_observations_stack_oldest_first():
    env, _ = virtual_env(observation="original")
    first, second = env.reset(seed=0)[0], env.step(1)[0]
    assert first.shape == (3, 84, 296)
    assert np.array_equal(second[:2], first[1:])
    assert not np.array_equal(second[2], first[2])


@pytest.mark.parametrize(
    ("actions", "right", "down"),
    [("swipe", 1, 3), ("tilt", 1, 3), ("tap", 6, 8), ("joystick", 1, 3)],
)
def test_each_control_moves_the_ball_its_way(actions, right, down):
    env, game = virtual_env(actions=actions)
    for action, expected in ((right, (1, 0)), (down, (0, -1))):
        env.reset(seed=0)
        env.step(action)
        velocity = np.array([game.world.vx, game.world.vy])
        assert velocity / np.linalg.norm(velocity) == pytest.approx(expected, abs=0.02)


def test_a_slow_phone_makes_fewer_steps_in_the_same_time():
    env, _ = virtual_env(seconds=6, virtual={"capture_delay_ms": 500})
    env.reset(seed=0)
    assert len(finish_episode(env, lambda: 0)) == 12


def test_reset_waits_out_the_old_games_hud():
    env, game = virtual_env()
    env.reset(seed=0)
    env.step(0)
    old, clock, draw = game.world, env.navigator.device.clock, game.draw
    old.remaining, reloaded_s = old.remaining[5:], clock.now() + 1

    def draw_late(width, height):
        world, game.world = game.world, old if clock.now() < reloaded_s else game.world
        image, game.world = draw(width, height), world
        return image

    game.draw = draw_late
    assert env.reset()[1]["known"]["diamonds"] == 0


def test_the_observation_carries_the_recent_actions():
    env, _ = virtual_env()
    env.reset(seed=0)
    stripes = [env.step(action)[0] for action in (1, 0, DOWN)][-1][3::4, 0, ::16]
    assert stripes.tolist() == [[255, 128, 255], [128, 128, 128], [128, 255, 255]]


def test_steps_keep_their_schedule_and_log_lateness():
    env, _ = virtual_env(rate=10)
    env.reset(seed=0)
    clock, infos = env.navigator.device.clock, []
    for thinking_s in (0, 0.03, 0, 0.25, 0):
        clock.wait_until(clock.now() + thinking_s)
        infos.append(env.step(0)[4])
    assert [info["timing"]["late_ms"] for info in infos] == [0, 30, 0, 250, 0]
    assert [info["elapsed_s"] for info in infos] == [0.1, 0.2, 0.3, 0.55, 0.65]


def test_a_long_swipe_does_not_stretch_the_step():
    env, _ = virtual_env(actions="original")
    env.reset(seed=0)
    infos = [env.step(270)[4] for _ in range(4)]
    assert [bool(info["gesture"]) for info in infos] == [True, False, False, True]
    assert infos[-1]["elapsed_s"] == 0.8


def test_a_hidden_area_is_black_in_the_observation():
    left_half = {"anchor": "top-left", "edges": [0, 0, 0.5, 1], "stretch": True}
    view = ObservationSettings(
        box={"anchor": "centre", "edges": [-0.5, -0.5, 0.5, 0.5]}, hide=[left_half]
    )
    area = np.full((100, 200, 3), 200, np.uint8)
    picture = Observer(view).first(area)[:3]
    assert (picture[..., :24] == 0).all()
    assert (picture[..., 24:] == 200).all()
    assert (area == 200).all()
