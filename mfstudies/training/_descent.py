"""Gradient steps. Clouds and their aims are padded arrays of shape (count, N, width)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import ArrayLike

from mfcore.validate import Array

from ._compiling import compiled
from ._data import Points
from ._network import BIASES, Weights, forward
from ._settings import Settings

#: The fraction of the steps over which the learning rate rises.
WARM_UP = 0.05
#: Added to a squared distance, this gives the distance a gradient at zero.
SMOOTHING = 1e-10
#: The running average of the weights remembers about this share of the steps so far.
MEMORY = 0.1


class Batch(NamedTuple):
    """The clouds of one step."""

    points: Points  # (count, N, width)
    masses: Points  # (count, N), and 0 where a cloud has fewer than N points


class State(NamedTuple):
    """All that a step changes."""

    weights: Weights
    average: Weights
    optimiser: optax.OptState


class Descent:
    """The weights so far, and the steps that change them.

    Parameters
    ----------
    mask
        It is 1 on the entries of `weights` that are trained.
    gains : (k,) array
        The network's outputs are multiplied by these, and then compared with their aims.
    """

    def __init__(self, weights: Weights, mask: Weights, gains: Array, settings: Settings) -> None:
        self._settings = settings
        self._mask = jax.device_put(mask)
        self._gains = np.pad(gains, (0, settings.width - len(gains))).astype(np.float32)
        self._state = compiled(_initial_state)(weights)

    def step(self, index: int, batch: Batch, aims: Points) -> None:
        """Take the step with this number, which moves the batch's outputs towards `aims`."""
        settings = self._settings
        self._state = compiled(_step)(
            self._state,
            self._mask,
            self._gains,
            batch,
            aims,
            index,
            settings.steps,
            settings.learning_rate,
            settings.power,
        )

    def outputs(self, batch: Batch) -> Points:
        """Where the weights so far send each token, as a (count, N, k) array."""
        padded = _finite(compiled(forward)(self._state.weights, *batch)) * self._gains
        return padded[:, :, : self._settings.dims[-1]]

    def weights(self) -> Weights:
        """The weights so far, as NumPy arrays."""
        return jax.tree.map(_finite, self._state.weights)

    def averaged_weights(self) -> Weights:
        """Their running average, which is free of the jitter of single steps."""
        return jax.tree.map(_finite, self._state.average)


def _finite(values: ArrayLike) -> Points:
    array = np.asarray(values)
    if not np.isfinite(array).all():
        raise FloatingPointError("training diverged: lower learning_rate")
    return array


def _step(
    state: State,
    mask: Weights,
    gains: jax.Array,
    batch: Batch,
    aims: jax.Array,
    index: int,
    steps: int,
    learning_rate: float,
    power: float,
) -> State:
    """`Descent.step` as a pure function, which JAX can compile."""
    gradient = _gradient(state.weights, gains, batch, aims, power)
    masked = jax.tree.map(jnp.multiply, gradient, mask)
    update, optimiser = _optimiser().update(masked, state.optimiser, state.weights)
    rate = _rate(learning_rate, done=jnp.asarray((index + 0.5) / steps))
    moved = jax.tree.map(lambda weight, change: weight + rate * change, state.weights, update)
    remembered = 1 + MEMORY * index
    average = optax.incremental_update(moved, state.average, 1 / remembered)
    return State(moved, average, optimiser)


def _rate(peak: float, done: jax.Array) -> jax.Array:
    """The learning rate once this fraction of the steps is done: a linear rise, and a cosine."""
    rise = jnp.minimum(done / WARM_UP, 1)
    return peak * rise * jnp.cos(jnp.pi * done / 2) ** 2


def _gradient(
    weights: Weights, gains: jax.Array, batch: Batch, aims: jax.Array, power: float
) -> Weights:
    """The gradient of the power mean of the errors on a batch of clouds.

    It is taken cloud by cloud. XLA would split a sum over all the tokens of a batch across its
    threads, and the round-off would then depend on their number.
    """

    def power_mean(errors: jax.Array) -> jax.Array:
        return jnp.mean(errors**power) ** (1 / power)

    on_each_cloud = jax.vmap(jax.value_and_grad(_error), in_axes=(None, None, 0, 0, 0))
    errors, gradients = on_each_cloud(weights, gains, batch.points, batch.masses, aims)
    # Scaling the errors leaves this derivative as it is, and keeps a large power within range.
    shares = jax.grad(power_mean)(errors / errors.max())
    return jax.tree.map(lambda stacked: jnp.tensordot(shares, stacked, 1), gradients)


def _error(
    weights: Weights, gains: jax.Array, cloud: jax.Array, masses: jax.Array, aims: jax.Array
) -> jax.Array:
    """The mean distance from the outputs on one (N, width) cloud to their aims."""
    outputs = gains * forward(weights, cloud[None], masses[None])[0]
    squares = jnp.sum((outputs - aims) ** 2, axis=-1)
    return jnp.sum(masses * jnp.sqrt(squares + SMOOTHING))


def _initial_state(weights: Weights) -> State:
    return State(weights, weights, _optimiser().init(weights))


def _optimiser() -> optax.GradientTransformation:
    """Muon on every matrix of the stacks and Adam on the biases, at unit learning rate."""
    last_two_axes = optax.contrib.MuonDimensionNumbers(-2, -1)
    return optax.contrib.muon(
        learning_rate=1.0,
        ns_steps=4,
        consistent_rms=0.2,  # about the size of Adam's updates, so that one rate serves both
        muon_weight_dimension_numbers=lambda weights: {
            name: None if name in BIASES else last_two_axes for name in weights
        },
    )
