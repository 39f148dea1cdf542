"""Work is not lost from view: reloads, ticks, and files that come together."""

from browsing import add_old_scans, choose, expect_verdict, failing, fill, go, press, scan, scans
from playwright.sync_api import expect
from rig import cell_model, cohort

from ramanlive.formats import table_text


def file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def test_a_reload_keeps_what_was_set_and_shown(page, client):
    def expect_values(values):
        page.reload()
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
    choose(page, "Result", "high grade")
    fill(page, "From", "2020-01-02")
    expect_values({"Search": "s", "From": "2020-01-02"})
    expect(page.get_by_label("Result").locator(":checked")).to_have_text("high grade")
    expect(page.locator("tbody a")).to_have_text(["S1"])

    go(page, "Models")
    page.get_by_label("Drop a model").set_input_files(
        file("other", "") | {"buffer": cell_model(8).to_bytes()}
    )
    expect(page.get_by_role("heading", name="other")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="other")).to_be_visible()


def test_ticks_on_other_pages_are_counted_and_labelled(page, client, station):
    add_old_scans(station.store, 60)
    go(page, "Collect")
    page.get_by_role("row", name="old 000059").get_by_role("checkbox").check()
    press(page, "Older")
    page.get_by_role("row", name="old 000002").get_by_role("checkbox").check()
    expect(page.get_by_text("2 ticked, 1 of them not on this page")).to_be_visible()
    fill(page, "Class", "healthy")
    press(page, "Label selected")
    expect(page.get_by_text("2 scans labelled healthy")).to_be_visible()
    assert [each["sample"] for each in scans(client) if each["label"]] == ["old 000002", "old 000059"]


@failing("422")
def test_every_failed_file_is_in_sight_and_no_field_speaks_for_the_next_files(page, client):
    cells = cohort()
    good = [file(f"good {n}.csv", table_text(cells[n : n + 1].replace(columns={}))) for n in range(23)]
    bad = [file(f"bad {n}.txt", "notes") for n in range(7)]
    go(page, "Collect")
    fill(page, "Their class", "mine")
    fill(page, "Their patient", "P1")
    page.get_by_label("Drop spectra").set_input_files(good[:10] + bad[:3] + good[10:] + bad[3:])
    expect(page.get_by_text("23 files stored, 7 failed")).to_be_visible()
    for failure in bad:
        expect(page.locator(".imports .bad", has_text=failure["name"])).to_be_in_viewport()
    page.get_by_label("Drop spectra").set_input_files(file("table.csv", table_text(cells[-1:])))
    expect(page.get_by_text("24 files stored, 7 failed")).to_be_visible()
    about = [(each["label"], each["group"]) for each in scans(client, "import")]
    assert about == [("mine", "P1")] * 23 + [(cells.columns["label"][-1], cells.columns["group"][-1])]
