"""Small CSV files, as spreadsheets save them."""

import pytest

from device_env.common import tables


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_table_under_a_title(tmp_path, delimiter, encoding):
    text = 'Shots, May\n\nFile~screen~"a,\nb"\n€.png~ playing~3\n~~\nb.png~fail\n'
    (path := tmp_path / "t.csv").write_bytes(text.replace("~", delimiter).encode(encoding))
    assert tables.read_table(path, {"file", "screen"}) == (
        ["File", "screen", "a,\nb"],
        [(5, ["€.png", "playing", "3"]), (7, ["b.png", "fail"])],
    )


def test_a_comma_in_a_name_is_not_taken_for_the_delimiter(tmp_path):
    (path := tmp_path / "t.csv").write_text("file;screen;notes, if any\n")
    assert tables.read_table(path, {"file", "screen"}) == (["file", "screen", "notes, if any"], [])
