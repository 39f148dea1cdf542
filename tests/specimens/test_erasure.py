"""An erased patient leaves the bytes of the data folder, and nobody else does."""

import lzma
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from lab import cells, file_lab, lab_of
from rig import Gate, client_of, cohort, eventually, sim_station

from ramanlive.formats import table_text
from ramanlive.station.store.database import FILE_NAME, Reader, Store
from ramanlive.station.store.upkeep.verify import verify

FORMAT_1 = Path(__file__).parents[1] / "reliability" / "record-format-1.sqlite.xz"


def traces(folder, *secrets):
    """In any file of the folder, in any letter case."""
    held = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    texts = [each for each in secrets if isinstance(each, str)]
    found = [
        each for each in texts if any(form.encode() in held for form in (each, each.lower(), each.upper()))
    ]
    return found + ["spectrum" for each in secrets if isinstance(each, bytes) and each in held]


def frames_of(lab, scan):
    """Pieces of its stored counts, short enough for one to lie within a page."""
    sql = "SELECT frames FROM measurements m JOIN diagnoses ON m.id = measurement_id WHERE scan_id = ?"
    return [
        row[0][start : start + 64] for row in lab.station.store.rows(sql, scan["id"]) for start in (900, 2900)
    ]


def erase(lab, patient, reason="consent withdrawn"):
    return lab.post("erasures", patient=patient, reason=reason)


def test_everything_of_the_patient_goes_and_the_rest_stays(tmp_path):
    with sim_station(tmp_path) as station, lab_of(station) as lab:
        kept = lab.scan("Kept-slide", patient="Other-patient", count=3)
        typo = lab.scan("Typo-slide", count=2)
        not_theirs = lab.scan("Élodie-slide", patient="Élodie-Durand", count=2)
        own = lab.scan("Élodie-slide", patient="Élodie-Durand", fields={"order": "Order-4711"}, count=3)
        [uploaded] = lab.upload(
            cells("healthy", 3), "Their-file.csv", patient="élodie-durand", label="Rare-class"
        )
        lab.classify(cells("healthy", 1), "Their-key", sample="Élodie-slide", patient="Élodie-Durand")
        lab.ended(lab.post(f"scans/{own['id']}/reprocess"))
        lab.verdict("Élodie-slide"), lab.verdict("Typo-slide")
        lab.correct(typo, sample="Élodie-slide", patient="Élodie-Durand")
        lab.correct(not_theirs, "it is not ÉLODIE-DURAND's", sample="Kept-slide", patient="Other-patient")
        with station.store.transaction("tester") as writer:
            writer.insert("pictures", at=writer.at, scan_id=own["id"], document="{}", png=b"Their-picture")
        secrets = ["Élodie", "Durand", "Order-4711", "Their-", "Rare-class", "Typo-slide"]
        secrets += [piece for scan in (own, typo, uploaded) for piece in frames_of(lab, scan)]
        assert len(traces(tmp_path, *secrets)) > 15
        before, seal = lab.verdict("Kept-slide"), verify(tmp_path).head
        last_ids = station.history.last_diagnosis_id(), lab.items("scans")[0]["id"]

        reply = erase(lab, "ÉLODIE-DURAND", "élodie-durand withdrew")
        assert not traces(tmp_path, *secrets)
        assert (reply["specimens"], reply["scans"], reply["spectra"]) == (3, 4, 9)
        assert ("Backups" in reply["not_reached"][0], reply["reason"]) == (True, "(erased) withdrew")
        assert [each["operator"] for each in lab.items("audit") if each["action"] == "patient.erase"] == [
            "owner"
        ]
        assert not verify(tmp_path, seal).problems + verify(tmp_path, reply["seal"]).problems
        assert lab.verdict("Kept-slide") == before
        assert before["scan_ids"] == [kept["id"], not_theirs["id"]]
        assert lab.status(f"scans/{own['id']}") == lab.status("specimens", sample="Élodie-slide") == 404
        assert {each["patient"] for each in lab.items("verdicts")} == {"Other-patient"}
        assert (
            lab.client.post("/v1/erasures", json={"patient": "Élodie-Durand", "reason": "again"}).status_code
            == 404
        )
        later = lab.scan("Next")
        assert later["id"] > last_ids[1]
        assert lab.items("diagnoses", scan_id=later["id"])[0]["id"] > last_ids[0]
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.executescript(f"UPDATE scans SET total = 9 WHERE id = {not_theirs['id']}")
    assert verify(tmp_path).problems == [f"scans {not_theirs['id']} was altered"]


def test_a_reprocessing_that_began_from_an_erased_scan_keeps_the_patient_of_its_other_spectra(tmp_path):
    with file_lab(tmp_path) as lab:
        [own] = lab.upload(cells("healthy", 2), sample="S1", patient="Ann")
        [misfiled] = lab.upload(cells("high grade", 3), sample="S1", patient="Ann")
        again = lab.ended(lab.post(f"scans/{misfiled['id']}/reprocess"))
        lab.correct(misfiled, patient="Bea")
        erase(lab, "Bea")
        assert [each["patient"] for each in lab.items("diagnoses", scan_id=again["id"])] == ["Ann"] * 2
        assert lab.ended(again)["specimen_id"] == own["specimen_id"]
        erase(lab, "Ann")
        assert lab.items("scans") == []
    assert verify(tmp_path).problems == []


def test_the_reply_names_the_models_that_learned_from_the_patient(tmp_path, trainings):
    with trainings.held(), file_lab(tmp_path) as lab:
        lab.upload(cohort()[:3], patient="Trained")
        lab.upload(cells("healthy", 2).replace(intensity=cohort().intensity[:2, ::-1]), patient="Unseen")
        assert erase(lab, "Trained")["models"] == [{"id": 1, "name": "cells"}]
        assert erase(lab, "Unseen")["models"] == []


def test_the_reply_names_scans_that_only_mention_the_patient(tmp_path):
    with file_lab(tmp_path) as lab:
        [unassigned] = lab.upload(cells("healthy", 2), "P17_left.csv")
        lab.upload(cells("healthy", 2), "P170.csv")
        unknown = lab.client.post("/v1/erasures", json={"patient": "P17", "reason": "why"})
        assert (unknown.status_code, f"of scan {unassigned['id']}." in unknown.text) == (404, True)
        lab.upload(cells("healthy", 2), patient="P17")
        assert f"of scan {unassigned['id']}." in erase(lab, "P17")["not_reached"][-1]
        lab.correct(unassigned, patient="P17")
        assert len(erase(lab, "P17")["not_reached"]) == 3
        assert not traces(tmp_path, "P17_")


def test_only_the_owner_erases_and_not_during_a_scan(tmp_path, cli):
    with sim_station(tmp_path) as station, lab_of(station) as lab:
        Gate(station, 1)
        body = {"patient": "P1", "reason": "why"}
        running = lab.post("scans", sample="S1", patient="P1", count=1000)
        with client_of(
            lab.client.base_url, cli("token", "create", "night", "--data-dir", tmp_path).out.strip()
        ) as other:
            assert other.post("/v1/erasures", json=body).status_code == 403
        assert lab.client.post("/v1/erasures", json=body).status_code == 409
        assert lab.get(f"scans/{running['id']}")["patient"] == "P1"


@pytest.mark.parametrize("restart", [False, True])
def test_an_erasure_that_a_reader_holds_up_says_so_and_is_finished_later(tmp_path, restart):
    with file_lab(tmp_path) as lab:
        lab.upload(cells("healthy", 2), patient="Held-up")
        with lab.station.store.transaction("tester") as writer:
            writer.rows("PRAGMA busy_timeout = 10")
        with closing(Reader(tmp_path)) as reader, reader.snapshot():
            held = lab.client.post("/v1/erasures", json={"patient": "Held-up", "reason": "why"})
        assert (held.status_code, "traces" in held.text, traces(tmp_path, "Held-up")) == (
            409,
            True,
            ["Held-up"],
        )
        assert restart or erase(lab, "Held-up")["scans"] == 1
        assert restart or not traces(tmp_path, "Held-up")
    with file_lab(tmp_path) as lab:
        assert "record.rebuild" in [each["action"] for each in lab.items("audit")]
        assert not traces(tmp_path, "Held-up")


def test_a_watched_folder_does_not_bring_the_patient_back(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "Gone-patient").mkdir()
    table = cells("healthy", 5, group=["Gone-patient", "Gone-patient", "Stays", "Stays", "Stays"])
    (inbox / "day.csv").write_text(table_text(table[:4]))
    (inbox / "Gone-patient" / "cell.csv").write_text(table_text(cells("healthy", 1, group="Gone-patient")))
    (inbox / "Gone-patient" / "photo.png").write_text("picture")
    folder, url = tmp_path / "lab", f"folder:{inbox}?settle_s=0.03"
    with file_lab(folder, spectrometer=url) as lab:
        for name in ("day.csv", "Gone-patient/cell.csv", "Gone-patient/photo.png"):
            lab.scans_of_file(name)
        erase(lab, "Gone-patient")
    (inbox / "day.csv").write_text(table_text(table))
    with file_lab(folder, spectrometer=url) as lab:
        assert [scan["patient"] for scan in lab.scans_of_file("day.csv", 2)] == ["Stays"] * 2
    assert not traces(folder, "Gone-patient") + verify(folder).problems


def test_a_patient_of_the_first_release_is_erased_and_the_kept_seal_still_checks(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress(FORMAT_1.read_bytes()))
    seal = verify(tmp_path).head
    with sim_station(tmp_path, ready=False) as station, lab_of(station) as lab:
        secrets = ["Probe Ä 1", '"P1"', "wrong slide", *frames_of(lab, {"id": 2})]
        assert lab.verdict("probe ä 1").items() >= {"patient": "P1", "spectra": 2}.items()
        assert len(traces(tmp_path, *secrets)) >= 5
        assert erase(lab, "p1").items() >= {"spectra": 2, "deleted_backups": ["backup-format-1"]}.items()
        assert not traces(tmp_path, *secrets)
        assert len(lab.items("diagnoses")) == 6
    after = verify(tmp_path, seal)
    assert (after.problems, after.diagnoses) == ([], 6)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        [(entry,)] = connection.execute("SELECT min(row_id) FROM audit WHERE table_name = 'audit'")
        connection.executescript(f"UPDATE audit SET operator = 'nobody' WHERE id = {entry}")
    assert verify(tmp_path).problems == [f"audit {entry} was altered"]


@pytest.mark.parametrize("worked_in", [False, True])
def test_of_the_upgrades_backup_only_a_mere_copy_is_deleted_and_the_upgrade_says_so(
    tmp_path, caplog, worked_in
):
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress(FORMAT_1.read_bytes()))
    backup, own = tmp_path / "backup-format-1", tmp_path / "backup-format-1 (mine)"
    with sim_station(tmp_path, ready=False) as station, lab_of(station) as lab:
        assert "kept in backup-format-1, until one of its patients is erased" in caplog.text
        shutil.copytree(backup, own)
        (backup / "notes.txt").write_text("mine")
        lab.upload(cells("healthy", 1), patient="Later")
        assert erase(lab, "Later")["deleted_backups"] == []
        if worked_in:
            Store(backup).close()
        assert f"{backup} holds more" in erase(lab, "P1")["not_reached"][-1]
    kept = [path.exists() for path in (backup / FILE_NAME, backup / "notes.txt", own / FILE_NAME)]
    assert kept == [worked_in, True, True]


def test_a_retry_does_not_bring_the_patient_back(tmp_path):
    slides = [{"sample": "S", "patient": f"Tray-{x}", "x_um": x, "y_um": 0} for x in (0, 50, 100)]
    spectrum = cells("healthy", 1)

    def post(path, **body):
        return lab.client.post(f"/v1/{path}", json=body, headers={"Idempotency-Key": "Their-key"})

    def send():
        scan = post("scans", sample="S1", patient="Tray-0")
        eventually(lambda: not station.scans.queued)
        sent = lab.classify(spectrum, "Their-key", sample="S1", patient="Tray-0")
        return scan, sent, post("trays", slides=slides, scan={})

    with sim_station(tmp_path) as station, lab_of(station) as lab:
        tray = lab.get(f"trays/{send()[-1].json()['id']}", wait=50)
        erase(lab, "Tray-0")
        scan, sent, again = send()
        assert (scan.status_code, sent.status_code, "erased" in scan.text) == (422, 422, True)
        assert again.json() == tray | {"items": tray["items"][1:]}
        erase(lab, "Tray-100")
        assert send()[-1].json()["items"] == tray["items"][1:2]
        erase(lab, "Tray-50")
        assert send()[-1].status_code == 422
        assert not traces(tmp_path, "Tray-", "Their-key")


def test_no_erasure_while_a_training_may_be_learning_from_the_patient(tmp_path):
    with file_lab(tmp_path) as lab:
        patient = lab.upload(cohort())[0]["patient"]
        lab.post("training", name="next")
        assert lab.client.post("/v1/erasures", json={"patient": patient, "reason": "why"}).status_code == 409
        lab.post("training/abort")
        assert erase(lab, patient)["scans"]
