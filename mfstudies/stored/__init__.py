"""The book's trained models, each kept in a small file with the recipe that made it.

Training amplifies round-off, so each kind of processor finds other weights. Evaluating stored ones
gives the same numbers everywhere, and needs no JAX.
"""

from ._files import Stored
from ._fit import fit

__all__ = ["Stored", "fit"]
