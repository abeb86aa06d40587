"""The packages of the ``hub`` extra, which are imported only when they are needed."""

import importlib
from typing import Any


def require(module: str) -> Any:
    """Import a package of the ``hub`` extra, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{module} is not installed: run pip install '.[hub]' in the project's folder",
            name=module,
        ) from error
