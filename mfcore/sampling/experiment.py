"""One replicate: draw tokens, push them through a model, and measure the distance to a target."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import validate as check
from ..layers import Layer
from ..measures import Empirical, Measure, require_cloud
from ..reference import Reference
from ..reference.influence import Influence
from ..validate import Array

Sampler = Callable[[int, np.random.Generator], ArrayLike]

#: The most replicates at one size.
MAX_REPLICATES = 2**16


def draw_tokens(law: Measure, sample: Sampler | None, n: int, rng: np.random.Generator) -> Array:
    """`n` tokens, from the reader's `sample` if there is one, and otherwise independent."""
    if sample is None:
        return law.sample(n, rng).points
    return check.shaped(f"sample({n}, rng)", sample(n, rng), (n, law.dim))


@dataclass(frozen=True)
class Experiment:
    """The distance from the output of `model`, on tokens from `law`, to `target`."""

    model: Layer
    law: Measure
    target: Reference
    sample: Sampler | None = None

    def needs_draws(self, n: int, draws: int) -> bool:
        """Whether a replicate on `n` tokens draws from the target, if it may draw so many."""
        return self.target.needs_draws(n, draws)

    def increase(self, influence: Influence, tokens: Array, n: int, usual_error: float) -> Array:
        """Roughly how much each of `tokens` would add to the usual result of a replicate."""
        return influence.increase(tokens, n, usual_error)

    def draw(self, n: int, draws: int, rng: np.random.Generator) -> tuple[Array, Array | None]:
        """All that is random in a replicate: `n` tokens, and twice `draws` points of the target.

        The second is None for a target that needs no draws.
        """
        tokens = draw_tokens(self.law, self.sample, n, rng)
        if not self.needs_draws(n, draws):
            return tokens, None
        return tokens, self.target.draw(2 * draws, rng)

    def estimate(self, tokens: Array, fresh: Array | None) -> Array:
        """The lower and the upper estimate of the distance, from what `draw` gave.

        A subclass may return other numbers. The second is always the one that is watched.
        """
        output = require_cloud("the output", self.model.push(Empirical(tokens)), "transport")
        return np.array(self.target.bracket(output, fresh))
