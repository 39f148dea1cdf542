"""The live picture, moves by hand and autofocus."""

import base64
import io
import math

import pytest
from PIL import Image
from rig import eventually, rest_scan
from scope_rig import TRAVEL, log_exposures

PLAIN = {"aligned": False}


def move(client, **body):
    return client.post("/v1/microscope/move", json=body)


def test_the_picture_follows_the_stage_which_takes_up_its_backlash(client, bench):
    for body in ({"x_um": 200, "y_um": 100}, {"x_um": -50, "relative": True}, {"z_um": 3}):
        view = move(client, **body).json()
    assert (view["position_um"], view["z_um"]) == ([150, 100], 3)
    assert bench.focus.lit_um() == pytest.approx((150, 100))
    eventually(lambda: client.get("/v1/microscope").json()["position_um"] == [150, 100])
    live = client.get("/v1/microscope").json()
    assert Image.open(io.BytesIO(base64.b64decode(live["jpeg"]))).size == (640, 480)
    assert live["alignment"]["pixel_um"] == pytest.approx(bench.camera.pixel_um, rel=0.005)


@pytest.mark.parametrize("settings", [PLAIN])
@pytest.mark.parametrize(
    "body",
    [
        {"z_um": 101},
        {"x_um": 5, "z_um": 101},
        {"x_um": 1001, "z_um": 5},
        {"z_um": 1e308, "relative": True},
        {},
    ],
)
def test_a_move_beyond_the_safe_travel_moves_nothing(client, bench, body):
    assert move(client, **body).status_code == 422
    assert (bench.stage.position_um(), bench.focus.z_um) == ((0, 0), 0)


@pytest.mark.parametrize("settings", [PLAIN | {"travel": TRAVEL | {"z_um": None}}])
def test_the_focus_never_moves_without_its_own_safe_travel(client, bench):
    for path, body in (
        ("microscope/move", {"z_um": 1}),
        ("microscope/focus", {}),
        ("scans", {"sample": "S1", "autofocus": True}),
        ("scans", {"sample": "S1", "z_um": 1}),
    ):
        reply = client.post(f"/v1/{path}", json=body)
        assert (reply.status_code, "set z_um" in reply.json()["message"]) == (409, True)


@pytest.mark.parametrize("settings", [PLAIN | {"travel": TRAVEL | {"z_um": (-5, 5)}}])
def test_a_focus_beyond_the_safe_travel_is_not_followed(client, bench, monkeypatch):
    bench.place("scattered healthy", 0)
    reached, change = [], bench.focus.change
    monkeypatch.setattr(bench.focus, "change", lambda **to: (reached.append(to.get("z_um", 0)), change(**to)))
    assert "lies beyond" in rest_scan(client, "/v1/microscope/focus")["error"]
    assert (max(map(abs, reached)), bench.focus.z_um) == (5, 0)


@pytest.mark.parametrize("settings", [PLAIN, PLAIN | {"camera": None}])
def test_autofocus_works_by_picture_or_without_a_camera(client, bench):
    move(client, z_um=14)
    scan = rest_scan(client, "/v1/microscope/focus")
    assert abs(bench.truth.defocus_um) < 1
    assert scan["focus"]["looks"] <= 10
    assert not bench.truth.emitting


def test_a_map_follows_the_tilt_of_the_slide(client, bench):
    bench.place("scattered healthy", 4)
    hits = log_exposures(bench)
    grid = {"x_um": -800, "y_um": -800, "step_um": 800, "columns": 3, "rows": 3}
    assert rest_scan(client, sample="S1", grid=grid, autofocus=True, pictures=False)["done"] == 9
    assert max(abs(hit.defocus_um) for hit in hits) < 1


@pytest.mark.parametrize("settings", [PLAIN | {"time_scale": 20}])
def test_nothing_is_moved_by_hand_during_a_scan_but_during_a_live_view(client, bench):
    scan = client.post("/v1/scans", json={"sample": "S1", "count": 10_000}).json()
    assert move(client, x_um=5).status_code == 409
    client.post(f"/v1/scans/{scan['id']}/abort")
    client.get(f"/v1/scans/{scan['id']}?wait=30")
    client.post("/v1/live", json={})
    assert client.get("/v1/live?wait=30").json()["number"]
    assert move(client, x_um=5).status_code == 200


@pytest.mark.parametrize("settings", [PLAIN])
def test_the_spot_can_be_marked_by_hand_with_the_laser_disarmed(client, bench):
    client.post("/v1/stop")
    assert client.post("/v1/microscope/alignment", json={}).status_code == 409
    assert "must lie in" in rest_scan(client, "/v1/microscope/alignment", spot_px=[900, 5])["error"]
    alignment = rest_scan(client, "/v1/microscope/alignment", spot_px=[300, 200])["alignment"]
    assert alignment["spot_px"] == [300, 200]
    assert alignment["rotation_deg"] == pytest.approx(math.degrees(bench.camera.rotation_rad), abs=0.2)
    assert bench.stage.position_um() == (0, 0)
