"""A technician's day, flow by flow."""

import csv
import re

import pytest
from browsing import (
    acquire,
    choose,
    expect_verdict,
    fill,
    go,
    place,
    press,
    reading,
    rest,
    result,
    scan,
    scans,
    traces,
    unfold,
    visiting,
)
from playwright.sync_api import expect
from rig import Gate, cell_model, eventually, rest_scan, serving, sim_station

from ramanlive import read
from ramanlive.simulators import CLASSES


def stored(client):
    return client.get("/v1/diagnoses").json()["items"]


def test_a_scan_shows_its_diagnosis_and_evidence_and_a_refusal_says_what_to_do(page, client):
    expect(result(page)).to_contain_text("Ready")
    expect(page.get_by_text("Simulated data")).to_be_visible()
    expect(page.get_by_text("research use")).to_be_visible()
    scan(page, "S1", 5)
    last = stored(client)[-1]
    spectrum = client.get(f"/v1/diagnoses/{last['id']}/spectrum").json()
    expect(page.locator(".probabilities .bar > :first-child")).to_have_text(list(last["probabilities"]))
    expect(page.locator(".bands .figure").first).to_have_text(
        f"{spectrum['bands'][0]['shift_cm1'] + 1e-6:.0f} cm⁻¹"
    )
    verdict = client.get("/v1/specimens", params={"sample": "S1"}).json()
    expect(result(page)).to_contain_text(
        f"S1{verdict['label']}In {verdict['votes'][verdict['label']]} of 5 spectra. {verdict['statement']}"
    )
    drawn = traces(page, "Spectrum")
    assert [drawn[name]["y"] for name in ("Raw", "Baseline", "Processed")] == [
        spectrum[name] for name in ("counts", "baseline", "processed")
    ]
    assert len(traces(page, "among the training")) == len(CLASSES)
    (here,) = page.locator(".scores .canvas").evaluate("node => node.layout.shapes")
    expect(page.locator(".scores .shapelayer path")).to_have_css("fill-opacity", "1")
    assert [here["xanchor"], here["yanchor"]] == spectrum["position"]

    place(page, "glass")
    scan(page, "S2")
    expect(result(page)).to_contain_text(f"S2Refused{stored(client)[-1]['reasons'][0]['message']}")
    expect(page.locator(".bar, .bands li")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("Scan more")


def test_exposure_live_view_abort_stop_and_arm(browser, tmp_path):
    with (
        sim_station(tmp_path, time_scale=5) as station,
        serving(station) as client,
        visiting(browser, client.link, expected=["409"]) as page,
    ):
        expect(reading(page, "Detector")).to_contain_text("°C")
        expect(reading(page, "Calibration")).to_have_text("just now")
        expect(reading(page, "Model")).to_have_text("cells")
        press(page, "Live view")
        expect(result(page)).to_contain_text(re.compile(r"\d+ counts"))
        expect(page.get_by_text("Laser ON, 50 mW")).to_be_visible()
        assert list(traces(page, "Spectrum")) == ["Raw"]
        press(page, "Live view")
        expect(page.get_by_text("Laser armed, 50 mW")).to_be_visible()
        assert not stored(client)

        gate = Gate(station, 3)
        page.get_by_label("Sample").fill("long")
        fill(page, "Spectra", 5000)
        page.get_by_label("Until sure").uncheck()
        press(page, "Scan")
        expect(page.get_by_text("3 of 5000", exact=True)).to_be_visible()
        press(page, "Abort")
        expect(page.get_by_text("Ended at 3 of 5000. Aborted by owner")).to_be_visible()
        press(page, "Scan")
        expect(page.get_by_text("0 of 5000", exact=True)).to_be_visible()
        press(page, "Abort")
        expect(result(page)).to_have_text("longAbortedAborted by owner.")
        gate.allow(2)
        press(page, "Scan")
        expect(page.get_by_text("2 of 5000", exact=True)).to_be_visible()
        expect(page.get_by_text("Laser ON")).to_be_visible()
        press(page, "Stop")
        expect(page.get_by_text("Laser off, disarmed")).to_be_visible()
        assert not station.devices.simulator.truth.emitting
        expect_verdict(page, "long")
        expect(page.get_by_text("Ended at 2 of 5000. Stopped by owner")).to_be_visible()
        gate.allow()
        press(page, "Scan")
        expect(result(page)).to_contain_text("Not startedThe laser is not armed")

        fill(page, "Laser power (mW)", 40)
        press(page, "Arm")
        expect(page.get_by_text("Laser armed, 40 mW")).to_be_visible()
        page.get_by_text("Exposure: 0.1 s × 2").click()
        choose(page, "Exposure", "Automatic")
        fill(page, "Longest time (s)", 0.2)
        fill(page, "Target signal-to-noise", 30)
        scan(page, "auto")
        request = client.get("/v1/scans").json()["items"][0]["request"]
        assert (request["exposure_s"], request["max_exposure_s"], request["target_snr"]) == ("auto", 0.2, 30)


def test_calibration_waits_to_be_accepted_and_checks_are_charted(page, client):
    def in_force():
        return client.get("/v1/status").json()["calibration"]

    earlier = in_force()
    go(page, "Calibrate")
    choose(page, "Standard", "polystyrene")
    acquire(page, "Calibrate the axis", "Calibration failed")
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    place(page, "polystyrene")
    acquire(page, "Calibrate the axis", "passed, and is not in force")
    expect(page.get_by_role("cell", name="1001.4", exact=True)).to_be_visible()
    assert in_force() == earlier
    press(page, "Accept")
    expect(page.get_by_text("Calibration is in force")).to_be_visible()
    assert in_force()["standard"] == "polystyrene"

    acquire(page, "Check for drift", "Drift check passed")
    expect(page.locator(".drift .point")).to_have_count(3)
    check = client.get("/v1/calibrations").json()["items"][0]
    assert traces(page, "Drift over time")["Passed"]["y"] == [check["result"]["offset_cm1"]]

    place(page, "neon")
    acquire(page, "Measure a neon lamp", "when you calibrate")
    place(page, "polystyrene")
    choose(page, "Task", "Calibrate the axis")
    page.get_by_label("Neon lamp").select_option(index=1)
    acquire(page, "Calibrate the axis", "passed, and is not in force")
    assert client.get("/v1/calibrations").json()["items"][0]["result"]["lamp_lines"]
    press(page, "Discard")

    place(page, "glass")
    acquire(page, "Measure a substrate blank", "when you train")
    place(page, "SRM 2241")
    acquire(page, "Calibrate intensity", "Intensity calibration passed")
    press(page, "Accept")
    expect(reading(page, "Calibration")).to_contain_text("+ intensity")
    press(page, "Stop correcting intensity")
    expect(reading(page, "Calibration")).to_have_text("just now")
    go(page, "Models")
    expect(page.get_by_label("Substrate blank")).to_contain_text("glass")


def test_a_map_fills_and_a_point_shows_its_spectrum(page, client):
    place(page, "mixed slide")
    go(page, "Map")
    fill(page, "Slide id", "M1")
    fill(page, "Columns", 7)
    fill(page, "Rows", 3)
    press(page, "Start map")
    expect_verdict(page, "M1")
    expect(page.get_by_text("Spectrum 21 of 21")).to_be_visible()
    expect(result(page)).to_contain_text("M1")
    expect(page.get_by_text("21 points over 140 × 60 µm")).to_be_visible()
    assert "140 × 60 µm" in client.get("/v1/specimens/report", params={"sample": "M1"}).text
    expect(page.locator(".map .heatmap-label text").filter(has_text=re.compile("."))).to_have_count(21)
    at = {(each["x_um"], each["y_um"]): each for each in stored(client)}
    drawn = traces(page, "Class map")["0"]
    assert drawn["hovertext"] == [[at[x, y]["label"] or "Refused" for x in drawn["x"]] for y in drawn["y"]]

    def expect_on_show(diagnosis):
        expect(page.get_by_text(f"Spectrum {diagnosis['id']} of 21")).to_be_visible()
        expect(page.locator(".probabilities :is(.chosen, .tag)")).to_contain_text(
            diagnosis["label"] or "Refused"
        )
        counts = client.get(f"/v1/diagnoses/{diagnosis['id']}/spectrum").json()["counts"]
        assert traces(page, "Spectrum")["Raw"]["y"] == counts

    page.locator(".map .nsewdrag").click()
    expect_on_show(at[0, 0])
    page.keyboard.press("ArrowUp")
    expect_on_show(at[0, 20])


@pytest.mark.parametrize("name", ["<b>x</b>", "=1+1"])
def test_history_finds_reprocesses_exports_and_prints_and_names_stay_text(page, client, tmp_path, name):
    client.post("/v1/models", params={"name": name}, content=cell_model(8).to_bytes())
    rest_scan(client, sample="other")
    expect_verdict(page, "other")
    scan(page, name, 12)
    expect(page.locator(".subject")).to_have_text(name)
    before = stored(client)
    go(page, "History")
    expect(page.locator("tbody tr")).to_have_count(2)
    choose(page, "Result", "With refusals")
    expect(page.get_by_text("Nothing in the record matches")).to_be_visible()
    choose(page, "Result", "Any")
    fill(page, "Search", name[1:])
    expect(page.locator("tbody a")).to_have_text([name])
    go(page, name)
    expect(page.locator(".headline")).to_have_text(before[-1]["label"])
    assert page.locator("b").count() == 0

    for link, file in (("CSV", tmp_path / "out.csv"), ("JCAMP-DX", tmp_path / "out.jdx")):
        with page.expect_download() as download:
            go(page, link)
        download.value.save_as(file)
        assert len(read(file)) == 12
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as text:
        assert next(csv.DictReader(text))["sample"] == {"=1+1": "'=1+1"}.get(name, name)

    with page.expect_popup() as report:
        go(page, "Report")
    expect(report.value.get_by_role("heading", level=1)).to_have_text(name)
    expect(report.value.locator(".verdict strong")).to_have_text(re.compile("|".join(CLASSES)))
    report.value.close()

    choose(page, "Model", name)
    press(page, "Reprocess")
    expect(page.locator("dt:text-is('Diagnosed by') + dd")).to_have_text(name)
    expect(page.get_by_text("Spectrum 12 of 12")).to_be_visible()
    after = stored(client)
    assert (after[:13], [each["model_id"] for each in after[13:]]) == (before, [2] * 12)


def test_a_full_report_with_the_longest_name_prints_on_one_page(browser, client):
    longest = "W" * 200
    rest_scan(client, sample=longest, count=30)
    with visiting(browser, client.link) as page:
        page.goto(f"{client.base_url}/v1/specimens/report?sample={longest}")
        for paper in ("A4", "Letter"):
            assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_an_adaptive_map_marks_what_it_inferred(page, client):
    place(page, "mixed slide")
    go(page, "Map")
    for label, value in {"Slide id": "M1", "Step (µm)": 8, "Columns": 21, "Rows": 21}.items():
        fill(page, label, value)
    unfold(page, "All points")
    page.get_by_label("Adaptive").check()
    press(page, "Start map")
    expect_verdict(page, "M1")
    whole = client.get(f"/v1/scans/{scans(client)[0]['id']}/map").json()
    inferred = [
        f"{each['label']}, inferred" for each in whole["items"] if each["label"] and not each["measured"]
    ]
    assert len(inferred) > 21 * 21 / 2

    drawn = [text for row in traces(page, "Class map")["Inferred"]["hovertext"] for text in row if text]
    assert sorted(drawn) == sorted(inferred)
    expect(page.get_by_text(f"A lesion under {whole['smallest_lesion_um']:.3g} µm")).to_be_visible()


def test_typing_another_id_clears_the_result_and_a_late_reply_stays_away(page):
    scan(page, "first")
    fill(page, "Sample", "second")
    expect(result(page)).to_contain_text("Ready")
    rest(page)
    expect(page.locator(".bar, .bands li, .plot:not(.blank)")).to_have_count(0)

    held = []
    page.route("**/v1/specimens?*model_id*", lambda route: held.append(route), times=1)
    page.keyboard.press("Enter")
    eventually(lambda: page.title() and held)
    fill(page, "Sample", "third")
    with page.expect_response("**/v1/specimens?*"):
        held[0].continue_()
    rest(page)
    expect(result(page)).to_contain_text("Ready")
    expect(page.locator(".bar, .plot:not(.blank)")).to_have_count(0)


def test_blanks_and_lamps_are_checked_shown_and_can_be_discarded(page):
    go(page, "Calibrate")
    for task, wrong in (("Measure a substrate blank", "high grade"), ("Measure a neon lamp", "glass")):
        place(page, wrong)
        choose(page, "Task", task)
        with page.expect_response("**/v1/references/*"):
            press(page, "Acquire")
        expect(page.locator(".review .bad")).to_be_visible()
    place(page, "glass")
    acquire(page, "Measure a substrate blank", "Stored")
    assert len(traces(page, "Spectrum")["Raw"]["y"]) > 500
    press(page, "Discard")
    expect(page.locator(".review")).to_have_text("Discarded.")
    choose(page, "Task", "Calibrate the axis")
    rest(page)
    expect(page.get_by_label("Neon lamp")).to_be_hidden()
    go(page, "Models")
    expect(page.get_by_label("Substrate blank").locator("option")).to_have_text(["None"])
