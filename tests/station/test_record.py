import shutil
import sqlite3
import sys
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import diagnoses_of, eventually, scan, sim_station

from ramanlive import Spectra
from ramanlive.station.errors import NotReady, StoreError
from ramanlive.station.requests import ScanRequest
from ramanlive.station.store import schema
from ramanlive.station.store.database import FILE_NAME, Store
from ramanlive.station.store.measurements import pack, unpack
from ramanlive.station.store.specimens import Placement
from ramanlive.station.store.upkeep.verify import verify


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("record")
    with sim_station(folder) as station:
        station.corrections.label([scan(station, count=5)["id"]], "high grade", "P1", None, "tester")
        station.verdicts.catch_up()
    return folder


@pytest.fixture
def record(original, tmp_path):
    return shutil.copytree(original, tmp_path / "record")


def edit(folder, sql):
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
        connection.executescript(sql)


@given(st.lists(st.floats() | st.integers(-5, 300_000), min_size=1))
def test_packing_loses_nothing(values):
    np.testing.assert_array_equal(unpack(pack(np.array(values, dtype=float))), values)


def test_nan_and_infinity_are_stored_as_they_came(record):
    axis, counts = np.linspace(400, 1850, 900), np.arange(900.0)
    counts[400:402] = np.nan, np.inf
    with sim_station(record, ready=False) as station:
        (stored,) = station.intake.classify(Spectra(axis, counts), Placement(), "tester").result()
        assert stored["outcome"] == "refused"
        np.testing.assert_array_equal(station.history.raw_record(stored["id"])["frames"], [counts])
    assert not verify(record).problems


def test_the_log_names_who_did_what(record):
    with closing(sqlite3.connect(record / FILE_NAME)) as connection:
        done = {
            action for (action,) in connection.execute("SELECT action FROM audit WHERE operator = 'tester'")
        }
    assert done >= {"scan.request", "scan.label", "calibration.accept", "model.activate", "laser.arm"}


def test_an_untouched_record_is_whole(record, cli):
    assert cli("verify", "--data-dir", record, "--json").json["diagnoses"] == 5


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        (
            "UPDATE diagnoses SET document = json_set(document, '$.label', 'x') WHERE id = 3",
            "diagnoses 3 was altered",
        ),
        ("UPDATE diagnoses SET document = '[' WHERE id = 3", "diagnoses 3 cannot be recomputed"),
        (
            "UPDATE measurements SET frames = (SELECT frames FROM measurements WHERE id = 1) WHERE id = 3",
            "diagnoses 2 does not follow",
        ),
        ("DELETE FROM diagnoses WHERE id = 5", "diagnoses 5 was removed"),
        (
            "INSERT INTO diagnoses SELECT 6, 2, 'S', 1, 2, document FROM diagnoses LIMIT 1",
            "diagnoses 6 is not in the audit log",
        ),
        ("UPDATE audit SET operator = 'nobody' WHERE id = 2", "audit 2 was altered"),
        ("DELETE FROM audit WHERE id = 3", "audit 3 to 3 were removed"),
        ("DELETE FROM audit WHERE id = (SELECT max(id) FROM audit)", "were removed"),
        ("DROP TABLE labels", "the table labels was removed"),
        ("DROP TABLE inbox_files", "the table inbox_files was removed"),
        ("DROP TABLE audit", "the table audit was removed"),
        ("UPDATE labels SET label = CAST(x'61ff' AS TEXT)", "labels 1 was altered"),
    ],
)
def test_verify_names_what_was_edited(record, cli, sql, named):
    edit(record, sql)
    outcome = cli("verify", "--data-dir", record)
    assert outcome.code == 1
    assert named in outcome.out


def test_an_edit_of_any_column_is_caught(original, tmp_path):
    with closing(sqlite3.connect(original / FILE_NAME)) as connection:
        columns = connection.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name != 'id'"
            " AND t.type = 'table' AND (t.name = 'audit' OR t.name IN (SELECT table_name FROM audit))"
        ).fetchall()
    assert len(columns) > 80
    for table, column in columns:
        shutil.copy(original / FILE_NAME, tmp_path)
        edit(tmp_path, f"UPDATE {table} SET {column} = '77' WHERE id = 1")
        assert f"{table} 1 was altered" in verify(tmp_path).problems, column


def test_looking_at_the_record_with_a_database_tool_is_no_edit(record):
    edit(record, 'ANALYZE; VACUUM; CREATE TABLE "my notes" (note); CREATE INDEX mine ON scans (sample)')
    assert not verify(record).problems


def test_an_edit_before_a_scan_ends_is_not_sealed_by_its_end(record):
    with sim_station(record, ready=False) as station:
        running = station.scans.begin("import", {"sample": "S1"}, "tester", 1, "running")
        edit(record, f"UPDATE scans SET sample = 'S2' WHERE id = {running.id}")
        station.scans.finish(running)
    assert verify(record).problems == [f"scans {running.id} was altered"]


def test_a_noted_seal_shows_a_log_that_was_cut_back_cleanly(original, record, cli):
    earlier = verify(record).head
    with sim_station(record, ready=False):
        pass
    later = verify(record).head
    assert cli("verify", "--data-dir", record, "--seal", earlier.upper()).code == 0
    shutil.copytree(original, record, dirs_exist_ok=True)
    assert cli("verify", "--data-dir", record).code == 0
    outcome = cli("verify", "--data-dir", record, "--seal", later)
    assert (outcome.code, "rewritten or cut" in outcome.out) == (1, True)
    assert cli("verify", "--data-dir", record, "--seal", later[:-1]).code == 2


def test_a_wiped_page_is_reported_wherever_it_is(original, tmp_path, cli):
    whole, page = (original / FILE_NAME).read_bytes(), 4096
    for start in range(0, len(whole), 7 * page):
        (tmp_path / FILE_NAME).write_bytes(whole[:start] + b"\xaa" * page + whole[start + page :])
        assert cli("verify", "--data-dir", tmp_path).code in (1, 2), start


def test_a_backup_is_refused_where_it_would_fill_the_disk_or_meet_an_old_log(
    record, tmp_path, cli, monkeypatch
):
    (tmp_path / f"{FILE_NAME}-wal").touch()
    assert "already holds" in cli("backup", tmp_path, "--data-dir", record).err
    monkeypatch.setenv("RAMANLIVE_MIN_FREE_DISK_MB", "1e12")
    assert "is full" in cli("backup", tmp_path / "new" / "copy", "--data-dir", record).err
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(("file_system", "options"), [("nfs4", "rw"), ("cifs", "rw"), ("NTFS", "rw,remote")])
def test_a_network_drive_takes_a_backup_but_no_live_record(
    record, tmp_path, cli, monkeypatch, file_system, options
):
    share = tmp_path / "share"
    mounts = [
        SimpleNamespace(mountpoint=share, fstype=file_system, opts=options),
        SimpleNamespace(mountpoint=share / "local", fstype="ext4", opts="rw"),
    ]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    with pytest.raises(StoreError, match="network drive"):
        Store(share / "station")
    assert not share.exists()
    Store(share / "local" / "station").close()
    assert cli("backup", share / "copy", "--data-dir", record).code == 0
    assert verify(share / "copy").diagnoses == 5


def test_a_backup_during_a_scan_is_whole(tmp_path, cli):
    with sim_station(tmp_path / "live", time_scale=50) as station:
        scan_id = station.submit(ScanRequest(sample="S1", count=10_000), "tester")
        seen = eventually(
            lambda: station.history.last_diagnosis_id() > 20 and station.history.last_diagnosis_id()
        )
        assert cli("backup", tmp_path / "copy", "--data-dir", tmp_path / "live").code == 0
        assert station.scans.describe(scan_id)["state"] == "running"
    copied = cli("verify", "--data-dir", tmp_path / "copy", "--json").json["diagnoses"]
    assert copied >= seen
    assert cli("backup", tmp_path / "copy", "--data-dir", tmp_path / "live").code == 2
    with sim_station(tmp_path / "copy", ready=False) as restored:
        interrupted = restored.scans.describe(scan_id)
        assert (interrupted["state"], interrupted["done"]) == ("failed", copied)
    assert not verify(tmp_path / "copy").problems


def test_a_second_service_on_one_folder_is_refused(record):
    with closing(Store(record)), pytest.raises(StoreError, match="another ramanlive service"):
        Store(record)


def test_a_newer_or_damaged_record_is_refused(record):
    edit(record, "PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="upgrade ramanlive"):
        Store(record)
    (record / FILE_NAME).write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="restore a backup"):
        Store(record)


def test_a_migration_follows_a_backup_and_keeps_the_seals(record, monkeypatch):
    version = len(schema.MIGRATIONS)
    steps = [
        *schema.MIGRATIONS,
        "ALTER TABLE scans ADD COLUMN room TEXT",
        "DELETE FROM labels; SELECT nonsense",
    ]
    for module in ("database", "upkeep.upgrade"):
        monkeypatch.setattr(f"ramanlive.station.store.{module}.MIGRATIONS", steps)
    with pytest.raises(StoreError, match=f"format {version + 2}"):
        Store(record)
    assert not verify(record).problems
    before = verify(record / f"backup-format-{version}")
    assert (before.problems, before.diagnoses) == ([], 5)


@contextmanager
def few_free_pages(station):
    """SQLite then gives the error of a full disk."""
    database = station.store._writing
    with station.store.transaction("tester"):
        database.execute(
            f"PRAGMA max_page_count = {database.execute('PRAGMA page_count').fetchone()[0] + 200}"
        )
    yield "disk is full"
    with station.store.transaction("tester"):
        database.execute("PRAGMA max_page_count = 1000000")


@contextmanager
def limited_file_size(station):
    """The operating system then refuses writes, part of the way through a commit."""
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, usual[1]))
    try:
        yield "cannot write the record"
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.parametrize("shortage", [few_free_pages, limited_file_size])
def test_a_full_disk_stops_the_scan_with_the_laser_off_and_loses_nothing_reported(tmp_path, shortage):
    with sim_station(tmp_path, time_scale=200) as station:
        with shortage(station) as cause:
            failed = scan(station, count=10_000)
            assert failed["state"] == "failed"
            assert cause in failed["error"]
            assert failed["done"] == len(diagnoses_of(station, failed)) > 0
            assert not station.devices.simulator.truth.emitting
            with pytest.raises(NotReady, match="not armed"):
                scan(station)
        station.arm(50, "tester")
        assert scan(station)["state"] == "completed"
        assert eventually(lambda: station.store.row("scans", failed["id"])["error"]) == failed["error"]
    assert not verify(tmp_path).problems


def test_no_scan_starts_on_a_nearly_full_disk(tmp_path):
    with (
        sim_station(tmp_path, ready=False, min_free_disk_mb=1e12) as station,
        pytest.raises(StoreError, match="full"),
    ):
        scan(station)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
def test_tokens_and_the_record_are_private(original):
    assert {(original / name).stat().st_mode & 0o777 for name in ("token", "record.mark", FILE_NAME)} == {
        0o600
    }
