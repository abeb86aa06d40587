"""The ``figures/`` folder of the site: the files of figures and tables, and their indexes."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bookbuild.files import write_json
from bookbuild.identity import Site
from bookbuild.record import Figure, Record, Table
from bookbuild.render import bibtex as entries

__all__ = ["Site", "bibtex", "files", "permalink", "publish", "short_commit", "version"]

INDEX_FORMAT = 1
_PICTURES = ("pdf", "svg", "png")


def version(record: Record | None = None) -> str:
    """The version of the book, which is that of mfcore."""
    import mfcore

    return (record.versions.get("mfcore") if record else None) or mfcore.__version__


def short_commit(record: Record) -> str:
    """Twelve digits of the commit, keeping any "-dirty"; empty outside a git checkout."""
    return re.sub(r"^([0-9a-f]{12})[0-9a-f]+", r"\1", record.commit or "")


def permalink(record: Record, figure: Figure) -> str:
    """The figure's address within the site."""
    return f"chapters/{record.chapter}.html#fig-{figure.id}"


def bibtex(site: Site, record: Record, figure: Figure) -> str | None:
    """The figure's BibTeX entry. Only the published run has one."""
    if record.kind != "full" or record.status != "ok":
        return None
    return entries.figure(
        site,
        version(record),
        id=figure.id,
        title=figure.title,
        result=figure.result,
        commit=short_commit(record),
        page=permalink(record, figure),
    )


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
    figures, tables = [], []
    for record in records:
        for table in record.tables:
            shutil.copy(record.folder / f"{table.id}.csv", folder)
            tables.append(_index_entry(record, table, {"csv": f"{table.id}.csv"}))
        for figure in record.figures:
            names = files(figure)
            for name in names.values():
                shutil.copy(record.folder / name, folder)
            if entry := bibtex(site, record, figure):
                names["bib"] = f"{figure.id}.bib"
                (folder / names["bib"]).write_text(entry, encoding="utf-8")
            about = {"title": figure.title, "result": figure.result, "alt": figure.alt}
            page = permalink(record, figure)
            figures.append(_index_entry(record, figure, names, **about, page=page))
    write_json(folder / "index.json", figures)
    write_json(folder / "tables.json", tables)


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
