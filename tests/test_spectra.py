import numpy as np
import pytest

from ramanlive import InputError, Spectra
from ramanlive.files import replacing
from ramanlive.spectra import vacuum_wavenumber_cm1


def test_descending_axis_flips_with_its_values():
    spectra = Spectra([3, 2, 1], [30, 20, 10], saturated=[True, False, False])
    assert spectra.shift_cm1.tolist() == [1, 2, 3]
    assert spectra.intensity.tolist() == [[10, 20, 30]]
    assert spectra.saturated.tolist() == [[False, False, True]]


@pytest.mark.parametrize(
    ("axis", "intensity", "cause"),
    [
        ([1, 2, 2], [0, 0, 0], "repeats"),
        ([1, 3, 2, 4], [0, 0, 0, 0], "folds back"),
        ([1, np.nan], [0, 0], "NaN"),
        ([1, 2], [[0, 0], [0]], "equal length"),
        ([1, 2], [0, 0, 0], "2 points"),
        (np.arange(10**6), np.zeros(10**6), "65536"),
    ],
)
def test_bad_arrays_name_the_cause(axis, intensity, cause):
    with pytest.raises(InputError, match=cause):
        Spectra(axis, intensity)


def test_unsigned_counts_do_not_wrap():
    assert (Spectra([1, 2], np.array([5, 6], np.uint16)).intensity - 10).tolist() == [[-5, -4]]


def test_nanometres_are_never_taken_for_shifts():
    spectra = Spectra.on_axis([800, 900], "nm", [1, 2])
    with pytest.raises(InputError, match="laser wavelength"):
        _ = spectra.shift_cm1
    assert spectra.replace(laser_nm=785).shift_cm1 == pytest.approx([238.79, 1627.3], abs=0.02)


def test_vacuum_wavenumber_of_the_helium_neon_line():
    assert 1e7 / vacuum_wavenumber_cm1(632.8165) == pytest.approx(632.9914, abs=2e-4)


def test_rows_keep_their_columns():
    spectra = Spectra([1, 2], [[1, 2], [3, 4]], columns={"label": ["a", "b"]})
    assert spectra[1].columns["label"].tolist() == ["b"]
    assert spectra[[True, False]].intensity.tolist() == [[1, 2]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fail_midway():
        with replacing(tmp_path / "out") as scratch:
            scratch.write_text("new")
            raise RuntimeError

    (tmp_path / "out").write_text("old")
    with pytest.raises(RuntimeError):
        fail_midway()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
