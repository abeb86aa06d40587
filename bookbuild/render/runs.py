"""What a Sphinx build knows about the chapters' runs."""

from dataclasses import dataclass, field

from sphinx.environment import BuildEnvironment

from bookbuild.identity import Site
from bookbuild.record import Figure, Record


@dataclass
class Runs:
    """The chapters and their runs. Chapters are read first, so the other pages see them all."""

    site: Site
    staged: bool  # by bookbuild, so with every file of each figure; plain Jupyter Book has PNGs
    records: dict[str, Record] = field(default_factory=dict)
    published: dict[str, dict[str, str]] = field(default_factory=dict)  # each chapter's values
    titles: dict[str, str] = field(default_factory=dict)  # of all chapters, run or not
    headlines: set[str] = field(default_factory=set)  # the figures that the landing page shows

    @staticmethod
    def of(env: BuildEnvironment) -> "Runs":
        return vars(env)["book_runs"]

    def find(self, id: str) -> tuple[Record, Figure] | None:
        """A figure, with the run that made it."""
        pairs = ((r, figure) for r in self.records.values() for figure in r.figures)
        return next((pair for pair in pairs if pair[1].id == id), None)

    def absent(self, chapter: str) -> bool:
        """Whether this is a chapter of the book that has no results in this build."""
        return chapter in self.titles and not self.ran(chapter)

    def ran(self, chapter: str) -> bool:
        return chapter in self.records and self.records[chapter].status != "skipped"
