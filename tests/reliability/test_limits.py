"""Refusals past each limit. `benchmarks/limits.py` repeats them at full size, with time and memory."""

import io
import tempfile
import threading
import zipfile
from contextlib import ExitStack

import numpy as np
import pytest
import raw_http
from rig import cohort, eventually, rest_scan, serving, sim_station

from ramanlive.api.context import Context
from ramanlive.api.limits import LARGE_BODY_BYTES, MAX_BODY_BYTES
from ramanlive.api.middleware.body_limits import BodyLimits
from ramanlive.limits import MAX_POINTS
from ramanlive.station.limits import MAX_REPROCESSING, MAX_SPECTRA_PER_REQUEST, MAX_VALUES_PER_REQUEST
from ramanlive.station.scans.recorder import Work
from ramanlive.station.store.specimens import Placement


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with sim_station(tmp_path_factory.mktemp("limits"), queue_length=2) as running:
        yield running


@pytest.fixture(scope="module")
def client(station):
    with serving(station) as connected:
        yield connected


@pytest.fixture
def stalled_disk(station):
    """Nothing is committed until the event is set."""
    go_on = threading.Event()
    held = Work(operator="tester", save=lambda *_: [], on_commit=lambda _: go_on.wait(60))
    station.recorder.submit(held)
    yield go_on
    go_on.set()
    held.done.result()
    station.scans.wait_until_ended(60)


def spectrum():
    return {"shift_cm1": cohort().shift_cm1.tolist(), "intensity": cohort().intensity[0].tolist()}


def assert_refused(response, status, cause):
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text


@pytest.mark.parametrize(("path", "limit_bytes"), [("/v1/scans", MAX_BODY_BYTES), *LARGE_BODY_BYTES.items()])
def test_a_large_body_is_refused_before_it_is_sent(client, path, limit_bytes):
    status, text = raw_http.answer(raw_http.begin(client, f"POST {path}", limit_bytes + 1))
    assert (status, f"{limit_bytes >> 20} MiB" in text) == (413, True)


def test_points_up_to_the_limit_are_classified(client):
    def classify(points):
        axis = np.linspace(*cohort().shift_cm1[[0, -1]], points)
        intensity = np.interp(axis, cohort().shift_cm1, cohort().intensity[0])
        return client.post("/v1/classify", json={"shift_cm1": axis.tolist(), "intensity": intensity.tolist()})

    assert classify(MAX_POINTS).status_code == 200
    assert_refused(classify(MAX_POINTS + 1), 422, str(MAX_POINTS))


def test_too_many_spectra_or_values_are_refused(client):
    many = {"shift_cm1": [1, 2], "intensity": [[1, 2]] * (MAX_SPECTRA_PER_REQUEST + 1)}
    assert_refused(client.post("/v1/classify", json=many), 422, str(MAX_SPECTRA_PER_REQUEST))
    dense = b'{"shift_cm1": [1, 2], "intensity": [%s0]}' % (b"0," * MAX_VALUES_PER_REQUEST)
    assert_refused(client.post("/v1/classify", content=dense), 413, str(MAX_VALUES_PER_REQUEST))


def test_a_model_that_unpacks_past_the_limit_is_refused(client):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("weights.npy", b"0")
        archive.infolist()[0].file_size = 2**31 - 1
    assert_refused(client.post("/v1/models", content=packed.getvalue()), 422, "unpacks to more")


def test_a_full_queue_refuses_until_it_has_room(client, station, stalled_disk):
    def submit():
        return client.post("/v1/scans", json={"sample": "S1"})

    submit()
    eventually(lambda: station.scans.running)
    assert [submit().status_code, submit().status_code] == [202, 202]
    assert_refused(refusal := submit(), 429, "queue is full")
    assert refusal.headers["retry-after"]
    stalled_disk.set()
    station.scans.wait_until_ended(60)
    assert submit().status_code == 202


def test_spectra_that_wait_for_the_disk_are_bounded(client, station, stalled_disk, monkeypatch):
    monkeypatch.setattr("ramanlive.station.scans.recorder.MAX_VALUES_WAITING", 2 * 1024)
    waiting = station.intake.classify(cohort()[:2], Placement(), "tester")
    assert_refused(client.post("/v1/classify", json=spectrum()), 429, "already waiting")
    stalled_disk.set()
    assert len(waiting.result()) == 2
    eventually(lambda: client.post("/v1/classify", json=spectrum()).status_code == 200)


def test_reprocessing_at_once_is_bounded(client, request):
    path = f"/v1/scans/{rest_scan(client, sample='S1')['id']}/reprocess"
    request.getfixturevalue("stalled_disk")
    codes = [client.post(path, json={}).status_code for _ in range(MAX_REPROCESSING + 1)]
    assert codes == [202] * MAX_REPROCESSING + [429]


def begin_waiting(client, path, monkeypatch):
    """Returns once the request has its place. Probing for that could take the place first."""
    waits, wait = [], Context._wait

    def counted(context, *arguments):
        waits.append(context)
        return wait(context, *arguments)

    monkeypatch.setattr(Context, "_wait", counted)
    connection = raw_http.begin(client, f"GET {path}")
    eventually(lambda: waits and waits[0]._waiting > waits[0]._waiting_streams)
    return connection


def test_streams_and_waiting_clients_are_bounded_apart(client, station, monkeypatch):
    monkeypatch.setattr("ramanlive.api.routes.events.MAX_OPEN_STREAMS", 1)
    monkeypatch.setattr("ramanlive.api.context.MAX_WAITING_CLIENTS", 1)
    poll = f"/v1/diagnoses?after={station.history.last_diagnosis_id()}&wait="
    waiting = begin_waiting(client, f"{poll}50", monkeypatch)
    assert client.get(f"{poll}0.01").status_code == 429
    with client.stream("GET", "/v1/events") as stream:
        assert_refused(client.get("/v1/events"), 429, "streams are already open")
        assert client.get(f"{poll}0").status_code == 200
        client.post("/v1/classify", json=spectrum())
        assert "event: diagnosis" in stream.iter_lines()
    assert raw_http.answer(waiting)[0] == 200

    def reopens():
        with client.stream("GET", "/v1/events") as again:
            return again.status_code == 200

    eventually(reopens)


def test_a_client_that_leaves_frees_its_waiting_place(client, monkeypatch, caplog):
    monkeypatch.setattr("ramanlive.api.context.MAX_WAITING_CLIENTS", 1)
    poll = f"/v1/diagnoses?after={10**9}&wait="
    with begin_waiting(client, f"{poll}600", monkeypatch):
        assert client.get(f"{poll}0.01").status_code == 429
    eventually(lambda: client.get(f"{poll}0.01").status_code == 200)
    assert not caplog.text


def test_large_uploads_at_once_are_bounded_and_small_requests_pass(client, monkeypatch):
    monkeypatch.setattr("ramanlive.api.middleware.body_limits.MAX_HELD_BODY_BYTES", 3 * MAX_BODY_BYTES)
    large, seen, call = bytes(2 * MAX_BODY_BYTES), [], BodyLimits.__call__
    monkeypatch.setattr(
        BodyLimits, "__call__", lambda limits, *rest: seen.append(limits) or call(limits, *rest)
    )
    with raw_http.begin(client, "POST /v1/models", len(large) + 1, large):
        # Until it is all in, this upload could be the one that is refused.
        eventually(lambda: seen and seen[0]._held_bytes == len(large))
        client.post("/v1/classify", json=spectrum()).raise_for_status()
        eventually(lambda: client.post("/v1/models", content=large).status_code == 429)
        assert client.post("/v1/classify", json=spectrum()).status_code == 200
    eventually(lambda: client.post("/v1/models", content=large).status_code == 422)


def test_a_scan_ends_while_clients_stall(client, station):
    with ExitStack() as stalled:
        for _ in range(45):
            stalled.enter_context(raw_http.begin(client, "POST /v1/scans", 100, b"{"))
        stalled.enter_context(raw_http.begin(client, "POST /v1/files?name=a.csv", 100, b"1,"))
        stalled.enter_context(raw_http.begin(client, "GET /v1/events?after=0"))
        stalled.enter_context(raw_http.begin(client, "GET /static/plotly.js"))
        finished = rest_scan(client, sample="S1", count=300)
    assert (finished["state"], finished["done"]) == ("completed", 300)


def test_an_export_leaves_no_spectra_in_the_temporary_folder(client, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path = f"/v1/scans/{rest_scan(client, sample='S1')['id']}/export"
    assert client.get(path).status_code == 200
    assert client.get(path, headers={"Range": "bytes=99999999-"}).status_code == 416
    eventually(lambda: not list(tmp_path.iterdir()))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    assert client.get(path).status_code == 507
