"""The team's part in each event: it reserves the files that a call writes, and updates the cohort and the server."""

import contextlib
import os
import sqlite3
from functools import partial
from typing import ClassVar

from msgspec import Struct

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.changes.values import Changes
from interlinked_harness.core.config.schema import Config, TeamServer
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.events import Phase
from interlinked_harness.core.exchange import Exchange, Save
from interlinked_harness.core.jobs import Job, PoolSpec
from interlinked_harness.core.project.processes import Process, ancestor_among
from interlinked_harness.core.secrets.outline import outline_of
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.stage import Context, Stage
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.team import cohort, outbox, reservations, reserving
from interlinked_harness.team.conflicts import reservable_name
from interlinked_harness.team.values import GuardEvent

SYNC_POOL: PoolSpec[TeamServer | None, None] = PoolSpec("sync", "interlinked_workers.sync", None)

_SYNC_DEADLINE_S = 120.0
_MOST_WRITES_FOLLOWED = 50  # so that one large call does not push out all the files that were read


class TeamNotes(Struct):
    to_reserve: list[tuple[str, str]] = []  # each file's tree and name
    names_read: list[str] = []
    to_follow: list[str] = []
    unwritten: set[tuple[str, str]] = set()  # those that the call has left as they were
    process: Process | None = None  # the agent's


class TeamStage(Stage):
    pools = (SYNC_POOL,)
    days_kept: ClassVar = {
        "reservations": 1,
        "members": 7,
        "authored": 7,
        "followed_files": 1,
        "sent_events": outbox.SENT_KEPT_DAYS,
    }

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._had_server = False

    @staticmethod
    def assess(situation: Situation, assessment: Assessment) -> None:
        if not situation.event.by_person:
            assessment.notes.of(TeamNotes).to_reserve = assuming([], reserving.to_reserve, situation)
            if situation.config.server:
                assessment.notes.of(TeamNotes).names_read = assuming([], reserving.names_read, situation)

    async def before_call(self, exchange: Exchange) -> None:
        files = exchange.assessment.notes.of(TeamNotes).to_reserve
        if exchange.config.server:
            names_read = exchange.assessment.notes.of(TeamNotes).names_read
            exchange.notes.of(TeamNotes).to_follow = names_read + [name for _, name in files[:_MOST_WRITES_FOLLOWED]]
        if exchange.may_run and files:
            agent, call_id, now = exchange.event.agent, exchange.assessment.call_id, self.context.clock.now()
            marked = await self.context.runner.in_thread(partial(reservations.fingerprints, files))
            exchange.saves.append(Save(lambda db: reservations.take(db, agent, call_id, marked, now), is_large=True))
            self._sync_after_reply(exchange)
        if _is_reported(exchange):
            exchange.is_urgent = True
            self._sync_after_reply(exchange)

    def on_changes(self, db: sqlite3.Connection, changes: Changes, exchange: Exchange) -> None:
        """Reserve the files that a command has written without naming them, which can only be done afterwards."""
        if changes.files and (call := changes.unnamed_by):
            names = list(filter(None, (reservable_name(path, changes.tree) for path in changes.files)))
            names, now = names[: reserving.MOST_RESERVED], self.context.clock.now()
            cohort.note_writes(db, call.agent, changes.tree, names, now)
            reservations.take(db, call.agent, call.call_id, {(changes.tree, name): "" for name in names}, now)

    async def after_call(self, exchange: Exchange) -> None:
        event = exchange.event
        held = (
            self.context.store.read_or(None, reservations.of_call, event.agent, event.call_id) if exchange.call else []
        )
        if held:
            exchange.notes.of(TeamNotes).unwritten = await self.context.runner.in_thread(
                lambda: {(each.tree, each.name) for each in held if not each.was_written()}
            )
        if held or held is None:
            exchange.is_urgent = True  # another agent's next verdict may depend on what this call wrote
            self._sync_after_reply(exchange)

    async def at_stop(self, exchange: Exchange) -> None:
        self._sync_after_reply(exchange)

    async def between_calls(self, exchange: Exchange) -> None:
        """Find the agent's process, so that a closed terminal is noticed even if the agent says no goodbye."""
        self._sync_after_reply(exchange)
        event, runner = exchange.event, self.context.runner
        if event.phase in (Phase.SESSION_START, Phase.PROMPT) and not runner.outage:
            find = partial(ancestor_among, exchange.hook_pid, PROVIDERS[event.agent.provider].programs)
            exchange.notes.of(TeamNotes).process = await runner.in_thread(find)

    def record(self, db: sqlite3.Connection, exchange: Exchange) -> None:
        if not exchange.event.unreadable:
            process = exchange.notes.of(TeamNotes).process
            cohort.hear(db, exchange.event, exchange.answer, exchange.answered, process)
        if exchange.call:
            cohort.end_call(db, exchange.call, exchange.notes.of(TeamNotes).unwritten, exchange.answered.wall)
        if names := exchange.notes.of(TeamNotes).to_follow:
            from interlinked_harness.team import following

            following.note(db, names, exchange.answered.wall)
        if _is_reported(exchange):
            outbox.add(db, _report(exchange))

    async def upkeep(self, config: Config) -> None:
        store, now = self.context.store, self.context.clock.instant()
        if store.read_or(False, cohort.is_review_due, now):
            with contextlib.suppress(*StoreError):
                for notice in await store.write(cohort.review, now):
                    self.context.announce(notice)
        self._sync(config)

    def _sync_after_reply(self, exchange: Exchange) -> None:
        exchange.after_reply.append(partial(self._sync, exchange.config))

    def _sync(self, config: Config) -> None:
        """Have the worker bring the server in line with the store. No hook waits for that.

        A job with no server makes the worker let go of the last one.
        """
        runner = self.context.runner
        if (config.server or self._had_server) and not runner.outage:
            job = Job(
                SYNC_POOL, config.server, "sync", "team", _SYNC_DEADLINE_S, replace_key="sync", affinity_key="sync"
            )
            runner.spawn(runner.run(job))
        self._had_server = config.server is not None


def _is_reported(exchange: Exchange) -> bool:
    """Whether the team's server is told of this event."""
    event, answer = exchange.event, exchange.answer
    has_spoken = answer.verdict is not Verdict.ALLOW or bool(answer.rule_id)
    return exchange.config.server is not None and event.phase.can_refuse_call and has_spoken and not event.by_person


def _report(exchange: Exchange) -> GuardEvent:
    """The event for the server. Of the reason it has only the first line, since the others quote the call."""
    event, answer = exchange.event, exchange.answer
    reason = next(iter((answer.reason or "\n".join(answer.context)).splitlines()), answer.rule_id)
    return GuardEvent(
        at=exchange.began.wall,
        agent=cohort.label(event.agent.key),
        is_block=answer.verdict is Verdict.BLOCK,
        rule_id=answer.rule_id,
        tool=excerpt(event.call.name, 80) if event.call else "",
        summary=excerpt(outline_of(event), 200).replace(f"{event.cwd}/", "").replace(os.path.expanduser("~/"), "~/"),
        reason=excerpt(reason, 480),
    )
