"""Folders, archives, sheets, `merge` and `convert`."""

import shutil

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from vendor_files import AXIS, COUNTS, spc_bytes, table, two_columns, wdf_bytes

from ramanlive import InputError, Spectra, read
from ramanlive.formats import merge, read_dataset


@pytest.fixture
def tree(saved, tmp_path):
    saved(two_columns(counts=COUNTS[0]), "data/healthy/007/cell2.txt")
    saved(two_columns(counts=COUNTS[1]), "data/healthy/007/cell10.txt")
    saved(two_columns(",", counts=COUNTS[2]), "data/tumour/p2/cell1.CSV")
    for clutter in ("README.txt", "tumour/p2/Thumbs.db", "tumour/p2/._cell1.CSV", "tumour/photo.JPG"):
        saved(b"\0", f"data/{clutter}")
    return tmp_path / "data"


@pytest.mark.parametrize("zipped", [None, "its contents", "the folder"])
def test_a_tree_takes_labels_and_groups_from_its_folders(tree, zipped):
    if zipped:
        tree = shutil.make_archive(
            tree, "zip", *((tree,) if zipped == "its contents" else (tree.parent, "data"))
        )
    spectra = read_dataset(tree)
    assert_array_equal(spectra.intensity, COUNTS)
    assert spectra.columns["label"].tolist() == ["healthy", "healthy", "tumour"]
    assert spectra.columns["group"].tolist() == ["007", "007", "p2"]
    assert spectra.columns["file"][1] == "healthy/007/cell10.txt"


def test_files_on_other_axes_are_resampled_to_the_commonest_within_the_shared_range(tree, saved):
    axis = np.linspace(410, 900, 77)
    saved(two_columns("\t", axis, 2 * axis), "data/tumour/p3/other.txt")
    spectra = read_dataset(tree)
    assert_array_equal(spectra.axis, AXIS[AXIS >= 410])
    assert_array_equal(spectra.intensity[:3], COUNTS[:, AXIS >= 410])
    assert_allclose(spectra.intensity[3], 2 * spectra.axis)


def test_wavelengths_join_shifts_only_with_a_laser(tree, saved):
    saved("nm\tcounts\n" + two_columns(axis=np.linspace(790, 900, 40)), "data/tumour/p3/nm.txt")
    with pytest.raises(InputError, match=r"p3/nm.txt .*--laser-nm"):
        read_dataset(tree)
    assert_array_equal(read_dataset(tree, laser_nm=785).shift_cm1, AXIS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tumour/stray.txt", two_columns(), "stray.txt and .*same depth"),
        ("tumour/p2/cut.wdf", wdf_bytes()[:700], "cut.wdf: .*cut off"),
        ("tumour/p2/far.txt", two_columns(axis=AXIS + 2000), "far.txt .* share no range"),
    ],
    ids=["stray", "cut off", "no overlap"],
)
def test_no_file_of_a_tree_is_left_out_in_silence(tree, saved, name, content, message):
    saved(content, f"data/{name}")
    with pytest.raises(InputError, match=message):
        read_dataset(tree)


SHEET = [
    ["File name", "Label", "group", "age"],
    ["tumour\\p2\\cell1.CSV", "1", "2", "61"],
    ["map.spc", "NA", "3", "7"],
]


@pytest.mark.parametrize("form", ["csv", "xlsx", "folder"])
def test_a_sheet_lists_files_beside_it(tree, saved, form):
    saved(spc_bytes(axis=AXIS - 1e-3), "data/map.spc")
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in SHEET:
            book.active.append(row)
        book.save(path := tree / "list.xlsx")
    else:
        path = saved("Cohort 1\n\n" + "\n".join(map(";".join, SHEET)), "data/list.csv")
    spectra = read_dataset(tree if form == "folder" else path)
    assert spectra.columns["label"].tolist() == ["1", "NA", "NA", "NA"]
    assert spectra.columns["age"].tolist() == [61, 7, 7, 7]
    assert_array_equal(spectra.intensity[1:], COUNTS[:, 1:])


@pytest.mark.parametrize(
    ("rows", "message"),
    [("gone.txt,a\n", "line 2: there is no file 'gone.txt'"), ("a.txt,a\n./a.txt,b\n", "already on line 2")],
)
def test_a_faulty_sheet_names_its_line(saved, rows, message):
    saved(two_columns(), "a.txt")
    with pytest.raises(InputError, match=message):
        read_dataset(saved("file,label\n" + rows, "list.csv"))


def test_a_sheet_in_an_archive_reaches_no_file_outside_it(saved, tmp_path):
    saved(f"file,label\n{saved(two_columns())},a\n", "packed/list.csv")
    with pytest.raises(InputError, match=r"packed.zip.list.csv: line 2: there is no file"):
        read_dataset(shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "packed"))


def test_merge_keeps_columns_saturation_and_only_the_facts_that_all_share():
    clipped = Spectra(AXIS + 1, COUNTS[0], saturated=np.arange(40) == 9, laser_nm=532, simulated=True)
    merged = merge([Spectra(AXIS, COUNTS, columns={"label": list("abc")}, laser_nm=785), clipped])
    assert merged.columns["label"].tolist() == ["a", "b", "c", ""]
    assert merged.columns["laser_nm"].tolist() == [785, 785, 785, 532]
    assert (merged.laser_nm, merged.simulated) == (None, True)
    assert_array_equal(merged.axis[merged.saturated.any(axis=0)], AXIS[9:11])


def test_convert_gathers_files_with_their_numbers_unchanged(cli, saved, tmp_path):
    files = saved(table(), "a.csv"), saved(two_columns(counts=COUNTS[0] / 7), "b.txt")
    assert cli("convert", *files, "-o", tmp_path / "out.csv", "--json").json["spectra"] == 4
    spectra = read(tmp_path / "out.csv")
    assert_array_equal(spectra.intensity, [*COUNTS, COUNTS[0] / 7])
    assert spectra.columns["label"].tolist() == ["a", "b", "a", ""]
    assert spectra.columns["file"][3].endswith("b.txt")


def test_convert_takes_a_tree_whose_files_have_different_columns(cli, tree, saved, tmp_path):
    saved("#Acq. time (s)=\t2\n" + two_columns(), "data/tumour/p2/cell2.txt")
    assert cli("convert", tree, "-o", tmp_path / "out.csv").code == 0
    assert_array_equal(read(tmp_path / "out.csv").columns["exposure_s"], [np.nan] * 3 + [2])


def test_convert_resamples_only_when_asked(cli, saved, tmp_path):
    arguments = "convert", saved(table(), "a.csv"), saved(spc_bytes(), "b.spc"), "-o", tmp_path / "out.csv"
    refused = cli(*arguments)
    assert (refused.code, refused.err.count("\n")) == (2, 1)
    assert "--resample" in refused.err
    assert not (tmp_path / "out.csv").exists()
    assert cli(*arguments, "--resample", "--json").json["spectra"] == 6


def test_convert_never_replaces_its_input(cli, saved):
    path = saved(two_columns())
    assert cli("convert", path, "-o", path).code == 2
    assert path.read_text() == two_columns()
