"""Checks an agent's edits: schedules the checks, waits as long as the event allows, and reports the results."""

import contextlib
import sqlite3
import time
from collections.abc import Collection, Iterator
from functools import partial

import msgspec

from interlinked_harness.checks import stop_notices, unreached
from interlinked_harness.checks.catalog import CheckAt, active_checks, sites_of
from interlinked_harness.checks.coverage import may_be_config
from interlinked_harness.checks.jobs import MOST_FILES_ONE_BY_ONE
from interlinked_harness.checks.notes import CheckNotes
from interlinked_harness.checks.pending import reporting, table, updates
from interlinked_harness.checks.pending.lifecycle import PendingCheck
from interlinked_harness.checks.pending.runs import Runs
from interlinked_harness.checks.pending.settling import LatestChanges
from interlinked_harness.checks.proposals import requests_for
from interlinked_harness.checks.setup import noting, planning
from interlinked_harness.checks.warming import Warming
from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.changes.tracker import AfterCommit
from interlinked_harness.core.changes.values import Changes
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Agent, Phase
from interlinked_harness.core.exchange import Exchange, Save
from interlinked_harness.core.stage import Context
from interlinked_harness.core.store import facts
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.queued import PATIENCE_S

_MOST_NOTED = 200
_STOP_POLL_S = 0.05
_LONGEST_STOP_S = 270.0  # the installed Stop hooks time out at 300 s


class Checking:
    def __init__(self, context: Context) -> None:
        self.runs = Runs(context)
        self.warming = Warming(context, self.runs.jobs)
        self._latest = LatestChanges()
        self._context, self._root = context, str(context.project.root)
        self._runner, self._store, self._clock = context.runner, context.store, context.clock

    def before_move(self, exchange: Exchange) -> None:
        agent, call_id, now = exchange.event.agent, exchange.assessment.call_id, self._clock.now()
        exchange.saves.append(Save(lambda db: updates.keep_past_of_moved_files(db, agent, call_id, now)))

    def on_changes(self, db: sqlite3.Connection, changes: Changes, exchange: Exchange) -> AfterCommit:
        """Mark the changed files' checks as due. Returns a function that starts them once the transaction commits."""
        settings, now, is_unclear = exchange.config.settings, self._clock.now(), not changes.is_certain
        sites, is_slow = partial(self._sites, exchange), self.runs.jobs.is_slow
        began_ns = time.time_ns()
        due = [
            pending
            for agent in changes.agents
            for pending in updates.add_edits(
                db, agent, changes.files, sites(changes.files), is_slow, now, meanwhile=is_unclear
            )
        ]
        if changes.is_certain:
            unreached.note_changes(db, changes.agents[0], changes.files, now)
            configs = [path for path in changes.files if may_be_config(path, settings)]
            noting.note_configs(db, changes.agents[0], {path: changes.files[path] for path in configs}, now)
        if changes.merge:
            for agent in changes.agents:
                due += updates.add_merge(
                    db, agent, changes.merge, sites(sorted(changes.merge.files)), meanwhile=is_unclear
                )

        self._latest.note_edit((pending.check for pending in due), began_ns)

        def start() -> None:
            self.runs.start(due)
            notes = exchange.notes.of(CheckNotes)
            notes.touched |= {pending.key for pending in due if pending.agent == exchange.event.agent}
            if changes.tree and len(changes.files) > MOST_FILES_ONE_BY_ONE:
                notes.remarks.append(
                    f"[interlinked] {len(changes.files)} files have changed, and are checked together."
                )

        return start

    def _sites(self, exchange: Exchange, paths: Collection[str]) -> Iterator[CheckAt]:
        """Yield the checks of these files. Most were located before the transaction began, to keep it short."""
        settings, known = exchange.config.settings, exchange.notes.of(CheckNotes).sites
        for path in paths:
            yield from (
                (active_checks(settings)[check], tree, folder, path) for check, tree, folder in known.get(path, ())
            )
        yield from sites_of([path for path in paths if path not in known], self._root, settings)

    async def after_call(self, exchange: Exchange) -> None:
        """Wait for the checks of the call's edits, and tell the agent what is known by then."""
        agent, call, notes = exchange.event.agent, exchange.call, exchange.notes.of(CheckNotes)
        awaited = set(notes.touched)
        if call and call.trees and not self._runner.outage:
            self._latest.command_ns = int(exchange.began.wall * 1e9)
            awaited.update(self.runs.meanwhile_keys(agent))
            if call.writes.has_checkout:  # files that git checks out get no checks, which would update the graph
                for tree in call.trees:
                    self.warming.refresh_graph(tree)
        await self.runs.wait_for_quick(awaited, exchange.began.awake)
        exchange.tell_agent(*notes.remarks)
        has_news = self._store.read_or(True, table.has_news, agent)
        if notes.touched or has_news:
            await self._tell_news(exchange, set(notes.touched))

    async def tell_late_news(self, exchange: Exchange) -> None:
        """Report results that arrived after their edit's hook had ended. If the store is busy, a later event does."""
        with contextlib.suppress(*StoreError):
            await self._runner.within(PATIENCE_S, self._tell_news(exchange, ()))

    async def _tell_news(self, exchange: Exchange, touched: Collection[str]) -> None:
        agent, why = exchange.event.agent, self.runs.why_waiting()
        news = await self._store.write(reporting.news, agent, exchange.config, touched, why, self.runs.in_background())
        exchange.add(news.answer)
        _note_told(exchange, news.shown)
        if news.shown:
            exchange.saves_after_reply.append(partial(updates.mark_told, shown=news.shown, now=self._clock.now()))
        if news.facts:
            exchange.saves_after_reply.append(
                partial(facts.remember, agent=agent, facts=news.facts, now=self._clock.now())
            )

    async def at_stop(self, exchange: Exchange) -> None:
        """Finish the agent's checks. Then send it back to its open errors, or tell the person what remains."""
        event = exchange.event
        await self._add_setup_changes(exchange)
        if not self._runner.outage:
            await self._run_all_for_stop(exchange)
        await self._store.write(updates.reopen_provisional, event.agent)  # if there was no daemon, or no time
        answer, shown = await self._store.write(reporting.at_stop, event, exchange.config, self.runs.why_waiting())
        exchange.add(answer)
        _note_told(exchange, shown)
        now = self._clock.now()

        def mark(db: sqlite3.Connection) -> None:
            if answer.verdict is Verdict.BLOCK:
                updates.mark_sent_back(db, shown, now)
            elif exchange.answer.verdict is Verdict.ALLOW:  # no other stage has sent the agent back either
                updates.mark_let_go(db, event.agent, shown, now)

        exchange.saves_after_reply.append(mark)
        if event.phase is Phase.STOP:
            await self._name_unreached_files(exchange)
            conflicts = await self._runner.in_thread(partial(stop_notices.files_in_conflict, event, self._root))
            exchange.tell_person(*conflicts)
            exchange.notes.of(CheckNotes).at_every_stop = (*answer.notices, *conflicts)
            project = self._context.project
            exchange.tell_person(*await self._store.write(stop_notices.edits_lost_with_the_store, event, project, now))

    async def _name_unreached_files(self, exchange: Exchange) -> None:
        agent, settings, now = exchange.event.agent, exchange.config.settings, self._clock.now()
        if paths := await self._store.write(unreached.new_changes, agent):
            lines = await self._runner.in_thread(partial(unreached.lines_about, paths, self._root, settings))
            exchange.tell_person(*lines)
            exchange.saves_after_reply.append(partial(unreached.mark_considered, agent=agent, paths=paths, now=now))

    async def _run_all_for_stop(self, exchange: Exchange) -> None:
        agent, wait_s = exchange.event.agent, exchange.config.settings.stop_wait_ms / 1000
        # Time that the gates have taken does not count, as long as the agent will still wait for the hook.
        deadline = min(self._clock.awake() + wait_s, exchange.began.awake + _LONGEST_STOP_S)
        await self._context.changes.finish_looking(deadline - self._clock.awake())
        own = await self._store.write(table.of_agent, agent)
        await self._store.write(updates.reopen_for_stop, await self._unsettled(own, exchange.config))
        # A run that was under way when Stop came gets a second chance if it fails, and is confirmed if it needs that.
        if await self._finish_due(agent, deadline) and (under_way := {each.key for each in own if each.due}):
            own = await self._store.write(table.of_agent, agent)
            again = [each.key for each in own if each.key in under_way and not each.has_verdict]
            await self._store.write(updates.reopen_for_stop, again)
            await self._finish_due(agent, deadline)

    async def _unsettled(self, own: list[PendingCheck], config: Config) -> list[str]:
        """Return the keys of the checks whose last result may be out of date."""
        checks = active_checks(config.settings)
        return await self._runner.in_thread(
            lambda: [each.key for each in own if not self._latest.still_holds(each, checks.get(each.check))]
        )

    async def _finish_due(self, agent: Agent, deadline: float) -> bool:
        """Run an agent's due checks, and return whether they have ended in time."""
        due = await self._store.write(updates.due_at_stop, agent)
        while due:
            self.runs.start(due, is_for_stop=True)
            await self.runs.wait_for([pending.key for pending in due], deadline)
            if self._clock.awake() >= deadline:
                return False
            if due := await self._store.write(updates.due_at_stop, agent):
                await self._runner.sleep(_STOP_POLL_S)  # a full queue turns a job away at once
        return True

    async def _add_setup_changes(self, exchange: Exchange) -> None:
        """Schedule whole-project checks if the agent has changed a tool's config or the installed packages."""
        agent, project, settings = exchange.event.agent, self._context.project, exchange.config.settings
        noted = await self._store.write(noting.noted, agent)
        if noted.configs or noted.commands:
            planned = await self._runner.in_thread(lambda: list(planning.checks_for(noted, agent, project, settings)))
            await self._store.write(updates.add_setup_changes, agent, planned, self._clock.now())

    async def check_proposal(self, payload: bytes, config: Config) -> bytes:
        """Check the files that `interlinked write` proposes. The daemon's config, not the request, picks the tools."""
        proposed = msgspec.msgpack.decode(payload, type=dict[str, bytes])
        requests = await self._runner.in_thread(lambda: list(requests_for(proposed, self._root, config.settings)))
        checks = active_checks(config.settings)
        runs = [self._runner.spawn(self.runs.jobs.run(checks[each.check], each, "transactions")) for each in requests]
        await self._runner.wait(runs)
        outcomes = [(each.check, each.folder, run.result()) for each, run in zip(requests, runs, strict=True)]
        return msgspec.msgpack.encode(outcomes)


def _note_told(exchange: Exchange, shown: list[PendingCheck]) -> None:
    """Record where the proven errors are that the agent is being shown, for the other stages to read."""
    findings = (each.finding for pending in shown for each in pending.open if each.finding.score is None)
    exchange.notes.of(CheckNotes).told += [(each.path, each.line) for each in findings][:_MOST_NOTED]
