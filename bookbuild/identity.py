"""What the book is called and where it is: the one reader of those settings in ``_config.yml``."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from bookbuild.errors import BookError

_HOST = r"https?://[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d+)?"
_PATH_STEP = r"/(?:[\w.~+@-]|%[0-9a-f]{2})+"


@dataclass(frozen=True)
class _Address:
    """A setting that says where the book is. It may be left empty."""

    key: str  # in _config.yml, with dots between the levels
    pattern: str
    example: str
    variable: str = ""  # of the environment, which takes the place of the key if it is set

    def read(self, config: dict[str, Any]) -> str:
        """The setting without a final slash. One of the wrong form is refused."""
        value: Any = config
        for level in self.key.split("."):
            if isinstance(value, dict):
                value = value.get(level)
        origin = f"{self.key} in _config.yml"
        if self.variable and os.environ.get(self.variable):
            value = os.environ[self.variable]
            origin = self.variable

        text = str(value or "").strip().rstrip("/")
        if text and not re.fullmatch(self.pattern, text, re.IGNORECASE | re.ASCII):
            raise BookError(f"{origin} must be empty or look like {self.example}; got {value!r}.")
        return text


_BASE_URL = _Address(
    key="html.baseurl",
    pattern=rf"{_HOST}({_PATH_STEP})*",
    example="https://example.org/book",
    variable="BOOK_URL",
)
_REPOSITORY = _Address(
    key="repository.url",
    pattern=rf"{_HOST}({_PATH_STEP})+",
    example="https://github.com/OWNER/NAME",
    variable="BOOK_REPOSITORY",
)
_DOI = _Address(key="doi", pattern=r"10\.\d{4,9}/[\w.;()/:-]+", example="10.1234/abc.5678")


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
        return cls(
            title=config["title"],
            author=config["author"],
            year=str(config["copyright"]),
            base_url=_BASE_URL.read(config),
            repository=_REPOSITORY.read(config).removesuffix(".git"),
            doi=_DOI.read(config),
        )

    def cff(self, text: str) -> str:
        """The text of ``CITATION.cff``, with the addresses that are set."""
        given = {"url": self.base_url, "repository-code": self.repository, "doi": self.doi}
        fields = yaml.safe_load(text)
        fields.update({key: value for key, value in given.items() if value})
        return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)

    def url(self, path: str) -> str | None:
        """The public address of a file of the site, if the site has one."""
        return f"{self.base_url}/{path}" if self.base_url else None
