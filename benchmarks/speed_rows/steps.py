"""Every step beside its usual peer, from one spectrum to a large map. Times are per spectrum."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pywt
from pybaselines import Baseline
from ramanspy import SpectralContainer
from ramanspy.preprocessing import PreprocessingStep, denoise, despike, misc, normalise
from scipy.interpolate import CubicSpline
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import diags_array
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from ramanlive import Spectra
from ramanlive.processing import Recipe, resample
from ramanlive.processing.steps import Emsc, Pds, Step
from speed_rows._cells import cells
from speed_rows._timing import Row, agreement, best_seconds

SIZES = ((1, 1024), (50_000, 1024), (500, 4096))
SAMPLED_SPECTRA = 300

Work = Callable[[np.ndarray], np.ndarray]


class Sampled(partial):
    """A slow peer that gains nothing from a larger batch, so it is timed on `SAMPLED_SPECTRA` at most."""


def rows() -> Iterator[Row]:
    for count, points in SIZES:
        spectra, training = cells(count, points, seed=7), cells(100, points, seed=8)
        for step, against, peer, tolerance in _cases(training):
            recipe = Recipe.from_names(step) if isinstance(step, str) else Recipe(steps=(step,))
            ours = _ours(recipe, training)
            few = spectra.intensity[:20]
            difference = agreement(ours(few), peer(few), tolerance) if tolerance else None
            for_peer = spectra.intensity[:SAMPLED_SPECTRA] if isinstance(peer, Sampled) else spectra.intensity
            peer_s, ours_s = best_seconds(
                partial(peer, for_peer), partial(ours, spectra.intensity), rounds=30 if count == 1 else 2
            )
            name = recipe.steps[0].name
            work = f"{name}, {count:,} x {points:,}"
            yield Row(work, against, peer_s / len(for_peer), ours_s / count, 1, difference)


def _ours(recipe: Recipe, training: Spectra) -> Work:
    """The step alone, where it can run without the checks that `apply` adds and the peers lack."""
    pipeline, axis = recipe.fit(training), training.axis
    if recipe.resamples:
        return lambda rows: resample(Spectra(axis, rows), pipeline.axis).intensity
    if recipe.steps_on_grid:
        return pipeline.transform
    return lambda rows: pipeline.apply(Spectra(axis, rows)).intensity


def _cases(training: Spectra) -> list[tuple[str | Step, str, Work, float | None]]:
    """The step, its peer's name, the peer, and how closely they must agree if the method is the same."""
    axis, mean = training.axis, training.intensity.mean(axis=0)
    spacing_cm1, glass = axis[1] - axis[0], np.exp(-0.5 * ((axis - 1380) / 70) ** 2)
    fitter, pca = (
        Baseline(axis, check_finite=False, assume_sorted=True),
        PCA(20, svd_solver="full").fit(training.intensity),
    )
    emsc = Emsc(reference=Spectra(axis, mean), interferents=Spectra(axis, glass), clean_reference=False)
    pds = Pds(source=training[:20], target=Spectra(axis, training.intensity[:20] * axis / 1000))
    transfer = Recipe(steps=(pds,)).fit(training).transform(np.eye(axis.size + 1, axis.size))
    transfer_matrix, grid = transfer[:-1] - transfer[-1], np.arange(400.0, 1801, 2)

    def ramanspy(step: PreprocessingStep, rows: np.ndarray) -> np.ndarray:
        return step.apply(SpectralContainer(rows, axis)).spectral_data

    def baseline(method: str, rows: np.ndarray, **settings: float) -> np.ndarray:
        return np.array([row - getattr(fitter, method)(row, **settings)[0] for row in rows])

    def scatter(*background: np.ndarray) -> Work:
        design = np.column_stack([mean, *background])
        inverse = np.linalg.pinv(design).T
        return lambda rows: (rows - (fit := rows @ inverse)[:, 1:] @ design[:, 1:].T) / fit[:, :1]

    bend = diags_array([1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(axis.size - 2, axis.size))
    penalty = 1e3 * bend.T @ bend
    smoother = cholesky_banded([np.pad(penalty.diagonal(k), (k, 0)) + (k == 0) for k in (2, 1, 0)])
    band = (axis >= 995) & (axis <= 1011)
    gaussian = partial(gaussian_filter1d, sigma=6 / np.sqrt(8 * np.log(2)) / spacing_cm1)
    return [
        ("despike", "RamanSPy", Sampled(ramanspy, despike.WhitakerHayes()), None),
        (
            "resample:spacing_cm1=2",
            "SciPy",
            Sampled(lambda rows: CubicSpline(axis, rows, axis=1)(grid)),
            None,
        ),
        ("crop:600:1700", "RamanSPy", partial(ramanspy, misc.Cropper(region=(600, 1700))), 1e-15),
        (
            "savgol:window_points=9",
            "RamanSPy",
            partial(ramanspy, denoise.SavGol(window_length=9, polyorder=3)),
            1e-9,
        ),
        (
            "whittaker:lam=1e3",
            "SciPy",
            lambda rows: cho_solve_banded((smoother, False), rows.T, check_finite=False).T,
            1e-9,
        ),
        ("gaussian", "SciPy", gaussian, 1e-9),
        ("wavelet", "PyWavelets", partial(_garrote, round(np.log2(40 / spacing_cm1)) - 1), None),
        ("pca", "scikit-learn", lambda rows: pca.inverse_transform(pca.transform(rows)), 1e-9),
        *(
            (f"{name}:lam=1e6", "pybaselines", Sampled(baseline, name, lam=1e6), 1e-6)
            for name in ("asls", "arpls", "airpls")
        ),
        ("modpoly", "pybaselines", Sampled(baseline, "modpoly", poly_order=5), 1e-9),
        (emsc, "NumPy", scatter(glass, np.vander(np.linspace(-1, 1, axis.size), 6)), 1e-9),
        ("msc", "NumPy", scatter(np.ones(axis.size)), 1e-9),
        ("vector", "RamanSPy", partial(ramanspy, normalise.Vector()), 1e-12),
        ("area", "NumPy", lambda rows: rows / np.trapezoid(rows, axis)[:, None], 1e-12),
        ("minmax", "RamanSPy", partial(ramanspy, normalise.MinMax()), 1e-12),
        (
            "band",
            "RamanSPy",
            partial(ramanspy, PreprocessingStep(lambda y, x: (y / y[:, band].max(axis=1, keepdims=True), x))),
            1e-12,
        ),
        ("snv", "scikit-learn", partial(scale, axis=1), 1e-12),
        (pds, "NumPy", lambda rows: rows @ transfer_matrix + transfer[-1], None),
    ]


def _garrote(levels: int, rows: np.ndarray) -> np.ndarray:
    coarse, *details = pywt.wavedec(rows, "sym6", level=levels)
    limit = 2.5 * np.median(np.abs(details[-1]), axis=1, keepdims=True) / 0.6745
    return pywt.waverec([coarse, *(pywt.threshold(each, limit, "garrote") for each in details)], "sym6")
