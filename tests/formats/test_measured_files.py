import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ramanlive import InputError, read
from ramanlive.formats import read_dataset


def test_every_listed_file_reads_as_listed(measured):
    listed = list(csv.DictReader((measured / "files.csv").read_text().splitlines()))
    assert listed
    for row in listed:
        path = measured / row["file"]
        if path.suffix == ".l6s":
            with pytest.raises(InputError, match=rf"\{path.suffix} is .*'s? .*format"):
                read(path)
            continue
        spectra = read(path)
        assert spectra.intensity.shape == (int(row["n_spectra"]), int(row["n_points"])), path
        expected = [float(row[name]) for name in ("x_first", "x_last", "y_first", "y_last")]
        ends = [0, -1] if expected[0] < expected[1] else [-1, 0]
        assert_allclose(
            [*spectra.axis[ends], *spectra.intensity[0, ends]], expected, rtol=1e-7, err_msg=path.name
        )
        if "ocean" in row["file"] or "TrueMatch" in row["file"]:
            assert spectra.axis_unit == "nm", path


@pytest.mark.parametrize("name", ["renishaw_wdf/{}.wdf", "galactic_spc/{}.spc"])
def test_binary_files_equal_the_vendors_text_export(measured, name):
    stem = "nCal_Qontor785_z005H12_100_1x3s"
    binary = read(measured / "vendor" / name.format(stem))
    text = read(measured / "vendor" / "renishaw_txt" / f"{stem}.txt")
    assert (binary.columns["exposure_s"][0], round(binary.laser_nm)) == (3, 785)
    if name.endswith("wdf"):
        assert_allclose(binary.axis, text.axis, atol=1e-6)
        assert_allclose(binary.intensity, text.intensity, atol=1e-6)
    else:  # WiRE resamples to an even axis for SPC.
        peaks_cm1 = [spectra.axis[spectra.intensity.argmax()] for spectra in (binary, text)]
        assert_allclose(*peaks_cm1, atol=1.3)


def test_spc_files_equal_what_spc_io_reads(measured):
    import spc_io

    for path in (measured / "vendor" / "galactic_spc").iterdir():
        with path.open("rb") as file:
            peer = spc_io.SPC.from_bytes_io(file)
        order = np.argsort(peer.xarray)
        assert_array_equal(read(path).axis, peer.xarray[order])
        assert_array_equal(read(path).intensity, [trace.yarray[order] for trace in peer])


def test_the_zip_of_instrument_files_holds_the_published_table(measured):
    files = read_dataset(measured / "labelled" / "ecoli_growth_phase_spc.zip")
    table = read(measured / "labelled" / "ecoli_growth_phase.csv")
    assert_allclose(files.axis, table.axis, atol=0.0051)
    assert sorted(files.intensity.tolist()) == sorted(table.intensity.tolist())
