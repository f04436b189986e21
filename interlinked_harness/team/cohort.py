"""The cohort: which of this developer's agents are at work, and which files each has written."""

import sqlite3
from collections.abc import Collection, Iterable

from interlinked_harness.agents.registry import ends_session
from interlinked_harness.core.answers import Answer
from interlinked_harness.core.changes import open_calls
from interlinked_harness.core.changes.values import OpenCall
from interlinked_harness.core.clock import Instant
from interlinked_harness.core.events import Agent, Event, Phase
from interlinked_harness.core.project import git
from interlinked_harness.core.project.processes import Process, is_running
from interlinked_harness.core.text import one_line
from interlinked_harness.team import members, reservations
from interlinked_harness.team.values import Member, Presence

SILENCE_S = 300

_LONGEST_CALL_S = 7_200  # one that is denied, or whose agent is killed, never ends


def label(key: str) -> str:
    """A short name for an agent, from its key."""
    provider, _, rest = key.partition("/")
    session, _, subagent = rest.rpartition("/")
    name = f"{provider} {session[-8:]}"
    return one_line(f"{name} (subagent {subagent[-8:]})" if subagent else name)


def presence_of(db: sqlite3.Connection, member: Member, at: Instant) -> Presence:
    """Decide whether an agent is still active, has gone silent, or has ended."""
    if member.presence is not Presence.LIVE:
        return member.presence
    if member.process and not is_running(member.process):
        return Presence.LEFT
    silent_s = at.since(member.heard)
    if silent_s <= SILENCE_S or (silent_s <= _LONGEST_CALL_S and open_calls.count_in_flight(db, member.agent)):
        return Presence.LIVE
    return Presence.LOST


def live_others(db: sqlite3.Connection, agent: Agent, at: Instant) -> list[Agent]:
    others = (each for each in members.watched(db) if each.agent != agent)
    return [each.agent for each in others if presence_of(db, each, at) is Presence.LIVE]


def hear(db: sqlite3.Connection, event: Event, answer: Answer, at: Instant, process: Process | None = None) -> None:
    """Note that an agent has been heard from. Any event makes its agent live, a lost one too."""
    agent = event.agent
    member = members.get(db, agent) or Member(agent, at)
    if member.presence is Presence.LEFT:
        member.process = None  # a session that is resumed has a new one
    member.heard, member.presence, member.process = at, Presence.LIVE, process or member.process
    if agent.agent_id:  # a subagent works on its parent's behalf
        lead = members.get(db, agent.parent) or Member(agent.parent, at)
        lead.heard, member.process = at, lead.process
        lead.presence = Presence.LIVE if lead.presence is Presence.LOST else lead.presence
        members.save(db, lead)
    if event.call and event.call.name.endswith("wait_for_work"):
        member.waited, member.is_astray, member.is_waiting = at, False, event.phase.can_refuse_call
    elif member.is_waiting and not event.phase.can_refuse_call:
        member.is_waiting = bool(open_calls.count_in_flight(db, agent))
    members.save(db, member)
    # An agent that has moved on was probably denied its earlier call.
    reservations.wind_down(db, agent, taken_before=at.wall - open_calls.PARALLEL_S, now=at.wall)

    has_finished = event.phase is Phase.SUBAGENT_STOP and not answer.reason
    if agent.agent_id and (has_finished or ends_session(agent.provider, event.name)):
        _end(db, member, Presence.LEFT)
    elif ends_session(agent.provider, event.name):
        for each in members.of_session(db, agent):
            _end(db, each, Presence.LEFT)


def end_call(db: sqlite3.Connection, call: OpenCall, unwritten: Collection[tuple[str, str]], now: float) -> None:
    """Let a finished call's reservations run out, and note the files that it really wrote. A call can fail."""
    ended = reservations.of_call(db, call.agent, call.call_id)
    reservations.end_soon(db, ended, now)
    for each in ended:
        if (each.tree, each.name) not in unwritten:
            note_writes(db, call.agent, each.tree, [each.name], now)


def is_review_due(db: sqlite3.Connection, at: Instant) -> bool:
    watched = members.watched(db)
    return any(presence_of(db, each, at) is not each.presence or _is_astray(each, at) for each in watched)


def review(db: sqlite3.Connection, at: Instant) -> list[str]:
    """Mark the agents that have gone silent or ended since the last review. Returns what to tell the person."""
    notices = []
    for member in members.watched(db):
        if (presence := presence_of(db, member, at)) is not member.presence:
            _end(db, member, presence)
        if _is_astray(member, at):
            notices.append(astray_notice(member))
            member.waited, member.is_astray = None, True
            members.save(db, member)
    return notices


def astray_notice(member: Member) -> str:
    return f"{label(member.agent.key)} has not called wait_for_work for five minutes, so it may miss work sent to it."


def note_writes(db: sqlite3.Connection, agent: Agent, tree: str, names: Iterable[str], at: float) -> None:
    members.add_writes(db, agent, tree, names, at, git.head_stamp(tree))


def _is_astray(member: Member, at: Instant) -> bool:
    """Return whether an agent that polls for tasks with `wait_for_work` has stopped doing so."""
    return member.waited is not None and not member.is_waiting and at.since(member.waited) > SILENCE_S


def _end(db: sqlite3.Connection, member: Member, presence: Presence) -> None:
    member.presence, member.is_waiting = presence, False
    if presence is Presence.LEFT:
        member.waited, member.is_astray = None, False
    members.save(db, member)
    open_calls.close_all_readers(db, member.agent)
    reservations.release_all(db, member.agent)
    if member.agent.agent_id:
        members.pass_writes_to_parent(db, member.agent)
