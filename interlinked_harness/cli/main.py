"""The `interlinked` command."""

import importlib
import os
from collections.abc import Mapping
from typing import Any

import click

from interlinked_harness import __version__

_STATUS = {"status": ("status", "Show whether each agent is protected.")}
# The module that has each command, and its line in --help.
_COMMANDS = _STATUS | {
    "enable": ("enable", "Hook this project's agents and start the daemon."),
    "disable": ("disable", "Pause the harness here, or uninstall it."),
    "projects": ("projects", "List every project that the harness knows."),
    "doctor": ("doctor", "Try everything that protection depends on."),
    "check": ("check", "Run the checks on files or on your changes."),
    "gate": ("gate", "Check the project's binding rules, or run a command behind them."),
    "write": ("writing", "Write files, all or none, if they pass the checks."),
    "multi-edit": ("writing", "Apply edits, all or none, if they pass the checks."),
    "verify-changeset": ("writing", "Show whether changes would pass the checks."),
    "team": ("team", "Show who holds which file, and share rules."),
    "index": ("index", "Build and inspect the index that speeds up searches."),
    "scanner": ("scanner", "Set up, switch and try the privacy scanner."),
    "graph": ("graph", "Show the import graph, its cycles and its hubs."),
    "impact": ("graph", "Show what depends on a file."),
    "errors": ("errors", "Show the errors that agents have made here."),
    "rules": ("rules", "List the guard's rules, or switch one."),
    "allow": ("allow", "Let a refused call through."),
    "report": ("report", "Say whether a session's work is verified."),
    "timeline": ("timeline", "List the steps that changed files, and who made each."),
    "diff": ("diff", "Show what a step or a session changed."),
    "undo": ("undo", "Reverse steps, and keep later work."),
    "checkpoint": ("checkpoint", "List, compare and restore saved states of the tree."),
    "activity": ("activity", "Show what agents have done."),
    "service": ("service", "Run the daemon under systemd or launchd."),
    "install-hooks": ("hook_aliases", "Another name for `enable`."),
    "uninstall-hooks": ("hook_aliases", "Another name for `disable --uninstall`."),
}
_HARNESS_COMMANDS = _STATUS | {
    "start": ("lifecycle", "Start the daemon."),
    "stop": ("lifecycle", "Stop the daemon."),
    "restart": ("lifecycle", "Stop the daemon and start it again."),
    "checks": ("checks", "List the checks, and which are on here."),
    "test": ("try_call", "Show the guard's verdict on a call."),
    "taint": ("taint", "Show or clear what sessions have read."),
    "scale": ("scale", "Change the size of worker pools."),
    "latency": ("activity", "Show percentiles by event and check."),
}


class _Group(click.Group):
    """A click group that imports a command's module only to run it. Importing all of them takes most of a second."""

    def __init__(self, *arguments: Any, table: Mapping[str, tuple[str, str]], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._table = table

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted((*self._table, *self.commands))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if os.name != "posix":
            raise click.ClickException("the harness needs Linux or macOS. On Windows, run it and your agents in WSL")
        if cmd_name not in self._table:
            return self.commands.get(cmd_name)
        module = importlib.import_module(f"{__package__}.{self._table[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        lines = {name: line for name, (_, line) in self._table.items()}
        with formatter.section("Commands"):
            formatter.write_dl(
                sorted((lines | {name: each.help or "" for name, each in self.commands.items()}).items())
            )

    def invoke(self, ctx: click.Context) -> object:
        import sqlite3

        from interlinked_harness.core.errors import Refused
        from interlinked_harness.core.text import printable

        try:
            return super().invoke(ctx)
        except (Refused, sqlite3.Error, OSError) as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(cls=_Group, table=_COMMANDS, epilog="Example: interlinked enable")
@click.version_option(__version__, prog_name="interlinked")
def main() -> None:
    """Guard the coding agents in this project, and tell them what their edits broke."""


@main.group(cls=_Group, table=_HARNESS_COMMANDS, epilog="Example: interlinked harness status")
def harness() -> None:
    """Run and inspect this project's daemon."""
