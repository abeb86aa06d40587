"""Run an experiment's replicates at each size."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import validate as check
from ..replicates import replicate
from ..validate import Array
from ..wasserstein import MAX_PAIRS
from .experiment import MAX_REPLICATES, Experiment
from .planting import Lookout, Planting
from .result import SamplingError

#: The most tokens, and the most draws from the target in each half of a replicate.
MAX_SIZE = 2**16
MAX_DRAWS = 2**20

#: A bracket is tight if its upper end is at most this many times its lower one.
TIGHT = 1.15

#: Up to this size, the draws are doubled, at most so many times, until the bracket is tight.
TIGHT_SIZE = 1024
DOUBLINGS = 3

#: One replicate: its size, and its number among those of that size.
Case = tuple[int, int]


class Sweep:
    """The sizes and replicates of an experiment with outputs in dimension `dim`, within limits.

    The other arguments are those of `sampling_error`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        replicates: int | Sequence[int],
        seed: int | Sequence[int],
        dim: int,
        draws: int | None = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.sizes = _counts("sizes", sizes, 1)
        counts = _counts("replicates", replicates, 2)
        if len(set(self.sizes)) < len(self.sizes) or max(self.sizes) > MAX_SIZE:
            raise ValueError(f"sizes must be distinct and at most {MAX_SIZE:,}, got {self.sizes}")
        if len(counts) == 1:
            counts *= len(self.sizes)
        if len(counts) != len(self.sizes) or max(counts) > MAX_REPLICATES:
            raise ValueError(
                f"replicates must be one number or one a size, at most {MAX_REPLICATES:,}"
            )
        self.replicates = dict(zip(self.sizes, counts, strict=True))
        self.draws = _first_draws(self.sizes, dim, draws)
        self.doublings = DOUBLINGS if draws is None else 0
        self.entropy = _counts("seed", seed, 0)
        self.workers = workers
        self.progress = progress

    def run(self, experiment: Experiment, watch_rare: bool = True) -> SamplingError:
        """Trap the experiment's mean distance at each size.

        With `watch_rare`, rare points that matter are planted, or a RuntimeError names them.
        """
        samples, planted = self.estimates(experiment, watch_rare)
        target = experiment.target
        note = target.note
        margin = 0.0
        if target.is_sample:
            margin = target.error
            note += ". The bracket is widened by the larger"
        note += planted_note(planted)

        widened = [samples[n] + [-margin, margin] for n in self.sizes]
        lower, upper = np.transpose([rows.mean(axis=0) for rows in widened])
        sizes = np.array(self.sizes)
        return SamplingError(sizes, lower, upper, widened, note, reference_error=target.error)

    def estimates(
        self, experiment: Experiment, watch_rare: bool = True
    ) -> tuple[dict[int, Array], list[int]]:
        """At each size, a row of estimates for each replicate. Also the sizes that were planted."""
        samples, draws = self._plain(experiment)
        plantings = self._plantings(experiment, samples, draws) if watch_rare else {}
        if plantings:
            estimate = partial(_planted_replicate, plantings, self.entropy)
            samples |= self._replicate(estimate, list(plantings))
        return samples, list(plantings)

    def _plain(self, experiment: Experiment) -> tuple[dict[int, Array], dict[int, int]]:
        """The rows of estimates at each size, and the number of draws that they used."""
        pool = experiment.target.pool
        most_draws = np.inf if pool is None else len(pool) / 2
        draws = dict(self.draws)
        # `estimate` reads `draws` when it runs, so it follows the doublings below.
        estimate = partial(_plain_replicate, experiment, draws, self.entropy)
        samples = self._replicate(estimate, self.sizes)
        for _ in range(self.doublings):
            wide = [
                n
                for n in self.sizes
                if n <= TIGHT_SIZE and 2 * draws[n] <= most_draws and not _is_tight(samples[n])
            ]
            if not wide:
                break
            for n in wide:
                draws[n] *= 2
            samples |= self._replicate(estimate, wide)
        return samples, draws

    def _plantings(
        self, experiment: Experiment, samples: dict[int, Array], draws: dict[int, int]
    ) -> dict[int, Planting]:
        """A planting for each size at which the plain `samples` cannot be trusted."""
        # No size is 0, so no replicate has this stream.
        rng = np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=(0, 0)))
        lookout = Lookout(experiment, max(self.sizes), rng)
        plantings = {}
        for n in self.sizes:
            planting = lookout.planting(n, draws[n], samples[n][:, 1])
            if planting is not None:
                plantings[n] = planting
        return plantings

    def _replicate(
        self, estimate: Callable[[Case, np.random.Generator], Array], sizes: list[int]
    ) -> dict[int, Array]:
        """At each of `sizes`, a row of estimates for each replicate. All run side by side."""
        cases = [(n, number) for n in sizes for number in range(self.replicates[n])]
        rows = replicate(
            estimate, cases, 1, self.entropy, workers=self.workers, progress=self.progress
        )[:, 0]
        size_of_row = np.array([n for n, _ in cases])
        return {n: rows[size_of_row == n] for n in sizes}


def planted_note(sizes: list[int]) -> str:
    """The end of a result's note, for the sizes at which rare points were planted."""
    return f". Rare points matter at N = {sizes}, and were planted there" if sizes else ""


# These two ignore the generator that `replicate` gives, which depends on a case's position. Theirs
# depends only on the case itself, so adding a size changes no other.


def _plain_replicate(
    experiment: Experiment,
    draws: dict[int, int],
    entropy: list[int],
    case: Case,
    _: np.random.Generator,
) -> Array:
    n, number = case
    rng = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(n, number)))
    return experiment.estimate(*experiment.draw(n, draws[n], rng))


def _planted_replicate(
    plantings: dict[int, Planting], entropy: list[int], case: Case, _: np.random.Generator
) -> Array:
    n, number = case
    # A new stream, since the plain replicates had a say in the decision to plant.
    rng = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(n, number, 1)))
    return plantings[n].replicate(number, rng)


def _is_tight(estimates: Array) -> bool:
    lower, upper = estimates.mean(axis=0)
    return bool(upper <= TIGHT * lower)


def _counts(name: str, value: Any, low: int) -> list[int]:
    """One integer, or several, as a list."""
    values = list(value) if np.iterable(value) else [value]
    if not values:
        raise ValueError(f"{name} is empty: give at least one integer")
    return [check.count(name, each, low) for each in values]


def _first_draws(sizes: list[int], dim: int, per_token: int | None) -> dict[int, int]:
    """The draws from the target at each size: so many for each token, or else the default."""
    largest = max(sizes)
    if per_token is None:
        draws = {n: _default_draws(n, dim) for n in sizes}
    else:
        most = MAX_DRAWS if dim == 1 else min(MAX_DRAWS, MAX_PAIRS // largest)
        if check.count("draws", per_token) * largest > most:
            raise ValueError(f"draws times the largest size, {largest:,}, must be at most {most:,}")
        draws = {n: per_token * n for n in sizes}
    check.fits(f"draws in dimension {dim}", 2 * dim * max(draws.values()))
    return draws


def _default_draws(n: int, dim: int) -> int:
    """The bracket is widest in low dimensions, and only on the line are draws nearly free."""
    if dim == 1:
        return min(max(64 * n, 4096), MAX_DRAWS)
    wanted = 16 * n if dim == 2 else 8 * n
    affordable = 2**24 // n  # this many pairs take about a second
    fewest = 2 * n if n <= 8192 else n
    return max(512, fewest, min(wanted, affordable))
