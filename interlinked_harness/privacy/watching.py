"""Scans what leaves in a call and what comes back from a read, and acts on what is found."""

import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from lru import LRU
from msgspec import structs

from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.config.scanner import ScannerSettings
from interlinked_harness.core.config.sensitivity import Level
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import Event
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.runner import Future
from interlinked_harness.core.secrets.outline import outline_of
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.stage import Context
from interlinked_harness.core.store import activity, facts, queued_messages
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.text import not_checked
from interlinked_harness.guard import approvals, refusals, taints
from interlinked_harness.guard.notes import GuardNotes
from interlinked_harness.guard.taints import Taint
from interlinked_harness.privacy import disclosure, parts
from interlinked_harness.privacy.disclosure import Flagged, Mask
from interlinked_harness.privacy.findings import counted
from interlinked_harness.privacy.scans import Scans
from interlinked_harness.privacy.sensitivity import level_of

RULE_ID, READ_RULE_ID = "harness-privacy", "harness-privacy-read"

# Two counters in the store. They differ while a scan runs, or if a daemon ended in the middle of one.
_BEGUN, _ENDED = "scans begun", "scans ended"
_PATIENCE_S = 110.0  # twice this is within the timeout of the hook before a call
_MOST_CLEAN = 1_024
_ABRIDGED = "it is so large that only a part was scanned"


class Watcher:
    def __init__(self, context: Context) -> None:
        self.scans = Scans(context.runner)
        self._project, self._runner = context.project, context.runner
        self._store, self._clock = context.store, context.clock
        self._reads: dict[str, set[Future[None]]] = defaultdict(set)  # the scans under way, by session
        self._clean: LRU[int, None] = LRU(_MOST_CLEAN)  # the hashes of the subjects that were found clean

    def was_found_clean(self, event: Event) -> bool:
        return hash(event.subject) in self._clean

    def is_scanning_reads(self, event: Event) -> bool:
        return event.agent.parent.key in self._reads

    async def finish_reads(self, event: Event) -> None:
        await self._runner.wait(set(self._reads.get(event.agent.parent.key, ())), _PATIENCE_S)

    async def before_call(self, exchange: Exchange, *, reaches_out: bool) -> None:
        """Scan a call that may run. If that fails the call goes ahead, and the agent is told."""
        try:
            unseen = await self._unseen_reads(exchange.event) if reaches_out else ""
            problem = await self._scan_call(exchange)
        except Exception as error:  # whose message could quote the text
            self._runner.log.error("scan failed", cause=type(error).__name__)
            unseen, problem = "", f"it failed with {type(error).__name__}"
        if unseen:
            exchange.tell_agent(_unscanned(unseen, "something that you have read"))
        if problem:
            exchange.tell_agent(_unscanned(problem))

    def after_read(self, exchange: Exchange, event: Event) -> None:
        """Start the scan of what a tool has returned. Nothing waits for it until the agent uses the network."""
        settings = exchange.config.settings.content_scanner
        if event.by_person or not (event.call and parts.is_inbound(event.call, settings.scan_points)):
            return
        if self._runner.outage:
            exchange.tell_agent(_unscanned(self._runner.outage))
            return
        self._store.write(facts.count_up, event.agent.parent, [_BEGUN], self._clock.now())
        is_over = self._runner.signal()
        self._reads[event.agent.parent.key].add(is_over)
        self._runner.spawn(self._scan_read(event, settings, is_over))

    async def _unseen_reads(self, event: Event) -> str:
        """Why something that the session has read is not scanned yet, or empty if all of it is."""

        def count_unfinished(db: sqlite3.Connection) -> int:
            return facts.tally(db, event.agent.parent, _BEGUN) - facts.tally(db, event.agent.parent, _ENDED)

        if await self._store.write(count_unfinished) <= 0:
            return ""
        return "it is still running" if self.is_scanning_reads(event) else "the daemon stopped during the scan"

    async def _scan_call(self, exchange: Exchange) -> str:
        """Stop the call if it carries private data. Returns why it was not scanned in full, if it was not."""
        event, settings = exchange.event, exchange.config.settings.content_scanner
        if not exchange.may_run or event.by_person:
            return ""
        if not (event.call and parts.is_outbound(event.call, settings.scan_points)):
            return ""
        if self._runner.outage:
            return self._runner.outage
        if exchange.assessment.notes.of(GuardNotes).spends:  # a second refusal would waste the approval
            return "a person has let it through"
        texts = await self._runner.in_thread(partial(parts.outbound, event))
        flagged, problem = await self.scans.scan(texts, settings, event.agent.key, _PATIENCE_S)
        if event.is_abridged and parts.goes_by_arguments(event.call):
            problem = problem or _ABRIDGED
        if flagged:
            await self._stop_call(exchange, flagged)
        elif not problem:
            exchange.is_private = False
            self._clean[hash(event.subject)] = None
        return problem

    async def _stop_call(self, exchange: Exchange, flagged: Sequence[Flagged]) -> None:
        event = exchange.event
        mask, question = await self._runner.in_thread(partial(self._question, exchange.answer, flagged))
        while True:  # as in the guard, a call that loses the race for an approval goes on without it
            stop = Assessment()
            refusals.stop(stop, question, event, exchange.config, self._store.direct, Effects())
            notes = stop.notes.of(GuardNotes)
            if not notes.spends or await self._store.write(approvals.spend, notes.spends):
                break

        assessment = exchange.assessment
        if notes.refusal:
            exchange.answer, assessment.facts, assessment.tallies = stop.answer, [], []
            refusal = structs.replace(notes.refusal, subject=excerpt(outline_of(event), 200))
            refusals.record_on_delivery(exchange, refusal, self._clock.now())
            return
        exchange.answer = structs.replace(stop.answer, rewritten=exchange.answer.rewritten)
        # What the guard would remember of a command may quote it.
        assessment.facts = [each for each in assessment.facts if each.startswith(("seen ", "wrote "))]
        assessment.notes.of(GuardNotes).earlier_call = None
        assessment.subject = mask.hide(outline_of(event))

    def _question(self, guards: Answer, flagged: Sequence[Flagged]) -> tuple[Mask, Answer]:
        """Build the question for the person, with the flagged values masked. Returns the mask and the question."""
        mask = Mask(flagged)
        try:
            place = f"The person can read all of it in {disclosure.keep_pending(self._project, flagged)}"
        except OSError as error:
            place = f"It could not be saved for the person to read: {error}"
        lines = (
            f"[interlinked:{RULE_ID}] This call seems to carry private data {_counted(flagged)}.",
            *disclosure.previews(flagged, mask),
            place,
            "Leave it out, or use invented values such as jane.doe@example.com.",
            *filter(None, [mask.hide(guards.reason)]),
        )
        return mask, Answer(Verdict.ASK, "\n".join(lines), RULE_ID, tuple(map(mask.hide, guards.context)))

    async def _scan_read(self, event: Event, settings: ScannerSettings, is_over: Future[None]) -> None:
        session = event.agent.parent.key
        try:
            texts = await self._runner.in_thread(partial(parts.inbound, event))
            flagged, problem = await self.scans.scan(texts, settings, f"reads of {session}")
            if event.is_abridged and texts:
                problem = problem or _ABRIDGED
            level = await self._runner.in_thread(partial(_level_reached, flagged))
        except Exception as error:
            self._runner.log.error("scan failed", cause=type(error).__name__)
            flagged, level, problem = [], Level.PUBLIC, f"it failed with {type(error).__name__}"
        with contextlib.suppress(*StoreError):
            await self._store.write(_note_read, event, flagged, level, problem, self._clock.now())
        is_over.set_result(None)
        self._reads[session].discard(is_over)
        if not self._reads[session]:
            del self._reads[session]


def _note_read(
    db: sqlite3.Connection, event: Event, flagged: Sequence[Flagged], level: Level, problem: str, now: float
) -> None:
    source = excerpt(outline_of(event) or (event.call.name if event.call else ""), 200)
    facts.count_up(db, event.agent.parent, [_ENDED], now)
    if problem:
        queued_messages.add(db, event.agent, [_unscanned(problem, f"what came from {source}")], now)
    if level is not Level.PUBLIC:
        taints.add(db, event.agent, Taint(level, source, by_name_alone=False), now)
        text = f"[interlinked:{READ_RULE_ID}] {source} gave you private data {_counted(flagged)}."
        answer = Answer(rule_id=READ_RULE_ID, context=(text,))
        activity.record(db, [activity.Entry(now, event, answer, 0, by_daemon=True, is_private=True)])
        queued_messages.add(db, event.agent, [f"{text} This session is now {level.value}."], now)


def _level_reached(flagged: Sequence[Flagged]) -> Level:
    return max((Level.PUBLIC, *(level_of(*each) for each in flagged)), key=lambda each: each.rank)


def _counted(flagged: Sequence[Flagged]) -> str:
    return counted([span for each in flagged for span in each.spans])


def _unscanned(cause: str, what: str = "this call") -> str:
    return not_checked(f"privacy scan of {what}", cause)
