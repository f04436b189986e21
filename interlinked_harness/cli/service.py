"""`interlinked service`."""

import contextlib
import os
import time

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.cli.lifecycle import ensure_running
from interlinked_harness.core.project import manifest, pause
from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import STATE_VARIABLE, Project, user_state_dir
from interlinked_harness.core.service.managers import MANAGERS, THIS_SYSTEMS, ManagerFailed, installed_service
from interlinked_harness.hook import daemon

# A service gets its manager's environment, in which the project's tools are not to be found.
_RECORDED = (
    "PATH",
    "LANG",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "GOPATH",
)

_dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would change.")


@click.group(epilog="Example: interlinked service install")
def service() -> None:
    """Keep this project's daemon running as a systemd user unit or a launchd agent.

    This is optional. Without a service, an agent's first call starts the daemon.
    """


@service.command(epilog="Example: interlinked service install --dry-run")
@click.option(
    "--manager",
    type=click.Choice(list(MANAGERS), case_sensitive=False),
    default=THIS_SYSTEMS,
    show_default=True,
    help="The service manager to use.",
)
@_dry_run_option
@json_option
def install(manager: str, dry_run: bool, as_json: bool) -> None:
    """Install a service that starts the daemon each time you log in.

    The service gets this shell's PATH, so run this again if your PATH changes.
    """
    project = current_project()
    chosen = MANAGERS[manager](project)
    environment = {name: os.environ[name] for name in _RECORDED if name in os.environ}
    environment[STATE_VARIABLE] = str(user_state_dir())
    try:
        text = chosen.definition(daemon.command(project, "--service"), environment)
    except ValueError as error:
        raise click.ClickException(f"{manager} cannot be given this project's path: {error}") from error
    result = {"manager": manager, "name": chosen.name, "file": str(chosen.file), "dry_run": dry_run}
    if dry_run:
        show(as_json, result | {"definition": text.decode()}, [f"Would write {chosen.file}:", "", text.decode()])
        return
    if manifest.load(project) is None or pause.current(project, time.time()):
        raise click.ClickException("the harness is not enabled here, or is paused. First run: interlinked enable")
    was_installed = installed_service(project) is not None
    replace_file(chosen.file, text, 0o644)
    try:
        chosen.load()
    except ManagerFailed as error:
        if not was_installed:
            with contextlib.suppress(ManagerFailed):
                chosen.unload()
            chosen.file.unlink()
        raise click.ClickException(f"{error}. Hooks start the daemon without a service, too.") from error
    replace_file(project.service_file, manager.encode())
    pid = ensure_running(project, under_service=True)["pid"]
    lines = [f"Installed {chosen.file}", f"  Daemon: running under {manager}, pid {pid}"]
    if manager == "systemd":
        lines.append("  To keep it running while you are logged out: loginctl enable-linger")
    show(as_json, result | {"pid": pid}, lines)


@service.command(epilog="Example: interlinked service uninstall")
@_dry_run_option
@json_option
def uninstall(dry_run: bool, as_json: bool) -> None:
    """Stop the service and remove it. An agent's next call then starts the daemon directly."""
    project = current_project()
    found = installed_service(project)
    remarks = [] if dry_run else remove_service(project)
    line = f"{'Would remove' if dry_run else 'Removed'} {found.file}" if found else "No service is installed here."
    show(as_json, {"file": found and str(found.file), "dry_run": dry_run, "problems": remarks}, [line, *remarks])


def remove_service(project: Project) -> list[str]:
    """Uninstall the project's service, and return what went wrong.

    Its file is removed even if the service manager cannot be reached.
    """
    if (found := installed_service(project)) is None:
        return []
    try:
        found.unload()
    except ManagerFailed as error:
        return [str(error)]
    finally:
        found.file.unlink(missing_ok=True)
        project.service_file.unlink()
    return []
