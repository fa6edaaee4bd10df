"""The main job on an arcade game: `calibrate`, then `train` in the browser and through adb.

To judge each step by the very frame that it read, the page's true state is drawn as a bar code
along the bottom of every screenshot, below the game and outside what the agent sees. The commands
are the real ones, run with that and with a log of each step added.
"""

import json
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from balloma_agent.commands import cli
from benchmarks.speed.real_time import bench
from benchmarks.web import arcade
from device_env.backends.web.session import WebSession
from device_env.common.frame import Frame
from device_env.env import GameEnv
from device_env.vision.perception import Perception, Snapshot
from tests.support import csv_rows

JUDGED = [sys.executable, "-m", "benchmarks.web.game", "judged"]
STEP_LOG = "judged.jsonl"
BITS, BAR_SHARE = 24, 0.03  # 16 for the score, 1 for play, 7 for the count of ends


def truth_in(snapshot: Snapshot) -> tuple[int, int, int]:
    grey = cv2.cvtColor(snapshot.frame.image, cv2.COLOR_BGR2GRAY)
    cells = np.array_split(grey[round((1 - BAR_SHARE / 2) * len(grey))], BITS)
    code = sum(int(np.median(cell) > 150) << bit for bit, cell in enumerate(cells))
    return code >> 8, code >> 7 & 1, code & 127


def judged() -> None:
    """Runs the command line that follows."""
    screenshot, advance, see = WebSession.screenshot, GameEnv.advance, Perception.see
    seen: list[Snapshot] = []

    def stamped(session: WebSession) -> np.ndarray:
        image = screenshot(session)
        score, playing, ends = session.evaluate(arcade.TRUTH)
        code = score % 2**16 << 8 | playing << 7 | ends % 128
        bar = image[-round(BAR_SHARE * len(image)) :]
        for bit, cell in enumerate(np.array_split(bar, BITS, axis=1)):
            cell[:] = 230 if code >> bit & 1 else 70
        return image

    def noted(perception: Perception, frame: Frame) -> Snapshot:
        seen.append(see(perception, frame))
        return seen[-1]

    def logged(env: GameEnv, action: object) -> tuple:
        """A step that cannot read its frame waits for another, so its first one is judged."""
        seen.clear()
        result = advance(env, action)
        first = seen[0] if seen else env.snapshot
        (score, playing, _), (_, goes_on, ends) = truth_in(first), truth_in(env.snapshot)
        step = {"read": first.reading.values.get("score"), "score": score, "playing": playing}
        step |= {"outcome": result[4].outcome, "over": not goes_on, "ends": ends}
        with Path(STEP_LOG).open("a") as log:
            print(json.dumps(step), file=log)
        return result

    WebSession.screenshot, GameEnv.advance, Perception.see = stamped, logged, noted
    del sys.argv[1]
    cli.main()


def train(name: str, device: str, episodes: int, scratch: Path) -> None:
    (log := scratch / STEP_LOG).unlink(missing_ok=True)
    command = [*JUDGED, "train", "--device", device, "--game", "arcade", "--seconds", "45"]
    command += ["--episodes", str(episodes), "--seed", "0", "--out", name]
    env = arcade.environment()
    subprocess.run(command, check=True, cwd=scratch, env=env, stdout=subprocess.DEVNULL)
    steps = [json.loads(line) for line in log.read_text().splitlines()]
    in_play = [step for step in steps if step["playing"]]
    right = sum(step["read"] == step["score"] for step in in_play)
    unread = sum(step["read"] is None for step in in_play)
    last = [step for step in steps if step["outcome"]]
    outcomes = [step["outcome"] for step in last]
    noticed = sum(step["outcome"] == "fail" and step["over"] for step in last)
    # An end that is missed, or comes between two episodes, shows in the page's own count.
    ends = steps[-1]["ends"] - steps[0]["ends"]
    logged = {row["episode"] for row in csv_rows(scratch / name / "steps.csv")}
    print(f"{name}: {len(logged)} episodes in steps.csv; {len(last)} played, with evaluations")
    print(
        f"  score read right in {right} of {len(in_play)} steps of play "
        f"({right / len(in_play):.2%}); {unread} unread, {len(in_play) - right - unread} wrong"
    )
    print(f"  interrupted: {outcomes.count('interrupted')}; out of time: {outcomes.count('time')}")
    print(
        f"  ends: the page had {ends}, {noticed} were noticed, "
        f"{outcomes.count('fail') - noticed} were invented"
    )


def train_through_adb(page: str, episodes: int, scratch: Path) -> None:
    command = [*JUDGED, "phone", "--port", "0", "--app", f"web:{page}", "--seed", "0"]
    options = {"stdout": subprocess.PIPE, "text": True, "env": arcade.environment()}
    with bench() as (client, _), subprocess.Popen(command, **options) as phone:
        try:
            serial = re.search(r"adb connect (\S+)", phone.stdout.readline())[1]
            client.connect(serial)
            client.wait_for(serial)
            train("adb", serial, episodes, scratch)
        finally:
            phone.send_signal(signal.SIGTERM)


def main() -> None:
    parser = arcade.arguments(__doc__)
    parser.add_argument("--episodes", type=int, default=30)
    parser.add_argument("--adb-episodes", type=int, default=10)
    parser.add_argument("--keep", type=Path, help="a new folder for the profile and the runs")
    given = parser.parse_args()
    page = arcade.address(given)
    with tempfile.TemporaryDirectory() as temporary:
        (scratch := (given.keep or Path(temporary)).resolve()).mkdir(exist_ok=True)
        if not (scratch / "templates").is_dir():
            arcade.make_profile(page, scratch)
        if given.episodes:
            train("browser", f"web:{page}", given.episodes, scratch)
        if given.adb_episodes:
            train_through_adb(page, given.adb_episodes, scratch)


if __name__ == "__main__":
    judged() if sys.argv[1:2] == ["judged"] else main()
