"""`interlinked harness checks`."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from interlinked_harness.checks.advice.catalog import STRUCTURAL
from interlinked_harness.checks.built_in import structural_hints
from interlinked_harness.checks.catalog import BUILT_IN, active_checks, checks_covering
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.coverage import is_off_as_extra_advice, switches, why_off
from interlinked_harness.checks.extra_advice import WHY_OFF
from interlinked_harness.checks.inline.catalog import PATTERNS, active_patterns
from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.project.listing import own_files


@dataclass(frozen=True)
class _Row:
    id: str
    family: str
    on: bool
    why: str


@click.command(epilog="Example: interlinked harness checks --inline")
@click.option(
    "--inline",
    "lists_inline",
    is_flag=True,
    help="Also list each inline check (a built-in pattern that needs no external tool).",
)
@json_option
def checks(lists_inline: bool, as_json: bool) -> None:
    """Show which checks are on in this project, and why each is on or off. This works without the daemon."""
    project = current_project()
    config = ConfigSource(project).load()
    rows = list(_rows(current_tree(project), config.settings))
    families = dict.fromkeys(row.family for row in rows)
    counts = {
        family: {"on": sum(row.on for row in own), "total": len(own)}
        for family in families
        if (own := [row for row in rows if row.family == family])
    }
    listed = sorted((row for row in rows if lists_inline or row.family != "inline"), key=lambda row: not row.on)
    lines = [
        *(f"{'on ' if row.on else 'off'}  {row.id:<34} {row.why}" for row in listed),
        "",
        "On: " + ", ".join(f"{each['on']} of {each['total']} {family}" for family, each in counts.items()) + ".",
    ]
    if not config.enabled:
        lines.append("No check runs after an edit until you run: interlinked enable")
    lines += (f"Problem: {problem}" for problem in config.problems)
    show(as_json, {"enabled": config.enabled, "counts": counts, "checks": [asdict(row) for row in rows]}, lines)


def _rows(tree: str, settings: Settings) -> Iterator[_Row]:
    # One file of each folder is enough to find the tools that the project uses.
    samples: dict[str, dict[str, str]] = {name: {} for name in active_checks(settings)}
    for path in own_files(tree):
        for check in checks_covering(path, tree, settings):
            samples[check.id][os.path.dirname(path)] = path
    for check in (BUILT_IN | active_checks(settings)).values():
        reason = why_off(check.coverage, settings)
        if check.id != structural_hints.CHECK.id:
            yield _Row(check.id, check.pool, False, reason) if reason else _row(check, samples[check.id], tree)
    chosen = switches(settings)
    for each in (each for each in STRUCTURAL.values() if each.id not in BUILT_IN):
        is_on = chosen.get(each.id, True) and (
            each.id not in structural_hints.HINTS or structural_hints.CHECK.id in samples
        )
        yield _Row(each.id, "structural", is_on, each.when if is_on else _why_switched_off(each.id, settings))
    active = active_patterns(chosen)
    for pattern in PATTERNS.values():
        if pattern.id != pattern.family:
            by_config = pattern.id in chosen or not chosen.get(pattern.family, True)
            why_not = _why_switched_off(pattern.id, settings) if by_config else "it is opt-in"
            yield _Row(pattern.id, "inline", pattern in active, pattern.when if pattern in active else why_not)


def _why_switched_off(check: str, settings: Settings) -> str:
    return WHY_OFF if is_off_as_extra_advice(check, settings) else "the config switches it off"


def _row(check: Check, samples: dict[str, str], tree: str) -> _Row:
    sites = filter(None, (check.locate(Path(path), Path(tree)) for path in samples.values()))
    if site := next(sites, None):
        return _Row(check.id, check.pool, True, site.because)
    return _Row(check.id, check.pool, False, f"it needs {check.needs}" if samples else "the project has no such files")
