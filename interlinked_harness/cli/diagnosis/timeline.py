"""The timeline's lines in `status` and in `doctor`."""

from collections.abc import Iterator
from typing import Any

from interlinked_harness.cli.diagnosis.items import Health, Item, Repair
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import count, listed
from interlinked_harness.timeline import health
from interlinked_harness.timeline.values import TimelineError

_MOST_SHOWN = 5


def timeline_report(project: Project) -> dict[str, Any] | None:
    try:
        return health.summary(project)
    except TimelineError as error:
        return {"problem": str(error)}


def timeline_lines(report: dict[str, Any]) -> Iterator[str]:
    if "problem" in report:
        yield f"Nothing can be undone: {report['problem']}"
        return
    yield f"{count(report['steps'], 'step')}, {report['disk_mb']:g} MB"
    if report["is_disk_full"]:
        yield f"The disk that holds {report['folder']} is full, so new changes cannot be saved."
    shown = report["unsaved"][:_MOST_SHOWN]
    yield from (f"{each['path']} is not saved, because {each['cause']}." for each in shown)
    if more := report["unsaved_count"] - len(shown):
        yield f"{count(more, 'other file')} not saved; `interlinked status --json` lists the largest."


def timeline_items(project: Project) -> Iterator[Item]:
    if not project.timeline.exists():
        return
    try:
        if not health.is_database_sound(project):
            fix = "interlinked doctor --fix sets it aside and starts a new one"
            yield Item("timeline", Health.FAIL, "Its database is damaged.", fix, Repair.MEND_TIMELINE)
            return
        damaged, report = health.damaged_contents(project), health.summary(project) or {}
    except TimelineError as error:
        yield Item("timeline", Health.FAIL, f"Nothing can be undone: {error}.", f"check {project.timeline}")
        return
    if damaged:
        detail = f"{count(len(damaged), 'saved version')} damaged, and cannot be brought back."
        fix = "interlinked doctor --fix drops them, and saves the present files again"
        yield Item("timeline", Health.FAIL, detail, fix, Repair.MEND_TIMELINE)
    else:
        yield Item(
            "timeline", Health.PASS, f"Every saved version is intact ({report.get('disk_mb', 0):g} MB in total)."
        )
    if names := [each["path"] for each in report.get("unsaved", [])]:
        files = listed(names, _MOST_SHOWN, report["unsaved_count"])
        detail = f"If a script changes these files, that cannot be undone: {files}."
        yield Item("timeline", Health.WARN, detail, "`interlinked status` says why they are not saved")
