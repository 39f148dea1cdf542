"""Data as it is published: arrays, compressed files and workbooks, each written by its own library."""

import bz2
import gzip
import json
import lzma
import shutil

import h5py
import numpy as np
import openpyxl
import pytest
import scipy.io
import xlwt
from numpy.testing import assert_array_equal
from vendor_files import AXIS, COUNTS, lines, table, two_columns

from ramanlive import InputError, read
from ramanlive.formats import read_dataset

LABELS = ["a", "bb", "a"]


def save_hdf5(path, arrays):
    def fill(group, items):
        for name, value in items.items():
            if isinstance(value, dict):
                fill(group.create_group(name), value)
            else:
                group[name] = value.tolist() if isinstance(value, np.ndarray) else value

    with h5py.File(path, "w") as file:
        fill(file, arrays)


def save_npz(path, arrays):
    def flat(items, prefix):
        for name, value in items.items():
            yield from (
                flat(value, f"{prefix}{name}/") if isinstance(value, dict) else [(prefix + name, value)]
            )

    np.savez(path, **dict(flat(arrays, "")))


SAVERS = {
    ".mat": scipy.io.savemat,
    ".npz": save_npz,
    ".h5": save_hdf5,
    ".json": lambda path, arrays: path.write_text(json.dumps(arrays, default=np.ndarray.tolist)),
}


@pytest.fixture(params=SAVERS)
def stored(request, tmp_path):
    def store(**arrays):
        SAVERS[request.param](path := tmp_path / f"data{request.param}", arrays)
        return path

    return store


@pytest.mark.parametrize("matrix", [COUNTS, COUNTS.T], ids=["rows", "columns"])
def test_vectors_become_the_axis_and_the_columns(stored, matrix):
    path = stored(X=matrix, wn=AXIS, y=LABELS, patient=[7, 8, 9], mean=COUNTS.mean(axis=0))
    spectra = read(path, target="y", group="patient")
    assert_array_equal([spectra.shift_cm1, *spectra.intensity], [AXIS, *COUNTS])
    assert (spectra.columns["y"].tolist(), spectra.columns["group"].tolist()) == (LABELS, ["7", "8", "9"])


def test_an_array_for_each_class_is_labelled_by_its_name(stored):
    spectra = read(stored(study={"cancer": COUNTS.T, "normal": COUNTS[:2].T, "wv": AXIS}))
    assert spectra.columns["label"].tolist() == ["cancer"] * 3 + ["normal"] * 2
    assert_array_equal(spectra.intensity, [*COUNTS, *COUNTS[:2]])


def test_each_struct_has_its_own_axis_and_facts(stored):
    one, two = (
        {"shift": AXIS, "counts": row, "label": name} for row, name in zip(COUNTS, "ab", strict=False)
    )
    spectra = read(stored(s1=one, s2=two))
    assert (spectra.columns["label"].tolist(), spectra.columns["array"].tolist()) == (
        ["a", "b"],
        ["s1", "s2"],
    )


def test_training_and_test_arrays_keep_their_own_labels(stored):
    path = stored(X_train=COUNTS, y_train=[1, 2, 1], X_test=COUNTS[::-1], y_test=[5, 6, 7], wavenumbers=AXIS)
    assert read(path, target="y", where="array=X_test").columns["y"].tolist() == ["5", "6", "7"]


def test_what_could_be_read_two_ways_is_asked(stored):
    versions = stored(raw=COUNTS, smooth=COUNTS / 2, label=LABELS, shift=AXIS)
    with pytest.raises(InputError, match="--where array="):
        read(versions)
    assert_array_equal(read(versions, where="array=smooth").intensity, COUNTS / 2)
    axes = stored(data=COUNTS, first=AXIS, second=AXIS + 5)
    with pytest.raises(InputError, match="first, second could each be the axis"):
        read(axes)
    assert_array_equal(read(axes, axis="second").axis, AXIS + 5)
    with pytest.raises(InputError, match="the file has: data 3 x 40, first 40"):
        read(axes, axis="third")


def test_other_arrays_are_not_taken_for_spectra_or_an_axis(stored):
    assert_array_equal(read(stored(X=COUNTS, xx=np.tile(AXIS, (3, 1)))).intensity, COUNTS)
    assert read(stored(X=np.tile(COUNTS, (4, 1)), dose=np.linspace(0.1, 3, 12))).axis.size == 40
    with pytest.raises(InputError, match="--where array="):
        read(stored(X=COUNTS, loadings=COUNTS[:2], label=LABELS, wn=AXIS))


def test_single_spectra_take_their_class_from_their_group(stored):
    spectra = read(stored(a={"c1": COUNTS[0], "c2": COUNTS[1]}, b={"c3": COUNTS[2]}, wn=AXIS))
    assert spectra.columns["label"].tolist() == ["a", "a", "b"]


def test_a_matlab_file_that_crashes_its_reader_is_refused(tmp_path, saved):
    scipy.io.savemat(path := tmp_path / "a.mat", {"X": COUNTS, "wn": AXIS})
    content = bytearray(path.read_bytes())
    content[176] = 200  # The type of X's numbers, which SciPy looks up unchecked.
    with pytest.raises(InputError, match="damaged"):
        read(saved(bytes(content), "b.mat"))
    assert_array_equal(read(path).intensity, COUNTS)


def test_a_cube_is_a_map(stored):
    spectra = read(stored(cube=np.stack([COUNTS, 2 * COUNTS]), raman_shift=AXIS))
    assert (spectra.columns["x_px"].tolist(), spectra.columns["y_px"].tolist()) == (
        [0, 1, 2] * 2,
        [0] * 3 + [1] * 3,
    )
    assert_array_equal(spectra.intensity[4], 2 * COUNTS[1])


def test_matlab_7_3_is_read_with_its_text(tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, value in {"X": COUNTS.T, "wn": AXIS[:, None]}.items():
            file.create_dataset(name, data=value).attrs["MATLAB_class"] = np.bytes_("double")
        cells = file.create_dataset("label", (1, 3), dtype=h5py.ref_dtype)
        cells.attrs["MATLAB_class"] = np.bytes_("cell")
        for at, label in enumerate(LABELS):
            text = file.create_dataset(f"#refs#/{at}", data=np.array([list(map(ord, label))], "u2").T)
            text.attrs["MATLAB_class"] = np.bytes_("char")
            cells[0, at] = text.ref
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    spectra = read(path)
    assert_array_equal(spectra.intensity, COUNTS)
    assert spectra.columns["label"].tolist() == LABELS


def test_hdf5_states_its_unit_and_reaches_no_other_file(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["entry/data"], file["entry/axis"] = COUNTS, AXIS + 400
        file["entry/axis"].attrs["units"] = "nm"
    assert read(path).axis_unit == "nm"
    with h5py.File(path, "a") as file:
        file["more"] = h5py.ExternalLink("b.h5", "/data")
    with pytest.raises(InputError, match="lies in another file"):
        read(path)


def test_npy_files_alone_together_and_with_an_axis_file(tmp_path, saved):
    (folder := tmp_path / "set").mkdir()
    for name, array in {"X": COUNTS, "y": LABELS, "wavenumbers": AXIS}.items():
        np.save(folder / name, array)
    np.save(tmp_path / "with_axis", np.vstack([AXIS, COUNTS]).T)
    assert read(folder / "X.npy").axis_unit == "pixel"
    for spectra in (
        read_dataset(folder),
        read(folder / "X.npy", axis_file=folder / "wavenumbers.npy"),
        read(tmp_path / "with_axis.npy"),
        read(
            saved(lines([["label", *range(40)], *(["a", *row] for row in COUNTS)])),
            axis_file=folder / "wavenumbers.npy",
        ),
        read(saved(lines([range(3), *COUNTS.T])), axis_file=folder / "wavenumbers.npy"),
        read(
            saved(lines(COUNTS, ",")),
            axis_file=saved("shift\n" + lines(AXIS[:, None]).replace(".", ","), "x"),
        ),
    ):
        assert_array_equal([spectra.shift_cm1, *spectra.intensity], [AXIS, *COUNTS])
    assert read_dataset(folder, target="y").columns["y"].tolist() == LABELS


def test_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", X=COUNTS, wn=AXIS, y=np.array(LABELS, object))
    with pytest.raises(InputError, match="pickled"):
        read(tmp_path / "a.npz")


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_a_compressed_file_reads_as_its_content(saved, module):
    packed = module.compress(table().encode())
    assert_array_equal(read(saved(packed, "a.csv.z")).intensity, COUNTS)
    with pytest.raises(InputError, match="cut off"):
        read(saved(packed[:-30], "a.csv.z"))


def test_a_tar_archive_is_a_folder(saved, tmp_path):
    saved(two_columns(), "data/healthy/a.txt")
    archive = shutil.make_archive(tmp_path / "all", "gztar", tmp_path, "data")
    assert read_dataset(archive).columns["label"].tolist() == ["healthy"]


def save_workbook(path, sheets):
    book = xlwt.Workbook() if path.suffix == ".xls" else openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.add_sheet(title) if path.suffix == ".xls" else book.create_sheet(title)
        for line, row in enumerate(rows):
            for at, value in enumerate(row):
                sheet.write(line, at, value) if path.suffix == ".xls" else sheet.cell(line + 1, at + 1, value)
    book.save(path)
    return path


@pytest.mark.parametrize("name", ["a.xls", "a.xlsx"])
def test_a_workbook_may_have_a_sheet_for_each_class(tmp_path, name):
    rows = [["group", *AXIS], *([at, *row] for at, row in enumerate(COUNTS))]
    sheets = {"read me": [["by", "us"]], "Tumeur sévère": rows, "healthy": rows[:2]}
    spectra = read(save_workbook(tmp_path / name, sheets))
    assert spectra.columns["label"].tolist() == ["Tumeur sévère"] * 3 + ["healthy"]
    assert spectra.columns["group"].tolist() == ["0", "1", "2", "0"]
    assert_array_equal(spectra.intensity[:3], COUNTS)
    sheets["healthy"] = [rows[0], [0, "oops", *COUNTS[0, 1:]]]
    with pytest.raises(InputError, match="sheet 'healthy': line 2: 'oops'"):
        read(path := save_workbook(tmp_path / name, sheets))
    assert len(read(path, where="sheet!=healthy")) == 3


@pytest.mark.parametrize(
    ("units", "totals"),
    [
        (",,years", "Total,,122"),
        ("(name),(text),(years)", ",,122"),
        ("-,-,y", "Total: 2,2,122"),
        (",,mg/dL", ",Total,122"),
    ],
)
def test_a_sheet_of_files_may_have_units_and_totals(saved, units, totals):
    saved(two_columns(), "a.txt"), saved(two_columns(), "b.txt")
    sheet = saved(f"file,label,age\n{units}\na.txt,x,60\nb.txt,y,62\n{totals}\n", "list.csv")
    assert read_dataset(sheet).columns["age"].tolist() == [60, 62]
    with pytest.raises(InputError, match="line 4: there is no file"):
        read_dataset(saved("file,label,age\na.txt,x,60\nb.txt,y,62\n,y,63\n", "list.csv"))
