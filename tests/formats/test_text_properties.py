import csv
import io
import unicodedata
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from vendor_files import COUNTS, jcamp, table, two_columns

from ramanlive import InputError, Spectra, read
from ramanlive.formats import write
from ramanlive.formats._text.short_numbers import parse_short_numbers

finite = st.floats(allow_nan=False, allow_infinity=False)
texts = st.text(
    st.characters(exclude_categories=["Cc", "Cs"]) | st.sampled_from("=+-@'\",;|#\t\n .0123"), max_size=8
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@st.composite
def any_spectra(draw):
    axis = sorted(draw(st.sets(st.floats(-1e4, 1e5), min_size=2, max_size=12)))
    count = draw(st.integers(1, 12))
    names = draw(st.sets(st.sampled_from(["label", "group", "specimen", "file"])))
    columns = {name: draw(st.lists(texts, min_size=count, max_size=count)) for name in sorted(names)}
    return Spectra(
        axis, draw(arrays(float, (count, len(axis)), elements=finite | st.just(np.nan))), columns=columns
    )


@settings(max_examples=120)
@given(spectra=any_spectra(), suffix=st.sampled_from([".csv", ".jdx"]))
def test_what_is_written_comes_back_exactly(folder, spectra, suffix):
    write(folder / f"out{suffix}", spectra)
    back = read(folder / f"out{suffix}")
    assert_array_equal(back.shift_cm1, spectra.axis)
    assert_array_equal(back.intensity, spectra.intensity)
    assert {name: column.tolist() for name, column in back.columns.items()} == {
        name: [unicodedata.normalize("NFC", text.strip()) for text in column]
        for name, column in spectra.columns.items()
    }


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    count=st.integers(1, 12),
    layout=st.sampled_from(["rows", "columns", "named columns", "end to end"]),
    delimiter=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    form=st.sampled_from(["{}", "{:.4f}", "{:.2f}", "{:.6E}", "{:+.1f}", "{:.0f}"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(
        ["", "Run 12, µ-Raman\n", "# exported 2024-01-02 10:30\n\n", "Operator;Zoë\nGain;2\n\n"]
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    direction=st.sampled_from([1, -1]),
    large=st.booleans(),
)
def test_any_dialect_gives_the_numbers_that_were_saved(
    folder, seed, count, layout, delimiter, decimal, form, quoting, ending, title, encoding, direction, large
):
    random = np.random.default_rng(seed)
    axis = random.uniform(-100, 900) + np.cumsum(random.uniform(2, 9, random.integers(20, 60)))
    numbers = np.vstack([axis, random.normal(300, 10 ** random.uniform(1, 4), (count, axis.size))])[
        :, ::direction
    ]
    spelt = [[form.format(value) for value in row] for row in numbers]
    x, *ys = [[cell.replace(".", decimal) for cell in row] for row in spelt]
    rows = {
        "rows": [["label", *x], *([f"cell {n}", *y] for n, y in enumerate(ys))],
        "columns": zip(x, *ys, strict=True),
        "named columns": [["Raman shift", *(f"s{n}" for n in range(count))], *zip(x, *ys, strict=True)],
        "end to end": [[n, 7, *point] for n, y in enumerate(ys) for point in zip(x, y, strict=True)],
    }[layout]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows(rows)
    (folder / "saved.txt").write_bytes((title + text.getvalue()).encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "ramanlive.formats._text.dialect._CompiledParser.pays_after_bytes", 0 if large else 2**60
        )
        spectra = read(folder / "saved.txt")
    assert_array_equal(
        np.vstack([spectra.shift_cm1, spectra.intensity]), np.array(spelt, dtype=float)[:, ::direction]
    )


short_numbers = st.from_regex(r" ?[-+]?[0-9]{1,7}(\.[0-9]{0,8})?([eE][-+]?(0?[0-9]|1[0-4]))?", fullmatch=True)


def compiled(line, width):
    values, codes = np.empty(width), np.frombuffer(f"{line}\n".encode(), np.uint8)
    return values.tolist() if parse_short_numbers(codes, ord(","), ord("."), width, values) else None


@given(st.lists(short_numbers, min_size=1, max_size=20))
def test_the_compiled_parser_rounds_as_python_does(cells):
    assert compiled(",".join(cells), len(cells)) == list(map(float, cells))


@pytest.mark.parametrize(
    "text",
    [
        "1",
        "1,",
        "1,2,3",
        "1\n2",
        "1,2\n3",
        "1,-",
        "1,.",
        "1,2e",
        "1,2x",
        "1,1e23",
        "1,1e1000",
        "1," + "1" * 16,
    ],
)
def test_the_compiled_parser_declines_what_it_cannot_read_exactly(text):
    assert compiled(text, 2) is None


SOUND = [
    table(),
    table(";").replace(".", ","),
    two_columns(),
    two_columns(counts=COUNTS[0]) * 2,
    jcamp("400A0J0T%T\n1200C0j0k5%\n1800e", 8),
]
edits = st.tuples(
    st.floats(0, 1), st.integers(0, 30), st.sampled_from([*'\n\t,;" #-.e9', "", "nan", "1e999", "label"])
)


@settings(max_examples=200)
# An earlier test's litter may be collected at any time.
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@given(text=st.sampled_from(SOUND), changes=st.lists(edits, min_size=1, max_size=4))
def test_damaged_text_gives_spectra_or_an_input_error(folder, text, changes):
    for place, removed, inserted in changes:
        at = int(place * len(text))
        text = text[:at] + inserted + text[at + removed :]
    (folder / "damaged.txt").write_text(text)
    with suppress(InputError):
        assert len(read(folder / "damaged.txt")) > 0
