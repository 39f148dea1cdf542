"""What leaves the station comes back as the same spectra, and a key scores what the record sealed."""

import csv
import io
from urllib.parse import unquote

import numpy as np
import pytest
from lab import cells, file_lab
from rig import cell_model, cohort, finish

from ramanlive.formats import read, write
from ramanlive.station.demo import simulate_cohort
from ramanlive.station.requests import CalibrationRequest


@pytest.mark.parametrize(("kind", "ending"), [("csv", "csv"), ("jcamp", "jdx")])
def test_an_export_is_named_after_its_sample_and_is_the_same_specimen_again(lab, tmp_path, kind, ending):
    sample = f"Hélène/{kind}"
    fields = {
        "order": "007",
        "dose": "1.50",
        "label": "=1",
        "field_a": "a, b",
        "operator": "nan",
        "17 #": "É",
    }
    scan = lab.scan(sample, patient="Zoë", fields=fields, count=3)
    exported = lab.client.get(f"/v1/scans/{scan['id']}/export", params={"format": kind})
    assert unquote(exported.headers["content-disposition"]).endswith(
        f"Zoë-Hélène-{kind}-scan-{scan['id']}.{ending}"
    )
    assert (
        exported.content.startswith(b"\xef\xbb\xbf")
        if kind == "csv"
        else f"##TITLE={sample}" in exported.text
    )
    assert lab.send(exported.content, f"back.{ending}").status_code == 409
    with file_lab(tmp_path) as elsewhere:
        elsewhere.upload(exported.content, f"back.{ending}")
        assert elsewhere.verdict(sample, patient="Zoë")["votes"] == lab.verdict(sample)["votes"]
        assert elsewhere.verdict(sample)["fields"] == fields


def test_each_scan_of_an_exported_cohort_gets_its_own_fields_back(tmp_path):
    fields = [{"order": "1"}, {"order": "2", "ward": "East"}, {}]
    with file_lab(tmp_path / "here") as lab, file_lab(tmp_path / "there") as elsewhere:
        for own in fields:
            [scan] = lab.upload(cells("healthy", 2, note="not a field"), sample="S1", patient="P", label="a")
            lab.correct(scan, fields=own)
        imported = elsewhere.upload(lab.client.get("/v1/cohort/export").content)
    assert [scan["fields"] for scan in imported] == fields


def test_an_export_that_a_spreadsheet_rounded_is_still_a_copy(lab, tmp_path):
    scan = lab.scan("rounded", count=2)
    (path := tmp_path / "scan.csv").write_bytes(lab.client.get(f"/v1/scans/{scan['id']}/export").content)
    assert lab.send((spectra := read(path)).replace(intensity=spectra.intensity.round())).status_code == 409


def test_a_scan_that_spans_two_calibrations_exports(lab, tmp_path):
    bench, first = lab.station.devices.simulator, lab.scan("two axes", count=2)
    bench.place("paracetamol")
    assert finish(lab.station, CalibrationRequest(standard="paracetamol", exposure_s=0.1))["error"] is None
    bench.place("high grade", 0)
    lab.scan("two axes", count=2)
    both = lab.ended(lab.post(f"scans/{first['id']}/reprocess"))
    stored = lab.items("diagnoses", scan_id=both["id"])
    assert len({each["calibration_id"] for each in stored}) == 2
    (path := tmp_path / "both.csv").write_bytes(lab.client.get(f"/v1/scans/{both['id']}/export").content)
    assert [each.label for each in cell_model().classify(read(path))] == [each["label"] for each in stored]
    assert lab.send(path.read_bytes()).status_code == 409


def test_the_whole_labelled_cohort_exports_once_each(tmp_path):
    with file_lab(tmp_path) as lab:
        assert lab.status("cohort/export") == 404
        scans = lab.upload(cohort()[::4])
        lab.upload(cells("healthy", 2), "no class.csv")
        lab.ended(lab.post(f"scans/{scans[0]['id']}/reprocess"))
        lab.correct(scans[-1], withdrawn=True)
        (path := tmp_path / "cohort.csv").write_bytes(lab.client.get("/v1/cohort/export").content)
    expected, exported = cohort()[::4][: -scans[-1]["done"]], read(path)
    np.testing.assert_array_equal(exported.intensity, expected.intensity)
    for name in ("label", "group"):
        assert exported.columns[name].tolist() == expected.columns[name].tolist()


def test_an_exported_cohort_trains_as_the_original_does(tmp_path, cli):
    with file_lab(tmp_path) as lab:
        lab.upload(cohort()[::2])
        (tmp_path / "exported.csv").write_bytes(lab.client.get("/v1/cohort/export").content)
    write(tmp_path / "original.csv", cohort()[::2])
    exported, original = (
        cli(
            "train", tmp_path / f"{name}.csv", "-o", tmp_path / f"{name}.rlm", "--components", 5, "--json"
        ).json
        for name in ("exported", "original")
    )
    assert exported["warnings"] == original["warnings"]
    assert exported["validation"]["confusion"] == original["validation"]["confusion"]


def test_a_key_scores_the_stored_answers_as_evaluate_does(tmp_path, cli):
    table = simulate_cohort(2, 4, seed=5)
    truths, numbers = table.columns["label"][::4], np.arange(24) // 4
    table = table.replace(
        columns={"group": [f"K{n}" for n in numbers], "specimen": [f"B{n}" for n in numbers]}
    )
    csv.writer(key := io.StringIO()).writerows(
        [["Specimen", "label"], *([f"b{n}", t] for n, t in enumerate(truths))]
    )
    write(tmp_path / "blind.csv", table)
    (tmp_path / "key.csv").write_text(key.getvalue())
    cell_model().save(tmp_path / "cells.rlm")
    offline = cli(
        "evaluate", tmp_path / "cells.rlm", tmp_path / "blind.csv", "--key", tmp_path / "key.csv", "--json"
    ).json
    with file_lab(tmp_path / "lab") as lab:

        def unblind(text, **params):
            return lab.client.post("/v1/blind-tests", params=params, content=text)

        lab.upload(table)
        scored = unblind(key.getvalue()).json()
        assert (scored["confusion"], scored["per_specimen"]) == (
            offline["confusion"],
            offline["per_specimen"],
        )
        assert lab.items("audit")[-1]["action"] == "model.blind_test"
        assert (
            "1 rows of the key have no spectra"
            in unblind(key.getvalue() + "b9,healthy\n", format="html").text
        )
        assert "two values" in unblind(key.getvalue() + "B0,other\n").text
        assert "sample or patient" in unblind("slide,label\nB0,healthy\n").text
        lab.upload(cohort()[:3], sample="seen", patient="new")
        assert "was trained on" in unblind("sample,label\nseen,healthy\n").text
        lab.activate(cell_model(5))
        assert unblind(key.getvalue()).status_code == 409


def test_a_reprocessing_exports_no_spectrum_with_the_class_of_another_scan(lab, tmp_path):
    known = ["healthy"] * 2 + ["high grade"] * 2
    first, _ = lab.upload(cells("healthy", 4, label=known), "two classes.csv", sample="two classes")
    both = lab.ended(lab.post(f"scans/{first['id']}/reprocess"))
    (path := tmp_path / "both.csv").write_bytes(lab.client.get(f"/v1/scans/{both['id']}/export").content)
    assert read(path).columns["label"].tolist() == ["healthy", "healthy", "", ""]
