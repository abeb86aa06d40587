"""The two files of a stored model: NAME.npz, from `mfcore.save`, and its recipe in NAME.json."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mfcore import load, save
from mfcore import validate as check
from mfcore.layers import Transformer
from mfcore.validate import Array

#: Sums over the data that differ by less than this differ by round-off.
ROUND_OFF = 1e-9


class Stored(Transformer):
    """A transformer that was read from the package, and not trained in this run."""


class Recipe(NamedTuple):
    """What decides the result of a call of `train`."""

    settings: str  # the options and the generator's state, as JSON
    sums: Array  # a row for the clouds, and one for the targets

    @classmethod
    def of(
        cls, clouds: Any, targets: Any, rng: np.random.Generator, options: dict[str, Any]
    ) -> "Recipe":
        """The recipe of the call with these arguments."""
        settings = {"options": options, "rng": check.generator(rng).bit_generator.state}
        text = json.dumps(
            settings, sort_keys=True, default=lambda numpy_value: numpy_value.tolist()
        )
        return cls(text, np.array([_sums("clouds", clouds), _sums("targets", targets)]))

    def matches(self, other: "Recipe") -> bool:
        """Whether the two are the same, but for round-off in the data."""
        same_data = np.allclose(self.sums, other.sums, rtol=0, atol=ROUND_OFF)
        return same_data and self.settings == other.settings


def _sums(name: str, clouds: Any) -> list[float]:
    """Numbers that change with any point or its place. Unlike a digest, they survive round-off."""
    parts = [np.ravel(cloud) for cloud in clouds] if np.iterable(clouds) else []
    if not parts:
        raise ValueError(f"{name} must be a non-empty list of clouds")
    values = check.array(name, np.concatenate(parts))
    frequencies = [1, 2, 3]
    waves = np.cos(np.outer(frequencies, np.arange(values.size)))
    weighted_sums = waves @ values / np.sqrt(values.size)
    return [len(parts), values.size, *weighted_sums]


def write(path: Path, recipe: Recipe, model: Transformer) -> None:
    """Store a trained model at `path`, and its recipe beside it."""
    save(model, path)
    fields = {"settings": json.loads(recipe.settings), "sums": recipe.sums.tolist()}
    path.with_suffix(".json").write_text(json.dumps(fields, sort_keys=True) + "\n", "utf-8")


def read(path: Path) -> tuple[Recipe, Stored]:
    """What `write` stored."""
    fields = json.loads(path.with_suffix(".json").read_text("utf-8"))
    recipe = Recipe(json.dumps(fields["settings"], sort_keys=True), np.array(fields["sums"]))
    return recipe, Stored(load(path).layers)
