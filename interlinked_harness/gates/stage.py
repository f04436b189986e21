"""The gates' part in each event: they are run after each call that may have written, and at Stop.

They go by what has changed on the disk and not by what a call says, so they see every way of writing.
"""

import contextlib
import math
import os
from collections.abc import Iterable, Iterator
from functools import partial

from msgspec import Struct

from interlinked_harness.core.changes import change_log, open_calls
from interlinked_harness.core.changes.values import OpenCall, Writes
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.jobs import Job, NotChecked
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.runner import Future
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.stage import Context, Stage
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.text import not_checked
from interlinked_harness.gates import records
from interlinked_harness.gates.pools import GATE_POOL, GateRequest, Span
from interlinked_harness.gates.records import Watch

_BEFORE_WRITE_S = 1.0
_LOOK_S = 10.0
_DEADLINE_S = 100.0  # this plus _LOOK_S must fit in the timeout of the hook that follows a call
_CLOCK_TICK_S = 0.02


class GateNotes(Struct):
    spans: list[Span] = []  # of the calls that were still open when the turn ended


class GateStage(Stage):
    pools = (GATE_POOL,)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._starting: set[Future[None]] = set()  # `_start_watching` tasks that may still be running

    @staticmethod
    def preload() -> None:
        from interlinked_harness.gates import enforcing  # noqa: F401

    async def prepare(self, exchange: Exchange) -> None:
        if exchange.config.settings.gates and exchange.event.phase.is_between_turns:  # those calls are about to expire
            exchange.notes.of(GateNotes).spans = self._spans(exchange)

    async def before_call(self, exchange: Exchange) -> None:
        if exchange.config.settings.gates and exchange.may_run and exchange.assessment.writes.may_write:
            runner = self.context.runner
            starting = runner.spawn(self._start_watching(exchange))
            self._starting = {starting, *(each for each in self._starting if not each.done())}
            await runner.wait([starting], _BEFORE_WRITE_S)
            try:
                if starting.done():
                    starting.result()
            except StoreError as error:  # the after-event makes up for it, but that may never come
                exchange.tell_agent(not_checked("the gates, if this call is interrupted", excerpt(str(error))))

    async def after_call(self, exchange: Exchange) -> None:
        if exchange.config.settings.gates and (exchange.call or exchange.event.is_file_edit):
            await self._enforce(exchange)

    async def at_stop(self, exchange: Exchange) -> None:
        if self._is_watching(exchange):
            await self._enforce(exchange)

    async def between_calls(self, exchange: Exchange) -> None:
        if exchange.event.phase is Phase.PROMPT and self._is_watching(exchange):  # the last turn was interrupted
            await self._enforce(exchange)

    def _is_watching(self, exchange: Exchange) -> bool:
        if not exchange.config.settings.gates:
            return False
        is_starting = not all(each.done() for each in self._starting)
        return is_starting or records.file_of(self.context.project, Watch, exchange.event.agent.parent.key).exists()

    async def _start_watching(self, exchange: Exchange) -> None:
        """Note the moment of a turn's first write. Earlier changes are not the agent's."""
        from interlinked_harness.gates import enforcing

        project, session, trees = self.context.project, exchange.event.agent.parent.key, self._trees(exchange, ())
        # The call may run before this has ended, so everything goes by the moment at which its hook began.
        in_thread, began = self.context.runner.in_thread, exchange.began.wall
        spans = [*self._spans(exchange), Span(began, began + open_calls.LONGEST_WRITE_S)]
        await in_thread(partial(enforcing.note_keys, trees, project, exchange.config, spans))
        if new_trees := trees - records.load(project, Watch, session).since.keys():
            await self._log_changes(new_trees, exchange.config, began)
            await in_thread(partial(enforcing.start_watching, project, session, new_trees, int(began * 1e9)))

    async def _enforce(self, exchange: Exchange) -> None:
        from interlinked_harness.effects.planned_writes import named_by_edit
        from interlinked_harness.gates import enforcing

        event, context = exchange.event, self.context
        await context.runner.wait(list(self._starting), _LOOK_S)
        named = (exchange.call.named if exchange.call else ()) or named_by_edit(event)
        watch = records.load(context.project, Watch, event.agent.parent.key)
        trees = self._trees(exchange, named) if event.call else set()
        logged = await self._log_changes(trees | watch.since.keys(), exchange.config, context.clock.now())
        changed = {
            tree: context.store.read_or(None, change_log.since, tree, moment)
            for tree, moment in watch.since.items()
            if tree in logged
        }
        request = GateRequest(
            agent=event.agent,
            phase=event.phase,
            is_continued=event.continued,
            is_final=event.is_final,
            trees=sorted(trees),
            named=frozenset(named),
            changed={
                tree: {os.fsencode(path): when for path, when in log.items()}
                for tree, log in changed.items()
                if log is not None
            },
            spans=exchange.notes.of(GateNotes).spans or self._spans(exchange),
            config=exchange.config,
            now_ns=self._now_ns(),
        )
        result = await context.runner.run(Job(GATE_POOL, request, "gates", event.agent.key, _DEADLINE_S, quick=True))
        if isinstance(result, NotChecked):
            result = await context.runner.in_thread(partial(enforcing.enforce, request, context.project, result.cause))
        exchange.add(result)

    async def _log_changes(self, trees: Iterable[str], config: Config, began: float) -> set[str]:
        """Bring the change log up to date for the gated files, and return the trees for which that worked."""
        logged = set()
        for tree in trees:
            with contextlib.suppress(*StoreError):  # the gates then go by the files' own times
                logging = self.context.changes.log_changes(tree, partial(_gated_files, config), began)
                await self.context.runner.within(_LOOK_S, logging)
                logged.add(tree)
        return logged

    def _trees(self, exchange: Exchange, named: Iterable[str]) -> set[str]:
        root = str(self.context.project.root)
        return set(filter(None, (git.tree_of(path, root) for path in (root, real_path(exchange.event.cwd), *named))))

    def _spans(self, exchange: Exchange) -> list[Span]:
        return _writing_spans(self.context.store.read_or([], open_calls.unexpired_writers), exchange.call)

    def _now_ns(self) -> int:
        return int(self.context.clock.now() * 1e9)


def _writing_spans(unended: Iterable[OpenCall], own: OpenCall | None) -> list[Span]:
    """List the times at which an agent's call may have written: this call, another session's, or an interrupted one."""
    calls = [(each, each.at + open_calls.LONGEST_WRITE_S) for each in unended]
    if own:
        calls.append((own, math.inf))
    return [Span(each.at - _CLOCK_TICK_S, end) for each, end in calls if each.writes is not Writes.ONLY_CHECKOUT]


def _gated_files(config: Config, tree: str) -> Iterator[str]:
    from interlinked_harness.gates.results import CannotRun
    from interlinked_harness.gates.running import files_of

    for gate in config.settings.gates:
        with contextlib.suppress(CannotRun):  # the gate itself says so when it runs
            yield from files_of(gate, tree)
