"""Which of the project's own files a piece of code imports, found without running it."""

import ast
import importlib.util
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from bookbuild.parameters import parsed

PACKAGES = ("mfcore", "mfstudies", "bookbuild")


def folder(package: str) -> Path:
    """The package that a kernel started in the current folder will import."""
    if Path(package, "__init__.py").exists():
        return Path(package)
    found = importlib.util.find_spec(package)
    return Path(found.origin).parent if found and found.origin else Path(package)


def closure(sources: Iterable[str]) -> dict[str, Path]:
    """The modules that the sources import, directly or not, and their files."""
    roots = {package: folder(package) for package in PACKAGES}
    waiting = [name for source in sources for name in _names(source, "")]
    found: dict[str, Path] = {}
    while waiting:
        name = waiting.pop()
        top, *parts = name.split(".")
        if name in found or top not in roots:
            continue
        waiting.append(name.rpartition(".")[0])
        place = roots[top].joinpath(*parts)
        if (path := place / "__init__.py").is_file():
            package = name
        elif (path := place.with_suffix(".py")).is_file():
            package = name.rpartition(".")[0]
        else:
            if top == "mfcore" and parts:  # it may be one of the names that mfcore forwards
                waiting.append(".".join(["mfstudies", *parts]))
            continue
        found[name] = path
        waiting += _names(path.read_text(encoding="utf-8"), package)
    return found


@lru_cache(maxsize=1024)
def _names(source: str, package: str) -> tuple[str, ...]:
    """Dotted names that may be modules. Code that does not parse fails later, when it runs."""
    tree = parsed(source)
    if not tree.body:  # it may have IPython's magics
        tree = parsed(re.sub(r"^(\s*)[%!]\w.*", r"\1pass", source, flags=re.MULTILINE))
    return tuple(_mentioned(tree, package))


def _mentioned(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level) if package or not level:
                base = importlib.util.resolve_name("." * level + (module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in names)
            case ast.Attribute(ast.Name("mf" | "mfcore"), attribute):  # loaded on first use
                yield f"mfcore.{attribute}"
