"""What checks each language of the project, for `enable`, `status` and `doctor`."""

from collections.abc import Iterator
from typing import Any

from interlinked_harness.checks.reach import NOT_CHECKED, coverage_of
from interlinked_harness.cli.diagnosis.items import Health, Item
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import count

_SHARE_THAT_WARNS = 0.1


def coverage_report(project: Project, settings: Settings) -> list[dict[str, Any]]:
    return [each._asdict() for each in coverage_of(str(project.root), settings)]


def coverage_lines(report: list[dict[str, Any]]) -> list[str]:
    return [f"{each['language']}: {each['summary']}" for each in report]


def coverage_items(project: Project, settings: Settings) -> Iterator[Item]:
    """Yield an item for each language. A few unchecked files, such as a lone Makefile, are no cause for a warning."""
    report = coverage_report(project, settings)
    total = sum(each["files"] for each in report)
    for each, line in zip(report, coverage_lines(report), strict=True):
        if not line.endswith(NOT_CHECKED):
            yield Item("coverage", Health.PASS, line)
        elif each["files"] < _SHARE_THAT_WARNS * total:
            yield Item("coverage", Health.PASS, f"{line}, but the project has only {count(each['files'], 'such file')}")
        else:
            fix = "add a `command` for these files under quality_checks, in .interlinked/guard-rules.local.json"
            yield Item("coverage", Health.WARN, line, fix)
