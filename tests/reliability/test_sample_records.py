"""A record of each released format opens whole, with its model and calibrations, and takes new results."""

import lzma
from pathlib import Path

import pytest
from rig import rest_scan, serving, sim_station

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
