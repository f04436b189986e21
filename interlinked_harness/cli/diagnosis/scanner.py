"""Reports the state of the privacy scanner."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from interlinked_harness.cli.diagnosis.items import Health, Item
from interlinked_harness.core.config.scanner import Runtime, ScannerSettings
from interlinked_harness.privacy import download
from interlinked_harness.privacy.runtimes import obstacle_to


def scanner_report(settings: ScannerSettings, from_daemon: dict[str, Any] | None) -> dict[str, Any]:
    scans = dict((from_daemon or {}).get("scans", {}))
    problems: list[str | None] = []
    if settings.runtime is Runtime.LOCAL and not find_spec("tokenizers"):
        problems.append(f"the model needs extra packages; {download.INSTALL}")
    problems.append(obstacle_to(settings))
    if from_daemon is None:
        problems.append("the daemon is not running")
    if scans.pop("is_failing", False):
        problems.append(scans["last_problem"])
    counts = dict.fromkeys(("scans", "from_cache", "flagged", "not_checked"), 0) | {"last_problem": None} | scans
    problem = next(filter(None, problems), None) if settings.enabled else None
    return {"enabled": settings.enabled, "runtime": settings.runtime.value, "problem": problem, **counts}


def scanner_line(report: dict[str, Any]) -> str:
    if not report["enabled"]:
        return "The privacy scanner is off."
    if report["problem"]:
        return f"The privacy scanner is on, but calls are NOT CHECKED: {report['problem']}."
    counts = f"{report['scans']} scans, {report['flagged']} flagged, {report['not_checked']} not checked in full"
    return f"The privacy scanner is on ({report['runtime']}): {counts}."


def scanner_items(report: dict[str, Any]) -> Iterator[Item]:
    if report["problem"]:
        yield Item("scanner", Health.FAIL, scanner_line(report), "see interlinked scanner status")
    elif report["enabled"]:
        yield Item("scanner", Health.PASS, scanner_line(report))
