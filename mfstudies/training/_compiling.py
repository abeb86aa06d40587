"""How and where JAX runs the training."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import jax

#: These cut the compile time by more than half, at no cost in speed on such small arrays.
COMPILER_OPTIONS = {"xla_backend_optimization_level": 1, "xla_cpu_use_fusion_emitters": False}


@functools.cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` under `jax.jit`."""
    return jax.jit(function, compiler_options=known_options())


@functools.cache
def known_options() -> dict[str, Any]:
    """Those of `COMPILER_OPTIONS` that this version of XLA knows.

    XLA adds and drops options between releases, raises on one that it does not know, and has no
    public list of them. So each is tried on a trivial function.
    """
    known = {}
    for name, value in COMPILER_OPTIONS.items():
        with contextlib.suppress(jax.errors.JaxRuntimeError):
            jax.jit(lambda x: x, compiler_options={name: value}).lower(0.0).compile()
            known[name] = value
    return known


def device() -> Any:
    """The CPU, unless ``JAX_PLATFORMS`` leaves it out in favour of a device that exists.

    An environment with a GPU may set that variable, although our ``jax`` extra has only the CPU.
    """
    for platform in ("cpu", None):  # None is JAX's default
        with contextlib.suppress(RuntimeError, AssertionError):
            return jax.devices(platform)[0]
    jax.config.update("jax_platforms", "cpu")  # JAX could not have run at all as it was set
    return jax.devices("cpu")[0]
