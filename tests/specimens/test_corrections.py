"""Mistakes are put right by adding to the record, and the stored verdicts follow."""

import json
import threading

import pytest
from lab import cells, file_lab
from rig import cell_model, client_of, eventually

from ramanlive.formats import write
from ramanlive.spectra import Spectra


def test_a_scan_under_a_mistyped_id_leaves_that_verdict_and_its_report(lab):
    lab.upload(cells("healthy", 6), sample="S1")
    right = lab.verdict("S1")
    [stray] = lab.upload(cells("high grade", 6), sample="S1")
    wrong = lab.verdict("S1")
    assert (wrong["label"], wrong["supersedes"]) == (None, right["id"])
    assert lab.correct(stray, "typed S1 for S2", sample="S2")["sample"] == "S2"
    assert [(lab.verdict(name)["label"], lab.verdict(name)["spectra"]) for name in ("S1", "S2")] == [
        ("healthy", 6),
        ("high grade", 6),
    ]
    assert {each["sample"] for each in lab.items("diagnoses", scan_id=stray["id"])} == {"S2"}
    assert lab.get(f"verdicts/{wrong['id']}") == wrong | {"superseded_by": lab.verdict("S1")["id"]}
    earlier, present = (
        lab.client.get(path).text
        for path in (f"/v1/verdicts/{wrong['id']}/report", "/v1/specimens/report?sample=S1")
    )
    assert ("nconclusive</strong>" in earlier, "nconclusive</strong>" in present) == (True, False)
    history = lab.items(f"scans/{stray['id']}/corrections")
    assert [(each["sample"], each["operator"], each["reason"]) for each in history] == [
        ("S1", "owner", None),
        ("S2", "owner", "typed S1 for S2"),
    ]
    logged = [each for each in lab.items("audit") if each["action"] == "scan.correct"]
    assert logged[-1]["detail"]["reason"] == "typed S1 for S2"


def test_withdrawing_twice_and_restoring(lab):
    scan = lab.scan("W1", patient="PW", count=3)
    first = lab.verdict("W1")
    for _ in range(2):
        assert lab.correct(scan, withdrawn=True)["withdrawn"]
    assert lab.status("specimens", sample="W1") == 404
    told = lab.items("verdicts", after=first["id"], specimen_id=scan["specimen_id"])
    assert [(each["outcome"], each["reasons"][0]["code"]) for each in told] == [
        ("inconclusive", "no_spectra")
    ]
    assert lab.client.post(f"/v1/scans/{scan['id']}/reprocess", json={}).status_code == 409
    lab.correct(scan, withdrawn=False, patient="PW2")
    assert lab.verdict("W1").items() >= {"patient": "PW2", "votes": first["votes"]}.items()
    assert len(lab.items(f"scans/{scan['id']}/corrections")) == 3


@pytest.mark.parametrize("body", [{"sample": "S9"}, {"reason": "why"}, {"reason": "why", "withdrawn": "yes"}])
def test_a_correction_needs_a_change_and_a_reason(lab, body):
    assert lab.client.post(f"/v1/scans/{lab.scan('S8')['id']}/corrections", json=body).status_code == 422


@pytest.mark.parametrize("way", ["at once", "withdrawn first", "with a reason"])
def test_a_file_imported_with_the_wrong_laser_is_imported_again(lab, way):
    good = cells("high grade", 4)
    in_nm = Spectra.on_axis(1e7 / (1e7 / 785 - good.axis), "nm", good.intensity, simulated=True)
    [wrong] = lab.upload(in_nm, f"{way}.csv", laser_nm=532)
    assert wrong["refused"] == 4
    if way == "withdrawn first":
        lab.correct(wrong, withdrawn=True)
    else:
        lab.post(f"scans/{wrong['id']}/labels", label="kept", group=way)
    [right] = lab.upload(in_nm, f"{way}.csv", laser_nm=785, **{"reason": "785"} if "reason" in way else {})
    verdict = lab.verdict(f"{way}.csv")
    assert (verdict["label"], verdict["scan_ids"]) == ("high grade", [right["id"]])
    assert lab.get(f"scans/{wrong['id']}")["withdrawn"]
    assert way == "withdrawn first" or (right["label"], right["patient"]) == ("kept", way)
    assert lab.send(in_nm, laser_nm=785).status_code == 409


def test_a_withdrawn_specimen_does_not_come_back_with_its_grown_table(lab):
    table = cells("healthy", 6, specimen=["out", "out", "in", "in", "in", "in"])
    lab.correct(lab.upload(table[:5])[0], withdrawn=True)
    [more] = lab.upload(table)
    assert (more["sample"], more["done"], "withdrawn" in more["note"]) == ("in", 1, True)
    assert lab.status("specimens", sample="out") == 404


def test_changing_the_class_keeps_the_patient_also_for_many(lab):
    scans = [lab.scan(f"L{number}", patient=f"PL{number}") for number in range(3)]
    ids = [scan["id"] for scan in scans]
    assert lab.post(f"scans/{ids[0]}/labels", label="a")["group"] == "PL0"
    refused = lab.client.post("/v1/labels", json={"scan_ids": ids[::-1], "label": "b"})
    assert (refused.status_code, lab.get(f"scans/{ids[2]}")["label"]) == (422, None)
    changed = lab.post("labels", scan_ids=ids, label="b", group=None, reason="second opinion")["items"]
    assert [(scan["label"], scan["patient"]) for scan in changed] == [
        ("b", f"PL{number}") for number in range(3)
    ]


def test_naming_the_patient_with_a_class_keeps_the_specimen_whole(lab):
    first, second = lab.scan("N1", count=2), lab.scan("N1", count=2)
    lab.post(f"scans/{first['id']}/labels", label="a", group="PN")
    assert lab.verdict("N1").items() >= {"patient": "PN", "spectra": 4}.items()
    lab.post(f"scans/{second['id']}/labels", label="a", group="PM")
    assert [lab.verdict("N1", patient=name)["spectra"] for name in ("PN", "PM")] == [2, 2]


def test_reprocessing_takes_the_whole_specimen_and_keeps_what_is_known(tmp_path):
    with file_lab(tmp_path) as lab:
        first, second = (
            lab.upload(cells("healthy", n), sample="R", patient="PR", label="a")[0] for n in (3, 4)
        )
        before = lab.verdict("R")
        new_id = lab.activate(cell_model(5))
        assert (
            lab.verdict("R").items() >= {"model_id": new_id, "label": None, "left_out": 7, "id": None}.items()
        )
        assert lab.verdict("R", model_id=before["model_id"]) == before
        lab.upload(cells("healthy", 2), sample="R", patient="PR")
        partial = lab.verdict("R")
        assert (partial["spectra"], partial["left_out"], partial["notes"][0]["code"]) == (2, 7, "left_out")

        path, key = f"/v1/scans/{first['id']}/reprocess", {"Idempotency-Key": "once"}
        again, retried = (lab.client.post(path, json={}, headers=key).json() for _ in range(2))
        again = lab.ended(again)
        assert (again["id"], again["done"]) == (retried["id"], 9)
        assert all(again[name] == first[name] for name in ("sample", "patient", "label", "measured_at"))
        assert lab.verdict("R").items() >= {"spectra": 9, "left_out": 0, "measured_from": first["at"]}.items()
        assert lab.items("training/data")[0]["spectra"] == 7

        lab.correct(second, sample="R2")
        assert [lab.verdict(name)["spectra"] for name in ("R", "R2")] == [5, 4]
        samples = [each["sample"] for each in lab.items("diagnoses", scan_id=again["id"])]
        assert samples == ["R"] * 3 + ["R2"] * 4 + ["R"] * 2
        newest = lab.items("verdicts")[-1]["id"]
        lab.post(f"models/{before['model_id']}/activate")
        assert {each["model_id"] for each in lab.items("verdicts", after=newest)} == {before["model_id"]}


def test_verdicts_are_polled_and_sent_as_events_without_being_asked_for(lab):
    after, polled = max((each["id"] for each in lab.items("verdicts")), default=0), []
    with client_of(lab.client.base_url) as other, other.stream("GET", "/v1/events") as stream:
        lines = stream.iter_lines()
        next(lines)
        poller = threading.Thread(target=lambda: polled.extend(lab.items("verdicts", after=after, wait=30)))
        poller.start()
        lab.post("scans", sample="E1", count=4)
        next(line for line in lines if line == "event: verdict")
        sent = json.loads(next(lines).removeprefix("data: "))
        poller.join()
    assert polled == [sent] == [lab.verdict("E1")]
    assert lab.status("verdicts", afterr=0) == 422


def test_a_verdict_that_was_due_at_a_stop_is_stored_at_the_next_start(tmp_path):
    with file_lab(tmp_path) as lab:
        lab.station.verdicts.close()
        lab.upload(cells("healthy", 3), sample="due")
    with file_lab(tmp_path) as lab:
        assert eventually(lambda: lab.station.verdicts.after(0, 9))[0]["label"] == "healthy"


def test_a_discarded_blank_cannot_be_used(lab):
    lab.station.devices.simulator.place("glass")
    blank = lab.ended(lab.post("blanks"))
    lab.station.devices.simulator.place("high grade", 0)
    assert (
        lab.client.post(
            f"/v1/scans/{blank['id']}/corrections", json={"sample": "x", "reason": "y"}
        ).status_code
        == 409
    )
    lab.correct(blank, withdrawn=True)
    assert "discarded" in lab.client.get(f"/v1/scans/{blank['id']}/export").text


def test_without_a_severity_order_a_part_of_a_scan_of_one_place_gives_a_verdict_and_says_so(tmp_path):
    write(path := tmp_path / "cells.csv", cells("healthy", 6))
    with file_lab(tmp_path, spectrometer=f"replay:{path}") as lab:
        lab.scan("whole", count=2)
        assert lab.scan("part", count=10)["state"] == "failed"
        assert lab.verdict("whole")["notes"] == []
        assert lab.verdict("part")["label"] == "healthy"
        [note] = lab.verdict("part")["notes"]
        assert (note["code"], "after 4 of 10 spectra" in note["message"]) == ("cut_short", True)
