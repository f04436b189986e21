"""Every inline check against its own examples."""

import pytest

from interlinked_harness.checks.inline.catalog import PATTERNS
from interlinked_harness.checks.inline.pattern import SourceFile, When, findings_in
from scripts.samples import as_sample


def lines_flagged(pattern, example, folder, change=lambda text: text):
    sample = as_sample(pattern, example)
    for name, text in sample.beside:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    file = SourceFile(str(folder / sample.name), sample.name, change(sample.text))
    return [finding.line for finding in findings_in(file, [pattern])]


@pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
def test_examples(pattern, tmp_path):
    assert pattern.flags
    assert pattern.ignores
    assert pattern.clues or pattern.when is not When.BEFORE, "the front would parse every write for it"
    for number, example in enumerate((*pattern.flags, *pattern.ignores)):
        folder = tmp_path / str(number)
        lines = lines_flagged(pattern, example, folder)
        assert bool(lines) is (number < len(pattern.flags)), example
        assert lines_flagged(pattern, example, folder, lambda text: text.replace("\n", "\r\n")) == lines, example


@pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
def test_a_half_written_file_raises_nothing(pattern, tmp_path):
    for example in (*pattern.flags, *pattern.ignores):
        sample = as_sample(pattern, example)
        for cut in range(0, len(sample.text), 3):
            for text in (sample.text[:cut], sample.text[cut:]):
                file = SourceFile(str(tmp_path / sample.name), sample.name, text)
                assert all(each.line <= text.count("\n") + 1 for each in findings_in(file, [pattern]))
