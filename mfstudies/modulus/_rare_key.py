"""Search for pairs in which a rare query attends to a rarer key, as in `holder_witness`.

Both measures have their bulk at the origin, and a query. Only the first has the key. A query is
given in units of the key's distance from the origin, and a key by its direction alone.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.optimize import minimize_scalar

import mfcore as mf
from mfcore.layers.stacks import leaves
from mfcore.validate import Array
from mfstudies import precise
from mfstudies.precise import Atoms

from . import _work
from ._pairs import WORST_COST, Pair, cost, nelder_mead

#: The search starts from this many heads, the strongest first.
HEADS = 4

#: It starts with the query at these shares of the key's distance.
PLACES = (0.15, 0.35, 0.6)

#: It then tries this many pairs near the best start.
TURNS = 120

#: The first of those differ from the start by this much.
FIRST_STEP = 0.15

#: At each scale it tries this many distances for the query.
SLIDES = 12


def products(model: mf.Transformer, scales: int) -> int:
    """The work of `search`, and of settling the distances of its pairs."""
    starts = HEADS * len(PLACES) * 4  # query and key each have two signs
    per_scale = SLIDES + 4  # the first distance, the comparison with the bulk, and settling
    return _work.products(model, atoms=3, pairs=starts + TURNS + per_scale * scales)


def input_distance(beta: float, ell: float) -> float:
    """W1 between the two measures of a pair: the key's mass times its distance."""
    return float(np.exp(-ell) / 2 * np.sqrt(beta * ell))


def search(model: mf.Transformer, beta: float, ells: Array) -> list[Pair]:
    """Choose the directions at the smallest scale, and then the query's distance at each scale."""
    smallest = _Scale(model, beta, ells.max())  # the largest ell has the smallest distance
    start = min(_starts(model), key=smallest.cost_of_joined)
    best = nelder_mead(smallest.cost_of_joined, start, FIRST_STEP, TURNS)
    query, key = np.split(best, 2)
    return [_Scale(model, beta, ell).slide_query(query, key) for ell in ells]


def _starts(model: mf.Transformer) -> Iterator[Array]:
    """A query and a key, joined in one vector, along the directions that a strong head connects."""
    scores: list[Array] = []
    for layer in leaves(model):
        if isinstance(layer, mf.Attention) and layer.input_dim == model.input_dim:
            scores.extend(layer.A)
    if not scores:
        scores = [np.eye(model.input_dim)]
    scores.sort(key=lambda A: -np.linalg.norm(A, 2))
    for A in scores[:HEADS]:
        left, _, right = np.linalg.svd(A)
        for place, query_sign, key_sign in product(PLACES, (1, -1), (1, -1)):
            query = query_sign * place * left[:, 0]
            key = key_sign * right[0]
            yield np.concatenate([query, key])


class _Scale:
    """The pairs whose key has the mass exp(-ell) / 2."""

    def __init__(self, model: mf.Transformer, beta: float, ell: float) -> None:
        self.model = model
        self.beta = beta
        self.ell = ell
        self.digits = precise.digits_for(ell)
        self.mp = precise.arithmetic(self.digits)

    def pair(self, query: Array, key: Array) -> Pair:
        """At a distance r, query and key each have the mass exp(-r**2 / beta) / 2.

        Together they are then in the class for every alpha. The key is at r**2 = beta * ell.
        """
        key_distance = self.mp.sqrt(self.beta * self.ell)
        query_point = key_distance * query
        key_point = key_distance * (key / np.linalg.norm(key))
        query_mass = self.mp.exp(-self.ell * float(query @ query)) / 2
        key_mass = self.mp.exp(-self.ell) / 2
        with_key = Atoms([query_point, key_point], [query_mass, key_mass], self.digits)
        without_key = Atoms([query_point], [query_mass], self.digits)
        return with_key, without_key

    def cost(self, query: Array, key: Array) -> float:
        if query @ query > 1 or not key.any():  # the query may not be rarer than the key
            return WORST_COST
        return cost(self.model, self.pair(query, key))

    def cost_of_joined(self, joined: Array) -> float:
        query, key = np.split(joined, 2)
        return self.cost(query, key)

    def slide_query(self, query: Array, key: Array) -> Pair:
        """The best pair that has its query on the ray through `query`."""
        direction = query / np.linalg.norm(query)
        cost_at = partial(self._cost_along, direction, key)
        slid = minimize_scalar(cost_at, bounds=(0, 1), options={"maxiter": SLIDES})
        if slid.fun < self.cost(query, key):
            return self.pair(slid.x * direction, key)
        return self.pair(query, key)

    def _cost_along(self, direction: Array, key: Array, place: float) -> float:
        return self.cost(place * direction, key)
