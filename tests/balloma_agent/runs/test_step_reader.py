"""A log reads as the csv module reads it, wherever its blocks end."""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from balloma_agent.runs import step_rows
from balloma_agent.runs.step_reader import read_steps
from device_env.common.errors import InputError


@given(st.lists(st.text('a1 ,;"\r\né球', max_size=5), min_size=1), st.integers(1, 200))
def test_what_the_csv_module_writes_is_read_back(devices, block):
    with tempfile.TemporaryDirectory() as folder:
        with (log := Path(folder, "log.csv")).open("w", encoding="utf-8", newline="") as file:
            rows = [(1, step, 0, False, 1.5, device) for step, device in enumerate(devices)]
            csv.writer(file).writerows([(*step_rows.NEEDED, "device"), *rows])
        with patch.object(step_rows, "_BLOCK_CHARACTERS", block):
            steps = read_steps(log)
    assert steps.text("device", np.arange(steps.count)).tolist() == [*map(str.strip, devices)]


def test_pyarrow_is_not_loaded_without_a_log(tmp_path):
    words = ["train", "--agent", "random", "--device", "virtual", "--steps", "5", "--out"]
    program = [sys.executable, "-X", "importtime", "-m", "balloma_agent"]
    done = subprocess.run([*program, *words, tmp_path / "r"], capture_output=True, check=True)
    assert b"numpy" in done.stderr and b"pyarrow" not in done.stderr


@pytest.mark.parametrize("empty", ["", '""'])
def test_a_torn_line_that_was_filled_up_is_left_out(tmp_path, empty):
    log = tmp_path / "log.csv"
    log.write_text(f"episode,step,reward,timestamp,done\n1,0,0,1.5,False\n1,1,0,2,{empty}\n")
    assert read_steps(log).count == 1


@pytest.mark.parametrize("action", ["{}", '"[0.{}, -1]"'])
@pytest.mark.parametrize("odd", ["", "\n", "9,999,1,False,7,,,#NUM!\n"])
def test_a_log_is_read_the_same_wherever_it_needs_mending(monkeypatch, tmp_path, action, odd):
    lines = [
        f"{i // 7},{i % 7},{i / -9},{i % 7 == 6},{i}.5,p{i % 2},"
        f"{action.format(i % 5)},{i % 3 or ''}\n"
        for i in range(200)
    ]
    head = "episode,step,reward,done,timestamp,device,action,loss\n"
    (log := tmp_path / "log.csv").write_text("".join([head, *lines[:99], odd, *lines[99:], "28,"]))
    slow = read_steps(log, ["action"])  # its one batch has a torn line
    monkeypatch.setattr(step_rows, "_BLOCK_CHARACTERS", 500)
    quick, rows = read_steps(log, ["action"]), np.arange(slow.count)
    assert (quick.count, quick.notes) == (200 + bool(odd.strip()), slow.notes)
    for name in slow.columns:
        pair = (s.text(name, rows) if name in s.words else s[name] for s in (quick, slow))
        np.testing.assert_array_equal(*pair, strict=True)
    log.write_text("".join([head, *lines[:150], "99,0,,False,7,,,\n", *lines[150:]]))
    with pytest.raises(InputError, match="row 151, has '' under 'reward'"):
        read_steps(log)
