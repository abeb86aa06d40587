"""The weights of a saved model, read from safetensors files and never from a pickle."""

import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np

from .extras import require
from .floats import Floats
from .layout import NO_SAFETENSORS, WEIGHTS, weight_files

#: A tensor as safetensors gives it: its "dtype", its "shape" and its bytes, "data".
_Stored = dict[str, Any]

_NUMPY_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2"}
#: The output maps with which a model can share its word embeddings.
_OUTPUT_MAPS = (
    "lm_head.weight",
    "lm_head.decoder.weight",
    "cls.predictions.decoder.weight",
    "vocab_projector.weight",
)
#: Constants that old versions of transformers saved, and the pooler, which follows the last block.
_INERT = re.compile(r"pooler\..*|.*\.(position_ids|token_type_ids|attn\.(masked_)?bias|inv_freq)")
#: How the names of a block's tensors begin, such as "h.3." or "encoder.layer.3.".
_BLOCK = re.compile(r"(?:h|layers|\w+\.layer)\.\d+\.")


class Checkpoint:
    """The tensors in a folder, by their names in the bare model.

    A model with a task head keeps its body under a prefix such as "bert.". We find that prefix
    from ``anchor``, the name of a tensor that every model of the family has.
    """

    def __init__(self, folder: Path, anchor: str) -> None:
        self.files = tuple(weight_files(folder))
        self._stored: dict[str, _Stored] = {}
        self._read: set[str] = set()

        digest = hashlib.sha256()
        for name in self.files:
            data = _file_contents(folder / name)
            digest.update(data)
            shard = _tensors_in(data, name)
            twice = shard.keys() & self._stored.keys()
            if twice:
                raise ValueError(f"{name} and another shard both hold {min(twice)}")
            self._stored |= shard
        self.sha256 = digest.hexdigest()

        anchors = [name for name in self._stored if name.endswith(anchor)]
        if len(anchors) != 1:
            raise ValueError(f"its weights hold {len(anchors)} tensors named {anchor}, not one")
        self._prefix = anchors[0].removesuffix(anchor)

    def tensor(self, name: str, *shape: int | None) -> Floats:
        """One tensor as float32, checked against ``shape``, in which None matches any size."""
        # The first BERT checkpoints call a norm's gain and bias gamma and beta.
        old_name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        stored = self._stored.get(self._prefix + name) or self._stored.get(self._prefix + old_name)
        if stored is None:
            raise ValueError(f"its weights lack {name}")
        self._read |= {name, old_name}

        found = tuple(stored["shape"])
        if not _shapes_agree(found, shape):
            raise ValueError(f"{name} has shape {found}, but config.json implies {shape}")
        array = _as_float32(stored, name)
        if not np.isfinite(array).all():
            raise ValueError(f"{name} holds NaN or infinite values")
        return array.reshape(found)

    def words(self, name: str, dim: int, *, tied: bool) -> Floats:
        """The word embeddings, (words, dim). If ``tied``, they may be stored as the output map."""
        output_maps = [other for other in _OUTPUT_MAPS if other in self._stored]
        if tied and output_maps:
            self._stored.setdefault(self._prefix + name, self._stored[output_maps[0]])
        return self.tensor(name, None, dim)

    def check_all_read(self) -> None:
        """Refuse weights in the model's body that the forward pass has not asked for.

        Task heads may stay unread, and so may whole blocks beyond the depth in config.json.
        """
        parts_read = {_top_part(name) for name in self._read}
        blocks_read = {_block_of(name) for name in self._read}
        for full_name in sorted(self._stored):
            name = full_name.removeprefix(self._prefix)
            if name in self._read or _INERT.fullmatch(name):
                continue
            block = _block_of(name)
            if block is not None and block not in blocks_read:
                continue
            has_body_prefix = name != full_name
            if has_body_prefix or _top_part(name) in parts_read:
                raise ValueError(
                    f"its weights hold {full_name}, which has no place in the model of config.json"
                )


def _file_contents(path: Path) -> bytes:
    if not path.is_file():
        raise ValueError(NO_SAFETENSORS if path.name == WEIGHTS else f"{path.name} is missing")
    data = path.read_bytes()
    if data.startswith(b"version https://git-lfs"):
        raise ValueError(f"{path.name} is a Git LFS pointer; run git lfs pull in its folder")
    return data


def _tensors_in(data: bytes, file: str) -> dict[str, _Stored]:
    safetensors = require("safetensors")
    try:
        return dict(safetensors.deserialize(data))
    except safetensors.SafetensorError as error:
        raise ValueError(f"{file} is damaged or incomplete: {error}") from error


def _shapes_agree(found: tuple[int, ...], wanted: tuple[int | None, ...]) -> bool:
    if len(found) != len(wanted):
        return False
    return all(size in (None, actual) for actual, size in zip(found, wanted, strict=True))


def _as_float32(stored: _Stored, name: str) -> Floats:
    """The tensor's entries, in one row."""
    dtype = stored["dtype"]
    if dtype in _NUMPY_TYPES:
        return np.frombuffer(stored["data"], _NUMPY_TYPES[dtype]).astype(np.float32)
    if dtype == "BF16":
        # NumPy has no bfloat16, which is the upper half of a float32.
        upper_halves = np.frombuffer(stored["data"], "<u2").astype(np.uint32)
        return (upper_halves << 16).view(np.float32)
    raise ValueError(f"{name} is stored as {dtype}; quantised weights are not read")


def _top_part(name: str) -> str:
    """The first part of a tensor's name, such as "embeddings" or "encoder"."""
    return name.partition(".")[0]


def _block_of(name: str) -> str | None:
    """The block that a tensor belongs to, if any."""
    match = _BLOCK.match(name)
    return match.group() if match else None
