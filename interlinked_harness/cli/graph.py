"""`interlinked graph` and `interlinked impact`."""

from collections.abc import Iterator
from dataclasses import asdict

import click

from interlinked_harness.cli import diagrams
from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.syntax.profiles import has_type
from interlinked_harness.core.text import count, listed, printable
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.live import TooLarge, graph_once
from interlinked_harness.graph.naming import CODE
from interlinked_harness.graph.reports import FileReport, TreeReport, file_report, tree_report

_LONG_BUILD = 200  # files
_MOST_LISTED = 10
_EXISTING = click.Path(exists=True, resolve_path=True)


@click.command(epilog="Example: interlinked graph src/shop --format mermaid")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=_EXISTING)
@click.option(
    "--format",
    "form",
    type=click.Choice(("text", "json", "dot", "mermaid"), case_sensitive=False),
    default="text",
    help="The output format; dot and mermaid draw a diagram. Default: text.",
)
@click.option("--cycles", "only_cycles", is_flag=True, help="Show only the files that are part of an import cycle.")
@json_option
def graph(paths: tuple[str, ...], form: str, only_cycles: bool, as_json: bool) -> None:
    """Show the import cycles and the most imported files (hubs) of the project, or of each PATH.

    This works without the daemon.
    """
    report = tree_report(_built(current_project(), paths), paths, only_cycles=only_cycles)
    lines = {"dot": diagrams.dot, "mermaid": diagrams.mermaid}.get(form, _tree_lines)(report)
    show(as_json or form == "json", asdict(report), lines)


@click.command(epilog="Example: interlinked impact src/shop/cart.py")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, resolve_path=True))
@json_option
def impact(file: str, as_json: bool) -> None:
    """Show what a change to FILE could affect: the files that import it, the exports they use, and the tests to run.

    This works without the daemon.
    """
    project = current_project()
    built = _built(project, (file,))
    if not has_type(file, CODE):
        raise click.UsageError(f"the graph holds only files that end in {' '.join(CODE)}")
    if file not in built.modules:
        raise click.UsageError(
            printable(f"{built.name_of(file)} is not in the graph: git ignores it, or it is in a submodule")
        )
    high_from = ConfigSource(project).load().settings.structural_checks.impact_high_threshold
    report = file_report(built, file, high_from)
    show(as_json, asdict(report), _file_lines(report))


def _built(project: Project, paths: tuple[str, ...]) -> Graph:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    tree = current_tree(project)
    if outside := [path for path in paths if not is_within(path, tree)]:
        raise click.UsageError(printable(f"{outside[0]} is outside the project at {tree}"))
    project.make_state()
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Reading the project", visible=False)

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total, visible=total >= _LONG_BUILD)

        try:
            return graph_once(tree, project.caches, advance)
        except TooLarge as error:
            raise click.ClickException(str(error)) from error


def _tree_lines(report: TreeReport) -> Iterator[str]:
    yield f"{count(len(report.files), 'file')}, {count(len(report.edges), 'import')} between them."
    yield ""
    yield f"Cycles: {len(report.cycles) or 'none'}"
    for cycle in report.cycles[:_MOST_LISTED]:
        yield f"  {count(len(cycle.files), 'file')}: {' → '.join(cycle.shortest)}"
    yield from _more(len(report.cycles))
    yield ""
    yield f"Hubs: {len(report.hubs) or 'none'}"
    yield from (f"  {hub.importers:>5} importers  {hub.file}" for hub in report.hubs[:_MOST_LISTED])
    yield from _more(len(report.hubs))


def _file_lines(report: FileReport) -> Iterator[str]:
    importers, reached = count(len(report.importers), "importer"), count(len(report.dependents), "file")
    yield f"{report.file}: {report.role}, with {importers}. A change can reach {reached}."
    yield f"Impact of breaking an export that is in use: {report.impact}"
    used = sorted(((name, users) for name, users in report.exports.items() if users), key=lambda each: -len(each[1]))
    sections = {
        "Importers": report.importers,
        "Exports in use": [f"{name}: {listed(users, 3)}" for name, users in used],
        "Tests to run": report.tests,
        "Documents that name it": report.documents,
        "HTTP routes that it serves": report.routes,
    }
    if report.cycle:
        sections["In a cycle"] = [" → ".join(report.cycle)]
    for heading, lines in sections.items():
        if lines:
            yield from ("", f"{heading}:", *(f"  {line}" for line in lines[:_MOST_LISTED]), *_more(len(lines)))


def _more(total: int) -> list[str]:
    if total <= _MOST_LISTED:
        return []
    return [f"  and {total - _MOST_LISTED} more; --json lists all"]
