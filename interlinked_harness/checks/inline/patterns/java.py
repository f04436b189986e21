"""Java that throws or exits where its caller does not expect it."""

import re
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile, each
from interlinked_harness.checks.inline.shapes import (
    NAMED_FUNCTIONS,
    arguments_of,
    calls,
    enclosing,
    field,
    field_text,
    is_side_program,
    mentions,
    outside,
    parts_of,
    unexcused,
)
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import text_of

_JAVA = (".java",)
_MAY_FIND_NOTHING = lazy_regex(r"findFirst|findAny|findById|ofNullable")


def _exits_from_libraries(file: SourceFile) -> Iterator[Node]:
    has_main = mentions(r"\bvoid\s+main\s*\(")
    programs = [declaration for declaration in parts_of(file.root) if has_main(declaration)]
    is_launcher = is_side_program(file) or re.search(r"(?:Main|Cli|CLI|Command|Launcher|Tool)\.java$", file.name)
    return outside([] if is_launcher else calls(file, r"System\.exit"), programs)


def _unchecked_gets(file: SourceFile) -> Iterator[Node]:
    declared = (
        (enclosing(node, NAMED_FUNCTIONS), field_text(field(node, "declarator") or node, "name"))
        for node in file.nodes("local_variable_declaration", "formal_parameter")
        if field_text(node, "type").startswith("Optional<")
    )
    optionals = set(declared)
    checked = cache(lambda method: set(re.findall(r"\b(\w++)\s*+\.\s*+is(?:Present|Empty)\b", text_of(method))))
    for call in calls(file, r".*\.\s*get"):
        method, source = enclosing(call, NAMED_FUNCTIONS), field(call, "object")
        is_unchecked = (method, text_of(source)) in optionals and text_of(source) not in checked(method)
        if not arguments_of(call) and (is_unchecked or _MAY_FIND_NOTHING.fullmatch(field_text(source, "name"))):
            yield call


PATTERNS = (
    Pattern(
        id="java_wildcard_import",
        file_types=_JAVA,
        find=each(
            "import_declaration", where=lambda node, file: re.fullmatch(r"import (?!static).*\*;", text_of(node))
        ),
        message="A wildcard import hides where names come from. Import each class by name.",
        flags=("import java.util.*;", "import com.shop.model.*;\nclass Cart {}"),
        ignores=("import java.util.List;", "import static org.junit.Assert.*;", "// import java.util.*;"),
        clues=(".*",),
        on_by_default=False,  # a matter of house style
        family="inline_language_checks",
    ),
    Pattern(
        id="java_system_exit",
        file_types=_JAVA,
        find=unexcused(_exits_from_libraries),
        message="System.exit outside the main class ends the caller's whole program. Throw an exception.",
        flags=(
            "class Loader {\n    void fail() {\n        System.exit(1);\n    }\n}",
            "class Loader { Loader() { try { load(); } catch (Exception e) { System.exit(2); } } }",
        ),
        ignores=(
            "class App { public static void main(String[] args) { usage(); } void usage() { System.exit(2); } }",
            "class Loader { /* System.exit(1); */ }",
        ),
        weight=0.6,
        clues=("System.exit",),
        family="inline_language_checks",
    ),
    Pattern(
        id="ubs_java_optional_get",
        file_types=_JAVA,
        find=unexcused(_unchecked_gets),
        message="get() throws if this Optional is empty. Use orElse, or orElseThrow with a reason.",
        flags=(
            "class Names {\n    String of(Optional<String> name) {\n        return name.get();\n    }\n}",
            "class Users { User load() { return users.findById(id).get(); } }",
        ),
        ignores=(
            "class A { String of(Optional<String> name) { return name.isPresent() ? name.get() : null; } }",
            "class A { String of(Supplier<String> name) { return name.get(); } }",
        ),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=("get()",),
    ),
)
