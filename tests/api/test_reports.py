import re

import pytest
from lab import Lab
from rig import cell_model, cohort, rest_scan, serving, sim_station

from ramanlive.models import TrainSettings, train
from ramanlive.station.demo import simulate_cohort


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
    assert page.count("<polyline") == 6
    for fact in (
        "6 of 14",
        verdict["statement"],
        cell_model().sha256[:16],
        "on paracetamol",
        "SIM-S0",
        "Simulated data",
    ):
        assert fact in page


def test_a_specimen_of_refusals_is_inconclusive(client):
    client.post("/v1/simulator", json={"sample": "glass"})
    rest_scan(client, sample="bare", count=2)
    page = report(client, "bare")
    assert "<strong>Inconclusive</strong>" in page
    assert all(fact in page for fact in ("0 answered, 2 refused", "Refused: substrate only"))
    assert "Scan more" not in page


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


def test_a_mixed_slide_is_reported_by_its_lesion_with_its_map_and_a_failed_check(tmp_path):
    model = train(simulate_cohort(), TrainSettings(severity="healthy,low grade,high grade"), jobs=1)
    with sim_station(tmp_path) as station, serving(station) as client:
        lab = Lab(station, client)
        lab.activate(model)
        lab.post("simulator", sample="mixed slide")
        grid = {"x_um": -80, "y_um": -80, "columns": 9, "rows": 9, "step_um": 20}
        lab.scan("S1", patient="Élodie", fields={"order": "17"}, grid=grid)
        first, page = lab.verdict("S1"), report(client, "S1")
        assert "<strong>high grade</strong>" in page
        assert all(
            fact in page
            for fact in (
                "Élodie",
                "order</span> 17",
                "0.1 s, 2 accumulations",
                "most severe spectra",
                "180 × 180 µm",
            )
        )
        assert page.count("h0") == 81
        assert len(re.findall(r"high grade</td><td>(?:&gt;)?\d+%", page)) == 6
        assert "failed" not in page
        lab.ended(lab.post("drift-checks", standard="paracetamol"))
        lab.scan("S1", patient="Élodie")
        earlier = client.get(f"/v1/verdicts/{first['id']}/report").text
        assert "SUPERSEDED" in earlier
        assert "A drift check failed after this measurement" in earlier
