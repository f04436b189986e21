"""`install-hooks` and `uninstall-hooks`, for scripts that were written for the TypeScript Interlinked CLI."""

import click

from interlinked_harness.cli.agent_options import client_names, scope_option
from interlinked_harness.cli.common import json_option
from interlinked_harness.cli.disable import disable
from interlinked_harness.cli.enable import enable

_runner_option = click.option(
    "--runner",
    "clients",
    default="",
    callback=client_names,
    metavar="LIST",
    help="The same as --clients of `enable` and `disable`.",
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would change.")


@click.command("install-hooks", epilog="Example: interlinked install-hooks --runner gemini-cli")
@_runner_option
@scope_option
@click.option("--refresh", "--preserve-mode", is_flag=True, expose_value=False, hidden=True)
@_dry_run_option
@json_option
@click.pass_context
def install_hooks(context: click.Context, /, **options: object) -> None:
    """Another name for `enable`."""
    context.invoke(enable, **options)


@click.command("uninstall-hooks", epilog="Example: interlinked uninstall-hooks --runner gemini-cli")
@_runner_option
@scope_option
@_dry_run_option
@json_option
@click.pass_context
def uninstall_hooks(context: click.Context, /, **options: object) -> None:
    """Another name for `disable --uninstall`."""
    context.invoke(disable, uninstall=True, **options)
