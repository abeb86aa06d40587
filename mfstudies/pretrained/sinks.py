"""What one key can do to a causal head, and ways of keeping only some of the keys."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from .decoder import Trace
from .floats import Floats

#: The ways of keeping N keys, in the order of :func:`kept_masses`.
RULES = ("uniform", "window", "uniform + first", "window + first", "uniform + first, weighted")


def kept_masses(seen: int, kept: int, rng: np.random.Generator) -> Floats:
    """Each of :data:`RULES` as a probability measure on ``kept`` of ``seen`` keys: (rules, seen).

    The three uniform rules share their random keys as far as they can.
    """
    if not 2 <= kept <= seen:
        raise ValueError(f"kept must be from 2 to seen = {seen}, got {kept}")
    shuffled = rng.permutation(seen)
    random_others = shuffled[shuffled != 0][: kept - 1]
    recent = np.arange(seen - kept, seen)
    keys_of_rule = {
        "uniform": shuffled[:kept],
        "window": recent,
        "uniform + first": np.append(0, random_others),
        "window + first": np.append(0, recent[1:]),
    }

    masses = np.zeros((len(RULES), seen))
    for rule, keys in keys_of_rule.items():
        masses[RULES.index(rule), keys] = 1 / kept
    weighted = RULES.index("uniform + first, weighted")
    masses[weighted, 0] = 1 / seen
    masses[weighted, random_others] = (1 - 1 / seen) / (kept - 1)
    return masses


class Queries:
    """The queries at some positions of a passage, in every head of one layer.

    Distances are in units of the head's spread: the root-mean-square distance of its values from
    their mean, over the passage. There are H heads, m queries and n keys.

    Args:
        trace: One layer's view of the passage, from :meth:`.Decoder.trace`.
        positions: The queries' positions, (m,), counted from 0. Each must be at least 2.

    Attributes:
        seen: Whether a query sees a key, (m, n). It sees those up to its own position.
        scores: Each query's score for each key, (H, m, n); -inf for a key that it does not see.
        weights: The softmax of the scores, (H, m, n).
        values: The values, centred and divided by their spread, (H, n, r).
        outputs: Each query's weighted mean of those values, (H, m, r).
    """

    def __init__(self, trace: Trace, positions: NDArray[np.integer]) -> None:
        positions = np.asarray(positions)
        length = trace.keys.shape[1]
        if positions.min() < 2 or positions.max() >= length:
            raise ValueError(f"positions must be from 2 to {length - 1}, got {positions}")
        self.seen = np.arange(length) <= positions[:, None]
        all_scores = trace.queries[:, positions] @ trace.keys.mT
        self.scores = np.where(self.seen, all_scores, -np.inf)
        self.weights = softmax(self.scores.astype(np.float64), axis=-1)

        centred = trace.values - trace.values.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.mean(centred**2, axis=1).sum(axis=-1))
        unit = np.where(spread > 0, spread, 1)  # if all values are equal, every distance is 0
        self.values = centred / unit[:, None, None]
        self.outputs = self.weights @ self.values

    def against_the_rest(self, key: int | NDArray[np.integer]) -> tuple[Floats, Floats]:
        """A key's gap g and distance D, each (H, m). ``key`` is one position, or (H, m) of them.

        e^g is its weight over the mean weight of the query's other keys, and D is the distance of
        its value from their output.
        """
        index = np.broadcast_to(key, self.scores.shape[:2])[..., None]  # (H, m, 1)
        other_scores = self.scores.astype(np.float64)
        own_score = np.take_along_axis(other_scores, index, axis=-1)
        np.put_along_axis(other_scores, index, -np.inf, axis=-1)
        log_total = logsumexp(other_scores, axis=-1, keepdims=True)

        other_count = self.seen.sum(axis=1) - 1
        gap = (own_score - log_total)[..., 0] + np.log(other_count)

        own_value = np.take_along_axis(self.values, index, axis=1)
        other_output = np.exp(other_scores - log_total) @ self.values
        return gap, np.linalg.norm(own_value - other_output, axis=-1)

    def shifts(self) -> Floats:
        """How far each output moves when one key is removed, (H, m, n); NaN for an unseen key."""
        # A key of weight w and value v moves the output o by |v - o| w / (1 - w).
        values = self.values.astype(np.float64)
        value_squares = (values**2).sum(axis=-1)[:, None]
        output_squares = (self.outputs**2).sum(axis=-1, keepdims=True)
        squared_distances = value_squares - 2 * self.outputs @ values.mT + output_squares
        distances = np.sqrt(np.abs(squared_distances))  # round-off can make a square negative
        shifts = distances * self.weights / np.maximum(1 - self.weights, 0.5)

        # That formula loses its digits as w nears 1. Only the heaviest key can have w above 1/2,
        # and for it we take w D, which is the same.
        heaviest = self.weights.argmax(axis=-1)
        _, distance_from_rest = self.against_the_rest(heaviest)
        heaviest_shift = self.weights.max(axis=-1) * distance_from_rest
        np.put_along_axis(shifts, heaviest[..., None], heaviest_shift[..., None], axis=-1)
        return np.where(self.seen, shifts, np.nan)
