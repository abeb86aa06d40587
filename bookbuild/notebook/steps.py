"""Which names each statement of a cell reads and sets, found without running it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from bookbuild.cells import parsed

# The methods of lists, dictionaries and sets that change their owner.
_CHANGING_METHODS = {
    "add", "append", "clear", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort",
    "update",
}  # fmt: skip
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_OWN_SCOPES = (*_DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class Step:
    """One statement at the top of a cell.

    Attributes:
        statement: Its syntax tree.
        code: The same as text, without comments or layout.
        reads: The global names whose earlier values it uses.
        sets: The global names that it binds.
        changes: The global names whose values it changes in place, as ``runs["new"] = ...`` does.
    """

    statement: ast.stmt
    code: str
    reads: frozenset[str]
    sets: frozenset[str]
    changes: frozenset[str]

    @property
    def is_definition(self) -> bool:
        """Whether it defines a function or a class, which reads its names only when called."""
        return isinstance(self.statement, _DEFINITIONS)

    @property
    def is_import(self) -> bool:
        return isinstance(self.statement, ast.Import | ast.ImportFrom)

    @property
    def is_assignment(self) -> bool:
        return isinstance(self.statement, ast.Assign | ast.AnnAssign | ast.AugAssign)


@cache
def steps(source: str) -> tuple[Step, ...]:
    """The statements of a cell, in order."""
    return tuple(_step(statement) for statement in _statements(source))


def needs(source: str) -> set[str]:
    """The names that a cell takes from earlier cells, or from Python itself."""
    needed: set[str] = set()
    own: set[str] = set()
    in_functions: set[str] = set()
    for step in steps(source):
        if step.is_definition:
            in_functions |= step.reads
        else:
            needed |= step.reads - own
        own |= step.sets
    return needed | (in_functions - own)


def _statements(source: str) -> Iterator[ast.stmt]:
    for statement in parsed(source).body:
        match statement:
            # This is how IPython records a cell under a magic, such as %%time.
            case ast.Expr(
                ast.Call(ast.Attribute(attr="run_cell_magic"), [_, _, ast.Constant(str(body))])
            ):
                yield from _statements(body)
            case _:
                yield statement


def _step(statement: ast.stmt) -> Step:
    reads, sets = _names(statement)
    if isinstance(statement, ast.AugAssign):
        reads |= sets
    elif not isinstance(statement, ast.Assign | ast.AnnAssign):
        reads -= sets  # a loop reads the variables that it has just set
    changes = set() if isinstance(statement, _DEFINITIONS) else _changed_in_place(statement) & reads
    code = ast.dump(statement)
    return Step(statement, code, frozenset(reads), frozenset(sets), frozenset(changes))


def _names(node: ast.AST) -> tuple[set[str], set[str]]:
    """The names that some code reads, and those that it sets, in the scope around it."""
    match node:
        case ast.Name(name, ast.Load()):
            return {name}, set()
        case ast.Name(name) | ast.arg(name):
            return set(), {name}
        case ast.alias(module, alias):
            return set(), {alias or module.partition(".")[0]}

    reads: set[str] = set()
    sets: set[str] = set()
    for child in ast.iter_child_nodes(node):
        child_reads, child_sets = _names(child)
        reads |= child_reads
        sets |= child_sets
    if isinstance(node, ast.ExceptHandler) and node.name:
        reads.discard(node.name)  # as in `except ValueError as error`
    if isinstance(node, _OWN_SCOPES):
        reads -= sets
        sets = {node.name} if isinstance(node, _DEFINITIONS) else set()
    return reads, sets


def _changed_in_place(statement: ast.stmt) -> set[str]:
    targets = []
    for node in ast.walk(statement):
        match node:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                targets.append(node.value)
            case ast.Expr(ast.Call(ast.Attribute(owner, method), keywords=keywords)):
                is_in_place = any(keyword.arg == "inplace" for keyword in keywords)
                if is_in_place or method in _CHANGING_METHODS:
                    targets.append(owner)

    changed = set()
    for target in targets:
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            changed.add(target.id)
    return changed
