"""The published data of the figures, tables and quoted numbers, as ``published/`` stores them.

``index.json`` lists them with their tolerances, and holds the quoted numbers. Format 1 lets a
chapter's entry list figures alone. ``ID.csv.gz`` holds all the data of a figure or a table, rounded
to two digits more than its relative tolerance needs.
"""

import csv
import gzip
import io
import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bookbuild.errors import BookError
from bookbuild.files import write_atomically
from bookbuild.record import Record
from bookbuild.verify import tolerance

FORMAT = 1
# What reading a damaged file can raise.
_DAMAGE = (OSError, EOFError, ValueError, csv.Error, zlib.error)


def read_index(source_root: Path) -> dict[str, Any]:
    """For each published chapter: what it offered, its cost and the versions it ran on."""
    path = source_root / "published" / "index.json"
    if not path.exists():
        return {}
    try:
        index = json.loads(path.read_text(encoding="utf-8"))
        if index["format"] != FORMAT:
            raise BookError(f"{path} has format {index['format']}; this version reads {FORMAT}.")
        return index["chapters"]
    except (ValueError, KeyError, TypeError) as error:
        raise BookError(f"{path} is damaged: {error}") from None


def seconds(source_root: Path) -> dict[str, float]:
    """How long each chapter took when it was published. A build can do without this."""
    try:
        return {chapter: entry["seconds"] for chapter, entry in read_index(source_root).items()}
    except BookError:
        return {}


def values(source_root: Path) -> dict[str, dict[str, str]]:
    """For each chapter, the published text of each value that it quotes."""
    found = {}
    for chapter, entry in read_index(source_root).items():
        if "values" in entry:
            found[chapter] = {name: value["text"] for name, value in entry["values"].items()}
    return found


def write(source_root: Path, records: list[Record], *, whole_book: bool) -> None:
    """Make these runs the published ones."""
    for record in records:
        if record.status != "ok" or record.kind != "full":
            raise BookError(f"{record.chapter} has no full run to publish. {record.reason}".strip())
    chapters = {} if whole_book else read_index(source_root)
    files = {}  # all are read before any is written, so that an error leaves the old ones whole
    for record in records:
        chapters[record.chapter] = _entry(record)
        for item in record.downloads:
            rows = read_rows(record.folder / f"{item.id}.csv")
            files[data_file(source_root, item.id)] = _packed(rows, item.rtol)

    for path, content in files.items():
        write_atomically(path, content)
    folder = source_root / "published"
    index = {"format": FORMAT, "chapters": dict(sorted(chapters.items()))}
    write_atomically(folder / "index.json", (json.dumps(index, indent=1) + "\n").encode())

    listed = {data_file(source_root, id) for entry in chapters.values() for id in tolerances(entry)}
    for path in folder.glob("*.csv.gz"):
        if path not in listed:
            path.unlink()


def data_file(source_root: Path, id: str) -> Path:
    """Where the published data of a figure or a table are."""
    return source_root / "published" / f"{id}.csv.gz"


def tolerances(entry: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """The ``rtol`` and ``atol`` of each figure and table in a chapter's entry of the index."""
    return entry.get("figures", {}) | entry.get("tables", {})


def read_rows(path: Path) -> tolerance.Rows:
    """The rows of a CSV file, which may be compressed."""
    try:
        content = path.read_bytes()
        if path.suffix == ".gz":
            content = gzip.decompress(content)
        text = content.decode()
        if not text:
            raise ValueError("it is empty")
        rows = list(csv.reader(io.StringIO(text, newline="")))
        widths = {len(row) for row in rows}
        if len(widths) != 1 or not text.endswith("\n"):
            raise ValueError("it is cut short")
    except _DAMAGE as error:
        raise BookError(f"Cannot read the values in {path}: {error}") from None
    return rows


def _entry(record: Record) -> dict[str, Any]:
    """What the index says of one chapter."""
    quoted = {}
    for name, value in record.quoted.items():
        quoted[name] = {"text": record.values[name], **asdict(value)}
    return {
        "seconds": math.ceil(record.seconds),
        "versions": record.versions,
        "figures": {each.id: {"rtol": each.rtol, "atol": each.atol} for each in record.figures},
        "tables": {each.id: {"rtol": each.rtol, "atol": each.atol} for each in record.tables},
        "values": quoted,
    }


def _packed(table: tolerance.Rows, rtol: float) -> bytes:
    """The rows, rounded and compressed. With no time in it, equal data give an equal file."""
    header, *rows = table
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    for row in rows:
        writer.writerow([tolerance.rounded(cell, rtol) for cell in row])
    return gzip.compress(text.getvalue().encode(), mtime=0)
