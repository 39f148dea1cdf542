from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cohorts import CLASSES, SHIFT_CM1, bad_spectra, cohort, fluorescence, with_columns

from ramanlive import InputError, Reason, Spectra
from ramanlive.models import Diagnosis, TrainSettings, evaluate, specimen_verdict, train
from ramanlive.models.explanation.bands import assignment


def test_a_diagnosis_is_identical_alone_in_any_batch_and_on_any_thread(model, unseen):
    bad = np.vstack([rows[:3] for rows in bad_spectra(unseen).values()] + [np.full(400, np.nan)])
    mixed = Spectra(SHIFT_CM1, np.random.default_rng(0).permutation(np.vstack([unseen.intensity, bad])))
    together = model.classify(mixed)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda row: model.classify(mixed[row])[0], range(len(mixed)))) == together
    assert model.classify(mixed[::-1]) == together[::-1]
    assert model.inspect(mixed[:20]).diagnoses == together[:20]
    assert [Diagnosis.from_dict(each.to_dict()) for each in together] == together
    assert model.classify(mixed[:0]) == []


def test_spectra_on_another_axis_are_classified(model):
    other = cohort(seed=1, axis=np.geomspace(2000, 450, 1300))
    assert np.mean([each.label for each in model.classify(other)] == other.columns["label"]) > 0.9


def test_ten_times_the_fluorescence_changes_few_answers(model, unseen):
    glowing = unseen.replace(
        intensity=unseen.intensity + 40_000 * fluorescence(np.random.default_rng(0), 144)
    )
    pairs = zip(model.classify(unseen), model.classify(glowing), strict=True)
    kept = [before.label == after.label for before, after in pairs if after.label]
    assert len(kept) > 0.8 * len(unseen)
    assert np.mean(kept) > 0.95


def test_a_recalibrated_detector_still_covers_the_default_range(model):
    assert all(each.label for each in model.classify(cohort(seed=1, groups=3, axis=SHIFT_CM1 + 4)))


def test_a_model_knows_its_bench_and_range():
    wide = cohort(groups=6, axis=np.arange(100.0, 3300, 4))
    wide = wide.replace(laser_nm=785.0, intensity_corrected=False, simulated=True)
    model = train(wide, TrainSettings(components=3))
    info = model.info
    for bench in ({"laser_nm": 532.0}, {"intensity_corrected": True}):
        assert {each.reasons[0].code for each in model.classify(wide.replace(**bench))} == {"wrong_bench"}
        with pytest.raises(InputError, match="another bench"):
            evaluate(model, wide.replace(**bench))
    for bench in ({"laser_nm": 786.5}, {"laser_nm": None, "intensity_corrected": None}):
        assert model.classify(wide.replace(**bench)) == model.classify(wide)
    assert (info.laser_nm, info.intensity_corrected, info.simulated) == (785, False, True)
    assert info.range_cm1 == (400, 1800)


def test_the_driving_band_is_the_one_that_marks_the_class(model, unseen):
    for label, marker_cm1, name in (("high", 786, "DNA and RNA"), ("low", 1336, assignment(1336))):
        inspection = model.inspect(unseen[unseen.columns["label"] == label][::4])
        firsts = [bands[0] for bands in inspection.bands]
        found = [abs(band.shift_cm1 - marker_cm1) <= 8 and band.assignment == name for band in firsts]
        assert np.mean(found) > 0.7
        assert {band.direction for band, hit in zip(firsts, found, strict=True) if hit} == {"higher"}
        centres = {each: np.mean(points, axis=0) for each, points in model.score_map["points"].items()}
        position = np.mean(inspection.positions, axis=0)
        assert min(centres, key=lambda each: np.linalg.norm(centres[each] - position)) == label
    assert assignment(1900) is None


def test_a_refused_spectrum_has_no_explanation(model):
    inspection = model.inspect(Spectra(SHIFT_CM1, np.zeros(400)))
    assert (inspection.positions, inspection.bands) == ([None], [()])


@pytest.mark.parametrize(
    ("answers", "label", "code"),
    [
        ("aab", "a", None),
        ("bb--", "b", None),
        ("", None, "too_few_answered"),
        ("a", None, "too_few_answered"),
        ("aa---", None, "too_few_answered"),
        ("aabb", None, "disagreement"),
    ],
)
def test_specimen_verdict(answers, label, code):
    diagnoses = {
        "a": Diagnosis("classified", "a", {"a": 0.9, "b": 0.1}),
        "b": Diagnosis("classified", "b", {"a": 0.3, "b": 0.7}),
        "-": Diagnosis.refused([Reason("no_signal", "")]),
    }
    verdict = specimen_verdict([diagnoses[answer] for answer in answers]).to_dict()
    assert (verdict["outcome"], verdict["label"]) == ("classified" if label else "inconclusive", label)
    assert [reason["code"] for reason in verdict["reasons"]] == ([code] if code else [])
    assert verdict["answered"] == sum(verdict["votes"].values()) == len(answers.strip("-"))


def test_verdicts_are_validated_per_specimen(model, unseen):
    unseen = with_columns(unseen, specimen=np.arange(len(unseen)) // 4 % 2)
    confusion = np.zeros((3, 3), dtype=int)
    for start in range(0, len(unseen), 4):
        if label := model.verdict(model.classify(unseen[start : start + 4])).label:
            confusion[CLASSES.index(unseen.columns["label"][start]), CLASSES.index(label)] += 1
    metrics = evaluate(model, unseen).per_specimen
    assert (metrics.specimens, metrics.confusion) == (36, confusion.tolist())
    assert metrics.inconclusive == pytest.approx(1 - confusion.sum() / 36)
    assert model.info.validation.per_specimen.specimens == 18
