"""Green means that the next scan will work, and the page says why not in a technician's words."""

import re
import socket

import pytest
from browsing import (
    acquire,
    drop,
    failing,
    fill,
    go,
    place,
    press,
    reading,
    reload,
    rest,
    result,
    scan,
    visiting,
)
from playwright.sync_api import expect
from rig import cohort, knock, serving, sim_station

from ramanlive.errors import DeviceError
from ramanlive.models import TrainSettings, train

pytestmark = pytest.mark.usefixtures("no_plots")

JARGON = re.compile(r"[a-z]_[a-z]|--[a-z]|Errno|://|127\.0\.0\.1|undefined|null|NaN")


def expect_plain_words(page):
    rest(page)
    tooltips = page.locator("[title]").evaluate_all("nodes => nodes.map((node) => node.title)")
    assert not JARGON.findall(" ".join([page.locator("body").inner_text(), *tooltips]))


@failing("409")
def test_a_model_of_another_range_is_refused_with_both_ranges(page):
    elsewhere = train(
        cohort().replace(axis=cohort().axis + 1500), TrainSettings(components=6, range=(2003, 3300))
    )
    go(page, "Models")
    drop(page, "Drop a model", ("C-H stretch", elsewhere.to_bytes()))
    press(page, "Activate")
    expect(page.locator("#notice")).to_contain_text(
        re.compile(r"200\d to 3\d{3} cm⁻¹.* 2\d\d to 1\d{3} cm⁻¹")
    )
    expect(reading(page, "Model")).to_have_text("cells")


def test_an_intensity_calibration_warns_first_and_keeps_the_way_back_in_sight(page):
    go(page, "Calibrate")
    place(page, "SRM 2241")
    acquire(page, "Calibrate intensity", "The active model would refuse every scan")
    press(page, "Accept")
    expect(reading(page, "Model")).to_have_attribute("data-tone", "bad")
    reload(page)
    go(page, "Diagnose")
    expect(result(page)).to_contain_text("Model does not fit")
    go(page, "Open Calibrate")
    press(page, "Stop correcting intensity")
    expect(reading(page, "Model")).to_have_attribute("data-tone", "good")
    go(page, "Diagnose")
    expect(result(page)).to_contain_text("Ready")


def test_a_failed_check_is_not_in_force_and_a_diagnosis_names_its_calibration(page):
    scan(page, "S1")
    go(page, "Calibration 1")
    expect(page.locator(".review")).to_contain_text("Calibration is in force")
    acquire(page, "Check for drift", "says nothing about drift")
    expect(page.get_by_role("row", name="paracetamol").last).to_contain_text("Check failed")
    expect(page.locator("main .strip:visible")).to_contain_text("repeat the check")
    place(page, "paracetamol")
    acquire(page, "Check for drift", "Drift check passed")
    expect(page.get_by_text("In force", exact=True)).to_be_visible()
    expect(page.locator("main .strip:visible")).to_have_count(0)


def test_a_drifted_calibration_is_not_in_force(page, station, monkeypatch):
    knock(station, monkeypatch)
    go(page, "Calibrate")
    place(page, "paracetamol")
    acquire(page, "Check for drift", "Drift check failed")
    expect(page.get_by_role("row", name="paracetamol").last).to_contain_text("Drifted")
    expect(page.get_by_text("In force", exact=True)).to_have_count(0)
    expect(reading(page, "Calibration")).to_have_attribute("data-tone", "bad")


def test_an_expired_calibration_is_not_in_force(browser, tmp_path):
    with (
        sim_station(tmp_path, calibration_max_age_h=1e-4) as station,
        serving(station) as client,
        visiting(browser, client.link) as page,
    ):
        expect(result(page)).to_contain_text("Calibration expired")
        go(page, "Open Calibrate")
        expect(page.get_by_role("row", name="paracetamol")).to_contain_text("Expired")


@failing("409")
def test_errors_leave_with_their_cause_and_a_lost_detector_has_no_temperature(page, station, monkeypatch):
    def unplugged(*_):
        raise DeviceError("it lost its link ([Errno 5] Input/output error): check its cable")

    press(page, "Stop")
    expect(result(page)).to_contain_text("Laser not armed")
    press(page, "Live view")
    expect(result(page)).to_contain_text("No live view")
    station.arm(50, "someone else")
    expect(result(page)).to_contain_text("Ready")
    expect(page.locator("body")).not_to_contain_text("not armed")

    expect(reading(page, "Detector")).to_be_visible()
    for method in ("expose", "connect"):
        monkeypatch.setattr(station.devices.source, method, unplugged)
    fill(page, "Sample", "S1")
    press(page, "Scan")
    expect(result(page)).to_contain_text("Failed")
    expect(reading(page, "Detector")).to_be_hidden()
    expect_plain_words(page)


@failing("409 422")
def test_mistakes_are_answered_in_plain_words(page):
    def refused(button):
        press(page, button)
        expect(page.locator(".result")).to_contain_text("Not started")
        expect_plain_words(page)

    for sample, exposure_s in (("glass", 0.1), ("high grade", 5)):
        place(page, sample)
        page.get_by_text("Exposure: ").click()
        fill(page, "Time (s)", exposure_s)
        scan(page, sample, 3)
        expect(page.locator(".headline")).to_have_text("Refused")
        expect(page.locator("main")).not_to_contain_text("Scan more")
        expect_plain_words(page)
    page.get_by_text("Exposure: ").click()
    fill(page, "Time (s)", 0.000001)
    fill(page, "Sample", "S2")
    refused("Scan")
    page.get_by_text("Exposure: ").click()
    fill(page, "Time (s)", 0.1)
    go(page, "Map")
    fill(page, "Slide id", "M1")
    fill(page, "Step (µm)", 900)
    refused("Start map")
    go(page, "Collect")
    in_nm = "Wavelength (nm),Counts\n" + "".join(f"{800 + n / 5},{n % 7}\n" for n in range(600))
    drop(page, "Drop spectra", ("in nm.csv", in_nm))
    expect(page.locator(".imports li:not(.hint)")).to_be_visible()
    expect_plain_words(page)


def test_a_device_that_cannot_be_opened_is_named(browser, tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"qepro:socket://127.0.0.1:{not_listening.getsockname()[1]}"
        with (
            sim_station(tmp_path, ready=False, spectrometer=url, laser=None, stage=None) as station,
            serving(station) as client,
            visiting(browser, client.link) as page,
        ):
            expect(result(page)).to_contain_text("Spectrometer not connected")
            expect_plain_words(page)
