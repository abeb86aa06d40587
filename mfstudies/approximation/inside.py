"""Look inside a built model: what its tokens hold after each step, and how large it is.

These run the model's own layers. Unlike the model, they accept a cloud outside its family.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mfcore.layers import Layer, Transformer
from mfcore.layers.stacks import leaves
from mfcore.measures import Empirical
from mfcore.validate import Array

from .bias_free import append_constant
from .blueprint import Blueprint
from .layers import steps_of

#: A weight that is no larger than this is the round-off of a zero.
ROUND_OFF = 1e-9


@dataclass(frozen=True, repr=False, eq=False)
class Trace:
    r"""What N tokens hold on their way through a built model, in the notation of chapter 16.

    Attributes
    ----------
    t : (N,) array
        Step 1: each token's coordinate along the plan's direction.
    own_features : (N, J) array
        Step 1: each token's own value of each feature's mix of ramps.
    features : (J,) array
        Step 1: their means :math:`f(\mu)`, which the head gives to every token.
    u : (N,) array
        Step 2: each token's rank.
    g : (n,) array
        Step 3: :math:`g_i`, which is 1 for the nearest entry of the table and 0 for a far one.
    Q : (L,) array
        Step 4: the blend's mass below each stair but the first.
    outputs : (N, k) array
        Step 5: where each token is sent.
    dimensions : list of int
        A token's dimension after each layer.
    """

    t: Array
    own_features: Array
    features: Array
    u: Array
    g: Array
    Q: Array
    outputs: Array
    dimensions: list[int]

    @property
    def shares(self) -> Array:
        r""":math:`\lambda_i`, each entry's share of the blend, shape (n,)."""
        return np.diff(np.minimum(1, self.g.cumsum()), prepend=0)


def trace(plan: Blueprint, cloud: Empirical) -> Trace:
    """Send a cloud through ``assemble(plan)``, and note what each step leaves in its tokens."""
    steps = steps_of(plan)
    read = _moved(steps.read, cloud)
    ranked = _moved(steps.rank, read)
    looked_up = _moved(steps.look_up, ranked)
    blended = _moved(steps.blend, looked_up)
    climbed = _moved(steps.climb, blended)

    # A token has read (t, its own values, their means). The features come last in both parts.
    own_values, means = np.split(read.points[:, 1:], 2, axis=1)
    feature_count = plan.entries.shape[1]
    running_sums = looked_up.points[0, 1:]
    return Trace(
        t=read.points[:, 0],
        own_features=own_values[:, -feature_count:],
        features=means[0, -feature_count:],
        u=ranked.points[:, 0],
        g=np.diff(running_sums, prepend=0),
        Q=blended.points[0, 1:],
        outputs=climbed.points,
        dimensions=[layer.output_dim for step in steps for layer in step.layers],
    )


def push_tables(
    plan: Blueprint, sizes: Iterable[int], clouds: Iterable[Empirical]
) -> dict[int, list[Empirical]]:
    """For each n in `sizes`, the output of ``assemble(plan.first(n))`` on each cloud.

    This is much faster than running each model whole. The models share steps 1 and 2. In steps 3
    and 4 the tokens of a cloud differ only in their rank, so one token stands for them all.
    """
    shared = steps_of(plan.first(1))
    ranked = [_moved(shared.rank, _moved(shared.read, cloud)) for cloud in clouds]
    if not ranked:
        raise ValueError("clouds is empty: give at least one cloud")
    delegates = Empirical([cloud.points[0] for cloud in ranked])

    outputs: dict[int, list[Empirical]] = {}
    for size in sizes:
        steps = steps_of(plan.first(size))
        blended = _moved(steps.blend, _moved(steps.look_up, delegates))
        outputs[size] = []
        for cloud, delegate in zip(ranked, blended.points, strict=True):
            tokens = np.tile(delegate, (len(cloud), 1))
            tokens[:, 0] = cloud.points[:, 0]  # each keeps its own rank
            outputs[size].append(_moved(steps.climb, cloud.with_points(tokens)))
    return outputs


def made_constant(plan: Blueprint, cloud: Empirical) -> float:
    """The number c that ``assemble(plan, biases=False)`` makes from a cloud, and uses for 1."""
    with_constant = _moved(Transformer(append_constant(plan)), cloud)
    return float(with_constant.points[0, -1])


def nonzero_weights(model: Layer) -> int:
    """How many numbers in the matrices and biases of a model, built or not, are not zero."""
    count = 0
    for layer in leaves(model):
        for value in vars(layer).values():
            if isinstance(value, np.ndarray):
                count += int(np.count_nonzero(np.abs(value) > ROUND_OFF))
    return count


def _moved(step: Transformer, cloud: Empirical) -> Empirical:
    return cloud.with_points(step(cloud, cloud.points))
