"""Saying what is in the data."""

import pytest
from numpy.testing import assert_array_equal
from vendor_files import COUNTS, two_columns

from ramanlive import InputError, read
from ramanlive.formats import DataOptions, columns_from_name, read_dataset, read_each

TABLE = (
    "Diagnosis,Patient,slide,day,400,500\nlow,007,1,1,1,2\nhigh,7,2,1.0,3,4\nnormal,8,1,2,5,6\n,9,1,2,7,8\n"
)


def test_columns_get_their_roles_in_any_letter_case_and_ids_stay_text(saved):
    spectra = read_dataset(saved(TABLE), target="diagnosis", group="patient", specimen="slide")
    assert spectra.columns["diagnosis"].tolist() == ["low", "high", "normal", ""]
    assert spectra.columns["group"].tolist() == ["007", "7", "8", "9"]
    assert spectra.columns["specimen"].tolist() == ["1", "2", "1", "1"]
    assert "Diagnosis" not in spectra.columns


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["day=1"], [1, 3]),
        (["Diagnosis=LOW, normal"], [1, 5]),
        (["diagnosis!="], [1, 3, 5]),
        (["diagnosis=tumour"], [1, 3]),
        (["day=1", "slide=2"], [3]),
        ({"Patient": ["007", 8]}, [1, 5]),
    ],
)
def test_rows_are_kept_by_their_old_or_new_class(saved, where, kept):
    options = DataOptions(target="Diagnosis", where=where, rename=["low=tumour", "high=tumour"])
    spectra = read_dataset(saved(TABLE), options, target_as="label")
    assert spectra.intensity[:, 0].tolist() == kept
    assert spectra.columns["label"][0] == "tumour"


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ({"group": "person"}, r"no 'person' column \(it has: Diagnosis, Patient, slide, day\)"),
        ({"where": ["Diagnosis=low,hihg"]}, r"Diagnosis 'hihg' \(there are: \(blank\), high, low, normal\)"),
        ({"target": "Diagnosis", "rename": ["lwo=x"]}, "'lwo'"),
        ({"where": ["day=2", "slide=2"]}, "no spectrum passes"),
        ({"where": ["day"]}, "COLUMN=A,B"),
        ({"rename": ["a=b", "a=c"]}, "one new name"),
        ({"names": "{label}{group}"}, "text between"),
        ({"names": "{label}_{group}"}, "'spectra.txt' does not fit"),
    ],
)
def test_a_mistake_is_named(saved, said, message):
    with pytest.raises(InputError, match=message):
        read_dataset(saved(TABLE), **said)


@pytest.mark.parametrize(
    ("pattern", "path", "columns"),
    [
        (
            "{label}_{label}_{group}_*",
            "a/AA_t3_rep2_007_Spec.Data 1.spc",
            {"label": "AA t3", "group": "rep2"},
        ),
        ("*_{group}_{Label}_*", "2092_rep1_lag_40sec.spc", {"group": "rep1", "label": "lag"}),
        ("{label}/{group}", r"C:\data\tumour\p.1.txt", {"label": "tumour", "group": "p.1"}),
        ("P{group} (*).TXT", "p12 (3).txt", {"group": "12"}),
        ("{label}_{dose}", "a_0.5", {"label": "a", "dose": "0.5"}),
    ],
)
def test_names_give_columns(pattern, path, columns):
    assert columns_from_name(pattern, path) == columns


def test_names_free_a_folder_from_one_depth_and_can_take_headings_apart(saved, tmp_path):
    saved(two_columns(), "data/a_p1.txt")
    saved(two_columns(), "data/later/b_p2.txt")
    assert read_dataset(tmp_path / "data", names="{label}_{group}").columns["group"].tolist() == ["p1", "p2"]
    wide = saved("shift,a_p1,b_p2\n400,1,2\n500,3,4\n600,2,1\n")
    assert read(wide, names="name={label}_{group}").columns["label"].tolist() == ["a", "b"]


def test_a_filter_spans_several_inputs(saved):
    paths = [saved(two_columns(counts=COUNTS[at]), f"{label}_1.txt") for at, label in enumerate("abc")]
    chunks = list(read_each(paths, names="{label}_*", where="label=a,c"))
    assert [path for path, _, _ in chunks] == paths[::2]
    assert_array_equal(chunks[1][1].intensity[0], COUNTS[2])


def test_convert_writes_the_table_that_the_options_describe(cli, saved, tmp_path):
    said = "--target", "diagnosis", "--group", "Patient", "--where", "day=1", "--rename", "low=mild"
    assert cli("convert", saved(TABLE), "-o", tmp_path / "out.csv", *said).code == 0
    columns = read(tmp_path / "out.csv").columns
    assert (columns["label"].tolist(), columns["group"].tolist()) == (["mild", "high"], ["007", "7"])
