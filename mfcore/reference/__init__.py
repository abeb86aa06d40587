"""The output of a model on a law itself, against which its output on a sample is measured.

`exact` finds it: in closed form, on a grid (`grids`, `grid_search`, `scouts`) or from a large
sample (`sampled_keys`). `image` measures distances to it. `rare` finds the points that draws would
miss although they matter, with the help of `survey`, `influence` and `climbing`.
"""

from .carry import has_closed_form, require_model
from .exact import exact_output
from .image import FarOutputs, Reference
from .quadrature import quadrature_map

__all__ = [
    "FarOutputs",
    "Reference",
    "exact_output",
    "has_closed_form",
    "quadrature_map",
    "require_model",
]
