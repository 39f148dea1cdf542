"""Exports that invite a misreading, each in several dialects."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from vendor_files import lines

from ramanlive import InputError, Spectra, read
from ramanlive.formats import read_chunks, write

AXIS = np.arange(600, 1801, 10.0)
A, B = np.random.default_rng(0).uniform(90, 900, (2, 121)).round(1)


@pytest.fixture(params=[(",", ".", "\n"), (";", ",", "\r\n"), ("\t", ".", "\r"), ("|", ",", "\n")], ids=repr)
def export(request, saved):
    delimiter, mark, end = request.param

    def cell(value):
        return value if isinstance(value, str) else f"{value:.10g}".replace(".", mark)

    return lambda *rows: saved(lines((map(cell, row) for row in rows), delimiter).replace("\n", end))


def points(*columns):
    return zip(*columns, strict=True)


@pytest.mark.parametrize(
    ("top", "low", "high", "unit"),
    [
        ([["Wavelength", "Intensity"]], 200, 3200, "cm-1"),
        ([["Wavelength", "Intensity"]], 0, 2400, "cm-1"),
        ([["Wavelength", "Intensity"]], 800, 920, "nm"),
        ([["Wavelength (nm)", "Intensity"]], 340, 1060, "nm"),
        ([["#GR"], ["CM-1"], ["INT"], ["#DATA"]], 0, 120, "cm-1"),
        ([["Wavelength (nm):   336"]], 327, 345, "nm"),
        ([["Wavelength (nm):   850"]], 200, 2000, "cm-1"),
    ],
)
def test_the_unit_is_one_that_the_numbers_allow(export, top, low, high, unit):
    spectra = read(export(*top, *points(np.linspace(low, high, 121), A)))
    assert (spectra.axis_unit, spectra.axis[0], spectra.axis[-1]) == (unit, low, high)


@pytest.mark.parametrize(
    ("heading", "low", "high"),
    [("Wavelength", 400, 1800), ("nm", 250, 3256), ("nm", 200, 2000), ("x", 327, 345), ("x", 9000, 12600)],
)
def test_a_doubtful_unit_is_asked_for(export, heading, low, high):
    path = export([heading, "y"], *points(np.linspace(low, high, 121), A))
    with pytest.raises(InputError, match="--axis-unit"):
        read(path, laser_nm=785)
    assert read(path, axis_unit="cm-1").shift_cm1[0] == low


@pytest.mark.parametrize("blank", ["", "NA"])
def test_values_below_the_axis_are_refused_but_a_row_of_sums_is_not(export, blank):
    short = [*AXIS[:100], *[blank] * 21]
    with pytest.raises(InputError, match="line 102: 21 rows have no axis value"):
        read(export(["Wavenumber", "A", "B"], *points(short, [*A[:100], *[blank] * 21], B)))
    summed = export(["Wavenumber", "A", "B"], *points(AXIS, A, B), ["", A.sum(), B.sum()])
    assert_array_equal(read(summed).intensity, [A, B])


def test_columns_on_their_own_axes_are_interpolated_only_when_asked(export):
    path = export(["Wavenumber", "A", "Wavenumber", "B"], *points(AXIS, A, AXIS + 3, B))
    with pytest.raises(InputError, match="--resample"):
        read(path)
    assert_array_equal([part.intensity[0] for part in read_chunks(path)], [A, B])
    assert read(path, resample=True).intensity.shape == (2, 120)


@pytest.mark.parametrize(
    ("header", "first_row"),
    [
        (["", "0", "1"], 0),
        (["", "0", "1"], 37),
        (["", "x", "y"], 37),
        (["", "V1", "V2"], 1),
        (["0", "1"], None),
    ],
)
def test_the_row_and_column_numbers_of_pandas_and_r_are_no_data(export, header, first_row):
    index = [] if first_row is None else [range(first_row, first_row + 121)]
    spectra = read(export(header, *points(*index, AXIS, A)))
    assert_array_equal([spectra.shift_cm1, *spectra.intensity], [AXIS, A])


@pytest.mark.parametrize("count", [3, 5, 15, 16, 17])
@pytest.mark.parametrize("header", [["", "0", "1"], ["", "shift", "i"], ["Unnamed: 0", "a", "b"]])
def test_row_numbers_are_no_axis_in_a_short_file_either(export, header, count):
    spectra = read(export(header, *points(range(count), AXIS[:count], A[:count])))
    assert_array_equal([spectra.shift_cm1, *spectra.intensity], [AXIS[:count], A[:count]])


def test_axes_may_follow_their_intensities(export):
    first, second = read_chunks(export(["A", "Wavenumber", "B", "Wavenumber"], *points(A, AXIS, B, AXIS + 3)))
    assert_array_equal([first.axis, *first.intensity, second.axis, *second.intensity], [AXIS, A, AXIS + 3, B])


def test_a_damaged_first_point_is_no_heading(export):
    with pytest.raises(InputError, match="the first point"):
        read(export(*points(AXIS, ["about 90", *A[1:]])))


def test_a_first_point_of_zero_and_one_is_no_header(export):
    assert read(export(*points(range(121), [1, *A[1:]]))).intensity[0, 0] == 1


def test_an_axis_in_the_first_row_of_a_numbered_table_is_no_spectrum(export):
    with pytest.raises(InputError, match="another axis"):
        read(export(["", *range(121)], [0, *AXIS], [1, *A], [2, *B]))


ORANGE = [[*A, "a", 1.5, 2], [*B, "b", 2.5, 2]]


@pytest.mark.parametrize(
    "top",
    [
        [
            [*AXIS, "type", "map_x", "map_y"],
            [*["continuous"] * 121, "a b", "c", "c"],
            [*[""] * 121, "class", "meta", "m"],
        ],
        [[*AXIS, "cD#type", "mC#map_x", "mC#map_y"]],
    ],
    ids=["three rows", "one row"],
)
def test_orange_and_quasar_tables_keep_their_class_and_places(export, top):
    spectra = read(path := export(*top, *ORANGE))
    assert_array_equal(spectra.intensity, [A, B])
    assert (spectra.columns["label"].tolist(), spectra.columns["x_um"].tolist()) == (["a", "b"], [1.5, 2.5])
    assert read(path, target="type").columns["type"].tolist() == ["a", "b"]


def test_a_row_of_units_below_the_header_is_passed_over(export):
    assert_array_equal(read(export(["label", *AXIS], ["", *["a.u."] * 121], ["a", *A])).intensity, [A])


def test_enlighten_crops_its_edges(export):
    cropped = ["NA"] * 5 + [*A[5:-3]] + ["NA"] * 3
    top = ["ENLIGHTEN Version", "4.1.6"], ["Pixel Count", 121], ["Pixel", "Wavenumber", "Processed"]
    spectra = read(export(*top, *points(range(121), AXIS, cropped)))
    assert_array_equal([spectra.axis, *spectra.intensity], [AXIS[5:-3], A[5:-3]])


@pytest.mark.parametrize("second", [1800, 1796, 1750, 1733])
@pytest.mark.parametrize("direction", [1, -1])
def test_stitched_windows_keep_every_point(export, second, direction):
    axis, counts = np.append(AXIS, AXIS - 600 + second)[::direction], np.append(A, B)[::direction]
    for path in (export(*points(axis, counts)), export(["label", *axis], ["a", *counts])):
        spectra = read(path)
        assert_allclose(spectra.axis, np.sort(axis), atol=0.011)
        assert sorted(points(spectra.axis.round(), spectra.intensity[0])) == sorted(points(axis, counts))


@pytest.mark.parametrize("fault", [{60: 1180}, {60: 1210, 61: 1200}], ids=["mistyped", "swapped"])
def test_a_faulty_axis_is_no_stitch(export, fault):
    with pytest.raises(InputError, match="folds back"):
        read(export(*points([fault.get(at, value) for at, value in enumerate(AXIS)], A)))


def test_a_short_line_gets_its_true_cause(saved):
    text = "".join(f"{x:8.4f}{y:8.3f}\n" for x, y in points(AXIS / 2, [100.5] * 9 + [1100.5] * 112))
    with pytest.raises(InputError, match=r"line 10 .*the columns touch"):
        read(saved(text))
    with pytest.raises(InputError, match=r"line 51 .*fill in what is missing"):
        read(saved(lines([*list(points(AXIS, A))[:50], [1100], [1110, 5]])))


@pytest.mark.parametrize(("label", "start"), [("Zoë", b"\xef\xbb\xbflabel,"), ("Zoe", b"label,")])
def test_only_a_table_with_accents_tells_excel_its_encoding(tmp_path, label, start):
    write(path := tmp_path / "a.csv", [Spectra(AXIS, A, columns={"label": [name]}) for name in ("a", label)])
    assert path.read_bytes().startswith(start)
    assert read(path).columns["label"].tolist() == ["a", label]
