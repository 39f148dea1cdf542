"""A diagnosis is never shown beside another sample's id."""

from browsing import fill, result, scan
from playwright.sync_api import expect
from rig import rest_scan


def read_barcode(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    expect(result(page)).to_contain_text("Probability")
    expect(page.locator(".subject")).to_have_text(text)


def test_each_barcode_replaces_the_last_wherever_the_focus_is(page, client):
    expect(result(page)).to_contain_text("Ready")
    read_barcode(page, "A-1")
    read_barcode(page, "A-12")
    page.get_by_label("Sample").click()
    read_barcode(page, "B-3")
    page.get_by_role("button", name="Stop").focus()
    read_barcode(page, "C-4")
    page.get_by_label("Under the objective").focus()
    read_barcode(page, "glass-5")
    page.keyboard.press("End")
    page.keyboard.type("b")
    expect(page.get_by_label("Sample")).to_have_value("glass-5b")
    page.get_by_label("Spectra", exact=True).press("Enter")
    expect(page.get_by_label("Sample")).to_be_focused()
    samples = [each["sample"] for each in client.get("/v1/scans?kind=scan").json()["items"][::-1]]
    assert samples == ["A-1", "A-12", "B-3", "C-4", "glass-5"]


def test_typing_another_id_clears_the_result_and_a_late_reply_stays_away(page):
    scan(page, "first")
    fill(page, "Sample", "second")
    expect(result(page)).to_contain_text("Ready")
    expect(page.locator(".bar, .bands li, .verdict, .plot:not(.blank)")).to_have_count(0)

    held = []
    page.route("**/spectrum", lambda route: held.append(route), times=1)
    with page.expect_request("**/spectrum"):
        page.keyboard.press("Enter")
    fill(page, "Sample", "third")
    with page.expect_response("**/spectrum"):
        held[0].continue_()
    page.wait_for_timeout(300)
    expect(result(page)).to_contain_text("Ready")
    expect(page.locator(".bar, .plot:not(.blank)")).to_have_count(0)


def test_another_clients_scan_is_shown_only_beside_an_empty_field(page, client):
    expect(result(page)).to_contain_text("Ready")
    rest_scan(client, sample="robot 1")
    expect(result(page)).to_contain_text("Probability")
    expect(page.locator(".subject")).to_have_text("robot 1")
    scan(page, "mine")
    rest_scan(client, sample="robot 2")
    page.wait_for_timeout(1000)
    expect(page.locator(".subject")).to_have_text("mine")
