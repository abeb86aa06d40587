"""The tail of a model's output in one call, far beyond the reach of a sample."""

# A *level* is a mass, and its *radius* is the least one with only that mass beyond it. A radius's
# *doubt* is the share of it by which it may be wrong. From the top down:
#   _measure     checks the arguments, and adds the proved envelope
#   _levels      tries rays for all the levels, and falls back on _draws
#   _refinement  improves the rays until _doubt is within the tolerance
#   _context     finds the map that the rays follow
#   _rays        turns a map's values along rays into radii, by _bisection
#   _parts       says where a law's rays start, and how its mass lies along them
# Apart from these, _line goes the other way, from a radius to its mass, for a given map.

from ._line import mass_beyond
from ._measure import output_tail
from ._result import OutputTail

__all__ = ["OutputTail", "mass_beyond", "output_tail"]
