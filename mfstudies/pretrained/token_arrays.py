"""Read a reader's own token vectors from an .npy or .npz file."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import token_checks
from .floats import Floats
from .numpy_files import LARGEST, checked_reals, read_named

#: With this entry set to True, a file says that its vectors are those that attention reads.
CONFIRMATION = "is_attention_input"
_MASK = "attention_mask"
# A table of whole numbers that reaches this is taken for token ids, and not for vectors.
_LARGE_ID = 100
# Real text has a few runs of one token, and a few lists or tables whose vectors crowd together.
_MOST_FILLED = 0.01
_MOST_CROWDED = 0.05


class TokenFile(NamedTuple):
    """What a file of tokens holds."""

    vectors: Floats  # (n, d) or (sequences, length, d)
    is_token: NDArray[np.bool_]  # false for padding; (n,) or (sequences, length)
    is_confirmed: bool

    def sequences(self) -> list[Floats]:
        """Each sequence, (length, d), without its padding."""
        if self.vectors.ndim == 2:
            return [self.vectors[self.is_token]]
        pairs = zip(self.vectors, self.is_token, strict=True)
        return [sequence[is_token] for sequence, is_token in pairs]


def read_tokens(path: str | os.PathLike[str]) -> Floats:
    """Read tokens as float32: (n, d) in reading order, or (passages, length, d).

    An .npz file must hold one array of vectors, or one named ``tokens``. If it also holds an
    ``attention_mask`` that marks some of them with 0, the others are returned as (n, d);
    :func:`read_sequences` keeps them apart. Token ids, and padding with no mask, are refused.
    """
    file = read_token_file(path)
    if file.is_token.all():
        return file.vectors
    return file.vectors[file.is_token]


def read_sequences(path: str | os.PathLike[str]) -> list[Floats]:
    """The sequences in a file of :func:`read_tokens`, each (length, d) without its padding."""
    return read_token_file(path).sequences()


def read_token_file(path: str | os.PathLike[str]) -> TokenFile:
    """Read and check a file of :func:`read_tokens`."""
    label = f"tokens file {Path(path).name!r}"
    arrays = read_named(path, label, default="tokens")
    mask = arrays.pop(_MASK, None)
    confirmation = arrays.pop(CONFIRMATION, np.array(False))
    if confirmation.dtype != bool or confirmation.size != 1:
        raise ValueError(f"{label}: {CONFIRMATION} must be True or False")
    if mask is None:
        _refuse_other_masks(arrays, label)

    array = _pick_vectors(arrays, label)
    if mask is None:
        is_token = np.ones(array.shape[:-1], bool)
    else:
        is_token = _checked_mask(mask, array.shape[:-1], label)
    if array.dtype.kind == "f":
        array = np.where(is_token[..., None], array, 0)  # padding may hold anything, even NaN
    vectors = checked_reals(array, label)

    if mask is None:
        _refuse_padding(vectors.reshape(-1, vectors.shape[-1]), label)
    if np.abs(vectors).max() < 1 / LARGEST:
        raise ValueError(f"{label} has no entry of {1 / LARGEST:g} or more, too small; rescale")
    return TokenFile(vectors.astype(np.float32), is_token, bool(confirmation.item()))


def _refuse_other_masks(arrays: dict[str, np.ndarray], label: str) -> None:
    """Libraries disagree on whether 1 marks a token or padding, so we read only one kind."""
    if len(arrays) < 2:
        return
    for name in arrays:
        if "mask" in name.lower() or "length" in name.lower():
            raise ValueError(
                f"{label} holds {name!r}, which is not read: mark padding with an array "
                f"{_MASK!r} that is 1 for a token and 0 for padding"
            )


def _pick_vectors(arrays: dict[str, np.ndarray], label: str) -> np.ndarray:
    """The array called "tokens", or else the only one, not counting any such as "input_ids"."""
    names = list(arrays)
    if "tokens" in names:
        names = ["tokens"]
    elif len(names) > 1:
        names = [name for name in names if not name.endswith("_ids")]
    if len(names) != 1:
        raise ValueError(f"{label} holds {sorted(arrays)}: name the one to use 'tokens'")

    array = arrays[names[0]]
    are_ids = _are_ids(array)
    if are_ids or array.ndim not in (2, 3):
        found = f"{array.shape} of whole numbers" if are_ids else f"{array.shape}"
        raise ValueError(
            f"{label} must hold vectors of floats, not token ids, with shape (n, d) or "
            f"(passages, length, d); got {found}"
        )
    return array


def _are_ids(array: np.ndarray) -> bool:
    """Integers, or a table of whole numbers from 0 into the hundreds that was saved as floats."""
    if array.dtype.kind in "iu":
        return True
    if array.dtype.kind != "f" or array.ndim != 2 or array.size == 0:
        return False
    are_whole = (array == array.round()).all()
    return bool(are_whole and array.min() >= 0 and array.max() >= _LARGE_ID)


def _checked_mask(mask: np.ndarray, shape: tuple[int, ...], label: str) -> NDArray[np.bool_]:
    if mask.shape != shape:
        raise ValueError(f"{label}: {_MASK} must have shape {shape}, got {mask.shape}")
    is_binary = mask.dtype.kind in "bfiu" and np.isin(mask, (0, 1)).all()
    if not is_binary or not mask.any():
        raise ValueError(f"{label}: {_MASK} must be 1 for a token and 0 for padding")
    return mask.astype(bool)


def _refuse_padding(vectors: Floats, label: str) -> None:
    """Refuse vectors, (n, d), that have no mask and look padded."""
    advice = (
        f"Save an .npz file with an array {_MASK!r} that is 1 for a token and 0 for padding "
        "(all 1 if these are real tokens)"
    )
    filled = token_checks.filled_share(vectors)
    has_zero_vector = not vectors.any(axis=1).all()
    if has_zero_vector or filled > _MOST_FILLED:
        raise ValueError(
            f"{label} looks padded: {100 * filled:.3g}% of its vectors are zero "
            f"or in a run of equal ones. {advice}"
        )
    crowded = token_checks.crowded_share(vectors)
    if crowded > _MOST_CROWDED and token_checks.is_from_a_model(vectors):
        raise ValueError(
            f"{label} may be padded: about {crowded:.0%} of its vectors are much closer to their "
            f"neighbours than the rest, as a model's outputs at padded places are. {advice}"
        )
