"""Every numbered statement of the paper, with a check that runs, and the known counterexamples.

The remarks concern arXiv:2610.07717 as we read it, and its authors have not reviewed them. A check
evaluates the two sides of an inequality on chosen instances: it can refute, and cannot prove.
"""

from ._comparison import Comparison
from ._counterexamples import Counterexample, counterexamples
from ._detector import block_detector, detector, detector_error, detector_law
from ._escape import escape_probability
from ._evaluate import Finding, evaluate
from ._own_exponent import OwnExponent, own_exponent
from ._sampling import whitening_transformer
from ._statements import STATEMENTS, Statement

__all__ = [
    "STATEMENTS",
    "Comparison",
    "Counterexample",
    "Finding",
    "OwnExponent",
    "Statement",
    "block_detector",
    "counterexamples",
    "detector",
    "detector_error",
    "detector_law",
    "escape_probability",
    "evaluate",
    "own_exponent",
    "whitening_transformer",
]
