"""The book's central experiment: how far is a model's output on N tokens from the truth?

`error` is the call, and `result` what it returns. `context` measures the context's share alone.
`sweep` runs the replicates of an `experiment` at each size, and `planting` adds the rare tokens
that they would miss. `marginal` tests a reader's own way of drawing tokens.
"""

from .context import ContextError, context_error
from .error import sampling_error
from .experiment import Experiment
from .result import SamplingError
from .sweep import MAX_SIZE, Sweep

__all__ = [
    "MAX_SIZE",
    "ContextError",
    "Experiment",
    "SamplingError",
    "Sweep",
    "context_error",
    "sampling_error",
]
