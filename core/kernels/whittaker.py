"""Penalised least squares: the one kernel behind AsLS, arPLS, airPLS and Whittaker smoothing.

Each iteration solves (W / lam + D'D) z = W y / lam, with D the second difference. Away from the ends the
bands of D'D are 6, -4 and 1, so none is stored. Padding has no weight, and leaves the curve as it is.

A banded solve is one long chain of divisions, so the spectrum is cut into segments, one per SIMD lane.
The last two points of each segment form its joint. Eliminating the other points, in all segments at once,
leaves a small system in the joints. This is an exact LDL' factorisation in another order: one spectrum runs
at the speed of a batch, and its result cannot depend on its neighbours.

Arrays here are "dealt": point `lane * depth + step` sits at `step * LANES + lane`.
"""

import math

import numpy as np

from ramanlive.arrays import Floats
from ramanlive.kernels import kernel, subkernel
from ramanlive.kernels.simd import (
    LANES,
    Lanes,
    fma,
    if_less,
    load,
    magnitude,
    power_of_two,
    spread,
    store,
    total,
)

SMOOTH, ASLS, ARPLS, AIRPLS = range(4)
# Past this, rounding in double precision outweighs the data.
MAX_LAM = 1e13

_LN_2 = math.log(2)
_STRIDE = LANES + 1
# No curve lies over this, so the statistics of the points under the curve leave it out.
_PADDING = 1e300


def lam_for(period_points: float) -> float:
    """The penalty under which the smoother passes half of a ripple of this period."""
    return min((period_points / (2 * np.pi)) ** 4, MAX_LAM)


@kernel
def fit_curves(
    rows: Floats, lam: float, method: int, asymmetry: float, max_iter: int, tol: float, curves: Floats
) -> None:
    """Write each row's fitted curve to `curves`, which may be `rows`. Stopping follows pybaselines."""
    points = rows.shape[1]
    depth = max(-(-points // LANES), 4)
    size, segments = LANES * depth, -(-points // depth)
    memory = np.empty(8 * size + 8)
    memory = memory[(-np.int64(memory.ctypes.data) % 64) // 8 :]  # whole cache lines
    y, weights, z = memory[:size], memory[size:], memory[2 * size :]
    whole, factors = memory[3 * size :], memory[4 * size :]
    joints, places = np.zeros((15, _STRIDE)), np.empty(points, np.uint32)
    for lane in range(segments):
        joints[14 if lane else 13, lane] = 1.0  # marks the first segment, and those that follow one
    for at in range(0, size, LANES):
        store(y, at, spread(_PADDING))
        store(whole, at, spread(0.0))
    place = 0
    for at in range(points):
        # A whole weight is rounded as the diagonal will round it, or a stiff curve would be scaled.
        places[at], whole[place] = place, 1 / (lam + 1e-100) + 6 - 6
        place += LANES if place + LANES < size else LANES + 1 - size
    for row in range(rows.shape[0]):
        for at in range(points):
            y[places[at]] = rows[row, at]
        size_of_y = spread(0.0)
        for at in range(0, size, LANES):
            store(weights, at, load(whole, at))
            size_of_y = size_of_y + if_less(0.0, load(whole, at), magnitude(load(y, at)), 0.0)
        for iteration in range(1, max_iter + 2):
            _eliminate(weights, y, z, factors, joints)
            _solve_joints(joints, segments)
            count, deficit, squares = _substitute(y, z, factors, joints, method >= ARPLS)
            if method == SMOOTH or (method != ASLS and count < 2):
                break
            slope, offset = min(iteration, 50) / deficit, 0.0
            if method == AIRPLS and -deficit / total(size_of_y) < tol:
                break
            if method == ARPLS:
                variance = (squares - deficit * (deficit / count)) / (count - 1)
                if not variance > 0:
                    break
                slope = 2 / math.sqrt(variance)
                offset = slope * (deficit / count) - 4
            change = _reweight(method, asymmetry, slope / _LN_2, offset / _LN_2, y, z, whole, weights)
            if method != AIRPLS and change < tol:
                break
        for at in range(points):
            curves[row, at] = z[places[at]]


@subkernel
def _eliminate(weights: Floats, y: Floats, z: Floats, factors: Floats, joints: Floats) -> None:
    """p and q are the two points of the joint before a segment. The first has none, and a free end."""
    first, to_p, p_factor = load(joints, 13 * _STRIDE), load(joints, 14 * _STRIDE), spread(0.0)
    to_q, q_factor = -4.0 * to_p, -to_p
    pivot, pivot_next = 6.0 - 5.0 * first + load(weights, 0), 6.0 - first + load(weights, LANES)
    rhs, rhs_next = load(weights, 0) * load(y, 0), load(weights, LANES) * load(y, LANES)
    upper = 2.0 * first - 4.0
    pp = pq = qq = rhs_p = rhs_q = spread(0.0)
    for at in range(0, y.size - 2 * LANES, LANES):
        inverse = 1.0 / pivot
        near, scaled, weight = upper * inverse, rhs * inverse, load(weights, at + 2 * LANES)
        store(factors, 4 * at, near)
        store(factors, 4 * at + LANES, inverse)
        store(z, at, scaled)
        pivot, pivot_next = fma(-(upper * upper), inverse, pivot_next), 6.0 + weight - inverse
        upper = -4.0 - near
        rhs, rhs_next = fma(-near, rhs, rhs_next), fma(weight, load(y, at + 2 * LANES), -scaled)
        next_p, next_q = fma(-near, to_p, -p_factor), fma(-near, to_q, -q_factor)
        p_factor, q_factor = to_p * inverse, to_q * inverse
        store(factors, 4 * at + 2 * LANES, p_factor)
        store(factors, 4 * at + 3 * LANES, q_factor)
        pp, pq, qq = fma(to_p, p_factor, pp), fma(to_p, q_factor, pq), fma(to_q, q_factor, qq)
        rhs_p, rhs_q = fma(to_p, scaled, rhs_p), fma(to_q, scaled, rhs_q)
        to_p, to_q = next_p, next_q
    _set_joints(joints, 0, pivot, pp)
    _set_joints(joints, 1, upper, pq)
    _set_joints(joints, 2, pivot_next, qq)
    _set_joints(joints, 3, rhs, rhs_p)
    _set_joints(joints, 4, rhs_next, rhs_q)
    store(joints, 5 * _STRIDE, to_p)
    store(joints, 6 * _STRIDE, to_q)
    store(joints, 7 * _STRIDE, -p_factor)
    store(joints, 8 * _STRIDE, -q_factor)


@subkernel
def _set_joints(joints: Floats, row: int, own: Lanes, taken_from_earlier: Lanes) -> None:
    """What a segment takes from the joint before it is read back one lane over."""
    store(joints, 9 * _STRIDE, taken_from_earlier)
    store(joints, row * _STRIDE, own - load(joints, 9 * _STRIDE + 1))


@subkernel
def _solve_joints(joints: Floats, segments: int) -> None:
    """Solve the block-tridiagonal system of 2 x 2 joints, one per column.

    Rows 0-2 hold a joint's own block, 3-4 its right-hand side and 5-8 its coupling to the joint
    before it. The solution goes to rows 11-12, one column over.
    """
    carried_p = carried_q = 0.0
    carried_pp, carried_pq, carried_qq = 1.0, -2.0, 5.0  # what the penalty lacks at the end of a spectrum
    for lane in range(segments - 1, -1, -1):
        pivot, cross = joints[0, lane] - carried_pp, joints[1, lane] - carried_pq
        # Neither division waits for the other.
        inverse_p, inverse_q = 1.0 / pivot, pivot / (pivot * (joints[2, lane] - carried_qq) - cross * cross)
        factor = cross * inverse_p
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
    for lane in range(segments):
        next_q = (joints[4, lane] - joints[7, lane] * p - joints[8, lane] * q) * joints[2, lane]
        p = (joints[3, lane] - joints[5, lane] * p - joints[6, lane] * q) * joints[0, lane]
        p, q = p - joints[1, lane] * next_q, next_q
        joints[11, lane + 1], joints[12, lane + 1] = p, q


@subkernel
def _substitute(
    y: Floats, z: Floats, factors: Floats, joints: Floats, tallied: bool
) -> tuple[float, float, float]:
    """Finish the curve. Returns the count, sum and sum of squares of the residuals under it, if `tallied`."""
    last_p = y.size - 2 * LANES
    p, q = load(joints, 11 * _STRIDE), load(joints, 12 * _STRIDE)
    after, after_next = load(joints, 11 * _STRIDE + 1), load(joints, 12 * _STRIDE + 1)
    store(z, last_p, after)
    store(z, last_p + LANES, after_next)
    zero = spread(0.0)
    sums = _tally(load(y, last_p) - after, _tally(load(y, last_p + LANES) - after_next, (zero, zero, zero)))
    for at in range(last_p - LANES, -1, -LANES):
        value = fma(-load(factors, 4 * at + 2 * LANES), p, load(z, at))
        value = fma(-load(factors, 4 * at + 3 * LANES), q, value)
        value = fma(-load(factors, 4 * at + LANES), after_next, value)
        after, after_next = fma(-load(factors, 4 * at), after, value), after
        store(z, at, after)
        if tallied:
            sums = _tally(load(y, at) - after, sums)
    count, below, squares = sums
    return total(count), total(below), total(squares)


@subkernel
def _tally(residual: Lanes, sums: tuple[Lanes, Lanes, Lanes]) -> tuple[Lanes, Lanes, Lanes]:
    (count, below, squares), negative = sums, if_less(residual, 0.0, residual, 0.0)
    return count + if_less(residual, 0.0, 1.0, 0.0), below + negative, fma(negative, negative, squares)


@subkernel
def _reweight(
    method: int,
    asymmetry: float,
    slope: float,
    offset: float,
    y: Floats,
    z: Floats,
    whole: Floats,
    weights: Floats,
) -> float:
    """Update the weights from the residuals. Returns their relative change."""
    change = before = spread(0.0)
    for at in range(0, y.size, LANES):
        residual, new = load(y, at) - load(z, at), load(whole, at)
        if method == ASLS:
            new = new * if_less(0.0, residual, asymmetry, 1 - asymmetry)
        else:
            over, under = power_of_two(fma(residual, slope, offset))
            if method == ARPLS:
                new = new * under / (over + under)
            else:
                new = if_less(residual, 0.0, new * over / under, 0.0)
        old = load(weights, at)
        change, before = fma(new - old, new - old, change), fma(old, old, before)
        store(weights, at, new)
    return math.sqrt(total(change) / total(before))
