"""What the program tells the user to do next can be done."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

import balloma_agent
from balloma_agent.config.layers import gather
from device_env.common.advice import needs
from device_env.common.errors import InputError
from tests.support import FIXTURES

TINY = ("--device", "virtual", "--steps", 2, "--seconds", 1)


def test_the_next_command_can_be_pasted(run):
    said = run("train", *TINY, "--run-id", "my run").out.rpartition("Next: ")[2]
    words = [word.strip("\"'") for word in shlex.split(said, posix=False)]
    assert words == ["balloma-agent", "play", str(Path("runs/my run")), "--device", "virtual"]


def test_an_extra_is_installed_into_this_python():
    with pytest.raises(InputError) as refusal, needs("onnx", "It"):
        import no_such_package  # noqa: F401
    assert sys.executable in str(refusal.value) and '".[onnx]"' in str(refusal.value)


def test_the_python_way_in_warns_of_a_profile_that_reads_nothing():
    with pytest.warns(UserWarning, match="read as unknown"):
        balloma_agent.make_env(device=f"replay:{FIXTURES / 'recording-v1'}", game="balloma").close()


def test_a_run_resumes_with_demonstrations_that_have_moved(run):
    shutil.copytree(FIXTURES / "recording-v1", "here")
    run("train", *TINY, "--out", "r", "--demos", "here", "--set", "learner.pretrain_updates=1")
    Path("here").rename("there")
    assert "here" in run("train", "--resume", "--out", "r", "--steps", 4, status=2).err
    assert "by step 2" in run("train", "--resume", "--out", "r", "--steps", 4, "--demos=there").out


def test_a_lone_checkpoint_and_a_newer_run_are_refused_by_name(run):
    run("train", *TINY, "--out", "r")
    shutil.copy("r/checkpoints/latest.pt", "lone.pt")
    assert "needs its run's settings" in run("play", "lone.pt", status=2).err
    settings = Path("r/settings.yaml")
    settings.write_text(settings.read_text().replace("version: 2", "version: 3"))
    for kind in ("xlsx", "mp4"):
        assert "format version 3" in run("export", "r", "--format", kind, status=2).err


def test_set_takes_what_a_file_takes():
    settings = gather({}, None, ["level=2", "env_args.g=1e1", "env_args.name=e1"])
    assert settings.virtual.level == 2 and settings.env_args == {"g": 10, "name": "e1"}
    with pytest.raises(InputError, match="another section"):
        gather({}, None, ["cutout_px=2"])


def test_an_empty_folder_does_not_hide_what_the_other_files_show(run):
    Path("empty").mkdir()
    assert run("read", "empty", FIXTURES / "recording-v1", "--json", status=2).json
