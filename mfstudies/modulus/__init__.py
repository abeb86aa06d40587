"""The modulus of continuity in one call: how far apart can a model drive two nearby inputs?"""

from ._measure import modulus
from ._result import Modulus

__all__ = ["Modulus", "modulus"]
