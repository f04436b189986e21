"""The `interlinked` command."""

import click

from interlinked_harness import __version__
from interlinked_harness.cli.activity import activity, latency
from interlinked_harness.cli.allow import allow
from interlinked_harness.cli.check import check
from interlinked_harness.cli.checkpoint import checkpoint
from interlinked_harness.cli.checks import checks
from interlinked_harness.cli.disable import disable
from interlinked_harness.cli.doctor import doctor
from interlinked_harness.cli.enable import enable
from interlinked_harness.cli.errors import errors
from interlinked_harness.cli.graph import graph, impact
from interlinked_harness.cli.lifecycle import restart, start, stop
from interlinked_harness.cli.rules import rules
from interlinked_harness.cli.scale import scale
from interlinked_harness.cli.service import service
from interlinked_harness.cli.status import status
from interlinked_harness.cli.taint import taint
from interlinked_harness.cli.try_call import test
from interlinked_harness.install.settings_file import Refused
from interlinked_harness.model.text import printable
from interlinked_harness.store.database import StoreError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (Refused, *StoreError) as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(
    cls=_Group,
    commands=[
        enable,
        disable,
        status,
        check,
        graph,
        impact,
        errors,
        rules,
        allow,
        checkpoint,
        doctor,
        activity,
        service,
    ],
    epilog="Example: interlinked enable",
)
@click.version_option(__version__, prog_name="interlinked")
def main() -> None:
    """Guard the coding agents in this project, and tell them what their edits broke."""


@main.group(
    commands=[start, stop, restart, status, checks, test, taint, scale, latency],
    epilog="Example: interlinked harness status",
)
def harness() -> None:
    """Run and inspect this project's daemon."""
