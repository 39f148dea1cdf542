import numpy as np
import pytest

from ramanlive import Spectra
from ramanlive.acquisition import DeviceUrl, open_laser, open_spectrometer
from ramanlive.acquisition.interfaces import Playback
from ramanlive.errors import DeviceError, InputError
from ramanlive.formats import write


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "my cells.csv"
    write(path, Spectra([1, 2, 3], np.arange(6).reshape(2, 3), columns={"label": ["a", "b"]}))
    return path


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("qepro:socket://127.0.0.1:5000?Baud=9600", ("qepro", "socket://127.0.0.1:5000", {"baud": "9600"})),
        (r"Replay:C:\data\50% #1.csv", ("replay", r"C:\data\50% #1.csv", {})),
        ("replay:which?.csv", ("replay", "which?.csv", {})),
        ("scpi:GPIB0::1::INSTR?a=1&b=x y", ("scpi", "GPIB0::1::INSTR", {"a": "1", "b": "x y"})),
    ],
)
def test_addresses_are_taken_as_written(text, parts):
    assert DeviceUrl.parse(text) == DeviceUrl(*parts)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("COM3", "DRIVER:ADDRESS"),
        ("ocean:COM3", "no spectrometer driver.*replay:"),
        ("replay:", "needs an address"),
        ("replay:missing.csv", "no such file"),
        ("replay:{table}?speed=2", "no option 'speed': use laser_nm"),
        ("replay:{table}?laser_nm=nan", "laser_nm must be a number"),
        ("replay:{table}?laser_nm=785&laser_nm=532", "once"),
    ],
)
def test_a_bad_url_names_its_fault(url, message, table):
    with pytest.raises(InputError, match=message):
        open_spectrometer(url.format(table=table))


def test_another_package_adds_a_driver(tmp_path, monkeypatch):
    (tmp_path / "acme_laser.py").write_text("def from_url(url):\n    return url.address, url.options\n")
    package = tmp_path / "acme_laser-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: acme-laser\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(
        "[ramanlive.lasers]\nacme = acme_laser:from_url\ngone = gone:f\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert open_laser("acme:COM4?baud=9600") == ("COM4", {"baud": "9600"})
    with pytest.raises(InputError, match="gone: driver cannot load"):
        open_laser("gone:COM4")
    with pytest.raises(InputError, match="no spectrometer driver"):
        open_spectrometer("acme:COM4")


def test_replay_hands_out_each_spectrum_once_even_across_a_reconnect(table):
    replay = open_spectrometer(f"replay:{table}")
    assert isinstance(replay, Playback)
    assert not replay.connect().simulated
    assert replay.next_spectrum().intensity.tolist() == [[0, 1, 2]]
    replay.close()
    replay.connect()
    assert replay.next_spectrum().columns["label"].tolist() == ["b"]
    with pytest.raises(DeviceError, match="all its 2 spectra"):
        replay.next_spectrum()


def test_replay_names_a_file_that_it_cannot_read(table):
    table.write_text("not spectra")
    with pytest.raises(DeviceError, match=r"cannot replay .*my cells\.csv"):
        open_spectrometer(f"replay:{table}").connect()
