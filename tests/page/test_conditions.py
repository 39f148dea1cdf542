"""The page by keyboard, on small screens, under load and through a restart."""

import re
import threading
from contextlib import ExitStack

import pytest
from browsing import (
    DESKTOP,
    TABLET,
    add_old_scans,
    expect_verdict,
    fill,
    go,
    link,
    press,
    rest,
    result,
    scan,
    visiting,
)
from playwright.sync_api import expect
from rig import TOKEN, Gate, eventually, serving, sim_station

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
            assert fits(page, screen)
        expect(result(page)).to_be_in_viewport(ratio=1)
        expect(page.get_by_label("Sample")).to_have_count(1)
        expect(page.get_by_role("button", name="Scan", include_hidden=True)).to_have_count(1)
        expect(page.get_by_role("status", include_hidden=True)).to_have_count(1)


def test_the_keyboard_alone_scans_reopens_stops_and_arms(no_plots, page, station, keys):
    def tab_to(target, key="Tab"):
        expect(target).to_be_visible()
        rest(page)
        for _ in range(30):
            if target.evaluate("node => node === document.activeElement"):
                return
            page.keyboard.press(key)
        pytest.fail(f"{key} never reaches {target}")

    expect(page.get_by_label("Sample")).to_be_focused()
    keys.type("K1\n")
    expect_verdict(page, "K1")
    tab_to(page.get_by_role("button", name="Stop"), "Shift+Tab")
    keys.type("\n")
    tab_to(page.get_by_label("Laser power"), "Shift+Tab")
    keys.type("30")
    tab_to(page.get_by_role("button", name="Arm"))
    page.keyboard.press("Space")
    eventually(lambda: station.guard.power_mw == 30)
    tab_to(page.get_by_role("link", name="History"), "Shift+Tab")
    keys.type("\n")
    tab_to(page.get_by_role("link", name="K1"))
    keys.type("\n")
    expect_verdict(page, "K1")
    tab_to(page.get_by_role("button", name="Reprocess"))


def test_a_fast_stream_is_drawn_at_the_pages_own_pace_beside_a_long_history(browser, tmp_path):
    with sim_station(tmp_path, time_scale=1) as station, serving(station) as client:
        add_old_scans(station.store, 100_000)
        with visiting(browser, client.link) as page:
            expect(result(page)).to_contain_text("Ready")
            gate, drawn, held = Gate(station, 1), [], []
            page.on("request", lambda request: request.url.endswith("/spectrum") and drawn.append(request))
            page.route("**/spectrum", lambda route: held.append(route), times=1)
            stream = {"sample": "fast", "exposure_s": 0.01, "accumulations": 1, "count": 100_000}
            client.post("/v1/scans", json=stream)
            eventually(lambda: page.title() and held)
            gate.allow(99)
            expect(page.get_by_text("100 of 100000")).to_be_visible()
            held[0].continue_()
            expect(page.get_by_text("Spectrum 100 of 100")).to_be_visible()
            assert len(drawn) == 2
            gate.allow()
            expect(page.get_by_text(re.compile(r"Spectrum (?!100 )\d{3,} of"))).to_be_visible()
            link(page, "History").click()
            expect(page.locator("tbody tr")).to_have_count(50)
            press(page, "Older")
            expect(page.locator("tbody a").first).to_have_text("old 099950")
            fill(page, "Search", "old 000007")
            expect(page.locator("tbody a")).to_have_text(["old 000007"])
            assert station.scans.running
            press(page, "Stop")
            expect(page.get_by_text("Laser off, disarmed")).to_be_visible()


def test_a_restart_is_announced_and_the_page_carries_on(no_plots, browser, tmp_path):
    def service(folder, **settings):
        return sim_station(tmp_path / folder, **settings)

    with ExitStack() as first:
        Gate(station := first.enter_context(service("record")), 4)
        client = first.enter_context(serving(station))
        port = client.base_url.port
        with visiting(browser, client.link, expected=["net::ERR_"]) as page:
            fill(page, "Sample", "cut short")
            fill(page, "Spectra", 9999)
            page.get_by_label("Until sure").uncheck()
            press(page, "Scan")
            expect(page.get_by_text("Spectrum 4 of 4")).to_be_visible()
            rest(page)
            first.close()
            expect(page.get_by_text("Connection to the service lost")).to_be_visible()
            expect(page.get_by_text("Laser state unknown")).to_be_visible()
            with service("record", port=port, ready=False) as station, serving(station):
                expect(page.get_by_text("Laser off, disarmed")).to_be_visible()
                expect(page.get_by_text("Connection to the service lost")).to_be_hidden()
                expect(page.get_by_text("Ended at 4 of 9999. The service stopped")).to_be_visible()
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
    stuck, release = [], threading.Event()
    monkeypatch.setattr(station.scans, "find", lambda *_, **__: stuck.append(1) or (release.wait() and []))
    try:
        for tab in tabs:
            link(tab, "History").click()
        eventually(lambda: len(stuck) >= 4)
        press(page, "Stop")
        for tab in (page, *tabs):
            expect(tab.get_by_text("Laser off, disarmed")).to_be_visible()
    finally:
        release.set()
