"""An operator whose exact map is known, and two measures of a model's error on it.

Chapter 10 explains both. The *sampled error* is the left side of Theorem 3.11, and the *coupled
error* estimates the floor. Unlike `approximation_error`, they let a cloud stand for each law.

The *maps* to be measured come as a list, usually one for each training seed. Each is a model, or a
function from a cloud to a cloud that keeps the order of the points.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from mfcore import Empirical, Gaussian, GaussianMixture, mean_interval, replicate, w1
from mfcore import validate as check
from mfcore.layers import Attention, FeedForward, Layer, Transformer
from mfcore.validate import Array

__all__ = [
    "EXACT_MAP",
    "Task",
    "count_weights",
    "coupled_errors",
    "density",
    "hardest",
    "sampled_errors",
    "sobol",
]

Law = Gaussian | GaussianMixture
Map = Layer | Callable[[Empirical], Empirical] | str

#: In a list of maps, this stands for the task's exact map, which is told the input law.
EXACT_MAP = "exact map"

_SCREENING_TOKENS = 64
_SCREENING_SAMPLES = 8
_HARDEST_LAWS = 2
_QUANTILE_REACH = 8  # a distribution function is tabulated this far, in units and in deviations
_QUANTILE_NODES = 100  # for each unit of length
_TRANSPORT_TOLERANCE = 1e-6


def sobol(n: int, dim: int, rng: np.random.Generator) -> Array:
    """(n, dim) evenly spread points of the open unit cube, each uniformly distributed."""
    exponent = int(np.ceil(np.log2(check.count("n", n))))
    points = stats.qmc.Sobol(dim, seed=rng).random_base2(exponent)[:n]
    return points + 2.0**-31  # half their spacing, since the quantile of 0 is infinite


def components(law: Law) -> list[tuple[float, Gaussian]]:
    """The weight and the law of each Gaussian in a mixture. A Gaussian is its own only one."""
    if isinstance(law, Gaussian):
        return [(1.0, law)]
    return list(zip(law.weights, law.components, strict=True))


def density(law: Law, x: ArrayLike) -> Array:
    """The density of a Gaussian or a Gaussian mixture at (n, d) points, as an (n,) array."""
    points = check.points("x", x, law.dim)
    total = np.zeros(len(points))
    for weight, part in components(law):
        if law.dim == 1:
            total += weight * stats.norm.pdf(points[:, 0], part.mean[0], np.sqrt(part.cov[0, 0]))
        else:
            total += weight * stats.multivariate_normal(part.mean, part.cov).pdf(points)
    return total


class Task:
    r"""A family of laws, an operator on it, and the members on which models are tested.

    The laws and their answers are Gaussians, or Gaussian mixtures on the line.

    Parameters
    ----------
    name : str
    law, answer : callable
        ``law(theta)`` is the member :math:`\mu` with the coordinates `theta`, and
        ``answer(theta)`` is :math:`F(\mu)`.
    thetas : (count, p) array
        The coordinates of the held-out members.
    seed : sequence of int
        Decides their Sobol clouds, which are the same for all models.
    transport : callable, optional
        ``transport(mu, x)`` is the exact map at (n, d) points. It must be affine, and carry each
        law to its answer, or the task is refused. By default the exact map keeps quantiles.

    Attributes
    ----------
    laws, answers : list
        The held-out members, and their answers.
    dim : int
    """

    def __init__(
        self,
        name: str,
        *,
        law: Callable[[Any], Law],
        answer: Callable[[Any], Law],
        thetas: ArrayLike,
        seed: Sequence[int],
        transport: Callable[[Any, Array], Array] | None = None,
    ) -> None:
        self.name = name
        self.law = law
        self.answer = answer
        self.thetas = check.points("thetas", thetas)
        self.seed = tuple(seed)
        self.transport = transport
        self.laws = [_require_law(law(theta)) for theta in self.thetas]
        self.answers = [_require_law(answer(theta)) for theta in self.thetas]
        self.dim = self.laws[0].dim
        if any(mu.dim != self.dim for mu in [*self.laws, *self.answers]):
            raise ValueError("the laws of a task and their answers must all have one dimension")
        if transport is not None:
            for mu, nu in zip(self.laws, self.answers, strict=True):
                _require_transport(transport, mu, nu)

    def pair(self, theta: ArrayLike, u: Array) -> tuple[Array, Array]:
        """Turn (n, dim) uniform points into points of the law `theta`, and their exact images."""
        mu = self.law(theta)
        x = _from_uniform(mu, u)
        if self.transport is None:
            return x, _from_uniform(self.answer(theta), u)
        return x, self.transport(mu, x)

    def clouds(self, theta: ArrayLike, u: Array) -> tuple[Empirical, Empirical]:
        """The same two arrays as measures: a cloud, and its exact image."""
        points, images = self.pair(theta, u)
        return Empirical(points), Empirical(images)

    def sobol_pairs(self, n: int) -> list[tuple[Empirical, Empirical]]:
        """For each held-out law, a Sobol cloud of n points and its exact image."""
        rng = np.random.default_rng([*self.seed, n])
        return [self.clouds(theta, sobol(n, self.dim, rng)) for theta in self.thetas]


def coupled_errors(
    task: Task, maps: Sequence[Map], n: int, *, only_hardest: int | None = None
) -> Array:
    """For each map, the largest W1 from its output on a Sobol cloud to that cloud's exact image.

    Parameters
    ----------
    n : int
        The number of points in a cloud. There is one cloud for each held-out law.
    only_hardest : int, optional
        Run each map on so many laws only: those on which it strays most, with n / 8 points.
        That saves time, and can only lower the result.
    """
    pairs = task.sobol_pairs(n)
    small_pairs = task.sobol_pairs(max(n // 8, 1)) if only_hardest else []

    def largest_error(f: Map, _: np.random.Generator) -> float:
        chosen = pairs
        if only_hardest:
            strays = [_stray(_output(f, cloud, image), image) for cloud, image in small_pairs]
            chosen = [pairs[i] for i in np.argsort(strays)[-only_hardest:]]
        return _largest_w1([(_output(f, cloud, image), image) for cloud, image in chosen])

    return replicate(largest_error, maps, 1, seed=0)[:, 0]  # in parallel; nothing is random


def hardest(task: Task, f: Map, *, replicates: int, seed: Sequence[int]) -> Array:
    """The coordinates of the two held-out laws on which one map does worst with 64 tokens.

    They are judged on `replicates` samples, but on no more than 8.
    """
    repeats = min(replicates, _SCREENING_SAMPLES)
    errors = _samples(task, f, task.thetas, _SCREENING_TOKENS, repeats, (*seed, 0))
    return task.thetas[errors.mean(axis=1).argsort()[-_HARDEST_LAWS:]]


def sampled_errors(
    task: Task, maps: Sequence[Map], sizes: Sequence[int], *, replicates: int, seed: Sequence[int]
) -> pd.DataFrame:
    r"""The mean W1 from the output on N independent tokens to N Sobol points of :math:`F(\mu)`.

    Each map runs on its two `hardest` laws, and the worse of them counts.

    Parameters
    ----------
    sizes : sequence of int
        The values of N.
    replicates : int
        Samples at the largest N. Their number grows as :math:`N^{-1/3}` for smaller ones.

    Returns
    -------
    pandas.DataFrame
        A row for each N, in the column ``tokens``. Its ``error`` is the median over the maps, and
        ``low`` and ``high`` span their 95% intervals.
    """
    rows = []
    for f in maps:
        thetas = hardest(task, f, replicates=replicates, seed=seed)
        for n in sizes:
            repeats = round(replicates * (max(sizes) / n) ** (1 / 3))
            mean, low, high = mean_interval(_samples(task, f, thetas, n, repeats, (*seed, n)))
            worst = mean.argmax()
            rows.append((n, mean[worst], max(low[worst], 0), high[worst]))
    by_map = pd.DataFrame(rows, columns=["tokens", "error", "low", "high"])
    summary = {"error": "median", "low": "min", "high": "max"}
    return by_map.groupby("tokens", as_index=False).agg(summary)


def count_weights(model: Transformer) -> int:
    """The number of entries that `mfstudies.training.train` fitted.

    It leaves each W at the identity, since only the product W V matters, and unused biases at 0.
    """
    count = 0
    for layer in model.layers:
        if isinstance(layer, Attention):
            count += layer.A.size + layer.V.size
        elif isinstance(layer, FeedForward):
            count += layer.W1.size + layer.W2.size
            count += sum(bias.size for bias in (layer.b1, layer.b2) if bias.any())
    return count


def _require_law(law: Any) -> Law:
    if isinstance(law, Gaussian) or (isinstance(law, GaussianMixture) and law.dim == 1):
        return law
    raise ValueError(
        f"a task's laws and answers must be Gaussians, or Gaussian mixtures on the line, not "
        f"{law!r}. For other laws, use mfstudies.training.train and approximation_error."
    )


def _require_transport(transport: Callable[[Any, Array], Array], mu: Law, nu: Law) -> None:
    """Refuse a map that would teach a model some other operator than the task's."""
    name = getattr(transport, "__name__", "transport")
    if not (isinstance(mu, Gaussian) and isinstance(nu, Gaussian)):
        raise ValueError(f"{name} can only be used between Gaussians, not from {mu!r} to {nu!r}")

    # An affine map is fixed by its values at the origin and at the unit vectors.
    shift, *ends = transport(mu, np.vstack([np.zeros(mu.dim), np.eye(mu.dim)]))
    matrix = np.transpose(ends - shift)
    image = mu.affine(matrix, shift)
    x = _from_uniform(mu, sobol(64, mu.dim, np.random.default_rng(0)))
    gaps = [transport(mu, x) - (x @ matrix.T + shift), image.mean - nu.mean, image.cov - nu.cov]
    if not all(np.abs(gap).max() <= _TRANSPORT_TOLERANCE for gap in gaps):
        raise ValueError(
            f"{name} is not an affine map from {mu!r} onto its answer, {nu!r}. Models learn the "
            f"operator from this map, so change the operator and {name} together."
        )


def _from_uniform(law: Law, u: Array) -> Array:
    """Carry (n, dim) uniform points to the law. On the line these are its quantiles."""
    if isinstance(law, Gaussian):
        return law.mean + special.ndtri(u) @ np.linalg.cholesky(law.cov).T
    means = law.means[:, 0]
    deviations = np.sqrt(law.covs[:, 0, 0])
    furthest = np.max(np.abs(means) + _QUANTILE_REACH * deviations)
    reach = max(_QUANTILE_REACH, int(np.ceil(furthest)))
    line = np.linspace(-reach, reach, 2 * reach * _QUANTILE_NODES + 1)
    below = special.ndtr((line - means[:, None]) / deviations[:, None])  # (components, nodes)
    return np.interp(u, (law.weights[:, None] * below).sum(axis=0), line)


def _output(f: Map, cloud: Empirical, image: Empirical) -> Any:
    """What a map makes of a cloud whose exact image is `image`."""
    if isinstance(f, Layer):
        return f.push(cloud)
    if callable(f):
        return f(cloud)
    if f == EXACT_MAP:
        return image
    raise TypeError(f"a map must be a model, a function on clouds or EXACT_MAP, got {f!r}")


def _stray(output: Empirical, image: Empirical) -> float:
    """The mean distance from each token to its own exact image. It is at least their W1."""
    if output.points.shape != image.points.shape or np.ptp(output.weights) > 0:
        raise ValueError("a map must move the tokens, and keep their number, dimension and weights")
    return float(np.linalg.norm(output.points - image.points, axis=1).mean())


def _largest_w1(pairs: list[tuple[Empirical, Empirical]]) -> float:
    """The largest W1 within a pair. Their upper bounds rule out most transport problems."""
    bounds = [_stray(output, image) for output, image in pairs]
    largest = 0.0
    for i in np.argsort(bounds)[::-1]:
        if bounds[i] > largest:
            largest = max(largest, w1(*pairs[i]))
    return largest


def _samples(task: Task, f: Map, thetas: Array, n: int, repeats: int, seed: Sequence[int]) -> Array:
    """(len(thetas), repeats) distances from the output on a sample to a cloud of the answer."""

    def one_sample(size: int, rng: np.random.Generator) -> list[float]:
        independent = rng.random((size, task.dim))
        even = sobol(size, task.dim, rng)
        errors = []
        for theta in thetas:
            sample, image = task.clouds(theta, independent)
            _, answer = task.clouds(theta, even)
            errors.append(w1(_output(f, sample, image), answer))
        return errors

    return replicate(one_sample, [n], repeats, seed)[0].T
