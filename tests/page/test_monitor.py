"""The Monitor view, the comparison of models, and the transfer panel."""

from unittest.mock import Mock

import numpy as np
from browsing import fill, go, place, press, traces, visiting
from playwright.sync_api import expect
from rig import cell_model, finish, rest_scan, scan, serving, sim_station

from ramanlive.errors import DeviceError
from ramanlive.formats import table_text
from ramanlive.simulators import CLASSES
from ramanlive.station.measurement import as_spectra
from ramanlive.station.requests import ControlRequest


def test_a_rejected_control_shows_on_every_view_until_it_is_discarded(browser, tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client, visiting(browser, client.link) as page:
        place(page, "polystyrene")
        for _ in range(11):
            finish(station, ControlRequest(control="PS <b>chip", exposure_s=0.1))
        go(page, "Monitor")
        expect(page.get_by_text("Run 11")).to_contain_text("accepted")
        place(page, "calcite")
        fill(page, "Control sample", "ps <b>chip")
        press(page, "Run the control")
        expect(page.get_by_text("Run 12")).to_contain_text("rejected")
        expect(page.locator(".banner.alarm")).to_contain_text("“PS <b>chip” is out of its limits")
        assert len(traces(page, "Control chart 1")["0"]["y"]) == 12
        press(page, "Discard this run")
        expect(page.locator(".banner.alarm")).to_be_hidden()

        station.devices.source.expose = Mock(side_effect=DeviceError("the shutter is stuck"))
        press(page, "Run the control")
        expect(page.locator(".controls")).to_contain_text("shutter is stuck")
        go(page, "History")
        go(page, "Monitor")
        expect(page.locator(".controls")).to_contain_text("shutter is stuck")


def test_a_candidate_is_compared_and_the_active_model_scored(no_plots, browser, tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        for patient in range(100, 106):
            station.devices.simulator.place(label := CLASSES[patient % 3], patient)
            finished = rest_scan(client, sample=f"S{patient}", patient=f"P{patient}", count=5)
            client.post(f"/v1/scans/{finished['id']}/labels", json={"label": label})
        client.post("/v1/models", params={"name": "poor"}, content=cell_model(1).to_bytes())
        with visiting(browser, client.link) as page:
            go(page, "Monitor")
            expect(page.get_by_text("On 6 labelled scans")).to_be_visible()
            go(page, "Models")
            go(page, "poor")
            press(page, "Compare with the active model")
            expect(page.locator(".comparison")).to_contain_text("of 6 verdicts")


def test_a_transfer_is_made_reviewed_accepted_and_dropped(no_plots, browser, tmp_path):
    with sim_station(tmp_path) as station, serving(station) as client:
        rows = []
        for name in ("polystyrene", "paracetamol", "benzonitrile"):
            station.devices.simulator.place(name)
            rows += next(station.archive.of_scan(scan(station, sample=name)["id"])).values()
        here = as_spectra(rows)
        there = here.replace(axis=here.axis + 4, intensity=here.intensity * np.linspace(1, 2, here.axis.size))
        with visiting(browser, client.link) as page:
            go(page, "Calibrate")
            page.get_by_text("Use a model from another instrument").click()
            expect(page.locator(".ticks input")).to_have_count(3)
            for tick in page.locator(".ticks input").all():
                tick.check()
            file = {"name": "there.csv", "mimeType": "text/csv", "buffer": table_text(there).encode()}
            page.locator(".transfer input[type=file]").set_input_files(file)
            expect(page.locator(".review")).to_contain_text("On held-out pairs")
            press(page, "Accept")
            expect(page.locator(".review")).to_contain_text("Transfer is in force")
            press(page, "Stop using the transfer")
            expect(page.locator(".review")).not_to_contain_text("Transfer is in force")
