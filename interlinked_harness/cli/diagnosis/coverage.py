"""What checks each language of the project, for `enable`, `status` and `doctor`."""

from collections.abc import Iterator
from typing import Any

from interlinked_harness.checks.reach import NOT_CHECKED, coverage_of
from interlinked_harness.cli.diagnosis.items import Health, Item
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.project.locations import Project


def coverage_report(project: Project, settings: Settings) -> list[dict[str, Any]]:
    return [each._asdict() for each in coverage_of(str(project.root), settings)]


def coverage_lines(report: list[dict[str, Any]]) -> list[str]:
    return [f"{each['language']}: {each['summary']}" for each in report]


def coverage_items(project: Project, settings: Settings) -> Iterator[Item]:
    for line in coverage_lines(coverage_report(project, settings)):
        if line.endswith(NOT_CHECKED):
            fix = "add a `command` for these files under quality_checks, in .interlinked/guard-rules.local.json"
            yield Item("coverage", Health.WARN, line, fix)
        else:
            yield Item("coverage", Health.PASS, line)
