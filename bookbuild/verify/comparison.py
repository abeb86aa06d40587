"""How new runs compare with the published values: a verdict for each thing that is published."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bookbuild.errors import BookError
from bookbuild.record import Record
from bookbuild.verify import published, tolerance

# The entry that a chapter would have in the index if nothing of it were published.
_UNPUBLISHED: dict[str, Any] = {"figures": {}, "tables": {}, "values": {}}


@dataclass(frozen=True)
class Verdict:
    """How a figure, a table or a chapter's quoted numbers compare with the published ones."""

    status: Literal["ok", "CHANGED", "MISSING", "NEW"]
    id: str
    detail: str


def compare(source_root: Path, records: list[Record], *, whole_book: bool) -> list[Verdict]:
    """A verdict for each figure and table, published or made, and for each chapter's numbers."""
    index = published.read_index(source_root)
    by_chapter = {record.chapter: record for record in records}
    if whole_book:  # a published chapter that has gone counts as one that made nothing
        for chapter in index:
            by_chapter.setdefault(chapter, Record(chapter))

    verdicts = []
    for chapter, record in sorted(by_chapter.items()):
        entry = index.get(chapter, _UNPUBLISHED)
        verdicts += _data_verdicts(source_root, entry, record)
        if "values" in entry:  # the format allows an entry with figures alone
            verdicts += _quoted_verdicts(entry["values"], record)
    return verdicts


def _data_verdicts(source_root: Path, entry: Mapping[str, Any], record: Record) -> list[Verdict]:
    expected = published.tolerances(entry)
    items = record.downloads if "tables" in entry else record.figures  # as the format allows
    made = [item.id for item in items]

    verdicts = []
    for id, allowed in expected.items():
        if id in made:
            old = published.read_rows(published.data_file(source_root, id))
            verdicts.append(_data_verdict(id, old, record.folder / f"{id}.csv", allowed))
        else:
            verdicts.append(_missing(id, record))
    for id in made:
        if id not in expected:
            detail = f"{record.chapter} makes it, but it has no published values"
            verdicts.append(Verdict("NEW", id, detail))
    return verdicts


def _data_verdict(id: str, old: tolerance.Rows, path: Path, allowed: dict[str, float]) -> Verdict:
    try:
        new = published.read_rows(path)
    except BookError as error:
        return Verdict("CHANGED", id, str(error))
    same, detail = tolerance.compare_tables(old, new, allowed["rtol"], allowed["atol"])
    return Verdict("ok" if same else "CHANGED", id, detail)


def _quoted_verdicts(expected: Mapping[str, Any], record: Record) -> list[Verdict]:
    """One verdict if all of a chapter's quoted values match, or else one for each that does not."""
    all_of_them = f"{record.chapter} text"
    if not record.values:
        return [_missing(all_of_them, record)] if expected else []

    wrong = []
    for name in dict.fromkeys([*expected, *record.values]):
        id = f"{record.chapter}::{name}"
        text = record.values.get(name)
        if text is None:
            wrong.append(_missing(id, record))
        elif name not in expected:
            wrong.append(Verdict("NEW", id, f"it is {text}, and has no published value"))
        elif not tolerance.same_quote(expected[name], text, record.quoted[name].number):
            detail = f"it is {text}, published {expected[name]['text']}"
            wrong.append(Verdict("CHANGED", id, detail))
    return wrong or [Verdict("ok", all_of_them, f"{len(expected)} quoted values")]


def _missing(id: str, record: Record) -> Verdict:
    why = f"did not run: {record.reason}" if record.reason else "lacks it"
    return Verdict("MISSING", id, f"{record.chapter} {why}")
