"""Go that loses an error, a resource or a goroutine."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile, each
from interlinked_harness.checks.inline.shapes import (
    FUNCTIONS,
    NAMED_FUNCTIONS,
    around,
    callee_of,
    enclosing,
    field,
    field_text,
    function_name,
    kind_of,
    mentions,
    parts_of,
    unexcused,
)
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import line_of, text_of

_GO = (".go",)

# Without types, only calls that are known to return an error can be judged.
_FAILS_ON_INPUT = lazy_regex(
    r"os\.(?:Open|OpenFile|Create|ReadFile|WriteFile)|io(?:util)?\.(?:ReadAll|ReadFile|WriteFile)|strconv\.Atoi"
    r"|(?:json|yaml|xml)\.Unmarshal|http\.(?:Get|Post)|(?:url|time)\.Parse|sql\.Open|net\.(?:Dial|Listen)"
    r"|(?:db|tx)\.(?:Query|Exec|Begin|Commit)\w*"
)
_HEARD_FROM = r"<-|\bchan\b|Wait|\.Done\(|\.Add\(1\)|\.Accept\w*\(|\bctx\b|select\s*\{|Listen|Serve|\bclose\("


def _dropped_errors(file: SourceFile) -> Iterator[Node]:
    """Find the assignments that discard an error into `_`.

    A comment beside the line, or above it, is taken to give the reason, so that line is not reported.
    """
    commented = {line_of(comment) + below for comment in file.nodes("comment") for below in (0, 1)}
    for statement in file.nodes("short_var_declaration", "assignment_statement"):
        targets, values = parts_of(field(statement, "left")), parts_of(field(statement, "right"))
        if len(values) != 1 or not targets or text_of(targets[-1]) != "_" or line_of(statement) in commented:
            continue
        if values[0].type == "call_expression":
            call = values[0]
            parses_a_literal = "Parse" in text_of(call) and re.fullmatch(r'\("[^"]*"\)', field_text(call, "arguments"))
            if _FAILS_ON_INPUT.fullmatch(callee_of(call)) and not parses_a_literal:
                yield statement
        elif text_of(values[0]) == "err":
            yield statement


def _piles_up(defer: Node, file: SourceFile) -> bool:
    """Tell whether this deferred Close or cancel accumulates with each round of a loop.

    A defer that the loop's last round makes, or that is meant to hold on to everything, does not count.
    """
    if not around(defer, ("for_statement",)) or not re.search(r"\.Close\(\)$|\bcancel\(\)$", text_of(defer)):
        return False
    rest = defer.parent.named_child(defer.parent.named_child_count - 1) if defer.parent else None
    return (
        function_name(defer) != "main"
        and rest != defer
        and kind_of(rest) not in ("return_statement", "break_statement")
    )


def _unawaited_goroutines(file: SourceFile) -> Iterator[Node]:
    """Find the goroutines that nothing waits for.

    One that serves in the background is normal. One for each item, or one in main, is work that gets cut off.
    """
    is_heard_from = mentions(_HEARD_FROM)
    for statement in file.nodes("go_statement"):
        function = enclosing(statement, NAMED_FUNCTIONS)
        is_per_item = any(parts_of(loop)[0].type == "range_clause" for loop in around(statement, ("for_statement",)))
        is_inline = any(kind_of(field(call, "function")) in FUNCTIONS for call in parts_of(statement))
        if is_inline and (is_per_item or field_text(function, "name") == "main") and not is_heard_from(function):
            yield statement


def _function(*lines: str) -> str:
    return "func process(names []string) {\n" + "".join(f"\t{line}\n" for line in lines) + "}"


_EACH = "for _, name := range names {"

PATTERNS = (
    Pattern(
        id="go_error_ignored",
        file_types=_GO,
        find=_dropped_errors,
        message="This error is discarded, so a failure goes unnoticed. Check it, or say in a comment why not.",
        flags=(_function("data, _ := os.ReadFile(names[0])", "use(data)"), _function("_ = json.Unmarshal(data, &v)")),
        ignores=(
            _function("size, _ := sizes[name]", 'before, _, _ := strings.Cut(name, "=")'),
            _function("_ = file.Close()"),
            _function("n, _ := strconv.Atoi(digits) // the regex has checked it"),
        ),
        scope=Scope.SOURCE,
        weight=0.6,
        family="inline_language_checks",
    ),
    Pattern(
        id="ubs_defer_in_loop",
        file_types=_GO,
        find=unexcused(each("defer_statement", where=_piles_up)),
        message="This defer runs only when the function ends, so resources pile up. Move the loop body to a function.",
        flags=(
            _function(_EACH, "\tfile := open(name)", "\tdefer file.Close()", "\tuse(file)", "}"),
            _function("for { ctx, cancel := limit(); defer cancel(); poll(ctx) }"),
        ),
        ignores=(
            _function(_EACH, "func() { defer file.Close(); use(file) }()", "}"),
            _function(_EACH, "if found { defer file.Close(); return }", "}"),
            _function("defer file.Close()", "use(file)"),
        ),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=("defer",),
    ),
    Pattern(
        id="ubs_goroutine_no_waitgroup",
        file_types=_GO,
        find=unexcused(_unawaited_goroutines),
        message="Nothing waits for this goroutine, so its work may be cut off. Use a sync.WaitGroup or a channel.",
        flags=(_function(_EACH, "\tgo func() { save(name) }()", "}"), "func main() { go func() { save() }() }"),
        ignores=(
            _function(_EACH, "go func() { defer group.Done(); save(name) }()", "}", "group.Wait()"),
            _function(_EACH, "go func() { results <- load(name) }()", "}"),
            _function("go func() { refresh() }()"),
        ),
        scope=Scope.SOURCE,
        clues=("go func",),
    ),
)
