"""The modulus of continuity in one call: how far apart can a model drive two nearby inputs?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import mpmath as mp
import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize, minimize_scalar

import mfcore as mf
from mfcore import validate as check
from mfcore.reference import require_model
from mfcore.rounding import rounded
from mfcore.tails import class_of
from mfcore.validate import Array
from mfstudies import precise
from mfstudies.precise import Atoms

__all__ = ["Modulus", "modulus"]

Pair = tuple[Atoms, Atoms]

ELLS = tuple(np.log(10) * np.arange(4, 41, 4))
#: Beyond MAX_ELL a distance leaves float64. MAX_WORK counts products, of a few microseconds each.
MAX_ELL, MAX_SCALES, MAX_DIGITS, MAX_WORK = 650, 200, 5000, 2e7
#: The search tries the strongest HEADS heads, then TURNS pairs nearby, then SLIDES at each scale.
HEADS, PLACES, TURNS, SLIDES = 4, (0.15, 0.35, 0.6), 120, 12


@dataclass(frozen=True, repr=False)
class Modulus:
    r"""What `modulus` measured. It is a **lower bound** on the worst case over the class.

    Attributes
    ----------
    ells, inputs, lower : (n,) arrays
        At each :math:`\ell`, :math:`\mathsf W_1` between one pair of inputs, and between their
        outputs. Both are exact for that pair. Another pair may be driven further apart.
    pairs : list of (Atoms, Atoms)
        Those pairs.
    guarantee : mfcore.Guarantees
        What is proved on the class that holds them.
    """

    ells: Array
    inputs: Array
    lower: Array
    pairs: list[Pair]
    guarantee: mf.Guarantees

    @property
    def slope(self) -> float:
        """The log-log slope over the smaller half of the input distances.

        It is no exponent of the model. Other pairs may give a flatter line, and logarithmic
        factors can put it a little below the guaranteed exponent.
        """
        if not self._has_slope:
            raise ValueError("a slope needs three input distances, and outputs that differ at each")
        near = np.argsort(self.inputs)[: (len(self.inputs) + 1) // 2]
        return float(np.polyfit(np.log(self.inputs[near]), np.log(self.lower[near]), 1)[0])

    @property
    def _has_slope(self) -> bool:
        return len(set(self.inputs)) == len(self.inputs) > 2 and bool(self.lower.all())

    def table(self) -> Any:
        """A DataFrame, with a row for each pair. The magnification is `lower` over the input."""
        from pandas import DataFrame

        columns = {"ell": self.ells, "input": self.inputs, "lower": self.lower}
        return DataFrame(columns).assign(magnification=self.lower / self.inputs)

    def plot(self, ax: Any = None, **style: Any) -> Any:
        """Draw `lower` in `style`, the diagonal, and the guaranteed slope from the largest pair."""
        from mfcore import figures

        ax, first = ax or figures.subplots()[1], self.inputs.argmax()
        ends, exponent = np.sort(self.inputs)[[0, -1]], self.guarantee.holder_exponent
        style = {"marker": "o", "label": "measured: a lower bound", **style}
        ax.loglog(self.inputs, np.where(self.lower > 0, self.lower, np.nan), **style)
        line = (self.lower[first] or ends[1]) * (ends / ends[1]) ** exponent
        ax.plot(ends, line, **figures.THEORY, label="guaranteed slope, constant unknown")
        ax.plot(ends, ends, **figures.GUIDE, label="no magnification")
        ax.set(xlabel=r"input distance in $\mathsf{W}_1$", ylabel="output distance")
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25))
        return ax

    def __repr__(self) -> str:
        up, down = partial(rounded, up=True), partial(rounded, up=False)
        safe = {"ell": "{:.4g}".format, "input": up, "lower": down, "magnification": down}
        table = self.table().to_string(index=False, formatters=safe)
        slope = f"\nslope of these pairs: {self.slope:.3f}" if self._has_slope else ""
        exponent = np.floor(1000 * self.guarantee.holder_exponent) / 1000
        promise = f"every exponent below {exponent:g}" if exponent else "only exponents below 0.001"
        return (
            f"{table}{slope}\nguaranteed: {promise}, with an unknown constant\n"
            "A lower bound on the worst case over the class with "
            f"alpha = {up(self.guarantee.alpha)} and beta = {up(self.guarantee.beta)}:\n"
            "other pairs may be driven further apart, and those near your law far less."
        )


def modulus(
    model: mf.Layer,
    law: mf.Measure,
    ells: ArrayLike = ELLS,
    *,
    alpha: float = 2.0,
    beta: float | None = None,
    pair: Callable[[float], Pair] | None = None,
) -> Modulus:
    r"""A lower bound on how far `model` can drive apart two inputs of the class of `law`.

    Like the guarantee, the modulus of continuity belongs to the class
    :math:`\mathrm{SG}_{\alpha,\beta}`, and `law` only sets that class. Each pair has a bulk at the
    origin and a rare query, and in one of the two a mass :math:`e^{-\ell}/2` has moved out to a
    key. A local search, which is not random, places query and key to do the most harm.

    Such a key moves the other atoms by less than float64 can hold. So the distances come from
    `precise`, with the digits doubled until they settle, and the layers must be the library's
    own. A model with too many weights for that, about 10,000, is refused at once.

    Parameters
    ----------
    ells : numbers from 1 to 650
        The scales :math:`\ell = \log(1/\varepsilon)`. By default :math:`\varepsilon` runs from
        :math:`10^{-4}` to :math:`10^{-40}`.
    alpha, beta : float
        The class. By default ``beta = subgaussian_beta(law, alpha)``.
    pair : function, optional
        Pairs of your own, in place of the search: ``pair(ell)`` gives two `precise.Atoms` of the
        class, built with ``precise.digits_for(ell)`` digits.

    Examples
    --------
    >>> import mfcore as mf
    >>> found = modulus(mf.Attention(-1, 1, 1), mf.Gaussian(0, 1 / 2))
    >>> round(found.slope, 2), round(found.guarantee.holder_exponent, 2)
    (0.75, 0.75)
    """
    stack = require_model(model, law)
    scales = np.atleast_1d(check.bounded("ells", ells, 1))
    if scales.ndim > 1 or not 0 < len(set(scales)) == len(scales) <= MAX_SCALES:
        raise ValueError(f"ells must be a list of 1 to {MAX_SCALES} distinct numbers")
    if scales.max() > MAX_ELL:
        raise ValueError(f"ells must be at most {MAX_ELL}, got {scales.max():g}")
    alpha, beta = class_of(law, alpha, beta)
    if pair is None:
        _admit(stack, 3, 4 * HEADS * len(PLACES) + TURNS + (SLIDES + 4) * len(scales))
        pairs = _search(stack, beta, scales)
    else:
        pairs = [_checked(pair, ell, stack, alpha, beta, len(scales)) for ell in scales]
    inputs, lower = np.transpose([_settled(stack, each) for each in pairs])
    return Modulus(scales, inputs, lower, pairs, mf.guarantees(stack, alpha, beta))


def _leaves(model: mf.Transformer) -> Iterator[mf.Layer]:
    for layer in model.layers:
        yield from _leaves(layer.branch) if isinstance(layer, mf.Residual) else [layer]


def _admit(model: mf.Transformer, atoms: int, pairs: int) -> None:
    """Refuse, before it starts, work that would take minutes."""
    products = atoms * model.output_dim
    for layer in _leaves(model):
        products += sum(value.size for value in vars(layer).values() if hasattr(value, "size"))
        if isinstance(layer, mf.Attention):
            products += len(layer.A) * atoms * (2 * layer.input_dim + 10)
    if (work := 2 * pairs * atoms * products) > MAX_WORK:
        raise ValueError(
            f"too large: {pairs} pairs of {atoms} atoms through this model need {work:.1e} "
            f"products in arbitrary precision, and the limit is {MAX_WORK:.0e}. Use fewer layers, "
            "dimensions or ells"
        )


def _checked(
    pair: Callable[[float], Pair],
    ell: float,
    model: mf.Transformer,
    alpha: float,
    beta: float,
    scales: int,
) -> Pair:
    """The caller's pair, if it bounds the modulus on this class."""
    name, given = f"pair({ell:.4g})", pair(float(ell))
    if not (isinstance(given, tuple | list) and [type(mu) for mu in given] == [Atoms, Atoms]):
        raise TypeError(f"{name} must give two precise.Atoms, got {given!r}")
    _admit(model, max(len(mu.points) for mu in given), 3 * scales)
    if (least := max(mf.subgaussian_beta(mu.to_cloud(), alpha) for mu in given)) > beta * 1.000001:
        raise ValueError(
            f"{name} is outside the class: it needs beta = {least:.4g} at alpha = {alpha:g}, and "
            f"the class has {beta:.4g}. Pass a larger alpha or beta"
        )
    if precise.w1(*given) < np.sqrt(beta) * mp.mpf(10) ** (12 - min(mu.digits for mu in given)):
        raise ValueError(
            f"the measures of {name} are equal, or differ only in their last digits. Compute them "
            "with mpmath, inside `with mp.workdps(precise.digits_for(ell))`"
        )
    return given[0], given[1]


def _apart(model: mf.Transformer, pair: Pair, digits: int) -> Any:
    return precise.w1(*(precise.push(model, mu.with_digits(digits)) for mu in pair))


def _settled(model: mf.Transformer, pair: Pair) -> tuple[float, float]:
    """The input and output distances, once more digits no longer change them."""
    digits = min(mu.digits for mu in pair)
    distance, rough = float(precise.w1(*pair)), _apart(model, pair, digits)
    while (digits := 2 * digits) <= max(MAX_DIGITS, 2 * pair[0].digits):
        fine = _apart(model, pair, digits)
        # Two zeros may both be rounding. They count once the digits reach below float64.
        if abs(fine - rough) < 1e-10 * fine or (digits > 700 and not float(fine)):
            if distance > 0 and float(fine) < np.inf:
                return distance, float(fine)
            raise ValueError("a distance is outside the range of float64: rescale law or weights")
        rough = fine
    raise RuntimeError(f"the output distance did not settle in {MAX_DIGITS} digits")


def _witness(beta: float, ell: float, query: Array, key: Array) -> Pair:
    """Query and key have half the mass that the class allows. `query` is in the key's units."""
    with mp.workdps(digits := precise.digits_for(ell)):
        points = mp.sqrt(beta * ell) * np.array([query, key / np.linalg.norm(key)])
        masses = [mp.exp(-ell * float(query @ query)) / 2, mp.exp(-ell) / 2]
    return Atoms(points, masses, digits), Atoms(points[:1], masses[:1], digits)


def _starts(model: mf.Transformer) -> Iterator[Array]:
    """Queries and keys along the directions that the strongest heads connect."""
    attention = [layer for layer in _leaves(model) if isinstance(layer, mf.Attention)]
    heads = [A for layer in attention if layer.input_dim == model.input_dim for A in layer.A]
    heads.sort(key=lambda A: -np.linalg.norm(A, 2))
    for left, _, right in map(np.linalg.svd, heads[:HEADS] or [np.eye(model.input_dim)]):
        for place, first, second in product(PLACES, (1, -1), (1, -1)):
            yield np.r_[first * place * left[:, 0], second * right[0]]


def _search(model: mf.Transformer, beta: float, ells: Array) -> list[Pair]:
    """Choose the directions at the smallest scale, and then the query's distance at each."""

    def safety(ell: float, query: Array, key: Array) -> float:
        if query @ query > 1 or not key.any():  # the query may not be rarer than the key
            return 1e9
        pair = _witness(beta, ell, query, key)
        return min(1e9, -float(mp.log(_apart(model, pair, pair[0].digits))))

    def at_smallest(both: Array) -> float:
        return safety(ells.max(), *np.split(both, 2))

    start = min(_starts(model), key=at_smallest)
    simplex = start + 0.15 * np.eye(len(start) + 1, len(start), -1)
    options = {"maxfev": TURNS, "initial_simplex": simplex}
    query, key = np.split(minimize(at_smallest, start, method="Nelder-Mead", options=options).x, 2)
    place = float(np.linalg.norm(query))

    def slid(ell: float, t: float) -> float:
        return safety(ell, t / place * query, key)

    pairs = []
    for ell in ells:
        cost = partial(slid, ell)
        best = minimize_scalar(cost, bounds=(0, 1), options={"maxiter": SLIDES})
        t = best.x if best.fun < cost(place) else place
        pairs.append(_witness(beta, ell, t / place * query, key))
    return pairs
