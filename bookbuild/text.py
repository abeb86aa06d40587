"""Show text that a reader supplied, such as a file's name, as it is: never as maths or markup."""

import re
from functools import cache

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text

__all__ = ["label", "literal"]

_SPAN = re.compile(
    r"(?<!`)(?P<fence>`+)(?!`)(?P<code>.+?)(?<!`)(?P=fence)(?!`)|\$(?P<math>[^$]+)\$"
)


def literal(text: object) -> str:
    """The text for a value, a caption, a title or a check, as a code span of Markdown."""
    text = " ".join(_printable(str(text)).split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def label(text: object) -> str:
    """The text for a legend, a tick or a title in Matplotlib. Put no maths beside it."""
    text = drawable(str(text)).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text  # or a legend would leave it out


def drawable(text: str) -> str:
    """The text, with Python's escape for each character that no font on this machine has."""
    return "".join(c if c.isascii() or _font_with(c) else ascii(c)[1:-1] for c in _printable(text))


def spans(text: str) -> list[tuple[str, str]]:
    """The parts of a caption or a cell, each as "text", "code" or "math" and its content."""
    parts, start = [], 0
    for span in _SPAN.finditer(text):
        kind = "math" if span["math"] else "code"
        parts += [
            ("text", text[start : span.start()]),
            (kind, span["math"] or span["code"].strip()),
        ]
        start = span.end()
    return [part for part in [*parts, ("text", text[start:])] if part[1]]


def lend_fonts(figure: Figure) -> None:
    """Give each text other fonts to fall back on, for the characters that its own lacks."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            font = get_font(findfont(text.get_fontproperties()))
            lacking = {c for c in text.get_text() if not font.get_char_index(ord(c))} - {"\n"}
            others = sorted(set(filter(None, map(_font_with, lacking))))
            text.set_fontfamily([*text.get_fontfamily(), *others])


def _printable(text: str) -> str:
    """With escapes for control characters, and for the bytes of a name that is not Unicode."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@cache
def _font_with(character: str) -> str | None:
    """The name of an installed font that has the character."""
    regular = {f.name for f in fontManager.ttflist if (f.style, f.weight) == ("normal", 400)}
    for name in ["DejaVu Sans", *sorted(regular)]:
        font = get_font(findfont(FontProperties(family=[name])))
        if font.get_char_index(ord(character)) and "Last Resort" not in name:  # it has only boxes
            return name
    return None
