"""Read the source of a code cell without running it."""

import ast
import re
import zlib
from contextlib import suppress
from typing import Any


def parsed(source: str) -> ast.Module:
    """A cell's code; empty if it is not Python, which running the cell will report."""
    try:
        return ast.parse(source)
    except SyntaxError:
        return ast.parse("")


def assignments(source: str) -> dict[str, ast.expr]:
    """The ``name = value`` lines of a cell, in order."""
    found = {}
    for statement in parsed(source).body:
        match statement:
            case ast.Assign(targets=[ast.Name(name)], value=value):
                found[name] = value
            case ast.AnnAssign(target=ast.Name(name), value=annotated):
                # A bare "name: int" declares the name, and has no value that could be read.
                found[name] = annotated or ast.Name(name)
    return found


def literals(source: str) -> dict[str, Any]:
    """The values of a cell's assignments, where they can be read without running it."""
    found = {}
    for name, value in assignments(source).items():
        with suppress(ValueError):
            found[name] = ast.literal_eval(value)
    return found


def fingerprint(source: str) -> str:
    """Eight hexadecimal digits that change when a cell's code does.

    A downloaded notebook lists the fingerprints of its cells in ``Chapter(cells="...")``. That
    list is left out here, or the cell that holds it would have to contain its own fingerprint.
    """
    code = re.sub(r'cells="[0-9a-f ]*"', "", source)
    code = re.sub(r"[ \t]+$", "", code, flags=re.MULTILINE)
    checksum = zlib.crc32(code.strip().encode())
    return f"{checksum:08x}"
