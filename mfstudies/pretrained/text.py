"""Read a plain text file. Its encoding is Unicode or is given, and is never guessed."""

import os
import re
import unicodedata
from pathlib import Path

from .extras import require

# A chapter uses a few megabytes at most, but the whole text is tokenised.
_MAX_MEGABYTES = 50
# The first bytes of files that are often taken for text.
_NOT_PLAIN_TEXT = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a Word document or another zip archive",
    b"\xd0\xcf\x11\xe0": "a Word document",
    b"{\\rtf": "rich text (RTF)",
    b"\x1f\x8b": "a gzip archive",
    b"\x93NUMPY": "a NumPy array",
}
# These are known by their byte-order mark or their zero bytes, and not by their language.
_WIDE_UNICODE = ("utf-16", "utf-32")
# These pass for UTF-8, but switch alphabets with a control character.
_ESCAPED = ("iso-2022", "iso2022")
_BYTE_ORDER_MARK = "\ufeff"
# Old Windows programs end a file with this.
_END_OF_FILE = "\x1a"
_CONTROL = re.compile("[\x00-\x08\x0e-\x1b\x7f]")
# An error quotes this many bytes on each side of a bad one.
_QUOTED_BYTES = 24


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """Read a plain text file as lines of single-spaced Unicode (NFC), with no blank lines.

    Without ``encoding`` the file must be in UTF-8, UTF-16 or UTF-32. For any other, a ValueError
    names the first line that cannot be read and the likely encoding, such as ``cp1252``. A file
    that is empty or is not plain text also raises ValueError.
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"text file {os.fspath(path)!r} does not exist, or is a folder")
    try:
        return _read(file, encoding)
    except ValueError as error:
        raise ValueError(f"text file {file.name!r}: {error}") from error


def tidy_lines(text: str) -> list[str]:
    """The lines that are not blank, with single spaces and composed accents."""
    lines = unicodedata.normalize("NFC", text).splitlines()
    return [" ".join(line.split()) for line in lines if line.strip()]


def _read(file: Path, encoding: str | None) -> str:
    if file.stat().st_size > _MAX_MEGABYTES * 10**6:
        raise ValueError(f"it is over {_MAX_MEGABYTES} MB; a part of it is enough")
    data = file.read_bytes()
    for start, kind in _NOT_PLAIN_TEXT.items():
        if data.startswith(start):
            raise ValueError(f"it is {kind}; save it as plain text")

    likely = ""
    if not encoding:
        detected = require("chardet").detect(data, max_bytes=len(data) + 1, prefer_superset=True)
        likely = (detected["encoding"] or "").lower()
        encoding = likely if likely.startswith(_WIDE_UNICODE) else "utf-8"
    text = _decode(data, encoding, likely)

    # Files that were joined together have a mark in the middle.
    text = text.replace(_BYTE_ORDER_MARK, "").rstrip(_END_OF_FILE)
    control = _CONTROL.search(text)
    if control:
        line = _last_line(text[: control.start()])
        advice = "Remove it, or save the file as plain text in UTF-8"
        if likely.startswith(_ESCAPED):
            advice = f"The file may be in {likely}: if so, {_how_to_name(likely)}"
        raise ValueError(f"line {line} has the control character {control.group()!r}. {advice}")
    lines = tidy_lines(text)
    if not lines:
        raise ValueError("it has no text")
    return "\n".join(lines)


def _decode(data: bytes, encoding: str, likely: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise ValueError(f"{encoding!r} is not the name of a text encoding") from None
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        byte = error.object[error.start]
        raise ValueError(
            f"byte 0x{byte:02x} on line {_last_line(before)} is not {encoding}. "
            f"{_advice(data, error.start, likely)}"
        ) from error


def _last_line(text: str) -> int:
    """The number of the line on which ``text`` ends, counted from 1."""
    return 1 + len(re.findall("\r\n|\r|\n", text))


def _advice(data: bytes, bad_byte: int, likely: str) -> str:
    """What to do about bytes that cannot be decoded. ``likely`` is the detector's guess, if any."""
    if _is_mostly_utf8(data):
        # Any code page would accept this file, and would garble all its other accents.
        return "Other lines are in UTF-8: mend those that are not, and give no text_encoding"
    if not likely or likely.startswith("utf"):
        return "Save the file as UTF-8, or name its true encoding as text_encoding"
    start = max(0, bad_byte - _QUOTED_BYTES)
    nearby = data[start : bad_byte + _QUOTED_BYTES].decode(likely, "ignore")
    return (
        f"The file may be in {likely}, in which that place reads {' '.join(nearby.split())!r}. "
        f"If that is right, {_how_to_name(likely)}. If not, name its true encoding in the same "
        "way (the most common is cp1252), or save the file as UTF-8"
    )


def _how_to_name(encoding: str) -> str:
    return f"pass -p text_encoding {encoding} (to read_text, encoding={encoding!r})"


def _is_mostly_utf8(data: bytes) -> bool:
    """Whether the file has at least as many sound UTF-8 characters beyond ASCII as broken ones."""
    text = data.decode("utf-8", "replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    broken = text.count("\N{REPLACEMENT CHARACTER}")
    return 0 < broken <= beyond_ascii - broken
