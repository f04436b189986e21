"""Find a script's imports, in both ES module and CommonJS syntax."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from tree_sitter import Node

from interlinked_harness.core.syntax.lines import line_finder
from interlinked_harness.core.syntax.source import descendants, line_of, text_of
from interlinked_harness.graph.javascript.tree import TYPES_ONLY
from interlinked_harness.graph.outline import WHOLE, Import, Taken

# Its `{@link}` and `@example` are prose; only a type in braces, or `@import`, is an import.
_TYPED_TAG = re.compile(
    r"@(?:type|typedef|param|returns?|property|satisfies|template)\s*\{[^\n]*|@import\s[^'\"@]*+[^\n]*"
)
_IN_TAG = re.compile(r"""\b(?:import\(|from\s*)["']([^"'\n]+)""")
_LOADS_A_DEFAULT = re.compile(r"(?:^|\.)(?:lazy|dynamic|defineAsyncComponent)$")
_BRANCHES = ("if_statement", "ternary_expression")
_RUNS_LATER = re.compile(r"function|method|if_statement|ternary|binary_expression|switch")


def static_import(statement: Node) -> Import | None:
    """Read an `import` or `export … from` statement. Returns None for any other statement."""
    parts = list(descendants(statement, stop_at=("import_attribute",))) if _has_source(statement) else []
    source = next((each for each in reversed(parts) if each.type == "string"), None)
    if source is None:
        return None
    is_import, line = statement.type == "import_statement", line_of(statement)
    named = [(each, pair) for each in parts if (pair := name_and_alias(each))]
    taken = [
        Taken(name, line_of(node), local=alias) if is_import else Taken(name, line_of(node), passed_as=alias)
        for node, (name, alias) in named
    ]
    if not (named or is_import or any(each.type == "export_clause" for each in parts)):
        taken = [Taken(WHOLE, line, passed_as=WHOLE)]
    has_only_types = bool(named) and all(_says_type(node) for node, _ in named)
    is_type_only = _says_type(statement) or has_only_types or TYPES_ONLY in text_of(statement)
    return Import(text_of(source)[1:-1], line_of(source), tuple(taken), is_type_only)


def name_and_alias(node: Node) -> tuple[str, str] | None:
    if node.type in ("import_specifier", "export_specifier"):
        name = node.child_by_field_name("name")
        return text_of(name).strip("'\""), text_of(node.child_by_field_name("alias") or name).strip("'\"")
    if node.type in ("namespace_import", "namespace_export"):
        return WHOLE, text_of(node.children[-1]).strip("'\"")
    if node.type in ("import_clause", "import_require_clause") and node.children[0].type == "identifier":
        return "default" if node.type == "import_clause" else WHOLE, text_of(node.children[0])
    return None


def loaded(call: Node) -> tuple[Import, Node | None] | None:
    """Read a `require()` or `import()` call, and return the import and the pattern that its result is bound to.

    Returns None if the specifier is not a literal string.
    """
    arguments = call.child_by_field_name("arguments")
    if arguments is None:
        return None
    source = next((each for each in arguments.named_children if each.type != "comment"), None)
    if source is None or source.type not in ("string", "template_string") or "${" in text_of(source):
        return None
    around, line = list(_surroundings(call)), line_of(call)
    is_required = call.children[0].type != "import"
    holder, *above = dropwhile(lambda each: each.type in ("await_expression", "parenthesized_expression"), around)
    is_the_module = is_required or around[0].type == "await_expression"
    member = text_of(holder.child_by_field_name("property")) if holder.type == "member_expression" else ""
    pattern, taken = None, Taken(WHOLE, line, members=(WHOLE,))
    if is_the_module and holder.type == "variable_declarator":
        pattern = holder.child_by_field_name("name")
    elif is_the_module and member:
        taken = Taken(member, line)
    elif member == "then":
        pattern = _first_parameter(above[0])
    elif holder.type == "arrow_function" and len(above) > 1 and _LOADS_A_DEFAULT.search(text_of(above[1].children[0])):
        taken = Taken("default", line)
    elif is_required and holder.type == "assignment_expression" and text_of(holder.children[0]) == "module.exports":
        taken = Taken(WHOLE, line, passed_as=WHOLE, members=(WHOLE,))
    is_lazy = not is_required or any(_RUNS_LATER.search(each.type) for each in around)
    all_taken = tuple(_bound(pattern)) if pattern else (taken,)
    specifier, is_guarded = text_of(source)[1:-1], any(map(_guards, around))
    found = Import(specifier, line_of(source), all_taken, is_lazy=is_lazy, is_guarded=is_guarded, is_call=True)
    return found, pattern


def _first_parameter(call: Node) -> Node | None:
    """Return the destructuring pattern in the first parameter of a call's callback, as in `.then(({ a }) => …)`."""
    given = call.child_by_field_name("arguments")
    listed = given.named_children[0].child_by_field_name("parameters") if given and given.named_children else None
    pattern = listed.named_children[0].child_by_field_name("pattern") if listed and listed.named_children else None
    return pattern if pattern and pattern.type == "object_pattern" else None


def _guards(node: Node) -> bool:
    return (
        (node.type == "try_statement" and node.child_by_field_name("handler") is not None)
        or (node.type == "member_expression" and text_of(node.child_by_field_name("property")) == "catch")
        or (node.type in _BRANCHES and "existsSync" in text_of(node.child_by_field_name("condition")))
    )


def documented_imports(text: str) -> Iterator[Import]:
    matches = [each for tag in _TYPED_TAG.finditer(text) for each in _IN_TAG.finditer(text, *tag.span())]
    line_at = line_finder(text if matches else "")
    for match in matches:
        line = line_at(match.start())
        yield Import(match[1], line, (Taken(WHOLE, line, members=(WHOLE,)),), is_type_only=True, is_guarded=True)


def _bound(pattern: Node) -> Iterator[Taken]:
    if pattern.type == "identifier":
        yield Taken(WHOLE, line_of(pattern), text_of(pattern))
    for part in pattern.named_children:
        value = part.child_by_field_name("value")
        if part.type == "shorthand_property_identifier_pattern":
            yield Taken(text_of(part), line_of(part), text_of(part))
        elif value and value.type == "identifier" and part.children[0].type == "property_identifier":
            yield Taken(text_of(part.children[0]), line_of(part), text_of(value))
        elif part.type != "comment":
            yield Taken(WHOLE, line_of(part), members=(WHOLE,))


def _has_source(statement: Node) -> bool:
    is_import = statement.type == "import_statement"
    return is_import or (statement.type == "export_statement" and statement.child_by_field_name("source") is not None)


def _says_type(node: Node) -> bool:
    return any(child.type in ("type", "typeof") for child in node.children)


def _surroundings(node: Node) -> Iterator[Node]:
    while node.parent is not None:
        yield (node := node.parent)
