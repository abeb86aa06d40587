"""A model's tokenizer, and text cut into passages of its ids."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .extras import require
from .layout import Json
from .tokenizer_classes import vocabulary
from .tokenizer_files import describe

#: What the supported families call their padding token, if they have one.
_PADDING_TOKENS = ("[PAD]", "<pad>")


class Tokenizer:
    """Turns a text of any length into ids. ``markers`` are the ids that it adds to a passage."""

    def __init__(self, description: Json) -> None:
        self._encode = _encoding_function(description)
        self.markers = tuple(self._encode("").ids)
        if self.markers and self._encode("a").ids[0] != self.markers[0]:
            raise ValueError("they put no special token before a passage, but one after it")

        ids = vocabulary(description)
        model = description["model"]
        # A Unigram model gives its unknown token by id, and the others give it by name. One that
        # works on bytes has none, and then this is None, which equals no id.
        self._unknown = model.get("unk_id", ids.get(model.get("unk_token")))
        padding = {ids[token] for token in _PADDING_TOKENS if token in ids}
        self._padding = sorted(padding - set(self.markers))

    def encode(self, text: str) -> NDArray[np.int64]:
        """All of the text's ids, with no markers, even where it spells one out."""
        return np.array(self._encode(text, add_special_tokens=False).ids, dtype=np.int64)

    def passages(self, text: str, length: int) -> NDArray[np.int64]:
        """Consecutive passages: the first marker if there is one, the text, then any second."""
        ids = self.encode(text)
        room = length - len(self.markers)
        count = len(ids) // room
        bodies = ids[: count * room].reshape(count, room)

        markers = np.tile(np.array(self.markers, dtype=np.int64), (count, 1))
        openings = markers[:, :1]
        closings = markers[:, 1:]
        return np.hstack([openings, bodies, closings])

    def unknown_share(self, text: str) -> float:
        """The share of the text's tokens that stand for something outside the vocabulary."""
        ids = self.encode(text)
        if len(ids) == 0:
            return 0.0
        return float(np.mean(ids == self._unknown))

    def refuse_padding(self, ids: NDArray[np.integer]) -> None:
        """Refuse padded rows of ``ids``: we have no mask, so the padding would be attended to."""
        ends = ids[:, [0, -1]]
        is_padded = np.isin(ends, self._padding).any(axis=1)
        if is_padded.any():
            raise ValueError(
                f"row {is_padded.argmax()} of ids begins or ends with the padding token, which "
                "would be read as text. Give each row on its own, without its padding"
            )


def _encoding_function(description: Json) -> Callable[..., Any]:
    """The library's ``encode``, set to read a marker that the text spells out as ordinary text."""
    tokenizer = require("tokenizers").Tokenizer.from_str(json.dumps(description))
    if hasattr(tokenizer, "compile"):
        return partial(tokenizer.compile().encode, encode_special_tokens=True)
    # This is tokenizers before 1.0, which a reader who also has transformers still needs.
    tokenizer.encode_special_tokens = True
    return tokenizer.encode


def load_tokenizer(folder: Path, marker_counts: tuple[int, ...]) -> Tokenizer:
    """Read the tokenizer beside a model's weights. It may add any of these numbers of markers."""
    description = describe(folder)
    require("tokenizers")  # so that a missing package is not reported as a bad file
    try:
        tokenizer = Tokenizer(description)
    except Exception as error:  # before 1.0 the library raises bare Exceptions
        raise ValueError(f"its tokenizer files cannot be used: {error}") from error
    count = len(tokenizer.markers)
    if count not in marker_counts:
        allowed = " or ".join(map(str, marker_counts))
        raise ValueError(f"its tokenizer adds {count} special tokens to a passage, not {allowed}")
    return tokenizer


def checked_ids(ids: ArrayLike, name: str, words: int, positions: int) -> NDArray[np.integer]:
    """``ids`` as (passages, length), within the model's numbers of words and positions."""
    ids = np.asarray(ids)
    if ids.ndim != 2 or ids.size == 0 or ids.dtype.kind not in "iu":
        raise ValueError(
            f"ids must be integers of shape (passages, length), got {ids.dtype} {ids.shape}"
        )
    if ids.shape[1] > positions:
        raise ValueError(
            f"ids has passages of {ids.shape[1]} tokens, but {name} takes at most {positions}"
        )
    if ids.min() < 0 or ids.max() >= words:
        raise ValueError(
            f"ids must be from 0 to {words - 1}: "
            f"does the tokenizer belong to the weights of {name}?"
        )
    return ids
