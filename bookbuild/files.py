"""Files that change in one step, and digests that tell whether they have changed."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

_GENERATED = ("__pycache__", "node_modules")


def write_atomically(path: Path, content: bytes) -> None:
    """Give a file new contents in one step, or leave it untouched if it has them."""
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def write_json(path: Path, value: Any) -> None:
    """As `write_atomically`, laid out for people to read."""
    text = json.dumps(value, indent=1, ensure_ascii=False) + "\n"
    write_atomically(path, text.encode())


def is_source(name: str) -> bool:
    """Whether the name is not that of something hidden, a cache, a log or an editor's backup."""
    if name.startswith(".") or name in _GENERATED:
        return False
    return not name.endswith((".log", "~"))


def under(path: Path, *, follow_links: bool = False) -> Iterator[Path]:
    """The file itself, or the sources in the folder, in a fixed order."""
    if path.is_file():
        yield path
    visited = set()
    for folder, subfolders, names in os.walk(path, followlinks=follow_links):
        real = os.path.realpath(folder)
        if real in visited:  # links can lead in a circle
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(filter(is_source, subfolders))  # os.walk then enters only these
        for name in sorted(filter(is_source, names)):
            file = Path(folder, name)
            if file.is_file():  # and not a broken link
                yield file


def sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def contents(path: Path, but: Collection[str] = ()) -> str:
    """A digest of a file, or of the files in a folder, which does not depend on where it is.

    Files with the names in ``but`` are left out.
    """
    files = [file for file in under(path, follow_links=True) if file.name not in but]
    return digest([(file.relative_to(path), sha256(file)) for file in files])


def listing(path: Path) -> str:
    """A digest of the names, sizes and times of the files `under` a path. It reads none of them."""
    entries = []
    for file in under(path):
        status = file.stat()
        entries.append((file.relative_to(path), status.st_size, status.st_mtime_ns))
    return digest(entries)


def digest(*parts: Any) -> str:
    """A digest of anything that JSON can hold. Other objects, such as paths, count as text."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()
