"""Seeded replicates, run in parallel with the same results for any number of workers."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence, Sized
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, TextIO, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import softmax
from . import validate as check
from .validate import Array

__all__ = ["replicate"]

Case = TypeVar("Case")


def replicate(
    fn: Callable[[Case, np.random.Generator], ArrayLike],
    cases: Iterable[Case],
    replicates: int,
    seed: int | Sequence[int],
    *,
    workers: int | None = None,
    progress: bool | None = None,
) -> Array:
    """Evaluate ``fn(case, rng)`` several times for each case, each time with its own generator.

    The generator depends only on `seed`, the position of the case and the number of the
    replicate. Adding replicates, or cases at the end, leaves the earlier results as they were.
    Each call gets one BLAS thread. Inside ``joblib.parallel_config(backend="dask")`` the same
    sweep runs on a Dask cluster.

    Parameters
    ----------
    fn : callable
        Returns a number, or an array of one fixed shape.
    cases : iterable
        Sample sizes, tuples of settings, or anything else that `fn` understands.
    replicates : int
    seed : int or sequence of int
        Use ``(seed, 1)``, ``(seed, 2)``, ... for sweeps that must be independent of each other.
    workers : int, optional
        Processes. By default the environment variable ``MFCORE_WORKERS``, or one a core.
    progress : bool, optional
        By default there is a bar in a terminal or a live notebook, and none in a batch run.
        Where ``MFCORE_PROGRESS`` names a file, the default bar is written there instead.

    Returns
    -------
    (len(cases), replicates, ...) array
    """
    from joblib import Parallel, delayed
    from tqdm import tqdm

    repeats = check.count("replicates", replicates)
    if isinstance(cases, Sized):
        check.fits(f"{len(cases):,} cases", len(cases))
    listed = list(cases)
    if not listed:
        raise ValueError("cases is empty: give at least one case")
    check.fits(f"{repeats:,} replicates of {len(listed):,} cases", 8 * repeats * len(listed))
    parts = seed if isinstance(seed, Sequence) else [seed]
    entropy = [check.count("seed", part, 0) for part in parts]
    if not entropy:
        raise ValueError("seed is empty: give an integer or a sequence of integers")
    calls = (
        delayed(_call)(fn, case, np.random.SeedSequence(entropy, spawn_key=(i, r)))
        for i, case in enumerate(listed)
        for r in range(repeats)
    )
    stream = Parallel(n_jobs=_workers(workers), return_as="generator")(calls)
    with _progress_stream(progress) as file:
        total = len(listed) * repeats
        results = list(tqdm(stream, total=total, file=file, disable=file is None, leave=False))
    shapes = {result.shape for result in results}
    if len(shapes) > 1:
        raise ValueError(f"fn must always return the same shape, got shapes {sorted(shapes)}")
    return np.reshape(results, (len(listed), repeats, *results[0].shape))


def _call(
    fn: Callable[[Case, np.random.Generator], ArrayLike], case: Case, seed: np.random.SeedSequence
) -> Array:
    # JAX ignores these limits, and its own threads would oversubscribe the cores.
    with _thread_pools().limit(limits=1), softmax.on_one_thread():
        result = fn(case, np.random.default_rng(seed))
    if result is None:
        raise ValueError(f"fn returned None for the case {case!r}; it must return numbers")
    return check.real("the result of fn", result)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _workers(requested: int | None) -> int:
    if requested is not None:
        return check.count("workers", requested)
    setting = os.environ.get("MFCORE_WORKERS")
    if not setting:
        return -1  # to joblib, one for each core
    return check.count("MFCORE_WORKERS", int(setting) if setting.isdecimal() else setting)


def _progress_stream(progress: bool | None) -> AbstractContextManager[TextIO | None]:
    """Where the bar is drawn, if anywhere."""
    path = os.environ.get("MFCORE_PROGRESS")
    if progress is None and path:
        return open(path, "a", encoding="utf-8")
    kernel = _jupyter_kernel()
    if progress is None:
        progress = _is_live(kernel) if kernel else sys.stderr.isatty()
    if not progress:
        return nullcontext(None)
    # A notebook would keep a red box for what was written to stderr.
    return nullcontext(sys.stdout if kernel else sys.stderr)


def _jupyter_kernel() -> Any:
    """The kernel that is running this code, or None."""
    if "IPython" not in sys.modules:
        return None
    return getattr(sys.modules["IPython"].get_ipython(), "kernel", None)


def _is_live(kernel: Any) -> bool:
    """Whether a person is watching. Jupyter's request says so: papermill's allows no input."""
    return bool(kernel.get_parent().get("content", {}).get("allow_stdin"))
