"""Train a transformer of the paper's form, eq. 2.5, on pairs of point clouds.

Needs the ``jax`` extra, and is not loaded by ``import mfcore``. JAX only finds the weights: the
result is an ordinary :class:`mfcore.Transformer`, which is evaluated without it.
"""

try:
    import jax  # noqa: F401
    import optax  # noqa: F401
except ImportError as error:
    raise ImportError(
        'mfstudies.training needs JAX and optax: in a clone, run pip install ".[jax]"'
    ) from error

from ._train import train

__all__ = ["train"]
