"""The distance from a model's exact output to its target."""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from mfcore._transport import potentials
from mfcore.laws import Gaussian, GaussianMixture
from mfcore.layers import Attention, FeedForward, Transformer
from mfcore.measures import Empirical, Measure
from mfcore.reference import FarOutputs, Reference, exact_output
from mfcore.validate import Array
from mfcore.wasserstein import w1

from .clouds import _from_standard as from_standard
from .clouds import _thinned as thinned

#: A law that can only be sampled is drawn from this many times for each point that is kept.
THINNING = 64

#: The largest share of a floor that may come from mass too rare for its clouds to hold.
UNSEEN = 0.1


def floor_of(
    model: Transformer,
    laws: list[Measure],
    answers: list[Measure],
    n: int,
    grid: tuple[float, float] | None,
    share: float | None,
    seed: list[int],
) -> tuple[Array, Reference]:
    """Each law's two estimates of W1(T[law], answer), and the reference behind the highest."""
    rng = np.random.default_rng(seed)
    start = grid or ((5.0, 0.02) if laws[0].dim == 1 else (5.0, 0.5 * laws[0].dim - 0.5))

    @cache
    def rough() -> float:
        """The highest floor as clouds show it, which sets the accuracy of the references."""
        size = min(n, 256)
        outputs = [model.push(Empirical(evenly(law, size, rng))) for law in laws]
        return max(map(w1, outputs, [Empirical(evenly(nu, size, rng)) for nu in answers]))

    rows, highest = [], None
    for i, (law, answer) in enumerate(zip(laws, answers, strict=True)):
        try:
            allowed = share and (lambda: share * rough())
            output = exact_output(_with_exact_means(model, law), law, allowed, rng, start)
        except RuntimeError as error:
            raise RuntimeError(f"on laws[{i}], {error}") from None
        rows.append(_bracket(output, answer, n, rng) + [-output.error, output.error])
        if share and not _are_small(output, answer, n):
            _require_seen(i, n, rows[-1][1], output, Reference.of(answer))
        if highest is None or rows[-1][1] > highest[0]:
            highest = rows[-1][1], output
    assert highest is not None
    return np.maximum(rows, 0), highest[1]


def _with_exact_means(model: Transformer, law: Measure) -> Transformer:
    """A model with the same output on `law`, and no opening head with A = 0 after a ReLU network.

    The mean of a ramp under a Gaussian has a closed form, so that head only adds a known bias.
    No grid in the plane would give it as precisely as the ranks of a built model need.
    """
    ramps, head = (*model.layers, None)[:2]
    if not (type(ramps) is FeedForward and type(head) is Attention and head.skip):
        return model
    if head.A.any() or not isinstance(law, Gaussian | GaussianMixture):
        return model
    units = np.zeros(len(ramps.W1))
    for weight, part in _components(law):
        centre = ramps.W1 @ part.mean + ramps.b1
        spread = np.sqrt(np.maximum(((ramps.W1 @ part.cov) * ramps.W1).sum(axis=1), 1e-200))
        z = np.clip(centre / spread, -40, 40)
        units += weight * (centre * ndtr(z) + spread * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
    bias = ramps.b2 + (head.W @ (head.V @ (ramps.W2 @ units + ramps.b2)[:, None])).sum(axis=(0, 2))
    return Transformer([FeedForward(ramps.W1, ramps.W2, ramps.b1, bias), *model.layers[2:]])


def _components(law: Gaussian | GaussianMixture) -> list[tuple[float, Gaussian]]:
    if isinstance(law, Gaussian):
        return [(1.0, law)]
    return list(zip(law.weights / law.weights.sum(), law.components, strict=True))


def _are_small(output: Reference, answer: Measure, n: int) -> bool:
    return all(isinstance(m, Empirical) and len(m) <= 4 * n for m in (output.output, answer))


def _require_seen(i: int, n: int, floor: float, *references: Reference) -> None:
    for name, reference in zip(("output", "answer"), references, strict=True):
        rare = FarOutputs(reference, np.random.default_rng(0)).rare(2 * n)
        mass, effect = rare.mass, rare.mean_excess
        if effect > UNSEEN * floor:
            raise RuntimeError(
                f"the floor on laws[{i}] is decided by mass that is too rare for {n:,} points. "
                f"About {mass:.1g} of the {name} lies so far out that it may add {effect:.2g} to a "
                f"floor of {floor:.2g}. Raise floor_points, or take that mass out"
            )


def evenly(law: Measure, n: int, rng: np.random.Generator) -> Array:
    """`n` random points whose cloud is `law` on average, and covers it more evenly than draws."""
    if not isinstance(law, Gaussian | GaussianMixture):
        cloud = law if isinstance(law, Empirical) else law.sample(THINNING * n, rng)
        return thinned(cloud, n, rng.random())
    weights, parts = zip(*_components(law), strict=True)
    u = qmc.Sobol(law.dim, seed=rng).random_base2(int(n - 1).bit_length())[:n] + 2.0**-31
    # The first coordinate chooses the component, and what is left of it is uniform again.
    edges = np.cumsum([0, *weights])
    labels = np.searchsorted(edges, u[:, 0]) - 1
    u[:, 0] = (u[:, 0] - edges[labels]) / np.diff(edges)[labels]
    points = ndtri(np.clip(u, 1e-12, 1 - 1e-12))
    for k, part in enumerate(parts):
        points[labels == k] = from_standard(part, points[labels == k])
    return points


def _bracket(output: Reference, answer: Measure, n: int, rng: np.random.Generator) -> Array:
    """A lower and an upper estimate of W1 between the two, each from clouds of `n` points.

    W1 is convex, so on average two such clouds are no closer than their laws. The test function
    that separates one pair of clouds is judged on another pair, which gives the lower estimate.
    """
    if output.output is not None and _are_small(output, answer, n):
        return np.full(2, w1(output.output, answer))
    pairs = [(output.map(evenly(output.law, n, rng)), evenly(answer, n, rng)) for _ in range(2)]
    costs, tests = zip(*(potentials.solve(x, y) for x, y in pairs), strict=True)
    gains = [f(y).mean() - f(x).mean() for f, (x, y) in zip(tests, pairs[::-1], strict=True)]
    return np.array([min(np.mean(gains), np.mean(costs)), np.mean(costs)])
