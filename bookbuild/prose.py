"""Text with measured numbers in it: filled in for a page, and kept up to date in a notebook.

The notebooks that readers get call `say` for each paragraph that quotes a value.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

PENDING = "…"  # stands for a value that no cell has set yet

QUOTE = re.compile(
    r"(?P<indent>^[ >]*)?\{glue:text\}`(?P<name>[^`]+)`(?P<stop>[.)]?)", re.MULTILINE
)

values: dict[str, str] = {}  # those of the run in this kernel
_displays: dict[str, Any] = {}  # for each paragraph, IPython's handle on its output


def with_values(text: str, lookup: Callable[[str], str]) -> str:
    """Replace each ``{glue:text}`` role by ``lookup(name)``."""

    def replace(match: re.Match[str]) -> str:
        value = lookup(match["name"]) + match["stop"]
        if match["indent"] is None:
            return value
        # At the start of a line, "1." would begin a list and ">" a quotation.
        return match["indent"] + re.sub(r"^\d+(?=[.)]$)|^(?=[>+#-])", r"\g<0>\\", value)

    return QUOTE.sub(replace, text)


def quoted(text: str) -> list[str]:
    """The names of the values that the text quotes."""
    return [match["name"] for match in QUOTE.finditer(text)]


def listed(numbers: Iterable[float], spec: str = ".3f", between: str = ", ") -> str:
    """Several numbers, for a value or the detail of a check."""
    return between.join(format(x, spec) for x in numbers)


def verbatim(text: str) -> str:
    """Text that Markdown will leave as it is."""
    return "".join("\\" + c if c in "\\`*_[]<>$#|{}:&" else c for c in " ".join(text.split()))


def say(text: str) -> None:
    """Show a paragraph, and show it anew whenever a cell sets one of its values."""
    from IPython.display import display

    _displays[text] = display(_filled(text), raw=True, display_id=True)


def start() -> None:
    """A run begins, so the last run's numbers must go."""
    values.clear()
    _update(lambda names: True)


def note(name: str, value: str) -> None:
    """A cell has set a value."""
    values[name] = value
    _update(lambda names: name in names)


def is_followed() -> bool:
    """Whether this notebook's text follows its run."""
    return bool(_displays)


def _update(concerns: Callable[[list[str]], bool]) -> None:
    for text, handle in _displays.items():
        if handle is not None and concerns(quoted(text)):
            handle.update(_filled(text), raw=True)


def _filled(text: str) -> dict[str, str]:
    filled = with_values(text, lambda name: values.get(name, PENDING)).strip("\n")
    return {"text/markdown": filled, "text/plain": filled}
