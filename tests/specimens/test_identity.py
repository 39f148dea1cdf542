"""Specimens are never merged, and each spectrum counts once."""

import io
import zipfile

import numpy as np
import pytest
from lab import cells, lab_of
from rig import sim_station

from ramanlive.formats import merge, table_text
from ramanlive.station.store.cohort import scans_in_force


def counted(verdict):
    return verdict["label"], verdict["spectra"]


@pytest.mark.parametrize("together", [True, False])
def test_two_patients_with_one_sample_id_have_a_verdict_each(lab, together):
    sample = f"slide {together}"
    parts = [
        cells("healthy", 12, group="A", specimen=sample),
        cells("high grade", 4, group="B", specimen=sample),
    ]
    for table in [merge(parts)] if together else parts:
        lab.upload(table)
    assert counted(lab.verdict(sample, patient="A")) == ("healthy", 12)
    assert counted(lab.verdict(sample, patient="b")) == ("high grade", 4)
    assert lab.status("specimens", sample=sample) == lab.status("specimens/report", sample=sample) == 409
    assert lab.status("specimens", sample=sample, patient="C") == 404


@pytest.mark.parametrize("heading", ["patient", "Donor ID"])
def test_two_files_that_name_their_patient_under_another_heading_do_not_merge(lab, heading):
    for label, patient in (("healthy", "A"), ("high grade", "B")):
        lab.upload(cells(label, 4, specimen=heading, **{heading: patient}))
        assert counted(lab.verdict(heading, patient=patient)) == (label, 4)


def test_a_scan_without_a_patient_joins_no_patients_specimen(lab):
    lab.scan("shared", patient="P1", count=3)
    anonymous = lab.scan("shared", count=2)
    assert lab.verdict("shared").items() >= {"patient": None, "spectra": 2}.items()
    lab.scan("shared", patient="P1")
    assert lab.status("specimens", sample="shared") == 409
    assert lab.verdict("shared", patient="P1")["spectra"] == 4
    assert lab.verdict("shared", patient="") == lab.get("specimens", specimen_id=anonymous["specimen_id"])


def named(lab, scan, patient):
    return lab.post(f"scans/{scan['id']}/labels", label="healthy", group=patient)


def test_a_program_that_names_patients_only_with_labels_goes_on_with_the_bare_id(lab):
    named(lab, lab.scan("bare", count=2), "PB")
    later = lab.scan("BARE", count=2)
    lab.classify(cells("high grade", 1), sample="bare")
    lab.upload(cells("high grade", 3), sample="bare")
    lab.correct(lab.scan("bore"), sample="bare")
    assert lab.verdict("bare").items() >= {"patient": "PB", "spectra": 9}.items()
    assert lab.correct(later, sample="unrelated")["patient"] is None


@pytest.mark.parametrize("by", ["label", "correction"])
def test_a_bare_id_that_turns_out_to_be_the_next_patients_is_parted_and_names_nobody_again(lab, by):
    def spectra(patient):
        return lab.verdict(by, patient=patient)["spectra"]

    named(lab, lab.scan(by, count=2), "First")
    named(lab, lab.scan(by, count=2), "first")
    lab.scan(by, count=1)
    second = lab.scan(by, count=2)
    if by == "label":
        named(lab, second, "Second")
        assert (spectra("First"), spectra("Second")) == (4, 3)
    else:
        lab.correct(second, patient="Second")
        assert (spectra("First"), spectra("Second"), spectra("")) == (4, 2, 1)
    assert lab.scan(by)["patient"] is None


@pytest.mark.parametrize(("first", "second"), [("ÉLODIE", "élodie"), ("STRASSE", "straße"), ("ΟΔΟΣ", "οδος")])
def test_ids_match_in_any_letter_case(lab, first, second):
    scans = [lab.scan(f"{name}-1", patient=name, count=2) for name in (first, second)]
    assert [scan["sample"] for scan in scans] == [f"{first}-1", f"{second}-1"]
    assert lab.verdict(f"{second}-1", patient=second)["scan_ids"] == [scan["id"] for scan in scans]
    for query in ({"search": second[1:]}, {"patient": second}, {"sample": f"{second}-1"}):
        assert [scan["id"] for scan in lab.items("scans", after=0, **query)] == [scan["id"] for scan in scans]


def test_patient_and_fields_come_back_everywhere(lab):
    whose = {"sample": "F1", "patient": "P<b>", "fields": {"order": "A-4711", "label": "=1"}}
    scan = lab.scan(**whose, count=3)
    verdict = lab.verdict("F1")
    shown = [scan, verdict, lab.get(f"verdicts/{verdict['id']}"), *lab.items("diagnoses", scan_id=scan["id"])]
    assert all(each.items() >= whose.items() for each in shown)
    assert lab.items("scans", search="a-47") == [scan]
    header, row = lab.client.get(f"/v1/scans/{scan['id']}/export").text.splitlines()[:2]
    exported = dict(zip(header.split(","), row.split(","), strict=True))
    assert (exported["group"], exported["order"], "label" in exported) == ("P<b>", "A-4711", False)


def test_a_retry_with_the_same_key_is_one_diagnosis(lab):
    spectrum = cells("healthy", 1)
    first, again = (lab.classify(spectrum, "key-1", sample="retried").json() for _ in range(2))
    assert first == again
    assert (lab.verdict("retried")["outcome"], lab.verdict("retried")["spectra"]) == ("inconclusive", 1)
    for other in (
        lab.classify(cells("healthy", 1), "key-1", sample="retried"),
        lab.classify(spectrum, "key-1"),
    ):
        assert (other.status_code, "different request" in other.text) == (422, True)


def test_a_spectrum_sent_again_without_a_key_counts_once_and_is_in_the_history(lab):
    spectrum = cells("healthy", 1)
    answers = [lab.classify(spectrum, sample="resent").json()["diagnoses"][0] for _ in range(3)]
    assert lab.verdict("resent")["spectra"] == 1
    assert len(lab.items("verdicts", specimen_id=answers[0]["specimen_id"])) == 1
    listed = lab.items("scans", sample="resent", after=0)
    assert [(scan["id"], scan["kind"]) for scan in listed] == [
        (each["scan_id"], "classify") for each in answers
    ]


@pytest.mark.parametrize("columns", [{}, {"specimen": "grown"}, {"group": "Grown"}])
def test_a_table_that_has_grown_adds_its_new_rows_whatever_its_name(lab, columns):
    table, before = cells("healthy", 60, **columns), lab.station.history.last_diagnosis_id()
    [first] = lab.upload(table[:50], "table.csv")
    [second] = lab.upload(table[::-1], "renamed.csv")
    assert (second["done"], second["duplicates"], second["specimen_id"]) == (10, 50, first["specimen_id"])
    assert lab.station.history.last_diagnosis_id() - before == 60
    assert lab.get("specimens", specimen_id=first["specimen_id"])["spectra"] == 60


def test_a_table_dropped_again_under_a_patient_makes_no_patient_of_copies(lab):
    table = cells("healthy", 5, label="healthy")
    [first] = lab.upload(table, group="Real")
    again = lab.send(table, group="Copy")
    assert (again.status_code, f"scan {first['id']}" in again.text) == (409, True)
    assert not lab.items("scans", patient="Copy")


def test_a_copy_counts_once_in_training(lab):
    table = cells("healthy", 4)
    ids = [lab.classify(table, sample=name, patient=name).json()["diagnoses"][0]["scan_id"] for name in "XY"]
    lab.post("labels", scan_ids=ids, label="copied")
    cohort = [scan for scan in scans_in_force(lab.station.store) if scan.label == "copied"]
    assert [(len(scan.measurement_ids), scan.copies) for scan in cohort] == [(4, 0), (0, 4)]


def test_dead_exposures_of_two_specimens_are_not_copies(lab):
    for name in ("dead 1", "dead 2"):
        table = cells("healthy", 3, specimen=name)
        table.intensity[0] = 0
        assert lab.upload(table)[0]["refused"] == 1
        assert lab.send(table).status_code == 409


def test_an_import_that_meets_a_full_disk_is_absent_and_counts_once_when_retried(lab):
    table = merge([cells("healthy", 300, specimen="full"), cells("high grade", 300, specimen="full 2")])
    store, before = lab.station.store, (lab.items("scans", limit=1), lab.station.history.last_diagnosis_id())
    with store.transaction("tester") as writer:
        writer.rows(f"PRAGMA max_page_count = {writer.rows('PRAGMA page_count')[0][0] + 1000}")
    refused = lab.send(table)
    with store.transaction("tester") as writer:
        writer.rows("PRAGMA max_page_count = 1000000")
    assert (refused.status_code, "full" in refused.text) == (507, True)
    assert (lab.items("scans", limit=1), lab.station.history.last_diagnosis_id()) == before
    assert lab.status("specimens", sample="full") == 404
    lab.upload(table)
    assert lab.verdict("full")["spectra"] == 300


def test_a_file_that_is_bad_halfway_stores_nothing(lab):
    text = table_text(cells("healthy", 3, specimen="half"))
    assert (
        lab.send((text + "half,785,false,true,oops,1\n" + text.splitlines()[1]).encode()).status_code == 422
    )
    assert lab.status("specimens", sample="half") == 404


def test_refusals_that_the_bench_caused_do_not_count_against_the_specimen(tmp_path):
    with sim_station(tmp_path, calibration_max_age_h=1e-9) as station, lab_of(station) as lab:
        assert lab.scan("expired", count=12)["refused"] == 12
        lab.upload(cells("high grade", 4, specimen="expired"))
        assert counted(lab.verdict("expired")) == ("high grade", 4)


def test_a_zip_brings_its_labels_and_patients(lab):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number, (label, patient) in enumerate([("a", "Z1"), ("a", "Z1"), ("b", "Z2")]):
            archive.writestr(f"{label}/{patient}/cell{number}.csv", table_text(cells("healthy", 1)))
    scans = lab.upload(packed.getvalue(), "study.zip")
    assert [(scan["label"], scan["patient"], scan["done"]) for scan in scans] == [
        ("a", "Z1", 2),
        ("b", "Z2", 1),
    ]


def test_an_upload_takes_the_data_options(lab):
    table = cells("healthy", 4, grade=["n", "n", "t", "x"], donor="D1", slide="opt", x_um=np.arange(4.0))
    options = {"target": "grade", "group_column": "donor", "specimen": "slide", "where": "grade=n,t"}
    scans = lab.upload(table, **options, rename="n=normal")
    assert [(scan["label"], scan["done"]) for scan in scans] == [("normal", 2), ("t", 1)]
    assert lab.verdict("opt", patient="D1")["spectra"] == 3
    assert [point["x_um"] for point in lab.items(f"scans/{scans[0]['id']}/map")] == [0, 1]


def test_an_upload_never_merges_subfolders_or_an_unnamed_column_of_patients(lab):
    parts = [
        cells("healthy", 5, file="a/1.spc", donor="A"),
        cells("high grade", 4, file="b/1.spc", donor="A"),
    ]
    lab.upload(merge(parts), "folders.csv")
    assert counted(lab.verdict("folders.csv/a")) == ("healthy", 5)
    assert counted(lab.verdict("folders.csv/b")) == ("high grade", 4)
    two = merge([cells("healthy", 3, donor="A"), cells("high grade", 3, donor="B")])
    assert "'donor' has several values" in lab.send(two).text
    assert len(lab.upload(two, group_column="donor")) == 2
