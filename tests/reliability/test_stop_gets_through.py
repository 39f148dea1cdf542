import asyncio
import socket
import ssl
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest
import raw_http
import trustme
from rig import client_of, eventually, service_process, serving, sim_station

from ramanlive.api import limits


def connect(client):
    return socket.create_connection((client.base_url.host, client.base_url.port), 20)


def is_closed(connection):
    connection.setblocking(False)
    with suppress(BlockingIOError):
        try:
            while connection.recv(65_536):
                pass
        except ConnectionError:
            pass
        return True
    return False


def stop_on_a_new_connection(client, **options):
    with client_of(client.base_url, **options) as fresh:
        assert not fresh.post("/v1/stop", timeout=20).raise_for_status().json()["laser"]["armed"]


@pytest.mark.skipif(sys.platform != "linux", reason="sets another process's limit of open files")
def test_with_more_idle_connections_than_open_files(tmp_path):
    mine = psutil.Process()
    mine.rlimit(psutil.RLIMIT_NOFILE, (mine.rlimit(psutil.RLIMIT_NOFILE)[1],) * 2)
    devices = "--spectrometer", "sim:", "--laser", "sim:", "--max-power-mw", 50
    with service_process("serve", *devices, "--data-dir", tmp_path) as client, ExitStack() as held:
        # The second limit is one that ours does not allow for.
        for open_files in (1024, 256):
            psutil.Process(client.process.pid).rlimit(psutil.RLIMIT_NOFILE, (open_files, 1024))
            client.post("/v1/laser/arm", json={"power_mw": 50}).raise_for_status()
            for _ in range(1030):
                held.enter_context(connect(client))
            stop_on_a_new_connection(client)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CONNECTIONS", 12)
    monkeypatch.setattr(limits, "MIN_NEW_CONNECTIONS", 4)


@pytest.fixture
def client(tmp_path):
    with sim_station(tmp_path, ready=False) as station, serving(station) as connected:
        yield connected


@pytest.mark.parametrize(
    "sent", [b"", b"GET /v1/sta", b"GET /static/plotly.js HTTP/1.1\r\nHost: localhost\r\n\r\n"]
)
def test_connections_without_a_token_give_way_and_a_waiting_client_does_not(small_limits, client, sent):
    with ExitStack() as held, client.stream("GET", "/v1/events") as stream:
        lines = stream.iter_lines()
        for _ in range(30):
            held.enter_context(connect(client)).sendall(sent)
        stop_on_a_new_connection(client)
        client.post("/v1/laser/arm", json={"power_mw": 17})
        assert any('"power_mw":17' in line for line in lines)


def test_with_every_place_taken_by_stalled_uploads(small_limits, client):
    with ExitStack() as held:
        for _ in range(30):
            held.enter_context(raw_http.begin(client, "POST /v1/scans", 100, b"{"))
        stop_on_a_new_connection(client)


def test_with_tls_handshakes_that_never_begin(small_limits, tmp_path):
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "bench.pem"
    )
    authority.configure_trust(trusting := ssl.create_default_context())
    with (
        sim_station(tmp_path, ready=False, tls_certificate=pem, tls_key=pem) as station,
        serving(station, verify=trusting) as client,
        ExitStack() as held,
    ):
        silent = [held.enter_context(connect(client)) for _ in range(30)]
        stop_on_a_new_connection(client, verify=trusting)
        eventually(lambda: is_closed(silent[0]))


def test_a_connection_that_never_finishes_a_request_is_closed(client, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IDLE_S", 0.2)
    with connect(client) as slow:
        slow.sendall(b"GET /v1/sta")
        eventually(lambda: is_closed(slow))


def test_a_failed_accept_does_not_end_the_listening(client, monkeypatch):
    """As when a client leaves before it is accepted. asyncio's own server on Windows then stops for good."""
    loop_type = asyncio.ProactorEventLoop if sys.platform == "win32" else asyncio.SelectorEventLoop
    accept, failures = loop_type.sock_accept, [ConnectionResetError()] * 2

    async def failing(loop, listener):
        if failures:
            raise failures.pop()
        return await accept(loop, listener)

    monkeypatch.setattr(loop_type, "sock_accept", failing)
    stop_on_a_new_connection(client)
    stop_on_a_new_connection(client)
    assert not failures
