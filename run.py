"""Runs balloma-agent from a clone, setting up .venv beside this file the first time.

    python run.py train --seconds 45     any balloma-agent command
    python run.py test                   the tests; further arguments go to pytest
    python run.py --gpu train            the same, with a build of torch that can use a GPU

It uses the standard library alone, so that it runs before anything is installed.
"""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH = "torch==2.13.0"
TORCH_INDEX = "https://download.pytorch.org/whl/"


def pip(*arguments: str, silent: bool = False) -> bool:
    """Its output goes to standard error, which leaves standard output to the command."""
    command = [str(PYTHON), "-m", "pip", "--disable-pip-version-check", "--quiet", *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if done.returncode and not silent:
        print(done.stdout.decode(errors="replace"), file=sys.stderr)
    return done.returncode == 0


def install_torch(gpu: bool) -> None:
    """Where no attempt works, installing the project takes whichever torch pip finds."""
    quick = ("--retries", "1", "--timeout", "15")
    attempts: list[tuple[str, ...]]
    if gpu:
        pip("uninstall", "--yes", "torch", silent=True)
        # Linux's usual build has CUDA, and macOS has only one build.
        attempts = [(TORCH, "--index-url", TORCH_INDEX + "cu130", *quick)] * (os.name == "nt")
    elif sys.platform == "linux":
        # Linux's usual build brings gigabytes of CUDA.
        attempts = [(TORCH + "+cpu",), (TORCH, "--index-url", TORCH_INDEX + "cpu", *quick)]
    else:
        attempts = [(TORCH,)]
    if attempts and not any(pip("install", "--no-deps", *a, silent=True) for a in attempts):
        print("That build of torch was not found; taking the usual one.", file=sys.stderr)


def set_up(testing: bool, gpu: bool) -> None:
    """Each stage leaves a mark when it is done, so an interrupted set-up goes on where it was."""
    project = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()[:12]
    marks = {name: VENV / f"has-{name}" for name in ("pip", "torch", "gpu")}
    marks |= {name: VENV / f"has-{name}-{project}" for name in ("project", "tests")}
    if not (marks["pip"].exists() and PYTHON.exists()):
        print(f"Setting up {VENV}. This takes a few minutes, once.", file=sys.stderr)
        if subprocess.run([sys.executable, "-m", "venv", str(VENV)], check=False).returncode:
            sys.exit("Python could not make an environment. On Debian: apt install python3-venv")
        marks["pip"].touch()
    if not marks["gpu" if gpu else "torch"].exists():
        install_torch(gpu)
        for name in ("project", "tests"):
            marks[name].unlink(missing_ok=True)
        for name in ("torch", "gpu") if gpu else ("torch",):
            marks[name].touch()
    if not marks["tests" if testing else "project"].exists():
        if not pip("install", "--editable", f"{ROOT}[all,dev]" if testing else str(ROOT)):
            sys.exit(
                "The installation failed; pip's words are above. Check the network, and retry."
            )
        for name in ("project", "tests") if testing else ("project",):
            marks[name].touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("balloma-agent needs Python 3.11 or newer. Run this with a newer Python.")
    gpu = "--gpu" in arguments
    arguments = [argument for argument in arguments if argument != "--gpu"]
    testing = arguments[:1] == ["test"]
    set_up(testing, gpu)
    if testing:
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", "--numprocesses=2", *arguments[1:]]
    else:
        command = [str(PYTHON), "-P", "-m", "balloma_agent", *arguments]
    if os.name != "nt":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # the command gets Ctrl-C too, and saves
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
