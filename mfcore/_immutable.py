"""Objects whose attributes are set by their constructor, and never after it."""

import inspect
from abc import ABCMeta
from types import MethodType
from typing import Any, ClassVar

import numpy as np

from . import validate as check

#: An object has an attribute of this name only while its constructor runs.
_OPEN = "_under_construction"

#: The entry of a pickled state that lists its read-only arrays.
_READ_ONLY = "_read_only"


class _Sealing(ABCMeta):
    """Lets a constructor set attributes, and then seals the object.

    A frozen dataclass does not serve. Readers subclass layers and laws with a plain ``__init__``
    that assigns to ``self``, which frozen classes forbid. Only a metaclass sees the outermost
    constructor return, whether the reader wrote it, inherited it or had it generated.
    """

    @property
    def __signature__(cls) -> inspect.Signature:
        """The constructor's signature, which `__call__` below would hide."""
        return inspect.signature(MethodType(cls.__init__, cls))  # type: ignore[misc]

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        instance: Any = object.__new__(cls)  # type: ignore[arg-type]
        vars(instance)[_OPEN] = True
        instance.__init__(*args, **kwargs)
        del vars(instance)[_OPEN]
        for name in instance._dimensions:
            if not hasattr(instance, name):
                raise TypeError(f"{cls.__name__} must set self.{name} in its __init__")
            check.count(f"{cls.__name__}.{name}", getattr(instance, name))
        return instance


class ReadOnlyCopies:
    """An array that is read-only in this object is read-only in its copies and pickles too.

    NumPy itself makes a copied array writable.
    """

    def __getstate__(self) -> dict[str, Any]:
        read_only = [
            name
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray) and not value.flags.writeable
        ]
        return vars(self) | {_READ_ONLY: read_only}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name in vars(self).pop(_READ_ONLY, ()):
            check.frozen(state[name])


class Immutable(ReadOnlyCopies, metaclass=_Sealing):
    """Attributes can be assigned in ``__init__`` only."""

    _dimensions: ClassVar[tuple[str, ...]] = ()  # attributes that every subclass must set

    def __setattr__(self, name: str, value: Any) -> None:
        if _OPEN not in vars(self):
            raise AttributeError(f"{type(self).__name__} is immutable; make a new one instead")
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; make a new one instead")
