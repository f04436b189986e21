"""`interlinked harness taint`."""

import os
import time
from datetime import datetime

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.core.answers import Answer
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.events import Agent, Event, Phase
from interlinked_harness.core.store import activity
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count, one_line
from interlinked_harness.guard import taints
from interlinked_harness.guard.taints import Rise

session_option = click.option("--session", metavar="ID", help="Only this session. The default is all of them.")


@click.group(epilog="Example: interlinked harness taint status")
def taint() -> None:
    """Show or clear which agent sessions have read sensitive files.

    Such a session is "tainted". At a high enough level its network access is blocked, so that it cannot send out what
    it has read.
    """


@taint.command("status", epilog="Example: interlinked harness taint status --json")
@session_option
@json_option
def show_status(session: str | None, as_json: bool) -> None:
    """Show each tainted session's sensitivity level, and the file whose reading caused it."""
    project = current_project()
    settings = ConfigSource(project).load().settings.taint_tracking
    reports, lines = [], []
    for agent, rise in _highest(Store(project).read(taints.rises, session)).items():
        is_blocked = settings.enabled and rise.taint.level.rank >= settings.network_block_at.rank
        read_at = datetime.fromtimestamp(rise.at).astimezone().isoformat(timespec="seconds")
        reports.append(
            {
                "provider": agent.provider,
                "session": agent.session,
                "level": rise.taint.level.value,
                "file": rise.taint.file,
                "read_by": rise.agent.agent_id or None,
                "read_at": read_at,
                "by_name_alone": rise.taint.by_name_alone,
                "network_blocked": is_blocked,
            }
        )
        but = ", except for git remotes and package installs" if rise.taint.by_name_alone else ""
        network = f"the network is blocked{but}" if is_blocked else "the network is open"
        lines.append(f"{agent.provider} session {one_line(agent.session)}: {rise.taint.level.value}; {network}")
        lines.append(f"  read {one_line(rise.taint.file)} at {read_at}")
    show(as_json, {"sessions": reports}, lines or ["Public: no sensitive file has been read."])


@taint.command(epilog="Example: interlinked harness taint clear --reason 'only sample data'")
@session_option
@click.option("--reason", default="", help="A note for the activity record.")
@json_option
def clear(session: str | None, reason: str, as_json: bool) -> None:
    """Reset sessions and their subagents to the level Public, which unblocks their network access."""
    store = Store(current_project())
    cleared = _highest(store.read(taints.rises, session))
    if session is not None and not cleared:
        raise click.ClickException(f"session {session!a} is not tainted; see: interlinked harness taint status")
    for agent, rise in cleared.items():
        note = Answer(notices=(f"Cleared {rise.taint.level.value}, from {rise.taint.file}. {reason}",))
        event = Event(agent, "TaintCleared", Phase.OTHER, os.getcwd())
        store.write(activity.record, [activity.Entry(time.time(), event, note, 0, by_daemon=False)])
        store.write(taints.clear, agent.session)
    show(as_json, {"cleared": [agent.session for agent in cleared]}, [f"Cleared {count(len(cleared), 'session')}."])


def _highest(rises: list[Rise]) -> dict[Agent, Rise]:
    """Return the most restrictive taint of each session, counting its subagents."""
    ranked = sorted(rises, key=lambda rise: (rise.taint.level.rank, not rise.taint.by_name_alone))
    return {rise.agent.parent: rise for rise in ranked}
