"""Text as instruments export it."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from vendor_files import AXIS, COUNTS, lines, two_columns

from ramanlive import InputError, read

POINTS = np.vstack([AXIS, COUNTS]).T
TWO_COLUMNS = {
    "commas in a .txt": two_columns(","),
    "semicolons and decimal commas": two_columns(";").replace(".", ","),
    "blanks and decimal commas": two_columns(" ").replace(".", ","),
    "aligned": "".join(f"{x:12.4f}{y:14.5E}\n" for x, y in POINTS[:, :2]),
    "signed": "".join(f"{x:+},{y:+}\n" for x, y in POINTS[:, :2]),
    "descending": two_columns("\t", AXIS[::-1], COUNTS[0, ::-1]),
    "byte-order mark": "\ufeff" + two_columns(),
    "dos ending": two_columns().replace("\n", "\r\n") + "\x1a",
    "title with a wavelength": "Polystyrene at 785 nm\n\n" + two_columns(),
    "settings above": "Range,100,3200\nCenter wavelength,850\n" + two_columns(","),
    "count above": "40\n" + two_columns(),
    "names with blanks": "Raman shift (cm-1) Intensity (a.u.)\n" + two_columns(" "),
    "intensity first": "Counts,Wavenumber\n" + two_columns(",", COUNTS[0], AXIS),
    "row numbers": lines(([number, x, y] for number, (x, y) in enumerate(POINTS[:, :2])), ","),
    "RRUFF": "##NAMES=Quartz\n##LOCALITY=Spruce Claim, USA\n" + two_columns(", ") + "##END=\n\n",
    "JASCO": "TITLE\tx\nXUNITS\tRaman Shift [cm-1]\nNPOINTS\t40\nXYDATA\n"
    + two_columns()
    + "\n[Comments]\nUser\t\n",
    "Renishaw": "#Wave\t\t#Intensity\n" + two_columns(),
}


@pytest.mark.parametrize("how", TWO_COLUMNS)
def test_two_columns_read_the_same_however_they_were_saved(saved, how):
    spectra = read(saved(TWO_COLUMNS[how]))
    assert_array_equal(spectra.shift_cm1, AXIS)
    assert_array_equal(spectra.intensity, COUNTS[:1])


def end_to_end(*keys):
    return lines(
        [*key, x, y]
        for key, row in zip(zip(*keys, strict=True), COUNTS, strict=True)
        for x, y in zip(AXIS, row, strict=True)
    )


def witec_block(row):
    header = "[SpectrumHeader]\nExcitationWavelength = 532.2\nSpectrumSize = 40\n"
    header += "XDataKind = 1/cm\n\n[SpectrumData]\n"
    return header + two_columns(counts=row) + "\n"


X, Y = [1.5, 1.5, 2.5], [-4.0, 0.0, -4.0]
SERIES = {
    "Renishaw map": ("#X\t\t#Y\t\t#Wave\t\t#Intensity\n" + end_to_end(X, Y), {"x_um": X, "y_um": Y}),
    "Renishaw map, no header": (end_to_end(X, Y), {"x_um": X, "y_um": Y}),
    "Renishaw series": ("#Time\t\t#Wave\t\t#Intensity\n" + end_to_end([0, 1, 2]), {"time_s": [0, 1, 2]}),
    "Horiba map": (
        "#Acq. time (s)=\t2\n#AxisUnit[1]=1/cm\n"
        + lines([["", "", *AXIS], *np.column_stack([X, Y, COUNTS])]),
        {"exposure_s": [2] * 3, "x_um": X, "y_um": Y},
    ),
    "WITec table": (
        lines([["X-Axis", "A", "B", "C"], ["rel. 1/cm", *["CCD cts"] * 3], *POINTS]),
        {"name": ["A", "B", "C"]},
    ),
    "WITec TrueMatch": ("[WITEC_TRUEMATCH_ASCII_HEADER]\n" + "".join(map(witec_block, COUNTS)), {}),
    "Andor, settings below": (
        lines(([*point, ""] for point in POINTS), ",") + "\n\nExposure Time (secs):    0.5\nSR303i:\n",
        {"exposure_s": [0.5] * 3},
    ),
    "Wasatch, three measurements": (
        "ENLIGHTEN Version,2.2.7\nLabel,,x,,y,,z,\nIntegration Time,,250,,250,,250,\n"
        + lines([["Pixel", "Wavenumber", *["Processed", "Raw"] * 3]], ",")
        + lines(([n, x, a, 9, b, 9, c, 9] for n, (x, a, b, c) in enumerate(POINTS)), ","),
        {"exposure_s": [0.25] * 3, "name": ["Processed"] * 3},
    ),
    "an axis per spectrum": (lines(POINTS[:, [0, 1, 0, 2, 0, 3]]), {}),
    "bare rows": (lines(POINTS.T), {}),
}


@pytest.mark.parametrize("kind", SERIES)
def test_maps_and_series_keep_their_spectra_and_places(saved, kind):
    text, columns = SERIES[kind]
    spectra = read(saved(text))
    assert_array_equal(spectra.shift_cm1, AXIS)
    assert_array_equal(spectra.intensity, COUNTS)
    assert {name: column.tolist() for name, column in spectra.columns.items()} == columns


@pytest.mark.parametrize("shifts", [True, False], ids=["with shifts", "with wavelengths only"])
def test_bwtek_gives_its_dark_subtracted_column_without_uncalibrated_pixels(saved, shifts):
    rows = [
        [n, x + 400, 12000 - x, x if shifts else " ", 9, y + 9, y, "∞", ""]
        for n, (x, y) in enumerate(POINTS[:, :2], 1)
    ]
    text = "intigration times(ms);3000\nlaser_wavelength;784,82\n"
    text += "Pixel;Wavelength;Wavenumber;Raman Shift;Dark;Raw data #1;Dark Subtracted #1;%TR #1;\n"
    spectra = read(saved(text + lines([[0, " ", " ", " ", 9, 10, 1, 0, ""], *rows], ";").replace(".", ",")))
    assert_array_equal(spectra.intensity, COUNTS[:1])
    assert_array_equal(spectra.axis, AXIS if shifts else AXIS + 400)
    assert (spectra.axis_unit, spectra.laser_nm) == ("cm-1" if shifts else "nm", 784.82)
    assert spectra.columns["exposure_s"] == [3]


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("Wavelength (nm)\tCounts\n", "nm"),
        ("Wellenlänge\tIntensität\n", "nm"),
        ("X-Axis\tcell\nnm\tCCD cts\n", "nm"),
        ("# wavelength [nm] counts\n", "nm"),
        ("#AxisUnit[1]=nm\n", "nm"),
        ("[Header]\nXAxisUnit = nm\n[Data]\n", "nm"),
        (">>>>> Comienza Data<<<<<\n", "nm"),
        ("XAxis mode: Raman Shifts\n>>>>>Begin Spectral Data<<<<<\n", "cm-1"),
        ("Wavelength (cm-1)\tCounts\n", "cm-1"),
        ("Laser wavelength (nm)\t785\n", "cm-1"),
        ("Wavelength (nm):      850\n\n", "cm-1"),
        ("Pixels #\tIntensity (a.u.)\n", "pixel"),
    ],
)
def test_the_unit_comes_from_the_header(saved, header, unit):
    assert read(saved(header + two_columns())).axis_unit == unit


def test_bare_wavelengths_are_never_taken_for_shifts(saved):
    path = saved(two_columns("\t", np.linspace(790, 920, 512), np.resize(COUNTS, 512)))
    with pytest.raises(InputError, match=r"looks like wavelengths.*--laser-nm"):
        read(path)
    assert_allclose(read(path, laser_nm=785).shift_cm1[-1], 1e7 / 785 - 1e7 / 920, atol=0.6)
    assert read(path, axis_unit="cm-1").shift_cm1[-1] == 920


def test_a_bare_count_is_pixels(saved):
    with pytest.raises(InputError, match="in pixels"):
        _ = read(saved(two_columns(axis=range(40)))).shift_cm1


def test_interleaved_windows_of_an_extended_scan_keep_every_point(saved):
    axis = np.sort([*range(400, 600), 500.01, 501.01, 502])
    spectra = read(saved(two_columns("\t", axis, np.resize(COUNTS, 203))))
    assert_allclose(spectra.axis, axis, atol=0.0051)
    assert_array_equal(spectra.intensity[0], np.resize(COUNTS, 203))


FIXED = "".join(f"{x:.2f}\t{y:.4f}\n" for x, y in POINTS[:, :2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FIXED[:-7], "line 40: the file is cut off inside a number"),
        (FIXED[:-14], "line 40 has 1 cells.*cut off"),
        (end_to_end(X, Y).rsplit("\n", 6)[0] + "\n", "line 81: .* 35 points .* cut off"),
        ("SpectrumSize = 1024\n" + FIXED, "cut off after 40 of 1024"),
        (FIXED.replace("416.15", "412.94"), "line 6: the axis repeats"),
        (FIXED.replace("416.15", "410.00"), "line 6: the axis folds back"),
        (FIXED.replace("416.15", "4l6.15"), "line 6: '4l6.15' is not a number"),
        (FIXED.replace("416.15", "lost"), "line 6: .* is not a point"),
        (FIXED.replace("400.00", "#VALUE!"), "the first point"),
        (FIXED.replace("416.15", "416\t15"), "line 6 has 3 cells"),
        (FIXED.replace(".", ",").replace("\t", ","), "both decimal and separating commas"),
        ("Energy (eV)\tCounts\n" + FIXED, "export it in cm⁻¹, nm or pixels"),
        ("nm\tCounts\n" + two_columns(axis=AXIS - 380), "marked as nm, but no detector"),
        (lines(zip(range(40), AXIS + 400, AXIS, COUNTS[0], strict=True)), "could both be the axis"),
        (lines([["Note", *range(40)], ["wavenumbers", *AXIS], ["raw", *COUNTS[0]]]), "another axis"),
        (lines(COUNTS[:1].T), "found no spectra"),
    ],
    ids=lambda value: value if len(value) < 70 else "",
)
def test_a_faulty_export_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text))


def test_an_empty_column_headed_as_an_axis_is_passed_over(saved):
    assert_array_equal(read(saved("shift,shift,intensity\n,4,3\n,5,7\n,6,2\n,9,1\n")).axis, [4, 5, 6, 9])


@pytest.mark.parametrize(
    "header", ["PositionX = 12.5\nPositionY = -3.5\n", "#X (µm)=\t12,5\n#Y (µm)=\t-3,5\n"]
)
def test_a_single_spectrum_keeps_the_position_in_its_header(saved, header):
    assert read(saved(header + two_columns())).columns == {"x_um": [12.5], "y_um": [-3.5]}


def test_orpl_json_gives_its_raw_frames_on_pixels(saved):
    document = {"Wavelength": 785, "ExpTime": 50, "Background": [7] * 40, "RawSpectra": COUNTS.T.tolist()}
    spectra = read(saved(json.dumps(document)))
    assert_array_equal(spectra.intensity, COUNTS)
    assert (spectra.axis_unit, spectra.laser_nm, spectra.columns["exposure_s"][0]) == ("pixel", 785, 0.05)
