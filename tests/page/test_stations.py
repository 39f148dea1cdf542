"""The page on stations that lack a part, and for callers who may do less."""

import math

import numpy as np
from browsing import expect_verdict, fill, go, press, reading, result, samples, scan, traces, visiting
from playwright.sync_api import expect
from rig import TOKEN, cell_model, cohort, rest_scan, serving, station_settings

from ramanlive.formats import write
from ramanlive.models import TrainSettings, train
from ramanlive.simulators import LASER_NM, SimulatedBench
from ramanlive.station.bench.devices import Devices
from ramanlive.station.station import Station


def test_a_bare_spectrometer_prompts_for_the_laser_and_names_what_is_missing(browser, tmp_path):
    bench = SimulatedBench(time_scale=math.inf)
    bench.laser.connect()
    bench.laser.turn_on(50)
    bench.place("paracetamol")
    devices = Devices(source=bench.spectrometer, laser_nm=LASER_NM)
    with (
        Station(station_settings(tmp_path), devices) as station,
        serving(station) as client,
        visiting(browser, client.link) as page,
    ):
        expect(result(page)).to_contain_text("Not calibrated")
        expect(page.get_by_text("Laser switched by hand")).to_be_visible()
        go(page, "Map")
        expect(page.get_by_text("No stage")).to_be_visible()
        expect(page.get_by_role("button", name="Start map")).to_be_disabled()
        go(page, "Calibrate")
        expect(page.get_by_label("Standard")).to_have_value("paracetamol")
        fill(page, "Exposure (s)", 0.1)
        press(page, "Acquire")
        expect(page.locator(".prompt")).to_contain_text("Block the laser beam")
        go(page, "Diagnose")
        fill(page, "Sample", "too soon")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Next: too soon. The bench is still measuring")).to_be_visible()
        assert samples(client) == []
        go(page, "Calibrate")
        bench.laser.turn_off()
        press(page, "Continue")
        expect(page.locator(".prompt")).to_contain_text("Unblock the laser beam")
        bench.laser.turn_on(50)
        press(page, "Continue")
        press(page, "Accept")
        go(page, "Diagnose")
        expect(result(page)).to_contain_text("No model")
        scan(page, "S1")
        expect(result(page)).to_contain_text("RefusedNo model is active")
        assert set(traces(page, "Spectrum")) - {"Repaired"} == {"Raw"}


def test_a_replayed_file_shows_a_repaired_spike_and_a_quantity(browser, tmp_path):
    cells = cohort()
    grade = np.select([cells.columns["label"] == name for name in ("low grade", "high grade")], [1.0, 2.0])
    settings = TrainSettings(kind="plsr", target="grade", components=6, range=(450, 1800))
    train(cells.replace(columns={**cells.columns, "grade": grade}), settings).save(tmp_path / "grade.rlm")
    spiked = cells.intensity[-3:].copy()
    spiked[2, 500] += 20_000
    write(tmp_path / "cells.csv", cells[-3:].replace(intensity=spiked))
    replay = {"spectrometer": f"replay:{tmp_path / 'cells.csv'}", "model": tmp_path / "grade.rlm"}
    with (
        Station(station_settings(tmp_path / "station", **replay)) as station,
        serving(station) as client,
        visiting(browser, client.link) as page,
    ):
        expect(reading(page, "Spectrometer")).to_have_text("Replayed file")
        expect(page.get_by_role("button", name="Live view")).to_be_hidden()
        scan(page, "S1", 3)
        values = [each["quantity"]["value"] for each in client.get("/v1/diagnoses").json()["items"]]
        expect(page.locator(".probabilities")).to_contain_text(f"{values[-1]:.4g}grade")
        expect(result(page)).to_contain_text(f"{np.mean(values):.4g}grade")
        assert cells.axis[500] in traces(page, "Spectrum")["Repaired"]["x"]
        assert f"{np.mean(values):.4g}" in client.get("/v1/specimens/report", params={"sample": "S1"}).text
        go(page, "Models")
        expect(page.get_by_role("row", name="grade.rlm")).to_contain_text("RMSE")


def test_a_watched_folder_shows_verdicts_takes_labels_and_class_names_stay_text(browser, tmp_path):
    cells, marked_up = cohort().replace(simulated=False), "<b>High</b> & grade"
    labels = np.where(cells.columns["label"] == "high grade", marked_up, cells.columns["label"])
    model = train(cells.replace(columns={**cells.columns, "label": labels}), TrainSettings(components=12))
    model.save(tmp_path / "model.rlm")
    (inbox := tmp_path / "inbox").mkdir()
    with (
        Station(
            station_settings(tmp_path / "station", spectrometer=f"folder:{inbox}?settle_s=0.2")
        ) as station,
        serving(station) as client,
        visiting(browser, client.link, expected=["422"]) as page,
    ):
        expect(result(page)).to_contain_text("No model")
        expect(page.get_by_role("button", name="Scan")).to_be_disabled()
        go(page, "Models")
        page.get_by_label("Drop a model").set_input_files(tmp_path / "model.rlm")
        press(page, "Activate")
        expect(page.get_by_role("cell", name=marked_up)).to_be_visible()
        go(page, "Collect")
        notes = {"name": "<b>notes.txt", "mimeType": "text/plain", "buffer": b"no spectrum"}
        page.get_by_label("Drop spectra").set_input_files(notes)
        expect(page.locator(".imports .bad")).to_contain_text("<b>notes.txt")
        go(page, "Diagnose")
        expect(result(page)).to_contain_text("watched folder")
        write(inbox / "row.csv", cells[-3:].replace(columns={"x_um": [0.0, 5, 10], "y_um": [0.0, 0, 0]}))
        expect(result(page)).to_contain_text(f"row.csv{marked_up}")
        for row in range(0, 40, 10):
            write(inbox / f"together {row}.csv", cells[row : row + 10].replace(columns={}))
        expect(page.locator(".arrivals tr", has_text="together").locator(".outcome")).to_have_text(
            ["healthy"] * 4
        )
        write(
            inbox / "table.csv", cells[80:83].replace(columns={"label": ["known"] * 3, "group": ["P7"] * 3})
        )
        expect_verdict(page, "table.csv")
        go(page, "Collect")
        expect(page.get_by_role("row", name="table.csv")).to_contain_text("knownP7")
        go(page, "Diagnose")
        (inbox / "notes.txt").write_text("no spectrum\n")
        failed = page.get_by_role("row", name="notes.txt")
        expect(failed).to_contain_text("failednotes.txt: found no spectra")
        expect(failed).not_to_contain_text("--")
        go(page, "row.csv")
        page.locator(".map .nsewdrag").hover()
        expect(page.locator(".hovertext")).to_contain_text(marked_up)
        assert page.locator("b").count() == 0


def test_sign_in_follows_a_401_and_a_read_only_token_only_watches(no_plots, browser, station, client):
    token = station.tokens.create("ward", read_only=True)
    with visiting(browser, str(client.base_url), expected=["401"]) as page:
        fill(page, "Token", TOKEN + "x")
        press(page, "Sign in")
        expect(page.get_by_text("The token is wrong")).to_be_visible()
        fill(page, "Token", token)
        press(page, "Sign in")
        expect(result(page)).to_contain_text("read-only")
        rest_scan(client, sample="S1")
        expect(result(page)).to_contain_text("Probability")
        client.post("/v1/models", content=cell_model(8).to_bytes())
        for view in ("Map", "Calibrate", "Collect", "Models"):
            go(page, view)
            expect(page.get_by_role("link", name=view, exact=True).first).to_have_attribute(
                "aria-current", "page"
            )
            usable = page.locator(":is(header, main) button:enabled:visible")
            assert set(usable.all_inner_texts()) <= {"Newer", "Older"}
        station.tokens.revoke("ward")
        expect(page.get_by_label("Token")).to_be_visible()
        expect(page.get_by_text("S1")).to_have_count(0)
