"""Test that a reader's `sample` draws from the law that it is compared with.

The tokens of one call may depend on each other in any way, but separate calls are independent. So
each call gives one observation: the share of its tokens below some thresholds. The mean of these
observations must be the law's own share.
"""

import numpy as np

from ..measures import Measure
from ..reference.survey import lengths
from ..validate import Array
from .experiment import Sampler, draw_tokens

#: The thresholds are these quantiles of each view of the law, found from so many draws.
LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)
LAW_DRAWS = 2**15

#: Tokens are viewed along at most so many coordinates, and as many random directions.
DIRECTIONS = 16

#: `sample` is called often enough to give about `TOKENS` tokens, within these limits.
TOKENS = 2**18
FEWEST_CALLS = 128
MOST_CALLS = 512

#: A gap counts beyond so many standard errors. It is large, since there are many gaps.
STANDARD_ERRORS = 6

#: A kind of call that should have turned up this often may still be absent by chance, about once in
#: 3,000 tests. The spread of the other calls does not show that, so it is allowed for separately.
ABSENT_CALLS = 8

#: A threshold lies this many units to one side of a quantile, which may be an atom of the law.
NUDGE = 1e-4

#: The unit of a constant coordinate, as a share of its value or of the other coordinates' units.
#: With `NUDGE`, that forgives the round-off of single precision.
CONSTANT_UNIT = 0.01


def require_sampler(
    sample: Sampler | None, law: Measure, sizes: list[int], rng: np.random.Generator
) -> None:
    """Refuse a `sample` that is no function, or that fails at the smallest or the largest size."""
    if sample is None:
        return
    if not callable(sample):
        raise TypeError(f"sample must be a function of (n, rng), got {type(sample).__name__}")
    for n in sorted({min(sizes), max(sizes)}):
        _require_marginal(sample, law, n, rng.spawn(1)[0])


def _require_marginal(sample: Sampler, law: Measure, n: int, rng: np.random.Generator) -> None:
    """Refuse `sample` if a token of ``sample(n, rng)`` is seen not to follow `law`."""
    from_law = law.sample(LAW_DRAWS, rng).points
    views = _Views(from_law, rng)
    expected = views.shares_below(from_law)
    calls = int(np.clip(TOKENS // n, FEWEST_CALLS, MOST_CALLS))
    observed = np.array(
        [views.shares_below(draw_tokens(law, sample, n, rng)) for _ in range(calls)]
    )

    found = observed.mean(axis=0)
    variance = observed.var(axis=0, ddof=1) / calls + expected * (1 - expected) / LAW_DRAWS
    allowed = STANDARD_ERRORS * np.sqrt(variance) + ABSENT_CALLS / calls
    is_fixed = (observed == observed[0]).all()
    if is_fixed:
        allowed += 1 / (2 * n)  # n evenly spread quantiles are this far off, and are welcome
    surplus = abs(found - expected) - allowed
    if surplus.max() > 0:
        worst = np.unravel_index(surplus.argmax(), surplus.shape)
        raise ValueError(
            f"sample({n}, rng) does not draw from law: a region that holds {expected[worst]:.0%} "
            f"of law holds {found[worst]:.0%} of its tokens. Pass the law of one token as law"
        )


class _Views:
    """Numbers that describe a token: some projections and its length, in the law's own units."""

    def __init__(self, from_law: Array, rng: np.random.Generator) -> None:
        dim = from_law.shape[1]
        self.centre = np.median(from_law, axis=0)
        self.units = _units(from_law, self.centre)
        coordinates = np.eye(dim)[:, rng.permutation(dim)[:DIRECTIONS]]
        self.directions = np.hstack([coordinates, rng.standard_normal((dim, DIRECTIONS))])
        quantiles = np.quantile(self._values(from_law), LEVELS, axis=0)
        nudges = NUDGE * np.maximum(abs(quantiles), 1)
        self.thresholds = np.vstack([quantiles - nudges, quantiles + nudges])

    def shares_below(self, tokens: Array) -> Array:
        """The share of `tokens` below each threshold, shape (thresholds, views)."""
        return (self._values(tokens)[:, None] < self.thresholds).mean(axis=0)

    def _values(self, tokens: Array) -> Array:
        standardised = (tokens - self.centre) / self.units
        return np.column_stack([standardised @ self.directions, lengths(standardised)])


def _units(from_law: Array, centre: Array) -> Array:
    """A positive unit for each coordinate. They are medians, so that no outlier blurs the rest."""
    spreads = np.zeros(len(centre))
    for i, distances in enumerate(abs(from_law - centre).T):
        if distances.any():
            spreads[i] = np.median(distances[distances > 0])
    sizes = np.maximum(abs(centre), spreads.max())
    if_constant = CONSTANT_UNIT * np.where(sizes > 0, sizes, 1)
    return np.where(spreads > 0, spreads, if_constant)
