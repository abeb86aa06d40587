"""The rules for a chapter's parameters, shared by the command line and the running notebook."""

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import PurePath
from typing import Any

from bookbuild.errors import ParameterError, unknown_name
from bookbuild.record import Kind

PROFILES = ["full", "quick"]

# Every chapter has these two parameters.
_STANDARD_LIMITS = {"seed": (0, 2**32 - 1), "profile": PROFILES}
STANDARD_NAMES = frozenset(_STANDARD_LIMITS)
_TYPE_NAMES = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}


@dataclass(frozen=True)
class Settings:
    """The value of every parameter in one run, and the names that the reader changed.

    A change is a difference from the chosen profile, so a plain quick run has none.
    """

    values: dict[str, Any]
    changed: list[str]

    @property
    def is_quick(self) -> bool:
        return self.values["profile"] == "quick"

    @property
    def kind(self) -> Kind:
        return "custom" if self.changed else self.values["profile"]

    @property
    def label(self) -> str:
        """What sets this run apart from the published one; empty if nothing does."""
        if not self.changed:
            return "Quick run at small sizes" if self.is_quick else ""
        names = [*self.changed, "profile"] if self.is_quick else self.changed
        changes = [f"{name} = {_without_folders(self.values[name])}" for name in names]
        return "Changed run: " + ", ".join(changes)


@dataclass(frozen=True)
class Schema:
    """A chapter's parameters: their defaults, which fix their types, and their limits.

    ``limits`` and ``quick`` are the arguments of those names that the chapter gives to `Chapter`.
    """

    chapter: str
    defaults: Mapping[str, Any]
    limits: Mapping[str, Any] = field(default_factory=dict)
    quick: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in (*_STANDARD_LIMITS, *self.limits, *self.quick):
            if name not in self.defaults:
                raise ParameterError(f"{self.chapter}: the parameters cell does not set {name!r}")

    def limit(self, name: str) -> Any:
        """A closed range as a tuple, a list of choices, or None."""
        return self.limits.get(name, _STANDARD_LIMITS.get(name))

    def describe(self, name: str) -> str:
        """What the parameter accepts, in words."""
        default = self.defaults[name]
        item = default
        while isinstance(item, list | tuple) and item:
            item = item[0]
        text = _TYPE_NAMES.get(self._type(name, item), "any value")

        limit = self.limit(name)
        if isinstance(limit, tuple):
            low, high = limit
            text += f" from {low} to {high}"
        elif limit is not None:
            text = "one of " + ", ".join(map(repr, limit))
        return f"a list, each item {text}" if isinstance(default, list | tuple) else text

    def convert(self, name: str, value: Any) -> Any:
        """``value`` in the parameter's type. Text, as typed on a command line, is parsed."""
        if name not in self.defaults:
            raise unknown_name(name, self.defaults, self.chapter)
        try:
            return self._convert(name, value, like=self.defaults[name])
        except (ValueError, ArithmeticError):
            raise ParameterError(
                f"{self.chapter}: {name} must be {self.describe(name)}; got {value!r}.\n"
                f"Valid names: {', '.join(self.defaults)}"
            ) from None

    def settle(self, given: Mapping[str, Any]) -> Settings:
        """Check the reader's values, and fill in the rest from the chosen profile."""
        chosen = {name: self.convert(name, value) for name, value in given.items()}
        usual = self._of_profile(chosen.get("profile", self.defaults["profile"]))
        values = usual | chosen
        changed = [name for name in usual if values[name] != usual[name]]
        return Settings(values, changed)

    def _of_profile(self, profile: str) -> dict[str, Any]:
        """The value of every parameter when the reader chooses a profile and nothing else."""
        values = {**self.defaults, "profile": profile}
        if profile == "quick":
            values.update(self.quick)
        return {name: self.convert(name, value) for name, value in values.items()}

    def _type(self, name: str, default: Any) -> type:
        """The default's type, except that an integer with a range of floats stands for a float."""
        limit = self.limit(name)
        has_real_range = isinstance(limit, tuple) and isinstance(limit[0], float)
        if type(default) is int and has_real_range:
            return float
        return type(default)

    def _convert(self, name: str, value: Any, like: Any) -> Any:
        """``value`` in the type of ``like``. A ValueError means that it does not fit."""
        if hasattr(value, "tolist"):  # a NumPy array or scalar, set in a live notebook
            value = value.tolist()
        if isinstance(like, list | tuple):
            items = _as_list(value)
            if like and not items:
                raise ValueError
            converted = [self._convert(name, item, _typical_item(like)) for item in items]
            return type(like)(converted)
        value = _as_scalar(value, self._type(name, like))
        if not _is_within(value, self.limit(name)):
            raise ValueError
        return value


def _without_folders(value: Any) -> Any:
    """A figure that is passed on should not show the folders of the machine that made it."""
    if isinstance(value, str) and PurePath(value).is_absolute():
        return PurePath(value).name
    return value


def _typical_item(default: list[Any] | tuple[Any, ...]) -> Any:
    """An item of the type that the list holds. One such as ``[1, 2.5]`` holds floats."""
    if not default:
        return None
    first = default[0]
    if type(first) is int and any(type(item) is float for item in default):
        return float(first)
    return first


def _is_within(value: Any, limit: Any) -> bool:
    if value is None or limit is None:
        return True
    if isinstance(limit, tuple):
        low, high = limit
        return isinstance(value, int | float) and low <= value <= high
    return value in limit


def _as_list(value: Any) -> list[Any]:
    """Accept ``[3, 5]``, the texts ``"[3, 5]"`` and ``"3,5"``, or a single item."""
    if isinstance(value, str):
        try:
            value = ast.literal_eval(value.strip())
        except (SyntaxError, ValueError):  # words without quotes, as in "ball,gaussian"
            words = value.strip("[]() ").split(",")
            return [word.strip(" '\"") for word in words if word.strip()]
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _as_scalar(value: Any, kind: type) -> Any:
    if kind is bool:
        return _as_bool(value)
    if kind is str:
        return _as_text(value)
    if kind is float:
        return float(_as_number(value))
    if kind is int:
        return _as_integer(value)
    return value


def _as_bool(value: Any) -> bool:
    word = str(value).lower()
    if word not in ("true", "false"):
        raise ValueError
    return word == "true"


def _as_text(value: Any) -> str:
    if not isinstance(value, str | PurePath):
        raise ValueError
    return str(value)


def _as_integer(value: Any) -> int:
    number = _as_number(value)
    if number != int(number):
        raise ValueError
    return int(number)


def _as_number(value: Any) -> Decimal:
    """A number within the range of a float, with all its digits: a float would round a long one."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError
    if not math.isfinite(float(value)):
        raise ValueError
    return Decimal(value)
