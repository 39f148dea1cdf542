"""`rows @ weights.T + offset` for tens to thousands of outputs, the same to the last bit in any batch.

`affine` suits a few outputs, but reads all the weights again for every row. Here outputs lie side by side
in the lanes, and four rows share each read, which brings the product close to the speed of BLAS.
"""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.kernels import kernel, subkernel
from ramanlive.kernels.simd import LANES, fma, load, store

# As many as stay in the processor's cache while all the weights pass by.
TILE_ROWS = 16


class WideLayer:
    def __init__(self, weights: Floats, offset: Floats) -> None:
        self._outputs, spare = len(offset), -len(offset) % LANES
        self._offset = np.pad(offset, (0, spare))
        panels = np.pad(weights, ((0, spare), (0, 0))).reshape(
            len(self._offset) // LANES, LANES, weights.shape[1]
        )
        self._panels = np.ascontiguousarray(panels.transpose(0, 2, 1))

    def __call__(self, rows: Floats) -> Floats:
        products = _multiply(np.ascontiguousarray(rows), self._panels, self._offset)
        return np.ascontiguousarray(products[:, : self._outputs])


@kernel
def _multiply(rows: Floats, panels: Floats, offset: Floats) -> Floats:
    count, width, outputs = len(rows), panels.shape[1], len(offset)
    result = np.empty((count + 3, outputs))
    if count == 1:
        _multiply_one(rows[0], panels, offset, result)
        return result[:count]
    for tile in range(0, count, TILE_ROWS):
        for panel in range(len(panels)):
            for row in range(tile, min(tile + TILE_ROWS, count), 4):
                # Past the end the last row repeats, into the spare rows of the result.
                a, b = rows[row], rows[min(row + 1, count - 1)]
                c, d = rows[min(row + 2, count - 1)], rows[min(row + 3, count - 1)]
                sum_a = sum_b = sum_c = sum_d = load(offset, panel * LANES)
                for at in range(width):
                    weights = load(panels, (panel * width + at) * LANES)
                    sum_a, sum_b = fma(weights, a[at], sum_a), fma(weights, b[at], sum_b)
                    sum_c, sum_d = fma(weights, c[at], sum_c), fma(weights, d[at], sum_d)
                place = row * outputs + panel * LANES
                store(result, place, sum_a)
                store(result, place + outputs, sum_b)
                store(result, place + 2 * outputs, sum_c)
                store(result, place + 3 * outputs, sum_d)
    return result[:count]


@subkernel
def _multiply_one(row: Floats, panels: Floats, offset: Floats, result: Floats) -> None:
    """A live spectrum has no others to share reads with, so four panels run side by side instead."""
    width, last = panels.shape[1], len(panels) - 1
    for a in range(0, len(panels), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        sum_a, sum_b = load(offset, a * LANES), load(offset, b * LANES)
        sum_c, sum_d = load(offset, c * LANES), load(offset, d * LANES)
        for at in range(width):
            sum_a = fma(load(panels, (a * width + at) * LANES), row[at], sum_a)
            sum_b = fma(load(panels, (b * width + at) * LANES), row[at], sum_b)
            sum_c = fma(load(panels, (c * width + at) * LANES), row[at], sum_c)
            sum_d = fma(load(panels, (d * width + at) * LANES), row[at], sum_d)
        store(result, a * LANES, sum_a)
        store(result, b * LANES, sum_b)
        store(result, c * LANES, sum_c)
        store(result, d * LANES, sum_d)
