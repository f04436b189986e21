"""`interlinked harness latency`."""

import time
from collections.abc import Iterator

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.cli.times import Moment
from interlinked_harness.core.store import costs, timings
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count, moment, one_line


@click.command(epilog="Example: interlinked harness latency --since 1h")
@click.option(
    "--since",
    type=Moment(),
    default="1d",
    show_default=True,
    help="Only count events since this time, such as 2h (ago).",
)
@click.option("--by-tool", is_flag=True, help="Break the times down by the tool that the agent called.")
@json_option
def latency(since: float, by_tool: bool, as_json: bool) -> None:
    """Show how long hooks and checks took, and how much time and how many messages they added to each session.

    To turn off a check that is too noisy, set quality_checks.<id>.enabled to false in the config.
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


def _tables(tables: dict[str, list[timings.Spread]]) -> Iterator[str]:
    headings = {"events": "Event, ms", "checks": "Check's run, ms", "waits": "Check's wait, ms"}
    if not any(tables.values()):
        yield "No timings were recorded in that period."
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
