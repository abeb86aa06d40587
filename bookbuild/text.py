"""Show text that a reader supplied, such as a file's name, as it is: never as maths or markup."""

import re
from functools import cache

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text

__all__ = ["label", "literal"]

# Markdown's code span ends at the next run of exactly as many backticks as began it.
_CODE = r"(?<!`)(?P<fence>`+)(?!`)(?P<code>.+?)(?<!`)(?P=fence)(?!`)"
_MATH = r"\$(?P<math>[^$]+)\$"
_SPAN = re.compile(f"{_CODE}|{_MATH}")
_REGULAR_WEIGHT = 400


def literal(text: object) -> str:
    """The text for a value, a caption, a title or a check, as a code span of Markdown."""
    content = one_line(_printable(str(text)))
    if not content:
        return ""
    backticks = re.findall("`+", content)
    if not backticks:
        return f"`{content}`"
    fence = max(backticks, key=len) + "`"
    return f"{fence} {content} {fence}"


def label(text: object) -> str:
    """The text for a legend, a tick or a title in Matplotlib. Put no maths beside it."""
    content = drawable(str(text)).replace("$", r"\$")
    if content.startswith("_"):  # a legend would leave it out
        return f" {content}"
    return content


def one_line(text: str) -> str:
    """The text with single spaces in place of its line breaks and indentation."""
    return " ".join(text.split())


def drawable(text: str) -> str:
    """The text, with Python's escape for each character that no font on this machine has."""
    parts = []
    for character in _printable(text):
        can_be_drawn = character.isascii() or _font_with(character) is not None
        parts.append(character if can_be_drawn else _escape(character))
    return "".join(parts)


def spans(text: str) -> list[tuple[str, str]]:
    """The parts of a caption or a cell, each as "text", "code" or "math" and its content."""
    parts = []
    done = 0
    for span in _SPAN.finditer(text):
        parts.append(("text", text[done : span.start()]))
        if span["math"]:
            parts.append(("math", span["math"]))
        else:
            parts.append(("code", span["code"].strip()))
        done = span.end()
    parts.append(("text", text[done:]))
    return [(kind, content) for kind, content in parts if content]


def lend_fonts(figure: Figure) -> None:
    """Give each text other fonts to fall back on, for the characters that its own lacks."""
    for text in figure.findobj(Text):
        if text.get_text().isascii():
            continue
        own = get_font(findfont(text.get_fontproperties()))
        lenders = set()
        for character in set(text.get_text()) - {"\n"}:
            lender = None if own.get_char_index(ord(character)) else _font_with(character)
            if lender is not None:
                lenders.add(lender)
        text.set_fontfamily([*text.get_fontfamily(), *sorted(lenders)])


def _printable(text: str) -> str:
    """With escapes for control characters, and for the bytes of a name that is not Unicode."""
    return "".join(c if c.isprintable() else _escape(c) for c in text)


def _escape(character: str) -> str:
    return character.encode("unicode_escape").decode()


@cache
def _font_with(character: str) -> str | None:
    """The name of an installed font that has the character."""
    regular = set()
    for font in fontManager.ttflist:
        has_only_boxes = "Last Resort" in font.name
        if font.style == "normal" and font.weight == _REGULAR_WEIGHT and not has_only_boxes:
            regular.add(font.name)
    for name in ["DejaVu Sans", *sorted(regular)]:
        file = findfont(FontProperties(family=[name]))
        if get_font(file).get_char_index(ord(character)):
            return name
    return None
