"""Which of this developer's agents are at work."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator

from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.events import Agent, Event, Phase
from interlinked_harness.core.project import git
from interlinked_harness.core.project.processes import is_running
from interlinked_harness.core.text import one_line
from interlinked_harness.team import members, reservations
from interlinked_harness.team.reservations import Reservation
from interlinked_harness.team.values import Instant, Member, Presence, Process

SILENCE_S = 300
ENDINGS = ("SessionEnd", "sessionEnd", "session_shutdown")

_LONGEST_CALL_S = 7_200  # one that is denied, or whose agent is killed, never ends
_MOST_CALLS = 32
_CLOCK_TICK_S = 0.02  # a file's time lags the clock by up to this
_PARALLEL_S = 2.0


def now() -> Instant:
    return Instant(time.time(), time.monotonic())


def label(key: str) -> str:
    """From an agent's key."""
    provider, _, rest = key.partition("/")
    session, _, subagent = rest.rpartition("/")
    return one_line(f"{provider} {session[-8:]}" + f" (subagent {subagent[-8:]})" * bool(subagent))


def presence_of(member: Member, at: Instant) -> Presence:
    if member.presence is not Presence.LIVE:
        return member.presence
    if member.process and not is_running(member.process):
        return Presence.LEFT
    return Presence.LOST if at.since(member.heard) > (_LONGEST_CALL_S if member.calls else SILENCE_S) else Presence.LIVE


def live_others(db: sqlite3.Connection, agent: Agent, at: Instant) -> list[Agent]:
    others = (each for each in members.watched(db) if each.agent != agent)
    return [each.agent for each in others if presence_of(each, at) is Presence.LIVE]


def hear(db: sqlite3.Connection, event: Event, answer: Answer, at: Instant, process: Process | None = None) -> None:
    """Any event makes its agent live, a lost one too."""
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
    _follow_calls(member, event, answer, at)
    _settle_reservations(db, event, at.wall)
    members.save(db, member)
    if event.name in ENDINGS or (event.phase is Phase.SUBAGENT_STOP and agent.agent_id and not answer.reason):
        for each in [member] if agent.agent_id else members.of_session(db, agent):
            _end(db, each, Presence.LEFT)


def is_review_due(db: sqlite3.Connection, at: Instant) -> bool:
    return any(presence_of(each, at) is not each.presence or _is_astray(each, at) for each in members.watched(db))


def review(db: sqlite3.Connection, at: Instant) -> list[str]:
    """Notes what the passing of time has changed. Gives what to tell the person."""
    notices = []
    for member in members.watched(db):
        if (presence := presence_of(member, at)) is not member.presence:
            _end(db, member, presence)
        if _is_astray(member, at):
            notices.append(astray_notice(member))
            member.waited, member.is_astray = None, True
            members.save(db, member)
    return notices


def astray_notice(member: Member) -> str:
    return f"{label(member.agent.key)} has not called wait_for_work for five minutes, and may be missing its work."


def note_writes(db: sqlite3.Connection, agent: Agent, tree: str, names: Iterable[str], at: float) -> None:
    members.add_writes(db, agent, tree, names, at, git.reflog_size(tree))


def _follow_calls(member: Member, event: Event, answer: Answer, at: Instant) -> None:
    if event.phase.is_between_turns:
        member.calls = []
    elif event.phase is Phase.BEFORE_TOOL and answer.verdict is not Verdict.BLOCK and not event.by_person:
        member.calls = [*member.calls, _stem(event.call_id)][-_MOST_CALLS:]
    elif event.phase is Phase.AFTER_TOOL and _stem(event.call_id) in member.calls:
        member.calls.remove(_stem(event.call_id))
    if event.call and event.call.name.endswith("wait_for_work"):
        is_waiting = event.phase.gates_a_call
        member.waited, member.is_astray, member.is_waiting = at, False, is_waiting
    elif not event.phase.gates_a_call:
        member.is_waiting &= bool(member.calls)


def _stem(call_id: str) -> str:
    """The end of a made-up id changes with a call's content."""
    return call_id.partition("/")[0]


def _settle_reservations(db: sqlite3.Connection, event: Event, at: float) -> None:
    open_ones = reservations.open_ones(db, event.agent)
    ended = [each for each in open_ones if event.phase is Phase.AFTER_TOOL and each.call_id == event.call_id]
    # An agent that has moved on was probably denied the call.
    reservations.wind_down(db, (each for each in open_ones if each.at < at - _PARALLEL_S), at)
    reservations.close(db, ended, at)
    for each in _written(ended):
        note_writes(db, event.agent, each.tree, [each.name], at)


def _written(ended: list[Reservation]) -> Iterator[Reservation]:
    """A call can fail, and leave a file as it was."""
    for each in ended:
        try:
            if os.lstat(f"{each.tree}/{each.name}").st_ctime >= each.at - _CLOCK_TICK_S:
                yield each
        except OSError:
            yield each


def _is_astray(member: Member, at: Instant) -> bool:
    return member.waited is not None and not member.is_waiting and at.since(member.waited) > SILENCE_S


def _end(db: sqlite3.Connection, member: Member, presence: Presence) -> None:
    member.presence, member.calls, member.is_waiting = presence, [], False
    if presence is Presence.LEFT:
        member.waited, member.is_astray = None, False
    members.save(db, member)
    reservations.release_all(db, member.agent)
    if member.agent.agent_id:
        members.pass_writes_to_parent(db, member.agent)
