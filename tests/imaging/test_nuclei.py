import numpy as np
import pytest
from nuclei_fields import CHANGES, score
from PIL import Image
from scipy import ndimage
from skimage.draw import disk, ellipse

from ramanlive.processing.imaging.nuclei import find_nuclei

ALONE, TOUCHING, ON_EDGE = [(60, 50), (150, 220)], [(200, 60), (222, 60)], [(3, 150)]


def field(scale=1):
    """Five nuclei 24 pixels across, a speck and a fibre."""
    picture = np.zeros((280 * scale, 320 * scale))
    for x, y in ALONE + TOUCHING + ON_EDGE:
        picture[disk((y * scale, x * scale), 12 * scale, shape=picture.shape)] = 120
    picture[disk((140 * scale, 100 * scale), 3 * scale)] = 160
    picture[ellipse(180 * scale, 260 * scale, 60 * scale, 4 * scale)] = 120
    noise = np.random.default_rng(0).normal(40, 4, picture.shape)
    return (ndimage.gaussian_filter(picture, scale) + noise).astype(np.uint8)


def places(centres):
    return pytest.approx(np.array(sorted(centres), dtype=float), abs=1.5)


@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize("dark", [False, True])
def test_only_lone_whole_nuclei_are_to_be_measured(scale, dark):
    found = find_nuclei(255 - field(scale) if dark else field(scale), 24 * scale)
    centres = found.centres_px / scale
    assert np.array(sorted(centres[found.single].tolist())) == places(ALONE)
    assert np.array(sorted(centres[centres[:, 1] < 100].tolist())) == places(ALONE[:1] + TOUCHING)
    assert np.hypot(*(centres - (100, 140)).T).min() > 30


@pytest.mark.parametrize("noise", [0, 0.3, 5])
@pytest.mark.parametrize("fall", [0, 0.5])
def test_an_empty_field_has_none(noise, fall):
    rows, columns = np.indices((300, 400))
    lamp = 200 * (1 - fall * (np.hypot(rows - 120, columns - 230) / 300) ** 2)
    picture = np.random.default_rng(1).normal(lamp, noise).round().astype(np.uint8)
    assert find_nuclei(picture, 20).centres_px.shape == (0, 2)


@pytest.mark.parametrize("diameter_px", [10, 28])
def test_noise_that_is_shared_between_pixels_is_no_nucleus(diameter_px):
    noise = ndimage.gaussian_filter(np.random.default_rng(2).normal(0, 30, (300, 400)), 1)
    assert not find_nuclei(100 + noise, diameter_px).single.any()


@pytest.mark.parametrize("change", CHANGES)
def test_measured_nuclei_are_found(measured, change):
    recall, precision = score(measured / "images" / "nuclei", change)
    assert recall >= 0.95
    assert precision >= 0.98


@pytest.mark.parametrize(
    ("name", "pixels"),
    [("a.png", field()), ("a.tif", field() * np.uint16(200)), ("a.jpg", np.dstack([255 - field()] * 3))],
)
def test_the_command_gives_columns_and_rows(cli, tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    cells = cli("find-cells", tmp_path / name, "--diameter-px", 24, "--json").json["cells"]
    assert np.array(sorted((c["x_px"], c["y_px"]) for c in cells if c["single"])) == places(ALONE)
    assert len(cli("find-cells", tmp_path / name, "--diameter-px", 24).out.splitlines()) == len(cells) + 1


@pytest.mark.parametrize(
    ("name", "diameter_px", "cause"),
    [
        ("missing.png", 24, "No such file"),
        ("cut.png", 24, "damaged"),
        ("a.png", 0, "from 4 to 280 pixels"),
        ("a.png", "nan", "from 4 to 280 pixels"),
    ],
)
def test_the_command_names_what_is_wrong(cli, tmp_path, name, diameter_px, cause):
    Image.fromarray(field()).save(tmp_path / "a.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:900])
    outcome = cli("find-cells", tmp_path / name, "--diameter-px", diameter_px)
    assert (outcome.code, cause in outcome.err) == (2, True)
