import csv
from datetime import date

import numpy as np
import pytest
from cohorts import cohort

from ramanlive.errors import InputError
from ramanlive.models import TrainSettings, blind_test, blind_test_html, load_model, train
from ramanlive.models.file.archive import pack, unpack
from ramanlive.models.report.page import report_html, write_report

MARKUP = ('</script><img src="x">', "<b>a</b> &amp; {{ 7*7 }}", "<a href='x'>%{x}</a>")
COMMON = {"Score plot", "Loadings"}
CLASSES = COMMON | {"Class means", "Confusion matrix", "ROC", "Reliability"}


@pytest.fixture
def show(browser, tmp_path):
    """Open a model's report, which must draw every plot, log no error and fetch nothing."""
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_report(model, html=None):
        write_report(model, tmp_path / "report.html")
        if html:
            (tmp_path / "report.html").write_text(html, "utf-8")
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
    cells = page.locator(".card:has-text('Confusion matrix')").locator("th + td").all_inner_texts()
    assert [int(cell.split()[0]) for cell in cells] == [row[0] for row in model.info.validation.confusion]


def download(page, title, button):
    with page.expect_download() as started:
        page.locator("figure", has=page.locator(f"h3:text-is('{title}')")).get_by_text(
            button, exact=True
        ).click()
    return started.value.path().read_text("utf-8-sig")


def test_a_blind_test_has_a_flow_of_specimens_and_plots_that_download(show, model):
    test = blind_test(model, cohort(seed=1, effect=0.3)).with_unmeasured(2)
    page = show(model, blind_test_html(model, test, name="cells.rlm", data="<b>blind.csv"))
    metrics, header = test.metrics, page.inner_text("header")
    assert all(text in header for text in ("cells.rlm", "<b>blind.csv", str(date.today())))
    assert f"of 18 specimens, {metrics.per_specimen.right:.0%} were right" in page.inner_text(".methods")
    flow = {
        name: int(count)
        for name, count, *_ in list(csv.reader(download(page, "Flow of specimens", "CSV").splitlines()))[1:]
    }
    assert flow["In the key, but not measured"] == 2
    assert flow["Called high: is high"] == metrics.per_specimen.confusion[1][1]
    assert sum(flow[f"Called {name}"] for name in model.info.classes) + flow["Inconclusive"] == 18
    assert "Measured specimens: 18" in download(page, "Flow of specimens", "SVG")
    heads, *rows = csv.reader(download(page, "ROC", "CSV").splitlines())
    assert heads == ["series", "1 − specificity", "Sensitivity", "threshold"]
    own = np.array([row[1:] for row in rows if row[0].startswith("low")], dtype=float)
    np.testing.assert_allclose(own, np.c_[metrics.roc["low"], metrics.roc_thresholds["low"]], atol=1e-5)


def test_a_quantity(show):
    settings = TrainSettings(kind="plsr", target="dose", components=4, permutations=2, learning_curve=True)
    model = train(cohort(each=3), settings, jobs=1)
    page = show(model)
    expected = COMMON | {"Predicted against known", "Coefficients", "Permutation test", "Learning curve"}
    assert expected <= set(page.locator("h3").all_inner_texts())
    assert float(page.locator(".value").first.inner_text()) == pytest.approx(
        model.info.validation.rmse, rel=0.01
    )
    _, *curve = csv.reader(download(page, "Learning curve", "CSV").splitlines())
    assert [float(end) for end in curve[-1][-2:]] == pytest.approx(model.info.validation.interval, rel=1e-4)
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
