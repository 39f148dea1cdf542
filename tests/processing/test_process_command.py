import tracemalloc

import numpy as np
import pytest
from step_cases import AXIS, bands, cells, glass, lorentzian, run

from ramanlive import Spectra, read
from ramanlive.formats import write
from ramanlive.processing import batch, carried_reasons
from ramanlive.processing.calibration import STANDARDS, calibrate, calibrate_intensity


@pytest.fixture(autouse=True)
def in_a_folder_with_cells(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("cells.csv", cells(5).replace(columns={"label": list("ababa")}))


def test_with_no_steps_nothing_changes(cli):
    assert cli("process", "cells.csv", "-o", "out.csv").code == 0
    assert np.array_equal(read("out.csv").intensity, cells(5).intensity)
    assert list(read("out.csv").columns) == ["label"]


def test_repairs_and_refusals_are_reported_in_their_rows(cli):
    spectra = cells(4)
    spectra.intensity[0, 50:52] += 4000
    spectra.intensity[1] = np.minimum(spectra.intensity[1], 1800)
    spectra.intensity[2, 7] = np.nan
    write("raw.csv", spectra)
    outcome = cli("process", "raw.csv", "-o", "out.csv", "--steps", "despike,savgol,arpls,vector", "--json")
    assert outcome.json["refused"] == {"saturated": 1, "not_finite": 1}
    assert outcome.json["repaired_pixels"] == 2
    assert "Shorten the exposure" in outcome.err
    out = read("out.csv")
    assert np.array_equal(
        out.intensity, run("despike,savgol,arpls,vector", spectra).intensity, equal_nan=True
    )
    assert out.columns["repaired_pixels"].tolist() == ["50 51", "", "", ""]
    assert cli("process", "out.csv", "-o", "again.csv", "--steps", "snv").code == 0
    assert read("again.csv").columns["refused"].tolist() == ["", "saturated", "not_finite", ""]


def test_a_refusal_binds_only_ranges_that_hold_its_fault(cli):
    rows = cells(3).intensity
    rows[0, :20] = rows[1, 300:310] = 9000
    rows[2] = 5
    write("raw.csv", Spectra(AXIS, rows))
    for source, target in (("raw.csv", "once.csv"), ("once.csv", "twice.csv")):
        assert cli("process", source, "-o", target, "--steps", "despike,gaussian").code == 0
        out = read(target)
        assert out.columns["refused_cm1"].tolist() == ["380 to 458", "980 to 1038", ""]
        assert list(carried_reasons(out, AXIS)) == [0, 1, 2]
        assert list(carried_reasons(out, AXIS[100:])) == [1, 2]


def test_files_with_other_axes_and_columns_join_when_resampled(cli):
    write("other.csv", cells(2, np.linspace(500.2, 1900, 900)).replace(laser_nm=785.0))
    refusal = cli("process", "cells.csv", "other.csv", "-o", "out.csv", "--steps", "savgol")
    assert (refusal.code, "add the step resample" in refusal.err) == (2, True)
    for steps in ("resample:spacing_cm1=2", "resample:spacing_cm1=2,msc"):
        assert cli("process", "cells.csv", "other.csv", "-o", "out.csv", "--steps", steps).code == 0
        out = read("out.csv")
        assert np.array_equal(out.axis, np.arange(502, 1801, 2))
        assert out.columns["file"].tolist() == ["cells.csv"] * 5 + ["other.csv"] * 2
        assert out.columns["label"].tolist() == [*"ababa", "", ""]
        assert set(out.columns["refused"]) == {""}


def test_a_step_learns_from_all_the_files(cli):
    write("more.csv", cells(5, seed=1))
    assert cli("process", "cells.csv", "more.csv", "-o", "out.csv", "--steps", "msc").code == 0
    both = Spectra(AXIS, np.vstack([cells(5).intensity, cells(5, seed=1).intensity]))
    assert np.array_equal(read("out.csv").intensity, run("msc", both).intensity)


def test_references_can_be_named_on_the_command_line(cli):
    write("glass.csv", Spectra(AXIS, glass()))
    write("cell.csv", Spectra(AXIS, bands()))
    write("raw.csv", Spectra(AXIS, [2 * bands() + glass(), glass()]))
    steps = "emsc:reference=cell.csv:interferents=glass.csv"
    assert "no sample here" in cli("process", "raw.csv", "-o", "out.csv", "--steps", steps).err
    assert np.allclose(read("out.csv").intensity, [bands(), 0 * AXIS])


@pytest.mark.parametrize(("unit", "way_out"), [("nm", "--laser-nm"), ("pixel", "--calibration")])
def test_only_steps_in_wavenumbers_need_shifts(cli, unit, way_out):
    write("raw.csv", Spectra.on_axis(np.linspace(810, 910, AXIS.size), unit, cells(2).intensity))
    assert (
        cli("process", "raw.csv", "-o", "out.csv", "--steps", "despike,vector", "--json").json["axis_unit"]
        == unit
    )
    assert way_out in cli("process", "raw.csv", "-o", "out.csv", "--steps", "savgol").err
    assert (cli("process", "raw.csv", "-o", "out.csv", "--steps", "savgol", "--laser-nm", 785).code == 0) == (
        unit == "nm"
    )


def test_a_calibration_moves_the_axis_and_hides_no_clipping(cli, tmp_path):
    heights = {620.9: 16, 795.8: 10, 1001.4: 100, 1031.8: 27, 1155.3: 13, 1450.5: 8, 1583.1: 12, 1602.3: 28}
    standard = sum(100 * height * lorentzian(centre + 4, 8) for centre, height in heights.items())
    noise = np.random.default_rng(0).normal(0, 2, AXIS.size)
    calibration = calibrate(Spectra(AXIS, standard + noise), STANDARDS["polystyrene"])
    response = calibrate_intensity(calibration.apply(Spectra(AXIS, 20 * AXIS + noise)), "SRM 2241")
    (tmp_path / "cal.json").write_text(calibration.with_intensity(response).model_dump_json())
    write("raw.csv", Spectra(AXIS, [standard + noise, np.minimum(standard + noise, 1500)]))
    outcome = cli("process", "raw.csv", "-o", "out.csv", "--calibration", "cal.json", "--steps", "vector")
    assert "calibration was checked from" in outcome.err
    out = read("out.csv")
    assert out.axis[out.intensity[0].argmax()] == pytest.approx(1001.4, abs=1)
    assert out.intensity_corrected
    assert out.columns["refused"].tolist() == ["", "saturated"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "cells.csv"], "named twice"),
        (["-o", "out.csv", "--steps", "snv", "--recipe", "r.toml"], "not both"),
        (["-o", "out.csv", "--recipe", "r.toml"], "r.toml"),
        (["-o", "out.csv", "--steps", "emsc:interferents=absent.txt"], "absent.txt"),
        (["absent.csv", "-o", "out.csv"], "absent.csv"),
    ],
)
def test_bad_input_names_the_cause_and_leaves_no_file(cli, tmp_path, arguments, message):
    outcome = cli("process", "cells.csv", *arguments)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["cells.csv"]


def test_memory_does_not_grow_with_the_input(monkeypatch):
    monkeypatch.setattr(batch, "_SAMPLE_VALUES", 50_000)
    recipe = batch.Recipe.from_names("despike,savgol,msc")

    def peak_bytes(chunks):
        job = batch.Batch(recipe, lambda: (cells(50, seed=seed) for seed in range(chunks)))
        tracemalloc.start()
        try:
            assert sum(map(len, job.results(survey=False))) == 50 * chunks
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(1)
    assert peak_bytes(60) < 1.5 * peak_bytes(6)
