"""Use a stored model in place of training, where that is the same thing."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from mfcore.layers import Transformer

from ._files import Recipe, read, write

FOLDER = Path(__file__).parent


def fit(
    name: str,
    clouds: Any,
    targets: Any,
    rng: np.random.Generator,
    *,
    retrain: bool = False,
    **options: Any,
) -> Transformer:
    """The stored model `name` if this very call made it, and otherwise a newly trained one.

    The arguments are those of `mfstudies.training.train`. A file's recipe holds the options, the
    generator's state, and sums over the data, so a change in any of them trains afresh, as does
    `retrain`. Give each call its own generator, since only training advances it.

    If the environment variable ``MFSTUDIES_STORE`` names a folder, a newly trained model is
    written there. That is how the package's files are made.
    """
    recipe = Recipe.of(clouds, targets, rng, options)
    path = FOLDER / f"{name}.npz"
    if path.exists() and not retrain:
        stored_recipe, stored_model = read(path)
        if stored_recipe.matches(recipe):
            return stored_model

    from mfstudies.training import train  # only now is JAX needed

    model = train(clouds, targets, rng, **options)
    store = os.environ.get("MFSTUDIES_STORE")
    if store:
        write(Path(store, f"{name}.npz"), recipe, model)
    return model
