"""Which chapters a command is about, and the parameters of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bookbuild.errors import unknown_name
from bookbuild.parameters import Settings
from bookbuild.record import Kind
from bookbuild.run.spec import Spec, chapter_paths


@dataclass(frozen=True)
class Plan:
    """The chapters that the reader asked for, each with checked parameters."""

    runs: list[tuple[Spec, Settings]]

    @classmethod
    def make(cls, source_root: Path, chapters: Sequence[str], given: Mapping[str, str]) -> Self:
        """Give each parameter to the chapters that have it; refuse any that is wrong."""
        specs = [Spec.read(path) for path in chapter_paths(source_root, chapters)]
        known = dict.fromkeys(name for spec in specs for name in spec.schema.defaults)
        owner = specs[0].name if len(specs) == 1 else "The book"
        for name in given:
            if name not in known:
                raise unknown_name(name, known, owner)

        runs = []
        for spec in specs:
            own = {name: value for name, value in given.items() if name in spec.schema.defaults}
            runs.append((spec, spec.schema.settle(own)))
        # Chapters that the changes do not touch have no place in a changed run.
        changed = [(spec, settings) for spec, settings in runs if settings.changed]
        return cls(changed or runs)

    @property
    def kind(self) -> Kind:
        """The kind of run, which is the same for all its chapters."""
        _, settings = self.runs[0]
        return settings.kind

    @property
    def specs(self) -> list[Spec]:
        return [spec for spec, _ in self.runs]

    @property
    def chapters(self) -> list[str]:
        return [spec.name for spec in self.specs]
