"""Judge a spectrum's band shape: the despiked spectrum in bins, less its smooth background, at unit length.

That is the same for every recipe and kind, and blind to scale and fluorescence.
"""

from dataclasses import dataclass

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.kernels import kernel, subkernel
from ramanlive.kernels.rowwise import dot
from ramanlive.models.gate import margins
from ramanlive.reasons import Reason

# Columns of `measure`.
NOISE, Q_RESIDUAL, COSINE_DISTANCE, T_SQUARED, SHIFT, BAND_LOSS, STRETCH = range(7)
SIGNED_SHIFT, ALIGNED_COSINE_DISTANCE, SHARPNESS = range(7, 10)
TILT, SIGNED_TILT, NOISY_COSINE_DISTANCE, COLUMNS = range(10, 14)
UNLIMITED = 1e300
# A tilt of 0.1 changes the response by 10% over this.
TILT_SPAN_CM1 = 700.0
SEARCHED_BINS = 5
NO_SIGNAL_NOISE_SHARE = 0.7
# Noise can make junk look alike by chance, so this many times its share is added to one cosine distance.
NOISE_PENALTY = 1.5
# Noise powers, as multiples of that of the noisier training spectra: the limit, and what is still ordinary.
NOISE_MARGIN, ORDINARY_NOISE = 6.0, 2.0

NO_SIGNAL = Reason(
    "no_signal", "There are no Raman bands above the noise. Check the laser, the shutter and the focus."
)
TOO_NOISY = Reason(
    "too_noisy", "The spectrum is much noisier than the model's training spectra. Refocus or expose longer."
)
SUBSTRATE_ONLY = Reason(
    "substrate_only",
    "There is only a broad background, as from a bare slide or fluorescence. Move onto the sample.",
)
STRETCHED = Reason(
    "axis_shifted",
    "The bands lie further apart or closer together than the model expects. Calibrate the wavenumber axis.",
)
TILTED = Reason(
    "unfamiliar",
    "The bands at one end are much stronger than the model expects. "
    "Check the sample, the focus and the intensity calibration.",
)
UNFAMILIAR = Reason(
    "unfamiliar",
    "The spectrum is unlike those that the model was trained on. Check the sample and the active model.",
)


@dataclass(frozen=True, eq=False)
class BandShape:
    """What familiar band shapes look like, over b bins.

    Attributes
    ----------
    background : (d, b)
        Orthonormal polynomials, which are projected out.
    templates : (k, b)
        Each class's mean shape, at unit length.
    sharp_band_filters : (k, b)
        The sharp part of each template, scaled so that its product with the template is 1.
    stretch_weights : (k, b)
        A shape's product with one is how many bins a stretch has moved its ends from that template's.
    tilt_weights : (k, b)
        Likewise for a tilt of the response.
    axes, centre, variance : (a, b), (a,), (a,)
        The principal axes of the shapes, and the spread of the scores on them.
    limits : (COLUMNS,)
    ordinary, usual_sharpness, bin_cm1 : (COLUMNS,), (1,), (1,)
        Only used to word a refusal.
    """

    background: Floats
    templates: Floats
    sharp_band_filters: Floats
    stretch_weights: Floats
    tilt_weights: Floats
    axes: Floats
    centre: Floats
    variance: Floats
    limits: Floats
    ordinary: Floats
    usual_sharpness: Floats
    bin_cm1: Floats

    @property
    def bins(self) -> int:
        return int(self.axes.shape[1])

    def has_valid_shapes(self, points: int) -> bool:
        tables = (self.background, self.templates, self.sharp_band_filters, self.stretch_weights, self.axes)
        return (
            all(array.dtype == np.float64 for array in vars(self).values())
            and all(
                table.ndim == 2 and table.size and table.shape[1] == self.axes.shape[-1] for table in tables
            )
            and 2 * SEARCHED_BINS + 2 < self.axes.shape[1] <= points
            and self.sharp_band_filters.shape
            == self.stretch_weights.shape
            == self.tilt_weights.shape
            == self.templates.shape
            and self.centre.shape == self.variance.shape == (len(self.axes),)
            and self.limits.shape == self.ordinary.shape == (COLUMNS,)
            and self.usual_sharpness.shape == self.bin_cm1.shape == (1,)
        )

    def of(self, resampled: Floats) -> Floats:
        return band_shapes(resampled, self.background)

    def measure(self, shapes: Floats) -> Floats:
        """(n, COLUMNS) statistics of band shapes."""
        return _measure(
            shapes,
            self.templates,
            self.sharp_band_filters,
            self.stretch_weights,
            self.tilt_weights,
            self.axes,
            self.centre,
            self.variance,
        )

    def extra_noise(self, statistics: Floats) -> Floats:
        """Each row's noise amplitude, as a multiple of the highest ordinary one; at least 1."""
        ordinary = self.limits[NOISE] * ORDINARY_NOISE / NOISE_MARGIN
        return np.asarray(np.sqrt(np.fmax(statistics[:, NOISE] / ordinary, 1)))

    def has_foreign_bands(self, statistics: Floats) -> Bools:
        judged = [Q_RESIDUAL, T_SQUARED]
        return np.asarray((statistics[:, judged] > self.limits[judged]).any(axis=1))

    def refusals(self, resampled: Floats, statistics: Floats) -> dict[int, Reason]:
        """Why each refused row is refused."""
        refused = _beyond(statistics, self.limits).tolist()
        return {row: self._reason(resampled[row], statistics[row].tolist()) for row in refused}

    def _reason(self, spectrum: Floats, measured: list[float]) -> Reason:
        limits = self.limits.tolist()
        if not measured[NOISE] < NO_SIGNAL_NOISE_SHARE:
            return NO_SIGNAL
        would_match = measured[ALIGNED_COSINE_DISTANCE] <= max(limits[COSINE_DISTANCE], margins.ALIKE)
        # Noise moves the estimate of the shift. A clean spectrum's shift can upset the other limits first.
        noisy = measured[NOISE] > max(limits[NOISE], margins.CLEAN_NOISE_SHARE)
        share = margins.NOISY_SHIFT_SHARE if noisy else margins.CLEAN_SHIFT_SHARE
        least_shift = max(share * limits[SHIFT], min(limits[SHIFT], margins.MIN_BLAMED_CM1 / self.bin_cm1[0]))
        shifted = would_match and least_shift < measured[SHIFT] < SEARCHED_BINS
        stretched = would_match and measured[STRETCH] > share * limits[STRETCH]
        if (shifted or stretched) and self._axis_explains(spectrum, measured):
            if not shifted or (stretched and measured[STRETCH] > 2 * measured[SHIFT]):
                return STRETCHED
            return Reason(
                "axis_shifted",
                f"The bands lie about {measured[SIGNED_SHIFT] * self.bin_cm1[0]:+.0f} cm⁻¹ from where the "
                "model expects them. Calibrate the wavenumber axis.",
            )
        if would_match and measured[NOISE] > limits[NOISE]:
            return TOO_NOISY
        faded = (
            would_match
            and not shifted
            and measured[BAND_LOSS] > limits[BAND_LOSS]
            and measured[Q_RESIDUAL] <= limits[Q_RESIDUAL]
        )
        if faded or measured[SHARPNESS] < margins.SUBSTRATE_SHARPNESS * self.usual_sharpness[0]:
            return SUBSTRATE_ONLY
        return TILTED if would_match and measured[TILT] > limits[TILT] else UNFAMILIAR

    def _axis_explains(self, spectrum: Floats, measured: list[float]) -> bool:
        """Whether moving its bands makes a spectrum ordinary. Another sample's bands only seem shifted."""
        points = np.arange(len(spectrum))
        places, width = np.linspace(-1, 1, len(spectrum)), len(spectrum) // self.bins
        # The estimate of a large stretch falls short, and that of the shift then follows the strongest band.
        stretches = measured[STRETCH] * np.array([[0], [-1], [1], [-1.4], [1.4], [-2], [2]]) * places
        moves = width * np.vstack([measured[SIGNED_SHIFT] + stretches[:3], stretches[1:]])
        moved = self.measure(
            self.of(np.array([np.interp(points + each, points, spectrum) for each in moves]))
        )
        judged = [Q_RESIDUAL, COSINE_DISTANCE, T_SQUARED]
        allowed = np.maximum(self.ordinary, margins.UNEXPLAINED_SHARE * np.array(measured))
        return bool((moved[:, judged] <= allowed[judged]).all(axis=1).any())


def binned(rows: Floats, bins: int) -> Floats:
    """The means that `band_shapes` starts from. The last bin takes the points that are left over."""
    starts = rows.shape[1] // bins * np.arange(bins)
    return np.asarray(np.add.reduceat(rows, starts, axis=1) / np.diff(starts, append=rows.shape[1]))


@kernel
def band_shapes(resampled: Floats, background: Floats) -> Floats:
    """(n, b) shapes. A spectrum that is all background gives NaN."""
    count, points = resampled.shape
    bins = background.shape[1]
    width = points // bins
    shapes = np.empty((count, bins))
    for i in range(count):
        spectrum, shape = resampled[i], shapes[i]
        largest = 0.0
        for j in range(bins):
            start, stop = j * width, (j + 1) * width if j + 1 < bins else points
            total = 0.0
            for point in range(start, stop):
                total += spectrum[point]
            shape[j] = total / (stop - start)
            largest = max(largest, abs(shape[j]))
        for j in range(bins):
            shape[j] /= largest
        for d in range(len(background)):
            _subtract(shape, background[d], dot(shape, background[d]))
        length = np.sqrt(dot(shape, shape))
        scale = 1 / length if length > 1e-10 else np.nan
        for j in range(bins):
            shape[j] *= scale
    return shapes


@kernel
def _beyond(statistics: Floats, limits: Floats) -> Ints:
    """The rows with a statistic that is past its limit, or NaN."""
    rows = np.empty(len(statistics), np.int64)
    found = 0
    for i in range(len(statistics)):
        for column in range(len(limits)):
            if not statistics[i, column] <= limits[column]:
                rows[found] = i
                found += 1
                break
    return rows[:found]


@subkernel
def _subtract(values: Floats, direction: Floats, amount: float) -> None:
    for j in range(len(values)):
        values[j] -= amount * direction[j]


@subkernel
def _noise_share(residual: Floats, scratch: Floats) -> float:
    """White noise's sum of squares, from second differences, capped so that sharp bands hardly count."""
    count = len(residual) - 2
    for j in range(count):
        scratch[j] = abs(residual[j] - 2 * residual[j + 1] + residual[j + 2])
    cap = np.inf
    mean = 0.0
    for _ in range(3):
        total = 0.0
        for j in range(count):
            total += min(scratch[j], cap)
        mean = total / count
        cap = 3 * mean
    # For Gaussian noise the mean absolute second difference is sigma * sqrt(12 / pi).
    return len(residual) * mean * mean * np.pi / 12


@subkernel
def _best_lag(slope: Floats, template: Floats, scratch: Floats, matches: Floats) -> float:
    """The shift in bins that best lines a shape's slope up with the template's. Slopes stress sharp bands."""
    inner = len(template) - 2 * SEARCHED_BINS - 2
    for j in range(inner):
        scratch[j] = template[j + SEARCHED_BINS + 2] - template[j + SEARCHED_BINS]
    best = 0
    for lag in range(len(matches)):
        matches[lag] = dot(scratch[:inner], slope[lag : lag + inner])
        if matches[lag] > matches[best]:
            best = lag
    lag_bins = float(best - SEARCHED_BINS)
    if 0 < best < len(matches) - 1:
        before, after = matches[best - 1], matches[best + 1]
        lag_bins += 0.5 * (before - after) / (before - 2 * matches[best] + after)
    return lag_bins


@kernel
def _measure(
    shapes: Floats,
    templates: Floats,
    sharp_band_filters: Floats,
    stretch_weights: Floats,
    tilt_weights: Floats,
    axes: Floats,
    centre: Floats,
    variance: Floats,
) -> Floats:
    count, bins = shapes.shape
    statistics = np.empty((count, COLUMNS))
    residual, slope, scratch = np.empty(bins), np.empty(bins - 2), np.empty(bins)
    scores, matches = np.empty(len(axes)), np.empty(2 * SEARCHED_BINS + 1)
    for i in range(count):
        shape = shapes[i]
        for j in range(bins):
            residual[j] = shape[j]
        for a in range(len(axes)):
            scores[a] = dot(shape, axes[a])
            _subtract(residual, axes[a], scores[a])
        noise = _noise_share(residual, scratch)
        # Everything else is judged on what is left once the noise has had its share.
        signal = max(1 - noise, 1 - NO_SIGNAL_NOISE_SHARE)
        amplitude = np.sqrt(signal)
        distance = 0.0
        for a in range(len(axes)):
            distance += (scores[a] / amplitude - centre[a]) ** 2 / (variance[a] + noise / (bins * signal))
        nearest, likeness = 0, -1.0
        for k in range(len(templates)):
            cosine = dot(shape, templates[k])
            if cosine > likeness:
                nearest, likeness = k, cosine
        for j in range(bins - 2):
            slope[j] = shape[j + 2] - shape[j]
        lag_bins = _best_lag(slope, templates[nearest], scratch, matches)
        lag = round(lag_bins) if abs(lag_bins) <= SEARCHED_BINS else 0
        overlap = bins - abs(lag)
        aligned = dot(shape[max(lag, 0) :][:overlap], templates[nearest][max(-lag, 0) :][:overlap])
        statistics[i, NOISE] = noise
        statistics[i, Q_RESIDUAL] = (dot(residual, residual) - noise) / signal
        statistics[i, COSINE_DISTANCE] = 1 - likeness / amplitude
        statistics[i, T_SQUARED] = distance / len(axes)
        statistics[i, SHIFT] = abs(lag_bins)
        statistics[i, BAND_LOSS] = 1 - dot(shape, sharp_band_filters[nearest]) / amplitude
        statistics[i, STRETCH] = abs(dot(shape, stretch_weights[nearest])) / amplitude
        statistics[i, SIGNED_TILT] = dot(shape, tilt_weights[nearest]) / amplitude
        statistics[i, TILT] = abs(statistics[i, SIGNED_TILT])
        statistics[i, NOISY_COSINE_DISTANCE] = statistics[i, COSINE_DISTANCE] + NOISE_PENALTY * noise
        statistics[i, SIGNED_SHIFT] = lag_bins
        statistics[i, ALIGNED_COSINE_DISTANCE] = 1 - aligned / amplitude
        statistics[i, SHARPNESS] = (dot(slope, slope) - 2 * noise) / signal
    return statistics
