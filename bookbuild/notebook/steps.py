"""Which names each statement of a cell reads and sets, found without running it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

# The methods of lists, dictionaries and sets that change their owner.
_CHANGING_METHODS = {
    "add", "append", "clear", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort",
    "update",
}  # fmt: skip
# Changing one of these changes how a result looks, and not what it is.
_DISPLAY_SETTINGS = re.compile(r"\brcParams\b|^pd\.options\b")
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_BLOCKS = (ast.For, ast.While, ast.If, ast.With, ast.Try, ast.Match)
_OWN_SCOPES = (*_DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class Step:
    """One statement at the top of a cell. Each name of an import has a step of its own.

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
    found = []
    own: set[str] = set()
    for statement in _statements(source):
        found.append(_step(statement, own))
        own |= found[-1].sets
    return tuple(found)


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
    try:
        statements = ast.parse(source).body
    except SyntaxError:  # the cell has failed, so the names that it was to set are as good as gone
        names = re.findall(r"^(\w+) *=", source, re.MULTILINE)
        statements = [ast.Delete([ast.Name(name, ast.Del()) for name in names])]

    for statement in statements:
        match statement:
            # This is how IPython records code under a magic, such as %%time.
            case ast.Expr(
                ast.Call(
                    ast.Attribute(attr="run_cell_magic" | "run_line_magic"),
                    [ast.Constant("time" | "capture" | "prun"), *_, ast.Constant(str(body))],
                )
            ):
                yield from _statements(body)
            # A name is the same whichever others are imported with it.
            case ast.Import(aliases):
                yield from (ast.Import([alias]) for alias in aliases)
            case ast.ImportFrom(module, aliases, level):
                yield from (ast.ImportFrom(module, [alias], level) for alias in aliases)
            case _:
                yield statement


def _step(statement: ast.stmt, set_above: set[str]) -> Step:
    """``set_above`` is the names that its cell has set before it."""
    reads, sets = _names(statement)
    if isinstance(statement, ast.AugAssign):
        reads |= sets
    elif isinstance(statement, _BLOCKS):
        # A block reads variables that it has just set. But if the cell gave one a value above,
        # the block may start from that value, or leave it as it is.
        reads = (reads - sets) | (sets & set_above)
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
        if _DISPLAY_SETTINGS.search(ast.unparse(target)):
            continue
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            changed.add(target.id)
    return changed
