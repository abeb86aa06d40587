"""The pairs that training keeps back, to choose among the models that it passes through."""

import numpy as np

from mfcore.layers import Transformer
from mfcore.measures import Empirical
from mfcore.wasserstein import w1

from ._data import Pair, thin, thin_partners

#: More pairs than this would make the choice slower, and little better.
MOST_PAIRS = 128
#: For the same reason, the held-out clouds have about so many tokens in all, or fewer.
MOST_TOKENS = 32_768
#: A held-out cloud is thinned to so many tokens.
CONTEXT = 1024
#: Off the line, W1 is measured between at most so many points on each side.
COMPARED = 256


def split(pairs: list[Pair], share: float, rng: np.random.Generator) -> tuple[list[int], list[int]]:
    """The places of the pairs to train on, and of a random `share` to hold out."""
    if share == 0:
        return list(range(len(pairs))), []
    if len(pairs) == 1:
        raise ValueError("one pair leaves none to hold out: give more, or pass held_out=0")
    mean_tokens = np.mean([min(len(pair.cloud), CONTEXT) for pair in pairs])
    most = min(MOST_PAIRS, int(MOST_TOKENS / mean_tokens), len(pairs) - 1)
    count = min(int(np.ceil(share * len(pairs))), most)
    order = rng.permutation(len(pairs)).tolist()
    return sorted(order[count:]), order[:count]


class Judge:
    """Keeps the best of the models that it is shown. All meet the same random points.

    Attributes
    ----------
    best : Transformer
    least_error : float
        Its mean error, in the reader's units: point by point if `paired`, and otherwise W1.
    """

    def __init__(
        self, pairs: list[Pair], paired: bool, first: Transformer, rng: np.random.Generator
    ) -> None:
        self._pairs = pairs
        self._paired = paired
        self._seed = rng.integers(2**63)
        self.best = first
        self.least_error = self._mean_error(first)

    def consider(self, model: Transformer) -> None:
        """Keep `model` if it beats all before it."""
        error = self._mean_error(model)
        if error < self.least_error:
            self.best = model
            self.least_error = error

    def _mean_error(self, model: Transformer) -> float:
        rng = np.random.default_rng(self._seed)
        error = _paired_error if self._paired else _unpaired_error
        return float(np.mean([error(model, pair, rng) for pair in self._pairs]))


def _paired_error(model: Transformer, pair: Pair, rng: np.random.Generator) -> float:
    cloud, target = thin_partners(pair, CONTEXT, rng)
    distances = np.hypot.reduce(np.abs(model(cloud, cloud.points) - target.points), axis=1)
    return float(cloud.weights @ distances)


def _unpaired_error(model: Transformer, pair: Pair, rng: np.random.Generator) -> float:
    cloud = thin(pair.cloud, CONTEXT, rng)
    output: Empirical = cloud.with_points(model(cloud, cloud.points))
    most = CONTEXT if output.dim == 1 else COMPARED
    return w1(thin(output, most, rng), thin(pair.target, most, rng))
