import numpy as np
import pytest

from ramanlive import InputError, read
from ramanlive.formats._text import lines


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_longer_than_a_block_are_read_whole_up_to_the_limit(tmp_path, monkeypatch, ending):
    table = np.arange(300).reshape(3, 100) + 400
    rows = [
        f"{name}," + ",".join(map(str, row)) for name, row in zip(("label", "a", "b"), table, strict=True)
    ]
    (path := tmp_path / "wide.csv").write_bytes(ending.join(rows).encode())
    for size in (len(rows[0]) + 1, 64, 7):
        monkeypatch.setattr(lines, "BATCH_CHARS", size)
        np.testing.assert_array_equal(read(path).intensity, table[1:])
    monkeypatch.setattr(lines, "MAX_LINE_CHARS", 100)
    with pytest.raises(InputError, match="a line has over 100 characters"):
        read(path)
