"""`train`, and its two ways of finding a target for each token."""

from collections.abc import Sequence
from itertools import pairwise

import jax
import numpy as np
from numpy.typing import ArrayLike

from mfcore import validate as check
from mfcore.layers import Transformer

from ._compiling import device
from ._data import Points, require_clouds, require_paired, require_unpaired
from ._descent import Descent, Schedule
from ._matching import centres, match
from ._network import export, initial_weights, pad


def train(
    clouds: ArrayLike,
    targets: ArrayLike | Sequence[ArrayLike],
    rng: np.random.Generator,
    *,
    depth: int = 3,
    width: int = 16,
    hidden: int = 64,
    heads: int = 2,
    biases: bool = True,
    steps: int = 4000,
    batch: int = 8,
    learning_rate: float = 0.005,
    power: float = 2.0,
    rematch: int = 0,
    paired: bool = True,
) -> Transformer:
    r"""Fit a transformer that carries each cloud to its target.

    The error on a cloud :math:`\mu` with points :math:`x_j` and targets :math:`y_j` is
    :math:`e = N^{-1}\sum_j |\mathsf{T}(\mu, x_j) - y_j|`. It is the cost of one coupling, so it
    bounds :math:`\mathsf{W}_1` between the output and the target cloud from above. Each step
    lowers the mean of :math:`e^p` over a batch, with optax's Muon and a cosine schedule.

    Training runs in float32 on the CPU. On one machine the same arguments give the same weights.
    At the default sizes, with clouds of up to 64 points, that holds for any number of threads;
    for larger ones set ``PJRT_NPROC=1`` before importing JAX. Training amplifies round-off, so
    another kind of CPU gives other weights.

    Parameters
    ----------
    clouds : (count, N, d) array
        Clouds of N equally weighted points. They are visited in order, `batch` at a time,
        starting again at the end. So shuffle them first, if they are sorted by a parameter.
    targets : (count, N, k) array, or with ``paired=False`` a list of (M, k) arrays
        Where each point should go. If they are only samples of the target measures, in no
        order, pass ``paired=False``: the default would fit the accidents of their order.
    rng : numpy.random.Generator
        Draws the initial weights, and the points that a step uses of a large unpaired target.
    depth : int
        Number of blocks, each an attention layer followed by a ReLU network.
    width : int
        Dimension of the tokens between blocks; at least d and k.
    hidden : int
        ReLU units in a block; at least ``2 * width``, so that it can start as a linear map.
    heads : int
        Heads in an attention layer. With 0 the result is a context-free network.
    biases : bool
        Whether the ReLU networks have biases. Eq. 2.4 has none.
    steps, batch : int
        Number of gradient steps, and of clouds in each.
    learning_rate : float
        The peak step size. If training diverges, FloatingPointError is raised.
    power : float
        The exponent :math:`p \ge 1`. 1 is the mean error, and a large value approaches the
        worst cloud of the batch.
    rematch : int
        How many times, evenly spaced, to pair the outputs with the targets afresh by optimal
        transport, which frees the model to find a transport map of its own.
    paired : bool
        False takes each target as a measure, with any number of points in any order. Before
        every step, optimal transport couples each output with its target, and :math:`y_j` is
        the mean of the mass that token j is sent to. Off the line a step uses at most
        max(N, 128) random points of a target. The noise of independent samples limits the
        accuracy, so larger or evenly spread clouds and targets give a better model.
    """
    if not isinstance(paired, bool | np.bool_):
        raise TypeError(f"paired must be True or False, got {paired!r}")
    inputs = require_clouds(clouds)
    wanted = require_paired(targets, inputs) if paired else require_unpaired(targets, len(inputs))
    check.generator(rng)

    input_dim = inputs.shape[2]
    output_dim = wanted[0].shape[1]
    least_width = max(input_dim, output_dim)
    depth = check.count("depth", depth)
    heads = check.count("heads", heads, 0)
    width = check.count("width (no less than the dimension of the points)", width, least_width)
    hidden = check.count("hidden (no less than twice the width)", hidden, 2 * width)

    schedule = Schedule(
        steps=check.count("steps", steps),
        batch=check.count("batch", batch),
        learning_rate=check.positive("learning_rate", learning_rate),
        power=check.number("power", power, 1),
    )
    if batch > len(inputs):
        raise ValueError(f"batch is {batch}, but there are only {len(inputs)} clouds")
    if check.count("rematch", rematch, 0) >= steps:
        raise ValueError(f"rematch must be smaller than steps ({steps}), got {rematch}")
    if rematch and not paired:
        raise ValueError("paired=False matches afresh at every step: leave rematch out")

    dims = [input_dim, *[width] * (depth - 1), output_dim]
    weights, mask = initial_weights(dims, width, hidden, heads, biases, rng)
    padded = pad(inputs, width)
    # Both contexts are local to this thread, and undo themselves.
    with jax.enable_x64(False), jax.default_device(device()):
        descent = Descent(weights, mask, schedule)
        if paired:
            _fit_paired(descent, padded, wanted, rematch)
        else:
            _fit_unpaired(descent, padded, wanted, rng)
    return export(descent.weights(), dims, biases)


def _fit_paired(descent: Descent, clouds: Points, targets: list[Points], rematch: int) -> None:
    """Aim each token at its own target, and pair them afresh between `rematch` + 1 stretches."""
    aims = pad(np.array(targets), width=clouds.shape[2])
    borders = np.linspace(0, descent.schedule.steps, rematch + 2).astype(int).tolist()
    for start, stop in pairwise(borders):
        if start > 0:
            aims = match(descent.outputs(clouds), aims)
        descent.run(clouds, aims, start, stop)


def _fit_unpaired(
    descent: Descent, clouds: Points, targets: list[Points], rng: np.random.Generator
) -> None:
    """Before each step, aim the batch's tokens at where optimal transport sends their outputs."""
    batch = descent.schedule.batch
    output_dim = targets[0].shape[1]
    for step in range(descent.schedule.steps):
        chosen = (step * batch + np.arange(batch)) % len(clouds)
        outputs = descent.outputs(clouds[chosen])[:, :, :output_dim]
        aims = [centres(output, targets[i], rng) for output, i in zip(outputs, chosen, strict=True)]
        padded_aims = pad(np.array(aims, np.float32), width=clouds.shape[2])
        descent.run(clouds[chosen], padded_aims, step, step + 1)
