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
FEWEST_CALLS = 64
MOST_CALLS = 512

#: A gap counts beyond so many standard errors. An honest `sample` exceeds it once in a million.
STANDARD_ERRORS = 6

#: A kind of call that should have turned up this often may still be absent by chance.
ABSENT_CALLS = 4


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
    evenly_spread = 1 / (2 * n)  # n fixed quantiles are this far from the law, and are welcome
    allowed = STANDARD_ERRORS * np.sqrt(variance) + evenly_spread + ABSENT_CALLS / calls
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
        self.centre = from_law.mean(axis=0)
        spreads = abs(from_law - self.centre).mean(axis=0)
        round_off = 1e-6 * abs(self.centre) + np.finfo(float).tiny ** 0.5
        self.units = np.where(np.ptp(from_law, axis=0) > 0, spreads, round_off)
        coordinates = np.eye(dim)[:, rng.permutation(dim)[:DIRECTIONS]]
        self.directions = np.hstack([coordinates, rng.standard_normal((dim, DIRECTIONS))])
        quantiles = np.quantile(self._values(from_law), LEVELS, axis=0)
        # A quantile may be an atom of the law, so look just below it and just above it.
        self.thresholds = np.vstack([quantiles - 1e-4, quantiles + 1e-4])

    def shares_below(self, tokens: Array) -> Array:
        """The share of `tokens` below each threshold, shape (thresholds, views)."""
        return (self._values(tokens)[:, None] < self.thresholds).mean(axis=0)

    def _values(self, tokens: Array) -> Array:
        standardised = (tokens - self.centre) / self.units
        return np.column_stack([standardised @ self.directions, lengths(standardised)])
