import logging
import ssl

import httpx2
import pytest
import raw_http
import trustme
from rig import TOKEN, client_of, serving, sim_station, station_settings

from ramanlive.api.server import reserve_port
from ramanlive.errors import InputError
from ramanlive.station.tokens import Operator, Tokens


@pytest.fixture
def station(tmp_path):
    with sim_station(tmp_path, ready=False) as running:
        yield running


def test_tls_serves_only_those_who_trust_the_certificate(tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(certificate := tmp_path / "certificate.pem")
    issued.private_key_pem.write_to_path(key := tmp_path / "key.pem")
    authority.configure_trust(trusting := ssl.create_default_context())
    tls = {"tls_certificate": certificate, "tls_key": key, "allowed_hosts": ["Bench-PC"]}
    with sim_station(tmp_path, ready=False, **tls) as station, serving(station, verify=trusting) as client:
        assert client.base_url.scheme == "https"
        assert client.get("/v1/status", headers={"Host": "bench-pc"}).status_code == 200
        assert client.get("/v1/status", headers={"Host": "other-pc"}).status_code == 403
        assert "secure" in client.get(client.link).headers["set-cookie"].lower()
        with client_of(client.base_url) as wary, pytest.raises(httpx2.ConnectError, match=r"(?i)certificate"):
            wary.get("/v1/health")
        with (
            client_of(client.base_url.copy_with(scheme="http")) as plain,
            pytest.raises(httpx2.TransportError),
        ):
            plain.get("/v1/health")
    with pytest.raises(InputError, match="PEM"):
        reserve_port(station_settings(tmp_path, tls_certificate=certificate, tls_key=certificate))


def test_revoking_a_token_ends_its_stream_and_its_long_poll(station, cli):
    def token(*arguments):
        return cli("token", *arguments, "--data-dir", station.settings.data_dir).out.strip()

    with serving(station) as owner, client_of(owner.base_url, token("create", "viewer")) as viewer:
        poll = raw_http.begin(viewer, "GET /v1/diagnoses?wait=50")
        with viewer.stream("GET", "/v1/events") as stream:
            lines = stream.iter_lines()
            assert next(lines) == "event: status"
            token("revoke", "viewer")
            station.arm(50, "tester")
            assert owner.post("/v1/scans", json={"sample": "private"}).status_code == 202
            assert "private" not in "".join(lines)
        status, text = raw_http.answer(poll)
        assert (status, "revoked" in text) == (401, True)


def test_no_token_reaches_a_log_a_reply_or_the_record(station, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.ERROR, "httpx2")
    caplog.set_level(logging.ERROR, "httpcore2")
    caplog.handler.setLevel(logging.DEBUG)
    named, wrong = station.tokens.create("night shift"), "not-a-known-token"
    shown = [repr(station.settings)]
    with serving(station) as client:
        for token in (TOKEN, named, wrong):
            with client_of(client.base_url, token) as caller:
                replies = [
                    caller.get("/", params={"token": token}),
                    caller.post("/v1/laser/arm", json={"power_mw": 5}),
                    caller.post("/v1/scans", json={"token": token}),
                    *(caller.get(path) for path in ("/v1/status", "/v1/session", "/v1/audit", "/metrics")),
                ]
            shown += [reply.text for reply in replies]
    shown += [caplog.text, *capfd.readouterr(), client.printed_link]
    shown += [path.read_text("latin-1") for path in station.settings.data_dir.glob("*.sqlite*")]
    assert "Started server process" in caplog.text
    assert not [token for token in (TOKEN, named, wrong) if token in "".join(shown)]


def test_a_damaged_token_file_lets_only_the_owner_in(tmp_path, cli):
    tokens = Tokens(tmp_path)
    named = tokens.create("night shift")
    (tmp_path / "tokens.json").write_text("{")
    assert (tokens.identify(named), tokens.identify(tokens.owner_token)) == (None, Operator("owner"))
    assert "tokens.json is damaged" in cli("token", "list", "--data-dir", tmp_path).err


@pytest.mark.parametrize("name", ["Owner", "STATION", "Night Shift"])
def test_no_token_can_pass_for_another_operator(tmp_path, name):
    Tokens(tmp_path).create("night shift")
    with pytest.raises(InputError, match="taken"):
        Tokens(tmp_path).create(name)


def test_no_token_is_made_for_a_mistyped_folder(tmp_path, cli):
    outcome = cli("token", "create", "viewer", "--data-dir", tmp_path / "typo")
    assert (outcome.code, "no data folder" in outcome.err) == (2, True)
    assert not (tmp_path / "typo").exists()
