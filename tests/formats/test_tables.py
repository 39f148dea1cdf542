import csv
import io
import re
import tracemalloc

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal
from vendor_files import AXIS, COUNTS, lines, table

from ramanlive import InputError, Spectra, read
from ramanlive.formats import UnlikeChunks, read_chunks, table_text, write


def grouped(text):
    return re.sub(r"\b(\d)(\d{3})\.(\d+)", r"\1 \2,\3", text).replace(".", ",")


def reordered(order):
    return lines([row.split(",")[order] for row in table().splitlines()], ",")


HEADER, *ROWS = table().splitlines(keepends=True)
SAVED_AS = {
    "tabs": table("\t"),
    "blanks": table("  "),
    "bars": table("|"),
    "semicolons and decimal commas": table(";").replace(".", ","),
    "points in the header only": HEADER.replace(",", ";") + "".join(ROWS).replace(",", ";").replace(".", ","),
    "thousands spaces": grouped(table(";")),
    "thousands points": grouped(table(";")).replace(" ", "."),
    "quoted decimal commas": '"'
    + table('"|"').replace(".", ",").replace("|", ",").replace("\n", '"\n"')[:-1],
    "title and empty rows": "Study 7, 785 nm\nExported,2024\n,,\n" + table().replace("\n", "\n,,,\n"),
    "separator hint": "sep=;\n" + table(";"),
    "capitals and blanks": table(", ").replace("label, group", "Label , GROUP"),
    "trailing separators": table().replace("\n", ",\n"),
    "empty margin": "".join("," + line for line in table().splitlines(keepends=True)),
    "carriage returns": table().replace("\n", "\r"),
    "no final line end": table().rstrip(),
    "byte-order mark": "\ufeff" + table().replace("\n", "\r\n"),
    "utf-16": table("\t").encode("utf-16"),
    "descending, names last": reordered(slice(None, None, -1)),
    "comment and footer": HEADER + "# morning\n" + "".join(ROWS) + "Exported by the lab\n",
    "joined end to end": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
    "total row": table() + lines([["Total", "", *COUNTS.sum(axis=0)]], ","),
    "names from R": re.sub(r",(?=\d)", ",X", HEADER) + "".join(ROWS),
    "transposed": lines(zip(*csv.reader(io.StringIO(table())), strict=True), ","),
    "one point per line": lines(
        [["label", "group", "shift", "intensity"]]
        + [
            [*row.split(",")[:2], *point]
            for row, y in zip(ROWS, COUNTS, strict=True)
            for point in zip(AXIS, y, strict=True)
        ],
        ",",
    ),
}


def assert_is_the_table(spectra):
    assert_array_equal(spectra.shift_cm1, AXIS)
    assert_array_equal(spectra.intensity, COUNTS)
    assert {name: column.tolist() for name, column in spectra.columns.items()} == {
        "label": ["a", "b", "a"],
        "group": ["p1", "p2", "p3"],
    }


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(saved, how):
    assert_is_the_table(read(saved(SAVED_AS[how])))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive_each_encoding(saved, encoding):
    text = table().replace("p2", "Müller’s lésion")
    assert read(saved(text.encode(encoding), "größe.csv")).columns["group"][1] == "Müller’s lésion"


@pytest.mark.parametrize("label", ["\ue060", "\x80§¤", "👩‍🎨✅", "charset=latin_1 é"])
def test_valid_utf8_is_never_taken_for_a_code_page(saved, label):
    assert read(saved(f"label,400,500\n{label},1,2\n")).columns["label"][0] == label


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_an_accent_far_down_a_large_file_is_kept(saved, encoding, line_end):
    text = (HEADER + ROWS[0] * 5000 + ROWS[1].replace("p2", "Zoë")).replace("\n", line_end)
    assert read(saved(text.encode(encoding))).columns["group"][4999:].tolist() == ["p1", "Zoë"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + ROWS[0] + ROWS[1][:90], "line 3 has .* cut off"),
        (HEADER + ROWS[0] + "b", "line 3 has 1 cells"),
        (HEADER + ROWS[0].replace("p1", "Smith, J"), "line 2 has 43 cells"),
        (HEADER + ROWS[0].replace(str(COUNTS[0, 5]), "true"), "line 2: 'true' is not a number"),
        (HEADER + ROWS[0] + "the lamp failed\n" + ROWS[1], "line 3: 'the lamp failed'"),
        (table().replace("403.25", "4O3.25"), "'4O3.25' among its axis values"),
        (table().replace("400.0", "#REF!"), "'#REF!' among its axis values"),
        (table().replace("400.0", ""), "column 3 holds numbers but has no heading"),
        (table().replace("403.25", "400.0"), "repeats the value 400"),
        (table().replace("403.25", "450"), "folds back"),
        (table().replace("group", "Label"), "two columns are named 'label'"),
        (table() + table().replace("400.0", "399.0"), "line 5 starts a second table"),
        (table().replace("group", "axis_unit"), "unknown axis unit"),
        (table().replace("group", "laser_nm"), "'laser_nm' holds 'p1'"),
        (table().replace("group", "simulated"), "use true or false"),
        ("label\t400\t500\na\t1,234\t987\n", "'1,234' may have a decimal mark or a thousands separator"),
        (HEADER, "no spectra"),
        ("\n\n", "empty"),
    ],
    ids=lambda value: value if len(value) < 70 else "",
)
def test_a_faulty_table_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=f"spectra.txt: .*{message}"):
        read(saved(text))


def test_a_class_called_average_is_not_taken_for_a_summary(saved):
    assert len(read(saved(table() + ROWS[0].replace("a,", "average,")))) == 4


def test_missing_intensities_become_nan_without_failing_the_others(saved):
    spectra = read(saved("label,400,500,600\na,1,,3\nb,NA,2,#N/A\nc,1,2,3\n"))
    assert_array_equal(spectra.intensity, [[1, np.nan, 3], [np.nan, 2, np.nan], [1, 2, 3]])


def test_carried_columns_are_floats_only_where_nothing_is_lost(saved):
    text = "label;age;id;version;barcode;400;500\n1;61,5;007;1.1;12345678901234567;1;2\n2;;8;1.10;2;3;4\n"
    columns = read(saved(text)).columns
    assert_array_equal(columns.pop("age"), [61.5, np.nan])
    assert {name: column.tolist() for name, column in columns.items()} == {
        "label": ["1", "2"],
        "id": ["007", "8"],
        "version": ["1.1", "1.10"],
        "barcode": ["12345678901234567", "2"],
    }


def test_a_header_with_thousands_marks_is_not_an_axis_near_one(saved):
    assert_array_equal(read(saved('label,"1,100","1,102"\na,0.5,0.25\n')).axis, [1100, 1102])


@pytest.mark.parametrize(
    ("corner", "first"), [("", 0), ("specimen", 1), ("Raman shift", 1), ("Sample ID", 101)]
)
def test_numbered_rows_are_not_taken_for_the_axis(saved, corner, first):
    counts = np.tile(COUNTS, (4, 1))
    text = lines([[corner, *AXIS], *([number, *row] for number, row in enumerate(counts, first))], ",")
    assert_array_equal(read(saved(text)).intensity, counts)


@pytest.mark.parametrize(
    "top",
    [
        [["", *range(12)]],
        [["Raman shift", *range(100, 112)]],
        [["label", *"ab" * 6], ["group", *range(100, 112)]],
    ],
)
def test_numbered_columns_are_not_taken_for_the_axis(saved, top):
    counts = np.tile(COUNTS, (4, 1))
    assert_array_equal(read(saved(lines([*top, *np.vstack([AXIS, counts]).T], ","))).intensity, counts)


def test_a_grid_that_could_lie_either_way_asks_for_a_corner_name(saved):
    text = lines([["", *AXIS], *([number, *COUNTS[0]] for number in range(300, 340))], ",")
    with pytest.raises(InputError, match="corner cell"):
        read(saved(text))
    assert len(read(saved("specimen" + text))) == 40


LABELS = [
    "COV+",
    "COV-",
    "-",
    "007",
    "NA",
    "=1+1",
    "'=1",
    "@x",
    "-ve",
    "+1",
    "a,b",
    'say "x"',
    "two\nlines",
    "#1",
    "肿瘤",
    "",
]


@pytest.mark.parametrize("suffix", [".csv", ".jdx"])
def test_labels_and_facts_come_back_as_given(tmp_path, suffix):
    details = {"laser_nm": 784.896, "intensity_corrected": False, "simulated": True}
    spectra = Spectra.on_axis(
        AXIS, "nm", np.resize(COUNTS, (len(LABELS), 40)), columns={"label": LABELS}, **details
    )
    write(tmp_path / f"out{suffix}", spectra)
    back = read(tmp_path / f"out{suffix}")
    assert {name: column.tolist() for name, column in back.columns.items()} == {"label": LABELS}
    assert {name: getattr(back, name) for name in details} == details
    assert back.axis_unit == "nm"


def test_text_cannot_run_as_a_formula():
    texts = ["=1+1", " =cmd()", "@SUM(A1)", "+A1", "-A1", "\t=1"]
    rows = list(
        csv.reader(io.StringIO(table_text(Spectra([1, 2], np.ones((6, 2)), columns={"=name": texts}))))
    )
    assert [row[0][0] for row in rows] == ["'"] * 7


def test_a_failed_write_keeps_the_old_file(saved):
    path = saved("old", "out.csv")
    with pytest.raises(UnlikeChunks, match="different axes"):
        write(path, [Spectra(AXIS, COUNTS), Spectra(AXIS + 1, COUNTS)])
    assert [entry.read_text() for entry in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("layout", ["rows", "end to end"])
def test_chunks_hold_a_large_file_in_bounded_memory(saved, monkeypatch, layout):
    for name in ("lines.BATCH_CHARS", "by_row.CHUNK_VALUES", "by_column.MAX_POINTS"):
        monkeypatch.setattr(f"ramanlive.formats._text.{name}", 4096)
    one = (
        ROWS[0] if layout == "rows" else lines([1, 2, *point] for point in zip(AXIS, COUNTS[0], strict=True))
    )

    def peak_bytes(count):
        path = saved((HEADER if layout == "rows" else "") + one * count)
        tracemalloc.start()
        matching = sum(int((chunk.intensity == COUNTS[0]).all(axis=1).sum()) for chunk in read_chunks(path))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert matching == count
        return peak

    assert peak_bytes(1200) < 1.2 * peak_bytes(400)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


CELLS = [["label", "group", *AXIS.tolist()]] + [
    [*row.split(",")[:2], *counts] for row, counts in zip(ROWS, COUNTS.tolist(), strict=True)
]


@pytest.mark.parametrize("cells", [CELLS, list(zip(*CELLS, strict=True))], ids=["rows", "columns"])
def test_a_workbook_is_read_from_its_one_sheet_of_spectra(tmp_path, cells):
    path = workbook(tmp_path / "a.xlsx", notes=[["by", "me"], [1, 5], [2, 7]], data=[["Title"], [], *cells])
    assert_is_the_table(read(path))


def test_a_workbook_with_two_sheets_of_spectra_is_ambiguous(tmp_path):
    with pytest.raises(InputError, match="'raw' and 'smoothed' both hold spectra"):
        read(workbook(tmp_path / "a.xlsx", raw=CELLS, smoothed=CELLS))
