"""What one token does to a model's output, found by planting it among some usual tokens."""

from functools import partial

import numpy as np

from ..laws import in_blocks
from ..layers import Layer
from ..measures import Measure
from ..validate import Array
from .effort import affordable
from .rare import SURVEY, Effect, Population
from .survey import lengths

#: The usual tokens are this many, or for a large model as few as `FEWEST_USUAL`.
USUAL_TOKENS = 16
FEWEST_USUAL = 4

#: Two outputs differ only by round-off if they are this close, relative to their size.
ROUND_OFF = 1e-12

#: Planted tokens are tried a block at a time, allowing for hidden layers about this wide.
WIDTH = 64


class Influence:
    """A model, and a small fixed context of draws from a law."""

    def __init__(self, model: Layer, law: Measure, rng: np.random.Generator) -> None:
        self.model = model
        self.law = law
        count = max(FEWEST_USUAL, affordable(USUAL_TOKENS, model))
        self.usual = law.sample(count, rng).points
        equal_weights = np.full(count, 1 / count)
        self.outputs = model._push_each(self.usual[None], equal_weights)[0]
        self.centre = np.median(self.outputs, axis=0)
        self.round_off = ROUND_OFF * np.abs(self.outputs).max()

    def population(self, n: int, rng: np.random.Generator) -> Population:
        """The law's tokens, pictured by their `total_effect` among `n`."""
        effect = partial(self.total_effect, n=n)
        return Population(self.law, effect, rng, size=affordable(SURVEY, self.model))

    def effects(self, tokens: Array, n: int) -> tuple[Array, Array]:
        """Two W1 distances for each of `tokens`, when it is one of `n` in the context.

        The first is the cost of carrying its own output back to the others. The second is the
        mean distance by which it moves the others.
        """
        weight = min(1 / n, 1 / 2)  # even at n = 1, the usual tokens must keep some weight

        def in_one_block(block: Array) -> Array:
            own, moves = self._plant(block, weight)
            return np.column_stack([lengths(own - self.centre), lengths(moves).mean(axis=1)])

        distances = in_blocks(in_one_block, tokens, USUAL_TOKENS * WIDTH)
        own, others = np.maximum(distances - self.round_off, 0).T
        return own / n, others

    def total_effect(self, tokens: Array, n: int) -> Array:
        """The sum of the two `effects`."""
        own, others = self.effects(tokens, n)
        return own + others

    def increase(self, tokens: Array, n: int, usual_error: float) -> Array:
        """Roughly how much each of `tokens` adds to the usual error on `n` tokens.

        Its own distance adds in full. The move of the others is a second error beside the usual
        one, and two unrelated errors add as the sides of a right triangle do.
        """
        own, others = self.effects(tokens, n)
        return own + (np.hypot(usual_error, others) - usual_error)

    def context_increase(self, tokens: Array, n: int, usual_error: float) -> Array:
        """The same for the error of a query, to which only the move of the others adds."""
        _, others = self.effects(tokens, n)
        return np.hypot(usual_error, others) - usual_error

    def added_by_rare(
        self, increase: Effect, n: int, replicates: int, rng: np.random.Generator
    ) -> float:
        """Roughly what tokens too rare for so many replicates add to the mean error on `n`."""
        rare = self.population(n, rng).rare(increase, n * replicates)
        return n * rare.mean_excess

    def pulls(self, tokens: Array, weight: float) -> Array:
        """How each of `tokens` moves each usual output, for each unit of its small `weight`.

        Shape (m, d) to (m, usual, k).
        """
        moves = in_blocks(lambda block: self._plant(block, weight)[1], tokens, USUAL_TOKENS * WIDTH)
        return moves / weight

    def _plant(self, tokens: Array, weight: float) -> tuple[Array, Array]:
        """Each token's own output, shape (m, k), and the others' moves, shape (m, usual, k)."""
        if not self.model.uses_context:
            own = self.model._push_each(tokens[:, None], np.ones(1))[:, 0]
            return own, np.zeros((len(tokens), 1, self.model.output_dim))
        usual = np.broadcast_to(self.usual, (len(tokens), *self.usual.shape))
        clouds = np.concatenate([tokens[:, None], usual], axis=1)
        count = len(self.usual)
        weights = np.r_[weight, np.full(count, (1 - weight) / count)]
        outputs = self.model._push_each(clouds, weights)
        return outputs[:, 0], outputs[:, 1:] - self.outputs
