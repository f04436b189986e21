"""What an agent is told about its edits, and the record that it has been told."""

import sqlite3
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from interlinked_harness.checks.catalog import active_checks
from interlinked_harness.checks.history import learning as history
from interlinked_harness.checks.pending import table as debts
from interlinked_harness.checks.pending.table import FindingState, PendingCheck, TrackedFinding
from interlinked_harness.checks.pending.wording import WhyWaiting, finding_lines, reminder_lines, unchecked_lines
from interlinked_harness.core.answers import Answer, Lessons, Refusal, Ruling, Verdict
from interlinked_harness.core.changes import call_baselines
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store import facts
from interlinked_harness.core.text import not_checked
from interlinked_harness.guard import approvals
from interlinked_harness.guard import refusals as stops
from interlinked_harness.judge import echoes, ledger


@dataclass(frozen=True, slots=True)
class Feedback:
    """An answer, and the debts that it speaks of. They change only once the answer has been handed over."""

    answer: Answer
    about: tuple[PendingCheck, ...] = ()
    closes_call: bool = False  # the call's snapshots are no longer needed
    refusal: Refusal | None = None
    refusals_shown: tuple[str, ...] = ()
    has_reserved: bool = False
    result: str = ""  # of a search that we have run in the agent's place

    @property
    def needs_saving(self) -> bool:
        return bool(self.about or self.closes_call or self.refusal or self.refusals_shown)


def nothing_checked(event: Event, cause: str) -> Answer:
    if event.phase.is_stop:
        return Answer(notices=(not_checked("this turn's edits", cause),))
    return Answer(context=(not_checked("this call's edits", cause),)) if event.phase is Phase.AFTER_TOOL else Answer()


def without_store(event: Event, ruling: Ruling) -> Answer:
    """A file tool's after-event names its files again, but a shell command's writes would be forgotten."""
    cause = "the harness's store is busy or damaged"
    forgets_edits = bool(ruling.trees)
    return ruling.answer.adding(
        context=(not_checked("this call's edits", cause),) * forgets_edits,
        notices=(not_checked("network use after this sensitive read", cause),) * bool(ruling.lessons.taints),
    )


def with_ruling(feedback: Feedback, ruling: Ruling) -> Feedback:
    """After a call, a ruling can only add to what the agent is told."""
    answer = ruling.answer
    return replace(feedback, answer=feedback.answer.adding(context=(*answer.context, *filter(None, [answer.reason]))))


def with_remarks(feedback: Feedback, remarks: Iterable[str]) -> Feedback:
    return replace(feedback, answer=feedback.answer.adding(context=tuple(remarks)))


def with_refusals(feedback: Feedback, refusals: list[Refusal]) -> Feedback:
    answer = feedback.answer.adding(notices=stops.summary(refusals))
    return replace(feedback, answer=answer, refusals_shown=tuple(each.code for each in refusals))


def broken(event: Event, error: Exception) -> Answer:
    return nothing_checked(event, f"the harness failed with {excerpt(repr(error))}")


def without_checks(event: Event, config: Config) -> Answer | None:
    """The answer to an event after which no check can run, or None if they can."""
    if event.unreadable:
        return nothing_checked(event, event.unreadable)
    if config.enabled:
        return None
    was_edit = event.phase is Phase.AFTER_TOOL and ledger.is_file_edit(event)
    return nothing_checked(event, "nobody has run `interlinked enable` in this project") if was_edit else Answer()


def news(db: sqlite3.Connection, event: Event, config: Config, touched: Collection[str], why: WhyWaiting) -> Feedback:
    """Results that have come in, and the state of the checks that this event's edit `touched`."""
    about = {debt.key: debt for debt in debts.with_news(db, event.agent)}
    about |= {key: debt for key in touched if (debt := debts.get(db, key))}
    settled = [debt for debt in about.values() if not debt.due]
    repeated = {debt.cause for debt in settled if facts.is_known(db, event.agent, _heard(debt.cause))}
    echoed = echoes.echoes_in(debts.of_agent(db, event.agent)) if any(debt.open for debt in settled) else set()
    lines = [
        *unchecked_lines(about.values(), lambda debt: f"{why(debt)}; any error will follow", repeated),
        *finding_lines(settled, config, lambda debt: debt.untold, "new ", echoed),
        *reminder_lines([debt for debt in settled if debt.key in touched], echoed),
    ]
    return Feedback(
        Answer(context=("\n".join(lines),) if lines else ()), tuple(settled), event.phase is Phase.AFTER_TOOL
    )


def at_stop(db: sqlite3.Connection, event: Event, config: Config, why: WhyWaiting) -> Feedback:
    """Sends the agent back once if it has errors open, or findings or hints unheard. Otherwise the person is told."""
    owed = [debt for debt in debts.of_agent(db, event.agent) if debt.awaits_stop]
    checks, echoed = active_checks(config.settings), echoes.echoes_in(owed)

    def is_pressing(tracked: TrackedFinding, debt: PendingCheck) -> bool:
        if tracked.finding in echoed:
            return False
        if tracked.standing is FindingState.HELD:
            return tracked.finding.score is None or config.settings.suggestion_limit > 0
        if tracked.standing is FindingState.TOLD:
            return debt.check in checks and checks[debt.check].severity == "error"
        return tracked.standing is FindingState.UNTOLD and tracked.finding.score is None

    def to_hear(debt: PendingCheck) -> list[TrackedFinding]:
        return [each for each in debt.open if is_pressing(each, debt) or each.standing is FindingState.UNTOLD]

    unchecked = list(unchecked_lines(owed, why))
    if not event.continued and any(is_pressing(each, debt) for debt in owed for each in debt.open):
        heading = "[interlinked] Your edits introduced these. Fix them, or say that they are intended, before you stop."
        lines = (heading, *unchecked, *finding_lines(owed, config, to_hear, "open ", echoed))
        return Feedback(Answer(Verdict.BLOCK, "\n".join(lines), "harness-open-errors"), tuple(owed))
    notices = (*unchecked, *finding_lines(owed, config, lambda debt: debt.open, "open ", echoed))
    return Feedback(Answer(notices=notices), tuple(owed))


def delivered(db: sqlite3.Connection, event: Event, feedback: Feedback) -> None:
    if feedback.refusal:
        approvals.record_refusal(db, event.agent, feedback.refusal, time.time())
    approvals.mark_shown(db, feedback.refusals_shown)
    let_go = event.phase.is_stop and feedback.answer.verdict is Verdict.ALLOW
    for shown in feedback.about:
        debt = debts.get(db, shown.key)
        if debt is None or debt.saved_at != shown.saved_at:
            continue  # it has changed since, and at worst is told twice
        for tracked in debt.open if event.phase.is_stop else debt.untold:
            if not (let_go and tracked.standing is FindingState.UNTOLD):
                tracked.standing = _once_heard(tracked, event)
                echoes.note_heard(db, debt, tracked.finding)
        if debt.cause and not event.phase.is_stop:
            facts.remember(db, event.agent, Lessons((_heard(debt.cause),)), time.time())
        debt.cause_told = debt.cause_told or not let_go
        debt.reviewed = debt.reviewed or (let_go and not debt.due)
        (debts.delete if debt.meanwhile else debts.save)(db, debt)
    if feedback.closes_call:
        call_baselines.discard(db, event.agent, event.call_id)
    if let_go and event.agent.agent_id:
        ledger.pass_to_parent(db, event.agent)
    elif let_go:
        history.count_what_is_left(db, event.agent)


def _once_heard(tracked: TrackedFinding, event: Event) -> FindingState:
    """A guess is told once, and then it is the agent's to weigh."""
    if tracked.finding.score is not None:
        return FindingState.OLDER
    return FindingState.SENT_BACK if event.phase.is_stop else FindingState.TOLD


def _heard(cause: str) -> str:
    return f"not checked: {cause}"
