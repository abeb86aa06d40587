"""Get a model's files from the Hugging Face hub, all from one commit.

The hub's client owns the cache, the retries and offline mode. We only tell it which files we need.
"""

import glob
import logging
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import layout
from .extras import require


class DownloadError(OSError):
    """A model is not in the local cache, or not all of it, and the hub did not supply it."""


def download(name: str, revision: str, vet: Callable[[Path], object]) -> tuple[Path, str]:
    """The folder in the cache that holds the model's files, and their commit.

    ``vet`` sees the folder as soon as it holds config.json, and raises if the weights are not
    worth downloading.
    """
    root = _snapshot(name, revision, [layout.CONFIG])
    commit = root.name
    listed = _listing(name, commit, root)
    prefix = layout.model_prefix(listed)
    folder = root / prefix
    available = {file.removeprefix(prefix) for file in listed if file.startswith(prefix)}

    _snapshot(name, commit, [prefix + file for file in _small_files(available)])
    vet(folder)
    if not available & {layout.WEIGHTS, layout.INDEX}:
        raise ValueError(layout.NO_SAFETENSORS)
    _snapshot(name, commit, [prefix + file for file in layout.weight_files(folder)])
    return folder, commit


def _small_files(available: set[str]) -> list[str]:
    """Every file that loading looks for, apart from the weights. The model need not have all."""
    vocabularies = [file for file in layout.VOCABULARIES if file in available]
    return [
        layout.CONFIG,
        layout.INDEX,
        layout.TOKENIZER_SETTINGS,
        layout.ADDED_TOKENS,
        layout.SPECIAL_TOKENS,
        *vocabularies[:1],
    ]


def _snapshot(name: str, revision: str, files: Iterable[str]) -> Path:
    """The cache's folder for this revision, with those of ``files`` that the revision has."""
    patterns = [glob.escape(file) for file in files]
    with _quiet():
        client = require("huggingface_hub")
        try:
            return Path(client.snapshot_download(name, revision=revision, allow_patterns=patterns))
        except Exception as error:  # the client's HTTP library, and so its errors, vary by version
            label = name if revision == "main" else f"{name}@{revision}"
            raise DownloadError(
                f"{label} is not in the local cache, or not all of it, and could not be "
                f"downloaded: {_explain(error)}"
            ) from error


def _listing(name: str, commit: str, root: Path) -> set[str]:
    """All the files that the commit has, from the list that ``snapshot_download`` keeps."""
    client = require("huggingface_hub")
    errors = require("huggingface_hub.errors")
    try:
        return {file.path for file in client.get_cached_repo_tree(name, revision=commit)}
    except errors.CachedRepoTreeNotFoundError as error:
        # Without one of its files of settings, a tokenizer loads but may give other ids. Only the
        # list can tell a file that is missing from one that the model never had.
        raise DownloadError(
            f"{name} is in the local cache without the list of its files, so some may be missing, "
            "and the hub did not supply the list. Load it once while online. If you know the "
            f"copy to be whole, give its folder as the model: {root}"
        ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep the client off stderr, which a chapter would show on its page."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # in a notebook, importing the client asks for ipywidgets
        utils = require("huggingface_hub.utils")
        logger = logging.getLogger("huggingface_hub")
        level = logger.level
        logger.setLevel(logging.CRITICAL)
        try:
            with utils.disable_progress_bars():
                yield
        finally:
            logger.setLevel(level)


def _explain(error: BaseException) -> str:
    """Why the client failed, and what may help."""
    errors = require("huggingface_hub.errors")
    if isinstance(error, errors.LocalEntryNotFoundError):
        # This says only that the cache lacks a file. Its cause says why the hub was no help.
        error = error.__cause__ or error
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "offline mode is on (HF_HUB_OFFLINE)"
    if not isinstance(error, errors.HfHubHTTPError):
        first_line = str(error).partition("\n")[0]
        return f"{type(error).__name__} ({first_line})"

    status = error.response.status_code
    if status in (401, 403, 404):
        return (
            f"the hub answered {status}. Check the spelling of the name, revision or folder; "
            "a private or gated model needs HF_TOKEN"
        )
    if status == 429:
        return "the hub answered 429, too many requests. Try again in a few minutes"
    return f"the hub answered {status}"
