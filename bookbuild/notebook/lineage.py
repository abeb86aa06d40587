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
        self._origins: dict[str, Origin] = {}
        self._origins_after: list[dict[str, Origin]] = []  # each cell followed so far

    @property
    def running_cell(self) -> int:
        """Its place in the history."""
        return len(self._history) - 1

    def inputs(self) -> list[str]:
        """The variables that the running cell takes from earlier ones."""
        names = needs(self._history[-1]) if self._history else ()
        self._catch_up()
        return [origin.name for origin in self._look_up(names)]

    def changed_since(self, cell: int, names: Iterable[str]) -> list[str]:
        """Those of a cell's inputs that have changed since it ended, or that are changing now."""
        if cell == self.running_cell:
            return []
        self._catch_up()
        changing = {name for step in steps(self._history[-1]) for name in step.sets | step.changes}
        changed = []
        for name in names:
            then = self._origins_after[cell][name]
            is_changing = name in changing and not then.step.is_import
            if is_changing or self._origins[name].version != then.version:
                changed.append(name)
        return changed

    def cells_behind(self, names: Collection[str]) -> set[str]:
        """The source of every cell that had a part in these variables. To import is no part."""
        cells = set()
        for origin in _ancestry(self._look_up(names)):
            cells.update(origin.patches if origin.step.is_import else [origin.cell])
        return {self._history[cell] for cell in cells}

    def require_current(self, names: Collection[str]) -> None:
        """Refuse variables that come from a cell that failed, or from values that have changed."""
        self._catch_up()
        for result in self._look_up(names):
            for origin in _ancestry([result]):
                has_failed = origin.cell in self.failed and not origin.step.is_import
                if has_failed and self._origins[origin.name] is origin:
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
            f"Keep your change in the cell that first sets `{name}`. {_ADVICE}\n"
            f"If that `{name}` is a variable of your own, rename it first."
        )

    def _catch_up(self) -> None:
        for cell in range(len(self._origins_after), self.running_cell):
            source = self._history[cell]
            # Parameters change together, since the quick profile replaces some of them.
            shared = [step.code for step in steps(source)] if sets_parameters(source) else []
            for step in steps(source):
                self._follow(step, cell, "".join(shared) or step.code)
            self._origins_after.append(dict(self._origins))

    def _follow(self, step: Step, cell: int, code: str) -> None:
        inputs = [] if step.is_definition else self._look_up(step.reads)
        names = set(step.sets)
        for origin in inputs:
            origin.is_used = True
            if origin.name not in step.changes:
                continue
            if origin.step.is_import:  # a setting, as in mp.mp.dps, outdates no result
                origin.patches.append(cell)
            else:
                names.add(origin.name)

        version = hash((code, *(origin.version for origin in inputs)))
        # What a loop or another block sets counts as used there, so is not taken for an edit.
        could_be_an_edit = step.is_assignment or step.is_definition
        for name in names:
            is_used = name in step.sets and not could_be_an_edit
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
