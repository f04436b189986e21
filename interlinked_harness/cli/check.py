"""`interlinked check`."""

import os
from collections.abc import Iterator

import click

from interlinked_harness.checks.on_demand import NoSuchBase, Report, check_changes, check_files
from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.cli.sarif import as_sarif
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.text import count, one_line, printable

_FINDINGS, _NOT_CHECKED = 1, 3


@click.command(epilog="Example: interlinked check --base origin/main --sarif")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, resolve_path=True))
@click.option("--base", metavar="REVISION", help="Report only the problems introduced since this branch or commit.")
@click.option(
    "--format",
    "form",
    type=click.Choice(("text", "json", "sarif"), case_sensitive=False),
    default="text",
    help="The output format. Default: text.",
)
@json_option
@click.option("--sarif", is_flag=True, help="Print the result as SARIF.")
def check(paths: tuple[str, ...], base: str | None, form: str, as_json: bool, sarif: bool) -> None:
    """Run the same checks that run after an agent's edit.

    With no PATH, it reports the problems that your changes since HEAD have introduced. With a PATH and no --base, it
    reports every problem in that file or folder. It runs this project's own linters and type checkers, and works
    without the daemon.

    Exits 0 if everything is clean, 1 if there are findings, and 3 if there are none but something was NOT CHECKED.
    """
    project = current_project()
    tree = current_tree(project)
    if outside := [path for path in paths if not is_within(path, tree)]:
        raise click.UsageError(printable(f"{outside[0]} is outside the project at {tree}"))
    config = ConfigSource(project).load()
    for problem in config.problems:
        click.echo(printable(f"Problem: {problem}"), err=True)
    try:
        if paths and not base:
            report = check_files(project, tree, config.settings, paths)
        else:
            report = check_changes(project, tree, config.settings, base or "HEAD", paths)
    except (NoSuchBase, CannotRead) as error:
        if not isinstance(error, CannotRead) and not isinstance(error.__cause__, CannotRead):
            raise click.UsageError(printable(str(error))) from error
        report = Report(not_checked=[("all files", one_line(str(error)))])
    sarif, as_json = sarif or form == "sarif", as_json or form == "json"
    show(as_json or sarif, as_sarif(report, tree) if sarif else _as_json(report, tree), _lines(report))
    if any(not each.finding.deferred for each in report.results):
        raise SystemExit(_FINDINGS)
    if report.not_checked:
        raise SystemExit(_NOT_CHECKED)


def _as_json(report: Report, tree: str) -> dict[str, object]:
    findings = [
        {
            "check": each.check,
            "file": os.path.relpath(each.finding.path, tree),
            "line": each.finding.line or None,
            "code": each.finding.code or None,
            "message": each.finding.message,
            "severity": each.severity,
            "proven": each.finding.score is None,
            "deferred": each.finding.deferred,
        }
        for each in report.results
    ]
    not_checked = [{"check": name, "cause": cause} for name, cause in report.not_checked]
    return {"files": report.files, "checks": report.checks, "findings": findings, "not_checked": not_checked}


def _lines(report: Report) -> Iterator[str]:
    for result in report.results:
        finding = result.finding
        place = one_line(os.path.relpath(finding.path), 4096) + (f":{finding.line}" if finding.line else "")
        kind = "proven" if finding.score is None else "heuristic"
        line = f"{place}: [interlinked:{result.check}] [{kind}] {finding.message}"
        if finding.code:
            line += f" [{finding.code}]"
        if finding.deferred:
            line += " (deferred)"
        yield line
    yield from (f"NOT CHECKED: {name}: {cause}" for name, cause in report.not_checked)
    if report.files:
        unchecked = f", and {len(report.not_checked)} NOT CHECKED" if report.not_checked else ""
        ran = f"{count(len(report.checks), 'check')} on {count(report.files, 'file')}"
        yield f"{count(len(report.results), 'finding')} from {ran}{unchecked}."
    elif not report.not_checked:
        yield "No file to check."
