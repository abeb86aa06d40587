"""Find the map of a model on a law, accurately enough for every radius that is asked for.

Suppose that at every token the map is off by at most a share of the larger of two lengths: the
token's image, and the smallest radius. Then every radius is off by at most that share. So that is
what the reference is asked to meet, at points along rays.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

import mfcore as mf
from mfcore.reference import exact_output, has_closed_form
from mfcore.validate import Array

from . import _rays
from ._parts import Part
from ._rays import Fan, Map

#: The map is tested on so many rays in space, and at so many points of each ray.
PROBE_RAYS = 128
PROBE_STEPS_IN_SPACE = 7
PROBE_STEPS_ON_THE_LINE = 257

#: The test starts just off the centre, which has no mass, and where LayerNorm magnifies any error.
#: It leaves out this share of the mass that lies within the smallest radius.
INNER_SHARE = 0.01

#: The first guess at the size of the output takes a sample of this size as its context.
PILOT_TOKENS = 256

#: An image's *allowance* is how far a better grid may move it: this share of the tolerance, times
#: the larger of the two lengths above.
ALLOWED_SHARE = 1 / 12

#: The move understates the error, by half or so at a kink. We report this many times the allowance.
SAFETY = 4

#: A map is tested again if it shows that an allowance was too generous by more than this factor.
GENEROSITY = 1.25

#: How often it may be tested. Each round learns the size of the output better.
MAX_ROUNDS = 6

#: A context that is a large sample may use up this share of the tolerance. The rays need the rest.
LARGEST_SHARE = 0.8

#: The allowance for an image that must stay exactly 0.
NO_MOVE = 1e-250

#: A point costs so many times more if the map attends to a grid or a sample.
COST_WITHOUT_CLOSED_FORM = 4

#: What the result says if the caller chose the context.
GIVEN_NOTE = (
    "The context is the given cloud, and not the law itself, whose far keys it may lack. "
    "The envelope is for the law itself"
)


@dataclass(frozen=True)
class FoundMap:
    """The function ``x -> model(context, x)``."""

    map: Map
    doubt: float  #: the share by which it may put a radius wrong
    note: str  #: how it was found


@dataclass(frozen=True)
class Request:
    """A call of `output_tail` on a law that is not a cloud, with its arguments checked."""

    model: mf.Transformer
    law: mf.Measure
    parts: list[Part]  #: of the law
    levels: Array
    tolerance: float
    first_grid: tuple[float, float]  #: its radius and spacing, in standard deviations
    context: mf.Empirical | None  #: a cloud that stands in the law's place as the context

    @property
    def has_closed_form(self) -> bool:
        return self.context is None and has_closed_form(self.model, self.law)

    @property
    def cost_of_map(self) -> int:
        """The work of mapping one point, where a map in closed form counts as 1."""
        return 1 if self.has_closed_form else COST_WITHOUT_CLOSED_FORM


def find_map(request: Request, reach: float, rng: np.random.Generator) -> FoundMap:
    """The map, good out to the length `reach` along the rays."""
    if request.context is not None:
        return FoundMap(partial(request.model, request.context), 0, GIVEN_NOTE)
    if request.has_closed_form:
        reference = exact_output(request.model, request.law, None, rng)
        return FoundMap(reference.map, 0, "The exact map has a closed form")
    return _tested_map(request, _probe_fans(request, reach, rng), rng)


def _probe_fans(request: Request, reach: float, rng: np.random.Generator) -> list[Fan]:
    steps = PROBE_STEPS_ON_THE_LINE if request.law.dim == 1 else PROBE_STEPS_IN_SPACE
    inner_mass = INNER_SHARE * (1 - request.levels.max())
    first_length = request.parts[0].reach(1 - inner_mass)
    lengths = np.linspace(first_length, reach, steps)
    return [_rays.spread(part, PROBE_RAYS, lengths, rng) for part in request.parts]


def _tested_map(request: Request, fans: list[Fan], rng: np.random.Generator) -> FoundMap:
    """Guess the size of the output, test a map to match, and repeat if the guess was too large."""
    model = request.model
    law = request.law
    share = ALLOWED_SHARE * request.tolerance
    probes = _rays.points_of(fans)
    pilot = partial(model, law.sample(PILOT_TOKENS, rng))
    sizes = _sizes(pilot, fans, request.levels, keep_zeros=False)
    for _ in range(MAX_ROUNDS):
        allowances = share * sizes
        reference = exact_output(model, law, allowances, rng, request.first_grid, probes)
        true_sizes = _sizes(reference.map, fans, request.levels, keep_zeros=True)
        if (sizes <= GENEROSITY * true_sizes).all():
            break
        sizes = true_sizes
    else:
        raise RuntimeError(
            "the size of the output keeps changing as its context is refined. Use a larger "
            "tolerance, or leave out the largest levels, whose radii are the smallest"
        )

    worst_ratio = reference.error / allowances.min()  # of a move to its allowance
    doubt = share * max(SAFETY, worst_ratio)
    if doubt > LARGEST_SHARE * request.tolerance:
        raise RuntimeError(
            f"only a sample can stand for the law here, and it leaves a radius in doubt by "
            f"{doubt:.2%}. Use a tolerance of {2 * doubt:.2g} or more"
        )
    return FoundMap(reference.map, doubt, reference.note)


def _sizes(function: Map, fans: list[Fan], levels: Array, keep_zeros: bool) -> Array:
    """For each point of the fans, the length against which a move of its image is measured.

    A radius of 0 is right only if the images at 0 stay there, and `keep_zeros` asks for that.
    """
    profiles = _rays.follow(function, fans)
    norms = np.concatenate([profile.norms.ravel() for profile in profiles])
    radii = _rays.radii(profiles, levels)
    positive = radii[radii > 0]
    smallest = positive.min() if len(positive) > 0 else norms.max()
    sizes = np.maximum(norms, smallest)
    if keep_zeros and radii.min() == 0:
        sizes[norms == 0] = 0
    return np.maximum(sizes, NO_MOVE)
