r"""What is proved about the sampling error :math:`e_N` of a given layer on a given law.

Each function looks at the layer and the law themselves. Where chapter 7 proves nothing about them
it returns NaN, or no bound, so that a figure can leave the line out.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import quad
from scipy.stats import chi

import mfcore as mf
from mfcore.validate import Array

__all__ = ["is_standard_gaussian", "limit_exponent", "log_error_floor", "paper_bounds"]

_ROUND_OFF = 1e-12  # relative


def is_standard_gaussian(law: mf.Measure) -> bool:
    r"""Whether `law` is :math:`\mathcal N(0, I)`."""
    return _gaussian_variance(law) == 1


def limit_exponent(layer: mf.Layer, law: mf.Measure) -> float:
    r"""The power of :math:`1/N` that :math:`e_N` has in the end, or NaN.

    It is known for the identity, as an `Affine` layer, on a ball and on Gaussians and their
    mixtures that fill the space. It is also known for one head with :math:`A = aI`,
    :math:`a \ge 0` and :math:`WV = I`, on a ball and on :math:`\mathcal N(0, \sigma^2 I)`. There
    the strength is :math:`\lambda = a\sigma^2`.

    >>> limit_exponent(mf.Attention(A=2, V=1, W=1), mf.Gaussian(0, 1))
    0.2
    >>> limit_exponent(mf.Attention(A=-2, V=1, W=1), mf.Gaussian(0, 1))
    nan
    """
    own_rate = 1 / max(law.dim, 2)
    if _is_identity(layer):
        return own_rate if _fills_space(law) else np.nan
    if type(law) is mf.UniformBall and _score(layer) >= 0:
        return own_rate
    strength = _score(layer) * _gaussian_variance(law)
    return mf.theory.gaussian_self_exponent(strength, law.dim) if strength >= 0 else np.nan


def log_error_floor(layer: mf.Layer, law: mf.Measure, n: float) -> float:
    r"""The logarithm of a lower bound on the relative error with `n` tokens, or NaN.

    The bound is :math:`\mathbb E(\lambda|X| - \rho_N)_+`, where :math:`\rho_N` is the mean length
    of the longest token, over the mean length of an exact output token. It is proved for the
    attention on a Gaussian that `limit_exponent` describes, with :math:`\lambda > 0`. For weak
    attention it is below the range of a float.
    """
    strength = _score(layer) * _gaussian_variance(law)
    if not strength > 0:
        return np.nan
    d = law.dim
    edge = _longest_token(n, d) / strength  # a longer query aims beyond the sample

    def excess(u: float) -> float:
        """u, times the density of |X| at edge + u, over its density at the edge."""
        return u * (1 + u / edge) ** (d - 1) * np.exp(-u * edge - u**2 / 2)

    unit = (1 + strength) * chi.mean(d)
    return float(chi.logpdf(edge, d) + np.log(quad(excess, 0, 12)[0] * strength / unit))


def paper_bounds(layer: mf.Layer, law: mf.Measure, sizes: ArrayLike) -> dict[str, Array]:
    r"""The paper's bound at each size, without its constant, by the name of its statement.

    A ball has Proposition 3.8. One attention layer on a Gaussian or a mixture has Theorem 3.7, with
    the worst-case exponent of one layer at the least :math:`\beta` of the law. Anything else has no
    entry, and nor has a dimension below three.
    """
    if law.dim < 3:
        return {}
    if type(law) is mf.UniformBall:
        return {"Proposition 3.8": mf.theory.sampling_bound(sizes, law.dim, compact=True)}
    covariances = _gaussian_covariances(law)
    if type(layer) is not mf.Attention or not covariances:
        return {}
    beta = 2 * max(np.linalg.norm(cov, 2) for cov in covariances)
    gamma = mf.theory.sharp_holder_exponent(layer.c_A * beta)
    return {"Theorem 3.7": mf.theory.sampling_bound(sizes, law.dim, gamma)}


def _longest_token(n: float, d: int) -> float:
    """rho_N: the integral over r of the probability that some token is longer than r."""
    r = np.linspace(chi.ppf(1e-12, d), max(16, chi.isf(1e-12 / n, d)), 2001)
    return float(r[0] + np.trapezoid(-np.expm1(n * np.log1p(-chi.sf(r, d))), r))


def _multiple(matrix: Array) -> float:
    """c if the matrix is c I, and otherwise NaN."""
    c = float(matrix[0, 0])
    miss = np.abs(matrix - c * np.eye(*matrix.shape)).max()
    is_square = matrix.shape[0] == matrix.shape[1]
    return c if is_square and miss <= _ROUND_OFF * abs(c) else np.nan


def _score(layer: mf.Layer) -> float:
    """a if the layer is one head with A = a I, WV = I and a skip connection, and otherwise NaN."""
    if type(layer) is not mf.Attention or len(layer.A) > 1 or not layer.skip:
        return np.nan
    gain = _multiple(layer.W[0] @ layer.V[0])
    return _multiple(layer.A[0]) if abs(gain - 1) <= _ROUND_OFF else np.nan


def _gaussian_variance(law: mf.Measure) -> float:
    """v if the law is N(0, v I) with v > 0, and otherwise NaN."""
    is_centred_gaussian = type(law) is mf.Gaussian and not law.mean.any()
    return _multiple(law.cov) if is_centred_gaussian and law.cov.any() else np.nan


def _gaussian_covariances(law: mf.Measure) -> list[Array]:
    """Those of a Gaussian, or of a mixture's components. Any other law has none."""
    if type(law) is mf.GaussianMixture:
        return list(law.covs[law.weights > 0])
    return [law.cov] if type(law) is mf.Gaussian else []


def _fills_space(law: mf.Measure) -> bool:
    ranks = [np.linalg.matrix_rank(cov) for cov in _gaussian_covariances(law)]
    return type(law) is mf.UniformBall or law.dim in ranks


def _is_identity(layer: mf.Layer) -> bool:
    return type(layer) is mf.Affine and _multiple(layer.matrix) == 1 and not layer.shift.any()
