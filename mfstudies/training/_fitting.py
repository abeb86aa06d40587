"""The training loop: from pairs to batches, and from batches to steps."""

import warnings
from collections.abc import Iterator
from itertools import islice

import jax
import numpy as np
from tqdm import tqdm

from mfcore.layers import Affine, Transformer
from mfcore.replicates import _progress_stream
from mfcore.validate import Array

from ._compiling import device
from ._data import Pair, Points, thin, thin_partners
from ._descent import Batch, Descent
from ._held_out import Judge, split
from ._matching import centres, match
from ._network import Weights, export, initial_weights
from ._settings import Settings
from ._units import Rescaled, Units

#: The held-out pairs judge the model once these shares of the steps are done. They are closer at
#: the start, since few or noisy pairs are soon learnt by heart.
CHECKS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.75, 1.0)


def fit(pairs: list[Pair], settings: Settings, rng: np.random.Generator) -> Transformer:
    """`train`, on checked arguments."""
    # Both contexts are local to this thread, and undo themselves.
    with jax.enable_x64(False), jax.default_device(device()):
        taught, held = split(pairs, settings.held_out, rng)
        run = Run(pairs, taught, settings, rng)
        if held:
            return _best_of(run, [pairs[i] for i in held], rng)
        for _ in run.steps():
            pass
        return run.model(run.descent.weights())


def _best_of(run: "Run", held: list[Pair], rng: np.random.Generator) -> Transformer:
    """Take the run's steps, and return the model that did best on the `held` pairs."""
    settings = run.settings
    judge = Judge(
        held,
        paired=settings.paired and not settings.rematch,
        first=run.model(run.descent.weights()),
        rng=rng,
    )
    identity = Transformer([Affine(np.eye(settings.dims[0]))])
    if settings.dims[0] == settings.dims[-1]:
        judge.consider(identity)

    checks = {int(np.ceil(share * settings.steps)) for share in CHECKS}
    for done in run.steps():
        if done in checks:
            judge.consider(run.model(run.descent.averaged_weights()))
    if judge.best is identity:
        warnings.warn(
            f"no trained model beat doing nothing on the {len(held)} held-out pairs, so the "
            "result is the identity map. More pairs, or larger clouds, may help",
            stacklevel=4,
        )
    return judge.best


class Run:
    """A network that is being trained on the pairs at the places `taught`."""

    def __init__(
        self, pairs: list[Pair], taught: list[int], settings: Settings, rng: np.random.Generator
    ) -> None:
        self.settings = settings
        self._rng = rng
        self._units = Units(settings.dims[-1])
        if settings.rescale:
            self._units = Rescaled(pairs, centred=settings.biases)
        converted = self._units.convert(pairs)
        self._pairs = [converted[i] for i in taught]

        weights, mask = initial_weights(
            settings.dims, settings.width, settings.hidden, settings.heads, settings.biases, rng
        )
        self.descent = Descent(weights, mask, self._units.gains, settings)

    def model(self, weights: Weights) -> Transformer:
        """The model with these weights, in the reader's units."""
        return self._units.restore(export(weights, self.settings.dims, self.settings.biases))

    def steps(self) -> Iterator[int]:
        """Take the steps, and after each yield how many are done."""
        settings = self.settings
        stretches = np.linspace(0, settings.steps, settings.rematch + 2).astype(int)
        rematches = set(stretches[1:-1].tolist())
        places = self._places()
        batch_size = min(settings.batch, len(self._pairs))
        with _progress_stream(settings.progress) as file:
            for step in tqdm(range(settings.steps), file=file, disable=file is None, leave=False):
                if step in rematches:
                    self._pairs = [self._rematched(pair) for pair in self._pairs]
                self._step(step, [self._pairs[i] for i in islice(places, batch_size)])
                yield step + 1

    def _places(self) -> Iterator[int]:
        """Each pair's place once, and then again without end."""
        size = len(self._pairs)
        while True:
            yield from self._rng.permutation(size) if self.settings.shuffle else range(size)

    def _step(self, step: int, chosen: list[Pair]) -> None:
        tokens = self.settings.tokens
        if self.settings.paired:
            chosen = [thin_partners(pair, tokens, self._rng) for pair in chosen]
        else:
            chosen = [Pair(thin(cloud, tokens, self._rng), target) for cloud, target in chosen]
        batch = self._batch(chosen)

        if self.settings.paired:
            aims = [pair.target.points for pair in chosen]
        else:
            aims = []
            for (cloud, target), output in zip(chosen, self.descent.outputs(batch), strict=True):
                moved = cloud.with_points(output[: len(cloud)])
                aims.append(centres(moved, target, self._rng))
        self.descent.step(step, batch, self._padded(aims))

    def _rematched(self, pair: Pair) -> Pair:
        """The pair, with its target's rows in the order that suits the network so far."""
        (output,) = self.descent.outputs(self._batch([pair]))
        reordered = match(output[: len(pair.cloud)], pair.target.points)
        return Pair(pair.cloud, pair.target.with_points(reordered))

    def _batch(self, pairs: list[Pair]) -> Batch:
        masses = np.zeros((len(pairs), self.settings.tokens), np.float32)
        for row, pair in zip(masses, pairs, strict=True):
            row[: len(pair.cloud)] = pair.cloud.weights
        return Batch(self._padded([pair.cloud.points for pair in pairs]), masses)

    def _padded(self, clouds: list[Array]) -> Points:
        """The clouds in one (count, tokens, width) array, so that one compiled step serves all."""
        padded = np.zeros((len(clouds), self.settings.tokens, self.settings.width), np.float32)
        for slot, points in zip(padded, clouds, strict=True):
            rows, columns = points.shape
            slot[:rows, :columns] = points
        return padded
