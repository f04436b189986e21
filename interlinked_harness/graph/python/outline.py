"""Extract the outline of a Python file."""

import ast
import contextlib
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from tree_sitter import Node

from interlinked_harness.core.syntax.lines import line_finder
from interlinked_harness.core.syntax.source import captures_in, descendants, line_of, parse, text_of
from interlinked_harness.graph.outline import WHOLE, Export, Import, Kind, Mark, Outline, Taken, Topic
from interlinked_harness.graph.routes import python_routes
from interlinked_harness.graph.usage import with_members

_WANTED = "[(import_statement) (import_from_statement) (global_statement) (match_statement)] @wanted"
_CATCHES_IMPORT_ERROR = re.compile(r"ImportError|ModuleNotFoundError")
_CATCHES_ANY = re.compile(r"except\s*:|\b(Base)?Exception\b")
_GIVES_UP = re.compile(r"\braise\b|\bexit\(")
# A module that does any of this can supply names that its text does not show.
DYNAMIC = re.compile(
    r"^[ \t]*(?:def )?__getattr__\b(?!\(\s*(?:self|cls))|^(?:\w.*)?\b(?:exec\(|locals\(\)|vars\(\)|__getattr__\b)"
    r"|(?<![.\w])__path__\b|sys\.modules\[[^]\n]*\](?: *=[^=]|\.__|,)|sys\.modules\[__name__\]$"
    r"|sys\.meta_path|declare_namespace|global_enum"
    r"|\._convert_\(|globals\(\)(?:\[[^\n]*\] *=[^=]|\.(?:update|setdefault)|[,)]|$)|^ +(?:locals|vars)\(\)\[",
    re.M,
)
_MAY_BE_DYNAMIC = (
    "__getattr__",
    "exec(",
    "locals()",
    "vars()",
    "__path__",
    "sys.m",
    "_namespace",
    "_enum",
    "_convert_",
)
_MAY_MAKE_MODULES = ("__path__", "sys.m", "_namespace", "exec(")
_PLAINLY_DEFINED = re.compile(r"^(?:(?:async +)?def +|class +)(\w+)|^(\w+) *[:=]", re.M)
_SCOPES = ("function_definition", "class_definition", "lambda")
_HOLDS_STATEMENTS = re.compile(r"block|ERROR|decorated_definition|(?:if|try|with|for|while|match)_statement|\w+_clause")
_INTERFACES = re.compile(r"\b(?:Protocol|ABC|ABCMeta)\b")
_DATA = re.compile(r"\b(?:TypedDict|NamedTuple|\w*Enum|BaseModel|Struct)\b")
_DISCRIMINANT = re.compile(r"""(?:\.|\[["'])(kind|type|tag)(?:["']\])?$""")


@lru_cache(maxsize=4)
def tree_of(text: str) -> Node:
    return parse("python", text)


def outline_of(path: str, text: str) -> Outline:
    root = tree_of(text)
    imports: list[Import] = []
    spans, marks = [], list(python_routes(path, text, root))
    exports: dict[str, Export] = {}
    for node in captures_in(root, "python", _WANTED):
        if node.type == "global_statement":
            exports |= {text_of(name): Export(Kind.VALUE, line_of(node)) for name in node.named_children}
        elif node.type == "match_statement":
            marks += _cases(node)
        elif not node.has_error:
            imports += _imports(node)
            spans.append((node.start_byte, node.end_byte))
    passed = (each for one in imports for each in one.taken if each.passed_as not in ("", WHOLE))
    exports |= {each.passed_as: Export(Kind.BORROWED, each.line) for each in passed}
    declared = declarations(root)
    for name, (node, *_) in declared.items():
        is_decorated = (before := node.prev_named_sibling) is not None and before.type == "decorator"
        exports[name] = Export(kind_of(node), line_of(node), is_decorated)
        marks += (Mark(Topic.IMPLEMENTS, base, line_of(node)) for base in _bases(node))
    is_partial = _ends_in_an_empty_block(root) or not (_has_only_local_errors(root) or _is_python(text))
    if root.has_error:
        line_at = line_finder(text)
        for match in _PLAINLY_DEFINED.finditer(text):
            exports.setdefault(match[1] or match[2], Export(Kind.VALUE, line_at(match.start())))
    is_open = any(sign in text for sign in (*_MAY_BE_DYNAMIC, "globals()")) and DYNAMIC.search(text.replace("\r", ""))
    public = _public(declared.get("__all__", []), text)
    makes_only_names = bool(is_open) and not any(sign in text for sign in _MAY_MAKE_MODULES)
    used = with_members(imports, text, spans)
    return Outline(used, exports, tuple(marks), bool(is_open), is_partial, public, makes_only_names)


def declarations(root: Node) -> dict[str, list[Node]]:
    """Map each name at the top level of a module or class body to the nodes that bind it, leaving out imports."""
    found: dict[str, list[Node]] = defaultdict(list)
    pending = root.named_children[::-1]
    while pending:
        node = pending.pop()
        if node.type in _SCOPES:
            found[text_of(node.child_by_field_name("name"))].append(node)
        elif node.type in ("expression_statement", "as_pattern", "parenthesized_expression", "with_item"):
            pending += reversed(node.named_children)
        elif node.type in ("assignment", "type_alias_statement", "named_expression", "as_pattern_target"):
            for name in _bound(node.named_children[0]):
                found[name].append(node)
            pending += filter(None, [node.child_by_field_name("right")])
        elif _HOLDS_STATEMENTS.fullmatch(node.type):
            for name in _bound(node.child_by_field_name("left")):
                found[name].append(node)
            pending += reversed(node.named_children)
    found.pop("", None)
    return found


def _bound(target: Node | None) -> list[str]:
    parts = (target, *descendants(target, stop_at=("attribute", "subscript", "type_parameter"))) if target else ()
    is_plain = target is not None and target.type not in ("attribute", "subscript")
    return [text_of(each) for each in parts if is_plain and each.type == "identifier"]


def kind_of(node: Node) -> Kind:
    if node.type == "function_definition":
        return Kind.FUNCTION
    if node.type == "class_definition":
        bases = text_of(node.child_by_field_name("superclasses"))
        is_data = _DATA.search(bases) or "dataclass" in text_of(node.prev_named_sibling).partition("\n")[0]
        if _INTERFACES.search(bases):
            return Kind.INTERFACE
        return Kind.TYPE if is_data else Kind.CLASS
    is_alias = node.type == "type_alias_statement" or "TypeAlias" in text_of(node.child_by_field_name("type"))
    return Kind.TYPE if is_alias else Kind.VALUE


def _bases(node: Node) -> list[str]:
    listed = node.child_by_field_name("superclasses")
    if listed is None:
        return []
    bases = (each for each in listed.named_children if each.type != "keyword_argument")
    return [text_of(each).partition("[")[0].rpartition(".")[2] for each in bases]


def _imports(statement: Node) -> Iterator[Import]:
    around = list(_surroundings(statement))
    headings = [text_of(each.child_by_field_name("condition")) for each in around if each.type == "if_statement"]
    is_guarded = any(_is_caught(outer, inner) for inner, outer in pairwise(around))
    is_for_types = any(each.endswith(("TYPE_CHECKING", "MYPY")) and "not " not in each for each in headings)
    is_type_only = is_for_types and not any(each.type == "else_clause" for each in around)
    is_local = any(each.type in _SCOPES for each in around)
    is_conditional = bool(headings) or any(each.type == "try_statement" for each in around)
    manner = is_type_only, is_local or is_conditional, is_guarded
    source = re.sub(r"[\s\\]", "", text_of(statement.child_by_field_name("module_name")))
    taken = []
    for each in statement.children_by_field_name("name"):
        name, alias = text_of(each.child_by_field_name("name") or each), text_of(each.child_by_field_name("alias"))
        passed_as = "" if is_local else (alias or name).partition(".")[0]
        members: tuple[str, ...] = ()
        if alias == name:  # `import a as a` is how a module says that it passes a name on
            members = (WHOLE,)
        taken.append(Taken(name if source else WHOLE, line_of(each), alias or name, passed_as, members))
        if not source:
            yield Import(name, line_of(statement), (taken.pop(),), *manner)
    if source:
        everything = Taken(WHOLE, line_of(statement), passed_as=WHOLE, members=(WHOLE,))
        yield Import(source, line_of(statement), tuple(taken or [everything]), *manner)


def _is_caught(statement: Node, part: Node) -> bool:
    """Return whether a `try` or `with` statement expects an import in `part` of it to fail.

    A catch-all handler that then raises or exits does not count.
    """
    if statement.type not in ("try_statement", "with_statement") or part != statement.child_by_field_name("body"):
        return False
    for guard in (each for each in statement.children if each.type in ("except_clause", "with_clause")):
        header = " ".join(text_of(each) for each in guard.children if each.type != "block")
        if _CATCHES_IMPORT_ERROR.search(header) or (
            _CATCHES_ANY.search(header) and not _GIVES_UP.search(text_of(guard))
        ):
            return True
    return False


def _has_only_local_errors(root: Node) -> bool:
    """Return whether every parse error lies inside a body or a type's parameters, where it hides no top-level name.

    That is where the grammar's own gaps show up.
    """
    pending = [root]
    while pending:
        node = pending.pop()
        is_local = node.type == "type_parameter" or (
            node.type == "block" and node.end_byte < len((root.text or b"").rstrip())
        )
        if node.is_error or node.is_missing:
            return False
        if not (is_local and node.parent and node.parent.type in (*_SCOPES, "generic_type")):
            pending += (each for each in node.children if each.has_error)
    return True


def _is_python(text: str) -> bool:
    """Return whether Python's own parser accepts the text.

    This is the Python that runs the harness, which may be older than the project's.
    """
    with (
        warnings.catch_warnings(action="ignore"),
        contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError),
    ):
        return bool(ast.parse(text))
    return False


def _surroundings(node: Node) -> Iterator[Node]:
    parent = node.parent if node.start_point[1] else None
    while parent is not None and parent.type != "module":
        yield parent
        parent = parent.parent


def _cases(match: Node) -> Iterator[Mark]:
    field = _DISCRIMINANT.search(text_of(match.child_by_field_name("subject")))
    body = match.child_by_field_name("body")
    if field is None or body is None:
        return
    for clause in body.named_children:
        values = text_of(clause.named_children[0]).split("|") if clause.type == "case_clause" else ()
        for value in {each.strip().strip("'\"") for each in values} - {"_"}:
            yield Mark(Topic.CASE, f"{field[1]}={value}", line_of(match))


def _public(assignments: list[Node], text: str) -> tuple[str, ...] | None:
    value = assignments[0].child_by_field_name("right") if len(assignments) == 1 else None
    if value is None or value.type not in ("list", "tuple") or re.search(r"__all__(?: *\+=|\.)", text):
        return None
    items = [each for each in value.named_children if each.type != "comment"]
    return tuple(text_of(each).strip("'\"") for each in items) if all(e.type == "string" for e in items) else None


def _ends_in_an_empty_block(node: Node) -> bool:
    """Return whether the file is cut off after a colon, which the grammar does not report as an error."""
    while children := [each for each in node.children if each.type != "comment"]:
        node = children[-1]
    return node.type in ("block", ":")
