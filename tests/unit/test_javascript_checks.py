"""What the JavaScript checks' own examples cannot show."""

import pytest

from interlinked_harness.checks.catalog import BUILT_IN
from interlinked_harness.checks.inline.catalog import PATTERNS, active_patterns
from interlinked_harness.checks.inline.pattern import SourceFile
from interlinked_harness.core.syntax.profiles import JS, TS
from scripts.samples import as_sample
from tests.checking import edit, introduced

OURS = [pattern for pattern in PATTERNS.values() if set(pattern.file_types) <= {*TS, *JS}]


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
