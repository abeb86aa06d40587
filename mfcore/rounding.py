"""Print a bound so that the printed number is still a bound."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

#: The share by which a bound that comes from a long calculation in float64 may be off.
ROUND_OFF = 1e-12

#: The share by which a logarithm may be off. It comes from a few operations only.
LOG_ROUND_OFF = 2e-15

#: Beyond this natural logarithm, a number is at the edge of float64's range.
LARGEST_LOG = 700

#: Enough digits to tell exp(x) from 1, for every float x but 0.
EXACT_DIGITS = 400


def rounded(bound: float | Decimal, up: bool, digits: int = 4, round_off: float = ROUND_OFF) -> str:
    """`bound` to `digits` significant digits, rounded up or down so that it is still a bound.

    An error of the share `round_off` does not move the last digit, so 0.1 + 0.2 rounds up to 0.3.
    """
    if not math.isfinite(bound):
        return f"{bound:g}"
    exact = Context(EXACT_DIGITS)
    number = bound if isinstance(bound, Decimal) else Decimal(float(bound))
    slack = exact.multiply(number.copy_abs(), Decimal(round_off))
    if up:
        shown = Context(digits, ROUND_CEILING).subtract(number, slack)
    else:
        shown = Context(digits, ROUND_FLOOR).add(number, slack)
    return f"{float(shown):.{digits}g}"


def rounded_exp(log: float, up: bool, digits: int = 3) -> str:
    """Like `rounded`, for the number with this natural logarithm, however large or small."""
    if math.isinf(log):
        return rounded(math.exp(log), up)
    if abs(log) >= LARGEST_LOG:
        return f"10^({rounded(log / math.log(10), up)})"
    round_off = LOG_ROUND_OFF * abs(log)
    if up:
        # A logarithm near 0 may be a difference of larger ones, and carry their round-off.
        # Rounding down gets no such allowance, which would print an exponent just below 1 as 1.
        round_off += LOG_ROUND_OFF
    return rounded(Decimal(log).exp(Context(EXACT_DIGITS)), up, digits, round_off)
