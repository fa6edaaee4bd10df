"""The quick way through a log gives what the csv module gives, or leaves the log to it."""

import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from balloma_agent.runs import plain_csv, step_rows
from balloma_agent.runs.step_reader import read_steps
from device_env.common.errors import InputError


def cut(text, width):
    columns = (column.words() for column in plain_csv.columns(text, ",", width, range(width)))
    return [
        list(row) for row in zip(*([w[i] for i in of_row] for w, of_row in columns), strict=True)
    ]


@given(st.lists(st.lists(st.text('a1 ,;"é球', max_size=5), min_size=3, max_size=3), min_size=1))
def test_what_we_write_is_plain(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    assert cut(text.getvalue(), 3) == rows


@settings(max_examples=500)
@given(st.lists(st.tuples(*[st.text('a,"""\r\n', max_size=4)] * 2), min_size=1, max_size=2))
def test_other_text_is_cut_alike_or_refused(rows):
    text = "".join(f"{first},{second}\n" for first, second in rows)
    with suppress(plain_csv.Irregular):
        assert cut(text, 2) == list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("empty", ["", '""'])
def test_a_torn_line_that_was_filled_up_is_not_plain(tmp_path, empty):
    log = tmp_path / "log.csv"
    log.write_text(f"episode,step,reward,timestamp,done\n1,0,0,1.5,False\n1,1,0,2,{empty}\n")
    assert read_steps(log).count == 1


@pytest.mark.parametrize("action", ["{}", '"[0.{}, -1]"'])
@pytest.mark.parametrize("odd", ["", "\n", "9,999,1,False,7,,,#NUM!\n"])
def test_a_log_is_read_the_same_wherever_it_stops_being_plain(monkeypatch, tmp_path, action, odd):
    lines = [
        f"{i // 7},{i % 7},{i / -9},{i % 7 == 6},{i}.5,p{i % 2},"
        f"{action.format(i % 5)},{i % 3 or ''}\n"
        for i in range(200)
    ]
    head = "episode,step,reward,done,timestamp,device,action,loss\n"
    (log := tmp_path / "log.csv").write_text("".join([head, *lines[:99], odd, *lines[99:], "28,"]))
    slow = read_steps(log, ["action"])  # its one batch has a torn line
    monkeypatch.setattr(step_rows, "_PLAIN_AT_ONCE", 500)
    quick, rows = read_steps(log, ["action"]), np.arange(slow.count)
    assert (quick.count, quick.notes) == (200 + bool(odd.strip()), slow.notes)
    for name in slow.columns:
        pair = (s.text(name, rows) if name in s.words else s[name] for s in (quick, slow))
        np.testing.assert_array_equal(*pair, strict=True)
    log.write_text("".join([head, *lines[:150], "99,0,,False,7,,,\n", *lines[150:]]))
    with pytest.raises(InputError, match="row 151, has '' under 'reward'"):
        read_steps(log)
