"""Columns that a migration uses, and that neither the schema nor another migration makes."""

import re
from pathlib import Path

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.core.project.files import folders_up
from interlinked_harness.core.syntax.lines import line_finder
from interlinked_harness.core.syntax.profiles import SOURCE
from interlinked_harness.core.syntax.sql_files import Schema

_MIGRATIONS = re.compile(r"migrat|^drizzle$", re.I)
_SCHEMAS = ("schema.sql", "structure.sql", "db/schema.sql")


def _other_scripts(migration: Path, tree: Path) -> list[Path] | None:
    """List the SQL files that define the schema along with this migration: schema files and other migrations.

    Returns None if the file is not a migration, or if other migrations are written in code that we cannot follow.
    """
    folders = list(folders_up(migration.parent, tree))
    top = next((folder for folder in folders if folder != tree and _MIGRATIONS.search(folder.name)), None)
    if top is None:
        return None
    files = sorted(top.rglob("*"))
    if any(each.suffix.lower() in (*SOURCE, ".rb", ".php") and re.match(r"V?\d", each.name) for each in files):
        return None
    scripts = [*(folder / name for folder in folders for name in _SCHEMAS), *files]
    return [each for each in scripts if each.suffix.lower() == ".sql" and each != migration]


def _inspect(inspection: Inspection) -> list[Finding]:
    findings = []
    for path in inspection.files:
        if (others := _other_scripts(path, inspection.tree)) is None:
            continue
        schema = Schema()
        for other in others:
            schema.follow(inspection.text(other))
        text = inspection.text(path)
        line_at = line_finder(text)
        for offset, table, column in schema.follow(text):
            message = f"No schema or migration gives {table} a column {column}. Add it first, or correct the name."
            findings.append(Finding(str(path), line_at(offset), "", message, score=0.8))
    return findings


CHECKS = (
    Check(
        id="schema_drift",
        description="A SQL migration that uses a column which the schema lacks",
        file_types=(".sql",),
        inspect=_inspect,
        timeout_ms=5_000,
        severity="warning",
        past=Past.OVERLAY,
        quick=True,
        is_heuristic=True,
    ),
)
