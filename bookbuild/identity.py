"""What the book is called and where it is: the one reader of those settings in ``_config.yml``."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from bookbuild.errors import BookError

_ADDRESS = r"https?://[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d+)?"
_STEP = r"/(?:[\w.~+@-]|%[0-9a-f]{2})+"
# For each setting: its key, the environment variable that overrides it, its form and an example.
_SETTINGS = {
    "base_url": ("html.baseurl", "BOOK_URL", rf"{_ADDRESS}({_STEP})*", "https://example.org/book"),
    "repository": (
        "repository.url",
        "BOOK_REPOSITORY",
        rf"{_ADDRESS}({_STEP})+",
        "https://github.com/OWNER/NAME",
    ),
    "doi": ("doi", "", r"10\.\d{4,9}/[\w.;()/:-]+", "10.1234/abc.5678"),
}


@dataclass(frozen=True)
class Site:
    """The book's title, author and year, and its addresses. One that is not set is empty."""

    title: str
    author: str
    year: str
    base_url: str = ""
    repository: str = ""
    doi: str = ""

    @classmethod
    def load(cls, source_root: Path) -> Self:
        """Read the settings, and refuse an address or a DOI that is not one."""
        config = yaml.safe_load((source_root / "_config.yml").read_text(encoding="utf-8"))
        if not (isinstance(config, dict) and {"title", "author", "copyright"} <= config.keys()):
            raise BookError("_config.yml must set title, author and copyright.")
        found = {}
        value: Any
        for name, (key, variable, form, example) in _SETTINGS.items():
            value, origin = config, f"{key} in _config.yml"
            for part in key.split("."):
                value = value.get(part) if isinstance(value, dict) else value
            if variable and os.environ.get(variable):
                value, origin = os.environ[variable], variable
            text = found[name] = str(value or "").strip().rstrip("/")
            if text and not re.fullmatch(form, text, re.IGNORECASE | re.ASCII):
                raise BookError(f"{origin} must be empty or look like {example}; got {value!r}.")
        found["repository"] = found["repository"].removesuffix(".git")
        return cls(config["title"], config["author"], str(config["copyright"]), **found)

    def cff(self, text: str) -> str:
        """The text of ``CITATION.cff``, with the addresses that are set."""
        given = {"url": self.base_url, "repository-code": self.repository, "doi": self.doi}
        fields = yaml.safe_load(text) | {key: value for key, value in given.items() if value}
        return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)

    def url(self, path: str) -> str | None:
        """The public address of a file of the site, if the site has one."""
        return f"{self.base_url}/{path}" if self.base_url else None
