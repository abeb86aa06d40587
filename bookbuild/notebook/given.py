"""The parameters that a notebook was given, read from its variables and the cells that set them."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from bookbuild.cells import assignments, literals
from bookbuild.errors import ParameterError, unknown_name
from bookbuild.notebook.history import cells_run, is_injected, sets_parameters
from bookbuild.parameters import STANDARD_NAMES, Schema, Settings

# A name this like a parameter's, on difflib's scale of 0 to 1, is taken for a misspelling of it.
_MISSPELT = 0.75
_PLAIN_TYPES = (bool, int, float, str, list, tuple)


def settings(schema: Schema, namespace: dict[str, Any]) -> Settings:
    """The parameters as the notebook's variables have them now, checked against the schema."""
    declared, injected = _names_last_set(cells_run(namespace))
    _refuse_misspellings(schema, declared)

    chosen = {}
    for name in [*injected, *schema.defaults]:
        if name not in namespace:
            continue
        value = schema.convert(name, namespace[name])
        # A value that papermill was given is the reader's choice, even if it is the default. So
        # the quick profile does not replace it.
        if name in injected or value != schema.defaults[name]:
            chosen[name] = value
    return schema.settle(chosen)


def first_values(
    chapter: str,
    namespace: dict[str, Any],
    constrained: Collection[str],
    earlier: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """Defaults for a notebook that does not carry the published ones: the first in this kernel.

    Args:
        chapter: The chapter's name, for an error.
        namespace: The notebook's variables.
        constrained: The names that have a limit or a quick value, and so must be parameters.
        earlier: What this function returned the last time in this kernel, if there was one.
    """
    history = cells_run(namespace)
    if not history:
        return _script_values(namespace) | {"profile": "full"} | dict(earlier or {})
    versions = _parameters_cells(history)
    if not versions:
        raise ParameterError(f"{chapter}: first run the cell that sets seed and profile.")
    is_first_call = earlier is None
    written = literals(versions[0] if is_first_call else versions[-1])

    defaults = {}
    for name in assignments(versions[-1]):
        is_required = name in STANDARD_NAMES or name in constrained
        if name in written:
            # A name that turns up only later is the reader's own variable, or a misspelling.
            if is_required or is_first_call:
                defaults[name] = written[name]
        elif is_required:  # it is computed, as in kappa = 2**0.7
            defaults[name] = np.asarray(namespace[name]).tolist()
    defaults["profile"] = "full"
    defaults.update(earlier or {})
    return defaults


def _script_values(namespace: dict[str, Any]) -> dict[str, Any]:
    """A script has no cells. Its parameters are the plain values that it has set so far."""
    public = {name: value for name, value in namespace.items() if not name.startswith("_")}
    return {name: value for name, value in public.items() if isinstance(value, _PLAIN_TYPES)}


def _parameters_cells(history: list[str]) -> list[str]:
    """Each run of the parameters cell. papermill's cell, which follows it, can look like one."""
    return [cell for cell in history if sets_parameters(cell) and not is_injected(cell, history)]


def _names_last_set(history: list[str]) -> tuple[list[str], list[str]]:
    """The names that the parameters cell last set, and those that papermill set after it."""
    declared: list[str] = []
    injected: list[str] = []
    for cell in history:
        if is_injected(cell, history):
            injected = list(assignments(cell))
        elif sets_parameters(cell):
            declared = list(assignments(cell))
            injected = []
    return declared, injected


def _refuse_misspellings(schema: Schema, declared: list[str]) -> None:
    """Allow a reader's own variable, unless it resembles a parameter or has taken one's place."""
    one_is_missing = any(name not in declared for name in schema.defaults)
    for name in declared:
        if name in schema.defaults:
            continue
        similar = difflib.get_close_matches(name.lower(), schema.defaults, cutoff=_MISSPELT)
        if one_is_missing or similar:
            error = unknown_name(name, schema.defaults, schema.chapter)
            raise ParameterError(f"{error}\nIf it is your own variable, put it in a new cell.")
