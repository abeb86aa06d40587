"""The outputs that a chapter's cells show, with the metadata by which the renderer knows them."""

import base64
from typing import Any

import IPython.display
import matplotlib.pyplot as plt
from IPython.core.getipython import get_ipython
from matplotlib.figure import Figure

from bookbuild import record
from bookbuild.notebook import live

# MyST-NB glues an output whose type has this prefix, and does not show it.
_HIDDEN = "application/papermill.record/"
# The outputs that a script prints. Its figures are left open, as Matplotlib's always are.
_PRINTED = ("table", "checks", "notice", "skip")
# Where a PNG file states its width in pixels.
_PNG_WIDTH = slice(16, 20)
# A picture is shown at half its size in pixels, so that it is sharp on a dense screen.
_PIXEL_DENSITY = 2


def show(data: dict[str, str], metadata: dict[str, Any]) -> None:
    """Show one output. ``data`` has its content under each MIME type."""
    if get_ipython() is not None:
        IPython.display.display(data, metadata=metadata, raw=True)
    elif metadata.get("bookbuild", {}).get("kind") in _PRINTED:
        print(data["text/plain"])


def markdown(text: str, **role: Any) -> None:
    """Show Markdown; ``role`` tells the renderer what it is."""
    show({"text/markdown": text, "text/plain": text}, {"bookbuild": role})


def value(name: str, text: str) -> None:
    """Hand a value to the ``{glue:text}`` role. Nothing is seen."""
    glue = {"name": name, "mime_prefix": _HIDDEN}
    show({_HIDDEN + "text/plain": repr(text)}, {"scrapbook": glue})


def take_over(figure: Figure) -> None:
    """Let ``plt.savefig`` find a figure until its cell ends, but keep Jupyter from showing it."""
    if figure.canvas.manager is None:  # it was made without pyplot
        return
    plt.figure(figure)
    shell = get_ipython()
    if shell is None:
        return

    def close() -> None:
        plt.close(figure)
        shell.events.unregister("post_execute", close)

    shell.events.callbacks["post_execute"].insert(0, close)  # `register` would put it last


def figure(entry: record.Figure, png: bytes, chart: str) -> None:
    """Show a figure. A ``chart``, if not empty, takes the picture's place."""
    data = {"image/png": base64.b64encode(png).decode(), "text/plain": entry.alt}
    if chart:
        data["text/html"] = live.standalone(chart, entry.alt, png)
    role = {
        "kind": "figure",
        "id": entry.id,
        "title": entry.title,
        "caption": entry.caption,
        "alt": entry.alt,
        "result": entry.result,
    }
    width = int.from_bytes(png[_PNG_WIDTH]) // _PIXEL_DENSITY
    metadata = {
        "bookbuild": role,
        "scrapbook": {"name": entry.id, "mime_prefix": ""},
        "image/png": {"width": width, "alt": entry.alt},
    }
    show(data, metadata)


def table(id: str | None, rows: str, caption: str) -> None:
    """Show a table, whose ``rows`` are in Markdown, under its caption."""
    markdown(f"{caption}\n\n{rows}".strip(), kind="table", id=id, caption=caption)


def checks(made: list[record.Check]) -> None:
    """List the checks, each with its verdict."""
    lines = []
    for check in made:
        verdict = "Passed" if check.passed else "FAILED"
        detail = f" ({check.detail})" if check.detail else ""
        lines.append(f"- **{verdict}.** {check.claim.rstrip('.')}{detail}.")
    markdown("\n".join(lines) or "This chapter has no checks.", kind="checks")
