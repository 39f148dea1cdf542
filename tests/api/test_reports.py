import pytest
from rig import cell_model, cohort, rest_scan, serving, sim_station


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with sim_station(tmp_path_factory.mktemp("station")) as station, serving(station) as connected:
        yield connected


def report(client, sample):
    reply = client.get("/v1/specimens/report", params={"sample": sample})
    assert reply.status_code == 200, reply.text
    return reply.text


def test_the_specimen_report_gives_the_verdict_and_its_provenance(client):
    client.post("/v1/simulator", json={"sample": "high grade"})
    rest_scan(client, sample="<b>x</b>", count=14)
    verdict = client.get("/v1/specimens", params={"sample": "<b>x</b>"}).json()
    page = report(client, "<b>x</b>")
    assert "<b>" not in page
    assert "<h1>&lt;b&gt;x&lt;/b&gt;</h1>" in page
    assert f"<strong>{verdict['label'] or 'Inconclusive'}</strong>" in page
    assert page.count("<polyline") == 10
    for fact in ("the last 10 of 14", cell_model().sha256[:16], "on paracetamol", "SIM-S0", "Simulated data"):
        assert fact in page


def test_a_specimen_of_refusals_is_inconclusive(client):
    client.post("/v1/simulator", json={"sample": "glass"})
    rest_scan(client, sample="bare", count=2)
    page = report(client, "bare")
    assert "<strong>Inconclusive</strong>" in page
    assert "0 answered, 2 refused (substrate only: 2)" in page


def test_spectra_from_a_client_have_a_report_and_an_unknown_sample_has_none(client):
    cells = cohort()[:3]
    body = {"shift_cm1": cells.axis.tolist(), "intensity": cells.intensity.tolist(), "sample": "sent"}
    client.post("/v1/classify", json=body)
    assert "None by this station" in report(client, "sent")
    assert client.get("/v1/specimens/report", params={"sample": "nobody"}).status_code == 404


def test_the_model_report_is_served_apart_from_the_page(client):
    reply = client.get("/v1/models/1/report")
    assert "high grade" in reply.text
    assert "sandbox" in reply.headers["content-security-policy"]
    assert client.get("/v1/models/99/report").status_code == 404
