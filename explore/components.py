"""Principal components with their outliers, clusters, and unmixed components.

Each is fitted on a random sample of a large set, and then applied to every spectrum.
"""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.errors import InputError

Rows = NDArray[np.float32]
Clustering = Literal["kmeans", "ward", "som"]

MAX_COMPONENTS = 10
_MAX_FITTED = 4000
_CHANCE_OF_ANY_FALSE_OUTLIER = 0.01  # By T², if scores were normal.
_T_SQUARED_MARGIN = 1.5  # They are not: the components turn towards the extremes.
_Q_SPREADS = 5.0


@dataclass(frozen=True)
class Components:
    """`explained` is each component's share of the variance. Outliers are left out of the fit."""

    mean: Floats
    loadings: Floats
    explained: Floats
    scores: Floats
    t_squared: Floats
    q_residual: Floats
    t_squared_limit: float
    q_limit: float

    @property
    def excess(self) -> Floats:
        """Over 1 for an outlier."""
        return np.fmax(self.t_squared / self.t_squared_limit, self.q_residual / self.q_limit)


def sample(chosen: Bools, most: int = _MAX_FITTED) -> Ints:
    """The chosen rows in order, or the same random ones of them every time."""
    rows = np.flatnonzero(chosen)
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def principal_components(spectra: Rows, usable: Bools) -> Components:
    """A gross outlier takes a component for itself, so the fit is repeated without those that it shows."""
    rows = sample(usable)
    first = _fitted(spectra[rows], np.arange(len(rows)))
    inside = first.excess <= 1
    return _fitted(spectra, rows[inside] if inside.mean() > 0.75 and inside.sum() > 3 else rows)


def _fitted(spectra: Rows, rows: Ints) -> Components:
    from scipy import stats
    from sklearn.decomposition import PCA

    fitted = spectra[rows].astype(np.float64)
    if not np.ptp(fitted, axis=0).any():
        raise InputError("all spectra are the same after processing: there is nothing to compare")
    count = len(rows)
    size = min(MAX_COMPONENTS, max(2, count // 5), count - 1, spectra.shape[1])
    pca = PCA(size, random_state=0).fit(fitted)
    scores, q_residual = np.empty((len(spectra), size)), np.empty(len(spectra))
    for start in range(0, len(spectra), 1000):
        centred = spectra[start : start + 1000] - pca.mean_
        scores[start : start + 1000] = centred @ pca.components_.T
        q_residual[start : start + 1000] = np.einsum("ij,ij->i", centred, centred)
    floor = 1e-9 * pca.explained_variance_[0]  # Rounding is no variation.
    q_residual = np.maximum(q_residual - np.einsum("ij,ij->i", scores, scores), floor)
    t_squared = (scores**2 / np.maximum(pca.explained_variance_, floor)).sum(axis=1)
    # The limit for a spectrum that took part in the fit (Tracy, Young and Mason, 1992).
    share = stats.beta.isf(
        _CHANCE_OF_ANY_FALSE_OUTLIER / len(spectra), size / 2, max(count - size - 1, 1) / 2
    )
    t_squared_limit = _T_SQUARED_MARGIN * (count - 1) ** 2 / count * share
    logs = np.log(q_residual[rows])
    spread = max(_Q_SPREADS * stats.median_abs_deviation(logs, scale="normal"), np.log(3))
    enough = count >= 10  # A handful of spectra cannot say which of them is odd.
    limits = (t_squared_limit, np.exp(np.median(logs) + spread)) if enough else (np.inf, np.inf)
    return Components(
        pca.mean_,
        pca.components_,
        pca.explained_variance_ratio_,
        scores,
        t_squared,
        q_residual,
        *map(float, limits),
    )


def clusters_of(scores: Floats, typical: Bools, count: int | None, method: Clustering) -> Ints:
    """From 0 for the largest, and -1 for rows without scores. Outliers join the nearest, and form none.

    Without a `count`, it is that from 2 to 6 with the best silhouette.
    """
    from sklearn.metrics import pairwise_distances_argmin, silhouette_score

    rows = sample(typical)
    points = scores[rows]
    distinct = len(np.unique(points, axis=0))
    if count and count > distinct:
        raise InputError(f"{distinct} different spectra cannot form {count} clusters: ask for fewer")
    tried = [_clustered(points, each, method) for each in ([count] if count else range(2, min(7, distinct)))]
    found = tried[0] if tried else np.zeros(len(points), np.int64)
    if len(tried) > 1:
        found = max(tried, key=lambda each: silhouette_score(points, each, sample_size=1500, random_state=0))
    _, found, sizes = np.unique(found, return_inverse=True, return_counts=True)
    found = np.argsort(np.argsort(-sizes, kind="stable"))[found]
    centres = np.array([points[found == code].mean(axis=0) for code in range(len(sizes))])
    clusters, known = np.full(len(scores), -1), np.isfinite(scores[:, 0])
    clusters[known] = pairwise_distances_argmin(scores[known], centres)
    if len(rows) == typical.sum():  # Else two rules side by side would speckle a map.
        clusters[rows] = found
    return clusters


def _clustered(points: Floats, count: int, method: Clustering) -> NDArray[Any]:
    from sklearn.cluster import AgglomerativeClustering, KMeans

    from ramanlive.models.fitting.self_organising_map import map_clusters

    if method == "som":
        return map_clusters(points, count)
    model = AgglomerativeClustering(count) if method == "ward" else KMeans(count, n_init=10, random_state=0)
    return np.asarray(model.fit_predict(points))


def unmixed(spectra: Rows, typical: Bools, count: int) -> tuple[Floats, Floats]:
    """Non-negative spectra of unit length (NMF), largest first, and each row's amounts of them."""
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    fitted = np.maximum(spectra[sample(typical, 1500)], 0)
    model = NMF(min(count, *fitted.shape), init="nndsvda", max_iter=400, tol=1e-3, random_state=0)
    # Alike components converge slowly, long after the picture has settled.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(fitted)
        blocks = np.array_split(spectra, 1 + len(spectra) // 10_000)
        amounts = np.concatenate([model.transform(np.fmax(block, 0)) for block in blocks]).astype(float)
    lengths = np.linalg.norm(model.components_, axis=1).clip(1e-30)
    amounts *= lengths
    order = np.argsort(-amounts.sum(axis=0))
    amounts[np.isnan(spectra[:, 0])] = np.nan
    return (model.components_ / lengths[:, None])[order].astype(float), amounts[:, order]
