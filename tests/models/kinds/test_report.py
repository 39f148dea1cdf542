import shutil

import numpy as np
import pytest
from cohorts import cohort
from playwright.sync_api import sync_playwright

from ramanlive.errors import InputError
from ramanlive.models import TrainSettings, load_model, train
from ramanlive.models.file.archive import pack, unpack
from ramanlive.models.report.page import report_html, write_report

MARKUP = ('</script><img src="x">', "<b>a</b> &amp; {{ 7*7 }}", "<a href='x'>%{x}</a>")
COMMON = {"Score plot", "Loadings"}
CLASSES = COMMON | {"Class means", "Confusion matrix", "ROC", "Reliability"}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open a model's report, which must draw every plot, log no error and fetch nothing."""
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_report(model):
        write_report(model, tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator(".plot:has(.trace)").count() == page.locator(".plot").count()
        return page

    yield open_report
    page.close()
    assert not faults


def test_cars_and_a_tree_with_labels_that_look_like_markup(show):
    spectra = cohort(classes=MARKUP, each=4)
    model = train(spectra, TrainSettings(kind="tree", select="cars", tune=False, cv=3), jobs=1)
    page = show(model)
    expected = CLASSES | {"Splits", "Chosen variables", "Variables", "Error rate", "Coefficient paths"}
    assert expected <= set(page.locator("h3").all_inner_texts())
    legend = page.locator("figure:has-text('Class means') .legendtext").all_text_contents()
    assert legend == sorted(MARKUP)
    assert all(name in page.inner_text("pre") and name in page.inner_text("h1") for name in MARKUP)
    assert page.locator("img, main a, svg tspan").count() == 0
    assert spectra.columns["group"][0] not in page.content()
    cells = page.locator(".confusion").first.locator("th + td").all_inner_texts()
    assert [int(cell.split()[0]) for cell in cells] == [row[0] for row in model.info.validation.confusion]


def test_a_quantity(show):
    settings = TrainSettings(kind="plsr", target="dose", components=4, permutations=2, learning_curve=True)
    model = train(cohort(each=3), settings, jobs=1)
    page = show(model)
    expected = COMMON | {"Predicted against known", "Coefficients", "Permutation test", "Learning curve"}
    assert expected <= set(page.locator("h3").all_inner_texts())
    assert float(page.locator(".value").first.inner_text()) == pytest.approx(
        model.info.validation.rmse, rel=0.01
    )
    assert page.locator("figure").first.locator(".point").count() == model.parts.evidence.answered.sum()


@pytest.mark.parametrize(
    ("kind", "options", "select", "title"),
    [
        ("forest", {"trees": 5}, "ipls", "Where the forest splits"),
        ("svm", {}, "mc-uve", "Merit by shift"),
        ("som", {}, "ga", "Frequency by shift"),
        ("rnn", {"components": 6}, None, "Score plot"),
        ("tree", {"prune": 1}, "vip", "All rules"),
        ("tree", {"components": 3}, None, "PC1 ≤"),
    ],
)
def test_other_kinds_and_selectors(kind, options, select, title):
    settings = TrainSettings(kind=kind, options=options, select=select, tune=False, cv=2)
    assert title in report_html(train(cohort(each=2), settings, jobs=1))


def test_a_damaged_record_of_the_selection_is_named():
    model = train(cohort(each=2), TrainSettings(components=3, select="vip", cv=2), jobs=1)
    document, arrays = unpack(model.to_bytes())
    with pytest.raises(InputError, match="selection is damaged"):
        report_html(load_model(pack(document, arrays | {"traces/merit": np.zeros(2)})))
