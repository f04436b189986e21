"""`interlinked team`."""

import contextlib
import os
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import click
import msgspec

from interlinked_harness.cli.common import current_project, current_tree, json_option, show
from interlinked_harness.cli.diagnosis.team import lease_as_json, team_report
from interlinked_harness.core.config.layers import BadConfig, read_layer
from interlinked_harness.core.config.schema import TeamServer
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project import lock
from interlinked_harness.core.project.files import is_within, real_place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count, moment, one_line, printable
from interlinked_harness.team import cohort, reservations
from interlinked_harness.team.backend import Unreachable
from interlinked_harness.team.conflicts import described, leases_on
from interlinked_harness.team.connecting import connect
from interlinked_harness.team.pushing import push_reservations

_ONLY_TUNING = ("structural_checks.", "error_memory.")
_EVENTS_READ, _REFUSALS_SHOWN, _RESERVATIONS_SHOWN = 200, 10, 50


@click.group(epilog="Example: interlinked team status")
def team() -> None:
    """Show which agents are working and which files they have reserved, here and across the team."""


@team.command(epilog="Example: interlinked team status --json")
@json_option
def status(as_json: bool) -> None:
    """Show your agents, the reserved files, the team's recent refusals and the connection to the team's server."""
    project = current_project()
    server = _server(project)
    report = Store(project).read(team_report, server) | {"recent_refusals": None}
    if server:
        _ask_the_server(project, server, report)
    show(as_json, report, _lines(report))


@team.command(epilog="Example: interlinked team release src/cart.py")
@click.argument("path")
@json_option
def release(path: str, as_json: bool) -> None:
    """Release your agents' reservations on this file or folder. Exits 1 if they have none there."""
    project, now = current_project(), time.time()
    store, server, real = Store(project), _server(project), real_place(path)
    freed = [each for each in store.read(reservations.in_force, now) if is_within(f"{each.tree}/{each.name}", real)]
    store.write(reservations.release, freed)
    lines = [f"Released {each.name}, which {cohort.label(each.agent)} held." for each in freed]
    if server and freed:
        try:
            with contextlib.closing(connect(project, server)) as backend:
                push_reservations(backend, store, now)
        except Unreachable as error:
            lines.append(f"The team will be told once the server is back: {excerpt(str(error))}")
    elif not freed:
        name = printable(os.path.relpath(real, current_tree(project)))
        others = store.read(leases_on, name, now, is_folder=os.path.isdir(real)) if server else []
        lines = [f"{described(each, now)}. Only its holder can release it." for each in others]
    show(as_json, {"released": [each.name for each in freed]}, lines or [f"Nobody holds {path}."])
    raise SystemExit(0 if freed else 1)


@team.group(epilog="Example: interlinked team rules push rules.json")
def rules() -> None:
    """Share guard rules with your team through its Redis server."""


@rules.command(epilog="Example: interlinked team rules push rules.json")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def push(file: Path, as_json: bool) -> None:
    """Publish the rules in FILE to the whole team, replacing any that were pushed before.

    Each teammate's harness treats them like the committed .interlinked/guard-rules.json.
    """
    project = current_project()
    if not (server := _server(project)) or not server.is_redis:
        raise Refused("rules are shared through Redis: enable this project, and give it a redis:// server_url")
    try:
        layer = read_layer(file, committed=True)
        # Publishing the rest would take the broken part's earlier version from every teammate.
        if mistakes := [each for each in layer.invalid if not each.startswith(_ONLY_TUNING)]:
            raise BadConfig(f"not valid: {mistakes[0]}")
        with contextlib.closing(connect(project, server)) as backend:
            backend.publish_rules(msgspec.json.encode(layer.values))
    except BadConfig as error:
        raise Refused(f"{file}: {error}") from error
    except Unreachable as error:
        raise Refused(f"{server.shown}: {excerpt(str(error))}") from error
    left_out = [*layer.ignored, *layer.unknown, *layer.invalid]
    lines = [f"Published {file} on {server.shown}."]
    if left_out:
        lines.append(f"Left out, as personal, unknown or not valid: {', '.join(left_out)}")
    show(as_json, {"published": list(layer.values), "left_out": left_out}, lines)


def _server(project: Project) -> TeamServer | None:
    config = ConfigSource(project).load()
    for problem in config.problems:
        click.echo(printable(f"Problem: {problem}"), err=True)
    return config.server


def _ask_the_server(project: Project, server: TeamServer, report: dict[str, Any]) -> None:
    """Update the report with what the team server says now, in place of what the daemon last heard."""
    try:
        with contextlib.closing(connect(project, server)) as backend:
            others, events = backend.listing().others, backend.recent_events(_EVENTS_READ)
    except Unreachable as error:
        report["link"] |= {"connected": False, "problem": excerpt(str(error))}
        return
    if lock.holder(project) is None:
        report["link"] |= {"connected": False, "problem": "it answers, but no daemon is running here"}
    own = [each for each in report["reservations"] if each["whose"] == "here"]
    report["reservations"] = own + [lease_as_json(each) for each in others if each.until > time.time()]
    if events is not None:
        refusals = [each for each in events if each.is_block][:_REFUSALS_SHOWN]
        report["recent_refusals"] = [msgspec.to_builtins(each) | {"at": moment(each.at)} for each in refusals]


def _server_lines(link: dict[str, Any] | None) -> Iterator[str]:
    if not link:
        yield "Server: none, so reservations stay in this clone"
        return
    state = "connected" if link["connected"] else f"NOT CONNECTED: {link['problem']}"
    yield f"Server: {link['url']}, {state}"
    if link["crowded"]:
        yield "  Many clones are active, so this one tracks reservations only on files that its agents have used."
    if link["queued_events"]:
        yield f"  {count(link['queued_events'], 'event')} queued"
    if link["dropped_events"]:
        yield f"  {count(link['dropped_events'], 'event')} dropped, because the queue was full"
    if link["token_withheld"]:
        yield "  Your token is not sent. To trust this server, name it in .interlinked/config.local.json too."


def _lines(report: dict[str, Any]) -> Iterator[str]:
    link = report["link"]
    yield from _server_lines(link)
    yield from (f"Alert: {each}" for each in report["alerts"])
    yield f"\nYour agents:{'' if report['cohort'] else ' none'}"
    for each in report["cohort"]:
        indent = "    " if each["agent_id"] else "  "
        busy = ", in a call" if each["calls_in_flight"] else ""
        yield f"{indent}{each['agent']}: {each['state']}{busy}, heard at {_clock(each['last_heard_at'])}"
    held = sorted(report["reservations"], key=lambda each: each["path"])
    yield f"\nReserved:{'' if held else ' nothing'}"
    for each in held[:_RESERVATIONS_SHOWN]:
        doubt = ", in this clone only" if link and not each["confirmed"] else ""
        yield f"  {one_line(each['path'])}: {one_line(each['holder'], 80)}, until {_clock(each['until'])}{doubt}"
    if len(held) > _RESERVATIONS_SHOWN:
        yield f"  and {len(held) - _RESERVATIONS_SHOWN} more; see --json"
    if (refusals := report["recent_refusals"]) is not None:
        yield f"\nThe team's recent refusals:{'' if refusals else ' none'}"
        for each in refusals:
            yield "  " + one_line(
                f"{_clock(each['at'], '%b %d %H:%M')} {each['developer']}: {each['rule_id']}: {each['summary']}"
            )


def _clock(at: str, form: str = "%H:%M:%S") -> str:
    return datetime.fromisoformat(at).astimezone().strftime(form)
