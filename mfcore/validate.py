"""Turn user input into checked, read-only float64 arrays, or say what is wrong with it."""

import sys
from decimal import Decimal
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
import psutil
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

#: Weights may miss a sum of 1 by this much, as those stored in single precision do.
WEIGHT_TOLERANCE = 1e-6

#: From here on, float64 does not hold every integer.
EXACT_INTEGERS = 2.0**53

#: A number takes 8 bytes, and a calculation holds about four copies of it.
BYTES_A_NUMBER = 32


def frozen(values: Array) -> Array:
    """Mark an array that we own as read-only."""
    values.flags.writeable = False
    return values


def real(name: str, value: Any, *, positions: bool = False) -> Array:
    """A float64 copy, unless that would lose a mask, a value or the difference between two.

    Distances subtract `positions`, so for those a loss of digits is refused.
    """
    if _has_mask(value):
        raise ValueError(f"{name} has masked entries; remove them, as with array.compressed()")
    try:
        raw = np.asarray(value)
        if raw.dtype.kind not in "biufO" or value is None:
            raise TypeError(f"got {'None' if value is None else raw.dtype}")
        with np.errstate(over="ignore", under="ignore"):
            result = np.array(raw, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    wider_than_float64 = raw.dtype.kind == "O" or raw.dtype.itemsize > 8
    may_hold_integers = raw.dtype.kind in "iu" or isinstance(value, list | tuple)
    if wider_than_float64 or (may_hold_integers and (np.abs(result) >= EXACT_INTEGERS).any()):
        _refuse_rounding(name, np.array(value, dtype=object), result, positions)
    return result


def _has_mask(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(_has_mask(item) for item in value if not isinstance(item, float | int))
    return isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value)


def _refuse_rounding(name: str, given: np.ndarray, result: Array, positions: bool) -> None:
    """Refuse a number that became 0. Among `positions`, refuse any that lost digits."""
    sources: dict[float, Any] = {0.0: 0}  # for each rounded value, the first number that gave it
    for item, rounded in zip(given.ravel(), result.ravel().tolist(), strict=True):
        exact = int(item) if isinstance(item, Integral) else item
        if isinstance(exact, str) or not np.isfinite(rounded):
            continue
        other = sources.setdefault(rounded, exact)
        if other != exact and (positions or rounded == 0):
            raise ValueError(f"{name} holds {exact}, which float64 cannot tell from {other}")
        if not positions or exact == rounded:
            continue
        if isinstance(exact, int):
            raise ValueError(f"{name} holds {exact}, which float64 would round; shift the data")
        # A short decimal, such as Decimal("0.1"), loses no more than the float 0.1 does.
        if not (isinstance(exact, Decimal) and exact == Decimal(repr(rounded))):
            raise ValueError(
                f"{name} holds {exact}, which has more digits than float64. If they do not "
                f"matter, pass np.asarray({name}, dtype=float)"
            )


def array(
    name: str, value: ArrayLike, *, minus_infinity: bool = False, positions: bool = False
) -> Array:
    """A read-only float64 copy with finite entries (or -inf, where that is allowed)."""
    result = real(name, value, positions=positions)
    if np.isfinite(result).all():
        return frozen(result)
    if np.isnan(result).any():
        raise ValueError(f"{name} contains NaN; every entry must be finite")
    forbidden = np.isposinf(result) if minus_infinity else np.isinf(result)
    if forbidden.any():
        raise ValueError(f"{name} contains an infinite value; every entry must be finite")
    return frozen(result)


def bounded(name: str, value: ArrayLike, low: float, *, strict: bool = False) -> Array:
    """An array whose entries are all at least, or strictly above, `low`."""
    result = array(name, value)
    too_low = result <= low if strict else result < low
    if too_low.any():
        relation = "greater than" if strict else "at least"
        raise ValueError(f"{name} must be {relation} {low:g}, got {result.min():g}")
    return result


def number(name: str, value: Any, low: float = -np.inf, *, strict: bool = False) -> float:
    """One finite number that is at least, or strictly above, `low`."""
    result = bounded(name, value, low, strict=strict)
    if result.ndim:
        raise ValueError(f"{name} must be a single number, got shape {result.shape}")
    return float(result)


def positive(name: str, value: Any) -> float:
    """One finite number above zero."""
    return number(name, value, 0, strict=True)


def tail_class(alpha: ArrayLike, beta: ArrayLike) -> tuple[Array, Array]:
    """The parameters of sub-Gaussian classes."""
    return bounded("alpha", alpha, 1), bounded("beta", beta, 0, strict=True)


def plain(value: ArrayLike) -> Any:
    """A result as a float, if it is a single number, and otherwise as an array."""
    result = np.asarray(value, dtype=np.float64)
    return result if result.ndim else float(result)


def count(name: str, value: Any, low: int = 1) -> int:
    """A whole number that is at least `low`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise ValueError(f"{name} must be an integer of at least {low}, got {value!r}")
    return int(value)


def fits(name: str, entries: float) -> None:
    """Refuse work on so many numbers that it, with its copies, could not fit in memory."""
    needed = BYTES_A_NUMBER * entries
    memory = _memory()
    if needed > memory:
        raise ValueError(
            f"too large: {name} would take about {needed // 10**9 + 1:,.0f} GB of memory, "
            f"and this process may use {memory / 1e9:,.1f} GB"
        )


@cache
def _memory() -> int:
    """The machine's memory in bytes, or the process's own limit (``ulimit -v``) if that is less."""
    total = psutil.virtual_memory().total
    if sys.platform != "linux":  # elsewhere the limit is not enforced
        return total
    limit, _ = psutil.Process().rlimit(psutil.RLIMIT_AS)
    return total if limit == psutil.RLIM_INFINITY else min(total, limit)


def shaped(name: str, value: ArrayLike, shape: tuple[int, int]) -> Array:
    """What a subclass returned, if it has the shape that was promised."""
    result = array(name, value)
    is_flat_column = shape[1] == 1 and result.shape == shape[:1]
    if result.shape != shape and not is_flat_column:
        raise ValueError(f"{name} must have shape {shape}, got shape {result.shape}")
    return result.reshape(shape)


def generator(rng: Any) -> np.random.Generator:
    """Randomness comes in as a Generator, never as a seed or through global state."""
    if not isinstance(rng, np.random.Generator):
        raise TypeError(
            "rng must be a numpy.random.Generator, such as np.random.default_rng(0), "
            f"got {type(rng).__name__}"
        )
    return rng


def points(name: str, value: ArrayLike, dim: int | None = None) -> Array:
    """Points as an (n, d) array. A 1-D array is n points on the line."""
    given = array(name, value, positions=True)
    if given.ndim > 2:
        raise ValueError(f"{name} must have shape (n, d), got shape {given.shape}")
    if given.size == 0:
        raise ValueError(f"{name} is empty: at least one point with one coordinate is needed")
    result = given if given.ndim == 2 else given.reshape(-1, 1)
    if dim is not None and result.shape[1] != dim:
        hint = f"; write one point as [{name}]" if given.shape == (dim,) else ""
        raise ValueError(
            f"{name} must have shape (n, {dim}), for dimension {dim}, got shape {given.shape}{hint}"
        )
    return result


def vector(name: str, value: ArrayLike, size: int, *, minus_infinity: bool = False) -> Array:
    """A 1-D array of the given length."""
    result = np.atleast_1d(array(name, value, minus_infinity=minus_infinity))
    if result.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), got shape {result.shape}")
    return result


def matrix(name: str, value: ArrayLike, *, stack: bool = False) -> Array:
    """A matrix, or with `stack` an (H, rows, columns) array. A number is a 1 x 1 matrix."""
    result = array(name, value)
    if result.ndim == 0:
        result = result.reshape(1, 1)
    allowed_axes = (2, 3) if stack else (2,)
    if result.size == 0 or result.ndim not in allowed_axes:
        wanted = "a non-empty matrix" + (", or a stack with one matrix a head" if stack else "")
        raise ValueError(f"{name} must be {wanted}, got shape {result.shape}")
    return result[None] if stack and result.ndim == 2 else result


def weights(name: str, value: ArrayLike, size: int) -> Array:
    """Probabilities, exactly as given."""
    result = vector(name, value, size)
    if (result < 0).any():
        raise ValueError(f"{name} must not be negative, got {result.min():g}")
    if abs(result.sum() - 1) > WEIGHT_TOLERANCE:
        raise ValueError(
            f"{name} must sum to 1 within {WEIGHT_TOLERANCE:g}, got a sum of {result.sum():.9g}"
        )
    return result


def covariance(name: str, value: ArrayLike, dim: int) -> Array:
    """A symmetric positive semidefinite matrix, up to the round-off of its own precision."""
    result = matrix(name, value)
    if result.shape != (dim, dim):
        raise ValueError(
            f"{name} must have shape ({dim}, {dim}) to match the mean, got shape {np.shape(value)}"
        )
    is_single = np.asarray(value).dtype == np.float32
    slack = dim * (1e-6 if is_single else 1e-13)
    # Judge each coordinate in its own unit. One without a variance has only the largest to go by.
    variances = result.diagonal()
    largest = np.abs(result).max() or 1.0
    units = np.sqrt(np.where(variances > 0, variances, largest))
    correlations = result / units / units[:, None]
    if np.abs(correlations - correlations.T).max() > slack:
        raise ValueError(f"{name} must be symmetric positive semidefinite, and is not symmetric")
    lowest = np.linalg.eigvalsh(correlations / 2 + correlations.T / 2)[0]
    if lowest < -slack:
        raise ValueError(
            f"{name} must be positive semidefinite, but with each coordinate in its own unit it "
            f"has eigenvalue {lowest:g}"
        )
    return frozen(result / 2 + result.T / 2)
