"""Open a reader's .npy or .npz file, without unpickling anything.

A ``label`` names the file in error messages.
"""

import os
import zipfile
import zlib
from pathlib import Path

import numpy as np

from .floats import Floats

#: Beyond this a score <x, A y> can overflow float32.
LARGEST = 1e8
_NPY_START = b"\x93NUMPY"
_ZIP_START = b"PK"


def read_named(path: str | os.PathLike[str], label: str, default: str) -> dict[str, np.ndarray]:
    """The arrays in a file, by name. The one array of an .npy file is called ``default``."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"{label} does not exist at {os.fspath(path)!r}, or is a folder")
    with file.open("rb") as stream:
        start = stream.read(len(_NPY_START))
        if not start.startswith((_NPY_START, _ZIP_START)):
            raise ValueError(
                f"{label} is not an .npy or .npz file; write it with numpy.save or numpy.savez"
            )
        stream.seek(0)
        try:
            loaded = np.load(stream, allow_pickle=False)
            arrays = {default: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            if "allow_pickle" in str(error):
                raise ValueError(
                    f"{label} holds pickled Python objects, which are never loaded; "
                    "save plain numeric arrays, with passages of equal length"
                ) from None
            raise ValueError(f"{label} is damaged or incomplete: {error}") from error
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise ValueError(f"{label} is an archive, but not of NumPy arrays; use numpy.savez")
    return arrays


def checked_reals(array: np.ndarray, label: str) -> Floats:
    """The array in float64, if its entries are real numbers that float32 can work with."""
    if array.dtype.kind not in "fiu":
        raise ValueError(f"{label} must hold real numbers, got dtype {array.dtype}")
    if array.size == 0:
        raise ValueError(f"{label} is empty: its shape is {array.shape}")
    array = np.ascontiguousarray(array, dtype=np.float64)
    is_finite = np.isfinite(array)
    if not is_finite.all():
        index = tuple(np.argwhere(~is_finite)[0].tolist())
        raise ValueError(f"{label} has NaN or an infinite value at index {index}")
    if np.abs(array).max() > LARGEST:
        raise ValueError(f"{label} has entries beyond {LARGEST:g}, too large for float32; rescale")
    return array
