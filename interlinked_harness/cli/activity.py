"""`interlinked activity` and `interlinked harness latency`."""

import contextlib
import json
import math
import time
from collections.abc import Iterator

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.cli.diagnosis.report import as_json as row_as_json
from interlinked_harness.cli.times import Moment
from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.store import activity_queries, costs, damage, timings
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count, moment, one_line
from interlinked_harness.guard.rules.catalog import CATEGORIES

_FOLLOW_S = 0.3
_SHOWN = 50


@click.command(epilog="Example: interlinked activity --since 2h --verdict block")
@click.option("--since", type=Moment(), help="Such as 2h, or 2026-03-01T14:30.")
@click.option("--until", type=Moment())
@click.option("--agent", default="", help="claude, codex, or the start of a session's id.")
@click.option("--rule", "rules", multiple=True, metavar="ID")
@click.option(
    "--verdict", "verdicts", multiple=True, type=click.Choice([each.value for each in Verdict], case_sensitive=False)
)
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(0, 10**9),
    help=f"The last so many; 0 is all. Default: {_SHOWN}, or all as JSON.",
)
@click.option("--follow", "-f", is_flag=True, help="Go on printing what happens, until Ctrl-C.")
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
    """Show what agents have done here, and each verdict. Needs no daemon."""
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
            last_id, shown = page[-1].id if page else last_id, shown + len(page)
            time.sleep(0 if page else _FOLLOW_S)
            if inode and inode != damage.inode_of(project):  # a new store counts from the start
                last_id = 0
            inode = damage.inode_of(project)
    if not (shown or as_json or follow):
        click.echo("No event matches.")


@click.command(epilog="Example: interlinked harness latency --since 1h")
@click.option("--since", type=Moment(), default="1d", show_default=True)
@click.option("--by-tool", is_flag=True, help="Divide each event by its tool.")
@json_option
def latency(since: float, by_tool: bool, as_json: bool) -> None:
    """Show how long events and checks took, and what the harness cost each session in seconds and in messages.

    To quiet a check that says too much, set quality_checks.<id>.enabled to false in the config.
    """
    store = Store(current_project())
    sources = {"events": "tool" if by_tool else "event", "checks": "check", "waits": "wait"}
    tables = {name: store.read(timings.spreads, source, since) for name, source in sources.items()}
    sessions = store.read(costs.of_sessions, since)
    report = {name: [each._asdict() for each in rows] for name, rows in tables.items()}
    report["sessions"] = [
        each._asdict() | {"last_at": moment(each.last_at), "by_check": [row._asdict() for row in each.by_check]}
        for each in sessions
    ]
    show(as_json, report, (*_tables(tables), *_sessions(sessions)))


def _line(row: activity_queries.Row) -> str:
    when, who = (
        time.strftime("%m-%d %H:%M:%S", time.localtime(row.at)),
        f"{row.provider} {(row.agent_id or row.session)[:8]}",
    )
    what = " ".join(filter(None, (row.event, row.tool, row.rule_id and f"[{row.rule_id}]", row.subject)))
    return f"{when}  {one_line(who):<15}  {row.verdict:<5}  {one_line(what, 200)}"


def _tables(tables: dict[str, list[timings.Spread]]) -> Iterator[str]:
    headings = {"events": "Event, ms", "checks": "Check's run, ms", "waits": "Check's wait, ms"}
    if not any(tables.values()):
        yield "Nothing has been timed in that span."
    for name, rows in tables.items():
        if rows:
            yield f"{headings[name]:<34}{'count':>8}{'p50':>9}{'p90':>9}{'p99':>9}{'max':>10}"
            for each in rows:
                percentiles = "".join(f"{value:>9.1f}" for value in (each.p50, each.p90, each.p99))
                yield f"{one_line(each.name, 33):<34}{each.runs:>8}{percentiles}{each.max:>10.1f}"
            yield ""


def _sessions(sessions: list[costs.SessionCost]) -> Iterator[str]:
    for each in sessions:
        when = time.strftime("%m-%d %H:%M", time.localtime(each.last_at))
        messages = count(sum(row.messages for row in each.by_check), "message")
        added = f"{each.seconds:.1f} s added over {count(each.events, 'event')}"
        yield f"Session {one_line(f'{each.provider} {each.session[:8]}')}, last heard {when}: {added}, {messages}"
        for row in each.by_check:
            yield f"  {one_line(row.check, 44):<45}{count(row.messages, 'message'):>14}{row.characters:>9,} characters"
