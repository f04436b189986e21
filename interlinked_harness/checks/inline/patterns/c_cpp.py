"""C and C++ that overruns a buffer or cannot be included twice."""

from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Pattern, Sample, SourceFile
from interlinked_harness.checks.inline.shapes import (
    FUNCTIONS,
    arguments_of,
    callee_of,
    calls,
    enclosing,
    field,
    mentions,
    parts_of,
    unexcused,
)
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import C_CPP, CUDA
from interlinked_harness.core.syntax.source import line_of, text_of

_FORMAT_POSITIONS = {"printf": 0, "fprintf": 1, "dprintf": 1, "sprintf": 1, "syslog": 1, "snprintf": 2}
_VARIABLES = ("identifier", "subscript_expression", "field_expression", "pointer_expression")
_TYPES = ("struct_specifier", "class_specifier", "union_specifier", "enum_specifier")
_ONCE = lazy_regex(r"\s*#\s*(?:pragma\s+once|import|error)\b")
_OPENS = lazy_regex(r"\s*#\s*if")
_CLOSES = lazy_regex(r"\s*#\s*endif")


def _is_variable(node: Node) -> bool:
    return (node.type in _VARIABLES and not text_of(node).isupper()) or text_of(node).endswith(".c_str()")


def _unbounded_copies(file: SourceFile) -> Iterator[Node]:
    """Find the calls to gets, and the calls to strcpy, strcat or sprintf that copy a variable.

    A function that measures a string is taken to have made room for it.
    """
    measures = mentions(r"strn?len|\.(?:size|length)\(\)|alloc\w*\s*\(")
    for call in calls(file, r"(?:std)?(?:::)?(?:gets|strcpy|strcat|sprintf)"):
        name, given = callee_of(call).rpartition(":")[2], arguments_of(call)
        copied = given[1:] if name != "sprintf" or "%s" in "".join(map(text_of, given[1:2])) else []
        if name == "gets" or (any(map(_is_variable, copied)) and not measures(enclosing(call, FUNCTIONS))):
            yield call


def _variable_formats(file: SourceFile) -> Iterator[Node]:
    """Find the printf-style calls whose format is a variable with no values after it.

    With values after it, a variable is a format chosen on purpose. Alone, it is text that was meant to be printed.
    """
    for call in calls(file, rf"(?:std)?(?:::)?(?:{'|'.join(_FORMAT_POSITIONS)})"):
        rest = arguments_of(call)[_FORMAT_POSITIONS[callee_of(call).rpartition(":")[2]] :]
        if len(rest) == 1 and _is_variable(rest[0]):
            yield call


def _unguarded_definition(file: SourceFile) -> list[Node]:
    """Find the first definition in a header that has no include guard around it.

    Declarations may be repeated, so only a definition needs a guard.
    """
    lines = file.text.split("\n")
    if any(map(_ONCE.match, lines)):
        return []
    # The grammar loses track of a conditional that splits a pair of braces, as around `extern "C"`.
    depths = [0]
    for line in lines:
        depths.append(depths[-1] + bool(_OPENS.match(line)) - bool(_CLOSES.match(line)))
    definitions = (
        node
        for node in parts_of(file.root)
        if node.type in (*_TYPES, "function_definition", "type_definition", "namespace_definition")
        and (field(node, "body") or field(field(node, "type"), "body"))
    )
    return [node for node in definitions if not node.has_error and not depths[line_of(node)]][:1]


_POINT = "struct point {\n    int x;\n};"

PATTERNS = (
    Pattern(
        id="c_unsafe_functions",
        file_types=C_CPP,
        find=unexcused(_unbounded_copies),
        message="Nothing limits how much this writes into the buffer. Use snprintf or fgets with the buffer's size.",
        flags=(
            "void greet(const char *name) {\n    char line[16];\n    strcpy(line, name);\n}",
            "void ask(void) { gets(line); }",
            Sample("src/greet.cpp", 'void greet() { std::sprintf(line, "Hi %s", name.c_str()); }\n'),
        ),
        ignores=(
            'void f(void) { strcpy(line, "none"); sprintf(line, "%d", n); }',
            "void f(void) { char *copy = malloc(strlen(name) + 1); strcpy(copy, name); }",
            "/* strcpy(line, name) */ void f(void) { fgets(line, 16, stdin); }",
        ),
        weight=0.75,
        clues=("gets", "strcpy", "strcat", "sprintf"),
        family="inline_language_checks",
    ),
    Pattern(
        id="ubs_unsafe_format_string",
        file_types=(*C_CPP, *CUDA),
        find=unexcused(_variable_formats),
        message='This variable is used as the format, so any % in it is interpreted. Use "%s" as the format.',
        flags=(
            "void show(const char *text) {\n    printf(text);\n}",
            Sample("src/show.cpp", "void show() { std::fprintf(stderr, text.c_str()); }\n"),
            Sample("src/show.cu", "void show() { snprintf(line, 9, argv[1]); }\n"),
        ),
        ignores=(
            'void f(void) { printf("%s", text); printf(USAGE); printf(_("Hi")); }',
            "void f() { printf(row, n); }",
        ),
        weight=0.8,
        clues=("printf", "syslog"),
    ),
    Pattern(
        id="c_include_guard",
        file_types=(".h", ".hpp", ".hxx"),
        find=_unguarded_definition,
        message="No include guard covers this definition, so a second #include breaks the build. Add `#pragma once`.",
        flags=(_POINT, Sample("src/point.hpp", "#ifndef A_H\n#define A_H\n#endif\nclass Point {};\n")),
        ignores=(
            f"#pragma once\n{_POINT}",
            f"#ifndef POINT_H\n#define POINT_H\n{_POINT}\n#endif",
            "struct point;\nint area(void);",
            "COLOUR(red)\nCOLOUR(green)",
        ),
        weight=0.6,
        family="inline_language_checks",
    ),
)
