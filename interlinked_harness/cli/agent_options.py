"""The options that choose agents, and where their hooks go."""

import click

from interlinked_harness.agents.registry import BY_EITHER_NAME, PROVIDERS


def client_names(context: click.Context, parameter: click.Parameter, value: str) -> list[str]:
    """Parse a list of agents, such as `claude,codex` or `all`, into their canonical names."""
    names = value.lower().replace(",", " ").split()
    if unknown := [name for name in names if name not in (*BY_EITHER_NAME, "all")]:
        raise click.BadParameter(f"{', '.join(unknown)}: choose from {', '.join(PROVIDERS)}, or all")
    return list(PROVIDERS) if "all" in names else [BY_EITHER_NAME[name].name for name in names]


scope_option = click.option(
    "--scope",
    type=click.Choice(["project", "user", "local"], case_sensitive=False),
    metavar="project|user",  # the TypeScript Interlinked CLI has `local` too, which here is the same as `project`
    default="project",
    help="Whose agent settings to change: this project's (the default), or your user settings, which apply everywhere.",
)
