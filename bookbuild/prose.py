"""Text with measured numbers in it: filled in for a page, and kept up to date in a notebook.

The notebooks that readers get call `say` for each paragraph that quotes a value.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

PENDING = "…"  # stands for a value that no cell has set yet

# A {glue:text} role. "indent" matches only if the role begins a line. "stop" is a following "." or
# ")", which would turn a number there into the start of a list.
QUOTE = re.compile(
    r"(?P<indent>^[ >]*)?\{glue:text\}`(?P<name>[^`]+)`(?P<stop>[.)]?)", re.MULTILINE
)
_MARKUP = "\\`*_[]<>$#|{}:&"  # the characters that mean something to Markdown or MyST

values: dict[str, str] = {}  # those of the run in this kernel
_displays: dict[str, Any] = {}  # for each paragraph, IPython's handle on its output


def with_values(text: str, lookup: Callable[[str], str]) -> str:
    """Replace each ``{glue:text}`` role by ``lookup(name)``."""

    def replace(role: re.Match[str]) -> str:
        value = lookup(role["name"]) + role["stop"]
        if role["indent"] is None:
            return value
        return role["indent"] + _safe_to_begin_a_line(value)

    return QUOTE.sub(replace, text)


def quoted(text: str) -> list[str]:
    """The names of the values that the text quotes."""
    return [role["name"] for role in QUOTE.finditer(text)]


def listed(numbers: Iterable[float], spec: str = ".3f", between: str = ", ") -> str:
    """Several numbers, for a value or the detail of a check."""
    return between.join(format(x, spec) for x in numbers)


def verbatim(text: str) -> str:
    """Text that Markdown will leave as it is."""
    line = " ".join(text.split())
    return "".join("\\" + c if c in _MARKUP else c for c in line)


def say(text: str) -> None:
    """Show a paragraph, and show it anew whenever a cell sets one of its values."""
    from IPython.core.getipython import get_ipython
    from IPython.display import display

    if get_ipython() is None:  # in a script
        print(_filled(text)["text/plain"])
    else:
        _displays[text] = display(_filled(text), raw=True, display_id=True)


def start() -> None:
    """A run begins, so the last run's numbers must go."""
    values.clear()
    for text in _displays:
        _show_anew(text)


def note(name: str, value: str) -> None:
    """A cell has set a value."""
    values[name] = value
    for text in _displays:
        if name in quoted(text):
            _show_anew(text)


def is_followed() -> bool:
    """Whether this notebook's text follows its run."""
    return bool(_displays)


def _safe_to_begin_a_line(value: str) -> str:
    """At the start of a line, "1." would begin a list and ">" a quotation."""
    if re.fullmatch(r"\d+[.)]", value):
        return f"{value[:-1]}\\{value[-1]}"
    if value.startswith((">", "+", "#", "-")):
        return f"\\{value}"
    return value


def _show_anew(text: str) -> None:
    _displays[text].update(_filled(text), raw=True)


def _filled(text: str) -> dict[str, str]:
    filled = with_values(text, lambda name: values.get(name, PENDING)).strip("\n")
    return {"text/markdown": filled, "text/plain": filled}
