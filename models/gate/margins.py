"""Every number of the gate that was tuned on measured cohorts.

A trained model holds its own limits, so a change here only rewords its refusals. The few numbers that go
into its statistics stand beside their kernels, where the known-answer check guards them.
"""

# Band shapes.
BIN_CM1 = 7.0
MIN_BINS, MAX_BINS = 64, 512
BACKGROUND_CM1_PER_DEGREE = 100.0
COMPONENTS = 10
# Errors of calibration this small are normal. They have their own limit, so must not count towards Q.
JITTER_CM1 = 1.5
# The widths of the blurs whose remainders count as sharp bands, and the noise that the finer may let in.
FINE_CM1, COARSE_CM1 = 9.0, 15.0
MAX_FINE_NOISE, MAX_FINE_GAIN = 0.05, 30.0
# A training spectrum is an outlier past this cosine distance from its class, and twice the usual one.
OUTLIER_COSINE_DISTANCE = 0.5
# A range under the first is narrow. The gate then also sees as far as the second on each side of it.
NARROW_CM1, CONTEXT_CM1 = 500.0, 600.0

# Limits start from these quantiles of held-out groups.
USUAL, HIGH = 0.95, 0.975
# In the order noise, Q, cosine distance, T². Tighter limits than the floors would refuse differences that no
# one could see. Past the ceilings, unrelated spectra begin to pass.
FLOORS = (0.001, 0.02, 0.03, 4.0)
CEILINGS = (0.4, 0.2, 0.55, float("inf"))
# A cohort that is itself past a ceiling is still let through, with this margin.
PAST_CEILING = 1.25
SHIFT_FLOOR_CM1, SHIFT_FLOOR_BINS = 3.5, 0.25
SHIFT_MARGIN = 1.28
TILT_FLOOR, TILT_MARGIN = 0.28, 1.5
# A stretch's floor, which is the move of the ends, as a multiple of the shift's.
STRETCH_MARGIN, STRETCH_OF_SHIFT = 1.8, 1.4
# Over the number of held-out spectra, this is added to the margin: the top of a few is a rough guide.
FEW_SPECTRA = 30.0
# Of covariances of band shapes. No direction counts as stiller than the second.
SHRINKAGE, LEAST_VARIANCE = 0.3, 1e-9
# A refusal blames the axis only if, without its shift, the spectrum is within the first of the held-out ones,
# or has only the second left of its misfit.
ORDINARY_MARGIN, UNEXPLAINED_SHARE = 1.25, 0.1

# Extra bands are suspect from this quantile of held-out groups, and at least so many times a
# spectrum's own noise. Past the margin on the second quantile they are refused outright, as some of a
# contaminant's bands may hide under the sample's.
SUSPECT, LEAST_SUSPECT_BANDS = 0.95, 6.0
CONTAMINATED, CONTAMINATED_MARGIN = 0.99, 1.5
# A tilt is suspect from this share of the highest ordinary one, and at least from the second.
# The third share of that limit is harmless, and is left in.
SUSPECT_TILT_SHARE, LEAST_SUSPECT_TILT, HARMLESS_TILT_SHARE = 0.7, 0.1, 0.35
# How far the bins in a narrow range may disagree with those around it.
AGREEMENT_QUANTILE, AGREEMENT_MARGIN, AGREEMENT_BOUNDS = 0.975, 1.1, (1.5, 2.6)
# In clean spectra, a new patient's band heights must not count: a bin has at least this variance.
AGREEMENT_VARIANCE = 4e-5

# The distance of the features from their mean: its margins, and its bounds as shares of their length.
DISTANCE_MARGIN, MIN_DISTANCE_MARGIN = 2.5, 1.4
DISTANCE_OF_LENGTH = (0.5, 1.0)
# The largest residual: its share of the margin, and its floor as a share of the features' root mean square.
# A model that has not seen a changed bench needs room for small changes, which would all look odd.
RESIDUAL_MARGIN, MIN_RESIDUAL = 0.85, 0.05
ROBUST_RESIDUAL_MARGIN, ROBUST_MIN_RESIDUAL, RESIDUAL_OF_SLOPE = 0.62, 0.01, 0.6

# Which cause a refusal names. Within this cosine distance, once aligned, it could be the right sample.
ALIKE = 0.2
# The axis is suspected from these shares of the shift's limit, and never for less than MIN_BLAMED_CM1.
CLEAN_NOISE_SHARE, CLEAN_SHIFT_SHARE, NOISY_SHIFT_SHARE, MIN_BLAMED_CM1 = 0.1, 0.6, 2.0, 1.5
# With less than this share of the usual sharp bands, only a substrate is there.
SUBSTRATE_SHARPNESS = 0.4


def margin_for(group_count: float) -> float:
    """What a limit from held-out groups is multiplied by. A few say little about how the next will differ."""
    return 2.4 + 6 / group_count**2
