"""Runs the recorder for each event, on threads of its own, and decides how long a hook waits for it."""

import contextlib
import math
import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from msgspec import structs

from interlinked_harness.core import missed_calls
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.config.schema import Config, TimelineSettings
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import EditFile, Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.project import git
from interlinked_harness.core.runner import Future, Lane
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.stage import Context
from interlinked_harness.core.text import count, listed, one_line
from interlinked_harness.guard import approvals, refusals
from interlinked_harness.guard.notes import GuardNotes
from interlinked_harness.timeline import pruning, saving
from interlinked_harness.timeline.calls import Call
from interlinked_harness.timeline.plans import CallEnd, CallPlan
from interlinked_harness.timeline.recording import Recorder
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import GitUse, TimelineError

NOT_SAVED = "harness-not-saved"

_LOOKING = Lane("timeline", 1)  # one thread, so that looks keep the order of their events
_SAVING = Lane("timeline-saving", 1)
_BRIEF_WAIT_S = 1.0
_HOOK_DELAY_S = 1.0  # at most, from the end of a call to its after-event
_UPKEEP_S = 3600.0
_MOST_NAMED = 3

_T = TypeVar("_T")


class Follower:
    def __init__(self, context: Context) -> None:
        self._context, self._runner = context, context.runner
        self._recorder = Recorder(context.project, stays=not context.runner.outage)
        self._saving_storage = Storage(context.project)
        self._limits: TimelineSettings | None = None
        self._next_upkeep = 0.0
        self._may_be_waiting = False

    async def begin_call(self, exchange: Exchange, plan: CallPlan) -> None:
        """Save what the call could destroy. If a file that it names cannot be saved, a person has to decide."""
        config, call = exchange.config, _call_of(exchange, plan)
        timeout_s = config.settings.checkpoints.timeout_ms / 1000
        deadline = time.monotonic() + timeout_s
        at_risk = sorted(map(os.fsdecode, {*plan.overwritten, *plan.removed} - {*plan.harmless}))
        begin = partial(self._recorder.begin, config, call, plan, deadline, is_persons=exchange.event.by_person)
        exchange.after_reply.append(partial(self._drop_if_refused, exchange, call))
        try:
            begun = await self._within(timeout_s, partial(self._noting_a_miss, exchange, begin))
        except TimelineError as error:
            self._runner.log.warning("not saved", cause=str(error))
            exchange.tell_person(f"[interlinked] NO CHECKPOINT was taken before {call.subject}: {error}")
            if not _is_partial_edit(exchange):
                uncommitted = await self._runner.in_thread(partial(_uncommitted, at_risk))
                await self._ask(exchange, dict.fromkeys(uncommitted, str(error)))
            return

        problem = begun.git_problem
        if begun.has_work and (plan.trees or plan.checkpoint_trees):
            copying = self._save_the_rest(config, deadline)
            if plan.trees:
                await self._runner.wait([copying], max(0.0, deadline - time.monotonic()))
                problem = (copying.result() if copying.done() else "they are still being copied") or problem
        if problem and plan.checkpoint_trees:
            exchange.tell_person(
                f"[interlinked] NO CHECKPOINT of some files was taken before {call.subject}: {problem}"
            )
        await self._ask(exchange, begun.unsaved)
        if exchange.answer.verdict is Verdict.ASK:
            await self.note_question(exchange)

    async def end_call(self, exchange: Exchange) -> None:
        config, event = exchange.config, exchange.event
        ran_s = 0.0 if event.is_file_edit else event.duration_s
        started_at = 0.0 if ran_s is None else time.time() - ran_s - _HOOK_DELAY_S
        end = partial(self._recorder.end, config, event.agent, event.call_id, started_at, exchange.notes.of(CallEnd))
        timeout_s = config.settings.checkpoints.timeout_ms / 1000
        await self._record(config, partial(self._noting_a_miss, exchange, end), timeout_s)

    async def note_question(self, exchange: Exchange) -> None:
        self._may_be_waiting = True
        await self._record(exchange.config, partial(self._recorder.note_question, exchange.event.agent), _BRIEF_WAIT_S)

    async def between_turns(self, exchange: Exchange) -> None:
        event = exchange.event
        work = partial(self._recorder.between_turns, exchange.config, event.agent, begins=event.phase is Phase.PROMPT)
        await self._record(exchange.config, work, _BRIEF_WAIT_S)

    def upkeep(self, config: Config) -> None:
        """Look afresh when the daemon has started, when the limits have changed, and every hour."""
        if config.settings.timeline != self._limits or time.monotonic() >= self._next_upkeep:
            self.look_afresh(config)
        elif self._may_be_waiting:
            self._may_be_waiting = False
            self._runner.spawn(self._look_while_waiting(config))

    async def _look_while_waiting(self, config: Config) -> None:
        """Record the edits that a person makes while a call waits for their approval.

        No hook fires when they approve it, so without this their edits would be put down to the call.
        """
        with contextlib.suppress(TimelineError):
            if await self._within(None, partial(self._recorder.look_while_waiting, config)):
                self._may_be_waiting = True

    def look_afresh(self, config: Config) -> None:
        """Scan the whole project in the background, so that the next call finds its state saved."""
        self._limits, self._next_upkeep = config.settings.timeline, time.monotonic() + _UPKEEP_S
        self._runner.spawn(self._record(config, partial(self._recorder.look_afresh, config), None))

    def close(self) -> None:
        self._runner.in_thread(self._recorder.close, _LOOKING)
        self._runner.in_thread(self._saving_storage.close, _SAVING)

    async def _record(self, config: Config, work: Callable[[], bool], timeout_s: float | None) -> None:
        """Run work of the recorder that no call depends on. Whatever it misses, the next look finds."""
        try:
            has_work = await self._within(timeout_s, work)
        except TimelineError as error:
            self._runner.log.warning("not recorded", cause=str(error))
            return
        if has_work:
            await self._runner.wait([self._save_the_rest(config, time.monotonic() + _BRIEF_WAIT_S)], _BRIEF_WAIT_S)

    def _noting_a_miss(self, exchange: Exchange, work: Callable[[], _T]) -> _T:
        """Record the start or the end of a call. If that fails, its changes would not count as the session's."""
        try:
            return work()
        except TimelineError:
            if exchange.config.enabled:
                missed_calls.note(self._context.project, exchange.event.agent)
            raise

    async def _within(self, timeout_s: float | None, work: Callable[[], _T]) -> _T:
        future = self._runner.in_thread(work, _LOOKING)
        await self._runner.wait([future], timeout_s)
        if not future.done():
            raise TimelineError(f"saving was not finished within {timeout_s:g} s")
        return future.result()

    def _save_the_rest(self, config: Config, hook_deadline: float) -> Future[str]:
        """Copy the files that are still waiting, and prune. The result is the cause, if that fails.

        A daemon goes on until all is saved. A hook stops at its deadline, and the next one carries on.
        """
        storage, limits = self._saving_storage, config.settings.timeline
        deadline = hook_deadline if self._runner.outage else math.inf

        def save() -> str:
            try:
                while saving.save_waiting(storage, limits, deadline):
                    pass
                with storage.locked(_BRIEF_WAIT_S):
                    if pruning.is_due(storage, limits, time.time()):
                        pruning.prune(storage, limits, time.time())
            except TimelineError as error:
                return str(error)
            return "there was no time to copy them" if time.monotonic() > deadline else ""

        return self._runner.in_thread(save, _SAVING)

    def _drop_if_refused(self, exchange: Exchange, call: Call) -> None:
        if not exchange.may_run:
            self._runner.in_thread(partial(self._recorder.drop, call), _LOOKING)

    async def _ask(self, exchange: Exchange, unsaved: Mapping[str, str]) -> None:
        """Ask the person about a call, because it would destroy these files and they are not saved."""
        if not unsaved or exchange.event.by_person:
            return
        earlier, explanation = exchange.answer, _explanation(unsaved, str(self._context.project.root))
        if earlier.verdict is Verdict.ASK:
            exchange.answer = structs.replace(earlier, reason=f"{earlier.reason}\n{explanation}")
            return
        question = Answer(Verdict.ASK, f"[interlinked:{NOT_SAVED}] {explanation}", NOT_SAVED)
        if exchange.assessment.notes.of(GuardNotes).was_stopped:  # a person has let this very call through
            exchange.tell_person(question.reason)
            return
        stop = Assessment()
        refusals.stop(stop, question, exchange.event, exchange.config, self._context.store.direct, Effects())
        notes = stop.notes.of(GuardNotes)
        if notes.spends and not await self._context.store.write(approvals.spend, notes.spends):
            await self._ask(exchange, unsaved)  # another call has used the approval
        elif notes.refusal:
            exchange.answer, exchange.assessment.facts, exchange.assessment.tallies = stop.answer, [], []
            refusals.record_on_delivery(exchange, notes.refusal, self._context.clock.now())
        else:
            exchange.answer = stop.answer.joined_with(earlier)


def _call_of(exchange: Exchange, plan: CallPlan) -> Call:
    event, assessment = exchange.event, exchange.assessment
    tool = event.call.name if event.call else ""
    subject = assessment.subject or tool
    if plan.writes_credentials and not event.is_file_edit:
        subject = (
            f"(a command that writes to {listed([os.path.basename(os.fsdecode(each)) for each in plan.named], 3)})"
        )
    return Call(
        agent=event.agent,
        id=assessment.call_id,
        tool=tool,
        subject=excerpt(subject, 200),
        at=time.time(),
        named=[os.fsdecode(path) for path in dict.fromkeys(plan.named)],
        moved=[os.fsdecode(path) for path in plan.moved],
        trees=[os.fsdecode(tree) for tree in plan.trees],
        may_be_declined=event.is_file_edit or exchange.answer.verdict is Verdict.ASK,
        own_commands=[[os.fsdecode(word) for word in words] for words in plan.own_commands],
        git_use=GitUse(plan.git_use),
    )


def _is_partial_edit(exchange: Exchange) -> bool:
    """Whether the call itself spells out all the text that it replaces."""
    call = exchange.event.call
    return call is not None and isinstance(call.intent, EditFile)


def _uncommitted(paths: list[str]) -> list[str]:
    """Those of these files and folders that git could not bring back."""

    def is_committed(path: str) -> bool:
        checkout = git.checkout_of(os.path.dirname(path))
        return checkout is not None and not git.status(checkout, "--ignored", "--", path)

    return [path for at, path in enumerate(paths) if at >= 20 or not assuming(False, is_committed, path)]


def _explanation(unsaved: Mapping[str, str], root: str) -> str:
    causes = [
        f"{one_line(path.removeprefix(root + '/'))} is not saved, because {one_line(cause)}."
        for path, cause in list(unsaved.items())[:_MOST_NAMED]
    ]
    if len(unsaved) > _MOST_NAMED:
        causes.append(f"The same goes for {count(len(unsaved) - _MOST_NAMED, 'other file')}.")
    return f"If this call runs, it cannot be undone. {' '.join(causes)}"
