import os
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from unittest.mock import Mock, patch

import pytest
from wire_rig import eventually

from ramanlive.acquisition import open_spectrometer
from ramanlive.acquisition.interfaces import Inbox
from ramanlive.errors import DeviceError

TEXT = "".join(f"{600 + point}\t{1000 + point % 7}\n" for point in range(200))


@contextmanager
def watching(folder, known=(), options="settle_s=0.02"):
    inbox, cancel, arrived = open_spectrometer(f"folder:{folder}?{options}"), threading.Event(), []
    assert isinstance(inbox, Inbox)
    inbox.connect()

    def collect():
        for arrival in inbox.arrivals(lambda *version: version in known, cancel):
            arrived.append(arrival)

    with ThreadPoolExecutor() as other:
        watch = other.submit(collect)
        try:
            yield arrived
        finally:
            cancel.set()
    watch.result()


def test_each_file_arrives_once_old_ones_first_also_across_restarts(tmp_path):
    (tmp_path / "slide 2").mkdir()
    for age, name in enumerate(["a.txt", "slide 2/b.txt"]):
        (tmp_path / name).write_text(TEXT)
        os.utime(tmp_path / name, (1000 - age, 1000 - age))
    with watching(tmp_path) as first:
        eventually(lambda: len(first) == 2)
        (tmp_path / "c.txt").write_text(TEXT)
        eventually(lambda: len(first) == 3)
    assert [arrival.name for arrival in first] == ["slide 2/b.txt", "a.txt", "c.txt"]
    assert first[0].spectra[0].intensity.shape == (1, 200)

    (tmp_path / "a.txt").touch()
    (tmp_path / "c.txt").write_text(TEXT + "900\t5\n")
    with watching(tmp_path, {(each.name, each.sha256) for each in first}) as second:
        eventually(lambda: second)
    assert [(arrival.name, arrival.spectra[0].axis.size) for arrival in second] == [("c.txt", 201)]


def test_a_file_that_is_still_growing_is_left_alone(tmp_path):
    parts = [partial((tmp_path / "a.txt").write_text, TEXT[:end]) for end in (301, 602, 903, None)]
    # The second pause outlasts settle_s, but the text stops in the middle of a line.
    arrived = polls(tmp_path, parts[0], 0.5, parts[1], 1.5, 1, parts[2], 0.5, parts[3], 1.5)
    assert [arrival.spectra[0].axis.size for arrival in arrived] == [200]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not tell who writes to a file")
def test_a_file_that_its_writer_holds_open_is_left_alone(tmp_path):
    with (tmp_path / "a.txt").open("w") as file:
        print(TEXT, end="", file=file, flush=True)
        arrived = polls(tmp_path, 4, 4, partial(file.write, "900\t5\n"), file.close, 1.5)
    assert [arrival.spectra[0].axis.size for arrival in arrived] == [201]


def test_an_unreadable_file_arrives_as_an_error_and_holds_up_no_other(tmp_path):
    (tmp_path / "a.wdf").write_bytes(b"WDF1" + bytes(50))
    (tmp_path / "b.txt").write_text(TEXT)
    with watching(tmp_path) as arrived:
        eventually(lambda: len(arrived) == 2)
    outcomes = {arrival.name: arrival.error for arrival in arrived}
    assert outcomes["b.txt"] is None
    assert "a.wdf" in outcomes["a.wdf"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8_arrives_as_text(tmp_path):
    (tmp_path / os.fsdecode(b"5\xb5m.txt")).write_text(TEXT)
    with watching(tmp_path) as arrived:
        eventually(lambda: arrived)
    assert arrived[0].error is None
    assert arrived[0].name.encode().endswith(b"m.txt")


def test_a_pattern_chooses_among_exports_of_one_measurement(tmp_path):
    for name in ("a.csv", "b.TXT"):
        (tmp_path / name).write_text(TEXT)
    with watching(tmp_path, options="settle_s=0.02&pattern=*.txt&laser_nm=532") as arrived:
        eventually(lambda: len(arrived) == 2)
    skipped, taken = sorted(arrived, key=lambda arrival: arrival.name)
    assert (skipped.is_skipped, "*.txt" in skipped.error, taken.spectra[0].laser_nm) == (True, True, 532)


def polls(folder, *changes):
    """What arrives when each change is followed by one look. Time passes only by a number, in settle_s."""
    inbox, steps = open_spectrometer(f"folder:{folder}?settle_s=1"), iter(changes)
    clock = Mock(time=time.time, **{"monotonic.return_value": 0})

    class Pause(threading.Event):
        def wait(self, timeout=None):
            if callable(step := next(steps, self.set)):
                step()
            else:
                clock.monotonic.return_value += step

    with patch("ramanlive.acquisition.drivers.folder.time", clock):
        return list(inbox.arrivals(lambda *_: False, Pause()))


def test_a_name_saved_again_and_again_before_it_settles_loses_no_version(tmp_path):
    versions = [TEXT.replace("1000", "2" * length) for length in range(1, 9)]
    arrived = polls(tmp_path, *(partial((tmp_path / "a.txt").write_text, text) for text in versions))
    assert [arrival.spectra[0].intensity[0, 0] for arrival in arrived] == [int("2" * n) for n in range(1, 8)]


def test_a_file_that_grows_or_is_renamed_before_it_settles_is_no_loss(tmp_path):
    path = tmp_path / "a.txt"
    parts = [partial(path.write_text, TEXT[:end]) for end in (0, 500, None)]
    assert not polls(tmp_path, *parts, partial(path.rename, tmp_path / "b.txt"))


def test_a_file_that_vanishes_is_reported(tmp_path):
    path = tmp_path / "a.txt"
    [arrival] = polls(tmp_path, partial(path.write_text, TEXT), path.unlink)
    assert arrival.error == "a.txt was deleted or moved before it could be read"


def test_a_lost_folder_is_an_error(tmp_path):
    inbox = open_spectrometer(f"folder:{tmp_path}")
    inbox.connect()
    shutil.rmtree(tmp_path)
    with pytest.raises(DeviceError, match="cannot be listed"):
        next(inbox.arrivals(lambda *_: False, threading.Event()))
