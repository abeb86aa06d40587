"""The files of a saved model: what they are called, and where in a folder they lie."""

import json
from pathlib import Path
from typing import Any

from .known import check_files

Json = dict[str, Any]

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
#: Large models are saved in several files, called shards. This file lists them.
INDEX = "model.safetensors.index.json"
#: Of these, the first that exists is read.
VOCABULARIES = ("tokenizer.json", "vocab.txt")
TOKENIZER_SETTINGS = "tokenizer_config.json"
#: Older versions of transformers keep some of a tokenizer's settings in these two files.
ADDED_TOKENS = "added_tokens.json"
SPECIAL_TOKENS = "special_tokens_map.json"

NO_SAFETENSORS = (
    f"it has no {WEIGHTS}. Other formats are not read, since opening a pickle such as "
    "pytorch_model.bin can run code; model.save_pretrained(folder) writes safetensors"
)


def read_json(path: Path) -> Json:
    """Read a JSON object."""
    try:
        settings = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise ValueError(f"it has no {path.name}") from None
    except ValueError as error:
        raise ValueError(f"{path.name} is not valid JSON: {error}") from error
    if not isinstance(settings, dict):
        raise ValueError(f"{path.name} must hold a JSON object")
    return settings


def files_in(root: Path) -> set[str]:
    """The files in a folder and in its subfolders, one level down, as the hub would list them."""
    found = [*root.glob("*"), *root.glob("*/*")]
    return {path.relative_to(root).as_posix() for path in found}


def model_prefix(files: set[str]) -> str:
    """Where among these files the model is: "" for the top, or a subfolder such as "0_BERT/".

    Raises ValueError if the files leave it open what the model computes.
    """
    prefix = _find_prefix(files)
    if {prefix + WEIGHTS, prefix + INDEX} <= files:
        raise ValueError(
            f"it has both {WEIGHTS} and {INDEX}, the index of a second copy of the weights in "
            "shards. Either may be out of date: remove that file from a copy of the model's folder"
        )
    # Files at the top count too, since an adapter lies there and its base model in a subfolder.
    names = {file.removeprefix(prefix) for file in files}
    check_files(name for name in names if "/" not in name)
    return prefix


def _find_prefix(files: set[str]) -> str:
    if CONFIG in files and files & {WEIGHTS, INDEX, *VOCABULARIES}:
        return ""
    candidates = []
    for file in sorted(files):
        if not file.endswith(f"/{CONFIG}"):
            continue
        prefix = file.removesuffix(CONFIG)
        if any(prefix + vocabulary in files for vocabulary in VOCABULARIES):
            candidates.append(prefix)
    if len(candidates) > 1:
        raise ValueError(
            f"it holds several models ({', '.join(candidates)}): give the folder of one"
        )
    return candidates[0] if candidates else ""


def weight_files(folder: Path) -> list[str]:
    """The names of the files that should hold the weights: one, or the shards in the index."""
    if not (folder / INDEX).is_file():
        return [WEIGHTS]
    shard_of_tensor = read_json(folder / INDEX).get("weight_map")
    if not isinstance(shard_of_tensor, dict) or not shard_of_tensor:
        raise ValueError(f"{INDEX} has no weight_map")
    for shard in shard_of_tensor.values():
        is_beside_it = isinstance(shard, str) and Path(shard).name == shard
        if not is_beside_it or not shard.endswith("safetensors"):
            raise ValueError(f"{INDEX} names {shard!r}, which is not a safetensors file beside it")
    return sorted(set(shard_of_tensor.values()))
