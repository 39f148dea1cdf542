"""Exact leave-one-out PC-LDA from one eigendecomposition.

In the basis of all principal axes, leaving a spectrum out subtracts a rank-one matrix from a diagonal one.
The new eigenvalues are the roots of the secular equation, one between each two old ones (Golub, 1973).
"""

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels import kernel
from ramanlive.kernels.rowwise import dot
from ramanlive.models.fitting.pca import all_scores
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds import PcLda

MATRIX_VALUES_AT_ONCE = 2**16


def leave_one_out_scores(kind: PcLda, samples: TrainingSet, rows: Ints) -> Floats:
    """For each of `rows`, the scores of `kind` fitted to all other samples. Each class needs two samples."""
    count, classes = len(samples), samples.class_count
    squares, scores = all_scores(samples.features - samples.features.mean(axis=0))
    components = min(kind.components, count - 1 - classes, len(squares))
    membership = np.eye(classes)[samples.target]
    # One more, empty axis bounds the last root from below.
    squares, scores = np.append(squares, 0.0), np.pad(scores, ((0, 0), (0, 1)))
    class_sums, class_counts = membership.T @ scores, membership.sum(axis=0)
    result = []
    for chunk in np.array_split(rows, min(len(rows), 1 + len(rows) * components**2 // MATRIX_VALUES_AT_ONCE)):
        scatter, own, sums = _downdate(squares, scores[chunk], class_sums, count / (count - 1), components)
        counts = class_counts - membership[chunk]
        centre = -own / (count - 1)
        means = (sums - membership[chunk, :, None] * own[:, None]) / counts[..., None] - centre[:, None]
        weights, offset = kind.discriminant(scatter, means, counts)
        result.append((weights * (own - centre)[:, None]).sum(axis=-1) + offset)
    return np.vstack(result)


@kernel
def _downdate(
    squares: Floats, left_out: Floats, class_sums: Floats, pull: float, components: int
) -> tuple[Floats, Floats, Floats]:
    """Per left-out row: the new eigenvalues, and the row and the class sums along the new axes."""
    count, rank = left_out.shape
    scatter, own = np.empty((count, components)), np.empty((count, components))
    sums = np.empty((count, len(class_sums), components))
    poles, row, axis = squares.copy(), np.empty(rank), np.empty(rank)
    # Ties and zeros would need cases of their own. Moving them by a rounding error does instead.
    for j in range(1, rank - 1):
        poles[j] = min(poles[j], poles[j - 1] * (1 - 1e-15))
    least = 1e-17 * np.sqrt(poles[0])
    for i in range(count):
        for j in range(rank):
            row[j] = left_out[i, j] if abs(left_out[i, j]) > least else least
        for a in range(components):
            scatter[i, a] = _solve(poles, row, pull, a, axis)
            length = np.sqrt(dot(axis, axis))
            own[i, a] = dot(axis, left_out[i]) / length
            for k in range(len(class_sums)):
                sums[i, k, a] = dot(axis, class_sums[k]) / length
    return scatter, own, sums


@kernel
def _solve(poles: Floats, row: Floats, pull: float, a: int, axis: Floats) -> float:
    """The root of 1 = pull * sum(row² / (poles - root)) just below pole `a`. Its eigenvector fills `axis`.

    The root is held as a distance from the nearer pole, which keeps its precision however near that is.
    Each step stands in for the poles on either side by one pole with their value and slope.
    """
    gap = poles[a] - poles[a + 1]
    origin, side, distance, low, high = poles[a], 1.0, gap / 2, 0.0, gap
    settled = False
    for step in range(100):
        for j in range(len(poles)):
            axis[j] = row[j] / ((poles[j] - origin) + side * distance)
        if settled:
            break
        above, below = axis[: a + 1], axis[a + 1 :]
        value = 1 - pull * dot(axis, row)
        if step == 0 and value < 0:
            origin, side = poles[a + 1], -1.0
        if side * value < 0:
            low = distance
        else:
            high = distance
        slope_above, slope_below = pull * dot(above, above), pull * dot(below, below)
        near_slope, far_slope = (slope_above, slope_below) if side > 0 else (slope_below, slope_above)
        near, far = near_slope * distance**2, far_slope * (gap - distance) ** 2
        constant = side * value + near_slope * distance - far_slope * (gap - distance)
        linear = constant * gap + near + far
        root = np.sqrt(max(linear**2 - 4 * constant * near * gap, 0.0))
        better = 2 * near * gap / (linear + root) if linear > 0 else (linear - root) / (2 * constant)
        settled = abs(better - distance) <= 1e-8 * distance
        distance = better if settled or low <= better <= high else (low + high) / 2
    return float(origin - side * distance)
