"""The report's part in each event: it records test runs after a call, and checks at Stop that the work is verified."""

import sqlite3
from collections.abc import Iterator
from functools import partial

from msgspec import structs

from interlinked_harness.checks.notes import CheckNotes
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.config.schema import Config, Settings
from interlinked_harness.core.events import Phase, RunShell
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.jobs import Job, NotChecked
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.stage import Stage
from interlinked_harness.core.text import not_checked
from interlinked_harness.report.pools import REPORT_POOL, StopRequest
from interlinked_harness.timeline.plans import CallEnd

_DEADLINE_S = 20.0
_MAY_VERIFY = lazy_regex(r"(?i)test|jest|mocha|tox|nox|hook|husky|commit|push|merge|uninstall")
_MAY_BE_A_RESULT = lazy_regex(r"(?i)pass|fail|error|\bok\b|-->|:\d+:")
_NOT_CHECKED = "[interlinked] NOT CHECKED: "
_WHAT_TO_DO = "Fix this before you stop, or tell the person plainly why you are leaving it."


class ReportStage(Stage):
    pools = (REPORT_POOL,)

    @staticmethod
    def preload() -> None:
        from interlinked_harness.report import noting, records  # noqa: F401

    async def after_call(self, exchange: Exchange) -> None:
        event, context = exchange.event, self.context
        if not (exchange.call and event.call and exchange.config.enabled and _may_be_of_note(exchange)):
            return
        from interlinked_harness.report import noting, records

        noted = noting.records_of(
            event, context.project, exchange.config, exchange.notes.of(CallEnd), context.clock.now()
        )
        for record in await context.runner.in_thread(lambda: list(noted)):
            await context.store.write(records.add, event.agent, record)

    async def at_stop(self, exchange: Exchange) -> None:
        event, config, context = exchange.event, exchange.config, self.context
        if event.phase is not Phase.STOP or not (config.enabled and context.project.timeline.exists()):
            return
        from interlinked_harness.report import records

        said = (line for text in (exchange.answer.reason, *exchange.answer.notices) for line in text.split("\n"))
        unchecked = [line.removeprefix(_NOT_CHECKED) for line in said if line.startswith(_NOT_CHECKED)]
        context.flush_records()
        state = await context.store.write(records.note_stop, event.agent, _silenced(config.settings), unchecked)
        if state is None or not state.has_news:
            return
        words = await context.runner.run(
            Job(REPORT_POOL, StopRequest(event.agent, config), "report", event.agent.key, _DEADLINE_S)
        )
        if isinstance(words, NotChecked):
            exchange.tell_person(not_checked("whether this session's work is verified", words.cause))
            return
        if words.for_the_agent and not (event.continued or state.sent_back_in_turn == words.turn):
            closing = [] if exchange.answer.verdict is Verdict.BLOCK else [_WHAT_TO_DO]  # open errors bring their own
            # The person hears these once the agent is let go. Until then, what is unchecked is the agent's concern.
            later = exchange.notes.of(CheckNotes).at_every_stop
            kept = tuple(each for each in exchange.answer.notices if each not in later)
            exchange.answer = structs.replace(exchange.answer, notices=kept)
            reason = "\n".join((*words.for_the_agent, *(each for each in later if _NOT_CHECKED in each), *closing))
            exchange.add(Answer(Verdict.BLOCK, reason, "harness-not-verified"))
        is_sent_back = exchange.answer.verdict is Verdict.BLOCK
        if not is_sent_back:
            exchange.tell_person(*words.for_the_person)
        end = partial(records.note_answer, agent=event.agent, turn=words.turn, is_sent_back=is_sent_back)
        exchange.saves_after_reply.append(end)

    def record(self, db: sqlite3.Connection, exchange: Exchange) -> None:
        event, told = exchange.event, exchange.notes.of(CheckNotes).told
        is_writer = exchange.may_run and exchange.assessment.writes.may_write
        if not (is_writer or told or exchange.answer.verdict is Verdict.BLOCK) or event.unreadable:
            return
        from interlinked_harness.report import records, values

        now = exchange.answered.wall
        if event.phase is Phase.BEFORE_TOOL:
            records.note_activity(db, event.agent, _silenced(exchange.config.settings), now)
        if told:
            records.add(db, event.agent, values.CheckFailure(now, tuple(told)))

    def prune(self, db: sqlite3.Connection, config: Config, now: float) -> None:
        from interlinked_harness.report import records

        records.prune(db, now)


def _may_be_of_note(exchange: Exchange) -> bool:
    """Return False for a call that clearly ran no test, check or commit, which saves parsing its command again."""
    event = exchange.event
    if event.call is None or not isinstance(event.call.intent, RunShell):
        return "/.git/hooks/" in event.subject
    if exchange.config.settings.tests.commands or _MAY_VERIFY.search(event.subject[:10_000]):
        return True
    from interlinked_harness.guard.tool_output import texts_in

    return any(_MAY_BE_A_RESULT.search(text[-5_000:]) for text in texts_in(event.call.result))


def _silenced(settings: Settings) -> Iterator[str]:
    """Yield the paths and checks that our own config switches off."""
    yield from (f"skip_paths: {each}" for each in settings.skip_paths)
    yield from (
        f"quality_checks.{name}.enabled: false"
        for name, each in settings.quality_checks.items()
        if each.enabled is False
    )
