"""The small learning problems of chapter 18, whose right answers are known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from mfcore import Attention, Empirical, FeedForward, Transformer
from mfcore import validate as check
from mfcore.validate import Array

__all__ = ["RareKey", "attention_on_line", "rare_key_pair", "summary"]

#: `attention_on_line` evaluates a head at so many queries, and interpolates between them.
KNOTS = 129
#: In float64, a smaller mass beside one near 1 keeps fewer than four digits.
LEAST_MASS = 1e-12


def rare_key_pair(kappa: float, mass: float) -> tuple[Empirical, Empirical]:
    r"""Chapter 4's witness as two ordinary clouds: with its key, and without it.

    Both lie in :math:`\mathrm{SG}_{1,1}`, and the head that they fool has :math:`A = -\kappa`.
    Half of `mass` is the key's. For a mass below :math:`10^{-12}`, use the high precision of
    `mfstudies.witnesses.holder_witness`.
    """
    kappa = check.positive("kappa", kappa)
    mass = check.number("mass", mass, LEAST_MASS)
    if mass > 1:
        raise ValueError(f"mass must be at most 1, got {mass}")
    key = np.sqrt(-np.log(mass))
    place = min(kappa / 2, 1 / kappa)  # the query's distance, as a share of the key's
    query = -place * key
    key_mass = mass / 2
    query_mass = mass ** (place**2) / 2
    with_key = Empirical([0, query, key], [1 - query_mass - key_mass, query_mass, key_mass])
    without_key = Empirical([0, query], [1 - query_mass, query_mass])
    return with_key, without_key


@dataclass(frozen=True)
class RareKey:
    """A task in the plane: a query must say whether its law holds a rare key.

    Attributes
    ----------
    kappa : number, at least 1
        The norm of the head's score matrix.
    key_mass : number in (0, 0.1]
        The mass of the key, in the laws that have it.
    share_with_key : number in [0, 1]
        The share of the examples whose law has the key.
    """

    #: The usual `share_with_key`.
    SHARE_WITH_KEY = 0.75
    #: The network is satisfied once the key has this share of the query's attention.
    ENOUGH_ATTENTION = 1 / 3

    kappa: float
    key_mass: float
    share_with_key: float = SHARE_WITH_KEY

    def __post_init__(self) -> None:
        check.number("kappa", self.kappa, 1)
        if check.positive("key_mass", self.key_mass) > 0.1:
            raise ValueError(f"key_mass must be at most 0.1, got {self.key_mass}")
        if check.number("share_with_key", self.share_with_key, 0) > 1:
            raise ValueError(f"share_with_key must be at most 1, got {self.share_with_key}")

    @property
    def radius(self) -> float:
        """The key's distance from the origin."""
        return float(np.sqrt(-np.log(2 * self.key_mass)))

    @property
    def query_mass(self) -> float:
        """The mass of the query, in every law."""
        return float((2 * self.key_mass) ** (1 / self.kappa**2) / 2)

    @property
    def unit(self) -> float:
        """The loss of giving all the queries of a law the wrong answer."""
        return self.query_mass * self.radius / self.kappa

    def law(self, has_key: bool) -> Empirical:
        """The bulk at the origin, the query and perhaps the key, in that order."""
        points = [[0.0, 0.0], [0.0, self.radius / self.kappa]]
        masses = [self.query_mass]
        if has_key:
            points.append([self.radius, 0.0])
            masses.append(self.key_mass)
        return Empirical(points, [1 - sum(masses), *masses])

    def model(self, s: float) -> Transformer:
        """The model that solves the task at ``s=1``, and ignores its context at ``s=0``."""
        head = Attention(A=[[0.0, 0.0], [self.kappa, 0.0]], V=[[1, 0]], W=[[1], [0]])
        steepness = 1 / (self.ENOUGH_ATTENTION * self.kappa)
        network = FeedForward(W1=[[0.0, 1.0], [-steepness, 1.0]], W2=[[1.0, -s]])
        return Transformer([head, network])

    def sample(
        self, has_key: bool, n: int, rng: np.random.Generator
    ) -> tuple[Empirical, Empirical]:
        """A cloud of `n` tokens and its true images. Equal tokens are merged into one atom."""
        law = self.law(has_key)
        counts = check.generator(rng).multinomial(check.count("n", n), law.weights)
        answers = np.zeros(len(counts))
        if has_key:
            answers[1] = self.radius / self.kappa
        is_drawn = counts > 0
        weights = counts[is_drawn] / n
        return Empirical(law.points[is_drawn], weights), Empirical(answers[is_drawn], weights)

    def mean_loss(self, s: float, n: int) -> float:
        """The exact mean training loss of ``model(s)`` on clouds of `n` tokens, in `unit`."""
        keys = np.arange(check.count("n", n))  # how many of a query's n - 1 companions are keys
        chances = stats.binom.pmf(keys, n - 1, self.key_mass)
        key_weight = keys * np.exp(self.radius**2)
        attention = key_weight / (key_weight + n - keys)
        shortfall = np.maximum(0, 1 - attention / self.ENOUGH_ATTENTION)
        with_key = abs(s) * (chances @ shortfall)
        without_key = abs(1 - s)
        return float(self.share_with_key * with_key + (1 - self.share_with_key) * without_key)


def attention_on_line(strength: float, tokens: ArrayLike) -> Array:
    """What a head with ``A=strength`` and ``V=1`` reads at each of some (N,) tokens on the line.

    The map is interpolated between `KNOTS` queries, so the time grows like N and not its square.
    """
    cloud = Empirical(tokens)
    if cloud.dim != 1:
        raise ValueError(f"tokens must lie on the line, got the dimension {cloud.dim}")
    places = cloud.points[:, 0]
    knots = np.linspace(places.min(), places.max(), KNOTS)
    readings = Attention(strength, 1, 1).heads(cloud, knots).ravel()
    return np.interp(places, knots, readings)


def summary(cloud: ArrayLike, count: int) -> Array:
    """The middle points of `count` slices of equal mass of a cloud on the line, as (count, 1)."""
    measure = Empirical(cloud)
    if measure.dim != 1:
        raise ValueError(f"cloud must lie on the line, got the dimension {measure.dim}")
    levels = (np.arange(check.count("count", count)) + 0.5) / count
    return np.quantile(measure.points, levels, axis=0, method="inverted_cdf")
