"""What a Sphinx build knows about the chapters' runs."""

from dataclasses import dataclass, field

from sphinx.environment import BuildEnvironment

from bookbuild.identity import Site
from bookbuild.record import Figure, Record


@dataclass
class Runs:
    """The chapters and their runs. Chapters are read first, so the other pages see them all.

    A build is ``staged`` if bookbuild ran the chapters beforehand, and so has every file of each
    figure. Under plain Jupyter Book it is not, and a figure has only its PNG.
    """

    site: Site
    staged: bool
    records: dict[str, Record] = field(default_factory=dict)
    published: dict[str, dict[str, str]] = field(default_factory=dict)  # each chapter's values
    titles: dict[str, str] = field(default_factory=dict)  # of all chapters, run or not
    openings: dict[str, str] = field(default_factory=dict)  # the text above each one's first cell
    headlines: set[str] = field(default_factory=set)  # the figures that the landing page shows

    def attach(self, env: BuildEnvironment) -> None:
        """Keep this with the build, for `of` to find."""
        vars(env)["book_runs"] = self

    @staticmethod
    def of(env: BuildEnvironment) -> "Runs":
        """The runs of the build that has this environment."""
        return vars(env)["book_runs"]

    def find(self, id: str) -> tuple[Record, Figure] | None:
        """A figure, with the run that made it."""
        for record in self.records.values():
            for figure in record.figures:
                if figure.id == id:
                    return record, figure
        return None

    def absent(self, chapter: str) -> bool:
        """Whether this is a chapter of the book that has no results in this build."""
        return chapter in self.titles and not self.ran(chapter)

    def ran(self, chapter: str) -> bool:
        """Whether the chapter has results in this build."""
        return chapter in self.records and self.records[chapter].status != "skipped"
