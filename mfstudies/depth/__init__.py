"""Pairs of measures that a deep transformer drives far apart, for the chapter on depth."""

from ._calculus import LineModel, predicted_exponent
from ._families import Family, found_family, random_family
from ._relay import Relay, relay
from ._search import search

__all__ = [
    "Family",
    "LineModel",
    "Relay",
    "found_family",
    "predicted_exponent",
    "random_family",
    "relay",
    "search",
]
