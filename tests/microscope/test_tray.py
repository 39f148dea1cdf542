"""A worklist of slides runs unattended."""

import pytest
from rig import eventually

from ramanlive.errors import InputError
from ramanlive.station.scans.trays import worklist_from

SLIDES = [
    {"sample": "T1", "patient": "P1", "x_um": -500, "y_um": -500},
    {"sample": "T2", "x_um": 500, "y_um": 500},
    {"sample": "T3", "x_um": -500, "y_um": 500, "fields": {"order": "17"}},
]


def test_a_failed_slide_is_reported_and_the_rest_go_on(client, bench):
    bench.place("tray of slides", 1)
    body, key = {"slides": SLIDES, "scan": {"cells": {"count": 6, "width_um": 500}}}, {"Idempotency-Key": "k"}
    first, again = (client.post("/v1/trays", json=body, headers=key).json() for _ in range(2))
    tray = client.get(f"/v1/trays/{first['id']}?wait=50").json()
    assert (again["id"], tray["finished"]) == (first["id"], True)
    assert [(each["sample"], each["state"]) for each in tray["items"]] == [
        ("T1", "completed"),
        ("T2", "failed"),
        ("T3", "completed"),
    ]
    verdicts = [client.get("/v1/specimens", params={"sample": sample}).json() for sample in ("T1", "T3")]
    assert [(each["label"], each["patient"], each["fields"]) for each in verdicts] == [
        ("healthy", "P1", {}),
        ("high grade", None, {"order": "17"}),
    ]
    assert client.get("/v1/trays").json()["items"] == [tray]


@pytest.mark.parametrize("settings", [{"aligned": False, "time_scale": 20}])
@pytest.mark.parametrize("how", ["stop", "trays/{id}/abort"])
def test_stop_ends_it_all(client, bench, how):
    tray = client.post("/v1/trays", json={"slides": SLIDES, "scan": {"count": 5000}}).json()
    eventually(lambda: bench.truth.emitting)
    client.post(f"/v1/{how.format(**tray)}")
    assert [each["state"] for each in client.get(f"/v1/trays/{tray['id']}?wait=50").json()["items"]] == [
        "aborted"
    ] * 3
    assert (bench.truth.emitting, bench.stage.position_um()) == (False, (-500, -500))


@pytest.mark.parametrize(
    ("last", "scan", "cause"),
    [
        ({"x_um": 9000}, {}, "T4: (9000, 0) µm is outside"),
        ({"sample": "t2"}, {}, "T2 is twice"),
        ({"x_um": 500, "y_um": 500}, {}, "T2 and T4 would overlap"),
        ({}, {"cells": {"width_um": 600}}, "T1 and T4 would overlap"),
        ({}, {"grid": {"step_um": 100, "columns": 9, "rows": 1}}, "would overlap"),
        ({}, {"cell": {}}, "cell: unknown field"),
        ({}, {"patient": "P9"}, "for each slide"),
    ],
)
@pytest.mark.parametrize("settings", [{"aligned": False}])
def test_a_wrong_worklist_starts_nothing(client, last, scan, cause):
    slides = [*SLIDES, {"sample": "T4", "x_um": 0, "y_um": 0} | last]
    reply = client.post("/v1/trays", json={"slides": slides, "scan": scan})
    assert (reply.status_code, cause in reply.json()["message"]) == (422, True)
    assert client.get("/v1/scans?kind=scan").json()["items"] == []


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "tray.csv").write_text(text, encoding=encoding)
    return [slide.model_dump(exclude_defaults=True) for slide in worklist_from(tmp_path / "tray.csv").slides]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("sample,patient,x_um,y_um,Order\n007,Élodie,-1500.5,20,17\n008,,3,4,\n", "utf-8"),
        (
            "Tray of Monday\n\nSlide ID;Patient;X (µm);Y (µm);Order\r\n"
            "007;Élodie;-1500,5;20;17\r\n;;;;\r\n008;;3;4",
            "cp1252",
        ),
        (
            "Order\tX [mm]\ty\tSAMPLE\tpatient_id\t\n17\t-1.5005\t20\t007\tÉlodie\t\n\t0.003\t4\t008\n",
            "utf-16",
        ),
    ],
)
def test_a_worklist_reads_as_people_save_it(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == [
        {"sample": "007", "patient": "Élodie", "x_um": -1500.5, "y_um": 20, "fields": {"Order": "17"}},
        {"sample": "008", "x_um": 3, "y_um": 4},
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,x,y\nA,1,2", "names the columns"),
        ("sample,x,y\n", "has 0"),
        ("sample,x,y\nA,1,2\nB,left,2", "line 3: x_um is 'left'"),
        ("sample,x,y\nA,1", "line 2: y_um"),
        ("sample,x,y\nA,1,5,2,5", "more cells"),
        ("sample;x;y\nA;12,500;2", "decimals or thousands"),
        ("sample,slide,x,y\nA,B,1,2", "two columns for sample"),
    ],
)
def test_a_doubtful_worklist_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("settings", [{"aligned": False, "time_scale": 20}])
def test_a_repeated_key_leaves_a_running_tray_as_it_is(client):
    def send(slides):
        body = {"slides": slides, "scan": {"count": 5000}}
        return client.post("/v1/trays", json=body, headers={"Idempotency-Key": "k"})

    tray = send(SLIDES).json()
    client.post(f"/v1/scans/{tray['items'][1]['id']}/abort")
    fourth = {"sample": "T4", "x_um": 0, "y_um": 0}
    for other in (SLIDES[:2], [*SLIDES[:2], fourth], [*SLIDES, fourth]):
        assert send(other).status_code == 422
    again = send(SLIDES).json()
    assert [bool(each["finished_at"]) for each in again["items"]] == [False, True, False]
