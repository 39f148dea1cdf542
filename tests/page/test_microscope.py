"""The Microscope and Tray views."""

import pytest
from browsing import (
    drop,
    expect_verdict,
    failing,
    fill,
    go,
    open_record,
    place,
    press,
    reload,
    rest,
    result,
    scans,
    unfold,
)
from playwright.sync_api import expect
from rig import eventually
from scope_rig import microscope_station

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def aligned():
    return True


@pytest.fixture
def station(tmp_path, aligned):
    with microscope_station(tmp_path / "station", aligned=aligned) as running:
        yield running


def open_live(page):
    go(page, "Microscope")
    expect(page.get_by_text("x 0.0, y 0.0")).to_be_visible()
    return Picture(page, "Live picture")


class Picture:
    """Places are shares of the canvas, from its top left."""

    def __init__(self, page, name):
        self.page, self.canvas = page, page.get_by_role("img", name=name)
        middle = "node => node.getContext('2d').getImageData(node.width / 2, node.height / 2, 1, 1).data[3]"
        eventually(lambda: self.canvas.evaluate(middle))
        rest(page)

    def _point_at(self, across, down):
        box = self.canvas.bounding_box()
        self.page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])

    def drag(self, start, end):
        self._point_at(*start)
        self.page.mouse.down()
        self._point_at(*end)
        self.page.mouse.up()
        rest(self.page)

    def darkest(self):
        """The middle of a nucleus, away from the edges."""
        return self.canvas.evaluate(
            """canvas => {
              const {width, height} = canvas;
              const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
              const around = [0, 5, -5, 5 * width, -5 * width];
              let best = [Infinity];
              for (let y = height >> 2; y < 0.75 * height; y++) {
                for (let x = width >> 2; x < 0.75 * width; x++) {
                  const red = Math.max(...around.map((step) => data[4 * (y * width + x + step)]));
                  if (red < best[0]) best = [red, x / width, y / height];
                }
              }
              return best.slice(1);
            }"""
        )


def test_one_press_focuses_finds_cells_and_gives_a_verdict(page, client, station):
    go(page, "Microscope")
    place(page, "scattered high grade")
    fill(page, "Slide id", "S1")
    press(page, "Measure")
    expect_verdict(page, "S1")
    expect(result(page).locator(".headline")).to_have_text("high grade")
    expect(page.get_by_text("Focused at z")).to_contain_text("found in")
    expect(page.get_by_role("img", name="Results on the picture")).to_be_visible()
    fill(page, "Slide id", "S2")
    expect(page.get_by_role("img", name="Live picture")).to_be_visible()
    expect(page.get_by_role("button", name="Results")).to_be_disabled()
    open_record(page, scans(client)[0])
    expect(page.get_by_text("Focused at z")).to_be_visible()


def test_a_click_puts_what_was_clicked_under_the_laser_and_the_buttons_jog(page, station):
    bench, picture = station.devices.simulator, open_live(page)
    assert bench.truth.under_laser == "glass"
    nucleus = picture.darkest()
    picture.drag(nucleus, nucleus)
    eventually(lambda: bench.truth.under_laser in ("healthy", "clump"))
    z_um = bench.focus.z_um
    press(page, "Raise the focus position")
    rest(page)
    eventually(lambda: bench.focus.z_um == pytest.approx(z_um + 2))
    x_um = bench.stage.position_um()[0]
    press(page, "Look right")
    rest(page)
    eventually(lambda: bench.stage.position_um()[0] == pytest.approx(x_um + 20, abs=0.1))
    press(page, "Autofocus")
    expect(page.get_by_text("In focus at")).to_be_visible()
    assert abs(bench.truth.defocus_um) < 1


def test_a_dragged_area_is_mapped_and_its_regions_are_labelled(page, client):
    place(page, "healthy")
    open_live(page).drag((0.4, 0.4), (0.6, 0.6))
    fill(page, "Step (µm)", 20)
    fill(page, "Slide id", "M1")
    press(page, "Measure")
    expect_verdict(page, "M1")
    [scan] = scans(client)
    assert 6 <= scan["done"] <= 25
    expect(page.get_by_text("Drag to label")).to_be_visible()
    Picture(page, "Results on the picture").drag((0.1, 0.1), (0.9, 0.9))
    fill(page, "Known class of this region", "<b>tumour")
    press(page, "Label region")
    expect(page.get_by_text(f"Labelled: {scan['done']} spectra as <b>tumour.")).to_be_visible()


@pytest.mark.parametrize("aligned", [False])
def test_the_guide_aligns_the_camera(page, station):
    picture, view = open_live(page), station.bench.view
    expect(page.get_by_text("Align the camera to see")).to_be_visible()
    expect(page.locator(".headline")).to_have_text("Camera not aligned")
    unfold(page, "Align camera")
    press(page, "Mark the spot myself")
    picture.drag((0.5, 0.5), (0.5, 0.5))
    expect(page.get_by_text("Click to go there")).to_be_visible()
    expect(page.locator(".headline")).to_have_text("Ready")
    assert view.alignment.spot_px == pytest.approx((320, 240), abs=3)
    unfold(page, "Align camera")
    press(page, "Align")
    rest(page)
    assert view.alignment.spot_px == pytest.approx(station.devices.simulator.camera.spot_px, abs=1)


@failing("422")
def test_a_tray_runs_from_a_worklist_and_tells_of_the_failed_slide(page, station):
    station.devices.simulator.place("tray of slides", 1)
    go(page, "Tray")
    drop(page, "Drop a worklist", ("tray.csv", "sample;x;y\nT1;left;0"))
    expect(page.get_by_text("x is 'left'")).to_be_visible()
    expect(page.get_by_role("button", name="Start tray")).to_be_disabled()
    drop(page, "Drop a worklist", ("tray.csv", "sample;x;y\nT1;500;500\nT2;-500;500"))
    fill(page, "Cells", 6)
    press(page, "Start tray")
    expect(page.get_by_text("No worklist yet")).to_be_visible()
    reload(page)
    expect(page.get_by_role("row", name="T1")).to_contain_text("Failed")
    expect(page.get_by_role("row", name="T2")).to_contain_text("high grade")
    expect(page.get_by_role("button", name="Start tray")).to_be_disabled()
    press(page, "List the unfinished slides again")
    expect(page.locator(".tray form tbody tr")).to_have_text(["T1500500"])
