"""A transformer that detects measures outside the class.

It shows that Theorem 3.7 is false for an arbitrary Hölder exponent. The theorem is true for the
paper's own.
"""

import numpy as np

from mfcore import validate as check
from mfcore.layers import Attention, FeedForward, Transformer
from mfcore.measures import Empirical
from mfcore.validate import Array
from mfcore.wasserstein import w1

#: Terms of the sum over the number of keys. Fewer than half a key is expected, so the rest have
#: less than 1e-18 of the probability that any is drawn.
MOST_KEYS = 16

#: The key's mass must be at least this, so that its products stay within the range of float64.
LEAST_MASS = 1e-290


def block_detector(kappa: float, delta: float, c: float) -> Transformer:
    r"""One block without biases, from :math:`\mathbb R^3` to the line.

    The output is :math:`(|G(\theta) + x_3/c| - (1+\delta)|\theta|)^+`, where
    :math:`\theta = \kappa x_2` and :math:`G` is the tilted mean of :math:`x_1`. On
    :math:`\mathrm{SG}_{\alpha,1}` it has every Hölder exponent below :math:`\gamma^*(1/(c\delta))`.
    """
    kappa = check.positive("kappa", kappa)
    delta = check.positive("delta", delta)
    c = check.positive("c", c)
    e1, e2, e3 = np.eye(3)
    head = Attention(A=kappa * np.outer(e2, e1), V=c * np.outer(e3, e1), W=np.eye(3))
    # The network reads u = G(theta) + x_3 / c and v = (1 + delta) theta along these directions.
    u = e3 / c
    v = (1 + delta) * kappa * e2
    # These three units give (|u| - |v|)^+, and where v >= 0 no large terms cancel.
    network = FeedForward([u - v, -u - v, -v], [[1, 1, -2]])
    return Transformer([head, network])


def detector(kappa: float, delta: float) -> Transformer:
    r"""A `block_detector` of two blocks, whose first clears the third coordinate.

    The output is :math:`(G(\theta) - (1+\delta)\theta)^+`, where :math:`\theta = \kappa x_2^+`
    and :math:`G` is the tilted mean of :math:`x_1^+`. On :math:`\mathrm{SG}_{\alpha,1}` it
    vanishes for large :math:`\theta`, so the model has every Hölder exponent below 1 there.
    """
    kappa = check.positive("kappa", kappa)
    delta = check.positive("delta", delta)
    eye = np.eye(3)
    e1, e2, e3 = eye
    idle = Attention(A=0 * eye, V=eye, W=0 * eye)
    clear = FeedForward(eye, np.diag([1, 1, 0]))
    head = Attention(A=kappa * np.outer(e2, e1), V=np.outer(e3, e1), W=eye)
    threshold = FeedForward([e3 - (1 + delta) * kappa * e2], 1)
    return Transformer([idle, clear, head, threshold])


def detector_law(N: float, kappa: float, delta: float) -> Empirical:
    r"""The law in :math:`\mathrm{SG}_{1,1}` whose samples of `N` tokens can set off `detector`.

    With :math:`r = \sqrt{\log N}`, its atoms are a key at :math:`(1+2\delta)re_1`, a query at
    :math:`re_2/\kappa`, and the origin. The first two have half the mass that the class allows.
    """
    kappa = check.number("kappa", kappa, 1, strict=True)
    delta = check.positive("delta", delta)
    r = np.sqrt(np.log(check.number("N", N, 2)))
    key_radius = r * (1 + 2 * delta)
    query_radius = r / kappa
    key_mass = np.exp(-(key_radius**2)) / 2
    query_mass = np.exp(-(query_radius**2)) / 2
    if key_mass < LEAST_MASS:
        raise ValueError(f"N = {N:g} is too large: the key's mass is below the range of float64")
    points = np.diag([key_radius, query_radius, 0])
    return Empirical(points, [key_mass, query_mass, 1 - key_mass - query_mass])


def detector_error(N: float, kappa: float, delta: float, model: Transformer | None = None) -> float:
    r"""A lower bound on the sampling error of `detector`, on `N` tokens of `detector_law`.

    Nothing is drawn: it sums over the binomial number of keys, and pushes each sample through the
    layers. The number of queries, given that of the keys, is replaced by its mean. It moves no
    output atom and :math:`\mathsf W_1` is convex in the masses, so this can only lower the result,
    and by less than the key's mass times its length.

    Parameters
    ----------
    N : number
        From 2 up to about ``1e200``.
    kappa, delta : float
    model : Transformer, optional
        Another detector to run on the same law: a `block_detector`, or a control.
    """
    law = detector_law(N, kappa, delta)
    if model is None:
        model = detector(kappa, delta)
    exact_output = model.push(law)
    key_mass = law.weights[0]

    error = 0.0
    for keys, chance in enumerate(_binomial_chances(float(N), key_mass)):
        key_share = keys / float(N)
        other_shares = (1 - key_share) * law.weights[1:] / (1 - key_mass)
        sample = Empirical(law.points, [key_share, *other_shares])
        error += chance * w1(model.push(sample), exact_output)
    return float(error)


def _binomial_chances(N: float, mass: float) -> Array:
    """The chance of 0, 1, ..., MOST_KEYS keys among N tokens. N is beyond the integers of SciPy."""
    counts = np.arange(1, min(MOST_KEYS, int(N)) + 1)
    chance_of_none = np.exp(N * np.log1p(-mass))
    ratios_to_previous = (N - (counts - 1)) / counts * mass / (1 - mass)
    return chance_of_none * np.cumprod([1, *ratios_to_previous])
