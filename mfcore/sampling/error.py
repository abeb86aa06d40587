"""The sampling error of a model on a law, in one call."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from .. import validate as check
from ..layers import Affine, Layer
from ..measures import Measure
from ..reference import Reference, exact_output, require_model
from ..reference.exact import FIRST_GRID
from ..reference.influence import Influence
from ..validate import Array
from ..wasserstein import w1
from .experiment import MAX_REPLICATES, Experiment, Sampler
from .marginal import require_sampler
from .result import SamplingError
from .sweep import Sweep

#: The error is foreseen from so many pairs of samples, of at most so many tokens.
PILOT_PAIRS = 6
PILOT_SIZE = 512

#: Above one dimension, the input's own error gets so many replicates, up to so many tokens.
INPUT_REPLICATES = 4
INPUT_SIZE = 2048


def sampling_error(
    model: Layer,
    law: Measure,
    sizes: Sequence[int],
    replicates: int | Sequence[int] = 16,
    seed: int | Sequence[int] = 0,
    *,
    sample: Sampler | None = None,
    draws: int | None = None,
    grid: tuple[float, float] = FIRST_GRID,
    tolerance: float | None = 0.03,
    input_error: bool = True,
    workers: int | None = None,
    progress: bool | None = None,
) -> SamplingError:
    r"""Trap :math:`e_N`, the mean :math:`\mathsf W_1` distance from the model's output on N
    tokens drawn from `law` to its output on `law` itself.

    The cost of moving the output tokens onto fresh draws from the exact output is the upper
    estimate. That transport's potentials give a 1-Lipschitz test function, which on *other*
    draws gives the lower one. A small point cloud as the law needs no draws, and the two agree.
    Potentials are not unique, so another processor's round-off can move the lower one by 1%.

    A token may be too rare for the replicates to meet, and still decide the mean error. Such
    tokens are looked for, planted in the replicates, and weighted so that the mean stays right.

    Parameters
    ----------
    sizes : sequence of distinct int
    replicates : int, or one for each size
    sample : callable, optional
        ``sample(n, rng)`` gives the (n, d) tokens in place of independent draws, so they may be
        dependent. It is refused if a token of it is seen not to follow `law`.
    draws : int, optional
        Fresh draws for each token, in place of enough for ``upper <= 1.15 * lower`` up to N = 1024.
    grid : (radius, spacing)
        The first quadrature grid to try where there is no closed form, in standard deviations.
    tolerance : float or None
        How far the exact output may be off, as a share of the smallest error. A RuntimeError says
        why if that cannot be reached, or if rare tokens matter and cannot be planted. None takes
        `grid` as it is and looks for no rare tokens, for a study of the method itself.
    input_error : bool
        Also measure the distance from the N tokens themselves to `law`, which shows how much of
        the error the model adds. Above one dimension that is done up to N = 2048.
    seed, workers, progress
        As for `replicate`.
    """
    model = require_model(model, law)
    sweep = Sweep(sizes, replicates, seed, model.output_dim, draws, workers, progress)
    share = None if tolerance is None else check.positive("tolerance", tolerance)
    rng = np.random.default_rng(sweep.entropy)
    require_sampler(sample, law, sweep.sizes, rng)

    def against(reference: Reference) -> SamplingError:
        experiment = Experiment(model, law, reference.with_pool(rng), sample)
        return sweep.run(experiment, watch_rare=share is not None)

    if share is None:
        result = against(exact_output(model, law, None, rng, grid))
    else:
        foreseen = partial(_foreseen_error, model, law, sweep, rng)
        reference = exact_output(model, law, lambda: share * foreseen(), rng, grid)
        result = against(reference)
        # The error can be far less than foreseen, as with evenly spread tokens. Then the grid is
        # too coarse for it. A sample needs no second try, because the bracket includes its error.
        allowed = share * result.upper.min()
        if not reference.is_sample and reference.error > 2 * allowed:
            result = against(exact_output(model, law, allowed, rng, grid))
    if input_error:
        result = replace(result, input_error=_input_error(law, sample, sweep))
    return result


def _input_error(law: Measure, sample: Sampler | None, sweep: Sweep) -> Array:
    """The bracket of the sample's own distance from the law, shape (sizes, 2), made cheaply.

    It uses the tokens of the first few replicates. What would be costly, or is refused, is NaN.
    """
    on_the_line = law.dim == 1
    sizes = [n for n in sweep.sizes if on_the_line or n <= INPUT_SIZE]
    brackets = {}
    if sizes:
        most = MAX_REPLICATES if on_the_line else INPUT_REPLICATES
        replicates = [min(sweep.replicates[n], most) for n in sizes]
        cheap = Sweep(sizes, replicates, sweep.entropy, law.dim, None, sweep.workers, False)
        cheap.doublings = 0
        identity = Affine(np.eye(law.dim))
        # Rare mass may decide the input's error, although the model hides it from the output's.
        with suppress(RuntimeError):
            found = cheap.run(Experiment(identity, law, Reference.of(law), sample))
            brackets = dict(zip(sizes, zip(found.lower, found.upper, strict=True), strict=True))
    return np.array([brackets.get(n, (np.nan, np.nan)) for n in sweep.sizes])


def _foreseen_error(model: Layer, law: Measure, sweep: Sweep, rng: np.random.Generator) -> float:
    """A low estimate of the error at the largest size, which needs no exact output."""
    largest = max(sweep.sizes)
    size = min(largest, PILOT_SIZE)
    distances = []
    for _ in range(PILOT_PAIRS):
        first = model.push(law.sample(size, rng))
        second = model.push(law.sample(size, rng))
        distances.append(w1(first, second))
    # Two outputs are within 2 e_N of each other, and e_N falls no faster than a mean's error.
    usual = np.mean(distances) / 2 * np.sqrt(size / largest)

    # The pilot misses rare tokens, and they may be all of the error.
    influence = Influence(model, law, rng)
    increase = partial(influence.increase, n=largest, usual_error=usual)
    by_rare = influence.added_by_rare(increase, largest, sweep.replicates[largest], rng)
    return float(max(usual, by_rare / 2))  # halved, because it is rough
