"""The models of one run of a chapter, with their passages, and the record of what was read."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .arrays import read_heads, read_sequences
from .decoder import Decoder
from .encoder import Encoder
from .heads import Floats, Heads
from .hub import DownloadError
from .passages import cut, pinned, readable

_MOST_HEADS = 1024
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
    """A model, the text's distinct passages as its ids, and the share of unknown tokens."""

    model: Encoder | Decoder
    passages: NDArray[np.int64]
    unknown: float


def model_names(first: str, second: str) -> list[str]:
    """One name or two. The second is left out if it is empty, "none" or the first again."""
    return [first] if second.lower() in ("", "none", first.lower()) else [first, second]


def load_each(
    load: Callable[[str], Encoder | Decoder],
    names: Iterable[str],
    pins: Sequence[str],
    optional: Sequence[str],
    skip: Callable[[str], object],
) -> Iterator[Encoder | Decoder]:
    """Each model at its pin. If an ``optional`` one cannot be downloaded, ``skip`` is told why."""
    for name in names:
        try:
            yield load(pinned(name, pins))
        except DownloadError as error:
            if name in optional:
                skip(f"{error}.")
            raise


def read_by(models: Iterable[Encoder | Decoder], text: str, length: int) -> dict[str, Source]:
    """The text as each of one or two models reads it, under the model's short name."""
    sources: dict[str, Source] = {}
    for model in models:
        name = model.name.split("/")[-1]
        name += " (second)" * (name in sources)
        sources[name] = Source(model, *readable(model, text, length))
    return sources


def read_arrays(tokens_file: str, weights_file: str, length: int) -> tuple[Floats, Heads]:
    """A reader's own layer: the distinct passages of its token vectors, and its heads."""
    if not (tokens_file and weights_file):
        raise ValueError("tokens_file and weights_file go together: give both")
    tokens = cut(read_sequences(tokens_file), length)
    heads = read_heads(weights_file, tokens.shape[-1])
    if len(heads) > _MOST_HEADS:
        raise ValueError(
            f"weights_file has {len(heads):,} heads, and this chapter takes at most "
            f"{_MOST_HEADS}: measure them in parts"
        )
    if not heads.norms().any():
        raise ValueError("weights_file: every A is zero, so there is no attention to measure")
    return tokens, heads


def origins(sources: Mapping[str, Source]) -> pd.DataFrame:
    """A row for each model, which identifies its weights."""
    rows = [
        (model.name, model.revision or "a folder", model.sha256, unknown, " ".join(model.files))
        for model, _, unknown in sources.values()
    ]
    return pd.DataFrame(rows, columns=list(ORIGINS))


def unknown_tokens(sources: Mapping[str, Source]) -> str:
    """A sentence on how much of the text the models cannot read."""
    if not sources:
        return "The tokens were given as vectors."
    if not (share := max(source.unknown for source in sources.values())):
        return "No token of the text is unknown to a model."
    percent = np.format_float_positional(100 * share, 2, fractional=False, trim="-")
    return f"Up to {percent}% of the text's tokens are unknown to a model."
