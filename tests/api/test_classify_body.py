import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from ramanlive import InputError
from ramanlive.api.classify_body import parse

NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-1000, 1000)


@given(
    st.lists(st.lists(NUMBERS, min_size=3, max_size=3), min_size=1, max_size=4),
    st.sampled_from(["S1", '"intensity": [[9, 9, 9]]', "a]b[c"]),
    st.sampled_from([None, 0, 2]),
    st.permutations(["sample", "shift_cm1", "intensity"]),
)
def test_rows_are_those_of_the_standard_parser(rows, sample, indent, order):
    fields = {"sample": sample, "shift_cm1": [1, 2, 3], "intensity": rows}
    spectra, named, many = parse(json.dumps({name: fields[name] for name in order}, indent=indent).encode())
    assert (spectra.intensity.tolist(), named.sample, many) == (rows, sample, True)


@pytest.mark.parametrize(
    "rows",
    [
        "[[1, 2], [3, NaN]]",
        "[[1, 2], [3, 4",
        "[[1, 2] [3, 4]]",
        "[[1, 2], 3]",
        "[[[1, 2]]]",
        '[[1, "]"]]',
        "[[]]",
    ],
)
def test_bad_rows_are_refused(rows):
    with pytest.raises((InputError, ValidationError)):
        parse(f'{{"shift_cm1": [1, 2], "intensity": {rows}}}'.encode())


def test_each_body_gets_its_own_axis_and_a_faulty_one_is_named():
    for axis in ([1, 2, 3], [1, 2, 4], [1, 2, 3]):
        spectra = parse(json.dumps({"shift_cm1": axis, "intensity": [5, 6, 7]}).encode())[0]
        assert spectra.axis.tolist() == axis
        spectra.axis[0] = 0
    with pytest.raises(ValidationError, match=r"shift_cm1\.1"):
        parse(b'{"shift_cm1": [1, "2"], "intensity": [5, 6]}')
    with pytest.raises(ValidationError, match="column 24"):
        parse(b'{"shift_cm1": [1, 2, 3];')
