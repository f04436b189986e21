"""The `interlinked` command."""

import importlib
import os
from collections.abc import Mapping
from typing import Any

import click

from interlinked_harness import __version__

# Under each heading of --help: a command's name, the module that has it, and its line there.
_Sections = Mapping[str, Mapping[str, tuple[str, str]]]

_COMMANDS: _Sections = {
    "Every day": {
        "status": ("status", "Show whether each agent is protected."),
        "report": ("report", "Say whether an agent's work is verified by tests."),
        "timeline": ("timeline", "List the calls that changed files, as numbered steps."),
        "diff": ("diff", "Show what a step or a session changed."),
        "undo": ("undo", "Take back steps, and keep the work done since."),
        "allow": ("allow", "Let a refused call through."),
        "check": ("check", "Run the project's checks on files or on your changes."),
    },
    "Setting up": {
        "enable": ("enable", "Add the hooks to your agents and start the daemon."),
        "disable": ("disable", "Pause the harness, or uninstall it."),
        "doctor": ("doctor", "Test the setup, and say how to fix what is wrong."),
        "rules": ("rules", "List the guard's rules, or switch one off or on."),
        "projects": ("projects", "List every project that the harness knows."),
    },
    "Looking into a project": {
        "activity": ("activity", "Show the calls that agents have made."),
        "checkpoint": ("checkpoint", "List, compare and restore saved states of the project."),
        "impact": ("graph", "Show what depends on a file, and which tests to run."),
        "graph": ("graph", "Show import cycles and the most imported files."),
        "errors": ("errors", "Show the errors that agents have made here."),
    },
    "Optional features": {
        "team": ("team", "Show who is working on which file, and share rules."),
        "gate": ("gate", "Check files against the project's own rules, such as citations."),
        "scanner": ("scanner", "Set up and try the scanner for personal data."),
        "index": ("index", "Build and inspect the index that speeds up searches."),
    },
    "Writing several files, all or none": {
        "write": ("writing", "Write files only if the result passes the checks."),
        "multi-edit": ("writing", "Apply edits only if the result passes the checks."),
        "verify-changeset": ("writing", "Show whether changes would pass the checks."),
    },
    "Running the daemon": {
        "harness": ("main", "Start, stop, tune and inspect this project's daemon."),
        "service": ("service", "Run the daemon under systemd or launchd."),
    },
    "Other names": {
        "install-hooks": ("hook_aliases", "The same as `enable`."),
        "uninstall-hooks": ("hook_aliases", "The same as `disable --uninstall`."),
    },
}
_HARNESS_COMMANDS: _Sections = {
    "Inspecting": {
        "status": ("status", "Show whether each agent is protected."),
        "test": ("try_call", "Show the guard's verdict on a call, without running it."),
        "checks": ("checks", "List the checks, and say which are on here."),
        "latency": ("latency", "Show how long hooks and checks take."),
        "taint": ("taint", "Show or clear which sessions have read sensitive files."),
    },
    "Running the daemon": {
        "start": ("lifecycle", "Start the daemon."),
        "stop": ("lifecycle", "Stop the daemon."),
        "restart": ("lifecycle", "Stop the daemon and start it again."),
        "scale": ("scale", "Change the size of worker pools."),
    },
}


class _Group(click.Group):
    """A click group that imports a command's module only to run it. Importing all of them takes most of a second."""

    def __init__(self, *arguments: Any, sections: _Sections, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._sections = sections
        self._modules = {name: module for each in sections.values() for name, (module, _) in each.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if os.name != "posix":
            raise click.ClickException("the harness needs Linux or macOS. On Windows, run it and your agents in WSL")
        if cmd_name not in self._modules:
            return None
        module = importlib.import_module(f"{__package__}.{self._modules[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self._modules))  # so that the sections line up
        for heading, commands in self._sections.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), line) for name, (_, line) in commands.items()])

    def invoke(self, ctx: click.Context) -> object:
        import sqlite3

        from interlinked_harness.core.errors import Refused
        from interlinked_harness.core.text import printable

        try:
            return super().invoke(ctx)
        except (Refused, sqlite3.Error, OSError) as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(cls=_Group, sections=_COMMANDS, epilog="Example: interlinked enable")
@click.version_option(__version__, prog_name="interlinked")
def main() -> None:
    """Guard your coding agents, check their edits, undo their calls, and see whether their work is verified."""


@click.group(cls=_Group, sections=_HARNESS_COMMANDS, epilog="Example: interlinked harness status")
def harness() -> None:
    """Start, stop, tune and inspect this project's daemon."""
