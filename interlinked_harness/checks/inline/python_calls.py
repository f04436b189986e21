"""Finds calls in Python by the full name of what they call, however it was imported."""

from collections.abc import Callable, Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import SourceFile
from interlinked_harness.checks.inline.shapes import arguments_of, callee_of, field, field_text
from interlinked_harness.core.syntax.source import text_of


def calls_to(
    *names: str, where: Callable[[Node, SourceFile], object] = lambda call, file: True
) -> Callable[[SourceFile], Iterator[Node]]:
    def find(file: SourceFile) -> Iterator[Node]:
        imported = imported_names(file)
        for call in file.nodes("call"):
            if not call.has_error and full_name(callee_of(call), imported) in names and where(call, file):
                yield call

    return find


def imported_names(file: SourceFile) -> dict[str, str]:
    names = {}
    for statement in file.nodes("import_statement", "import_from_statement"):
        module = field_text(statement, "module_name")
        for each in statement.children_by_field_name("name"):
            name = field_text(each, "name") or text_of(each)
            names[field_text(each, "alias") or name] = f"{module}.{name}" if module else name
    return names


def full_name(dotted: str, imported: dict[str, str]) -> str:
    first, dot, rest = dotted.partition(".")
    return imported.get(first, first) + dot + rest


def keyword(call: Node, name: str) -> Node | None:
    given = (each for each in arguments_of(call) if each.type == "keyword_argument")
    return next((field(each, "value") for each in given if field_text(each, "name") == name), None)


def argument(call: Node, position: int = 0, name: str = "") -> Node | None:
    positional = [each for each in arguments_of(call) if each.type not in ("keyword_argument", "dictionary_splat")]
    return positional[position] if position < len(positional) else keyword(call, name)
