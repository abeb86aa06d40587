"""Keep import paths working that now live elsewhere, as other names for the same modules."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "bounds": "mfstudies.bounds",
    "ledger": "mfstudies.ledger",
    "precise": "mfstudies.precise",
    "pretrained": "mfstudies.pretrained",
    "theory": "mfstudies.theory",
    "training": "mfstudies.training",
    "transport": "mfcore._transport",
    "witnesses": "mfstudies.witnesses",
}
_LAWS = {"ExpPower": "laws", "Extremal": "laws"}
#: For each module, its names that live in `mfstudies`, and in which module there.
NAMES = {
    "mfcore": _LAWS | {"Guarantees": "bounds", "guarantees": "bounds"},
    "mfcore.laws": _LAWS,
    "mfcore.tails": {"law_beta": "_law_tails"},
}


def hook(module: str) -> Callable[[str], Any]:
    """The ``__getattr__`` of a module in `NAMES`."""

    def find(name: str) -> Any:
        if name not in NAMES[module]:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(import_module(f"mfstudies.{NAMES[module][name]}"), name)

    return find


class _Forward(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, part, *rest = [*name.split("."), ""]
        if package != "mfcore" or part not in MOVED:
            return None
        return ModuleSpec(name, self, origin=".".join([MOVED[part], *rest[:-1]]))

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ and module.__spec__.origin
        sys.modules[module.__name__] = import_module(module.__spec__.origin)


sys.meta_path.insert(0, _Forward())
