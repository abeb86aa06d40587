"""The reader's laws and operator, checked."""

from collections.abc import Callable, Iterable
from itertools import islice

from mfcore.measures import Measure, require_measure

Operator = Callable[[Measure], Measure]

#: A cloud is kept in memory for every law, and another for its answer.
MAX_LAWS = 8192


def require_laws(laws: Iterable[Measure]) -> list[Measure]:
    """`laws` as a list of measures of one dimension."""
    if not isinstance(laws, Iterable):
        raise TypeError(f"laws must be a list of measures, got {type(laws).__name__}")
    listed = list(islice(laws, MAX_LAWS + 1))  # an iterator may never end
    if not 0 < len(listed) <= MAX_LAWS:
        found = "more" if listed else "none"
        raise ValueError(f"laws must hold between 1 and {MAX_LAWS:,} measures, and holds {found}")
    return _of_one_dimension("laws[{}]", listed)


def answers_to(laws: list[Measure], operator: Operator) -> list[Measure]:
    """The operator's value on each law, if these are measures of one dimension."""
    if not callable(operator):
        raise TypeError(f"operator must be a function of a law, got {type(operator).__name__}")
    return _of_one_dimension("operator(laws[{}])", map(operator, laws))


def _of_one_dimension(name: str, values: Iterable[object]) -> list[Measure]:
    """`values` as a list of measures. In an error, ``name.format(i)`` stands for value i."""
    measures: list[Measure] = []
    for i, value in enumerate(values):
        measures.append(require_measure(name.format(i), value))
        if measures[i].dim != measures[0].dim:
            raise ValueError(
                f"{name.format(i)} has dimension {measures[i].dim}, but {name.format(0)} has "
                f"dimension {measures[0].dim}: they must all agree"
            )
    return measures
