"""`interlinked status`, which is also `interlinked harness status`."""

import contextlib
import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import click
from rich.console import Console
from rich.live import Live
from rich.text import Text

from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.cli.dashboard import daemon_list, dashboard
from interlinked_harness.cli.diagnosis.report import Report, every_daemon, report_on
from interlinked_harness.cli.prometheus import metrics
from interlinked_harness.cli.screen import draw


@click.command(epilog="Example: interlinked status --watch")
@click.option("--watch", is_flag=True, help="Keep refreshing the status until you press Ctrl-C.")
@click.option(
    "--interval",
    type=click.FloatRange(0.1, 3600),
    default=2.0,
    metavar="SECONDS",
    help="How often --watch refreshes. Default: 2.",
)
@click.option("--all", "lists_all", is_flag=True, help="Instead, list all your running daemons and their memory use.")
@click.option(
    "--format",
    "form",
    type=click.Choice(("text", "json", "prometheus"), case_sensitive=False),
    default="text",
    help="The output format. Default: text.",
)
@json_option
def status(watch: bool, interval: float, lists_all: bool, form: str, as_json: bool) -> None:
    """Show whether each agent is protected, with the daemon's workers, hook latency and recent refusals.

    Exits 1 if a daemon is running but does not answer.
    """
    if form == "prometheus" and (watch or lists_all):
        raise click.UsageError("--format prometheus cannot be combined with --watch or --all")
    project, as_json = current_project(), as_json or form == "json"
    tree = Path(current_tree(project))
    look = every_daemon if lists_all else lambda: report_on(project, tree)
    lines = daemon_list if lists_all else dashboard
    if watch:
        with contextlib.suppress(KeyboardInterrupt):
            _watch(look, None if as_json else lines, interval)
        return
    report = look()
    if as_json or form == "prometheus":
        show(as_json, report, () if as_json else metrics(report))
    else:
        draw(lines(report))
    if any(each["liveness"] == "zombie" for each in report.get("daemons", [report])):
        raise SystemExit(1)


def _watch(look: Callable[[], Report], lines: Callable[[Report], Iterable[Text]] | None, interval: float) -> None:
    """Redraw the status every `interval` seconds, until interrupted.

    In a pipe, each screen is printed after the last. With no `lines`, each report is one line of JSON.
    """
    console = Console(highlight=False)
    is_live = lines is not None and console.is_terminal and not console.is_dumb_terminal
    with Live(console=console, screen=True, auto_refresh=False) if is_live else contextlib.nullcontext() as live:
        while True:
            if lines is None:
                click.echo(json.dumps(look()))
            elif live:
                live.update(Text("\n").join(lines(look())), refresh=True)
            else:
                draw((*lines(look()), Text()))
            time.sleep(interval)
