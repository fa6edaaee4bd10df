"""Trains on two Ray nodes, through the loss and return of a phone and of a node.

    sudo python -m benchmarks.shelf.cluster

It needs Linux and iproute2. Each node is a network namespace, with its own adb server, phones and
working folder. The second one's link is cut and its Ray killed, and then it is started again.
"""

import contextlib
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from tests.support import ADB_ALONE, RAY_ALONE, ROOT, csv_rows, eventually

PROGRAM, RAY = [sys.executable, "-m", "balloma_agent"], str(Path(sys.executable).with_name("ray"))
HEAD = "10.77.0.1:6379"


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


def kill(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for one in [*psutil.Process(process.pid).children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                one.kill()
    process.wait()


class Node:
    def __init__(self, number, token, stack):
        self.name, self.host = f"balloma-{os.getpid()}-{number}", f"10.77.0.{number}"
        self.home, self._stack = Path(stack.enter_context(tempfile.TemporaryDirectory())), stack
        (self.home / "server").write_text("The virtual phone plays the scrcpy server itself.")
        self._env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)} | ADB_ALONE | RAY_ALONE
        self._env |= {"HOME": str(self.home), "RAY_AUTH_TOKEN": token}
        self._env |= {"SCRCPY_SERVER_PATH": str(self.home / "server")}
        ip(f"netns add {self.name}")
        stack.callback(ip, f"netns del {self.name}")
        ip(f"-n {self.name} link set lo up")
        self.start("adb", "server", "nodaemon")

    def start(self, *command, out=subprocess.DEVNULL):
        command = ["ip", "netns", "exec", self.name, *map(str, command)]
        process = subprocess.Popen(
            command, env=self._env, cwd=self.home, stdout=out, stderr=out, text=True
        )
        self._stack.callback(kill, process)
        return process

    def plug_in(self, port, size):
        phone = self.start(*PROGRAM, "phone", "--port", port, "--size", size, out=subprocess.PIPE)
        phone.stdout.readline()
        self.start("adb", "connect", f"127.0.0.1:{port}").wait()
        return phone

    def start_ray(self, *words):
        common = f"--block --node-ip-address {self.host} --object-store-memory 200000000"
        ray = self.start(RAY, "start", *common.split(), *words, out=subprocess.PIPE)
        assert any("runtime started" in line for line in ray.stdout), "Ray did not start"
        return ray


def main():
    with contextlib.ExitStack() as stack:
        token = secrets.token_hex(32)
        head, other = Node(1, token, stack), Node(2, token, stack)
        ip(f"link add wire netns {head.name} type veth peer name wire netns {other.name}")
        for node in (head, other):
            ip(f"-n {node.name} addr add {node.host}/24 dev wire")
            ip(f"-n {node.name} link set wire up")
        head.start_ray("--head", "--include-dashboard=false", f"--temp-dir={head.home}/ray")
        ray = other.start_ray("--address", HEAD)
        head.plug_in(5600, "1560x720")
        other.plug_in(5600, "1280x720")
        phone = other.plug_in(5602, "1024x768")
        home, far, loose = (
            f"127.0.0.1:5600@{head.host}",
            *(f"127.0.0.1:{port}@{other.host}" for port in (5600, 5602)),
        )
        train = head.start(*PROGRAM, "train", "--cluster", HEAD, "--out", "run", out=None)
        log = head.home / "run/steps.csv"

        def plays(what, *devices):
            """Waits for 40 steps that each of them makes from now on."""
            since = time.time()

            def enough():
                assert train.poll() is None, "the run has ended"
                time.sleep(0.5)
                rows = csv_rows(log) if log.exists() else []
                new = Counter(r["device"] for r in rows if float(r["timestamp"] or 0) > since)
                return min(new[device] for device in devices) >= 40

            eventually(enough, 300)
            print(f"* {what}: 40 steps on each of {len(devices)}, in {time.time() - since:.0f} s")

        plays("Started", home, far, loose)
        kill(phone)
        plays("A phone is lost", home, far)
        other.plug_in(5602, "1024x768")
        plays("It is back", home, far, loose)
        ip(f"-n {other.name} link set wire down")
        kill(ray)
        plays("The node is lost", home)
        eventually(
            lambda: any(e["kind"] == "left" for e in csv_rows(log.with_name("events.csv"))), 300
        )
        plays("The run has noticed", home)
        ip(f"-n {other.name} link set wire up")
        other.start_ray("--address", HEAD)
        plays("It is back", home, far, loose)
        train.terminate()
        assert train.wait(60) == 130
        rows = csv_rows(log)
        assert len({(row["episode"], row["step"]) for row in rows}) == len(rows)
        print(f"* Steps: {dict(Counter(row['device'] for row in rows))}")
        print(f"* Rows with a loss: {sum(bool(row['loss']) for row in rows)}")


if __name__ == "__main__":
    main()
