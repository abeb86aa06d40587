"""A reader's law is defined twice, by its draws and by its tilts. Test that the two agree."""

import numpy as np
from scipy.special import softmax

from ..measures import Measure
from ..validate import Array

#: The number of draws that the tilts are compared with.
DRAWS = 50_000

#: A gap counts if it exceeds so many standard errors, plus this share of a standard deviation.
STANDARD_ERRORS = 8
SLACK = 0.02

#: The lengths of the tilts that are tried along each coordinate, in one over its deviation.
TILTS = (-4, -2, -1, -0.5, 0.5, 1, 2, 4)

#: Draws cannot judge tilts this long, but the formula must still increase.
FAR_TILT = 30

#: At most this many coordinates are tilted.
TILTED_COORDINATES = 16


def require_one_law(law: Measure) -> None:
    """Refuse a reader's law if its draws lack the moments that its tilts give."""
    if type(law).__module__.partition(".")[0] in ("mfcore", "mfstudies"):
        return
    centred = law.sample(DRAWS, np.random.default_rng(0)).points - law.mean
    variances = abs(law.cov.diagonal())
    deviations = np.sqrt(variances)
    equal_weights = np.full(DRAWS, 1 / DRAWS)
    _require_zero_mean(law, "mean", centred, equal_weights, deviations)
    _require_zero_mean(law, "variance", centred**2 - variances, equal_weights, variances)

    for axis in np.flatnonzero(deviations)[:TILTED_COORDINATES]:
        _require_monotone(law, axis, deviations[axis])
        for length in TILTS:
            tilt = length / deviations[axis] * np.eye(law.dim)[axis]
            scores = centred @ tilt
            claimed, stronger = law.tilted_mean([tilt, 1.5 * tilt]) - law.mean
            # Draws can judge a tilt only if even a stronger one stays among them.
            if stronger @ tilt < np.quantile(scores, 0.999):
                _require_zero_mean(
                    law, "tilted mean", centred - claimed, softmax(scores), deviations
                )


def _require_monotone(law: Measure, axis: int, deviation: float) -> None:
    """A stronger tilt never moves the mean back. A formula beyond its range often does."""
    lengths = np.linspace(-FAR_TILT, FAR_TILT, 400) / deviation
    with np.errstate(all="ignore"):  # an overflow is refused where such a tilt is really needed
        means = np.reshape(law._tilted_mean(np.outer(lengths, np.eye(law.dim)[axis])), (400, -1))
        falls = np.diff(means[:, axis]) < -SLACK * deviation
    if falls.any():
        raise RuntimeError(
            f"{type(law).__name__}._tilted_mean falls as the tilt grows past "
            f"{lengths[falls.argmax()]:.3g}, which no tilted mean does. Either the formula is "
            "wrong, or the law's tail is too heavy for such a tilt to exist"
        )


def _require_zero_mean(law: Measure, name: str, gaps: Array, weights: Array, units: Array) -> None:
    """Refuse `law` unless each column of `gaps` has a weighted mean near 0, beside its unit."""
    mean = weights @ gaps
    standard_error = np.hypot.reduce(weights[:, None] * (gaps - mean), axis=0)
    round_off = 1e-6 * units.max()
    if (abs(mean) > STANDARD_ERRORS * standard_error + SLACK * units + round_off).any():
        raise RuntimeError(
            f"{type(law).__name__}._draw and _tilted_mean give different values of the {name}: "
            "one of them is wrong, or it is decided by mass that is too rare to sample"
        )
