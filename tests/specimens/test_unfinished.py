"""A part of a specimen never gets a verdict that the rest could overturn."""

import pytest
from lab import cells, lab_of
from rig import Gate, cell_model, eventually, sim_station

from ramanlive.models import TrainSettings, train
from ramanlive.models.verdict.margin import MarginRule
from ramanlive.reasons import Reason
from ramanlive.simulators import CLASSES
from ramanlive.station.demo import simulate_cohort
from ramanlive.station.specimens.unfinished import Progress, doubt_of_unfinished
from ramanlive.station.store.calibrations import ActiveCalibration
from ramanlive.station.store.upkeep.verify import verify

GRID = {"step_um": 20, "columns": 4, "rows": 4}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    graded = train(simulate_cohort(20, 8), TrainSettings(components=12, range=(450, 1800), severity=CLASSES))
    with sim_station(folder := tmp_path_factory.mktemp("lab")) as station, lab_of(station) as running:
        running.unordered, running.graded = station.models.active.id, running.activate(graded)
        yield running
    assert not verify(folder).problems


@pytest.fixture(autouse=True)
def as_usual(lab):
    lab.post(f"models/{lab.graded}/activate")
    lab.post("laser/arm", power_mw=50)
    lab.station.devices.simulator.place("healthy", 100)


def begun(lab, sample, **body):
    """A scan that holds after eight spectra."""
    Gate(lab.station, 8)
    scan = lab.post("scans", sample=sample, **body)
    eventually(lambda: lab.get(f"scans/{scan['id']}")["done"] == 8)
    del lab.station.bench.measure_sample
    return scan


def aborted(lab, sample, **body):
    return lab.ended(lab.post(f"scans/{begun(lab, sample, **body)['id']}/abort"))


def said(verdict):
    return verdict["label"] or verdict["reasons"][0]["code"]


@pytest.mark.parametrize("end", ["abort", "stop", "fault"])
def test_a_mild_verdict_waits_for_the_whole_slide(lab, end):
    scan = begun(lab, end, grid=GRID)
    assert said(lab.verdict(end)) == "still_scanning"
    if end == "fault":
        lab.station.guard.disarm("the interlock is open")
    else:
        lab.post(f"scans/{scan['id']}/abort" if end == "abort" else "stop")
    assert lab.ended(scan)["state"] == ("failed" if end == "fault" else "aborted")
    verdict = lab.verdict(end)
    assert (verdict["outcome"], said(verdict), verdict["probabilities"]) == (
        "inconclusive",
        "cut_short",
        None,
    )
    assert "after 8 of 16 spectra. So far it is healthy" in verdict["reasons"][0]["message"]
    assert lab.items("verdicts", specimen_id=scan["specimen_id"]) == [verdict]
    assert "<strong>Inconclusive" in lab.client.get("/v1/specimens/report", params={"sample": end}).text
    lab.ended(lab.post(f"scans/{scan['id']}/reprocess"))
    assert said(lab.verdict(end)) == "cut_short"


def test_a_map_whose_calibration_expires_on_the_way_is_cut_short(lab, monkeypatch):
    gate = Gate(lab.station, 8)
    scan = lab.post("scans", sample="lapsed", grid=GRID)
    eventually(lambda: lab.get(f"scans/{scan['id']}")["done"] == 8)
    monkeypatch.setattr(
        ActiveCalibration, "refusal", property(lambda _: Reason("uncalibrated", "It expired."))
    )
    gate.allow()
    assert lab.ended(scan).items() >= {"state": "failed", "done": 8, "error": "It expired."}.items()
    assert said(lab.verdict("lapsed")) == "cut_short"
    del lab.station.bench.measure_sample


def test_a_blind_test_says_that_it_scores_a_part(lab):
    aborted(lab, "blind", grid=GRID)
    scored = lab.client.post("/v1/blind-tests", content="sample,label\nblind,healthy\n").json()
    assert any("1 specimens were measured in part" in each for each in scored["warnings"])


def test_the_most_severe_verdict_stands(lab):
    lab.station.devices.simulator.place("high grade", 100)
    aborted(lab, "severe", grid=GRID)
    verdict = lab.verdict("severe")
    assert (said(verdict), verdict["notes"][0]["code"]) == ("high grade", "cut_short")


def test_only_a_whole_scan_of_the_same_area_makes_up_for_it(lab):
    aborted(lab, "again", grid=GRID)
    for elsewhere in ({"count": 20}, {"grid": GRID | {"x_um": 40}}):
        lab.scan("again", **elsewhere)
        assert said(lab.verdict("again")) == "cut_short"
    whole = lab.scan("again", grid={"step_um": 30, "columns": 3, "rows": 3})
    verdict = lab.verdict("again")
    assert (said(verdict), verdict["spectra"], verdict["notes"]) == ("healthy", 8 + 20 + 16 + 9, [])
    lab.correct(whole, withdrawn=True)
    assert said(lab.verdict("again")) == "cut_short"


def test_a_second_press_that_is_aborted_takes_no_verdict_away_but_a_larger_plan_does(lab):
    lab.scan("twice", count=12)
    aborted(lab, "twice", count=12)
    assert said(lab.verdict("twice")) == "healthy"
    larger = aborted(lab, "twice", count=99)
    assert said(lab.verdict("twice")) == "cut_short"
    lab.correct(larger, withdrawn=True)
    assert said(lab.verdict("twice")) == "healthy"


def test_without_a_severity_order_the_edge_of_a_mixed_slide_is_no_verdict(lab):
    lab.post(f"models/{lab.unordered}/activate")
    lab.station.devices.simulator.place("mixed slide")
    aborted(lab, "edge", grid={"x_um": -80, "y_um": -80, "step_um": 20, "columns": 9, "rows": 9})
    verdict = lab.verdict("edge")
    assert said(verdict) == "cut_short"
    assert "So far it is healthy" in verdict["reasons"][0]["message"]


@pytest.mark.parametrize("settled", [True, False])
def test_without_a_severity_order_a_part_of_the_cells_stands_if_the_rule_calls_it_settled(
    monkeypatch, settled
):
    monkeypatch.setattr(MarginRule, "_settled", lambda self, answers, remaining: settled and remaining == 8)
    model = cell_model()
    diagnoses = model.classify(cells("healthy", 8))
    row = {"id": 1, "finished_at": "then", "state": "aborted", "done": 8, "total": 16, "refused": 0}
    search = Progress.of(row | {"request": '{"cells": {"count": 16}}'})
    assert (doubt_of_unfinished(model.verdict(diagnoses), model, diagnoses, [search]) is None) == settled


@pytest.mark.parametrize(("earlier", "expected"), [("healthy", "healthy"), ("high grade", "left_out")])
def test_a_mild_verdict_does_not_leave_out_what_another_model_found_worse(lab, earlier, expected):
    sample = f"earlier {earlier}"
    lab.post(f"models/{lab.unordered}/activate")
    [first] = lab.upload(cells(earlier, 4), sample=sample)
    lab.post(f"models/{lab.graded}/activate")
    lab.scan(sample, count=10)
    assert (said(lab.verdict(sample)), lab.verdict(sample)["left_out"]) == (expected, 4)
    lab.ended(lab.post(f"scans/{first['id']}/reprocess"))
    assert said(lab.verdict(sample)) == earlier


@pytest.mark.parametrize(("earlier", "expected"), [("healthy", "healthy"), ("high grade", "left_out")])
def test_nor_does_a_verdict_without_an_order_leave_out_another_class(lab, earlier, expected):
    lab.upload(cells(earlier, 6), sample=f"unordered {earlier}")
    lab.post(f"models/{lab.unordered}/activate")
    lab.scan(f"unordered {earlier}", count=5)
    assert said(lab.verdict(f"unordered {earlier}")) == expected


def test_without_an_order_until_sure_looks_far_enough_to_see_a_mixed_slide(lab):
    lab.post(f"models/{lab.unordered}/activate")
    lab.station.devices.simulator.place("mixed slide")
    grid = {"x_um": -80, "y_um": -80, "step_um": 20, "columns": 9, "rows": 9}
    lab.scan("spread", grid=grid, until_sure=True)
    assert said(lab.verdict("spread")) == "mixed"


def test_verify_finds_a_sealed_verdict_that_its_diagnoses_do_not_give(tmp_path, monkeypatch):
    with sim_station(tmp_path) as station, lab_of(station) as lab, monkeypatch.context() as faulty:
        faulty.setattr(MarginRule, "_decide", lambda self, answers: (0, answers.outputs.mean(axis=0)))
        lab.scan("S1", count=5)
        assert lab.verdict("S1")["label"] == "healthy"
    assert verify(tmp_path).problems == ["verdicts 1 does not follow from its diagnoses"]
