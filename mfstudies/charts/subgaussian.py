"""Chapter 3's live chart: a tail through the layers, beside its envelope.

Its table has the columns ``curve`` ("tail" or "envelope"), ``power``, ``strength``, ``depth``,
``radius`` and ``digits``. The mass beyond a radius is ``10 ** -digits``.
"""

from collections.abc import Callable
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from mfcore.figures import BLUE, RED

#: For a tail power below 2, its values after 0, 1, 2, ... layers, until one is below 1.
Exponents = Callable[[float], list[float]]

_SETTING = ["curve", "power", "strength", "depth"]  # the columns that name one line
_WIDEST_RADIUS = 1e6
_FEWEST_DIGITS = 0.5
_MOST_DIGITS = 1e4
_TICKS = {1: "10⁻¹", 10: "10⁻¹⁰", 100: "10⁻¹⁰⁰", 1000: "10⁻¹⁰⁰⁰", 10000: "10⁻¹⁰⁰⁰⁰"}


def live_chart(
    table: pd.DataFrame, exponents: Exponents, depth: int, strength: float, power: float
) -> Any:
    """The curves of one setting, with a menu for each of the last three arguments."""
    depths = sorted(table["depth"].unique().tolist())
    strengths = sorted(table["strength"].unique().tolist())
    powers = sorted(table.query("curve == 'tail'")["power"].unique().tolist())

    curves = dict(list(table.groupby(_SETTING)))
    verdicts = [
        [[_verdict(curves, exponents, p, A, n) for n in depths] for A in strengths] for p in powers
    ]
    chosen = f"[indexof({powers}, power)][indexof({strengths}, strength)][depth]"
    return _lines(table).add_params(
        alt.param("depth", depth, alt.binding_select(options=depths, name="Layers")),
        alt.param("strength", strength, alt.binding_select(options=strengths, name="Strength A")),
        alt.param("power", power, alt.binding_select(options=powers, name="Tail power p")),
        alt.param("readout", expr=f"{verdicts}{chosen}"),
    )


def _verdict(
    curves: dict[Any, pd.DataFrame], exponents: Exponents, power: float, strength: float, depth: int
) -> str:
    """The sentence that goes with one setting of the menus."""
    if power >= 2:
        return "Your input is sub-Gaussian, and stays under the envelope."
    falling = exponents(power)
    if depth >= len(falling):
        return f"Layer {len(falling)} has no output: its softmax is infinite."

    change = f"has fallen from {power} to {falling[depth]:.2f}" if depth else "is below 2"
    tail = curves.get(("tail", power, strength, depth))  # None if all of it is too far out
    envelope = curves["envelope", 2, strength, depth]
    if tail is not None and _crosses_in_view(tail, envelope):
        return f"The tail power {change}: no Gaussian envelope holds it."
    return f"The tail power {change}, so it crosses the envelope, but off the chart."


def _crosses_in_view(tail: pd.DataFrame, envelope: pd.DataFrame) -> bool:
    """Whether the tail passes beyond the envelope within the chart's axes."""
    heights = np.log(np.geomspace(_FEWEST_DIGITS, _MOST_DIGITS, 200))

    def log_radii(curve: pd.DataFrame) -> Any:
        return np.interp(heights, np.log(curve["digits"]), np.log(curve["radius"]))

    allowed = log_radii(envelope)
    is_in_view = allowed < np.log(_WIDEST_RADIUS)
    return bool((is_in_view & (log_radii(tail) > allowed)).any())


def _records(table: pd.DataFrame) -> list[Any]:
    """One record for each line, with its points as two lists. That keeps the page small."""
    packed = table.groupby(_SETTING)[["radius", "digits"]].agg(_four_digits).reset_index()
    looks = {
        "Gaussian input": packed.query("curve == 'tail' and power == 2"),
        "your input": packed.query("curve == 'tail'"),
        "envelope": packed.query("curve == 'envelope'"),
    }
    return pd.concat(looks, names=["look"]).reset_index("look").to_dict("records")


def _four_digits(values: pd.Series) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def _lines(table: pd.DataFrame) -> Any:
    """The lines that the menus choose. Those of earlier layers are faint."""
    x = alt.X("radius:Q", title="radius r").scale(type="log", domain=[1, _WIDEST_RADIUS])
    x = x.axis(values=[1, 1e2, 1e4, 1e6], format=",")
    y = alt.Y("digits:Q", title="mass beyond r")
    y = y.scale(type="log", domain=[_MOST_DIGITS, _FEWEST_DIGITS], nice=False)
    labels = f"{list(_TICKS.values())}[round(log(datum.value) / LN10)]"
    y = y.axis(values=list(_TICKS), labelExpr=labels)

    looks = ["Gaussian input", "your input", "envelope"]
    colour = alt.Color("look:N", title=None).scale(domain=looks, range=[BLUE, RED, "black"])
    dash = alt.StrokeDash("look:N", title=None).scale(domain=looks, range=[[1, 0], [1, 0], [6, 3]])
    opacity = alt.when("datum.depth == depth").then(alt.value(1)).otherwise(alt.value(0.22))
    return (
        alt.Chart(alt.Data(values=_records(table)))
        .transform_filter("datum.strength == strength")
        .transform_filter("datum.look != 'your input' || datum.power == power")
        .transform_filter("datum.look == 'envelope' ? datum.depth == depth : datum.depth <= depth")
        .transform_flatten(["radius", "digits"])
        .mark_line(clip=True, strokeWidth=2.5)
        .encode(x, y, colour, dash, detail="depth:O", opacity=opacity)
    )
