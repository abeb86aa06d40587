"""A closed form for the head with which a built model starts."""

import numpy as np
from scipy.special import ndtr

from mfcore.laws import Gaussian, GaussianMixture
from mfcore.layers import Attention, FeedForward, Transformer
from mfcore.measures import Measure
from mfcore.validate import Array

from .clouds import components

#: A unit that is constant under the law is given this variance, to avoid a division by 0.
LEAST_VARIANCE = 1e-200
#: So many deviations out, the Gaussian density is 0 in float64.
FAR = 40


def with_exact_means(model: Transformer, law: Measure) -> Transformer:
    """`model` with its first head replaced by the constant that this head adds under `law`.

    A built model starts with a ReLU network and a head with A = 0, which takes a plain mean. Under
    a Gaussian or a mixture of them, that mean has a closed form. No grid in the plane would give
    it as precisely as the model's ranks need. The result has the same output as `model` on `law`,
    but not on other laws. Any other model, or a model on any other law, is returned as it is.
    """
    if len(model.layers) < 2 or not isinstance(law, Gaussian | GaussianMixture):
        return model
    ramps, head, *rest = model.layers
    # A subclass may have another map.
    if type(ramps) is not FeedForward or ramps.activation != "relu" or type(head) is not Attention:
        return model
    if head.A.any() or not head.skip:
        return model

    unit_means = np.zeros(len(ramps.W1))
    for weight, part in zip(*components(law), strict=True):
        unit_means += weight * _unit_means(ramps, part)
    mean_token = ramps.W2 @ unit_means + ramps.b2
    each_head = head.W @ (head.V @ mean_token[:, None])  # (heads, dim, 1)
    bias = ramps.b2 + each_head.sum(axis=(0, 2))
    return Transformer([FeedForward(ramps.W1, ramps.W2, ramps.b1, bias), *rest])


def _unit_means(ramps: FeedForward, law: Gaussian) -> Array:
    """The mean of each ReLU unit. What enters a unit is a Gaussian on the line."""
    centres = ramps.W1 @ law.mean + ramps.b1
    variances = ((ramps.W1 @ law.cov) * ramps.W1).sum(axis=1)
    deviations = np.sqrt(np.maximum(variances, LEAST_VARIANCE))
    z = np.clip(centres / deviations, -FAR, FAR)
    return centres * ndtr(z) + deviations * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
