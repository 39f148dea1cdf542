"""The page by keyboard, on small screens, under load and through a restart."""

import re
import threading
from contextlib import ExitStack

import pytest
from browsing import DESKTOP, TABLET, add_old_scans, expect_verdict, fill, go, press, result, scan, visiting
from playwright.sync_api import expect
from rig import TOKEN, eventually, serving, sim_station

VIEWS = ("Map", "Microscope", "Tray", "Calibrate", "Collect", "Models", "Monitor", "History", "Diagnose")


def fits(page, screen):
    whole, main = page.evaluate(
        """() => [document.documentElement, document.querySelector("main")].map(
            (node) => [node.scrollWidth - node.clientWidth, node.scrollHeight - node.clientHeight])"""
    )
    return whole == [0, 0] and (main == [0, 0] if screen is DESKTOP else main[0] == 0)


@pytest.mark.parametrize("screen", [DESKTOP, TABLET], ids=["1366x768", "tablet"])
def test_every_view_fits_the_screen_and_the_fixed_names_stay_unambiguous(browser, client, screen):
    with visiting(browser, client.link, screen=screen) as page:
        scan(page, "a-long-id-" * 4, 2)
        for view in VIEWS:
            go(page, view)
            expect(page.locator("nav [aria-current]")).to_have_text(view)
            expect(page.get_by_role("button", name="Stop", exact=True)).to_be_in_viewport(ratio=1)
            # plotly takes 100 ms to resize a plot that was drawn while its view was hidden.
            eventually(lambda: fits(page, screen), 5)
        expect(result(page)).to_be_in_viewport(ratio=1)
        expect(page.get_by_label("Sample")).to_have_count(1)
        expect(page.get_by_role("button", name="Scan", include_hidden=True)).to_have_count(1)
        expect(page.get_by_role("status", include_hidden=True)).to_have_count(1)


def test_the_keyboard_alone_scans_reopens_stops_and_arms(page, station):
    def tab_to(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(30):
            if target.evaluate("node => node === document.activeElement"):
                return
            page.keyboard.press(key)
        pytest.fail(f"{key} never reaches {target}")

    def enter(text=""):
        page.keyboard.type(text)
        page.keyboard.press("Enter")

    expect(page.get_by_label("Sample")).to_be_focused()
    enter("K1")
    expect_verdict(page, "K1")
    tab_to(page.get_by_role("button", name="Stop"), "Shift+Tab")
    enter()
    tab_to(page.get_by_label("Laser power"), "Shift+Tab")
    page.keyboard.type("30")
    tab_to(page.get_by_role("button", name="Arm"))
    page.keyboard.press("Space")
    eventually(lambda: station.guard.power_mw == 30)
    tab_to(page.get_by_role("link", name="History"), "Shift+Tab")
    enter()
    tab_to(page.get_by_role("link", name="K1"))
    enter()
    expect_verdict(page, "K1")
    tab_to(page.get_by_role("button", name="Reprocess"))


def test_a_fast_stream_is_drawn_at_the_pages_own_pace_beside_a_long_history(browser, tmp_path):
    with sim_station(tmp_path, time_scale=1) as station, serving(station) as client:
        add_old_scans(station.store, 100_000)
        with visiting(browser, client.link) as page:
            expect(result(page)).to_contain_text("Ready")
            drawn = []
            page.on("request", lambda request: request.url.endswith("/spectrum") and drawn.append(request))
            stream = {"sample": "fast", "exposure_s": 0.01, "accumulations": 1, "count": 100_000}
            client.post("/v1/scans", json=stream)
            expect(page.get_by_text(re.compile(r"Spectrum \d{3,} of"))).to_be_visible()
            assert 0 < len(drawn) < station.history.last_diagnosis_id() / 4
            go(page, "History")
            expect(page.locator("tbody tr")).to_have_count(50)
            press(page, "Older")
            expect(page.locator("tbody a").first).to_have_text("old 099950")
            fill(page, "Search", "old 000007")
            expect(page.locator("tbody a")).to_have_text(["old 000007"])
            assert station.scans.running
            press(page, "Stop")
            expect(page.get_by_text("Laser off, disarmed")).to_be_visible()


def test_a_restart_is_announced_and_the_page_carries_on(browser, tmp_path):
    def service(folder, **settings):
        return sim_station(tmp_path / folder, time_scale=5, **settings)

    with ExitStack() as first:
        client = first.enter_context(serving(first.enter_context(service("record"))))
        port = client.base_url.port
        with visiting(browser, client.link, expected=["net::ERR_"]) as page:
            fill(page, "Sample", "cut short")
            fill(page, "Spectra", 9999)
            page.get_by_label("Until sure").uncheck()
            press(page, "Scan")
            expect(page.get_by_text(re.compile(r"Spectrum \d+ of"))).to_be_visible()
            first.close()
            expect(page.get_by_text("Connection to the service lost")).to_be_visible()
            expect(page.get_by_text("Laser state unknown")).to_be_visible()
            with service("record", port=port, ready=False) as station, serving(station):
                expect(page.get_by_text("Laser off, disarmed")).to_be_visible()
                expect(page.get_by_text("Connection to the service lost")).to_be_hidden()
                expect(
                    page.get_by_text(re.compile(r"Ended at \d+ of 9999. The service stopped"))
                ).to_be_visible()
                station.devices.simulator.place("high grade", 0)
                press(page, "Arm")
                expect(page.get_by_text("Laser armed")).to_be_visible()
                scan(page, "afterwards")
                expect(result(page)).to_contain_text("Probability")
            with service("another record", port=port, ready=False) as station, serving(station):
                fill(page, "Token", TOKEN)
                press(page, "Sign in")
                expect(result(page)).to_contain_text("Laser not armed")
                expect(page.get_by_label("Sample")).to_be_empty()


def test_any_number_of_tabs_leave_a_connection_for_stop(no_plots, page, client, station, monkeypatch):
    """Every tab is in sight, and each is stuck in a slow request too."""
    tabs = [page.context.new_page() for _ in range(7)]
    for tab in tabs:
        tab.goto(str(client.base_url))
        expect(tab.get_by_text("Laser armed")).to_be_visible()
    release = threading.Event()
    monkeypatch.setattr(station.scans, "find", lambda *_, **__: release.wait(120) and [])
    try:
        for tab in tabs:
            go(tab, "History")
        press(page, "Stop")
        for tab in (page, *tabs):
            expect(tab.get_by_text("Laser off, disarmed")).to_be_visible()
    finally:
        release.set()
