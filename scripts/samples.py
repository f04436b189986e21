"""Turn the inline checks' examples into sample files."""

from interlinked_harness.checks.inline.pattern import Pattern, Sample, Scope


def as_sample(pattern: Pattern, example: str | Sample) -> Sample:
    if isinstance(example, Sample):
        return example
    kind = pattern.file_types[0]
    name = f"sample{kind}" if kind.startswith(".") else kind
    return Sample(f"{'tests' if pattern.scope is Scope.TESTS else 'src'}/{name}", f"{example}\n")
