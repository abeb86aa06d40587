"""Training with every default on real data, and its error on days that it has not seen."""

import time
from dataclasses import dataclass

import numpy as np

from .measure import Case, Measurement, with_memory


@dataclass(frozen=True)
class Flights(Case):
    """The morning's delays at an airport predict the evening's. Only training is timed."""

    seed: int

    def measure(self, with_peers: bool) -> Measurement:
        # Imported here, so that the other groups still run against a commit without these.
        from mfstudies import flights
        from mfstudies.training import evaluate, train

        taught, held_out = flights.load().split()
        start = time.process_time()
        model = train(taught.clouds, taught.targets, np.random.default_rng(self.seed))
        seconds = time.process_time() - start

        score = evaluate(model, held_out.clouds, held_out.targets, replicates=1)
        regression = flights.quantile_regression(taught)
        rival = evaluate(regression, held_out.clouds, held_out.targets, replicates=1)
        note = (
            f"error {score.error}; doing nothing {score.errors['doing nothing'].mean():.4g}; "
            f"regression {rival.error.mean:.4g}; gain over it {score.gain(rival)}"
        )
        return Measurement(f"`train` on the flights, seed {self.seed}", seconds, note=note)


@dataclass(frozen=True)
class LargeClouds(Case):
    """The time and the peak memory of training with every default on large clouds."""

    pairs: int
    n: int
    dim: int

    def measure(self, with_peers: bool) -> Measurement:
        from mfstudies.training import train

        rng = np.random.default_rng(0)
        means = rng.normal(size=(self.pairs, 1, self.dim))
        clouds = means + rng.normal(size=(self.pairs, self.n, self.dim))
        targets = 2 * means + rng.normal(size=clouds.shape) / 2
        work = f"`train`, {self.pairs} pairs of {self.n:,} points, d = {self.dim}"
        return with_memory(work, lambda: train(clouds, targets, rng))
