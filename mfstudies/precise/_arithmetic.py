"""Arithmetic with many digits that does not depend on mpmath's global precision.

Every mpmath number belongs to a context, and an operator rounds to the precision of its left
operand's context. So this package converts numbers to a private context before it computes with
them. What it stores and returns are ordinary ``mpmath.mpf`` numbers, with all their digits.
"""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import mpmath

from mfcore import validate as check

#: mpmath has no type annotations. These names say what is meant.
Number = Any
Arithmetic = Any
Vector = Sequence[Number]

#: As many as float64 has.
MIN_DIGITS = 15

#: The digits that `digits_for` leaves for the small difference itself.
SPARE_DIGITS = 30

#: log(10), rounded down so that the count of digits errs upwards.
NATS_PER_DIGIT = 2.3


def digits_for(ell: float) -> int:
    r"""Enough decimal digits to keep 30 of a difference of relative size :math:`e^{-\ell}`."""
    return SPARE_DIGITS + int(check.number("ell", ell, 0) / NATS_PER_DIGIT)


def arithmetic(digits: int) -> Arithmetic:
    """A new mpmath context that works to `digits` decimal digits.

    It has the functions of the mpmath module, such as ``exp``, ``sqrt`` and ``mpf``. Unlike
    ``mpmath.workdps``, it changes nothing for other code or other threads.

    Examples
    --------
    >>> mp = arithmetic(60)
    >>> float((1 + mp.exp(-100)) - 1)  # doctest: +ELLIPSIS
    3.72007597...e-44
    """
    context = mpmath.MPContext()
    context.dps = check.count("digits", digits, MIN_DIGITS)
    return context


def private_arithmetic(digits: int) -> Arithmetic:
    """`arithmetic`, reused, since a context takes milliseconds to make. Never hand it out."""
    return _arithmetic_of_thread(threading.get_ident(), check.count("digits", digits, MIN_DIGITS))


@lru_cache(maxsize=128)
def _arithmetic_of_thread(thread: int, digits: int) -> Arithmetic:
    # Threads cannot share a context: some of mpmath's functions raise its precision while they run.
    return arithmetic(digits)


def to_ordinary(number: Number) -> Number:
    """The same number as an ``mpmath.mpf``, with no rounding."""
    return mpmath.mpmathify(number)
