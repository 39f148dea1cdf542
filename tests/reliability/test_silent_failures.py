"""The record never fails silently, and no id ever names two things."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from lab import cells, file_lab, lab_of
from rig import eventually, sim_station

from ramanlive.station.errors import StoreError
from ramanlive.station.store.database import FILE_NAME, Store
from ramanlive.station.store.upkeep.verify import verify

PAGE = 4096
POSIX = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows lets nobody move an open file, and has no SIGTERM"
)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """One that was stopped, and the files of one as a kill leaves them. Each has 31 diagnoses."""
    folder = tmp_path_factory.mktemp("records")
    with file_lab(folder / "stopped") as lab:
        for _ in range(31):
            lab.classify(cells("healthy", 1))
        (folder / "killed").mkdir()
        # By another process, since closing a file here would drop this one's locks on it.
        copy = "import shutil, sys; [shutil.copy(name, sys.argv[1]) for name in sys.argv[2:]]"
        files = [folder / "stopped" / name for name in (FILE_NAME, f"{FILE_NAME}-wal", "record.mark")]
        subprocess.run([sys.executable, "-c", copy, folder / "killed", *files], check=True)
    return folder


@pytest.fixture
def stopped(records, tmp_path):
    return shutil.copytree(records / "stopped", tmp_path / "record")


@pytest.fixture
def killed(records, tmp_path):
    return shutil.copytree(records / "killed", tmp_path / "record")


def overwrite(path, start, content):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(content)


@POSIX
@pytest.mark.parametrize("mishap", ["deleted", "swapped", "log deleted", "emptied"])
def test_scans_fail_once_the_data_folder_is_gone(tmp_path, stopped, mishap):
    folder = tmp_path / "live"
    with sim_station(folder) as station, lab_of(station) as lab:
        station.store.rebuild()
        stored = lab.scan("S1")["done"]
        if mishap == "log deleted":
            (folder / f"{FILE_NAME}-wal").unlink()
        elif mishap == "emptied":
            os.truncate(folder / FILE_NAME, 0)
        else:
            shutil.rmtree(folder)
        if mishap == "swapped":
            stopped.rename(folder)
        for refused in (
            lab.classify(cells("healthy", 1)),
            lab.client.post("/v1/scans", json={"sample": "S1"}),
        ):
            assert (refused.status_code, "while the service ran" in refused.text) == (507, True)
        assert (lab.status("health"), stored) == (503, 1)


@POSIX
def test_a_running_scan_fails_with_the_laser_off_and_reports_only_what_is_on_disk(tmp_path):
    with sim_station(tmp_path / "live", time_scale=50) as station, lab_of(station) as lab:
        running = lab.post("scans", sample="S1", count=10_000)
        eventually(station.history.last_diagnosis_id)
        (tmp_path / "live").rename(tmp_path / "moved")
        failed = lab.ended(running)
        assert (failed["state"], station.devices.simulator.truth.emitting) == ("failed", False)
        (tmp_path / "moved").rename(tmp_path / "live")
        assert lab.status("health") == 200
    assert verify(tmp_path / "live").diagnoses >= failed["done"]


def test_a_record_with_a_zeroed_page_is_neither_copied_nor_served(stopped, tmp_path, cli):
    path, whole = stopped / FILE_NAME, (stopped / FILE_NAME).read_bytes()
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA freelist_count").fetchone() == (0,)
    for start in range(0, len(whole), 11 * PAGE):
        path.write_bytes(whole[:start] + bytes(PAGE) + whole[start + PAGE :])
        outcome = cli("backup", tmp_path / "new" / "copy", "--data-dir", stopped)
        assert (outcome.code, outcome.out, (tmp_path / "new").exists()) == (2, "", False), start
        with pytest.raises(StoreError, match=r"restore a backup|verify"):
            Store(stopped)


@pytest.mark.parametrize("keeps_mark", [True, False])
def test_a_record_of_no_bytes_does_not_start_again_at_id_1(stopped, tmp_path, cli, keeps_mark):
    os.truncate(stopped / FILE_NAME, 0)
    if not keeps_mark:
        (stopped / "record.mark").unlink()
    for command in (["backup", tmp_path / "copy"], ["verify"], ["serve", "--port", 0]):
        outcome = cli(*command, "--data-dir", stopped)
        assert (outcome.code, "is empty" in outcome.err) == (2, True)


def test_a_record_whose_file_is_gone_starts_again_only_when_that_is_accepted(stopped, cli):
    (stopped / FILE_NAME).unlink()
    with pytest.raises(StoreError, match="once did"):
        Store(stopped)
    assert cli("verify", "--accept", "--data-dir", stopped).code == 0
    with file_lab(stopped) as lab:
        assert lab.classify(cells("healthy", 1)).json()["diagnoses"][0]["id"] > 31


def test_a_flipped_bit_in_the_write_ahead_log_is_noticed(killed, tmp_path, cli):
    assert (verify(killed).problems, verify(killed).diagnoses) == ([], 31)
    log = killed / f"{FILE_NAME}-wal"
    content = log.read_bytes()
    overwrite(log, middle := len(content) // 2, bytes([content[middle] ^ 1]))
    (killed / f"{FILE_NAME}-shm").unlink(missing_ok=True)
    damaged, left = log.read_bytes(), verify(killed)
    assert (left.diagnoses < 31, "results are lost" in left.problems[0]) == (True, True)
    assert "results are lost" in cli("backup", tmp_path / "copy", "--data-dir", killed).err
    with pytest.raises(StoreError, match="results are lost"):
        Store(killed)
    assert log.read_bytes() == damaged
    assert cli("verify", "--accept", "--data-dir", killed).code == 0
    with file_lab(killed) as lab:
        assert lab.classify(cells("healthy", 1)).json()["diagnoses"][0]["id"] > 31
        assert "record.accept" in [each["action"] for each in lab.items("audit")]


@POSIX
@pytest.mark.parametrize("state", ["stopped", "killed"])
def test_a_record_on_a_read_only_disk_is_verified_and_copied(request, tmp_path, cli, monkeypatch, state):
    folder = request.getfixturevalue(state)
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    # Modes do not bind root, so the files are compared as well.
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
    before = (
        {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()},
        folder.stat().st_mtime_ns,
    )
    assert cli("verify", "--data-dir", folder, "--json").json["diagnoses"] == 31
    assert cli("backup", tmp_path / "copy", "--data-dir", folder).code == 0
    after = (
        {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()},
        folder.stat().st_mtime_ns,
    )
    folder.chmod(0o755)
    assert after == before
    monkeypatch.undo()
    assert verify(tmp_path / "copy").diagnoses == 31


PAUSED_BACKUP = """
import sys, time
from ramanlive.cli._main import main
from ramanlive.station.store.upkeep import backup
backup.broken_pages = lambda copy: print("copied", flush=True) or time.sleep(60)
main()
"""


@POSIX
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_backup_that_is_ended_leaves_no_partial_copy(stopped, tmp_path, cli, ending):
    command = [sys.executable, "-c", PAUSED_BACKUP, "backup", tmp_path / "copy", "--data-dir", stopped]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        assert process.stdout.readline()
        process.send_signal(getattr(signal, ending))
    assert not (tmp_path / "copy" / FILE_NAME if ending == "SIGKILL" else tmp_path / "copy").exists()
    assert cli("backup", tmp_path / "copy", "--data-dir", stopped).code == 0
    assert [path.name for path in (tmp_path / "copy").iterdir()] == [FILE_NAME]


def test_an_upload_that_runs_out_of_memory_says_so(tmp_path, monkeypatch):
    def chunks(*_, **__):
        yield cells("healthy", 2)
        raise MemoryError

    monkeypatch.setattr("ramanlive.api.routes.files.read_chunks", chunks)
    with file_lab(tmp_path) as lab:
        refused = lab.send(b"large")
        assert (refused.status_code, "too little memory" in refused.text, lab.items("scans")) == (
            413,
            True,
            [],
        )


@pytest.mark.parametrize("way", ["backup", "backup's file alone", "copied folder", "copied folder, in place"])
def test_a_poller_misses_nothing_after_a_restore_and_no_id_names_two_things(tmp_path, cli, way):
    live, copy, seen = tmp_path / "live", tmp_path / "copy", {}

    def work(sample):
        """Gives what a poller that kept its cursors gets."""
        with file_lab(live) as lab:
            lab.upload(cells("healthy", 5), sample=sample)
            news = {
                name: lab.items(name, after=max(seen.get(name, [0])))
                for name in ("diagnoses", "verdicts", "scans")
            }
            for name, items in news.items():
                seen.setdefault(name, []).extend(each["id"] for each in items)
            return [each["sample"] for items in news.values() for each in items]

    work("kept")
    assert (
        shutil.copytree(live, copy) if "copied" in way else cli("backup", copy, "--data-dir", live).code == 0
    )
    work("lost")
    assert seen["diagnoses"] == list(range(1, 11))
    for turn in ("first", "second"):
        if way == "backup's file alone":
            shutil.copy(copy / FILE_NAME, live)
        elif "in place" in way:
            shutil.copytree(copy, live, dirs_exist_ok=True)
        else:
            live.rename(tmp_path / f"before the {turn}")
            shutil.copytree(copy, live)
        assert work(turn) == [turn] * 7
    assert not verify(live).problems


def test_a_cursor_out_of_reach_of_a_restored_record_is_told_so(stopped, tmp_path):
    names = ("diagnoses", "verdicts", "events")
    with file_lab(stopped) as lab:
        assert [lab.status(name, after=2**52) for name in names] == [409] * 3
        assert lab.items("diagnoses", after=lab.station.history.last_diagnosis_id() + 20) == []
    with file_lab(tmp_path / "never restored") as lab:
        assert lab.items("diagnoses", after=2**52) == []
