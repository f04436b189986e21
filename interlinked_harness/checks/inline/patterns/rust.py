"""Rust that panics where it could return an error, and leftovers of development."""

import re
from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Finder, Pattern, Sample, Scope, SourceFile, When
from interlinked_harness.checks.inline.shapes import (
    COMMENTS,
    ancestors,
    arguments_of,
    callee_of,
    calls,
    enclosing,
    field,
    field_text,
    is_side_program,
    mentions,
    outside,
    parts_of,
    preamble,
    unexcused,
)
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import descendants, line_of, text_of

_RUST = (".rs",)
_FAMILY = "inline_language_checks"

_TEST_ONLY = lazy_regex(r"#\[(?:(?:\w+::)*(?:test|bench)\b|cfg\((?:all\()?test\b)")
_EXPLAINS_SAFETY = lazy_regex(r"\bsafe(?:ty)?\b", re.I)
_FAILS_ON_INPUT = lazy_regex(
    r"(?:File::(?:open|create)|\bfs::\w+|env::var|::(?:connect|bind|from_str|from_slice|from_reader)"
    r"|\.(?:parse|read_line|read_to_string|read_to_end|read_exact))(?:::<.*>)?$"
)
_FIXED_TEXT = lazy_regex(r'"|env!|(?:\w+::)*[A-Z][A-Z\d_]+\.')
_MUTATORS = frozenset(
    ("insert", "remove", "push", "push_back", "pop", "pop_front", "pop_back", "send", "recv", "write_all", "fetch_add")
)


def _outside_tests(find: Callable[[SourceFile], Iterable[Node]]) -> Finder:
    """Wrap a finder so that it skips test code, since Rust keeps unit tests in the file that they test."""

    def in_source(file: SourceFile) -> Iterator[Node]:
        found = list(find(file))
        items = file.nodes("mod_item", "function_item", "impl_item") if found else ()
        return outside(found, (item for item in items if _TEST_ONLY.search(preamble(item))))

    return unexcused(in_source)


def _macros(file: SourceFile, *names: str) -> list[Node]:
    return [each for each in file.nodes("macro_invocation") if field_text(each, "macro").rpartition(":")[2] in names]


def _unwrapped(file: SourceFile) -> Iterator[tuple[Node, Node]]:
    """Yield each `.unwrap()` on the result of a call, together with that call."""
    for unwrap in calls(file, r".*\.unwrap"):
        result = field(field(unwrap, "function"), "value")
        if result and result.type == "await_expression":
            result = parts_of(result)[0]
        if result and result.type == "call_expression":
            yield unwrap, result


def _unwraps_of_input(file: SourceFile) -> Iterator[Node]:
    """Find the unwraps that depend on a file, the network or some text. Most other unwraps state an invariant."""
    if is_side_program(file):
        return
    for unwrap, call in _unwrapped(file):
        callee = callee_of(call)
        is_literal = _FIXED_TEXT.match(callee) or ("from_str" in callee and text_of(call).endswith('")'))
        if _FAILS_ON_INPUT.search(callee) and not is_literal:
            yield unwrap


def _unexplained_unsafe(file: SourceFile) -> Iterator[Node]:
    """Find the `unsafe` blocks that have no safety comment.

    One comment may cover several blocks, so any in the function, or above it, will do.
    """
    comments = (each for each in file.nodes(*COMMENTS) if _EXPLAINS_SAFETY.search(text_of(each)))
    explained = {enclosing(each, ("function_item",)) or line_of(each) + 1 for each in comments}
    is_unsafe = mentions(r"\bunsafe\b")
    for block in file.nodes("unsafe_block"):
        function = enclosing(block, ("function_item",))
        modifiers = [each for each in parts_of(function) if each.type == "function_modifiers"]
        if not (
            (function or line_of(block)) in explained
            or any(map(is_unsafe, modifiers))
            or _EXPLAINS_SAFETY.search(preamble(function or block.parent or block))
        ):
            yield block


def _is_public(function: Node) -> bool:
    return text_of(function.children[0]) == "pub"


def _panics_beside_a_result(file: SourceFile) -> Iterator[Node]:
    if is_side_program(file):
        return
    for panic in _macros(file, "panic"):
        function = list(ancestors(panic, stop_at=("function_item", "closure_expression")))[-1]
        returns_result = "Result" in field_text(function, "return_type")
        if returns_result and _is_public(function) and "panic" not in preamble(function).lower():
            yield panic


def _boxed_errors(file: SourceFile) -> Iterator[Node]:
    if is_side_program(file):
        return
    for function in file.nodes("function_item"):
        is_boxed = re.search(r"Result<.*,\s*Box<dyn (?:\w+::)*Error\b", field_text(function, "return_type"), re.S)
        if is_boxed and _is_public(function) and field_text(function, "name") not in ("main", "run"):
            yield function


def _work_in_debug_asserts(file: SourceFile) -> Iterator[Node]:
    for macro in _macros(file, "debug_assert", "debug_assert_eq", "debug_assert_ne"):
        for name in descendants(macro):
            if name.type == "identifier" and text_of(name) in _MUTATORS:
                is_called = text_of(name.prev_sibling) == "." and text_of(name.next_sibling).startswith("(")
                if is_called:
                    yield macro


def _in_a_test(code: str) -> str:
    return f"#[cfg(test)]\nmod tests {{\n    {code}\n}}"


PATTERNS = (
    Pattern(
        id="rust_unsafe_blocks",
        file_types=_RUST,
        find=_outside_tests(_unexplained_unsafe),
        message="Nothing says why this unsafe block is sound. Add a `// SAFETY:` comment.",
        flags=("fn peek(at: *const u8) -> u8 {\n    unsafe { *at }\n}", "static N: u8 = unsafe { raw() };"),
        ignores=(
            "fn peek(at: *const u8) -> u8 {\n    // SAFETY: the caller keeps it alive.\n    unsafe { *at }\n}",
            "unsafe fn peek(at: *const u8) -> u8 { unsafe { *at } }",
            _in_a_test("fn peek() { unsafe { raw() } }"),
        ),
        scope=Scope.SOURCE,
        clues=("unsafe",),
        family=_FAMILY,
    ),
    Pattern(
        id="rust_unwrap_usage",
        file_types=_RUST,
        find=_outside_tests(_unwraps_of_input),
        message="Bad input or a failed read makes this unwrap panic. Return the error with `?`.",
        flags=(
            "fn load(path: &str) -> String {\n    std::fs::read_to_string(path).unwrap()\n}",
            "fn port(text: &str) -> u16 { text.parse::<u16>().unwrap() }",
        ),
        ignores=(
            "fn last(items: &[u8]) -> u8 { *items.last().unwrap() }",
            'fn port() -> u16 { "80".parse().unwrap() }',
            "fn port() -> u16 { crate::PORT.parse().unwrap() }",
            _in_a_test("fn load() { fs::read(path).unwrap(); }"),
            Sample("build.rs", 'fn main() { env::var("OUT_DIR").unwrap(); }\n'),
        ),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=(".unwrap",),
        family=_FAMILY,
    ),
    Pattern(
        id="ubs_mutex_lock_unwrap",
        file_types=_RUST,
        find=_outside_tests(
            lambda file: (each for each, call in _unwrapped(file) if callee_of(call).endswith(".lock"))
        ),
        message="This panics once another thread has panicked with the lock. Handle the PoisonError.",
        flags=("fn bump(count: &Mutex<u8>) {\n    *count.lock().unwrap() += 1;\n}", "fn f() { a.b.lock().unwrap(); }"),
        ignores=("fn f() { count.lock().unwrap_or_else(|e| e.into_inner()); }", "// count.lock().unwrap()"),
        scope=Scope.SOURCE,
        clues=(".lock()",),
        on_by_default=False,  # the standard library's manual recommends it
    ),
    Pattern(
        id="rust_todo_macro",
        file_types=_RUST,
        find=_outside_tests(
            lambda file: (
                *_macros(file, "todo"),
                *(each for each in _macros(file, "unimplemented") if text_of(each).endswith("()")),
            )
        ),
        message="This placeholder panics when it is reached. Write the code, or return an error.",
        flags=("fn refund() -> u8 {\n    todo!()\n}", "fn refund() { unimplemented!() }"),
        ignores=("// todo!()", 'fn seek() { unimplemented!("pipes cannot seek") }', _in_a_test("fn f() { todo!() }")),
        when=When.STOP,
        weight=0.7,
        clues=("todo!", "unimplemented!"),
        family=_FAMILY,
    ),
    Pattern(
        id="rust_dbg_macro",
        file_types=_RUST,
        find=_outside_tests(lambda file: _macros(file, "dbg")),
        message="dbg! prints in release builds too. Remove it, or log the value.",
        flags=("fn double(n: u8) -> u8 {\n    dbg!(n * 2)\n}", "fn f() { std::dbg!(1); }"),
        ignores=("// dbg!(n)", 'const HINT: &str = "dbg!(n)";', "#[test]\nfn doubles() { dbg!(2); }"),
        when=When.STOP,
        scope=Scope.SOURCE,
        is_proven=True,
        clues=("dbg!",),
        family=_FAMILY,
    ),
    Pattern(
        id="rust_panic_in_lib",
        file_types=_RUST,
        find=_outside_tests(_panics_beside_a_result),
        message="This public function returns a Result, yet panics. Return an Err, or document it under `# Panics`.",
        flags=(
            'pub fn half(n: u8) -> Result<u8, Odd> {\n    if n % 2 == 1 { panic!("odd") }\n    Ok(n / 2)\n}',
            "pub fn open() -> io::Result<()> { panic!() }",
        ),
        ignores=("/// # Panics\npub fn open() -> io::Result<()> { panic!() }", 'fn half() { panic!("odd") }'),
        scope=Scope.SOURCE,
        clues=("panic!",),
        family=_FAMILY,
    ),
    Pattern(
        id="rust_expect_empty_msg",
        file_types=_RUST,
        find=_outside_tests(
            lambda file: (
                call for call in calls(file, r".*\.expect") if [text_of(each) for each in arguments_of(call)] == ['""']
            )
        ),
        message="An empty expect explains nothing when it panics. Say why the value must be there.",
        flags=('fn first(n: Option<u8>) -> u8 {\n    n.expect("")\n}', 'fn f() { load().expect("").run(); }'),
        ignores=('fn f() { n.expect("checked above"); }', '// n.expect("")'),
        scope=Scope.SOURCE,
        clues=('""',),
        family=_FAMILY,
    ),
    Pattern(
        id="rust_box_dyn_error_in_pub_return",
        file_types=_RUST,
        find=_outside_tests(_boxed_errors),
        message="Callers cannot match on a boxed error. Return an error type of your own.",
        flags=(
            "pub fn load() -> Result<u8, Box<dyn std::error::Error>> {\n    Ok(1)\n}",
            "pub async fn load() -> Result<(), Box<dyn Error + Send>> { Ok(()) }",
        ),
        ignores=("fn load() -> Result<(), Box<dyn Error>> {}", "pub fn main() -> Result<(), Box<dyn Error>> {}"),
        clues=("Box<dyn",),
        family=_FAMILY,
    ),
    Pattern(
        id="ubs_rust_debug_assert_side_effect",
        file_types=_RUST,
        find=_outside_tests(_work_in_debug_asserts),
        message="Release builds drop this assertion, and the change inside it. Make the change first, then assert.",
        flags=(
            "fn note(seen: &mut HashSet<u8>) {\n    debug_assert!(seen.insert(1));\n}",
            "fn f() { debug_assert_eq!(stack.pop(), Some(1)); }",
        ),
        ignores=("fn f() { assert!(seen.insert(1)); }", 'fn f() { debug_assert!(!a.is_empty(), "a.pop() fails"); }'),
        weight=0.85,
        clues=("debug_assert",),
    ),
)
