"""Work out whether a Python module still provides a removed name at run time, as through `__getattr__`."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from enum import IntEnum

from interlinked_harness.graph.python.outline import DYNAMIC

# Puts another module in place, which adds no name to this one.
_OTHER_MODULE = re.compile(r"sys\.modules\[(?!__name__\])[^]\n]*\]")
_READS = ("get", "keys", "items", "values")


class Fate(IntEnum):
    """What has become of a name. Of several answers, the greatest counts."""

    LOST = 0
    UNKNOWN = 1
    SERVED = 2


class Shim:
    """The statements with which a module creates names at run time, and the other statements that they depend on."""

    def __init__(self, text: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                self._body = ast.parse(text).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self._body = []  # the project's Python may be newer than ours
        self._text = text
        lines = _OTHER_MODULE.sub("", text.replace("\r\n", "\n")).split("\n")
        self._makers = [each for each in self._body if DYNAMIC.search(_text_of(each, lines))]

    def fate_of(self, name: str) -> Fate:
        if not self._body:
            return Fate.SERVED if is_quoted(name, self._text) else Fate.UNKNOWN
        if any(_spells(node, name) for statement in self._reach() for node in ast.walk(statement)):
            return Fate.SERVED
        return max(map(self._fate_of_unlisted, self._makers), default=Fate.LOST)

    def words(self) -> set[str]:
        """Return the identifiers in the shim, which include the modules that it forwards to."""
        return {node.id for each in self._reach() for node in ast.walk(each) if isinstance(node, ast.Name)}

    def _reach(self) -> list[ast.stmt]:
        reached = list(self._makers)
        others = {each: set(_touched(each)) for each in self._body if each not in reached}
        for statement in reached:
            # A name that is left in `__all__` is not served by standing there.
            used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)} - {"__all__"}
            for other in [each for each, touched in others.items() if touched & used]:
                reached.append(other)
                del others[other]
        return reached

    def _fate_of_unlisted(self, maker: ast.stmt) -> Fate:
        """Tell what one statement does for a name that is nowhere spelled out."""
        if not (isinstance(maker, ast.FunctionDef) and maker.name == "__getattr__"):
            return Fate.UNKNOWN
        parameters = [*maker.args.posonlyargs, *maker.args.args]
        if not parameters:
            return Fate.UNKNOWN
        asked = parameters[0].arg
        if not any(isinstance(node, ast.Raise) or _is_name(node, asked) for node in ast.walk(maker)):
            return Fate.SERVED  # it gives the same answer to every name
        return Fate.LOST if _Lookup(asked, self._tables()).refuses(maker.body) else Fate.UNKNOWN

    def _tables(self) -> set[str]:
        """Return the names of the collections whose keys are all written out, and which nothing adds to."""
        tables: dict[str, ast.expr] = {}
        for statement in self._body:
            match statement:
                case ast.Assign([ast.Name(name) as target], value) | ast.AnnAssign(ast.Name(name) as target, _, value):
                    if value and _is_written_out(value) and name != "__all__":
                        tables[name] = target
                case _:
                    pass
        for node in (node for statement in self._body for node in ast.walk(statement)):
            match node:
                case ast.Name(name, ast.Store()) if node is not tables.get(name):
                    tables.pop(name, None)
                case ast.Subscript(ast.Name(name), _, ast.Store()):
                    tables.pop(name, None)
                case ast.Attribute(ast.Name(name), method) if method not in _READS:
                    tables.pop(name, None)
        return set(tables)


class _Lookup:
    """Follows a module's `__getattr__` as it would run for a name that none of its tables has."""

    def __init__(self, asked: str, tables: set[str]) -> None:
        self._asked, self._tables = asked, tables
        self._misses: set[str] = set()  # variables that hold the None of `table.get(name)`

    def refuses(self, body: Sequence[ast.stmt]) -> bool | None:
        """Return True if these statements certainly raise, False if they may return, and None if they carry on."""
        for statement in body:
            if (verdict := self._step(statement)) is not None:
                return verdict
        return None

    def _step(self, statement: ast.stmt) -> bool | None:
        match statement:
            case ast.Raise():
                return True
            case ast.If(test, body, orelse) if (holds := self._holds(test)) is not None:
                return self.refuses(body if holds else orelse)
            case ast.Try([first, *_], [handler]) if self._raises_key_error(first):
                return self.refuses(handler.body)
            case ast.Assign([ast.Name(variable)], value) if self._is_miss(value):
                self._misses.add(variable)
                return None
        if self._raises_key_error(statement):
            return True
        return False if any(isinstance(node, ast.Return) for node in ast.walk(statement)) else None

    def _holds(self, test: ast.expr) -> bool | None:
        match test:
            case ast.UnaryOp(ast.Not(), operand) if (holds := self._holds(operand)) is not None:
                return not holds
            case ast.BoolOp(ast.And(), values) if any(self._holds(each) is False for each in values):
                return False
            case ast.BoolOp(ast.Or(), values) if all(self._holds(each) is False for each in values):
                return False
            case ast.Compare(left, [ast.Is() | ast.IsNot() as how], [ast.Constant(None)]) if self._is_miss(left):
                return isinstance(how, ast.Is)
            case ast.Compare(ast.Name(self._asked), [how], [right]) if self._is_listed(right):
                return isinstance(how, ast.NotEq | ast.NotIn)
        return False if self._is_miss(test) else None

    def _is_listed(self, node: ast.expr) -> bool:
        return node.id in self._tables if isinstance(node, ast.Name) else _is_written_out(node)

    def _is_miss(self, node: ast.expr) -> bool:
        match node:
            case ast.NamedExpr(_, value):
                return self._is_miss(value)
            case ast.Call(ast.Attribute(table, "get"), [ast.Name(self._asked)]):
                return self._is_listed(table)
            case _:
                return isinstance(node, ast.Name) and node.id in self._misses

    def _raises_key_error(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Assign(value=ast.Subscript(table, key)) | ast.Return(ast.Subscript(table, key)):
                return self._is_listed(table) and _is_name(key, self._asked)
            case _:
                return False


def is_quoted(name: str, text: str) -> bool:
    """Tell whether some string in the text is this name, alone or after that of a module."""
    return re.search(rf"""["'](?:[\w.]+[.:])?{re.escape(name)}["']""", text) is not None


def _text_of(statement: ast.stmt, lines: list[str]) -> str:
    first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
    return "\n".join(lines[first - 1 : statement.end_lineno])


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _is_written_out(node: ast.expr) -> bool:
    match node:
        case ast.Dict(keys):
            return bool(keys) and all(isinstance(each, ast.Constant) for each in keys)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return bool(items) and all(isinstance(each, ast.Constant) for each in items)
        case ast.Call(ast.Name("frozenset" | "set"), [items]):
            return _is_written_out(items)
        case _:
            return isinstance(node, ast.Constant)


def _spells(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value.rpartition(".")[2] == name
    return isinstance(node, ast.keyword) and node.arg == name


def _touched(statement: ast.stmt) -> Iterator[str]:
    """Yield the names that a top-level statement defines, or may fill."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name
        return
    for node in ast.walk(statement):
        match node:
            case ast.Name(name, ast.Store()) | ast.Subscript(ast.Name(name), _, ast.Store()):
                yield name
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)) | ast.Name(name))):
                yield name
            case _:
                pass
