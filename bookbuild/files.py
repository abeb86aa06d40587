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
    write_atomically(path, (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode())


def is_source(name: str) -> bool:
    """Whether the name is not that of something hidden, a cache, a log or an editor's backup."""
    return not (name.startswith(".") or name in _GENERATED or name.endswith((".log", "~")))


def under(path: Path) -> Iterator[Path]:
    """The file itself, or the sources in the folder, in a fixed order."""
    if path.is_file():
        yield path
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(filter(is_source, subfolders))
        files = (Path(folder, name) for name in sorted(filter(is_source, names)))
        yield from filter(Path.is_file, files)


def sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def contents(path: Path, but: Collection[str] = ()) -> str:
    """A digest of a file, or of the files in a folder, which does not depend on where it is."""
    return digest([(f.relative_to(path), sha256(f)) for f in under(path) if f.name not in but])


def listing(path: Path) -> str:
    """A digest of the names, sizes and times of those files."""
    return digest([(f.relative_to(path), f.stat()[6], f.stat().st_mtime_ns) for f in under(path)])


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()
