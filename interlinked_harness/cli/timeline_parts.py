"""What the commands of the timeline share."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator

import click

from interlinked_harness.cli.common import current_project, current_tree
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.files import real_target
from interlinked_harness.core.text import printable
from interlinked_harness.timeline import opening
from interlinked_harness.timeline.diffs import Reader
from interlinked_harness.timeline.opening import Timeline
from interlinked_harness.timeline.selection import LATEST
from interlinked_harness.timeline.values import Step, TimelineError

session_option = click.option(
    "--session",
    is_flag=False,
    flag_value=LATEST,
    default=None,
    metavar="[ID]",
    help="Select all the steps of the latest session, or of the one whose id starts with ID.",
)
secrets_option = click.option(
    "--show-secrets",
    is_flag=True,
    help="Do not mask credentials. By default they are masked unless the output is a terminal.",
)

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class WithPaths(click.Command):
    """A command whose arguments end in `-- PATH…`. Click itself would not say which came after the dashes."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        options = {name for each in self.get_params(ctx) if isinstance(each, click.Option) for name in each.opts}
        if misplaced := next((each for each in args[at + 1 :] if each.partition("=")[0] in options), None):
            raise click.UsageError(f"{misplaced} must come before `--`. For a file of that name, write ./{misplaced}")
        rest = super().parse_args(ctx, args[:at])
        ctx.params["paths"] = [full_path(each) for each in args[at + 1 :]]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PATH...]"]


def has_history() -> bool:
    return opening.has_history(current_project())


@contextlib.contextmanager
def this_timeline() -> Iterator[Timeline]:
    """The current project's timeline. Hooks wait while it is open, so print nothing inside the block."""
    project = current_project()
    if not opening.has_history(project):
        raise TimelineError("no step has been recorded in this project yet")
    with opening.opened(project, ConfigSource(project).load(), current_tree(project)) as timeline:
        yield timeline


def caller_of(timeline: Timeline) -> Agent | None:
    """Return the agent that is running this command, or None if a person is."""
    return timeline.caller(sys.argv[1:])


def require_a_person(timeline: Timeline) -> None:
    if caller_of(timeline):
        raise TimelineError("only a person may do this, from a terminal of their own")


def reader_of(timeline: Timeline, *, show_secrets: bool) -> Reader:
    """Decide who will read a diff, which determines how much of it is masked."""
    if caller_of(timeline):
        return Reader.AGENT
    return Reader.PERSON if show_secrets or sys.stdout.isatty() else Reader.UNKNOWN


def full_path(path: str) -> str:
    if not path:
        raise click.UsageError("a PATH cannot be empty")
    return real_target(os.path.join(os.getcwd(), path))


def headline(step: Step, root: str) -> str:
    """What made a step, in a few words."""
    if step.tool is None:
        return "(not by an agent's call)"
    subject = step.subject.replace(f"{root}/", "")
    return subject if subject.startswith(step.tool) or step.agent is None else f"{step.tool} {subject}"


def show_diff(lines: Iterable[str]) -> None:
    """Print a diff. At a terminal it is coloured, and goes through the pager."""
    coloured = "\n".join(_coloured(printable(line)) for line in lines)
    if sys.stdout.isatty():
        os.environ.setdefault("LESS", "FRX")  # as git does: keep colours, and do not page what fits on the screen
        click.echo_via_pager(coloured, color=not os.environ.get("NO_COLOR"))
    elif coloured:
        click.echo(coloured)


def _coloured(line: str) -> str:
    if line.startswith(("diff --git ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")):
        return click.style(line, bold=True)
    return click.style(line, fg=_COLOURS[line[0]]) if line[:1] in _COLOURS else line
