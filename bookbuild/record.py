"""What one run of one chapter leaves behind: a folder of files, described by ``record.json``."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from bookbuild.files import write_json

FORMAT = 2
OUTPUT_VARIABLE = "BOOKBUILD_OUTPUT"  # names the folder, in the environment of a build's kernel

Kind = Literal["full", "quick", "custom"]
Status = Literal["ok", "failed-checks", "skipped"]


@dataclass
class Figure:
    """A figure whose files are ``ID.pdf``, ``ID.svg``, ``ID.png`` and ``ID.csv``."""

    id: str
    title: str
    caption: str
    alt: str
    result: str
    rtol: float
    atol: float
    columns: dict[str, str] = field(default_factory=dict)  # the meaning of each column of the CSV
    live: bool = False  # whether ``ID-chart.json`` holds a Vega-Lite chart to show in its place
    prompt: str = ""  # what to try with that chart
    slide: bool = False  # whether ``ID-slide.pdf``, ``.svg`` and ``.png`` hold a version for talks

    @property
    def full_caption(self) -> str:
        """The title, the caption and any prompt, as Markdown."""
        heading = self.title.rstrip(".")
        return f"**{heading}.** {self.caption} {self.prompt}".strip()


@dataclass
class Table:
    """A table whose file is ``ID.csv``."""

    id: str
    caption: str
    columns: dict[str, str] = field(default_factory=dict)
    rtol: float = 1e-6
    atol: float = 0.0


@dataclass
class Quoted:
    """How ``make verify`` judges a value that the text quotes."""

    number: float | None  # before it was rounded; None if it was given as text
    rtol: float
    atol: float


@dataclass
class Check:
    """A claim of the text, and whether the run supports it."""

    claim: str
    passed: bool
    detail: str


@dataclass
class Record:
    """One run of one chapter."""

    chapter: str
    kind: Kind = "full"
    status: Status = "ok"
    reason: str = ""  # why it was skipped
    label: str = ""  # the stamp on its figures; empty for the published run
    parameters: dict[str, Any] = field(default_factory=dict)  # as they were in effect
    changed: list[str] = field(default_factory=list)  # those that the reader changed
    values: dict[str, str] = field(default_factory=dict)  # the numbers quoted in the text
    quoted: dict[str, Quoted] = field(default_factory=dict)  # and their tolerances
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    commit: str | None = None  # ends in "-dirty" if there were uncommitted changes
    versions: dict[str, str] = field(default_factory=dict)
    key: str = ""  # a digest of everything that the run depended on
    checksum: str = ""  # a digest of the files that it made
    seconds: float = 0.0  # the time it took, times the cores it had
    folder: Path = Path()  # where the files are; not stored

    @property
    def notebook(self) -> Path:
        """The executed notebook."""
        return self.folder / "notebook.ipynb"

    @property
    def downloads(self) -> list[Figure | Table]:
        """The figures and tables, each of which has its data in ``ID.csv``."""
        return [*self.figures, *self.tables]

    @property
    def short_commit(self) -> str:
        """Twelve digits of the commit, keeping any "-dirty"; empty outside a git checkout."""
        return re.sub(r"^([0-9a-f]{12})[0-9a-f]+", r"\1", self.commit or "")

    def permalink(self, figure: Figure) -> str:
        """The figure's address within the site."""
        return f"chapters/{self.chapter}.html#fig-{figure.id}"

    def failed_claims(self) -> str:
        """The claims that the run does not support, in words."""
        lines = [f"{self.chapter}: this run does not support what the text claims:"]
        for check in self.checks:
            if not check.passed:
                detail = f": {check.detail}" if check.detail else ""
                lines.append(f"  - {check.claim}{detail}")
        return "\n".join(lines)

    def save(self) -> None:
        """Write ``record.json`` into the run's folder."""
        fields = {"format": FORMAT, **asdict(self)}
        del fields["folder"]
        write_json(self.folder / "record.json", fields)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read the record in ``folder``."""
        fields = json.loads((folder / "record.json").read_text(encoding="utf-8"))
        if fields.pop("format", None) != FORMAT:
            raise ValueError(f"{folder / 'record.json'} is not a record of format {FORMAT}")
        fields["figures"] = [Figure(**entry) for entry in fields["figures"]]
        fields["tables"] = [Table(**entry) for entry in fields["tables"]]
        fields["checks"] = [Check(**entry) for entry in fields["checks"]]
        fields["quoted"] = {name: Quoted(**entry) for name, entry in fields["quoted"].items()}
        return cls(**fields, folder=folder)
