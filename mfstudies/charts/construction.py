"""Chapter 16's live chart: a prior and the model's output, as the table grows."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from mfcore.figures import BLUE, GREEN, RED

_DIGITS = 4  # more would only make the page larger
_DENSITY_COLOURS = {"prior": "gray", "posterior": "black", "output": BLUE}
_ERROR_COLOURS = {"worst prior": RED, "mean": GREEN}


def live_chart(table: pd.DataFrame, misses: Mapping[str, Sequence[float]], size: int) -> Any:
    """The opening figure, with a control for the table's size and one for the prior.

    `table` is that figure's. `misses` has, for each prior, the output's error at each size in
    turn. The controls start at the first prior and at `size`.
    """
    rows = table.round(_DIGITS)
    densities = rows.query("panel == 'a'")
    errors = rows.query("panel == 'b'")
    sizes = errors["entries"].unique().tolist()
    priors = list(misses)

    all_misses = np.round(list(misses.values()), _DIGITS).tolist()
    miss = f"{all_misses}[indexof({priors}, prior)][indexof({sizes}, n)]"
    readout = f"'W₁ from this output to its posterior: ' + format({miss}, '.3f')"

    chart = _densities_panel(densities) | _errors_panel(errors, sizes)
    return chart.resolve_scale(color="independent").add_params(
        alt.param("n", size, alt.binding_select(options=sizes, name="Table entries")),
        alt.param("prior", priors[0], alt.binding_radio(options=priors, name="Prior")),
        alt.param("readout", expr=readout),
    )


def _densities_panel(rows: pd.DataFrame) -> Any:
    # A curve that does not depend on the table has 0 entries.
    is_chosen = "datum.prior == prior && (datum.entries == n || !datum.entries)"
    chart = alt.Chart(rows, title="(a) One prior", width=1, height=1).transform_filter(is_chosen)
    return chart.mark_line().encode(
        alt.X("x:Q", title="position"),
        alt.Y("y:Q", title="density").scale(domain=[0, rows["y"].max()]),
        _colour(_DENSITY_COLOURS),
    )


def _errors_panel(rows: pd.DataFrame, sizes: list[int]) -> Any:
    errors = alt.Chart(rows).encode(
        alt.X("x:Q", title="table entries").scale(type="log", nice=False).axis(values=sizes),
        alt.Y("y:Q", title="W₁ error").scale(type="log").axis(values=[0.01, 0.03, 0.1, 0.3, 1]),
        _colour(_ERROR_COLOURS),
    )
    chosen = errors.transform_filter("datum.entries == n").mark_circle(size=90, opacity=1)
    return (errors.mark_line() + chosen).properties(title="(b) Held-out priors")


def _colour(colours: dict[str, str]) -> Any:
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color("series:N", title=None, scale=scale)
