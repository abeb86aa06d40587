"""Chapter 4's three atoms: the two sketches of who attends to whom, and the live chart.

A sketch takes a table with a row for each of "query", "key" and "bulk" in its column ``series``,
and the columns ``x``, ``mass`` and ``attention``.
"""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mfcore import figures
from mfcore.figures import BLUE, GREEN, ORANGE

_COLOURS = {"query": BLUE, "bulk": GREEN, "key": ORANGE}
_ARCH = np.linspace(0, np.pi, 25)  # the angles along an arc from the query to another atom
_RISE = {"bulk": 0.35, "key": 0.9}  # the height of that arc
_LEAST_SHARE = 0.005  # a smaller share of the query's attention to itself would print as 0%
_OUTPUT_LEVEL = -0.75  # the height at which the query's output is drawn

# The live chart evaluates the three atoms in closed form, in sums of positive terms, which float64
# gets right. Every piece of mass moves right, so W1 is the change in the mean.
_FORMULAS: dict[str, Any] = {
    "ell": "datum.n * LN10",
    "y": "sqrt(datum.ell)",
    "m": "exp(-datum.ell) / 2",  # the key's mass
    "p": "exp(-place * place * datum.ell) / 2",  # the query's mass
    "b": "1 - datum.p - datum.m",  # the bulk's mass
    "boost": "exp(kappa * place * datum.ell)",  # between query and key, in both directions
    "q": "datum.p * exp(-kappa * place * place * datum.ell)",  # the query on itself
    "own": "datum.m * exp(-kappa * datum.ell)",  # the key on itself
    "D0": "1 - datum.p + datum.q",
    "D": "datum.b + datum.q + datum.m * datum.boost",
    "weight": "datum.m * datum.boost / datum.D",
    "start": "-place * (1 + datum.q / datum.D0)",  # from here on, lengths are in units of y
    "shift": "datum.weight + place * datum.q * datum.m * (datum.boost - 1) / datum.D / datum.D0",
    "key_shift": "1 + place * datum.p + (datum.own - place * datum.p * datum.boost)"
    " / (datum.b + datum.own + datum.p * datum.boost)",
    "input": "datum.y * datum.m",
    "output": "datum.y * (datum.p * datum.shift + datum.m * (datum.b + datum.key_shift))",
}
_LABEL = alt.Text("label:N")


def draw_arcs(ax: Axes, atoms: pd.DataFrame, start: float, shift: float) -> None:
    """The atoms on a line, the query's attention as arcs, and its output's move from `start`."""
    atoms = atoms.set_index("series")
    place = atoms["x"]
    share = atoms["attention"]
    for name in atoms.index:
        ax.plot(place[name], 0, "o", color=_COLOURS[name], markersize=10)
        ax.text(place[name], -0.46 if name == "query" else -0.28, name, ha="center")

    middles = (place + place["query"]) / 2
    for name, rise in _RISE.items():
        across = middles[name] - (place[name] - middles[name]) * np.cos(_ARCH)
        width = 0.5 + 5 * share[name]
        ax.plot(across, rise * np.sin(_ARCH), color=BLUE, alpha=0.6, linewidth=width, zorder=1)
    figures.note(ax, _percent(share["bulk"]), (place["bulk"], 0.2))
    to_key = f"{_percent(share['key'])} of its attention"
    figures.note(ax, to_key, (middles["key"], 0.99), ha="center")
    if share["query"] >= _LEAST_SHARE:
        to_itself = f"{share['query']:.0%} to itself"
        figures.note(ax, to_itself, (place["query"], 0.2), (-6, 0), ha="right")

    end = start + shift
    ax.plot([start, end], [_OUTPUT_LEVEL] * 2, "o-", color=BLUE, markevery=[0], mfc="white")
    ax.plot(end, _OUTPUT_LEVEL, ">" if shift >= 0 else "<", color=BLUE, markersize=7)
    figures.note(ax, f"the key moves its output by {shift:.2g}", (0, -1.05), ha="center")

    reach = max(1.3, abs(start) + 0.1, abs(end) + 0.1)
    ax.set(xlim=(-reach, reach), ylim=(-1.2, 1.25), xticks=[-1, 0, 1], yticks=[], gid="decoration")
    ax.set_xlabel("place, in units of the key's distance")
    ax.spines["left"].set_visible(False)


def draw_stems(ax: Axes, atoms: pd.DataFrame) -> None:
    """The atoms' masses as stems on a logarithmic axis, and the query's attention as arrows."""
    atoms = atoms.set_index("series")
    place = atoms["x"]
    mass = atoms["mass"]
    share = atoms["attention"]
    floor = 10 ** (np.floor(np.log10(mass.min())) - 6)  # leaves room for an arrow under the key
    ax.set(yscale="log", ylim=(floor, 10))

    # The bulk's name and its share keep to the side away from the query.
    is_aligned = place["query"] > 0
    on_the_right = "key" if is_aligned else "bulk"
    for index, name in enumerate(["query", "key", "bulk"]):
        style = figures.series(index, markersize=7)
        ax.plot(place[name], mass[name], **style)
        ax.vlines(place[name], floor, mass[name], color=style["color"])
        nudge, side = (0.15, "left") if name == on_the_right else (-0.15, "right")
        ax.text(place[name] + nudge, 3 * floor, name, ha=side, color=style["color"])

    heights = {"key": 2000 * floor, "bulk": mass["query"] / 1000}
    for name, height in heights.items():
        width = 0.8 + 3 * share[name]
        figures.arrow(ax, (place["query"], height), (place[name], height), color=BLUE, lw=width)
    to_key = f"{_percent(share['key'])} of its\nattention"
    figures.note(ax, to_key, (max(place["query"], 0) + 0.2, 3 * heights["key"]), color=BLUE)
    across, side = (-0.2, "right") if is_aligned else (0.2, "left")
    figures.note(ax, _percent(share["bulk"]), (across, heights["bulk"] / 2), color=BLUE, ha=side)


def live_chart(kappa: float, place: float, rarity: int) -> Any:
    """The witness and its distances, with a slider for each argument."""
    strength = alt.binding_range(min=0.25, max=3, step=0.05, name="strength κ")
    position = alt.binding_range(min=0.05, max=0.95, step=0.01, name="query's place t")
    power = alt.binding_range(min=2, max=40, step=1, name="key's rarity n")
    return (_atoms_panel() | _distances_panel()).add_params(
        alt.param("kappa", kappa, strength),
        alt.param("place", place, position),
        alt.param("rarity", rarity, power),
    )


def _percent(share: float) -> str:
    """A share as a percentage or, if it is tiny, with a power of ten."""
    if share >= 0.01 or share == 0:
        return f"{share:.0%}"
    power = int(np.floor(np.log10(share)))
    return rf"${share / 10**power:.1f}\times10^{{{power}}}$"


def _at(across: str, up: str, rows: dict[str, Any] | None = None, **more: Any) -> Any:
    """Marks in the first panel, one for each row, with the formulas at the sliders' values."""
    x = alt.X("across:Q", title="place, in units of the key's distance")
    x = x.scale(domain=[-1.6, 1.6], nice=False).axis(values=[-1, 0, 1], grid=False)
    y = alt.Y("up:Q", axis=None).scale(domain=[-1.2, 1.25], nice=False)
    chart = alt.Chart(pd.DataFrame(rows or {"row": [0]})).encode(x, y)
    return chart.transform_calculate(n="rarity", **_FORMULAS, across=across, up=up, **more)


def _atoms_panel() -> Any:
    marks = [*_attention_marks(), *_atom_marks(), *_output_marks()]
    return alt.layer(*marks, title="(a) Who attends to whom")


def _attention_marks() -> list[Any]:
    # The bulk is at 0 and the key at 1.
    targets: dict[str, Any] = {"to": [0, 1], "rise": list(_RISE.values())}
    points = {name: np.repeat(values, len(_ARCH)) for name, values in targets.items()}
    points["angle"] = np.tile(_ARCH, 2)
    share = "datum.to ? datum.weight : datum.b / datum.D"

    across = "(datum.to - place) / 2 - (datum.to + place) / 2 * cos(datum.angle)"
    arcs = _at(across, "datum.rise * sin(datum.angle)", points, width=f"0.5 + 7 * ({share})")
    arcs = arcs.mark_line(color=BLUE, opacity=0.6)
    arcs = arcs.encode(alt.StrokeWidth("width:Q", scale=None), detail="to:N")

    percent = "format(datum.w, datum.w < 0.01 ? '.1e' : '.0%')"
    shares = _at(
        "datum.to ? (1 - place) / 2 : 0.25",
        "datum.to ? datum.rise : 0.15",
        targets,
        w=share,
        label=f"{percent} + (datum.to ? ' of its attention' : '')",
    )
    own_share = _at("-place", "0.15", label="format(datum.q / datum.D, '.0%') + ' to itself'")
    own_share = own_share.transform_filter(f"datum.q / datum.D >= {_LEAST_SHARE}")
    return [
        arcs,
        shares.mark_text(dy=-12).encode(_LABEL),
        own_share.mark_text(align="right", dx=-8, dy=-12).encode(_LABEL),
    ]


def _atom_marks() -> list[Any]:
    atoms = {"atom": list(_COLOURS)}
    place = "datum.atom == 'query' ? -place : datum.atom == 'key' ? 1 : 0"
    colour = alt.Color("atom:N", legend=None)
    colour = colour.scale(domain=list(_COLOURS), range=list(_COLOURS.values()))
    mass = "', mass ' + format(datum.atom == 'key' ? datum.m : datum.p, '.0e')"
    name = f"datum.atom + (datum.atom == 'bulk' ? '' : {mass})"
    names = _at(place, "datum.atom == 'query' ? -0.42 : -0.22", atoms, label=name)
    return [
        _at(place, "0", atoms).mark_circle(size=200, opacity=1).encode(colour),
        names.mark_text().encode(_LABEL),
    ]


def _output_marks() -> list[Any]:
    level = str(_OUTPUT_LEVEL)
    end = "datum.start + datum.shift"
    dot = {"color": BLUE, "size": 110, "opacity": 1}
    words = "'the key moves the query’s output by ' + format(datum.shift, '.2g')"
    return [
        _at("datum.start", level, end=end).mark_rule(color=BLUE, strokeWidth=2).encode(x2="end:Q"),
        _at("datum.start", level).mark_point(**dot),
        _at(end, level).mark_point(**dot, shape="triangle-right", filled=True),
        _at("0", "-1", label=words).mark_text().encode(_LABEL),
    ]


def _distances_panel() -> Any:
    scale = alt.Scale(type="log", domain=[1e-40, 10], nice=False)
    axis = alt.Axis(values=[1e-40, 1e-20, 1], format="~g", grid=False)
    curve = (
        alt.Chart(pd.DataFrame({"n": np.arange(1, 41)}))
        .transform_calculate(**_FORMULAS)
        .transform_window(input0="lag(input)", output0="lag(output)", sort=[{"field": "n"}])
        .transform_calculate(
            slope="log(datum.output / datum.output0) / log(datum.input / datum.input0)",
            label="'slope ' + format(datum.slope, '.2f') + ', magnified × ' "
            "+ format(datum.output / datum.input, '.2~g')",
        )
        .encode(
            alt.X("input:Q", scale=scale, axis=axis, title="input distance"),
            alt.Y("output:Q", scale=scale, axis=axis, title="output distance"),
        )
    )
    diagonal = curve.transform_calculate(output="datum.input")
    chosen = curve.transform_filter("datum.n == rarity")
    corner = chosen.transform_calculate(input="10", output="1e-37")
    return alt.layer(
        diagonal.mark_line(color="gray", strokeDash=[2, 3]),
        curve.mark_line(color=BLUE),
        chosen.mark_circle(color=BLUE, size=120, opacity=1),
        corner.mark_text(align="right").encode(_LABEL),
        title="(b) Output against input",
    )
