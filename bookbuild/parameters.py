"""The rules for a chapter's parameters, shared by the command line and the running notebook."""

import ast
import math
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from bookbuild.errors import ParameterError, unknown_name
from bookbuild.record import Kind

PROFILES = ["full", "quick"]
_STANDARD_LIMITS = {"seed": (0, 2**32 - 1), "profile": PROFILES}
_TYPE_NAMES = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}


def parsed(source: str) -> ast.Module:
    """A cell's code; empty if it is not Python, which running the cell will report."""
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.parse("")


def assignments(source: str) -> dict[str, ast.expr]:
    """The ``name = value`` lines of a cell, in order."""
    found = {}
    for statement in parsed(source).body:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                found[name] = value or ast.Name(name)
    return found


def literals(source: str) -> dict[str, Any]:
    """The values of those lines that can be read without running them."""
    found = {}
    for name, value in assignments(source).items():
        with suppress(ValueError):
            found[name] = ast.literal_eval(value)
    return found


def digest(source: str) -> str:
    """A short mark of a cell's code, apart from the list of marks that one cell carries."""
    code = re.sub(r'cells="[0-9a-f ]*"|[ \t]+$', "", source, flags=re.MULTILINE).strip()
    return f"{zlib.crc32(code.encode()):08x}"


@dataclass(frozen=True)
class Settings:
    """The value of every parameter in one run, and the names that the reader changed."""

    values: dict[str, Any]
    changed: list[str]

    @property
    def kind(self) -> Kind:
        return "custom" if self.changed else self.values["profile"]

    @property
    def label(self) -> str:
        """What sets this run apart from the published one; empty if nothing does."""
        quick = self.values["profile"] == "quick"
        if not self.changed:
            return "Quick run at small sizes" if quick else ""
        names = [*self.changed, "profile"] if quick else self.changed
        return "Changed run: " + ", ".join(
            f"{name} = {_brief(self.values[name])}" for name in names
        )


@dataclass(frozen=True)
class Schema:
    """A chapter's parameters: their defaults, which fix their types, and their limits."""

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
        default, limit = self.defaults[name], self.limit(name)
        item = default
        while isinstance(item, list | tuple) and item:
            item = item[0]
        text = _TYPE_NAMES.get(self._type(name, item), "any value")
        if isinstance(limit, tuple):
            text += f" from {limit[0]} to {limit[1]}"
        elif limit is not None:
            text = "one of " + ", ".join(map(repr, limit))
        return f"a list, each item {text}" if isinstance(default, list | tuple) else text

    def convert(self, name: str, value: Any) -> Any:
        """``value`` in the parameter's type. Text, as typed on a command line, is parsed."""
        if name not in self.defaults:
            raise unknown_name(name, self.defaults, self.chapter)
        try:
            return self._convert(name, value, self.defaults[name])
        except (ValueError, OverflowError):
            raise ParameterError(
                f"{self.chapter}: {name} must be {self.describe(name)}; got {value!r}.\n"
                f"Valid names: {', '.join(self.defaults)}"
            ) from None

    def settle(self, given: Mapping[str, Any]) -> Settings:
        """Check the reader's values, and fill in the rest from the chosen profile."""
        chosen = {name: self.convert(name, value) for name, value in given.items()}
        base = dict(self.defaults)
        base["profile"] = chosen.get("profile", base["profile"])
        if base["profile"] == "quick":
            base.update(self.quick)
        base = {name: self.convert(name, value) for name, value in base.items()}
        changed = [name for name in base if name in chosen and chosen[name] != base[name]]
        return Settings(base | chosen, changed)

    def _type(self, name: str, default: Any) -> type:
        """An integer default stands for a real number if its range has fractional type."""
        limit = self.limit(name)
        if type(default) is int and isinstance(limit, tuple) and isinstance(limit[0], float):
            return float
        return type(default)

    def _convert(self, name: str, value: Any, default: Any) -> Any:
        if hasattr(value, "tolist"):  # a NumPy array or scalar, set in a live notebook
            value = value.tolist()
        if isinstance(default, list | tuple):
            items = _as_list(value)
            if default and not items:
                raise ValueError
            like = default[0] if default else None
            if type(like) is int and any(type(item) is float for item in default):
                like = float(like)
            return type(default)(self._convert(name, item, like) for item in items)
        value = _as_scalar(value, self._type(name, default))
        limit = self.limit(name)
        if value is None or limit is None:
            return value
        if isinstance(limit, tuple):
            if not (isinstance(value, int | float) and limit[0] <= value <= limit[1]):
                raise ValueError
        elif value not in limit:
            raise ValueError
        return value


def _brief(value: Any) -> Any:
    """A figure that is passed on should not show the folders of the machine that made it."""
    return (
        PurePath(value).name if isinstance(value, str) and PurePath(value).is_absolute() else value
    )


def _as_list(value: Any) -> list[Any]:
    """Accept ``[3, 5]``, the texts ``"[3, 5]"`` and ``"3,5"``, or a single item."""
    if isinstance(value, str):
        try:
            value = ast.literal_eval(value.strip())
        except (SyntaxError, ValueError):
            return [item.strip(" '\"") for item in value.strip("[]() ").split(",") if item.strip()]
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _as_scalar(value: Any, kind: type) -> Any:
    if kind is bool:
        if str(value).lower() not in ("true", "false"):
            raise ValueError
        return str(value).lower() == "true"
    if kind is str:
        if not (isinstance(value, str) or hasattr(value, "__fspath__")):
            raise ValueError
        return str(value)
    if kind not in (int, float):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError
    number = float(value)
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise ValueError
    return kind(number)
