"""Patients, verdicts, corrections and erasure."""

import re

import pytest
from browsing import (
    drop,
    expect_verdict,
    fill,
    go,
    open_record,
    place,
    press,
    rest,
    result,
    scan,
    scans,
    unfold,
)
from playwright.sync_api import expect
from rig import cohort, rest_scan

from ramanlive.formats import table_text

pytestmark = pytest.mark.usefixtures("no_plots")

# Playwright's own clock would also replace the time stamps of keys.
TOMORROW = """() => {
    window.Date = class extends Date {
        constructor(time = Date.now() + 25 * 3_600_000) { super(time); }
    };
}"""


def test_a_patient_and_fields_go_with_one_specimen_only(page, client, keys):
    page.get_by_label("Patient").click()
    keys.read("P17")
    unfold(page, "Fields")
    fill(page, "order", "42")
    keys.read("S1")
    expect_verdict(page, "S1")
    expect(result(page)).to_contain_text("patient P17, order: 42")
    keys.read("S2")
    expect_verdict(page, "S2")
    page.get_by_label("Patient").click()
    keys.type("P18")
    keys.read("S333")
    expect_verdict(page, "S333")
    about = [(each["sample"], each["patient"], each["fields"]) for each in scans(client)]
    assert about == [("S1", "P17", {"order": "42"}), ("S2", None, {}), ("S333", "P18", {})]


def test_the_next_patients_barcode_replaces_the_last_patient_and_starts_nothing(page, client, keys):
    for patient, sample in (("P17", "S1"), ("P18", "S2")):
        page.get_by_label("Patient").click()
        keys.read(patient)
        expect(page.get_by_label("Patient")).to_have_value(patient)
        keys.read(sample)
        expect_verdict(page, sample)
    assert [(each["sample"], each["patient"]) for each in scans(client)] == [("S1", "P17"), ("S2", "P18")]


@pytest.fixture
def scanned_earlier(client):
    """Before the page opens: an id that is read while it follows a scan would wait for its slide."""
    rest_scan(client, sample="Élodie-1", patient="P1", count=2)
    rest_scan(client, sample="old", count=2)


def test_an_id_of_another_day_or_of_a_patient_raises_the_question(scanned_earlier, page, client, keys):
    expect(page.locator(".headline")).to_have_text("Ready")
    fill(page, "Spectra", 1)
    keys.read("élodie-1")
    expect(page.get_by_text("Élodie-1 of patient P1 was measured on")).to_be_visible()
    press(page, "Yes, the same")
    expect(page.locator(".result[aria-busy=false]")).to_contain_text("of 3 spectra")

    page.evaluate(TOMORROW)
    keys.read("old")
    expect(page.get_by_text("Is this the same specimen?")).to_be_visible()
    keys.type("\n")
    rest(page)
    press(page, "No, another")
    expect(page.get_by_label("Patient")).to_be_focused()
    assert len(scans(client)) == 3
    keys.type("P2")
    press(page, "Scan")
    expect_verdict(page, "old")
    assert len({each["specimen_id"] for each in scans(client)}) == 3


def test_the_headline_is_the_verdict_and_a_scan_stops_when_sure(page, client):
    fill(page, "Sample", "S1")
    press(page, "Scan")
    expect(page.locator(".headline")).to_have_text("high grade")
    (ended,) = scans(client)
    assert ended["done"] < 10
    expect(page.get_by_text(f"Sure after {ended['done']} of 10")).to_be_visible()
    scan(page, "S2", 30)
    place(page, "healthy")
    scan(page, "S2", 1)
    verdict = client.get("/v1/specimens", params={"sample": "S2"}).json()
    expect(page.locator(".probabilities .chosen")).to_contain_text("healthy")
    expect(page.locator(".headline")).to_have_text("high grade")
    expect(result(page)).to_contain_text(verdict["statement"])
    assert verdict["spectra"] == 31


def test_a_mistyped_id_is_corrected_and_the_earlier_report_still_prints(page, client):
    first = rest_scan(client, sample="S1", patient="P1", count=3)
    wrong = rest_scan(client, sample="S1", patient="P1", count=2)
    open_record(page, wrong)
    expect(page.locator(".result")).to_contain_text("of 5 spectra")
    unfold(page, "Correct")
    fill(page, "Belongs to", "S2")
    fill(page, "Reason", "mistyped")
    press(page, "Save correction")
    expect(page.locator(".result")).to_contain_text(re.compile("S2patient P1.*of 2 spectra"))
    unfold(page, "Correct")
    fill(page, "Reason", "air bubble")
    press(page, "Withdraw")
    expect(page.locator(".headline")).to_have_text("Withdrawn")
    unfold(page, "Changes")
    expect(page.get_by_role("row", name="owner S2, patient P1 mistyped")).to_be_visible()
    expect(page.get_by_role("row", name="owner Withdrawn air bubble")).to_be_visible()

    open_record(page, first)
    expect(page.locator(".result")).to_contain_text("of 3 spectra")
    unfold(page, "Changes")
    with page.expect_popup() as report:
        page.get_by_role("row", name="5 Superseded").get_by_role("link").click()
    expect(report.value.get_by_text("superseded")).to_be_visible()


def test_changing_many_classes_keeps_their_patients(page, client):
    for number in "12":
        ended = rest_scan(client, sample=f"S{number}", patient=f"P{number}")
        client.post(f"/v1/scans/{ended['id']}/labels", json={"label": "healthy"})
    go(page, "Collect")
    expect(page.get_by_role("checkbox")).to_have_count(2)
    press(page, "Select page")
    fill(page, "Class", "high grade")
    fill(page, "Reason for a change", "histology")
    press(page, "Label selected")
    expect(page.get_by_text("2 scans labelled")).to_be_visible()
    assert [(each["label"], each["patient"]) for each in scans(client)] == [
        ("high grade", "P1"),
        ("high grade", "P2"),
    ]


def test_an_erased_patient_leaves_the_page_too(page, client):
    fill(page, "Patient", "Dupont")
    scan(page, "slide 9", 2)
    go(page, "History")
    fill(page, "Search", "dupont")
    expect(page.locator("tbody a")).to_have_text(["slide 9"])
    unfold(page, "Erase a patient")
    fill(page, "Id to erase", "Dupont")
    fill(page, "The same id again", "Dupond")
    fill(page, "Reason, without the id", "consent withdrawn")
    press(page, "Erase for good")
    rest(page)
    assert scans(client)[0]["patient"] == "Dupont"
    fill(page, "The same id again", "Dupont")
    press(page, "Erase for good")
    expect(page.locator(".strip:visible")).to_contain_text(
        re.compile("Erased 1 specimen, 1 scan and 2 spectra.*ackup")
    )
    for view in ("Diagnose", "Collect", "History"):
        go(page, view)
        expect(page.locator("main")).not_to_contain_text(re.compile("dupont|slide 9", re.I))
    assert not re.search(
        "dupont|slide 9", page.evaluate("JSON.stringify([sessionStorage, localStorage])"), re.I
    )


def test_dropped_files_are_told_what_their_columns_are(page, client):
    cells = cohort()[::40]
    columns = {"Dx": cells.columns["label"], "Donor": cells.columns["group"], "Site": ["a", "b"] * 3}
    text = table_text(cells.replace(columns=columns))
    go(page, "Collect")
    unfold(page, "Say what is in them")
    fill(page, "Column of the class", "Dx")
    fill(page, "Column of the patient", "Donor")
    fill(page, "Keep only these rows", "Site=a")
    fill(page, "Rename or merge classes", "low grade=tumour\nhigh grade=tumour")
    drop(page, "Drop spectra", ("t.csv", text))
    expect(page.get_by_text("t.csv: 3 spectra stored")).to_be_visible()
    stored = {(each["label"], each["patient"]) for each in scans(client, "import")}
    kept = zip(columns["Dx"][::2], columns["Donor"][::2], strict=True)
    assert stored == {("healthy" if label == "healthy" else "tumour", donor) for label, donor in kept}
