"""Build an encoder or a decoder from a model's name or folder."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from .decoder import Decoder
from .decoder_families import assemble_decoder, read_decoder_shape
from .encoder import Encoder
from .encoder_families import assemble_encoder, read_encoder_shape
from .hub import download
from .layout import files_in, model_prefix

_WORD = r"\w[\w.-]*"
#: "model" or "owner/model", and then perhaps "@revision". A revision may hold slashes.
_HUB_NAME = re.compile(
    rf"(?P<name>(?:{_WORD}/)?{_WORD})(?:@(?P<revision>{_WORD}(?:/{_WORD})*))?", re.ASCII
)
_Model = TypeVar("_Model")


def load_encoder(model: str | os.PathLike[str]) -> Encoder:
    """Load a BERT, DistilBERT, RoBERTa or XLM-RoBERTa model from a folder or by its hub name.

    A name may end in ``@revision``: a full commit, a tag or a branch. The default is ``main``.
    Reads config.json, safetensors weights (whole or sharded; F64, F32, F16 or BF16), and
    tokenizer.json or vocab.txt. A task head, such as a classifier, is ignored. An adapter is
    refused, as is any setting, file or tensor that might change the model and that we do not know.

    Raises :class:`DownloadError` if a named model is neither cached nor downloadable,
    FileNotFoundError for a missing folder, and ValueError for an unsupported or damaged model.
    """
    return _load(model, read_encoder_shape, assemble_encoder)


def load_decoder(model: str | os.PathLike[str]) -> Decoder:
    """Load a GPT-2 or Llama model. Names, files and errors are as for :func:`load_encoder`."""
    return _load(model, read_decoder_shape, assemble_decoder)


def fetch(model: str) -> None:
    """Put the files of a model on the hub into the cache, unread. A folder needs nothing.

    Raises :class:`DownloadError` as :func:`load_encoder` does.
    """
    on_hub = _HUB_NAME.fullmatch(model)
    if on_hub and not Path(model).exists():
        download(on_hub["name"], on_hub["revision"] or "main", vet=lambda folder: None)


def _load(
    model: str | os.PathLike[str],
    vet: Callable[[Path], object],
    assemble: Callable[[Path, str, str | None], _Model],
) -> _Model:
    """``assemble`` takes the model's folder, name and commit. ``vet`` is as for ``download``."""
    given = os.fspath(model)
    if not given.strip():
        raise ValueError("model is empty: give a name on the Hugging Face hub, or a folder")
    path = Path(given).expanduser()
    if path.is_file():
        raise ValueError(f"model {given!r} is a file: give the folder that holds config.json")

    try:
        if path.is_dir():
            folder = path / model_prefix(files_in(path))
            return assemble(folder, path.resolve().name, None)
        on_hub = _HUB_NAME.fullmatch(given)
        if on_hub and isinstance(model, str):
            folder, commit = download(on_hub["name"], on_hub["revision"] or "main", vet)
            return assemble(folder, on_hub["name"], commit)
    except ValueError as error:
        raise ValueError(f"model {given!r}: {error}") from error
    raise FileNotFoundError(f"model {given!r} is neither a folder nor a name like owner/model")
