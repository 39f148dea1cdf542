import json
import threading

import numpy as np
import pytest
from rig import (
    cell_model,
    client_of,
    cohort,
    diagnoses_of,
    eventually,
    rest_scan,
    serving,
    sim_station,
)

from ramanlive import read
from ramanlive.api.app import describe_api
from ramanlive.formats import table_text


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with sim_station(tmp_path_factory.mktemp("station")) as running:
        yield running


@pytest.fixture(scope="module")
def client(station):
    with serving(station) as connected:
        yield connected


def spectrum(rows=0):
    return {"shift_cm1": cohort().shift_cm1.tolist(), "intensity": cohort().intensity[rows].tolist()}


def events(response):
    event = {}
    for line in response.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            event[name] = value
        elif "data" in event:
            yield event | {"data": json.loads(event["data"])}
            event = {}


def test_a_scan_gives_a_diagnosis_and_its_spectrum(client):
    finished = rest_scan(client, sample="<b>x</b>", count=3)
    assert (finished["state"], finished["done"]) == ("completed", 3)
    answers = client.get("/v1/diagnoses", params={"scan_id": finished["id"]}).json()["items"]
    answer = next(each for each in answers if each["outcome"] == "classified")
    assert (answer["sample"], answer["simulated"]) == ("<b>x</b>", True)
    assert sum(answer["probabilities"].values()) == pytest.approx(1)
    shown = client.get(f"/v1/diagnoses/{answer['id']}/spectrum").json()
    assert len(shown["axis"]) == len(shown["counts"]) == 1024
    assert len(shown["grid_cm1"]) == len(shown["processed"]) == len(shown["baseline"])
    assert len(client.get(f"/v1/diagnoses/{answer['id']}/raw").json()["frames"]) == 2


def test_pollers_miss_none_and_see_none_twice(client, station):
    start, seen = station.history.last_diagnosis_id(), [[] for _ in range(4)]

    def poll(ids):
        while len(ids) < 300:
            page = client.get(
                "/v1/diagnoses", params={"after": ids[-1] if ids else start, "limit": 7, "wait": 20}
            )
            assert page.json()["items"]
            ids += [item["id"] for item in page.json()["items"]]

    pollers = [threading.Thread(target=poll, args=(ids,)) for ids in seen]
    for poller in pollers:
        poller.start()
    client.post("/v1/scans", json={"sample": "S1", "count": 280})
    for _ in range(20):
        client.post("/v1/classify", json=spectrum())
    for poller in pollers:
        poller.join()
    assert seen == [list(range(start + 1, start + 301))] * 4


def test_events_resume_after_the_last_id(client):
    with client.stream("GET", "/v1/events") as stream:
        live = events(stream)
        assert next(live)["event"] == "status"
        scan_id = client.post("/v1/scans", json={"sample": "S1", "count": 4}).json()["id"]
        ids = []
        for event in live:
            if event["event"] == "diagnosis":
                ids.append(int(event["id"]))
            if event["event"] == "scan" and (event["data"]["id"], event["data"]["state"]) == (
                scan_id,
                "completed",
            ):
                break
    assert len(ids) == 4
    with client.stream("GET", "/v1/events", headers={"Last-Event-ID": str(ids[1])}) as stream:
        resumed = (event["data"]["id"] for event in events(stream) if event["event"] == "diagnosis")
        assert [next(resumed), next(resumed)] == ids[2:]


def test_classify_equals_the_library_alone_and_in_a_batch(client):
    expected = [diagnosis.to_dict() for diagnosis in cell_model().classify(cohort()[:3])]
    assert client.post("/v1/classify", json=spectrum()).json().items() >= expected[0].items()
    batch = client.post("/v1/classify", json=spectrum(slice(3))).json()["diagnoses"]
    assert all(got.items() >= want.items() for got, want in zip(batch, expected, strict=True))


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("classify", '{"shift_cm1": [1, 2], "intensity": [1, NaN]}', "finite"),
        ("classify", '{"shift_cm1": [1, 2], "intensity": [1, 1e999]}', "finite"),
        ("classify", '{"shift_cm1": [1, 2], "intensity": [1, true]}', "number"),
        ("classify", '{"shift_cm1": [1, 2], "intensity": [1, 2, 3]}', "2 points"),
        ("classify", '{"shift_cm1": [1, 2], "intensity": [[1, 2], [3]]}', "equal length"),
        ("classify", '{"shift_cm1": [1, 1], "intensity": [1, 2]}', "repeats"),
        ("classify", '{"shift_cm1": [1, 2], "intensity": [1, 2], "colour": 1}', "colour: unknown field"),
        ("classify", '{"shift_cm1": [1, 2], "inten', "JSON"),
        ("scans", '{"sample": "S1", "exposure_s": NaN}', "exposure_s"),
        ("scans", '{"sample": "S1", "exposure_s": 1e-6}', "exposure_s must be from"),
        ("scans", '{"sample": "S1", "exposure": 1}', "exposure: unknown field"),
        ("scans", '{"sample": "S1", "count": true}', "count"),
        ("scans", '{"sample": " "}', "sample"),
        ("scans", '{"sample": "\\ud800", "\\ud800": 1}', "unicode"),
        ("laser/arm", "{}", "power_mw"),
        ("laser/arm", '{"power_mw": NaN}', "power_mw"),
        ("laser/arm", '{"power_mw": true}', "power_mw"),
        ("laser/arm", '{"power_mw": -1}', "power_mw"),
        ("laser/arm", '{"power_mw": 101}', "at most 100"),
        ("models", "not a model", "model"),
    ],
)
def test_a_bad_request_names_its_cause(client, path, body, cause):
    response = client.post(f"/v1/{path}", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_a_form_is_told_to_be_json(client):
    assert "Content-Type" in client.post("/v1/scans", data={"sample": "S1"}).json()["detail"]


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused(client, chunked):
    body = b" " * (2**20 + 1)
    response = client.post("/v1/scans", content=iter([body]) if chunked else body)
    assert (response.status_code, "too large" in response.text) == (413, True)


def test_every_route_but_health_needs_a_token(client):
    routes = [
        (method, path) for path, methods in describe_api().openapi()["paths"].items() for method in methods
    ]
    assert len(routes) > 30
    for token in (None, "wrong"):
        with client_of(client.base_url, token) as stranger:
            let_in = [path for method, path in routes if stranger.request(method, path).status_code != 401]
            assert let_in == ["/v1/health"]


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "lab.example"},
        {"Host": "127.0.0.1:x"},
        {"Origin": "http://lab.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_another_site_cannot_call(client, header):
    assert client.post("/v1/scans", json={"sample": "S1"}, headers=header).status_code == 403
    assert client.get("/v1/events", headers=header).status_code == 403
    assert client.get("/", headers=header).status_code == 403


def test_named_tokens_sign_the_log_and_can_be_revoked_or_read_only(client, station, cli):
    def token(*arguments):
        return cli("token", *arguments, "--data-dir", station.settings.data_dir).out.strip()

    with client_of(client.base_url, secret := token("create", "night shift")) as named:
        assert rest_scan(named, sample="S1")["operator"] == "night shift"
        assert client.get("/v1/audit").json()["items"][-1]["operator"] == "night shift"
        assert secret not in (station.settings.data_dir / "tokens.json").read_text()
        token("revoke", "night shift")
        assert named.get("/v1/status").status_code == 401
    with client_of(client.base_url, token("create", "poller", "--read-only")) as poller:
        assert poller.get("/v1/diagnoses").status_code == 200
        assert poller.post("/v1/scans", json={"sample": "S1"}).status_code == 403


def test_the_api_docs_load_nothing_from_elsewhere(client):
    page = client.get("/docs").text
    assert "//" not in page.replace("<!DOCTYPE", "")
    assert client.get("/static-offline-docs/swagger-ui-bundle.js").status_code == 200


def test_a_model_is_uploaded_activated_and_rolled_back(client):
    first = client.get("/v1/status").json()["model"]["id"]
    uploaded = client.post("/v1/models", params={"name": "small"}, content=cell_model(5).to_bytes()).json()
    assert not uploaded["active"]
    client.post(f"/v1/models/{uploaded['id']}/activate")
    assert client.post("/v1/classify", json=spectrum()).json()["model_sha256"] == cell_model(5).sha256
    assert client.get(f"/v1/models/{uploaded['id']}/file").content == cell_model(5).to_bytes()
    assert client.get("/v1/status").json()["model"]["previous_id"] == first
    assert client.post(f"/v1/models/{first}/activate").json()["active"]


def test_reprocessing_adds_a_record_and_the_verdict_counts_each_spectrum_once(client):
    first = rest_scan(client, sample="again", count=6)
    before = client.get("/v1/diagnoses", params={"scan_id": first["id"]}).json()
    second = rest_scan(client, f"/v1/scans/{first['id']}/reprocess")
    assert (second["done"], second["labels"]) == (6, first["labels"])
    assert client.get("/v1/diagnoses", params={"scan_id": first["id"]}).json() == before
    assert client.get("/v1/specimens", params={"sample": "again"}).json()["spectra"] == 6
    assert client.get("/v1/specimens", params={"sample": "never"}).status_code == 404


def test_relabelling_needs_a_reason_and_keeps_the_old_label(client):
    path = f"/v1/scans/{rest_scan(client, sample='100%_sure')['id']}/labels"
    client.post(path, json={"label": "a", "group": "P1"})
    assert "reason" in client.post(path, json={"label": "b", "group": "P1"}).json()["detail"]
    client.post(path, json={"label": None, "reason": "wrong slide"})
    assert [each["label"] for each in client.get(path).json()["items"]] == ["a", None]
    assert [each["sample"] for each in client.get("/v1/scans", params={"search": "%_S"}).json()["items"]] == [
        "100%_sure"
    ]


@pytest.mark.parametrize(("kind", "ending"), [("csv", "csv"), ("jcamp", "jdx")])
def test_an_export_classifies_as_the_scan_did(client, tmp_path, kind, ending):
    finished = rest_scan(client, sample="=1+1", count=3)
    exported = client.get(f"/v1/scans/{finished['id']}/export", params={"format": kind})
    (path := tmp_path / f"scan.{ending}").write_bytes(exported.content)
    stored = client.get("/v1/diagnoses", params={"scan_id": finished["id"]}).json()["items"]
    assert [each.label for each in cell_model().classify(read(path))] == [each["label"] for each in stored]
    assert kind == "jcamp" or not exported.text.splitlines()[1].startswith("=")


def test_imported_files_and_labelled_scans_train_a_model_while_scanning_goes_on(client, station, trainings):
    imported = client.post("/v1/files", params={"name": "cohort.csv"}, content=table_text(cohort())).json()[
        "items"
    ]
    assert (len(imported), sum(each["done"] for each in imported)) == (24, 240)
    own = rest_scan(client, sample="own", count=10)
    client.post(f"/v1/scans/{own['id']}/labels", json={"label": "high grade", "group": "P99"})
    assert sum(each["spectra"] for each in client.get("/v1/training/data").json()["items"]) == 250
    with trainings.held():
        assert (
            client.post("/v1/training", json={"name": "new", "settings": {"components": 8}}).status_code
            == 202
        )
        assert rest_scan(client, sample="meanwhile")["state"] == "completed"
    eventually(lambda: client.get("/v1/training", params={"wait": 30}).json()["state"] != "running", 200)
    training = client.get("/v1/training").json()
    assert training["error"] is None
    model = client.get(f"/v1/models/{training['model_id']}").json()
    assert model["info"]["simulated"]
    assert np.greater(model["info"]["validation"]["balanced_accuracy"], 0.7)
    assert not model["active"]


def test_a_model_trained_with_a_recorded_blank_refuses_the_bare_substrate(tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        client.post("/v1/files", params={"name": "cohort.csv"}, content=table_text(cohort()))
        client.post("/v1/simulator", json={"sample": "glass"})
        blank = rest_scan(client, "/v1/blanks")
        client.post(
            "/v1/training",
            json={"name": "on glass", "settings": {"components": 8}, "blank_scan_id": blank["id"]},
        )
        eventually(lambda: client.get("/v1/training", params={"wait": 30}).json()["state"] != "running", 200)
        training = client.get("/v1/training").json()
        assert training["error"] is None
        client.post(f"/v1/models/{training['model_id']}/activate")
        [bare] = diagnoses_of(station, rest_scan(client, sample="bare"))
        assert [reason["code"] for reason in bare["reasons"]] == ["substrate_only"]
        client.post("/v1/simulator", json={"sample": "healthy"})
        assert rest_scan(client, sample="cells", count=5)["refused"] < 2


def test_a_misspelt_poll_is_refused(client):
    assert "afterr" in client.get("/v1/diagnoses", params={"afterr": 3}).json()["detail"]
