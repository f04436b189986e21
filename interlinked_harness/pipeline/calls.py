"""Records when each call begins and ends, and has the change tracker look for changed files before and after it."""

import math
import sqlite3
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from interlinked_harness.agents.toolbox import MADE_UP
from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.changes import call_baselines, open_calls, tracker
from interlinked_harness.core.changes.values import Baseline, OpenCall, SavedBaseline, Writes
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.stage import Context
from interlinked_harness.core.store import facts
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.queued import PATIENCE_S
from interlinked_harness.core.text import STORE_UNUSABLE, not_checked
from interlinked_harness.effects.calls import effects_of_edit
from interlinked_harness.effects.planned_writes import named_by_edit, targets_of
from interlinked_harness.pipeline.stages import is_covered

_LONGEST_LOOK_AT_STOP_S = 30.0


class Calls:
    def __init__(self, context: Context) -> None:
        self._project, self._root = context.project, str(context.project.root)
        self._store, self._changes = context.store, context.changes
        self._runner, self._clock = context.runner, context.clock

    async def begin(self, exchange: Exchange) -> None:
        """Save, in one transaction, all that must be saved before the reply. The verdict stands even if that fails."""
        assessment = exchange.assessment
        trees = assessment.writes.trees if exchange.may_run else ()
        is_late = False
        try:
            if trees:  # what has changed up to now is not this call's doing
                overdue = self._changes.expire_calls(exchange, self._clock.now() - open_calls.PARALLEL_S)
                await self._runner.within(PATIENCE_S, overdue)
                is_late = bool(await self._changes.look(trees, exchange, tracker.PATIENCE_S))
            if exchange.saves or assessment.facts or assessment.tallies or _is_writer(exchange):
                await self._runner.within(PATIENCE_S, self._read_and_save(exchange, is_late=is_late))
        except StoreError:
            if trees:  # a file tool's after-event names its files again, but a command's writes would be forgotten
                exchange.tell_agent(not_checked("this call's edits", STORE_UNUSABLE))
                self._note_missed(exchange)
            for save in exchange.saves:
                exchange.add(save.if_lost)

    async def _read_and_save(self, exchange: Exchange, *, is_late: bool) -> None:
        now, files = self._clock.now(), {}
        if _is_writer(exchange) and (targets := exchange.assessment.writes.targets):
            files = await self._runner.in_thread(partial(call_baselines.read, targets, self._root, now))
        write = self._store.write if files or any(each.is_large for each in exchange.saves) else self._store.write_small
        not_after = now + 0.9 * PATIENCE_S  # leaves time to finish before the reply
        await write(self._save, exchange, files, not_after, is_late=is_late)

    def _save(
        self, db: sqlite3.Connection, exchange: Exchange, files: dict[str, Baseline], not_after: float, *, is_late: bool
    ) -> None:
        agent, assessment, now = exchange.event.agent, exchange.assessment, self._clock.now()
        if now > not_after:  # the hook may have had its reply, and the call's after-event may have come
            raise TimeoutError
        facts.remember(db, agent, assessment.facts, now)
        facts.count_up(db, agent, assessment.tallies, now)
        if _is_writer(exchange):
            writes, call_id = assessment.writes, assessment.call_id
            open_calls.add_writer(
                db, OpenCall(agent, call_id, writes.trees, writes.unnamed, now, writes.named, is_late)
            )
            if files:
                call_baselines.save(db, agent, call_id, files, now)
        for save in exchange.saves:
            save.work(db)

    async def end(self, exchange: Exchange) -> None:
        """Close a call that may have written, and have the stages told what it changed."""
        try:
            await self._end(exchange)
        except StoreError:
            if exchange.event.is_file_edit:  # it would pass for declined, whereas Stop looks into a command left open
                self._note_missed(exchange, named_by_edit(exchange.event))
            raise

    def _note_missed(self, exchange: Exchange, unchecked: Iterable[str] = ()) -> None:
        from interlinked_harness.core import missed_calls  # a hook with no daemon rarely needs it

        missed_calls.note(self._project, exchange.event.agent, unchecked)

    async def _end(self, exchange: Exchange) -> None:
        event = exchange.event = self._paired(exchange.event)
        exchange.call = self._store.read(open_calls.writer, event.agent, event.call_id)
        if exchange.call is None and not event.is_file_edit:
            return
        trees = exchange.call.trees if exchange.call else ()
        patience_s = max(exchange.config.settings.post_tool_wait_ms / 1000, tracker.PATIENCE_S)
        exchange.tell_agent(*await self._changes.look(trees, exchange, patience_s))
        named = self._store.read(call_baselines.of_call, event.agent, event.call_id)
        if named:  # a hook that is cut off before its reply answers by itself, and needs them again
            exchange.saves_after_reply.append(partial(call_baselines.discard, agent=event.agent, call_id=event.call_id))
        await self._changes.end_call(exchange, named or self._without_baselines(exchange))

    async def catch_up(self, exchange: Exchange) -> None:
        """Between calls, expire those that never ended, and note what has changed without an event."""
        event = exchange.event
        if event.phase.is_stop and exchange.config.enabled:
            await self._look_for_stop(exchange)
            if event.phase is Phase.STOP:
                await self._make_up_for_missed_calls(exchange)
            return
        if event.phase.is_between_turns:
            await self._changes.expire_calls(exchange, math.inf)
        begins_a_turn = exchange.config.enabled and event.phase in (Phase.SESSION_START, Phase.PROMPT)
        if begins_a_turn and (tree := git.tree_of(real_path(event.cwd), self._root)):
            await self._changes.look([tree], exchange, tracker.PATIENCE_S)

    async def _look_for_stop(self, exchange: Exchange) -> None:
        """Look for changes at Stop without relying on earlier events: a command may be cut off or still running."""
        event, patience_s = exchange.event, min(exchange.config.settings.stop_wait_ms / 1000, _LONGEST_LOOK_AT_STOP_S)
        unended = self._store.read(open_calls.writers_begun_before, event.agent, math.inf)
        trees = {
            git.tree_of(real_path(event.cwd), self._root) or self._root,
            *(tree for each in unended for tree in each.trees),
        }
        unchecked = await self._changes.look(trees, exchange, max(patience_s, tracker.PATIENCE_S))
        await self._changes.expire_calls(exchange, math.inf)
        unchecked += await self._changes.look(self._changes.with_postponed_files(trees), exchange, patience_s)
        exchange.tell_person(*dict.fromkeys(unchecked))

    async def _make_up_for_missed_calls(self, exchange: Exchange) -> None:
        """Check the files of calls that could not be recorded, and say that the session's record has a gap."""
        from interlinked_harness.core import missed_calls

        def forget_unless_sent_back() -> None:
            if exchange.answer.verdict is not Verdict.BLOCK:
                missed_calls.forget(self._project, event.agent)

        event = exchange.event
        if (paths := missed_calls.unchecked_files(self._project, event.agent)) is None:
            return
        exchange.tell_person(not_checked("some of this turn's calls", "the harness could not record them at the time"))
        trees = {path: git.tree_of(path, self._root) for path in paths}
        covered = [path for path, tree in trees.items() if tree and is_covered(exchange.config, path, tree)]
        if covered and not event.continued:
            unknown = SavedBaseline(known=False, taken_at=self._clock.now())
            await self._changes.end_call(exchange, dict.fromkeys(covered, unknown))
        exchange.after_reply.append(forget_unless_sent_back)

    def _paired(self, event: Event) -> Event:
        """Find the call that an after-event ends, for an agent that does not number its calls.

        That is the call with the very same input, or else the latest by this tool on this file.
        """
        if event.call is None or not event.call.id.startswith(MADE_UP):
            return event
        alike = self._store.read_or(
            [], open_calls.writer_ids_starting_with, event.agent, event.call.id.partition("/")[0]
        )
        if not alike or event.call.id in alike:
            return event
        return replace(event, call=replace(event.call, id=alike[-1]))

    def _without_baselines(self, exchange: Exchange) -> dict[str, SavedBaseline]:
        """The covered files of a file tool's call whose before-event we missed."""
        if exchange.call:
            return {}
        targets = targets_of(effects_of_edit(exchange.event), self._root, partial(is_covered, exchange.config))
        return {target.path: SavedBaseline(known=False, taken_at=self._clock.now()) for target in targets}


def record_reader(db: sqlite3.Connection, exchange: Exchange) -> None:
    """Open or close a call that writes nothing. No verdict depends on that, so it happens with the activity row."""
    event = exchange.event
    if event.phase.is_between_turns:
        open_calls.close_all_readers(db, event.agent)
    elif event.phase is Phase.AFTER_TOOL:
        open_calls.close_reader(db, event.agent, event.call_id)
    elif exchange.may_run and not (exchange.substitute_output or event.by_person or _is_writer(exchange)):
        call_id = exchange.assessment.call_id
        open_calls.add_reader(db, OpenCall(event.agent, call_id, (), Writes.NOTHING, exchange.began.wall))


def _is_writer(exchange: Exchange) -> bool:
    return exchange.may_run and exchange.assessment.writes.may_write
