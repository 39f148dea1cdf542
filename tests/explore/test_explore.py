"""Exploring: against scikit-learn, planted truths, and the authors' clusters of a measured map."""

import numpy as np
import pytest
from browsing import chromium
from numpy.testing import assert_allclose, assert_array_equal
from playwright.sync_api import expect
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from ramanlive import InputError, Spectra, read
from ramanlive.explore import exploration_html, explore
from ramanlive.explore.maps import map_grids
from ramanlive.formats import write
from ramanlive.processing import Recipe

AXIS = np.arange(600, 1800, 2.0)
NO_STEPS = Recipe(steps=())


def band(centre_cm1):
    return np.exp(-(((AXIS - centre_cm1) / 12) ** 2))


PURE = np.array([band(1003) + band(1450), band(785) + band(1450) / 2, band(1300) + band(1660)])


def stripes(across=18, down=10):
    """A map with a stripe of each pure spectrum, and the stripe of each row."""
    random = np.random.default_rng(0)
    y, x = np.divmod(np.arange(across * down), across)
    truth = 3 * x // across
    counts = 1000 * PURE[truth] * random.uniform(0.9, 1.1, (len(x), 1))
    counts += 200 + random.normal(0, 5, counts.shape)
    columns = {"x_um": 2.0 * x, "y_um": 3.0 * y, "label": np.array(["a", "<b>b</b>", "</script>"])[truth]}
    return Spectra(AXIS, counts, columns=columns), truth


@pytest.mark.parametrize("clustering", ["ward", "kmeans", "som"])
def test_clusters_find_the_stripes_and_their_number(clustering):
    spectra, truth = stripes()
    assert adjusted_rand_score(truth, explore(spectra, clustering=clustering).clusters) == 1


def test_components_equal_scikit_learn():
    spectra, _ = stripes()
    found, peer = explore(spectra, recipe=NO_STEPS, range="600:1800"), PCA(3).fit(spectra.intensity)
    assert not found.outliers
    assert_allclose(found.components.scores[:, :3], peer.transform(spectra.intensity), atol=0.05)
    assert_allclose(found.components.explained[:3], peer.explained_variance_ratio_, rtol=1e-4)


def test_outliers_and_refused_spectra_are_named_and_form_no_cluster():
    spectra, truth = stripes()
    spectra.intensity[17] += 3000 * band(900)
    spectra.intensity[40] += 100 * band(1550)
    spectra.intensity[99, 300] = np.nan
    found = explore(spectra, clusters=3)
    assert found.to_dict()["outliers"] == [17, 40, 99]
    assert found.clusters[99] == -1
    assert adjusted_rand_score(truth[found.typical], found.clusters[found.typical]) == 1


def test_a_map_is_unmixed_and_has_its_band_ratios():
    spectra, truth = stripes()
    found = explore(spectra.replace(intensity=spectra.intensity - 200), recipe=NO_STEPS, ratios=["1003/1450"])
    likeness = np.corrcoef(found.pure_spectra, PURE[:, np.isin(AXIS, found.axis)])[:3, 3:]
    assert likeness.max(axis=0).min() > 0.99
    assert_array_equal(likeness.argmax(axis=1)[found.amounts.argmax(axis=1)], truth)
    assert_allclose(found.ratios["1003/1450"][truth == 0], 1, atol=0.07)
    assert_allclose(found.ratios["1003/1450"][truth == 1], 0, atol=0.03)


def test_a_jittered_grid_stays_a_grid_and_each_file_is_its_own_map():
    spectra, _ = stripes()
    spectra.columns["x_um"] += np.random.default_rng(1).normal(0, 0.03, len(spectra))
    spectra.columns["file"] = np.repeat(["one", "two"], 90)
    one, two = map_grids(spectra)
    assert_array_equal(np.vstack([one.rows, two.rows]), np.arange(180).reshape(10, 18))
    assert_allclose(one.x, 2 * np.arange(18), atol=0.05)


def test_scattered_points_are_drawn_where_they_lie():
    spectra, _ = stripes()
    x, y = np.random.default_rng(2).uniform(0, 100, (2, len(spectra)))
    (grid,) = map_grids(spectra.replace(columns={"x_um": x, "y_um": y}))
    lines, columns = np.nonzero(grid.rows >= 0)
    rows = grid.rows[lines, columns]
    assert len(set(rows)) > 175
    assert np.hypot(grid.x[columns] - x[rows], grid.y[lines] - y[rows]).max() < 4


@pytest.mark.parametrize(
    ("rows", "fields", "message"),
    [
        ([0, 1], {}, "at least 3 usable"),
        ([0] * 20, {}, "all spectra are the same"),
        ([0, 1, 2], {"clusters": 5}, "cannot form 5 clusters"),
        (slice(None), {"ratios": ["2900/1450"]}, "2900 lies outside"),
    ],
)
def test_what_cannot_be_explored_says_why(rows, fields, message):
    with pytest.raises(InputError, match=message):
        explore(stripes()[0][rows], **fields)


def test_an_axis_in_pixels_is_explored_as_it_is():
    spectra, truth = stripes()
    found = explore(Spectra.on_axis(np.arange(AXIS.size), "pixel", spectra.intensity), clusters=3)
    assert (found.axis_unit, found.axis.size, adjusted_rand_score(truth, found.clusters)) == ("pixel", 600, 1)


def test_the_command_counts_rows_from_zero_and_lists_columns(cli, tmp_path):
    spectra, _ = stripes()
    spectra.intensity[17] += 3000 * band(900)
    write(data := tmp_path / "map.csv", spectra)
    found = cli("explore", data, "-o", tmp_path / "a.html", "--clusters", "2", "--json").json
    assert (found["spectra"], found["outliers"], set(found["clusters"])) == (180, [17], {0, 1})
    assert (
        "it has: x_um, y_um, label"
        in cli("explore", data, "-o", tmp_path / "b.html", "--colour-by", "day").err
    )
    assert "named twice" in cli("explore", data, "-o", data).err
    assert not (tmp_path / "b.html").exists()


def test_the_page_works_offline_and_an_outlier_leads_to_its_spectrum(tmp_path):
    spectra, _ = stripes()
    spectra.intensity[[17, 40]] += [3000 * band(900), 100 * band(1550)]
    (path := tmp_path / "look.html").write_bytes(exploration_html(explore(spectra), title="<i>").encode())
    with chromium() as browser:
        page = browser.new_page()
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request),
        )
        page.goto(path.as_uri())
        expect(page.locator("#means .legend")).to_contain_text("<b>b</b> (60)")
        page.get_by_role("button", name="Spectrum 41").click()
        expect(page.locator("#spectrum h3")).to_have_text("Spectrum 41")
        drawn = page.evaluate("Array.from(document.querySelector('#measured .plot').data[0].y)")
        assert_allclose(drawn, spectra.intensity[40], rtol=1e-6)
        page.get_by_label("Colour by").select_option("x_um")
        expect(page.locator("#scores .colorbar")).to_be_attached()
        page.locator("#clusters .nsewdrag").click(position={"x": 2, "y": 2}, force=True)
        expect(page.locator("#spectrum h3")).to_have_text("Spectrum 163")
        page.locator("#loadings").hover()
        with page.expect_download() as download:
            page.locator("#loadings [data-title='Download the numbers']").click()
        assert download.value.path().read_text("utf-8-sig").splitlines()[1].startswith('"PC 1",606,')
        assert not faults


@pytest.mark.parametrize(
    "left_out", [slice(0), slice(0, None, 7), slice(0, None, 9)], ids=["none", "7th", "9th"]
)
def test_three_clusters_of_cartilage_are_its_cells_lacunae_and_matrix(measured, left_out):
    spectra = read(measured / "labelled" / "cartilage_map.csv")
    spectra = spectra[np.delete(np.arange(len(spectra)), left_out)]
    clusters, labels = explore(spectra, clusters=3).clusters, spectra.columns["label"]
    counts = np.array(
        [np.bincount(clusters[labels == name], minlength=3) for name in ("cell", "lacuna", "matrix")]
    )
    assert sorted(counts.argmax(axis=1)) == [0, 1, 2]
    assert counts.max(axis=1).sum() / counts.sum() > 0.8
