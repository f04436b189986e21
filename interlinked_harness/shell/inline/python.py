"""Convert Python source into the common tree for inline programs."""

import ast
import textwrap
import warnings
from collections.abc import Iterable, Iterator

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.shell.inline import tree
from interlinked_harness.shell.inline.tree import NOTHING, Assign, Name, Node, Operation, Text, Unparsed

_FILE_NAME = "<inline program>"
_HOLE = "_known_only_at_run_time_"  # UNKNOWN itself is not allowed outside a string
_OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Div: "/",
    ast.Mod: "%",
    ast.And: "&&",
    ast.Or: "||",
    ast.Not: "!",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.In: "in",
    ast.NotIn: "not in",
}

# A stray backslash in the agent's program is not for our log.
warnings.filterwarnings("ignore", module=_FILE_NAME)


def read_python(source: str) -> Node:
    try:
        module = ast.parse(textwrap.dedent(source).replace(UNKNOWN, _HOLE), _FILE_NAME)
    except (SyntaxError, ValueError, MemoryError) as error:
        raise Unparsed from error
    return _block(module.body)


def _all(nodes: Iterable[ast.AST]) -> tuple[Node, ...]:
    return tuple(map(_node, nodes))


def _block(nodes: Iterable[ast.AST]) -> Node:
    return Operation("block", _all(nodes))


def _node(node: ast.AST) -> Node:
    known = (_value(node) or _operation(node)) if isinstance(node, ast.expr) else (_binding(node) or _control(node))
    return known or Operation("other", _all(ast.iter_child_nodes(node)))


def _value(node: ast.expr) -> Node | None:
    match node:
        case ast.Constant(value=str(text)):
            return Text(text.replace(_HOLE, UNKNOWN))
        case ast.Constant(value=bytes(data)):
            return Text(data.decode(errors="replace").replace(_HOLE, UNKNOWN))
        case ast.Constant(value=int(number)) if number.bit_length() < 64:
            return Text(str(number).lower())
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))) if number.bit_length() < 64:
            return Text(str(-number))
        case ast.Name(id=name):
            return Name(name)
        case ast.Attribute(value=of, attr=key):
            return tree.Member(_node(of), Text(key))
        case ast.Subscript(value=of, slice=ast.Slice(lower=ast.expr() as start, upper=None)):
            return tree.Invoke(tree.Member(_node(of), Text("slice")), (_node(start),))
        case ast.Subscript(value=of, slice=index):
            return tree.Member(_node(of), _node(index))
        case ast.Call(func=callee, args=args, keywords=keywords):
            named = tuple((each.arg or UNKNOWN, _node(each.value)) for each in keywords)
            return tree.Invoke(_node(callee), (*_all(args), *([tree.Mapping(named)] if named else [])))
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return Operation("list", _all(items))
        case ast.Dict(keys=keys, values=values):
            names = (str(key.value) if isinstance(key, ast.Constant) else UNKNOWN for key in keys)
            return tree.Mapping(tuple(zip(names, _all(values), strict=True)))
        case ast.Lambda(args=parameters, body=body):
            return tree.Function(_parameters(parameters), _node(body))
        case _:
            return None


def _operation(node: ast.expr) -> Node | None:
    match node:
        case ast.JoinedStr(values=parts):
            return Operation("+", (Text(""), *_all(parts)))
        case ast.FormattedValue(value=inner) | ast.Await(value=inner):
            return _node(inner)
        case ast.Starred(value=inner):
            return Operation("spread", (_node(inner),))
        case ast.BinOp(left=left, op=op, right=right) | ast.Compare(left=left, ops=[op], comparators=[right]):
            return Operation(_OPERATORS.get(type(op), "other"), _all((left, right)))
        case ast.BoolOp(op=connective, values=operands):
            return Operation(_OPERATORS[type(connective)], _all(operands))
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return Operation("!", (_node(operand),))
        case ast.IfExp(test=test, body=then, orelse=otherwise):
            return tree.When(_node(test), _node(then), _node(otherwise))
        case ast.NamedExpr(target=target, value=value):
            return Assign(_node(target), _node(value))
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            return _comprehension(_node(node.elt), node.generators)
        case ast.DictComp():
            return _comprehension(_node(node.value), node.generators)
        case _:
            return None


def _comprehension(body: Node, clauses: list[ast.comprehension]) -> Node:
    for clause in reversed(clauses):
        for test in clause.ifs:
            body = tree.When(_node(test), body, NOTHING)
        body = tree.Each(_node(clause.target), _node(clause.iter), body)
    return body


def _parameters(declared: ast.arguments) -> tuple[Node, ...]:
    positional = [*declared.posonlyargs, *declared.args]
    defaults = [*[None] * (len(positional) - len(declared.defaults)), *declared.defaults, *declared.kw_defaults]
    names = (Name(each.arg) for each in (*positional, *declared.kwonlyargs))
    plain: list[Node] = [
        Assign(name, _node(default)) if default else name for name, default in zip(names, defaults, strict=True)
    ]
    if declared.vararg:
        plain.insert(len(positional), Operation("spread", (Name(declared.vararg.arg),)))
    return tuple(plain)


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[Node]:
    for each in node.names:
        if isinstance(node, ast.ImportFrom):
            yield Assign(Name(each.asname or each.name), tree.imported(f"{node.module}.{each.name}"))
        elif each.asname:
            yield Assign(Name(each.asname), tree.imported(each.name))


def _binding(node: ast.AST) -> Node | None:
    match node:
        case ast.Import() | ast.ImportFrom():
            return Operation("block", tuple(_imports(node)))
        case ast.Assign(targets=targets, value=assigned):
            result = _node(assigned)
            for each in targets:
                result = Assign(_node(each), result)
            return result
        case ast.AnnAssign(target=target, value=ast.expr() as value):
            return Assign(_node(target), _node(value))
        case ast.withitem(optional_vars=ast.expr() as name, context_expr=value):
            return Assign(_node(name), _node(value))
        case ast.AugAssign(target=target, op=op, value=value):
            return Assign(_node(target), Operation(_OPERATORS.get(type(op), "other"), _all((target, value))))
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return Assign(Name(node.name), tree.Function(_parameters(node.args), _block(node.body)))
        case _:
            return None


def _control(node: ast.AST) -> Node | None:
    match node:
        case ast.Expr(value=value):
            return _node(value)
        case ast.For() | ast.AsyncFor():
            loop = tree.Each(_node(node.target), _node(node.iter), _block(node.body))
            return Operation("block", (loop, *_all(node.orelse)))
        case ast.While(test=test, body=body, orelse=after):
            return tree.While(_node(test), _block((*body, *after)))
        case ast.If(test=test, body=then, orelse=otherwise):
            return tree.When(_node(test), _block(then), _block(otherwise))
        case ast.Return(value=ast.expr() as value):
            return Operation("return", (_node(value),))
        case ast.Continue():
            return Operation("skip")
        case ast.Break():
            return tree.Invoke(Name("break"))
        case _:
            return None
