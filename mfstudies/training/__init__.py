"""Train a transformer of the paper's form, eq. 2.5, on pairs of point clouds, and score it.

Only `train` needs the ``jax`` extra. JAX just finds the weights: the result is an ordinary
:class:`mfcore.Transformer`, which is evaluated without it.
"""

from ._evaluate import evaluate
from ._score import Estimate, Score
from ._train import train

__all__ = ["Estimate", "Score", "evaluate", "train"]
