"""Live figures: an Altair chart as the markup that a page or a notebook shows.

``static/live.js`` does the rest in the browser, with the Vega libraries from vl-convert.
"""

import base64
import html
import json
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bookbuild.errors import FigureError
from bookbuild.files import write_atomically

if TYPE_CHECKING:
    from altair import TopLevelMixin

STATIC = Path(__file__).parent / "static"
PAGE_BUDGET = 1_050_000  # bytes of charts on a page: with the libraries, under 2 MB
DIGITS = 8  # significant digits of a chart's numbers

_NOTICE = (
    "/* Vega, Vega-Lite and Vega-Embed, with their dependencies, as vl-convert bundles them.\n"
    "   Copyright University of Washington Interactive Data Lab and contributors; BSD-3-Clause. */"
)
_LIBRARY_END = "\n})();\n"
_CONTROLS = ("range", "radio", "select")  # the kinds of input that live.js can draw


def specification(chart: "TopLevelMixin", what: str, stamp: str = "") -> str:
    """The chart as compact Vega-Lite JSON, with its data inside it and any stamp to show."""
    import altair

    with altair.data_transformers.enable("default", max_rows=None), altair.theme.enable("none"):
        spec = chart.to_dict()
    if stamp:
        spec.setdefault("usermeta", {})["stamp"] = stamp
    controls = [param for param in spec.get("params", []) if "bind" in param]
    if not controls:
        raise FigureError(f"{what}: a live chart needs a parameter that is bound to a control")
    for param in controls:
        _check_control(param, what)
    return json.dumps(_rounded(spec), separators=(",", ":"), allow_nan=False)


def markup(spec: str, label: str) -> str:
    """The element that live.js fills. ``label`` describes the chart to a screen reader."""
    inert = spec.replace("<", r"\u003c")  # so that no text in the chart can end the script
    return (
        f'<div class="book-chart" data-label="{html.escape(label)}">'
        f'<script type="application/json">{inert}</script></div>'
    )


def standalone(spec: str, label: str, png: bytes) -> str:
    """A chart with all that it needs, for a notebook. The picture stays if scripts cannot run."""
    style = (STATIC / "live.css").read_text("utf-8")
    script = (STATIC / "live.js").read_text("utf-8")
    picture = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return (
        f'<style>{style}</style><div class="book-live">'
        f'<img src="{picture}" alt="{html.escape(label)}">{markup(spec, label)}</div>'
        f"<script>{library()}</script><script>{script}</script>"
    )


@cache
def library() -> str:
    """The Vega libraries, as one script. Bundling them takes a few seconds, and no network."""
    import vl_convert

    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    return f'{_NOTICE}\n(() => {{"use strict";\n{bundle}{_LIBRARY_END}'


def library_file(folder: Path) -> Path:
    """`library` as a file in ``folder``, which keeps it for the next build."""
    path = folder / f"vega-{metadata.version('vl-convert-python')}.js"
    is_whole = path.exists() and path.read_bytes().endswith(_LIBRARY_END.encode())
    if not is_whole:
        write_atomically(path, library().encode())
    return path


def _check_control(param: dict[str, Any], what: str) -> None:
    bind = param["bind"]
    is_named_input = isinstance(bind, dict) and bind.get("input") in _CONTROLS and bind.get("name")
    is_plain_value = "value" in param and "select" not in param
    if not (is_named_input and is_plain_value):
        raise FigureError(
            f"{what}: {param['name']!r} must be an alt.param with a value, bound to a "
            "binding_range, binding_radio or binding_select that has a name"
        )
    if "options" in bind and _rounded(param["value"]) not in _rounded(bind["options"]):
        raise FigureError(f"{what}: the value of {param['name']!r} is not among its options")


def _rounded(item: Any) -> Any:
    """Rounded alike everywhere, a control's options still equal the values in the data."""
    if isinstance(item, dict):
        return {key: _rounded(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [_rounded(value) for value in item]
    return float(f"{item:.{DIGITS}g}") if isinstance(item, float) else item
