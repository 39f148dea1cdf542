"""Input goes where it was meant, and acts once."""

import pytest
from browsing import (
    choose,
    expect_verdict,
    failing,
    fill,
    go,
    place,
    press,
    rest,
    result,
    samples,
    scan,
    scans,
)
from playwright.sync_api import expect
from rig import Gate, rest_scan

pytestmark = pytest.mark.usefixtures("no_plots")


def arms(client):
    return [each for each in client.get("/v1/audit").json()["items"] if each["action"] == "laser.arm"]


def test_a_barcode_reaches_the_id_field_wherever_the_focus_is(page, client, keys):
    def read(barcode, ending="\n"):
        keys.read(barcode, ending)
        expect_verdict(page, barcode)
        expected.append(barcode)

    expected = []
    spectra = page.get_by_label("Spectra", exact=True)
    expect(result(page)).to_contain_text("Ready")
    read("A-1")
    read("A-12", "\n\n")
    page.get_by_label("Sample").click()
    read("B-3", "\t\n")
    for barcode in ("S1001", "24S-1002", "001003"):
        spectra.click(click_count=3)
        keys.type("2")
        read(barcode)
        expect(spectra).to_have_value("2")
    page.get_by_role("button", name="Stop").focus()
    read("C-4")
    page.get_by_label("Under the objective").focus()
    read("glass-5")
    keys.type("half an i")
    read("D-6")
    page.keyboard.press("End")
    keys.type("b")
    expect(page.get_by_label("Sample")).to_have_value("D-6b")
    spectra.click(click_count=3)
    keys.type("100\n")
    expect(page.get_by_label("Sample")).to_be_focused()
    expect(spectra).to_have_value("100")
    rest(page)
    assert samples(client) == expected
    assert client.get("/v1/status").json()["simulator"]["placed"] == "high grade"


def test_a_barcode_in_another_view_is_kept_but_presses_nothing(page, client, keys):
    go(page, "Calibrate")
    page.get_by_role("button", name="Acquire").focus()
    keys.read("S1")
    expect(page.get_by_label("Sample")).to_have_value("S1")
    go(page, "Models")
    page.get_by_label("Name").click()
    keys.type("mine")
    keys.read("S22")
    expect(page.get_by_label("Sample")).to_have_value("S22")
    go(page, "Models")
    expect(page.get_by_label("Name")).to_have_value("mine")
    go(page, "History")
    expect(page.get_by_label("Search")).to_be_visible()
    keys.read("S333")
    keys.read("S4444")
    expect(page.get_by_label("Search")).to_have_value("S4444")
    rest(page)
    assert (samples(client), len(scans(client, "calibration"))) == ([], 1)


@failing("409")
def test_no_barcode_and_no_enter_arms_the_laser(page, client, keys):
    power, arm = page.get_by_label("Laser power"), page.get_by_role("button", name="Arm")
    press(page, "Stop")
    power.fill("40")
    for control, barcode in ((power, "S0093"), (power, "0093"), (arm, " 0094"), (arm, "S 95")):
        control.focus()
        keys.read(barcode)
        expect(result(page)).to_contain_text(f"{barcode.strip()}Not started")
        expect(power).to_have_value("40")
    for ending in ("\n", "\n\n", "\t\n"):
        power.click(click_count=3)
        keys.type("93" + ending)
    expect(page.get_by_text("Enter does not arm the laser")).to_be_visible()
    keys.read(" 96")
    arm.focus()
    rest(page)
    assert len(arms(client)) == 1
    keys.type(" ")
    expect(page.get_by_text("Laser armed, 93 mW")).to_be_visible()
    expect(result(page)).to_contain_text("Ready")


def test_a_barcode_during_a_scan_waits_for_its_slide(page, station, client, keys):
    gate = Gate(station, 2)
    page.get_by_label("Until sure").uncheck()
    keys.read("first")
    expect(page.get_by_text("Spectrum 2 of 2")).to_be_visible()
    fill(page, "Patient", "P2")
    keys.read("second")
    expect(page.get_by_text("Next: second. The bench is still measuring")).to_be_visible()
    press(page, "Abort")
    expect_verdict(page, "first")
    expect(page.get_by_text("Next: second. Put its slide on the stage")).to_be_visible()
    assert samples(client) == ["first"]
    fill(page, "Spectra", 1)
    gate.allow(1)
    keys.read("second")
    expect_verdict(page, "second")
    expect(result(page)).to_contain_text("patient P2")

    robot = client.post("/v1/scans", json={"sample": "robot"}).json()
    keys.read("third")
    expect(page.get_by_text("Next: third. The bench is still measuring")).to_be_visible()
    client.post(f"/v1/scans/{robot['id']}/abort")
    expect(page.get_by_text("Next: third. Put its slide on the stage")).to_be_visible()
    assert samples(client) == ["first", "second", "robot"]


def test_a_double_press_acts_once(page, client, keys):
    def twice(name):
        page.get_by_role("button", name=name, exact=True).dblclick(delay=100)

    keys.type("by key\n\n")
    expect_verdict(page, "by key")
    fill(page, "Sample", "by mouse")
    twice("Scan")
    expect_verdict(page, "by mouse")
    go(page, "Map")
    fill(page, "Slide id", "map")
    fill(page, "Rows", 1)
    twice("Start map")
    expect_verdict(page, "map")
    go(page, "History")
    go(page, "by key")
    twice("Reprocess")
    expect(page.locator("dt:text-is('Original')")).to_be_visible()
    place(page, "paracetamol")
    go(page, "Calibrate")
    choose(page, "Task", "Check for drift")
    twice("Acquire")
    expect(page.locator(".review")).to_contain_text("passed")
    rest(page)
    assert samples(client) == ["by key", "by mouse", "map"]
    assert [len(scans(client, kind)) for kind in ("reprocess", "drift")] == [1, 1]


@failing("net::ERR_")
def test_a_scan_whose_reply_is_lost_is_shown_and_runs_once(page, client):
    def lose_reply(route):
        route.fetch()
        route.abort()

    page.route("**/v1/scans", lose_reply, times=1)
    scan(page, "once")
    page.route("**/v1/scans", lose_reply)
    scan(page, "always")
    page.route("**/v1/scans", lambda route: route.abort())
    fill(page, "Sample", "never")
    press(page, "Scan")
    expect(result(page)).to_contain_text("neverNot started")
    assert samples(client) == ["once", "always"]


def test_another_clients_scan_is_shown_only_beside_an_empty_field(page, client):
    expect(result(page)).to_contain_text("Ready")
    rest_scan(client, sample="robot 1")
    expect_verdict(page, "robot 1")
    scan(page, "mine")
    rest_scan(client, sample="robot 2")
    # News comes in order, so the page has heard of the scan once it shows this.
    client.post("/v1/simulator", json={"sample": "glass"})
    expect(page.get_by_label("Under the objective")).to_have_value("glass")
    rest(page)
    expect(page.locator(".subject")).to_have_text("mine")
