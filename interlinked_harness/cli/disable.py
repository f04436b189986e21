"""`interlinked disable`."""

import time
from dataclasses import asdict

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.cli.lifecycle import ensure_stopped
from interlinked_harness.cli.service import remove_service
from interlinked_harness.cli.times import Moment
from interlinked_harness.install import enabling
from interlinked_harness.model.text import moment, one_line
from interlinked_harness.project.locations import launcher_file
from interlinked_harness.project.pause import Pause


@click.command(epilog="Example: interlinked disable --uninstall")
@click.option("--uninstall", is_flag=True, help="Also remove what `enable` added, and the activity record.")
@click.option("--until", type=Moment(ahead=True), help="Resume by itself after a span such as 30m, or at a time.")
@click.option("--reason", default="", help="Shown with the pause.")
@json_option
def disable(uninstall: bool, until: float | None, reason: str, as_json: bool) -> None:
    """Pause the harness in this project, until the next `interlinked enable` or for a while."""
    if until is not None and (uninstall or until <= time.time()):
        raise click.UsageError("--until needs a time that is still to come, and cannot go with --uninstall")
    project, wanted = current_project(), Pause(until, one_line(reason))
    if not uninstall:
        try:
            enabling.pause(project, wanted)
        finally:
            ensure_stopped(project)
        show(as_json, {"status": "paused", "until": moment(until)}, [wanted.notice])
        return
    report = enabling.remove_hooks(project)
    report.todo += remove_service(project)
    ensure_stopped(project)
    enabling.remove_state(project)
    lines = [f"Uninstalled from {project.root}", *(f"  Hooks removed from {path}" for path in report.changed)]
    lines += [f"  Your own files in {project.folder.name}/ are kept"] if project.folder.exists() else []
    lines += [f"  {launcher_file()} is kept for other projects and open sessions"] if launcher_file().exists() else []
    show(as_json, {"status": "uninstalled", **asdict(report)}, [*lines, *report.todo])
