"""Errors that are meant for the reader, and are shown without a traceback."""

import difflib
from collections.abc import Iterable


class BookError(Exception):
    """Something stopped the build, and the message says what."""

    def _render_traceback_(self) -> list[str]:
        """What IPython prints in place of the traceback."""
        return f"{type(self).__name__}: {self}".splitlines()


class ParameterError(BookError, ValueError):
    """A parameter has an unknown name, the wrong type or a value out of range."""


class OutOfDate(BookError):
    """A notebook's cell would show results that no longer follow from the cells above."""


class UnknownChapter(BookError):
    """The command line names a chapter that the book does not have."""


class ChecksFailed(BookError, AssertionError):
    """The run does not support a claim of the chapter's text."""


class ChapterSkipped(BookError):
    """The chapter cannot run here."""


class FigureError(BookError, ValueError):
    """A figure or table disagrees with its data, or leaves them unexplained."""


def unknown_name(name: str, valid: Iterable[str], owner: str) -> ParameterError:
    """The error for a parameter that ``owner`` does not have."""
    names = list(valid)
    hint = did_you_mean(name, names)
    return ParameterError(
        f"{owner} has no parameter {name!r}.{hint}\nValid names: {', '.join(names)}"
    )


def did_you_mean(name: str, valid: list[str]) -> str:
    """A sentence to append, which suggests the nearest valid name; empty if none is near."""
    close = difflib.get_close_matches(name, valid, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
