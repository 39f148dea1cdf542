import numpy as np
import pytest
from scipy.signal import savgol_filter
from step_cases import AXIS, EXAMPLES, bands, cells, codes, glass, lorentzian, run

from ramanlive import InputError, Spectra
from ramanlive.formats import write
from ramanlive.processing import Recipe
from ramanlive.processing.steps import Crop, Emsc, Pds, Pybaselines, Savgol

GLASS = Spectra(AXIS, glass())


def on_glass(count=20, cell=1.0, seed=0):
    random = np.random.default_rng(seed)
    amounts = random.uniform(0.5, 2, (3, count, 1))
    rows = cell * amounts[0] * bands() + amounts[1] * glass() + amounts[2] * 3000 * np.exp(-AXIS / 1500)
    return Spectra(AXIS, rows + random.normal(0, 5, rows.shape))


def test_names_toml_and_python_say_the_same():
    expected = Recipe(
        steps=[
            Crop(low_cm1=600, high_cm1=1800),
            Savgol(width_cm1=12, derivative=1),
            Pybaselines(method="snip", settings={"max_half_window": 20, "decreasing": True}),
        ]
    )
    names = "crop:600:1800, SavGol:width_cm1=12:derivative=1,snip:max_half_window=20:decreasing=true,"
    toml = """steps = [{name = "crop", low_cm1 = 600, high_cm1 = 1800},
        {name = "savgol", width_cm1 = 12, derivative = 1},
        {name = "snip", max_half_window = 20, decreasing = true}]"""
    assert Recipe.from_names(names) == Recipe.from_toml_text(toml) == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("smooth", "unknown step 'smooth': choose from despike"),
        ("savgol:width=3", "no setting 'width': it has width_cm1"),
        ("savgol:9", "write it like"),
        ("savgol:window_points=8", "odd"),
        ("savgol:width_cm1=nan", "finite"),
        ("crop", "low_cm1: Field required"),
        ("crop:900:600", "below"),
        ("crop:2000:3000", "cover 400 to 1800"),
        ("despike,despike", "only once"),
        ("resample:spacing_cm1=0.001", "65536"),
        ("wavelet:wavelet=morl", "unknown wavelet"),
        ("snip:window=3", "it has max_half_window"),
        ("snip:filter_order=3", "cannot run snip"),
        ("pybaselines:method=__init__", "no method"),
        ("pca:components=50", "fewer components"),
        ("emsc:reference=cell.csv", "cannot open 'cell.csv' from here"),
    ],
)
def test_a_bad_step_names_the_cause(names, message):
    with pytest.raises(InputError, match=message):
        run(names, cells())


@pytest.mark.parametrize("text", ["", "steps = 3", "[[step]]\nname = 'savgol'", "[[steps]]\norder = 2", "[["])
def test_a_bad_recipe_file_is_refused(text):
    with pytest.raises(InputError, match="recipe"):
        Recipe.from_toml_text(text)


def test_spikes_come_out_before_resampling_wherever_the_step_is_listed():
    spectra = cells(1)
    spectra.intensity[0, 100] += 5000
    listed_last = run("savgol,resample:spacing_cm1=0.5,despike", spectra)
    assert np.array_equal(
        listed_last.intensity, run("despike,resample:spacing_cm1=0.5,savgol", spectra).intensity
    )
    assert np.flatnonzero(listed_last.repaired).tolist() == [100]


def test_a_later_crop_keeps_its_place_and_smoothing_stops_at_a_gap():
    spectra = cells(2)
    cropped = run("arpls,crop:600:1000", spectra)
    assert np.array_equal(cropped.intensity, run("arpls", spectra).intensity[:, 100:301])
    assert np.array_equal(cropped.grid_cm1, AXIS)
    split = run("exclude:601:999,savgol:window_points=9", spectra).intensity
    sides = [savgol_filter(side, 9, 3) for side in (spectra.intensity[:, :101], spectra.intensity[:, 300:])]
    assert np.allclose(split, np.hstack(sides))


def test_emsc_equals_its_least_squares_definition():
    spectra, reference = on_glass(), bands()
    design = np.column_stack([reference, glass(), np.vander(np.linspace(-1, 1, AXIS.size), 4)])
    amounts = np.linalg.lstsq(design, spectra.intensity.T)[0]
    expected = (spectra.intensity - (design[:, 1:] @ amounts[1:]).T) / amounts[0][:, None]
    step = Emsc(reference=Spectra(AXIS, reference), interferents=[GLASS], order=3)
    assert np.allclose(run([step], spectra).intensity, expected, atol=1e-6)


@pytest.mark.parametrize("reference", [None, on_glass(1, seed=3)], ids=["learned", "measured on glass"])
def test_emsc_frees_its_reference_of_glass(reference):
    result = run([Emsc(reference=reference, interferents=[GLASS])], on_glass()).intensity
    assert min(np.corrcoef(row, bands())[0, 1] for row in result) > 0.98


def test_emsc_refuses_the_substrate_noise_and_other_things():
    pipeline = Recipe(steps=[Emsc(interferents=[GLASS])]).fit(on_glass())
    noise = np.random.default_rng(0).normal(1000, 10, (200, AXIS.size))
    rows = np.vstack([on_glass(200, cell=0).intensity, glass(), noise, lorentzian(1086, 5), -bands()])
    processed = pipeline.apply(Spectra(AXIS, rows))
    assert codes(processed) == dict.fromkeys(range(len(rows)), "substrate_only")
    assert "no sample here" in processed.reasons[0][0].message
    assert not pipeline.apply(on_glass(cell=0.5, seed=1)).reasons


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reference": GLASS, "interferents": [GLASS]}, "all background"),
        ({"interferents": [GLASS, GLASS]}, "interferent 2"),
        ({"interferents": [Spectra(AXIS[:300], glass()[:300])]}, "covers 400 to 998"),
    ],
)
def test_useless_emsc_references_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run([Emsc(**settings)], on_glass())


def test_references_are_found_beside_the_recipe_and_kept_whole(tmp_path):
    write(tmp_path / "glass.csv", GLASS)
    (tmp_path / "recipe.toml").write_text('[[steps]]\nname = "emsc"\ninterferents = ["glass.csv"]')
    assert Recipe.from_toml(tmp_path / "recipe.toml") == Recipe(steps=[EXAMPLES["emsc"]])


def test_pds_undoes_another_instruments_shift_width_and_response():
    centres = np.arange(450, 1800, 90)
    heights = np.random.default_rng(0).uniform(100, 1000, (40, centres.size))
    target = Spectra(AXIS, heights @ [lorentzian(centre, 16) for centre in centres])
    source = Spectra(AXIS, 50 + AXIS / 900 * (heights @ [lorentzian(centre + 3, 19) for centre in centres]))
    result = run([Pds(source=source[:15], target=target[:15])], source[15:]).intensity
    error_before = np.std(source.intensity[15:] - target.intensity[15:])
    assert np.std(result - target.intensity[15:]) < 0.02 * error_before
    for order, fault in ((np.roll(np.arange(15), 4), "pairs do not match"), (np.r_[1, 0, 2:15], "not match")):
        with pytest.raises(ValueError, match=fault):
            run([Pds(source=source[:15], target=target[order])], source[15:])
    with pytest.raises(ValueError, match="not 15 and 14"):
        Pds(source=source[:15], target=target[:14])
