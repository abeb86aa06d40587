"""A model in one file: a NumPy archive that holds numbers and text, and never code.

Format 1 has the entry ``format``, which is the number 1, and the entry ``model``, which is JSON.
That describes a layer by its ``kind``, its plain settings, and the ``layers`` inside it. Its arrays
are entries named by its place and their own name, as in ``model.0.1.A``.
"""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .layers import Affine, Attention, FeedForward, Layer, LayerNorm, Residual, Transformer

__all__ = ["load", "save"]

FORMAT = 1

#: For each layer with weights: its arrays, and its other settings, as its constructor names them.
PARTS: dict[type, tuple[tuple[str, ...], tuple[str, ...]]] = {
    Affine: (("matrix", "shift"), ()),
    Attention: (("A", "V", "W"), ("skip",)),
    FeedForward: (("W1", "W2", "b1", "b2"), ("activation",)),
    LayerNorm: (("gain", "bias"), ("dim", "eps")),
}
KINDS = {kind.__name__: kind for kind in (*PARTS, Residual, Transformer)}

#: What NumPy, the zip and JSON readers and the layers' own checks raise on a damaged file.
DAMAGE = (
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def save(model: Layer, path: str | os.PathLike[str]) -> None:
    """Write `model` to the file `path`, exactly. It must be made of the library's layers.

    An old file at `path` is replaced only once the new one is complete.
    """
    if not isinstance(model, Layer):
        raise TypeError(f"model must be a layer or a Transformer, got {type(model).__name__}")
    entries: dict[str, Any] = {"format": FORMAT}
    entries["model"] = json.dumps(_describe(model, "model", entries))

    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {target.parent}")
    unfinished = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(unfinished, "xb") as file:
            if target.exists():
                unfinished.chmod(target.stat().st_mode)
            np.savez_compressed(file, **entries)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote to `path`. Nothing is unpickled, and no code is run."""
    with open(Path(path).expanduser(), "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as entries:
                found = int(entries["format"])
                if found == FORMAT:
                    return _build(json.loads(str(entries["model"])), "model", entries)
        except DAMAGE as error:
            raise ValueError(
                f"{path} is damaged, or is not a model that mf.save wrote: {error}"
            ) from None
    raise ValueError(
        f"{path} has format {found}, but this mfcore reads format {FORMAT}. Upgrade mfcore"
    )


def _describe(layer: Layer, place: str, entries: dict[str, Any]) -> dict[str, Any]:
    """The JSON for `layer`. Its arrays are added to `entries`."""
    kind = layer._rule
    if kind not in KINDS.values():
        advice = "Save its weights yourself"
        if isinstance(layer, Transformer):
            advice = "mf.Transformer(model.layers) has its layers, without what its class adds"
        raise TypeError(
            f"a {type(layer).__name__} has code of its own, which a file cannot hold. {advice}"
        )
    description: dict[str, Any] = {"kind": kind.__name__}
    if isinstance(layer, Residual | Transformer):
        inner = layer.branch.layers if isinstance(layer, Residual) else layer.layers
        description["layers"] = [
            _describe(each, f"{place}.{i}", entries) for i, each in enumerate(inner)
        ]
        return description
    arrays, settings = PARTS[kind]
    for name in arrays:
        entries[f"{place}.{name}"] = getattr(layer, name)
    return description | {name: getattr(layer, name) for name in settings}


def _build(description: dict[str, Any], place: str, entries: Mapping[str, Any]) -> Layer:
    """The layer that `_describe` described."""
    kind = KINDS[description["kind"]]
    if kind in (Residual, Transformer):
        inner = description["layers"]
        return kind([_build(each, f"{place}.{i}", entries) for i, each in enumerate(inner)])
    arrays, settings = PARTS[kind]
    arguments = {name: entries[f"{place}.{name}"] for name in arrays}
    arguments |= {name: description[name] for name in settings}
    return kind(**arguments)
