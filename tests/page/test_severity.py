"""Grades of one disease: their order, their colours, and verdicts that differ from the majority."""

import functools
import re

import pytest
from browsing import expect_verdict, fill, go, open_record, place, press, result, scans, unfold
from playwright.sync_api import expect
from rig import Gate, cohort, rest_scan
from scope_rig import microscope_station

from ramanlive.models import TrainSettings, train

pytestmark = pytest.mark.usefixtures("no_plots")

SEVERITY = ["healthy", "low grade", "high grade"]
AROUND_THE_LESION = {"x_um": -60, "y_um": -60, "step_um": 20, "columns": 7, "rows": 7}


@functools.cache
def graded_model():
    return train(cohort(), TrainSettings(components=12, range=(450, 1800), severity=SEVERITY)).to_bytes()


@pytest.fixture
def station(tmp_path):
    with microscope_station(tmp_path / "station") as running:
        running.models.activate(running.models.add(graded_model(), "grades", "tester"), "tester")
        yield running


def test_history_gives_the_verdict_in_force_not_the_majority(page, client):
    go(page, "History")
    place(page, "mixed slide")
    mapped = rest_scan(client, sample="S1", grid=AROUND_THE_LESION, autofocus=False)
    assert max(mapped["labels"], key=mapped["labels"].get) == "healthy"
    place(page, "glass")
    glass = rest_scan(client, sample="S2", count=2)
    verdicts = page.locator("tbody td:nth-child(6)")
    expect(verdicts).to_have_text(["Refused", "high grade"])
    client.post(f"/v1/scans/{glass['id']}/corrections", json={"withdrawn": True, "reason": "no cells"})
    expect(verdicts).to_have_text(["", "high grade"])


def test_classes_are_in_order_of_severity_and_coloured_as_in_the_report(page, client):
    place(page, "mixed slide")
    mapped = rest_scan(client, sample="S1", grid=AROUND_THE_LESION, autofocus=False)
    open_record(page, mapped)
    expect_verdict(page, "S1")
    expect(result(page)).to_contain_text("of 49 spectra. A verdict goes by severity, not by majority.")
    record = page.locator(".inspector:visible")
    expect(record.locator(".map .card-head .legend")).to_contain_text(
        re.compile("1: healthy.*2: low.*3: high")
    )
    report = client.get("/v1/specimens/report", params={"sample": "S1"}).text
    printed = dict(map(reversed, re.findall(r"<td>[^#\n]*(#\w{6})[^\n]*?>([a-z ]+)</td>", report)))
    assert "focus drive" in report
    for panel in (".specimen", ".probabilities"):
        expect(record.locator(f"{panel} .bar [title]")).to_have_text(SEVERITY)
        for name, bar in zip(SEVERITY, record.locator(f"{panel} .track span").all(), strict=True):
            expect(bar).to_have_css("background-color", f"rgb{tuple(bytes.fromhex(printed[name][1:]))}")


def test_the_page_says_why_a_healthy_slide_is_measured_on_and_offers_a_shorter_scan(page, station, client):
    gate = Gate(station, 20)
    go(page, "Microscope")
    place(page, "scattered healthy")
    fill(page, "Slide id", "S1")
    page.get_by_label("Cells", exact=True).first.fill("50")
    press(page, "Measure")
    expect(page.locator(".result:visible")).to_contain_text("Only high grade ends the scan early")
    expect(page.get_by_text("20 of 50", exact=True)).to_be_visible()
    press(page, "Abort")
    expect_verdict(page, "S1")
    assert result(page).inner_text().count("was cut short") == 1
    go(page, "History")
    expect(page.get_by_role("row", name="S1")).to_contain_text("Incomplete")

    go(page, "Microscope")
    fill(page, "Slide id", "S2")
    fill(page, "Cells", 3)
    gate.allow()
    unfold(page, "Options")
    fill(page, "Rarest worse cells to find (%)", 20)
    press(page, "Measure")
    expect_verdict(page, "S2")
    assert scans(client)[-1]["request"]["cells"]["rarest_share"] == 0.2
