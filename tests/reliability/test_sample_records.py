"""A record of each released format opens whole, with its model and calibrations, and takes new results."""

import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from lab import cells, lab_of
from rig import rest_scan, serving, sim_station

from ramanlive import read
from ramanlive.station.store.database import FILE_NAME
from ramanlive.station.store.schema import MIGRATIONS
from ramanlive.station.store.upkeep.verify import verify


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_stored_record_opens_whole(tmp_path, version):
    packed = Path(__file__).with_name(f"record-format-{version}.sqlite.xz")
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress(packed.read_bytes()))
    before = verify(tmp_path)
    assert (before.problems, before.diagnoses) == ([], 10)

    with sim_station(tmp_path, ready=False) as station, serving(station) as client:

        def items(path):
            return client.get(f"/v1/{path}").raise_for_status().json()["items"]

        diagnoses = items("diagnoses?after=0")
        assert (diagnoses[0]["sample"], diagnoses[0]["label"]) == ("Probe Ä 1", "high grade")
        assert [each["label"] for each in items("scans/2/labels")] == ["low grade", "high grade"]
        assert [each["kind"] for each in items("calibrations")] == ["intensity", "drift", "wavenumber"]
        assert [each["active"] for each in items("models")] == [True]
        assert {each["state"] for each in items("scans")} == {"completed"}
        for each in diagnoses:
            for view in ("raw", "spectrum"):
                assert client.get(f"/v1/diagnoses/{each['id']}/{view}").status_code == 200
        assert client.get("/v1/scans/2/export").status_code == 200
        again = rest_scan(client, "/v1/scans/2/reprocess")
        assert [each["label"] for each in items(f"diagnoses?scan_id={again['id']}")] == ["high grade"] * 2

    after = verify(tmp_path, before.head)
    assert (after.problems, after.diagnoses) == ([], 12)


def test_format_1_gets_specimens_and_its_spectra_count_once(tmp_path):
    packed = Path(__file__).with_name("record-format-1.sqlite.xz")
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress(packed.read_bytes()))
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        before = [json.loads(text) for (text,) in connection.execute("SELECT document FROM diagnoses")]
    with sim_station(tmp_path, ready=False) as station, lab_of(station) as lab:
        assert all(
            new.items() >= old.items() for new, old in zip(lab.items("diagnoses"), before, strict=True)
        )
        assert lab.items("verdicts") == []
        [sent] = lab.items("scans", kind="classify")
        assert lab.verdict("UPLOAD")["scan_ids"] == [sent["id"]]
        assert (
            lab.get("scans/3").items()
            >= {"kind": "reprocess", "patient": "P1", "label": "high grade"}.items()
        )
        for scan in (lab.get("scans/2"), *lab.items("scans", kind="import")):
            (path := tmp_path / "old.csv").write_bytes(
                lab.client.get(f"/v1/scans/{scan['id']}/export").content
            )
            assert lab.send(read(path).replace(columns={})).status_code == 409
        assert lab.upload(cells("healthy", 1), sample="Probe Ä 1")[0]["patient"] == "P1"
    assert verify(tmp_path / "backup-format-1").diagnoses == 10
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.executescript(f"UPDATE diagnoses SET scan_id = {sent['id']} WHERE id = 1")
    assert verify(tmp_path).problems == ["diagnoses 1 was altered"]
