"""`interlinked disable`."""

from dataclasses import asdict

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.cli.lifecycle import ensure_stopped
from interlinked_harness.install import enabling
from interlinked_harness.project.locations import launcher_file


@click.command(epilog="Example: interlinked disable --uninstall")
@click.option("--uninstall", is_flag=True, help="Also remove what `enable` added, and the activity record.")
@json_option
def disable(uninstall: bool, as_json: bool) -> None:
    """Pause the harness in this project until the next `interlinked enable`."""
    project = current_project()
    if not uninstall:
        try:
            enabling.pause(project)
        finally:
            ensure_stopped(project)
        show(as_json, {"status": "paused"}, ["Paused: nothing is guarded or checked. To resume: interlinked enable"])
        return
    report = enabling.remove_hooks(project)
    ensure_stopped(project)
    enabling.remove_state(project)
    lines = [f"Uninstalled from {project.root}", *(f"  Hooks removed from {path}" for path in report.changed)]
    lines += [f"  Your own files in {project.folder.name}/ are kept"] if project.folder.exists() else []
    lines += [f"  {launcher_file()} is kept for other projects and open sessions"] if launcher_file().exists() else []
    show(as_json, {"status": "uninstalled", **asdict(report)}, [*lines, *report.todo])
