"""The published data of the figures, tables and quoted numbers, and how a new run compares.

``published/index.json`` lists them with their tolerances, and holds the quoted numbers. An index
may list figures alone. ``published/ID.csv.gz`` holds all the data of a figure or a table, rounded
to two digits more than its relative tolerance needs.
"""

import csv
import gzip
import io
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bookbuild.errors import BookError
from bookbuild.files import write_atomically
from bookbuild.record import Figure, Record, Table
from bookbuild.verify import tolerance

FORMAT = 1
_DAMAGE = (OSError, EOFError, ValueError, csv.Error, zlib.error)


@dataclass(frozen=True)
class Verdict:
    """How a figure, a table or a chapter's quoted numbers compare with the published ones."""

    status: str  # ok, CHANGED, MISSING or NEW
    id: str
    detail: str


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
    return {
        chapter: {name: value["text"] for name, value in entry["values"].items()}
        for chapter, entry in read_index(source_root).items()
        if "values" in entry
    }


def write(source_root: Path, records: list[Record], *, whole_book: bool) -> None:
    """Make these runs the published ones."""
    for record in records:
        if record.status != "ok" or record.kind != "full":
            raise BookError(f"{record.chapter} has no full run to publish. {record.reason}".strip())
    folder = source_root / "published"
    chapters = {} if whole_book else read_index(source_root)
    files = {}
    for record in records:
        chapters[record.chapter] = {
            "seconds": math.ceil(record.seconds),
            "versions": record.versions,
            "figures": {f.id: {"rtol": f.rtol, "atol": f.atol} for f in record.figures},
            "tables": {t.id: {"rtol": t.rtol, "atol": t.atol} for t in record.tables},
            "values": {
                n: {"text": record.values[n], **asdict(q)} for n, q in record.quoted.items()
            },
        }
        offered: list[Figure | Table] = [*record.figures, *record.tables]
        for item in offered:
            files[f"{item.id}.csv.gz"] = _packed(_read(record.folder / f"{item.id}.csv"), item.rtol)
    for name, content in files.items():
        write_atomically(folder / name, content)
    index = {"format": FORMAT, "chapters": dict(sorted(chapters.items()))}
    write_atomically(folder / "index.json", (json.dumps(index, indent=1) + "\n").encode())
    listed = {f"{id}.csv.gz" for entry in chapters.values() for id in _tolerances(entry)}
    for path in folder.glob("*.csv.gz"):
        if path.name not in listed:
            path.unlink()


def compare(source_root: Path, records: list[Record], *, whole_book: bool) -> Iterator[Verdict]:
    """A verdict for each figure and table, published or made, and for each chapter's numbers."""
    index = read_index(source_root)
    by_chapter = {record.chapter: record for record in records}
    for chapter in sorted({*by_chapter, *(index if whole_book else ())}):
        entry = index.get(chapter, {"tables": {}, "values": {}})
        record = by_chapter.get(chapter, Record(chapter))
        expected = _tolerances(entry)
        made = [figure.id for figure in record.figures]
        made += [table.id for table in record.tables if "tables" in entry]
        why = f"did not run: {record.reason}" if record.reason else "lacks it"
        for id in dict.fromkeys([*expected, *made]):
            if id not in made:
                yield Verdict("MISSING", id, f"{chapter} {why}")
            elif id not in expected:
                yield Verdict("NEW", id, f"{chapter} makes it, but it has no published values")
            else:
                old = _read(source_root / "published" / f"{id}.csv.gz")
                yield _data_verdict(id, old, record.folder / f"{id}.csv", expected[id])
        if "values" in entry and (entry["values"] or record.values):
            yield from _quoted_verdicts(entry["values"], record, why)


def _tolerances(entry: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    return entry.get("figures", {}) | entry.get("tables", {})


def _data_verdict(id: str, old: tolerance.Rows, path: Path, allowed: dict[str, float]) -> Verdict:
    try:
        new = _read(path)
    except BookError as error:
        return Verdict("CHANGED", id, str(error))
    same, detail = tolerance.compare_tables(old, new, **allowed)
    return Verdict("ok" if same else "CHANGED", id, detail)


def _quoted_verdicts(published: Mapping[str, Any], record: Record, why: str) -> list[Verdict]:
    """One verdict if all of a chapter's quoted values match, or else one for each that does not."""
    whole = f"{record.chapter} text"
    if not record.values:
        return [Verdict("MISSING", whole, f"{record.chapter} {why}")]
    wrong = []
    for name in dict.fromkeys([*published, *record.values]):
        id, text = f"{record.chapter}::{name}", record.values.get(name)
        if text is None:
            wrong.append(Verdict("MISSING", id, f"{record.chapter} {why}"))
        elif name not in published:
            wrong.append(Verdict("NEW", id, f"it is {text}, and has no published value"))
        elif not tolerance.same_quote(published[name], text, record.quoted[name].number):
            wrong.append(
                Verdict("CHANGED", id, f"it is {text}, published {published[name]['text']}")
            )
    return wrong or [Verdict("ok", whole, f"{len(published)} quoted values")]


def _packed(table: tolerance.Rows, rtol: float) -> bytes:
    header, *rows = table
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [header, *([tolerance.rounded(cell, rtol) for cell in row] for row in rows)]
    )
    return gzip.compress(text.getvalue().encode(), mtime=0)


def _read(path: Path) -> tolerance.Rows:
    """The rows of a CSV file, which may be compressed."""
    try:
        content = path.read_bytes()
        text = (gzip.decompress(content) if path.suffix == ".gz" else content).decode()
        rows = list(csv.reader(io.StringIO(text, newline="")))
        if not text.endswith("\n") or len({len(row) for row in rows}) != 1:
            raise ValueError("it is cut short" if text else "it is empty")
    except _DAMAGE as error:
        raise BookError(f"Cannot read the values in {path}: {error}") from None
    return rows
