"""Signs that a reader's token vectors are not those that the attention layer reads.

Two mistakes are easy to make when saving a model's states, and both give plausible numbers. One is
to keep the padding. The other is to take the states before the block's norm. Vectors are (n, d),
in reading order.
"""

import numpy as np
from scipy.linalg import solve

from .floats import Floats

# Independent draws reach this many standard errors about once in a million files.
_SIGNIFICANT = 5.0
# Real text can repeat a vector, but seldom this many times in a row.
_SHORTEST_RUN = 4
# Vectors whose distances from each other are measured together.
_BLOCK = 16
# This quantile of the blocks' spacings stands for real text, even if most blocks are padding.
_REAL_TEXT_QUANTILE = 0.95
# Padding in BERT, DistilBERT, MiniLM and E5 has 0.01 to 0.35 of the spacing of real text.
_CROWDED = 0.4
# The fit of a norm has 2 d unknowns. It uses this many vectors for each, and at least this many.
_VECTORS_PER_UNKNOWN = 2
_FEWEST_FITTED = 4096
# Keeps the fit solvable when the vectors lie in a plane, as they do after a layer norm.
_RIDGE = 1e-9


def is_from_a_model(vectors: Floats) -> bool:
    """Whether neighbours are correlated, as positions and attention make them in any model.

    Independent draws from a law are not. They have no padding to keep and no norm to miss.
    """
    standard = _standardised(vectors)
    products = np.einsum("ni,ni->n", standard[:-1], standard[1:])
    standard_error_of_sum = np.linalg.norm(products)
    return bool(products.sum() > _SIGNIFICANT * standard_error_of_sum)


def filled_share(vectors: Floats) -> float:
    """The share of vectors that are zero or in a run of equal ones, as padding is filled in."""
    is_zero = ~vectors.any(axis=1)
    changes = 1 + np.flatnonzero((vectors[1:] != vectors[:-1]).any(axis=1))
    run_lengths = np.diff([0, *changes, len(vectors)])
    is_in_run = np.repeat(run_lengths >= _SHORTEST_RUN, run_lengths)
    return float(np.mean(is_zero | is_in_run))


def crowded_share(vectors: Floats) -> float:
    """The share of vectors that lie far closer to their neighbours than the others do.

    A model's outputs at padded places are not equal, but they all come from one token, so they
    crowd together. A block's spacing is the median squared distance from one of its vectors to the
    nearest other.
    """
    count = len(vectors) // _BLOCK
    if count == 0:
        return 0.0
    blocks = vectors[: count * _BLOCK].reshape(count, _BLOCK, -1)
    blocks = blocks - blocks.mean(axis=1, keepdims=True)
    squares = np.einsum("bni,bni->bn", blocks, blocks)
    squared_distances = squares[:, :, None] + squares[:, None, :] - 2 * blocks @ blocks.mT
    is_another = ~np.eye(_BLOCK, dtype=bool)
    nearest = squared_distances.min(axis=2, where=is_another, initial=np.inf)
    spacings = np.median(nearest, axis=1)
    real_spacing = np.quantile(spacings, _REAL_TEXT_QUANTILE)
    return float(np.mean(spacings < _CROWDED * real_spacing))


def distance_from_a_norm(vectors: Floats) -> float:
    """How far the vectors are from being the output of a layer norm or an RMS norm.

    Such a norm, with any gain and bias, makes sum_i (a_i x_i^2 + b_i x_i) the same for all vectors,
    for some a and b. We find the a and b for which that sum varies least, and return its standard
    deviation in units in which independent Gaussian coordinates give 1. After a norm it is 0.
    """
    wanted = max(_FEWEST_FITTED, _VECTORS_PER_UNKNOWN * 2 * vectors.shape[1])
    stride = max(1, len(vectors) // wanted)
    standard = _standardised(vectors[::stride])
    count, dim = standard.shape
    if dim == 0:
        return 0.0

    terms = np.hstack([standard**2 - 1, standard])  # each has mean 0
    covariance = terms.T @ terms / count + _RIDGE * np.eye(2 * dim)
    # The least variance of terms @ (a, b), given that the a_i add up to 1, is 1 / (e C^-1 e).
    adds_up_a = np.concatenate([np.ones(dim), np.zeros(dim)])
    least_variance = 1 / (adds_up_a @ solve(covariance, adds_up_a, assume_a="pos"))
    gaussian_variance = 2 / dim
    return float(np.sqrt(least_variance / gaussian_variance))


def _standardised(vectors: Floats) -> Floats:
    """The coordinates that vary, each with mean 0 and variance 1, in float64."""
    varying = vectors[:, np.ptp(vectors, axis=0) > 0].astype(np.float64)
    varying -= varying.mean(axis=0)
    varying /= varying.std(axis=0)
    return varying
