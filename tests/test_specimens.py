import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ramanlive import Spectra
from ramanlive.specimens import first_copies, id_key, specimen_rows, spectrum_keys


def table(count, **columns):
    return Spectra([1, 2, 3], np.arange(3.0 * count).reshape(count, 3), columns=columns)


def named(*args, **given):
    return {str(specimen): rows.tolist() for specimen, rows in specimen_rows(*args, **given).items()}


@given(st.text(st.characters(categories=["L", "N"]), max_size=8))
def test_ids_match_in_any_letter_case(text):
    assert id_key(text) == id_key(text.upper()) == id_key(f" {text.lower()} ")


def test_ids_match_in_every_script_and_keep_their_accents():
    for one, other in [("e\u0301lodie", "ÉLODIE"), ("straße", "STRASSE"), ("οδός", "ΟΔΌΣ"), ("İpek", "ipek")]:
        assert id_key(one) == id_key(other)
    assert id_key("élodie") != id_key("elodie")


def test_a_specimen_is_a_patient_and_an_id_whatever_the_label():
    spectra = table(4, group=["É", "B", "é ", "É"], specimen=["s1", "s1", "S1", "s2"], label=list("abcd"))
    assert named(spectra) == {"É/s1": [0, 2], "B/s1": [1], "É/s2": [3]}
    assert named(spectra, patient="P") == {"P/s1": [0, 1, 2], "P/s2": [3]}
    assert named(table(3, group=["A", "A", ""], label=list("abc")), "f.csv") == {"A": [0, 1], "f.csv": [2]}
    assert len(specimen_rows(table(2, group=["a/b", "a"], specimen=["c", "b/c"]))) == 2


def test_a_copy_is_known_on_another_axis_and_counts_once():
    counts = np.array([[1.1, 2, 3], [4, 5, 6], [1.1, 2, 3]])
    padded = Spectra([5, 6, 7, 8], np.pad(counts.astype("f4"), ((0, 0), (0, 1)), constant_values=np.nan))
    assert spectrum_keys(Spectra([1, 2, 3], counts)) == spectrum_keys(padded)
    assert first_copies(padded).tolist() == [True, True, False]
    assert first_copies(padded, within=np.array([0, 0, 1])).all()
