"""Few-atom measures in arbitrary precision, with their layers and distances.

A mass of 1e-30 can move an atom by less than the atom's own rounding error in float64, so that
``push`` followed by ``w1`` loses the move. The same operations are done here in mpmath, with as
many digits as the measures hold. They neither read nor change mpmath's global precision.
"""

from ._arithmetic import arithmetic, digits_for
from ._atoms import Atoms
from ._distances import w1, wp
from ._layers import push

__all__ = ["Atoms", "arithmetic", "digits_for", "push", "w1", "wp"]
