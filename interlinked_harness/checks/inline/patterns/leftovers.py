"""What gets left behind in a file: tests that are switched off, code in comments, stray bytes."""

import textwrap
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Pattern, Sample, SourceFile, When
from interlinked_harness.checks.inline.shapes import (
    COMMENTS,
    PARSED,
    ancestors,
    arguments_of,
    calls,
    field_text,
    unexcused,
)
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import JS, PYTHON, SOURCE, TS, grammar_of
from interlinked_harness.core.syntax.source import line_of, parse, text_of

_SKIP_MARK = lazy_regex(
    r"@(?:(?:pytest\.)?mark\.skip\b|(?:unittest\.)?skip\(|(?:pytest\.mark\.skipif|unittest\.skipIf)\(\s*True\b)"
    r"|#\[ignore\b|pytestmark = pytest\.mark\.skip\b"
)
_STATEMENT_LISTS = ("expression_statement", "block", "statement_list")

_FEWEST_LINES = 3
_PLAIN_COMMENT = lazy_regex(r"#(?![!:#])|//(?![/!])")
_LOOKS_LIKE_CODE = lazy_regex(r"\w\(|\s[-+:]?= (?![-\w]+,$)|[;{}]$|^\s*(?:return|import|from|if|else|for|try)\b")

# Tab, the line and page breaks, and the escape that colours a terminal all have honest uses.
_CONTROL_CHARACTERS = tuple(chr(code) for code in range(32) if chr(code) not in "\t\n\v\f\r\x1b")


def _skipped_tests(file: SourceFile) -> Iterator[Node]:
    yield from (
        each for each in file.nodes("decorator", "attribute_item", "assignment") if _SKIP_MARK.match(text_of(each))
    )
    for call in calls(file, r"(?:it|test|describe|suite|context)(?:\.\w+)?\.skip|x(?:it|test|describe)"):
        kinds = [each.type for each in arguments_of(call)]
        if len(kinds) > 1 and kinds[0] in ("string", "template_string"):  # else it is given a condition
            yield call
    for call in calls(file, r"pytest\.skip|self\.skipTest|t\.Skip(?:f|Now)?"):
        holder = next((each for each in ancestors(call) if each.type not in _STATEMENT_LISTS), None)
        is_last = call.parent is not None and call.parent.next_named_sibling is None  # after earlier returns
        is_alone = call.parent is not None and call.parent.prev_named_sibling is None
        if field_text(holder, "name").lower().startswith("test") and (is_alone or not is_last):
            yield call


def _comment_blocks(file: SourceFile) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the bare text of each block of comments, except documentation comments."""
    lines = file.text.split("\n")
    start, block = 0, list[str]()
    for comment in sorted(file.nodes(*COMMENTS), key=line_of):
        text, line = text_of(comment).rstrip(), line_of(comment)
        if text.startswith("/*") and not text.startswith(("/**", "/*!")):
            yield line, text[2:-2].strip("\r\n").splitlines()
        elif (opener := _PLAIN_COMMENT.match(text)) and lines[line - 1].strip() == text:
            if line != start + len(block):
                yield start, block
                start, block = line, []
            block.append(text[opener.end() :])
    yield start, block


def _commented_code(file: SourceFile) -> Iterator[int]:
    """Yield the first line of each block of commented-out code.

    The whole comment must parse, so an example that some prose introduces is not reported.
    """
    for line, block in _comment_blocks(file):
        filled = [each.rstrip() for each in block if each.strip()]
        like_code = [each for each in filled if _LOOKS_LIKE_CODE.search(each)]
        if len(filled) >= _FEWEST_LINES and len(like_code) > len(filled) / 2:
            code = parse(grammar_of(file.path) or "", textwrap.dedent("\n".join(filled)) + "\n")
            if not code.has_error and _LOOKS_LIKE_CODE.search(filled[0]) and code.children[0].type not in COMMENTS:
                yield line


def _lines_with_control_bytes(file: SourceFile) -> list[int]:
    if "\ufffd" in file.text:  # not UTF-8 at all, such as a video that ends in .ts
        return []
    forbidden = frozenset("\0" if file.is_test else _CONTROL_CHARACTERS)  # test data may hold any other
    return [number for number, line in enumerate(file.text.split("\n"), 1) if not forbidden.isdisjoint(line)]


_OLD_CALLS = "// total = add(items);\n// tax = rate(total);\n// save(total, tax);\n"

PATTERNS = (
    Pattern(
        id="disabled_tests",
        file_types=(*PYTHON, *TS, *JS, ".rs", ".go"),
        find=unexcused(_skipped_tests),
        message="This test is always skipped. Make it pass, or skip it only when it cannot run.",
        flags=(
            '@pytest.mark.skip(reason="fails")\ndef test_refund():\n    assert refund(1) == 1',
            "def test_refund(self):\n    self.skipTest('later')\n    assert refund(1)",
            Sample("tests/cart.test.ts", "it.skip('refunds', () => { expect(refund(1)).toBe(1); });\n"),
            Sample("tests/cart.test.js", "xdescribe('cart', () => {});\n"),
            Sample("src/cart.rs", "#[test]\n#[ignore]\nfn refunds() {}\n"),
            Sample("cart_test.go", 'func TestRefund(t *testing.T) {\n\tt.Skip("fails")\n\trefund(1)\n}\n'),
        ),
        ignores=(
            "@pytest.mark.skipif(WINDOWS, reason='no fork')\ndef test_fork(): ...",
            "def test_fork():\n    if WINDOWS:\n        pytest.skip('no fork')",
            "@pytest.fixture\ndef gpu():\n    pytest.skip('no GPU')",
            Sample("tests/cart.test.ts", "test.skip(isWebkit, 'no support');\n(slow ? it.skip : it)('a', f);\n"),
            Sample("src/cart.rs", "#[test]\n#[cfg_attr(miri, ignore)]\nfn refunds() {}\n"),
            Sample("cart_test.go", "func TestRefund(t *testing.T) {\n\tif testing.Short() {\n\t\tt.Skip()\n\t}\n}\n"),
        ),
        when=When.STOP,
        weight=0.7,
        clues=("skip", "Skip", "xit(", "xtest(", "xdescribe(", "#[ignore"),
    ),
    Pattern(
        id="commented_out_code",
        file_types=PARSED,
        find=_commented_code,
        message="This comment holds only code. Delete it, or put it back.",
        flags=(
            "\n# total = add(items)\n# tax = rate(total)\n# save(total, tax)",
            *(Sample(f"src/old.{kind}", _OLD_CALLS) for kind in ("ts", "js", "go", "rs", "java", "swift", "cpp", "cu")),
            Sample("src/old.c", "/*\nif (ready) {\n  save(total);\n}\n*/\n"),
        ),
        ignores=(
            "# Use it like this:\n# total = add(items)\n# tax = rate(total)\n# save(total, tax)",
            "# total = add(items)\n# save(total)",
            "a = 1  # f(a) = 2\nb = 2  # f(b) = 4\nc = 3  # f(c) = 6",
            "# apples\n# pears\n# plums",
            Sample("src/old.rs", _OLD_CALLS.replace("//", "///")),
        ),
        when=When.STOP,
    ),
    Pattern(
        id="raw_control_bytes",
        file_types=(*PYTHON, *(kind for kind in SOURCE if kind not in PYTHON)),
        find=_lines_with_control_bytes,
        message="A raw control character is invisible, and can make the file look binary. Write it as an escape.",
        flags=(
            'SEPARATOR = "\x1f"',
            Sample("src/key.ts", "const key = `${a}\0${b}`;\n"),
            Sample("a.wgsl", "// \x08\n"),
        ),
        ignores=(
            'SEPARATOR = "\\x00"',
            "a = 1\n\f\nb\t= 2",
            'RED = "\x1b[31m"',
            Sample("tests/a.py", "'\x01'"),
            Sample("clip.ts", "G@\0\ufffd\x10"),
        ),
        when=When.BEFORE,
        weight=0.8,
        clues=_CONTROL_CHARACTERS,
    ),
)
