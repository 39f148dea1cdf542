"""Penalised least squares: the one kernel behind AsLS, arPLS, airPLS and Whittaker smoothing.

Each iteration solves (W + lam D'D) z = W y, with D the second difference. A banded solve is one long
chain of divisions, so the spectrum is cut into segments, one per SIMD lane. The last two
points of each segment form its joint. Eliminating the other points, in all segments at once, leaves a
small system in the joints. This is an exact LDL' factorisation in another order: one spectrum runs at
the speed of a batch, and its result cannot depend on its neighbours.

Arrays here are "dealt": point `lane * depth + step` sits at `step * LANES + lane`.
"""

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.kernels import kernel, subkernel
from ramanlive.kernels.simd import (
    LANES,
    exp,
    fma,
    if_less,
    less_product,
    load,
    magnitude,
    spread,
    store,
    total,
)

SMOOTH, ASLS, ARPLS, AIRPLS = range(4)
# Past this, rounding in double precision outweighs the data.
MAX_LAM = 1e13


def lam_for(period_points: float) -> float:
    """The penalty under which the smoother passes half of a ripple of this period."""
    return min((period_points / (2 * np.pi)) ** 4, MAX_LAM)


def penalty_bands(points: int, lam: float) -> Floats:
    """The diagonal and two upper bands of lam D'D, then a row that is 1 at real points, all dealt."""
    depth = max(-(-points // LANES), 4)
    bands = np.zeros((4, LANES * depth))
    stencil = (1.0, -2.0, 1.0)
    for band in range(3):
        for first in range(3 - band):
            bands[band, first : points - 2 + first] += stencil[first] * stencil[first + band]
    bands *= lam
    bands[0, points:] = 1.0  # padding solves to zero, on its own
    bands[3, :points] = 1.0
    return np.ascontiguousarray(bands.reshape(4, LANES, depth).transpose(0, 2, 1)).reshape(4, -1)


@kernel
def fit_curves(
    rows: Floats, bands: Floats, method: int, asymmetry: float, max_iter: int, tol: float, curves: Floats
) -> None:
    """Write each row's fitted curve to `curves`, which may be `rows`. Stopping follows pybaselines."""
    size = bands.shape[1]
    depth, points = size // LANES, rows.shape[1]
    memory = np.zeros(8 * size + 8)
    memory = memory[(-np.int64(memory.ctypes.data) % 64) // 8 :]  # whole cache lines
    y, weights, z, factors = memory[:size], memory[size:], memory[2 * size :], memory[3 * size :]
    joints = np.zeros((16, LANES + 1))
    real = bands[3]
    for row in range(rows.shape[0]):
        for lane in range(LANES):
            for step in range(min(depth, points - lane * depth)):
                y[np.uint64(step * LANES + lane)] = rows[row, np.uint64(lane * depth + step)]
        for at in range(0, size, LANES):
            store(weights, at, load(real, at))
        for iteration in range(1, max_iter + 2):
            _solve(bands, weights, y, z, factors, joints)
            if method == SMOOTH or _reweight(method, asymmetry, iteration, y, z, real, weights) < tol:
                break
        for lane in range(LANES):
            for step in range(min(depth, points - lane * depth)):
                curves[row, np.uint64(lane * depth + step)] = z[np.uint64(step * LANES + lane)]


@subkernel
def _solve(bands: Floats, weights: Floats, y: Floats, z: Floats, factors: Floats, joints: Floats) -> None:
    """p and q are the two points of the joint before a segment; `ahead` is two points on."""
    size = bands.shape[1]
    last_p, last_q = size - 2 * LANES, size - LANES
    zero = spread(0.0)
    # How a segment's first points couple to the joint before it: the previous lane's bands.
    for lane in range(1, LANES):
        joints[13, lane] = bands[2, last_p + lane - 1]
        joints[14, lane] = bands[1, last_q + lane - 1]
        joints[15, lane] = bands[2, last_q + lane - 1]
    stride = LANES + 1
    to_p, to_p_next = load(joints, 13 * stride), zero
    to_q, to_q_next = load(joints, 14 * stride), load(joints, 15 * stride)
    pivot = load(bands, 0) + load(weights, 0)
    pivot_next = load(bands, LANES) + load(weights, LANES)
    rhs, rhs_next = load(weights, 0) * load(y, 0), load(weights, LANES) * load(y, LANES)
    upper = load(bands, size)
    pp = pq = qq = rhs_p = rhs_q = zero
    for at in range(0, last_p, LANES):
        inverse = 1.0 / pivot
        far = load(bands, 2 * size + at)
        near_factor, far_factor = upper * inverse, far * inverse
        p_factor, q_factor, scaled = to_p * inverse, to_q * inverse, rhs * inverse
        store(factors, 4 * at, near_factor)
        store(factors, 4 * at + LANES, far_factor)
        store(factors, 4 * at + 2 * LANES, p_factor)
        store(factors, 4 * at + 3 * LANES, q_factor)
        store(z, at, scaled)
        pp, pq, qq = fma(to_p, p_factor, pp), fma(to_p, q_factor, pq), fma(to_q, q_factor, qq)
        rhs_p, rhs_q = fma(to_p, scaled, rhs_p), fma(to_q, scaled, rhs_q)
        ahead = at + 2 * LANES
        weight = load(weights, ahead)
        pivot = less_product(pivot_next, upper * upper, inverse)
        pivot_next = less_product(load(bands, ahead) + weight, far, far_factor)
        upper = less_product(load(bands, size + at + LANES), upper * far, inverse)
        rhs, rhs_next = (
            less_product(rhs_next, near_factor, rhs),
            less_product(weight * load(y, ahead), far_factor, rhs),
        )
        to_p, to_p_next = less_product(to_p_next, near_factor, to_p), less_product(zero, far_factor, to_p)
        to_q, to_q_next = less_product(to_q_next, near_factor, to_q), less_product(zero, far_factor, to_q)
    for index, values in enumerate(
        (pivot, upper, pivot_next, rhs, rhs_next, to_p, to_q, to_p_next, to_q_next)
    ):
        store(joints, index * stride, values)
    # What a segment adds to the joint before it is read back one lane over.
    for index, values in enumerate((pp, pq, qq, rhs_p, rhs_q)):
        store(joints, 9 * stride, values)
        store(joints, index * stride, load(joints, index * stride) - load(joints, 9 * stride + 1))
    _solve_joints(joints)

    after, after_next = load(joints, 11 * stride + 1), load(joints, 12 * stride + 1)
    p, q = load(joints, 11 * stride), load(joints, 12 * stride)
    store(z, last_p, after)
    store(z, last_q, after_next)
    for at in range(last_p - LANES, -1, -LANES):
        value = less_product(load(z, at), load(factors, 4 * at + 2 * LANES), p)
        value = less_product(value, load(factors, 4 * at + 3 * LANES), q)
        value = less_product(value, load(factors, 4 * at + LANES), after_next)
        after, after_next = less_product(value, load(factors, 4 * at), after), after
        store(z, at, after)


@subkernel
def _solve_joints(joints: Floats) -> None:
    """Solve the block-tridiagonal system of 2 x 2 joints, one per column.

    Rows 0-2 hold a joint's own block, 3-4 its right-hand side and 5-8 its coupling to the joint
    before it. The solution goes to rows 11-12, one column over.
    """
    a = b = c = d = carried_p = carried_q = carried_pp = carried_pq = carried_qq = 0.0
    for lane in range(LANES - 1, -1, -1):
        inverse_p = 1.0 / (joints[0, lane] - carried_pp)
        cross = joints[1, lane] - carried_pq
        factor = cross * inverse_p
        inverse_q = 1.0 / (joints[2, lane] - carried_qq - cross * factor)
        rhs_p = joints[3, lane] - carried_p
        rhs_q = joints[4, lane] - carried_q - factor * rhs_p
        a, b = joints[5, lane], joints[6, lane]
        c, d = joints[7, lane] - factor * a, joints[8, lane] - factor * b
        carried_pp = a * a * inverse_p + c * c * inverse_q
        carried_pq = a * b * inverse_p + c * d * inverse_q
        carried_qq = b * b * inverse_p + d * d * inverse_q
        carried_p = a * rhs_p * inverse_p + c * rhs_q * inverse_q
        carried_q = b * rhs_p * inverse_p + d * rhs_q * inverse_q
        joints[0, lane], joints[1, lane], joints[2, lane] = inverse_p, factor, inverse_q
        joints[3, lane], joints[4, lane], joints[7, lane], joints[8, lane] = rhs_p, rhs_q, c, d
    p = q = 0.0
    for lane in range(LANES):
        next_q = (joints[4, lane] - joints[7, lane] * p - joints[8, lane] * q) * joints[2, lane]
        p = (joints[3, lane] - joints[5, lane] * p - joints[6, lane] * q) * joints[0, lane]
        p, q = p - joints[1, lane] * next_q, next_q
        joints[11, lane + 1], joints[12, lane + 1] = p, q


@subkernel
def _reweight(
    method: int, asymmetry: float, iteration: int, y: Floats, z: Floats, real: Floats, weights: Floats
) -> float:
    """Update the weights from the residuals. Returns what the method compares with `tol`; -1 stops it."""
    size = y.size
    slope = offset = 0.0
    if method != ASLS:
        count = below = squares = size_of_y = spread(0.0)
        for at in range(0, size, LANES):
            residual = load(y, at) - load(z, at)
            negative = if_less(residual, 0.0, residual, 0.0)
            count = count + if_less(residual, 0.0, 1.0, 0.0)
            below = below + negative
            squares = fma(negative, negative, squares)
        negatives, deficit = total(count), total(below)
        if negatives < 2:
            return -1.0
        if method == AIRPLS:
            slope = min(iteration, 50) / deficit
            for at in range(0, size, LANES):
                residual = load(y, at) - load(z, at)
                size_of_y = size_of_y + magnitude(load(y, at))
                store(weights, at, if_less(residual, 0.0, exp(residual * slope), 0.0))
            return float(-deficit / total(size_of_y))
        mean = deficit / negatives
        variance = (total(squares) - deficit * mean) / (negatives - 1)
        if not variance > 0:
            return -1.0
        slope = 2 / np.sqrt(variance)
        offset = slope * mean - 4
    change = before = spread(0.0)
    for at in range(0, size, LANES):
        residual = load(y, at) - load(z, at)
        if method == ASLS:
            new = load(real, at) * if_less(0.0, residual, asymmetry, 1 - asymmetry)
        else:
            new = load(real, at) / (exp(fma(residual, slope, offset)) + 1.0)
        old = load(weights, at)
        change, before = fma(new - old, new - old, change), fma(old, old, before)
        store(weights, at, new)
    return float(np.sqrt(total(change) / total(before)))
