"""The ``figures/`` folder of the site: the files of figures and tables, and their indexes."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bookbuild.files import write_json
from bookbuild.identity import Site
from bookbuild.record import Figure, Record, Table
from bookbuild.render import bibtex

INDEX_FORMAT = 1
_PICTURES = ("pdf", "svg", "png")


def files(figure: Figure) -> dict[str, str]:
    """The names of the files that a run makes for a figure, by their kind."""
    names = {kind: f"{figure.id}.{kind}" for kind in (*_PICTURES, "csv")}
    if figure.slide:
        names |= {f"slide-{kind}": f"{figure.id}-slide.{kind}" for kind in _PICTURES}
    if figure.live:
        names["chart"] = f"{figure.id}-chart.json"
    return names


def publish(site: Site, records: Iterable[Record], folder: Path) -> None:
    """Fill ``folder`` with the files of every figure and table, and with an index of each kind."""
    folder.mkdir(parents=True, exist_ok=True)
    figures = []
    tables = []
    for record in records:
        figures += [_publish_figure(site, record, figure, folder) for figure in record.figures]
        tables += [_publish_table(record, table, folder) for table in record.tables]
    write_json(folder / "index.json", figures)
    write_json(folder / "tables.json", tables)


def _publish_figure(site: Site, record: Record, figure: Figure, folder: Path) -> dict[str, Any]:
    """Put a figure's files in ``folder``, and return its entry in the index."""
    names = files(figure)
    for name in names.values():
        shutil.copy(record.folder / name, folder)
    citation = bibtex.figure(site, record, figure)
    if citation:
        names["bib"] = f"{figure.id}.bib"
        (folder / names["bib"]).write_text(citation, encoding="utf-8")
    return _index_entry(
        record,
        figure,
        names,
        title=figure.title,
        result=figure.result,
        alt=figure.alt,
        page=record.permalink(figure),
    )


def _publish_table(record: Record, table: Table, folder: Path) -> dict[str, Any]:
    """Put a table's file in ``folder``, and return its entry in the index."""
    name = f"{table.id}.csv"
    shutil.copy(record.folder / name, folder)
    return _index_entry(record, table, {"csv": name})


def _index_entry(
    record: Record, item: Figure | Table, names: dict[str, str], **about: str
) -> dict[str, Any]:
    return {
        "format": INDEX_FORMAT,
        "id": item.id,
        "chapter": record.chapter,
        **about,
        "caption": item.caption,
        "files": names,
        "columns": item.columns,
        "run": record.kind,
        "parameters": record.parameters,
        "changed": record.changed,
        "commit": record.commit,
        "versions": record.versions,
    }
