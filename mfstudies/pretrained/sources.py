"""The models of one run of a chapter, with their passages, and the record of what was read."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .decoder import Decoder
from .encoder import Encoder
from .hub import DownloadError
from .loading import fetch
from .passages import readable

_Loaded = TypeVar("_Loaded")

#: The columns of :func:`origins`, with their meanings.
ORIGINS = {
    "model": "The model's name.",
    "revision": "Its commit on the hub.",
    "sha256": "The checksum of its weight files.",
    "unknown": "The share of the text's tokens that are unknown to it.",
    "files": "The weight files that were read.",
}
#: How a chapter shows :func:`origins`, as arguments of ``book.table``.
SHOWN = {
    "columns": ORIGINS,
    "show": ["model", "revision", "files", "unknown"],
    "verbatim": ["model", "files"],
    "caption": "The weights used in this run, and the share of the text that is unknown to them.",
}


class Source(NamedTuple):
    """A model, and a text as that model reads it.

    Attributes:
        model: The model.
        passages: The text's distinct passages as token ids, (passages, length).
        unknown: The share of the text's tokens that are unknown to the model.
    """

    model: Encoder | Decoder
    passages: NDArray[np.int64]
    unknown: float


def model_names(first: str, second: str) -> list[str]:
    """One name or two. The second is left out if it is empty, "none" or the first again."""
    if second.lower() in ("", "none", first.lower()):
        return [first]
    return [first, second]


def pinned(model: str, pins: Sequence[str]) -> str:
    """The item ``model@commit`` of ``pins``, if there is one and ``model`` is not a folder."""
    for pin in pins:
        name, _, _commit = pin.partition("@")
        if name == model and not Path(model).is_dir():
            return pin
    return model


def load_each(
    load: Callable[[str], _Loaded],
    names: Iterable[str],
    pins: Sequence[str],
    optional: Sequence[str] = (),
    skip: Callable[[str], object] | None = None,
) -> Iterator[_Loaded]:
    """Load each model, at the commit that ``pins`` gives it if there is one.

    If an ``optional`` model cannot be downloaded, ``skip`` is called with the reason. A chapter
    passes ``book.skip``, which ends its run. If ``skip`` returns, the error is raised after all.
    """
    for name in names:
        try:
            yield load(pinned(name, pins))
        except DownloadError as error:
            if skip is not None and name in optional:
                skip(f"{error}.")
            raise


def fetch_each(names: Sequence[str], pins: Sequence[str], skip: Callable[[str], object]) -> None:
    """Make sure that these models' files are in the cache, or call ``skip`` as `load_each` does."""
    list(load_each(fetch, names, pins, optional=names, skip=skip))


def read_by(models: Iterable[Encoder | Decoder], text: str, length: int) -> dict[str, Source]:
    """The text as each model reads it, under the model's short name."""
    sources: dict[str, Source] = {}
    for model in models:
        name = model.name.split("/")[-1]
        while name in sources:
            name += " (second)"
        passages, unknown = readable(model, text, length)
        sources[name] = Source(model, passages, unknown)
    return sources


def origins(sources: Mapping[str, Source]) -> pd.DataFrame:
    """A row for each model, which identifies its weights."""
    rows = [
        {
            "model": source.model.name,
            "revision": source.model.revision or "a folder",
            "sha256": source.model.sha256,
            "unknown": source.unknown,
            "files": " ".join(source.model.files),
        }
        for source in sources.values()
    ]
    return pd.DataFrame(rows, columns=list(ORIGINS))


def unknown_tokens(sources: Mapping[str, Source]) -> str:
    """A sentence on how much of the text the models cannot read."""
    if not sources:
        return "The tokens were given as vectors."
    share = max(source.unknown for source in sources.values())
    if share == 0:
        return "No token of the text is unknown to a model."
    percent = np.format_float_positional(100 * share, precision=2, fractional=False, trim="-")
    return f"Up to {percent}% of the text's tokens are unknown to a model."
