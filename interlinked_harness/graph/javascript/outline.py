"""Extract the outline of a JavaScript or TypeScript file, or of a component's script."""

import re
from collections.abc import Iterator

from msgspec import structs
from tree_sitter import Node

from interlinked_harness.core.syntax.profiles import TS, has_type
from interlinked_harness.core.syntax.source import captures_in, line_of, text_of
from interlinked_harness.core.syntax.statements import without_comment_lines
from interlinked_harness.graph.javascript.exports import declarations, kind_of
from interlinked_harness.graph.javascript.imports import documented_imports, loaded, static_import
from interlinked_harness.graph.javascript.tree import is_declaration_file, script_of
from interlinked_harness.graph.naming import COMPONENTS
from interlinked_harness.graph.outline import OWN_DEFAULT, WHOLE, Export, Import, Kind, Mark, Outline, Topic
from interlinked_harness.graph.routes import javascript_routes
from interlinked_harness.graph.usage import with_members

_WANTED = """
(call_expression function: (import)) @wanted
((call_expression function: (identifier) @_name) @wanted (#eq? @_name "require"))
(switch_statement) @wanted
(implements_clause) @wanted
(module name: (string)) @wanted
"""
_MAY_BE_WANTED = re.compile(r"import\s*\(|require\s*\(|switch\s*\(|implements\s|declare module")
_COMMON_JS = re.compile(r"(?<![\w$.\"'/-])(?:module\.exports\b|exports\b(?=\s*[.=,\[)])|module\[|define\()")
_OWN_REQUIRE = re.compile(r"function ?(?:require\(|\(require\b)|virtual: true")
_MAKES_A_MODULE = ("import_statement", "export_statement")
_SINGLE_EXPORT = re.compile(r"^[ \t]*+export *=", re.M)
_TYPEDEF = re.compile(r"@(?:typedef|callback)\b")
_DISCRIMINANT = re.compile(r"\._?(kind|type|tag)\)$")


def outline_of(path: str, text: str) -> Outline:
    script = script_of(path, text)
    imports: list[Import] = []
    binders: list[Node] = []
    marks = list(javascript_routes(path, text, script.root))
    for statement in script.root.named_children:
        if found := static_import(statement):
            imports.append(found)
            binders.append(statement)
    if _MAY_BE_WANTED.search(text):
        for node in captures_in(script.root, script.grammar, _WANTED):
            if node.type == "call_expression" and (call := loaded(node)):
                imports.append(call[0])
                binders += filter(None, call[1:])
            elif node.type == "module":
                # In a script it declares a module, and does not refer to one.
                if any(each.type in _MAKES_A_MODULE for each in script.root.named_children):
                    imports += _augmented(node)
            else:
                marks += _marks(node)
    if _OWN_REQUIRE.search(text):  # a bundle, whose modules are all inside it, or a test that makes some up
        imports = [structs.replace(each, is_guarded=True) for each in imports]
    is_typed = has_type(path, TS)
    imports += () if is_typed else documented_imports(text)
    declared, explained = declarations(script.root, exports_all=is_declaration_file(path))
    passed = (each for one in imports for each in one.taken if each.passed_as not in ("", WHOLE))
    exports = {each.passed_as: Export(Kind.BORROWED, each.line) for each in passed}
    exports |= {
        name: Export(kind_of(node), line_of(node), _is_decorated(node)) for name, (node, *_) in declared.items()
    }
    if explained or is_declaration_file(path):
        exports.setdefault("default", OWN_DEFAULT)
    uses = len(_COMMON_JS.findall(without_comment_lines(text))) if "exports" in text or not exports else 0
    is_open = (
        uses > explained
        or has_type(path, COMPONENTS)
        or bool((_SINGLE_EXPORT if is_typed else _TYPEDEF).search(text))
        or (is_declaration_file(path) and "declare module" in text)
    )
    spans = [(node.start_byte, node.end_byte) for node in binders]
    code = text
    if not script.is_as_written:  # the tree's offsets are not the text's
        code, spans = _without(text, binders), []
    return Outline(with_members(imports, code, spans), exports, tuple(marks), is_open, script.is_partial)


def _without(text: str, binders: list[Node]) -> str:
    lines = text.split("\n")
    for node in binders:
        for number, part in enumerate(text_of(node).split("\n"), node.start_point[0]):
            lines[number] = lines[number].replace(part, "", 1)
    return "\n".join(lines)


def _is_decorated(node: Node) -> bool:
    before = node.prev_named_sibling
    return node.child_by_field_name("decorator") is not None or (before is not None and before.type == "decorator")


def _augmented(module: Node) -> list[Import]:
    specifier = text_of(module.child_by_field_name("name"))[1:-1]
    if "*" in specifier:
        return []
    return [Import(specifier, line_of(module), is_type_only=True, is_guarded=True)]


def _marks(node: Node) -> Iterator[Mark]:
    if node.type == "implements_clause":
        names = (text_of(each).partition("<")[0].rpartition(".")[2] for each in node.named_children)
        yield from (Mark(Topic.IMPLEMENTS, name, line_of(node)) for name in names)
    elif node.type == "switch_statement" and (field := _DISCRIMINANT.search(text_of(node.children[1]))):
        for case in node.children[-1].named_children:
            if value := text_of(case.child_by_field_name("value")).strip("'\""):
                yield Mark(Topic.CASE, f"{field[1]}={value}", line_of(node))
