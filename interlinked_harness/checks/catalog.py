"""Every check, as the config leaves it."""

from dataclasses import replace
from pathlib import Path

from interlinked_harness.checks.check import Check
from interlinked_harness.checks.tools import command, import_resolution, mypy, ruff, tsc
from interlinked_harness.config.schema import CheckSettings, Settings
from interlinked_harness.model.findings import CheckRequest

BUILT_IN = {check.id: check for check in (ruff.CHECK, mypy.CHECK, tsc.CHECK, import_resolution.CHECK)}

_NOT_THE_PROJECTS_OWN = frozenset((".git", ".venv", "node_modules", "site-packages"))


def active_checks(settings: Settings) -> dict[str, Check]:
    checks = dict(BUILT_IN)
    if not (settings.structural_checks.enabled and settings.structural_checks.import_resolution):
        del checks[import_resolution.CHECK.id]
    for name, chosen in settings.quality_checks.items():
        if not chosen.enabled:
            checks.pop(name, None)
        elif name in checks or chosen.command:
            checks[name] = _tuned(checks.get(name) or replace(command.CHECK, id=name), chosen)
    return checks


def checks_covering(path: str, tree: str, settings: Settings) -> list[Check]:
    if _NOT_THE_PROJECTS_OWN.intersection(Path(path[len(tree) :]).parts):
        return []
    return [check for check in active_checks(settings).values() if check.covers(path)]


def check_for(request: CheckRequest) -> Check:
    return command.CHECK if request.command else BUILT_IN[request.check]


def _tuned(check: Check, chosen: CheckSettings) -> Check:
    if chosen.command:
        check = replace(check, command=chosen.command, locate=command.CHECK.locate, quick=False, whole_folder=False)
    return replace(
        check,
        file_types=check.file_types if chosen.file_types is None else chosen.file_types,
        timeout_ms=chosen.timeout_ms or check.timeout_ms,
        severity=chosen.severity or check.severity,
    )
