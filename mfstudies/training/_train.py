"""`train`: its arguments, and their checks."""

from importlib.util import find_spec

import numpy as np

from mfcore import validate as check
from mfcore.layers import Transformer

from ._data import Clouds, Pair, is_weighted, require_pairs, require_partners
from ._settings import Settings

#: The default width and number of ReLU units, for points with few coordinates.
WIDTH = 16
HIDDEN = 64


def train(
    clouds: Clouds,
    targets: Clouds,
    rng: np.random.Generator,
    *,
    paired: bool = False,
    held_out: float = 0.2,
    rescale: bool = True,
    shuffle: bool = True,
    tokens: int | None = 128,
    depth: int = 3,
    width: int | None = None,
    hidden: int | None = None,
    heads: int = 2,
    biases: bool = True,
    steps: int = 1000,
    batch: int = 8,
    learning_rate: float = 0.005,
    power: float = 1.0,
    rematch: int = 0,
    progress: bool | None = None,
) -> Transformer:
    r"""Fit a transformer that carries each cloud to its target.

    Before every step, optimal transport couples the model's output on a cloud :math:`\mu` with
    the target, and token :math:`x_j`, of mass :math:`w_j`, aims at the mean :math:`y_j` of the
    mass that it is sent to. The error on the cloud is
    :math:`e = \sum_j w_j |\mathsf{T}(\mu, x_j) - y_j|`, which stands in for :math:`\mathsf{W}_1`.
    Each step lowers the mean of :math:`e^p` over a batch, with optax's Muon and a cosine schedule.

    Training runs in float32 on the CPU. On one machine the same arguments give the same weights.
    At the default sizes, with clouds of up to 64 points, that holds for any number of threads;
    for larger ones set ``PJRT_NPROC=1`` before importing JAX. Training amplifies round-off, so
    another kind of CPU gives other weights.

    Parameters
    ----------
    clouds, targets : lists of (N, d) and (M, k) arrays, or of `mfcore.Empirical`
        In any units and any order. N and M may differ from pair to pair. A 1-D array is a cloud
        on the line.
    rng : numpy.random.Generator
        Draws the initial weights, the held-out pairs, and the pairs and points of each step.
    paired : bool
        True says that row j of a target is :math:`y_j`, the place where row j of its cloud
        should go. By default a target is a measure, and the order of its rows means nothing.
    held_out : float
        This share of the pairs, but at most 128 of them, is not trained on. The result is the
        model that does best on them, among the first, ten running averages of the weights, and
        the identity map. If that is the identity, a warning says so. With 0 the result has the
        last weights.
    rescale : bool
        Whether the network works in units in which each coordinate has a spread of 1. The model
        then begins and ends with an `mfcore.Affine`, so it takes and gives your units.
    shuffle : bool
        Whether each pass visits the pairs in a new random order, or in the order given.
    tokens : int or None
        A step uses at most so many random points of a cloud, and off the line at most
        max(N, 128) of its target. This bounds its time and memory. None uses whole clouds.
    depth : int
        Number of blocks, each an attention layer followed by a ReLU network.
    width : int, optional
        Dimension of the tokens between blocks; at least d and k. By default 16, or twice the
        larger of d and k if that is more.
    hidden : int, optional
        ReLU units in a block; at least ``2 * width``, so that it can start as a linear map. By
        default 64, or ``2 * width`` if that is more.
    heads : int
        Heads in an attention layer. With 0 the result is a context-free network.
    biases : bool
        Whether the ReLU networks have biases, and `rescale` may move the origin. Eq. 2.4 has none.
    steps, batch : int
        Number of gradient steps, and the most pairs in each.
    learning_rate : float
        The peak step size. If training diverges, FloatingPointError is raised.
    power : float
        The exponent :math:`p \ge 1`. 1 is the mean error, and a large value approaches the
        worst cloud of the batch.
    rematch : int
        With ``paired=True``: how many times, evenly spaced, to pair the outputs with the targets
        afresh by optimal transport, which frees the model to find a transport map of its own.
    progress : bool, optional
        Whether to show a bar, as in `mfcore.replicate`.
    """
    if find_spec("jax") is None or find_spec("optax") is None:
        raise ImportError('train needs JAX and optax: in a clone, run pip install ".[jax]"')
    pairs = require_pairs(clouds, targets)
    if _flag("paired", paired):
        require_partners(pairs)

    input_dim = pairs[0].cloud.dim
    output_dim = pairs[0].target.dim
    least_width = max(input_dim, output_dim)
    if width is None:
        width = max(WIDTH, 2 * least_width)
    width = check.count("width (no less than the dimension of the points)", width, least_width)
    if hidden is None:
        hidden = max(HIDDEN, 2 * width)
    longest = max(len(pair.cloud) for pair in pairs)

    settings = Settings(
        dims=[input_dim, *[width] * (check.count("depth", depth) - 1), output_dim],
        width=width,
        hidden=check.count("hidden (no less than twice the width)", hidden, 2 * width),
        heads=check.count("heads", heads, 0),
        biases=_flag("biases", biases),
        tokens=longest if tokens is None else min(check.count("tokens", tokens), longest),
        steps=check.count("steps", steps),
        batch=check.count("batch", batch),
        learning_rate=check.positive("learning_rate", learning_rate),
        power=check.number("power", power, 1),
        paired=paired,
        rematch=check.count("rematch", rematch, 0),
        held_out=check.number("held_out", held_out, 0),
        rescale=_flag("rescale", rescale),
        shuffle=_flag("shuffle", shuffle),
        progress=progress,
    )
    if settings.held_out >= 1:
        raise ValueError(f"held_out is a share of the pairs, so it must be below 1, got {held_out}")
    if settings.rematch:
        _require_rematchable(pairs, settings)
    scores = min(batch, len(pairs)) * depth * heads * settings.tokens**2
    check.fits(f"a step on clouds of {settings.tokens:,} points (lower tokens)", scores)

    from ._fitting import fit  # only now is JAX loaded

    return fit(pairs, settings, check.generator(rng))


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def _require_rematchable(pairs: list[Pair], settings: Settings) -> None:
    """Rematching permutes the rows of a whole target, so they must be alike in mass."""
    if not settings.paired:
        raise ValueError("rematch needs paired=True. Otherwise every step matches afresh anyway")
    if settings.rematch >= settings.steps:
        raise ValueError(
            f"rematch must be smaller than steps ({settings.steps}), got {settings.rematch}"
        )
    for i, pair in enumerate(pairs):
        if is_weighted(pair.cloud):
            raise ValueError(f"rematch needs equal weights, which clouds[{i}] does not have")
        if len(pair.cloud) > settings.tokens:
            raise ValueError(
                f"rematch needs whole clouds, but clouds[{i}] has {len(pair.cloud)} points: "
                "pass tokens=None"
            )
