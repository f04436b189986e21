"""Reports on this developer's agents, the file reservations and the connection to the team's server."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from interlinked_harness.cli.diagnosis.items import Health, Item
from interlinked_harness.core.changes import open_calls
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.schema import Config, TeamServer
from interlinked_harness.core.text import moment
from interlinked_harness.team import cohort, leases, members, outbox, reservations
from interlinked_harness.team.link import POLL_S
from interlinked_harness.team.values import Lease, Presence

_SHOWN_S = 3_600
_WITHHELD = "Your token is not sent, since only a committed file names this server."
_NAME_IT = "put its server_url in .interlinked/config.local.json too, if you trust it"


def team_report(db: sqlite3.Connection, server: TeamServer | None) -> dict[str, Any]:
    now, confirmed = Clock().instant(), leases.own(db)
    known = [(each, cohort.presence_of(db, each, now)) for each in members.heard_since(db, now.wall - _SHOWN_S)]
    own = [
        {
            "path": each.name,
            "holder": cohort.label(each.agent),
            "whose": "here",
            "until": moment(each.until),
            "confirmed": bool(server and confirmed.get(each.name) and not each.is_local),
        }
        for each in reservations.in_force(db, now.wall)
    ]
    return {
        "link": server and _link(db, server, now.wall),
        "cohort": [
            {
                "agent": cohort.label(member.agent.key),
                "provider": member.agent.provider,
                "session": member.agent.session,
                "agent_id": member.agent.agent_id,
                "state": presence.value,
                "calls_in_flight": open_calls.count_in_flight(db, member.agent) if presence is Presence.LIVE else 0,
                "last_heard_at": moment(member.heard.wall),
            }
            for member, presence in known
            if presence is not Presence.LEFT
        ],
        "reservations": [*own, *map(lease_as_json, leases.of_others(db, now.wall) if server else ())],
        "alerts": [cohort.astray_notice(member) for member, _ in known if member.is_astray],
    }


def lease_as_json(lease: Lease) -> dict[str, Any]:
    whose = "another clone" if lease.is_mine else "teammate"
    return {
        "path": lease.pattern,
        "holder": lease.holder,
        "whose": whose,
        "until": moment(lease.until),
        "confirmed": True,
    }


def team_items(config: Config, report: dict[str, Any] | None) -> Iterator[Item]:
    """Report on the team's server for `doctor`. The harness works without it, so these are at most warnings."""
    if config.server and config.server.withholds_token and not config.server.is_redis:
        yield Item("team", Health.WARN, _WITHHELD, _NAME_IT)
    if link := report and report["link"]:
        if link["connected"]:
            yield Item("team", Health.PASS, f"{link['url']} answers.")
        else:
            yield Item("team", Health.WARN, f"{link['url']}: {link['problem']}", "see interlinked team status")


def _link(db: sqlite3.Connection, server: TeamServer, now: float) -> dict[str, Any]:
    noted = outbox.link(db)
    own = noted if noted.get("url") == server.shown else {}
    is_stale = now - own.get("heard_at", 0) > 2 * POLL_S
    problem = own.get("pull") or own.get("reservations") or own.get("events")
    if is_stale and not problem:
        problem = "no daemon is connected to it"
    return {
        "url": server.shown,
        "connected": not problem,
        "problem": problem or None,
        "last_heard_at": moment(own.get("heard_at") or None),
        "token_withheld": server.withholds_token and not server.is_redis,
        "crowded": bool(own.get("is_crowded")),
        "queued_events": outbox.size(db),
        "dropped_events": noted.get("dropped", 0),
    }
