"""`evaluate`: a model's error on pairs that it has not seen."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from mfcore import validate as check
from mfcore.layers import Layer
from mfcore.measures import Empirical, Measure, require_cloud
from mfcore.replicates import replicate
from mfcore.validate import Array
from mfcore.wasserstein import w1

from ._data import Clouds, Pair, require_pairs, thin
from ._rivals import common_shift, has_noise, sampling_noise, split_distances
from ._score import MODEL, NOTHING, SHIFT, Score

Predictor = Callable[[Empirical], Measure]


def evaluate(
    model: Layer | Predictor,
    clouds: Clouds,
    targets: Clouds,
    *,
    sizes: Iterable[int] = (),
    replicates: int = 4,
    seed: int = 0,
    workers: int | None = 1,
    progress: bool | None = None,
) -> Score:
    r"""The mean :math:`\mathsf W_1` from the model's output on each cloud to its target.

    Beside it stand the errors of doing nothing and of the best common shift, and the noise that
    sampled targets leave even a perfect model. The distances are exact, on whole clouds. The 95%
    intervals take the pairs to be independent.

    Parameters
    ----------
    model : Layer, or a function from one `mfcore.Empirical` to another
    clouds, targets
        As for `train`. Give at least two pairs, on which the model was not trained.
    sizes : list of int
        Also measure the error when the model gets only so many random points of each cloud. A
        cloud that has no more is left whole.
    replicates : int
        Random draws for each pair: at each of the `sizes`, and for the noise.
    seed, workers, progress
        As for `mfcore.replicate`. More workers pay off for large clouds off the line.
    """
    pairs = require_pairs(clouds, targets)
    if len(pairs) < 2:
        raise ValueError("an interval needs at least two pairs of clouds, got one")
    predict = _require_predictor(model, pairs[0])
    if not np.iterable(sizes):
        raise TypeError(f"sizes must be a list of context lengths, got {sizes!r}")
    lengths = sorted({check.count("each of sizes", size) for size in sizes})
    check.count("replicates", replicates)
    rng = np.random.default_rng(check.count("seed", seed, 0))
    for_each = partial(replicate, workers=workers, progress=progress)

    def errors_of(predictor: Predictor) -> Array:
        return for_each(partial(_error, predictor, None), pairs, 1, seed)[:, 0]

    errors = {MODEL: errors_of(predict)}
    if pairs[0].cloud.dim == pairs[0].target.dim:
        errors[NOTHING] = errors_of(partial(_shifted, np.zeros(1)))
        shifted = errors_of(partial(_shifted, common_shift(pairs, rng)))
        # No shift at all is a shift too, and the search off the line could miss it.
        errors[SHIFT] = min(shifted, errors[NOTHING], key=np.mean)

    noise = None
    if all(has_noise(pair.target) for pair in pairs):
        splits = for_each(split_distances, [pair.target for pair in pairs], replicates, seed)
        noise = sampling_noise(pairs, splits.mean(axis=1), rng)

    shortened = np.empty((len(lengths), len(pairs)))
    for row, size in zip(shortened, lengths, strict=True):
        draws = for_each(partial(_error, predict, size), pairs, replicates, (seed, size))
        row[:] = draws.mean(axis=1)
    tokens = float(np.mean([len(pair.cloud) for pair in pairs]))
    return Score(errors, noise, np.array(lengths, dtype=int), shortened, tokens)


def _require_predictor(model: Layer | Predictor, pair: Pair) -> Predictor:
    if isinstance(model, Layer):
        if (model.input_dim, model.output_dim) != (pair.cloud.dim, pair.target.dim):
            raise ValueError(
                f"model takes dimension {model.input_dim} to {model.output_dim}, but clouds have "
                f"dimension {pair.cloud.dim} and targets {pair.target.dim}"
            )
        return model.push
    if not callable(model):
        raise TypeError(f"model must be a layer or a function, got {type(model).__name__}")
    return model


def _error(predict: Predictor, size: int | None, pair: Pair, rng: np.random.Generator) -> float:
    """The error on `size` random points of the cloud, or on all of them."""
    cloud = pair.cloud if size is None else thin(pair.cloud, size, rng)
    output = require_cloud("the model's output", predict(cloud), "W1")
    return w1(output, pair.target)


def _shifted(shift: Array, cloud: Empirical) -> Empirical:
    return cloud.with_points(cloud.points + shift)
