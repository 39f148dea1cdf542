"""Training says what happened."""

import re
from contextlib import ExitStack

import pytest
from browsing import (
    choose,
    drop,
    expect_verdict,
    failing,
    fill,
    go,
    press,
    reading,
    reload,
    rest,
    result,
    scan,
    unfold,
    visiting,
)
from playwright.sync_api import expect
from rig import cell_model, cohort, rest_scan, serving, sim_station

from ramanlive.formats import table_text

pytestmark = pytest.mark.usefixtures("no_plots")


def add_cohort(client, spectra):
    client.post("/v1/files", params={"name": "cohort.csv"}, content=table_text(spectra)).raise_for_status()


def train(page, name):
    fill(page, "Name", name)
    press(page, "Train")
    rest(page)


def message(page):
    return page.locator(".training > [aria-live]")


def test_label_import_train_activate_and_roll_back(page, client, trainings):
    rest_scan(client, sample="mine")
    rest_scan(client, sample="too bright", exposure_s=5)
    expect_verdict(page, "too bright")
    go(page, "Collect")
    expect(page.get_by_role("checkbox")).to_have_count(2)
    press(page, "Select page")
    fill(page, "Class", "high grade")
    fill(page, "Patient", "P1")
    press(page, "Label selected")
    expect(page.get_by_text("2 scans labelled")).to_be_visible()
    dragged = page.evaluate_handle(
        """(text) => {
            const files = new DataTransfer();
            files.items.add(new File([text], "cohort.csv"));
            return files;
        }""",
        table_text(cohort()[::2]),
    )
    page.get_by_text("Drop spectra").dispatch_event("drop", {"dataTransfer": dragged})
    expect(page.get_by_text("cohort.csv: 120 spectra stored")).to_be_visible()
    expect(page.get_by_role("row", name="healthy 8 8 40")).to_be_visible()

    go(page, "Models")
    page.get_by_label("low grade", exact=True).uncheck()
    choose(page, "Severity of high grade", "2")
    train(page, "two classes")
    expect(page.get_by_text("Give each class a severity")).to_be_visible()
    choose(page, "Severity of healthy", "1")
    fill(page, "Wrong verdicts, at most (%)", 20)
    unfold(page, "More settings")
    fill(page, "Components", 6)
    with trainings.held():
        press(page, "Train")
        expect(page.get_by_role("progressbar", name="Training")).to_be_visible()
        go(page, "Diagnose")
        scan(page, "meanwhile")
        expect(result(page)).to_contain_text("Probability")
        go(page, "Models")
    expect(page.get_by_role("heading", name="two classes")).to_be_visible()
    trained = client.get("/v1/models").json()["items"][0]["info"]
    assert (trained["settings"]["severity"], trained["settings"]["max_error"]) == (
        ["healthy", "high grade"],
        0.2,
    )
    right = trained["validation"]["per_specimen"]["right"]
    expect(page.locator("dt:text-is('Right') + dd")).to_have_text(f"{right + 1e-9:.0%}")
    expect(reading(page, "Model")).to_have_text("cells")
    with page.expect_popup() as report:
        go(page, "Validation report")
    expect(report.value.locator(".main-svg").first).to_be_visible()
    expect(report.value.locator("body")).to_contain_text("two classes")
    expect(report.value.locator("body")).to_contain_text(re.compile(r"20\d\d-\d\d-\d\d"))
    report.value.close()

    unfold(page, "What finding more of one class costs")
    choose(page, "Class to find", "high grade")
    page.get_by_role("button", name="Use in training").first.click()
    expect(page.get_by_label("Class not to miss")).to_have_value("high grade")
    press(page, "Activate")
    expect(reading(page, "Model")).to_have_text("two classes")
    page.locator(".left-out").last.get_by_role("link", name="too bright").click()
    expect(page.locator(".result")).to_contain_text("too bright")
    go(page, "Models")
    press(page, "Roll back")
    expect(reading(page, "Model")).to_have_text("cells")


@failing("409 422")
def test_one_patient_per_class_is_refused(page, client):
    add_cohort(client, cohort()[[row for start in (0, 80, 160) for row in range(start, start + 10)]])
    go(page, "Models")
    expect(page.get_by_label("Severity of healthy")).to_be_visible()
    expect(page.get_by_label("different subject")).to_be_hidden()
    train(page, "too few")
    expect(page.locator(".training > .bad, #notice .bad")).to_contain_text("patients")
    assert len(client.get("/v1/models").json()["items"]) == 1


def test_an_upload_says_which_model_it_is_and_no_two_share_a_name(page, client):
    go(page, "Models")
    drop(page, "Drop a model", ("again", cell_model().to_bytes()))
    expect(page.locator("#notice")).to_contain_text("cells")
    drop(page, "Drop a model", ("cells", cell_model(8).to_bytes()))
    names = page.locator(".shelf a")
    expect(names).to_have_count(2)
    assert len(set(names.all_inner_texts())) == 2


def test_a_training_lost_to_a_restart_says_so_and_an_identical_one_names_its_twin(
    browser, tmp_path, trainings
):
    with ExitStack() as first:
        client = first.enter_context(serving(first.enter_context(sim_station(tmp_path))))
        port = client.base_url.port
        add_cohort(client, cohort()[::4])
        with visiting(browser, client.link, expected=["net::ERR_"]) as page:
            go(page, "Models")
            expect(page.get_by_label("Severity of healthy")).to_be_visible()
            unfold(page, "More settings")
            fill(page, "Components", 6)
            with trainings.held():
                train(page, "lost")
                expect(message(page)).to_contain_text("lost")
                rest(page)
                first.close()
            with sim_station(tmp_path, port=port, ready=False) as station, serving(station):
                reload(page)
                expect(message(page)).to_contain_text("service stopped")
                unfold(page, "More settings")
                fill(page, "Components", 6)
                train(page, "first")
                expect(page.get_by_role("heading", name="first")).to_be_visible()
                train(page, "second")
                expect(message(page)).to_contain_text("same model as “first”")
                expect(page.locator(".shelf a")).to_have_text(["first", "cells"])
