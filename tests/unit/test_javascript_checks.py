"""What the JavaScript checks' own examples cannot show."""

import time

import pytest

from interlinked_harness.checks.catalog import BUILT_IN
from interlinked_harness.checks.inline.catalog import PATTERNS, active_patterns, findings_in
from interlinked_harness.checks.inline.pattern import SourceFile
from scripts.samples import as_sample
from tests.checking import edit, introduced

OURS = [pattern for pattern in PATTERNS.values() if {".ts", ".tsx"} & set(pattern.file_types)]
CLUES = "/* " + " ".join(clue for pattern in OURS for clue in pattern.clues).replace("*/", "") + " */\n"
GROWING = {
    "sum": lambda size: "box.innerHTML = a" + " + a" * size,
    "chain": lambda size: "a" + "?.b().catch(() => {})" * size,
    "parentheses": lambda size: "(" * size + "a?.b" + ")" * size,
    "ternaries": lambda size: "a ? b : " * size + "c",
    "attempts": lambda size: "function f() {" + "try { return a() } catch (e) { console.log(e) }\n" * size + "}",
    "shadows": lambda size: "async function f(a) { const b = await get(a); f(b); res.redirect(b) }\n" * size,
    "constants": lambda size: "const a = b + b, b = a + a;" + "box.innerHTML = a;" * (size // 10),
}


def seconds_to_check(text, folder):
    started = time.process_time()
    for name in ("src/a.tsx", "tests/a.tsx"):
        list(findings_in(SourceFile(str(folder / name), name, CLUES + text), OURS))
    return time.process_time() - started


@pytest.mark.parametrize("text_of_size", GROWING.values(), ids=GROWING)
def test_cost_grows_with_the_size_of_the_file(text_of_size, tmp_path):
    small, large = (seconds_to_check(text_of_size(size), tmp_path) for size in (500, 4000))
    assert large < 24 * small + 0.1


@pytest.mark.parametrize("pattern", OURS, ids=lambda pattern: pattern.id)
def test_every_example_parses(pattern):
    for example in pattern.flags:
        sample = as_sample(pattern, example)
        root = SourceFile(sample.name, sample.name, sample.text).root
        assert root is None or not root.has_error, example


def test_only_the_new_any_is_reported(box):
    old = "export function first(a: any) {}\n"
    box.write({"a.ts": old})
    outcome = edit(box, "strong_typing", {"a.ts": f"export function second(b: any) {{}}\n{old}"})
    assert introduced(outcome) == [("a.ts", 1, "strong_typing")]


def test_strict_typing_is_opt_in(box):
    switches = {"strict_typing_block": True}
    assert not BUILT_IN["strict_typing_block"].on_by_default
    assert PATTERNS["strict_typing_block"] not in active_patterns({})
    outcome = edit(box, "strict_typing_block", {"a.ts": "let a: any;\n"}, switches=switches)
    assert introduced(outcome) == [("a.ts", 1, "strict_typing_block")]
