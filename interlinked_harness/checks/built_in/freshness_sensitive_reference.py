"""Reports a model name or a dated API version that is new to the project.

No installer checks these names, and they go out of date.
"""

from pathlib import Path

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.dependencies.references import FILE_TYPES, Reference, services
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.project import git

_MOST_NEW_NAMES = 3  # a file that gains more names is a catalogue, and is not choosing one


def _first_new(path: Path, inspection: Inspection) -> Reference | None:
    """Find the first model or API version that the edit adds and that the last commit does not mention.

    Moving from one version to another is left to software_version_regression.
    """
    text = inspection.text(path)
    if not (found := list(services(text))):
        return None
    known = {each.subject for each in services(inspection.text_before(path))}
    new = {each.written: each for each in reversed(found) if each.subject not in known}
    if len(new) > _MOST_NEW_NAMES:
        return None
    lines = text.split("\n")
    for each in reversed(new.values()):
        before = lines[each.line - 1].partition(each.written)[0].rstrip()
        is_a_value = before.endswith(('"', "'", "=", ":", "/"))
        if is_a_value and assuming(None, git.find, inspection.tree, "grep", "-qF", "-e", each.written, "HEAD") is None:
            return each
    return None


def _inspect(inspection: Inspection) -> list[Finding]:
    return [
        Finding(
            str(path),
            new.line,
            "",
            f"{new.written} is new to this project. Look up whether it is current, if you wrote it from memory.",
            score=0.5,
        )
        for path in inspection.files
        if (new := _first_new(path, inspection))
    ]


CHECKS = (
    Check(
        id="freshness_sensitive_reference",
        description="A model name or a dated API version that is new to the project",
        file_types=FILE_TYPES,
        inspect=_inspect,
        timeout_ms=15_000,
        severity="warning",
        past=Past.OWN,
        quick=True,
        is_heuristic=True,
        skips_tests=True,
    ),
)
