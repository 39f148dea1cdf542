"""Work is not lost from view: reloads, ticks, and files that come together."""

import io
import zipfile

from browsing import (
    choose,
    drop,
    expect_verdict,
    failing,
    fill,
    go,
    open_record,
    place,
    press,
    reload,
    scan,
    scans,
)
from playwright.sync_api import expect
from rig import cell_model, cohort, rest_scan

from ramanlive import read
from ramanlive.formats import table_text


def test_a_reload_keeps_what_was_set_and_shown(page, client):
    def expect_values(values):
        reload(page)
        for label, value in values.items():
            expect(page.get_by_label(label, exact=True)).to_have_value(value)

    scan(page, "S1", 3)
    expect_values({"Sample": "S1", "Spectra": "3"})
    expect_verdict(page, "S1")

    go(page, "Map")
    grid = {"Slide id": "M1", "Centre x (µm)": "10", "Step (µm)": "15", "Columns": "3", "Rows": "3"}
    for label, value in grid.items():
        fill(page, label, value)
    press(page, "Start map")
    expect_verdict(page, "M1")
    expect_values(grid)
    expect(page.locator(".map .plot:not(.blank) .heatmap-label")).to_have_count(9)
    page.locator(".map .nsewdrag").click()
    expect(page.get_by_text("Spectrum 5 of 9")).to_be_visible()
    page.keyboard.press("ArrowUp")
    expect(page.get_by_text("Spectrum 8 of 9")).to_be_visible()

    go(page, "History")
    fill(page, "Search", "s")
    choose(page, "Result", "With high grade spectra")
    fill(page, "From", "2020-01-02")
    expect_values({"Search": "s", "From": "2020-01-02"})
    expect(page.get_by_label("Result").locator(":checked")).to_have_text("With high grade spectra")
    expect(page.locator("tbody a")).to_have_text(["S1"])

    go(page, "Models")
    drop(page, "Drop a model", ("other", cell_model(8).to_bytes()))
    expect(page.get_by_role("heading", name="other")).to_be_visible()
    reload(page)
    expect(page.get_by_role("heading", name="other")).to_be_visible()


def test_ticks_on_other_pages_are_counted_and_labelled(no_plots, page, client):
    rows = cohort()[:60].replace(columns={"specimen": [f"old {number:06}" for number in range(60)]})
    client.post("/v1/files", params={"name": "old.csv"}, content=table_text(rows)).raise_for_status()
    go(page, "Collect")
    page.get_by_role("row", name="old 000059").get_by_role("checkbox").check()
    press(page, "Older")
    page.get_by_role("row", name="old 000002").get_by_role("checkbox").check()
    expect(page.get_by_text("2 ticked, 1 of them not on this page")).to_be_visible()
    fill(page, "Class", "healthy")
    press(page, "Label selected")
    expect(page.get_by_text("2 scans labelled healthy")).to_be_visible()
    assert [each["sample"] for each in scans(client, "import") if each["label"]] == [
        "old 000002",
        "old 000059",
    ]


@failing("422")
def test_every_failed_file_is_in_sight_and_no_field_speaks_for_the_next_files(no_plots, page, client):
    cells = cohort()
    good = [(f"good {n}.csv", table_text(cells[n : n + 1].replace(columns={}))) for n in range(23)]
    bad = [(f"bad {n}.txt", "notes") for n in range(7)]
    go(page, "Collect")
    fill(page, "Their class", "mine")
    fill(page, "Their patient", "P1")
    drop(page, "Drop spectra", *good[:10], *bad[:3], *good[10:], *bad[3:])
    expect(page.get_by_text("23 files stored, 7 failed")).to_be_visible()
    for failure in bad:
        expect(page.locator(".imports .bad", has_text=failure[0])).to_be_in_viewport()
    drop(page, "Drop spectra", ("table.csv", table_text(cells[-1:])))
    expect(page.get_by_text("24 files stored, 7 failed")).to_be_visible()
    about = [(each["label"], each["group"]) for each in scans(client, "import")]
    assert about == [("mine", "P1")] * 23 + [(cells.columns["label"][-1], cells.columns["group"][-1])]


def test_a_zip_brings_its_labels(no_plots, page, client):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, row in (("healthy/P1/a.csv", 0), ("tumour/P2/b.csv", -1)):
            archive.writestr(name, table_text(cohort()[[row]].replace(columns={})))
    go(page, "Collect")
    drop(page, "Drop spectra", ("cohort.zip", packed.getvalue()))
    expect(page.get_by_text("cohort.zip: 2 spectra stored")).to_be_visible()
    assert [(each["label"], each["patient"]) for each in scans(client, "import")] == [
        ("healthy", "P1"),
        ("tumour", "P2"),
    ]


def test_a_programs_spectra_are_in_history(no_plots, page, client):
    cells = cohort()
    body = {
        "sample": "sent",
        "shift_cm1": cells.shift_cm1.tolist(),
        "intensity": cells.intensity[-3:].tolist(),
    }
    client.post("/v1/classify", json=body).raise_for_status()
    go(page, "History")
    go(page, "sent")
    expect_verdict(page, "sent")


def test_a_scan_that_spans_two_calibrations_exports(no_plots, page, client, tmp_path):
    first = rest_scan(client, sample="S1", count=2)
    place(page, "paracetamol")
    rest_scan(client, "/v1/calibrations", standard="paracetamol", exposure_s=0.1)
    place(page, "high grade")
    rest_scan(client, sample="S1", count=2)
    both = rest_scan(client, f"/v1/scans/{first['id']}/reprocess")
    stored = client.get("/v1/diagnoses", params={"scan_id": both["id"]}).json()["items"]
    assert len({each["calibration_id"] for each in stored}) == 2
    open_record(page, both)
    for link, path in (("CSV", tmp_path / "both.csv"), ("JCAMP-DX", tmp_path / "both.jdx")):
        with page.expect_download() as download:
            go(page, link)
        download.value.save_as(path)
        assert [each.label for each in cell_model().classify(read(path, resample=link != "CSV"))] == [
            each["label"] for each in stored
        ]


@failing("409")
def test_exports_bear_the_samples_name_and_come_back_as_the_same_specimen(no_plots, page, client, tmp_path):
    ended = rest_scan(client, sample="Élodie 1", patient="Zoë", count=2)
    open_record(page, ended)
    for link in ("CSV", "JCAMP-DX"):
        with page.expect_download() as download:
            go(page, link)
        assert "Élodie-1" in download.value.suggested_filename
        download.value.save_as(saved := tmp_path / download.value.suggested_filename)
        assert len(read(saved)) == 2
        text = saved.read_text(encoding="utf-8")
        assert text.startswith("\ufeff") if link == "CSV" else "##TITLE=Élodie 1" in text
    go(page, "Collect")
    drop(page, "Drop spectra", *((path.name, path.read_bytes()) for path in tmp_path.glob("*Élodie*")))
    expect(page.locator(".imports li:not(.hint)")).to_have_count(2)
    assert {each["specimen_id"] for each in scans(client, ["scan", "import"]) if each["done"]} == {
        ended["specimen_id"]
    }
    assert client.get("/v1/specimens", params={"sample": "Élodie 1"}).json()["spectra"] == 2
