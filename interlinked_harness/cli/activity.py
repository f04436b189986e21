"""`interlinked activity`."""

import contextlib
import json
import math
import time

import click

from interlinked_harness.cli.common import current_project
from interlinked_harness.cli.diagnosis.report import as_json as row_as_json
from interlinked_harness.cli.times import Moment
from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.store import activity_queries, damage
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import one_line
from interlinked_harness.guard.rules.catalog import CATEGORIES

_FOLLOW_S = 0.3
_SHOWN = 50


@click.command(epilog="Example: interlinked activity --since 2h --verdict block")
@click.option("--since", type=Moment(), help="Only events since this time, such as 2h (ago) or 2026-03-01T14:30.")
@click.option("--until", type=Moment(), help="Only events before this time, written as for --since.")
@click.option(
    "--agent", default="", help="Only this agent, such as claude or codex, or the session whose id starts like this."
)
@click.option(
    "--rule", "rules", multiple=True, metavar="ID", help="Only calls that matched this rule. Can be repeated."
)
@click.option(
    "--verdict",
    "verdicts",
    multiple=True,
    type=click.Choice([each.value for each in Verdict], case_sensitive=False),
    help="Only calls with this verdict. Can be repeated.",
)
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(0, 10**9),
    help=f"Show only this many of the latest events; 0 shows all. Default: {_SHOWN}, or all with --json.",
)
@click.option("--follow", "-f", is_flag=True, help="Keep printing new events until you press Ctrl-C.")
@click.option("--json", "--jsonl", "as_json", is_flag=True, help="Print JSON Lines.")
def activity(
    since: float | None,
    until: float | None,
    agent: str,
    rules: tuple[str, ...],
    verdicts: tuple[str, ...],
    limit: int | None,
    follow: bool,
    as_json: bool,
) -> None:
    """Show the calls that agents have made in this project, and whether each was allowed.

    This works without the daemon.
    """
    project = current_project()
    named = {each.lower() for each in rules}
    aliased = (rule.id for each in CATEGORIES.values() for rule in each if named.intersection(rule.ids))
    wanted = activity_queries.Filter(since or 0, until or math.inf, agent, (*rules, *aliased), verdicts)
    if limit is None:
        limit = 0 if as_json else _SHOWN
    store, shown = Store(project), 0
    last_id = store.read(activity_queries.id_before_last, wanted, limit) if limit else 0
    inode = damage.inode_of(project)
    with contextlib.suppress(KeyboardInterrupt):
        while (page := store.read(activity_queries.page_after, wanted, last_id)) or follow:
            click.echo(
                "".join(f"{json.dumps(row_as_json(row)) if as_json else _line(row)}\n" for row in page), nl=False
            )
            shown += len(page)
            if page:
                last_id = page[-1].id
            else:
                time.sleep(_FOLLOW_S)
            if inode and inode != damage.inode_of(project):  # a new store counts from the start
                last_id = 0
            inode = damage.inode_of(project)
    if not (shown or as_json or follow):
        click.echo("No event matches.")


def _line(row: activity_queries.Row) -> str:
    when, who = (
        time.strftime("%m-%d %H:%M:%S", time.localtime(row.at)),
        f"{row.provider} {(row.agent_id or row.session)[:8]}",
    )
    what = " ".join(filter(None, (row.event, row.tool, row.rule_id and f"[{row.rule_id}]", row.subject)))
    return f"{when}  {one_line(who):<15}  {row.verdict:<5}  {one_line(what, 200)}"
