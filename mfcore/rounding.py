"""Print a bound so that the printed number is still a bound."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context


def rounded(bound: float, up: bool) -> str:
    """Four digits that are still a bound. Round-off alone does not move the last one."""
    context = Context(4, ROUND_CEILING if up else ROUND_FLOOR)
    return f"{float(context.create_decimal(f'{bound:.12g}')):.4g}"
