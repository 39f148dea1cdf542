from collections import Counter

import numpy as np
import pytest
from cohorts import SHIFT_CM1, bad_spectra, cohort, fluorescence, peaks, with_columns

from ramanlive import Spectra, read
from ramanlive.models import TrainSettings, train
from ramanlive.models.kinds import KINDS
from ramanlive.processing import Recipe


def codes(model, spectra):
    """How often each code was given; None counts the answers."""
    return Counter(each.reasons[0].code if each.reasons else None for each in model.classify(spectra))


def assert_refuses_all_bad(model, good):
    random = np.random.default_rng(0)
    for name, rows in bad_spectra(good).items():
        scales = 10.0 ** random.uniform(-9, 9, (len(rows), 1))
        for each in model.classify(Spectra(good.axis, np.vstack([rows, rows * scales]))):
            assert each.outcome == "refused", name
            assert (each.label, each.probabilities, each.quantity) == (None, None, None)
            assert each.reasons[0].message.endswith(".")


def test_bad_spectra_get_no_class_and_new_patients_do(model, unseen):
    assert_refuses_all_bad(model, unseen)
    assert codes(model, unseen)[None] >= 0.95 * len(unseen)
    assert model.info.validation.refused <= 0.05


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_behind_the_gate(kind, unseen):
    target = "dose" if KINDS[kind].quantitative else "label"
    model = train(cohort(groups=9), TrainSettings(kind=kind, tune=False, cv=2, target=target), jobs=1)
    assert_refuses_all_bad(model, unseen)
    assert codes(model, unseen)[None] >= 0.9 * len(unseen)


@pytest.mark.parametrize("noise", [0.001, 0.15])
@pytest.mark.parametrize("steps", ["despike", "savgol,asls,vector"])
def test_the_gate_holds_under_any_recipe_and_noise(noise, steps):
    model = train(cohort(noise=noise), TrainSettings(components=5, recipe=Recipe.from_names(steps)), jobs=1)
    new = cohort(seed=1, noise=noise)
    assert_refuses_all_bad(model, new)
    assert codes(model, new)[None] >= 0.95 * len(new)


def test_junk_among_the_training_spectra_is_culled_and_teaches_the_gate_nothing(training, unseen):
    bad, intensity = bad_spectra(training), training.intensity.copy()
    junk = np.arange(3, len(training), 8)
    intensity[junk] = np.resize(
        [bad[name][3] for name in ("polystyrene", "glass", "noise")], (len(junk), 400)
    )
    intensity[junk] *= np.linspace(1, 2, len(junk))[:, None]
    model = train(training.replace(intensity=intensity), jobs=1)
    assert [culled.spectrum - 1 for culled in model.info.culled] == junk.tolist()
    assert_refuses_all_bad(model, unseen)
    assert model.info.validation.refused == pytest.approx(1 / 8, abs=0.02)


def test_mislabelled_glass_is_set_aside_with_tuning_off(training):
    intensity = training.intensity.copy()
    intensity[[5, 70]] = bad_spectra(training)["glass"][[2, 3]]
    culled = train(training.replace(intensity=intensity), TrainSettings(components=5), jobs=1).info.culled
    assert [(each.spectrum, each.code) for each in culled] == [(6, "substrate_only"), (71, "substrate_only")]


def test_two_groups_are_enough_to_answer_for_a_third(unseen):
    batches = with_columns(cohort(groups=6), group=np.repeat(["monday", "tuesday"], 24))
    model = train(batches, jobs=1)
    assert codes(model, unseen)[None] >= 0.95 * len(unseen)
    assert_refuses_all_bad(model, unseen)


def test_a_cohort_too_varied_for_a_tight_gate_is_warned_of(training):
    unrelated = np.random.default_rng(0).normal(size=training.intensity.shape).cumsum(axis=1)
    model = train(training.replace(intensity=unrelated), TrainSettings(components=5), jobs=1)
    assert "may let unrelated spectra through" in " ".join(model.info.warnings)


def test_each_fault_is_named(model, unseen):
    random, good, bad = np.random.default_rng(0), unseen.intensity[:40], bad_spectra(unseen)
    with_gap = good.copy()
    with_gap[:, 200] = np.nan
    faults = [
        ("saturated", bad["clipped"]),
        ("no_signal", bad["noise"]),
        ("no_signal", bad["zeros"]),
        ("not_finite", with_gap),
        ("too_noisy", random.normal(good, 150)),
        ("substrate_only", bad["glass"][:8]),
        ("unfamiliar", bad["polystyrene"][:8]),
        ("unfamiliar", good + 1e8 * fluorescence(random, 1)),
    ]
    for code, rows in faults:
        assert codes(model, Spectra(SHIFT_CM1, rows))[code] >= 0.85 * len(rows), code
    assert codes(model, Spectra(SHIFT_CM1[:300], good[:, :300])) == {"range_not_covered": 40}


@pytest.mark.parametrize("shift_cm1", [-20, -6, 1, 5, 12])
def test_a_shifted_axis_is_refused_with_its_size(model, shift_cm1):
    wide = cohort(seed=1, groups=3, axis=np.arange(500.0, 1900, 2))
    for each in model.classify(wide.replace(axis=wide.axis + shift_cm1)):
        if shift_cm1 == 1:
            assert each.outcome == "classified"
        else:
            assert each.reasons[0].code == "axis_shifted"
            assert int(each.reasons[0].message.split()[4]) == pytest.approx(shift_cm1, abs=1)


@pytest.mark.parametrize("scale", [1e-100, 1e-3, 1e100])
def test_scale_matters_only_to_a_recipe_that_keeps_it(model, training, unseen, scale):
    scaled = unseen.replace(intensity=unseen.intensity * scale)
    assert [each.label for each in model.classify(scaled)] == [each.label for each in model.classify(unseen)]
    plain = train(training, TrainSettings(components=5, recipe=Recipe.from_names("arpls")), jobs=1)
    assert codes(plain, scaled) == {"unfamiliar": len(unseen)}


def test_measured_cells_are_answered_and_measured_standards_are_not(measured):
    cells = read(measured / "labelled/ecoli_growth_phase.csv")
    standards = [read(path) for path in measured.glob("standards/charisma_*/[Pn][SC]*")]
    standards.append(read(measured / "standards/glass_background/glass_slide_background.txt"))
    rows = [np.interp(cells.axis, each.shift_cm1, each.intensity[0]) for each in standards]
    bad = np.random.default_rng(0).normal(np.vstack([rows, cells.intensity[:, ::-1]]), 1)
    right = np.full(len(cells), np.nan)
    for replicate in np.unique(cells.columns["group"]):
        test = cells.columns["group"] == replicate
        model = train(cells[~test], TrainSettings(range=(600, 1800)), jobs=1)
        assert codes(model, Spectra(cells.axis, bad))[None] == 0
        pairs = zip(model.classify(cells[test]), cells.columns["label"][test], strict=True)
        right[test] = [each.label == label if each.label else np.nan for each, label in pairs]
    assert np.isnan(right).mean() <= 0.05
    assert (
        np.mean([np.nanmean(right[cells.columns["label"] == name]) for name in model.info.classes]) >= 0.711
    )


def test_a_substrate_that_dwarfs_the_sample_is_refused_alone(training, unseen):
    glass = 2e5 * np.array([0.4, 1, 0.6]) @ peaks([(790, 90), (1095, 110), (1380, 90)])
    random = np.random.default_rng(0)

    def on_glass(cells):
        return cells.replace(intensity=glass + cells.intensity * random.uniform(3, 15, (len(cells), 1)))

    model = train(on_glass(training), TrainSettings(components=8), jobs=1)
    assert codes(model, on_glass(unseen))[None] >= 0.95 * len(unseen)
    assert codes(model, Spectra(SHIFT_CM1, random.normal(glass, 150, (50, 400))))[None] == 0


def test_measured_glass_is_refused_by_a_model_of_algae_on_glass(measured):
    model = train(
        read(measured / "labelled/algae_on_glass.csv"), TrainSettings(independent=True, range=(713, 1800))
    )
    glass = read(measured / "standards/glass_background/glass_slide_background.txt")
    assert codes(model, glass) == {"substrate_only": 1}
    assert model.info.validation.refused < 0.06


@pytest.fixture(scope="module")
def clean_model():
    return train(cohort(noise=0.002, effect=0.2))


def test_a_fault_too_narrow_for_the_gate_is_refused_where_spectra_are_clean(clean_model):
    good = cohort(1, noise=0.002, effect=0.2)
    assert codes(clean_model, good)[None] >= 0.95 * len(good)
    for shift_cm1 in (660, 1160, 1520):
        dip = 120 * np.exp(-0.5 * ((SHIFT_CM1 - shift_cm1) / 5) ** 2)
        faulty = good.replace(intensity=good.intensity - dip)
        gate, resampled = clean_model.parts.gate.band_shape, clean_model.inspect(faulty).processed.resampled
        assert len(gate.refusals(resampled, gate.measure(gate.of(resampled)))) < 10
        assert codes(clean_model, faulty) == {"unfamiliar": len(good)}


@pytest.mark.parametrize("factor", [0.985, 1.015])
def test_a_stretched_axis_is_refused_though_it_is_right_on_average(model, factor):
    wide = cohort(1, axis=np.linspace(560, 1840, 427))
    stretched = wide.replace(axis=1060 + (wide.axis - 1060) * factor)
    assert codes(model, stretched)["axis_shifted"] > 0.9 * len(wide)


def test_a_class_that_splits_in_two_is_not_culled_to_one_side():
    spectra = cohort(groups=6, classes=("a", "b"))
    other_kind = spectra.columns["group"] == spectra.columns["group"][0]
    other_kind[16:20] = True
    bands = 6000 * peaks([(1180, 8), (1520, 8)]).sum(axis=0)
    split = spectra.replace(intensity=spectra.intensity + other_kind[:, None] * bands)
    assert not train(split).info.culled
    other_kind[2:] = False
    strays = spectra.replace(intensity=spectra.intensity + other_kind[:, None] * bands)
    assert [each.spectrum for each in train(strays).info.culled] == [1, 2]


def test_a_class_saved_as_1_and_as_1_point_0_is_one_class(training):
    numbers = np.unique(training.columns["label"], return_inverse=True)[1]
    labels = [f"{number}.0" if row % 3 else str(number) for row, number in enumerate(numbers)]
    assert train(with_columns(training, label=labels), TrainSettings(components=5)).info.classes == (
        "0",
        "1",
        "2",
    )


def test_a_table_whose_classes_alternate_row_by_row_passes_them_all():
    settings = {"noise": 0.002, "effect": 1.5}
    spectra = cohort(groups=18, each=28, **settings)
    spectra = spectra.replace(intensity=spectra.intensity + marked(spectra))
    alternating = spectra[np.arange(len(spectra)).reshape(18, 28).T.ravel()]
    unseen = cohort(1, **settings)
    model = train(alternating, TrainSettings(components=10))
    assert codes(model, unseen.replace(intensity=unseen.intensity + marked(unseen)))[None] >= 0.95 * len(
        unseen
    )


def marked(spectra):
    """A band that only one class has."""
    return 300 * np.outer(spectra.columns["label"] == "high", peaks([(1180, 8)])[0])
