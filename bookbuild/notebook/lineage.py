"""What each of a notebook's variables was computed from, and whether that has changed since.

A reader edits a cell and runs some others, in any order. The cells that have run are followed here
one statement at a time. Each value gets a version, which is a digest of its statement and of the
versions that the statement read. So running the same code again changes no version.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from bookbuild.errors import OutOfDate
from bookbuild.notebook.history import sets_parameters
from bookbuild.notebook.steps import Step, needs, steps

_ADVICE = "Then run that cell and the ones below it, or choose Run All Cells."


@dataclass(eq=False)
class Origin:
    """Where one value of a variable came from.

    Attributes:
        name: The variable.
        step: The statement that set it.
        cell: The place of that statement's cell in the history.
        version: Equal for two values that the same code made from the same inputs.
        inputs: The values that the statement read.
        is_used: Whether a later statement has read it.
        patches: For a module, the cells that have changed something in it.
    """

    name: str
    step: Step
    cell: int
    version: int
    inputs: list["Origin"]
    is_used: bool = False
    patches: list[int] = field(default_factory=list)


class Lineage:
    """Follows ``history``, a list of cells that grows, up to the cell that is running.

    Attributes:
        failed: The places in the history of the cells that stopped with an error.
    """

    def __init__(self, history: list[str], failed: Iterable[int] = ()) -> None:
        self.failed = set(failed)
        self._history = history
        self._followed = 0  # how many of its cells
        self._origins: dict[str, Origin] = {}

    def inputs(self) -> dict[str, int]:
        """The version of each variable that the running cell takes from earlier ones."""
        self._catch_up()
        names = needs(self._history[-1]) if self._history else ()
        return {origin.name: origin.version for origin in self._look_up(names)}

    def changed(self, versions: dict[str, int]) -> list[str]:
        """Which variables, of an earlier result of `inputs`, have another version now."""
        self._catch_up()
        return [name for name in versions if self._origins[name].version != versions[name]]

    def cells_behind(self, names: Collection[str]) -> set[str]:
        """The source of every cell that had a part in these variables."""
        cells = set()
        for origin in _ancestry(self._look_up(names)):
            cells |= {origin.cell, *origin.patches}
        return {self._history[cell] for cell in cells}

    def require_current(self, names: Collection[str]) -> None:
        """Refuse variables that come from a cell that failed, or from values that have changed."""
        for result in self._look_up(names):
            for origin in _ancestry([result]):
                if origin.cell in self.failed and self._origins[origin.name] is origin:
                    raise OutOfDate(
                        f"The cell that sets `{origin.name}` stopped with an error.\n"
                        f"Mend it. {_ADVICE}"
                    )
                for used in origin.inputs:
                    if self._is_outdated(used, origin, names):
                        raise OutOfDate(self._explanation(result.name, used.name))

    def _is_outdated(self, used: Origin, by: Origin, wanted: Collection[str]) -> bool:
        """Whether a value that went into ``by`` has been replaced by one that was meant to."""
        now = self._origins[used.name]
        if now.version == used.version or now.cell <= by.cell:
            return False
        # As in table = table[table.x > 0], also when the same code has run again since.
        if any(origin.version == by.version for origin in _ancestry([now])):
            return False
        if used.cell != by.cell:
            return True
        # Cells reuse names such as `rows` for work of their own. But a new value is an edit if the
        # running cell would show it beside the old results, or if nothing else has used it.
        return used.name in wanted or (used.step.is_assignment and not now.is_used)

    def _explanation(self, result: str, name: str) -> str:
        if sets_parameters(self._history[self._origins[name].cell]):
            return f"`{result}` was computed before the parameters changed.\nChoose Run All Cells."
        return (
            f"`{result}` was computed before `{name}` changed.\n"
            f"Keep your change in the cell that first sets `{name}`. {_ADVICE}"
        )

    def _catch_up(self) -> None:
        for cell in range(self._followed, len(self._history) - 1):
            source = self._history[cell]
            # Parameters change together, since the quick profile replaces some of them.
            shared = [step.code for step in steps(source)] if sets_parameters(source) else []
            for step in steps(source):
                self._follow(step, cell, "".join(shared) or step.code)
            self._followed = cell + 1

    def _follow(self, step: Step, cell: int, code: str) -> None:
        inputs = [] if step.is_definition else self._look_up(step.reads)
        names = set(step.sets)
        for origin in inputs:
            origin.is_used = True
            if origin.name not in step.changes:
                continue
            if origin.step.is_import:  # a setting, as in pd.options, outdates no result
                origin.patches.append(cell)
            else:
                names.add(origin.name)

        version = hash((code, *(origin.version for origin in inputs)))
        is_in_loop = not step.is_assignment and not step.is_definition
        for name in names:
            is_used = is_in_loop and name in step.sets
            self._origins[name] = Origin(name, step, cell, version, inputs, is_used)

    def _look_up(self, names: Iterable[str]) -> list[Origin]:
        """The present values of these names, and of those that their functions will read."""
        found: dict[str, Origin] = {}
        waiting = list(names)
        while waiting:
            name = waiting.pop()
            if name in found or name not in self._origins:
                continue
            found[name] = self._origins[name]
            if found[name].step.is_definition:
                waiting += found[name].step.reads
        return [found[name] for name in sorted(found)]


def _ancestry(origins: Iterable[Origin]) -> Iterator[Origin]:
    """These values, and all that went into them, each once."""
    seen = set()
    waiting = list(origins)
    while waiting:
        origin = waiting.pop()
        if origin not in seen:
            seen.add(origin)
            waiting += origin.inputs
            yield origin
