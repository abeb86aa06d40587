"""Gradient steps. Clouds and their aims are padded arrays of shape (count, N, width)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import ArrayLike

from ._compiling import compiled
from ._data import Points
from ._network import BIASES, Weights, forward

#: The fraction of the steps over which the learning rate rises.
WARM_UP = 0.05
#: Added to a squared distance, this gives the distance a gradient at zero.
SMOOTHING = 1e-10


class Schedule(NamedTuple):
    """The arguments of `train` that decide its steps."""

    steps: int
    batch: int
    learning_rate: float
    power: float


class Descent:
    """A training run: the weights so far, and the optimiser's state."""

    def __init__(self, weights: Weights, mask: Weights, schedule: Schedule) -> None:
        self.schedule = schedule
        self._mask = mask
        self._weights = weights
        self._state = compiled(_initial_state)(weights)

    def run(self, clouds: Points, aims: Points, start: int, stop: int) -> None:
        """Take the schedule's steps from `start` up to `stop`."""
        self._weights, self._state = compiled(_descend, "batch")(
            self._weights,
            self._state,
            self._mask,
            clouds,
            aims,
            start,
            stop,
            **self.schedule._asdict(),
        )

    def outputs(self, clouds: Points) -> Points:
        """Where the weights so far send each token."""
        return _finite(compiled(forward)(self._weights, clouds))

    def weights(self) -> Weights:
        """The weights so far, as NumPy arrays."""
        return {name: _finite(value) for name, value in self._weights.items()}


def _finite(values: ArrayLike) -> Points:
    array = np.asarray(values)
    if not np.isfinite(array).all():
        raise FloatingPointError(
            "training diverged: lower learning_rate, or rescale clouds and targets to "
            "about unit size"
        )
    return array


def _descend(
    weights: Weights,
    state: optax.OptState,
    mask: Weights,
    clouds: jax.Array,
    aims: jax.Array,
    start: int,
    stop: int,
    steps: int,
    batch: int,
    learning_rate: float,
    power: float,
) -> tuple[Weights, optax.OptState]:
    """`Descent.run` as a pure function, which JAX can compile."""

    def step(
        index: jax.Array, carry: tuple[Weights, optax.OptState]
    ) -> tuple[Weights, optax.OptState]:
        weights, state = carry
        chosen = (index * batch + jnp.arange(batch)) % len(clouds)
        gradient = _gradient(weights, clouds[chosen], aims[chosen], power)
        masked = jax.tree.map(jnp.multiply, gradient, mask)
        update, state = _optimiser().update(masked, state, weights)
        rate = _rate(learning_rate, done=(index + 0.5) / steps)
        moved = jax.tree.map(lambda weight, change: weight + rate * change, weights, update)
        return moved, state

    return jax.lax.fori_loop(start, stop, step, (weights, state))


def _rate(peak: float, done: jax.Array) -> jax.Array:
    """The learning rate once this fraction of the steps is done: a linear rise, and a cosine."""
    rise = jnp.minimum(done / WARM_UP, 1)
    return peak * rise * jnp.cos(jnp.pi * done / 2) ** 2


def _gradient(weights: Weights, clouds: jax.Array, aims: jax.Array, power: float) -> Weights:
    """The gradient of the power mean of the errors on a batch of clouds.

    It is taken cloud by cloud. XLA would split a sum over all the tokens of a batch across its
    threads, and the round-off would then depend on their number.
    """

    def power_mean(errors: jax.Array) -> jax.Array:
        return jnp.mean(errors**power) ** (1 / power)

    on_each_cloud = jax.vmap(jax.value_and_grad(_error), in_axes=(None, 0, 0))
    errors, gradients = on_each_cloud(weights, clouds, aims)
    # Scaling the errors leaves this derivative as it is, and keeps a large power within range.
    shares = jax.grad(power_mean)(errors / errors.max())
    return jax.tree.map(lambda stacked: jnp.tensordot(shares, stacked, 1), gradients)


def _error(weights: Weights, cloud: jax.Array, aims: jax.Array) -> jax.Array:
    """The mean distance from the outputs on one (N, width) cloud to their aims."""
    outputs = forward(weights, cloud[None])[0]
    squares = jnp.sum((outputs - aims) ** 2, axis=-1)
    return jnp.sqrt(squares + SMOOTHING).mean()


def _initial_state(weights: Weights) -> optax.OptState:
    return _optimiser().init(weights)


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
