"""Row-by-row linear algebra. BLAS rounds differently for each batch size; these kernels never do."""

import numpy as np

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels import kernel
from ramanlive.kernels.simd import LANES, fma, load, spread, store, total


@kernel
def dot(a: Floats, b: Floats) -> float:
    """Of two contiguous vectors of one length."""
    whole = a.size - a.size % LANES
    sums = spread(0.0)
    for at in range(0, whole, LANES):
        sums = fma(load(a, at), load(b, at), sums)
    result: float = total(sums)
    for at in range(whole, a.size):
        result += a[at] * b[at]
    return result


@kernel
def project(rows: Floats, vectors: Floats) -> Floats:
    """rows @ vectors.T, two rows at a time to halve the reading of `vectors`."""
    count, points = rows.shape
    whole = points - points % LANES
    scores = np.empty((count, len(vectors)))
    for first in range(0, count, 2):
        second = min(first + 1, count - 1)
        for vector in range(len(vectors)):
            one = other = spread(0.0)
            for at in range(0, whole, LANES):
                weights = load(vectors, vector * points + at)
                one = fma(load(rows, first * points + at), weights, one)
                other = fma(load(rows, second * points + at), weights, other)
            score, other_score = total(one), total(other)
            for at in range(whole, points):
                score += rows[first, at] * vectors[vector, at]
                other_score += rows[second, at] * vectors[vector, at]
            scores[first, vector], scores[second, vector] = score, other_score
    return scores


@kernel
def mix(offset: Floats, amounts: Floats, vectors: Floats, out: Floats) -> None:
    """out = offset + amounts @ vectors, four rows at a time."""
    count, points = out.shape
    whole = points - points % LANES
    for a in range(0, count, 4):
        b, c, d = min(a + 1, count - 1), min(a + 2, count - 1), min(a + 3, count - 1)
        for at in range(0, whole, LANES):
            sum_a = sum_b = sum_c = sum_d = load(offset, at)
            for vector in range(len(vectors)):
                part = load(vectors, vector * points + at)
                sum_a, sum_b = fma(part, amounts[a, vector], sum_a), fma(part, amounts[b, vector], sum_b)
                sum_c, sum_d = fma(part, amounts[c, vector], sum_c), fma(part, amounts[d, vector], sum_d)
            store(out, a * points + at, sum_a)
            store(out, b * points + at, sum_b)
            store(out, c * points + at, sum_c)
            store(out, d * points + at, sum_d)
    for row in range(count):
        for at in range(whole, points):
            out[row, at] = offset[at]
            for vector in range(len(vectors)):
                out[row, at] += amounts[row, vector] * vectors[vector, at]


@kernel
def lengths(rows: Floats) -> Floats:
    """Each row's Euclidean norm."""
    result = np.empty(rows.shape[0])
    for row in range(rows.shape[0]):
        result[row] = np.sqrt(dot(rows[row], rows[row]))
    return result


@kernel
def divide(rows: Floats, noise: Floats, divisors: Floats) -> int:
    """Divide each row and its noise, in place. Rows with no positive divisor become 0, and are counted."""
    skipped = 0
    for row in range(rows.shape[0]):
        divisor = divisors[row] if divisors[row] > 0 else np.inf
        skipped += divisor == np.inf
        noise[row] /= divisor
        for at in range(rows.shape[1]):
            rows[row, at] /= divisor
    return skipped


@kernel
def convolve(rows: Floats, taps: Floats, head: Floats, tail: Floats) -> None:
    """Slide `taps` along each row, in place. `head` and `tail` map the end windows to the end points."""
    points, window, half = rows.shape[1], taps.size, taps.size // 2
    source = np.zeros(points + LANES)
    result = np.empty(points + LANES)
    for row in range(rows.shape[0]):
        for at in range(points):
            source[at] = rows[row, at]
        for at in range(0, points - window + 1, LANES):
            sums = spread(0.0)
            for tap in range(window):
                sums = fma(load(source, at + tap), taps[tap], sums)
            store(result, at + half, sums)
        for at in range(half):
            result[at] = dot(head[at], source[:window])
            result[points - half + at] = dot(tail[at], source[points - window : points])
        for at in range(points):
            rows[row, at] = result[at]


@kernel
def gather(rows: Floats, starts: Ints, weights: Floats, out: Floats) -> None:
    """A banded linear map: out[:, i] = rows[:, starts[i] : starts[i] + taps] @ weights[i]"""
    count, taps = rows.shape[0], np.uint64(weights.shape[1])
    for row in range(0, count, 2):
        second = np.uint64(min(row + 1, count - 1))  # unsigned, which spares the check for negative indices
        for at in range(starts.size):
            start = np.uint64(starts[at])
            one = other = 0.0
            for tap in range(taps):
                one += rows[row, start + tap] * weights[at, tap]
                other += rows[second, start + tap] * weights[at, tap]
            out[row, at], out[second, at] = one, other


@kernel
def polynomial_floors(rows: Floats, basis: Floats, max_iter: int, tol: float) -> Floats:
    """Refit a polynomial to each row, cut down to the last fit, until it settles. `basis` is orthonormal."""
    terms, points = basis.shape
    floors = np.empty_like(rows)
    y, amounts = np.empty(points), np.zeros(terms)
    for row in range(rows.shape[0]):
        floor = floors[row]
        for at in range(points):
            y[at] = rows[row, at]
        for iteration in range(max_iter + 1):
            change = before = 0.0
            for at in range(points):
                floor[at] = 0.0
            for term in range(terms):
                amount = dot(y, basis[term])
                change, before = change + (amount - amounts[term]) ** 2, before + amounts[term] ** 2
                amounts[term] = amount
                for at in range(points):
                    floor[at] += amount * basis[term, at]
            if iteration > 0 and change <= tol * tol * before:
                break
            for at in range(points):
                y[at] = min(y[at], floor[at])
    return floors
