"""Does the checks' work before a call: refuses a write that adds a certain mistake, and gives advice.

The code for both is slow to import, so it is imported only for a call that may need it.
"""

from interlinked_harness.checks.advice.habits import Doing, Visit
from interlinked_harness.checks.findings import FOLLOWED_UP
from interlinked_harness.checks.notes import CheckNotes
from interlinked_harness.checks.pending import table
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.changes.values import Writes
from interlinked_harness.core.pace import NeedsThread, Outsized
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import not_checked
from interlinked_harness.effects.planned_writes import unnamed_writes
from interlinked_harness.guard import refusals
from interlinked_harness.guard.notes import GuardNotes
from interlinked_harness.guard.verifiers import runs_tests


def assess(situation: Situation, assessment: Assessment) -> None:
    """Add the checks' refusal or advice to the guard's assessment of a call."""
    event, effects = situation.event, situation.effects
    if effects.writes and not assessment.notes.of(GuardNotes).was_stopped and _may_be_refused(situation):
        from interlinked_harness.checks.bad_writes import refusal_of_writes

        if refusal := refusal_of_writes(situation):
            rewritten = assessment.answer.rewritten
            refusals.stop(assessment, refusal, event, situation.config, situation.store, effects)
            if not assessment.is_refused:
                assessment.answer = assessment.answer.joined_with(Answer(rewritten=rewritten))
    if assessment.answer.verdict is not Verdict.ALLOW or event.by_person or situation.is_trial:
        return

    visits = assessment.notes.of(CheckNotes).visits
    known_facts = len(situation.new_facts)
    advice = _advice(situation, visits)
    if advice.verdict is Verdict.BLOCK:
        assessment.answer, assessment.facts = advice, situation.new_facts[known_facts:]
        assessment.notes.of(GuardNotes).spends = ""  # an approval is not used up on a call that is refused after all
        return
    assessment.answer = assessment.answer.adding(context=advice.context)
    if effects.commands and situation.derived(unnamed_writes) is not Writes.NOTHING:
        visits.append(Visit(Doing.TEST if any(map(runs_tests, effects.commands)) else Doing.SHELL))


def _may_be_refused(situation: Situation) -> bool:
    """Tell, without parsing, whether any write contains text that an inline check might refuse. Few writes do."""
    from interlinked_harness.checks.index import INDEX

    writes = (each for each in situation.effects.writes if each.is_whole)
    return any(
        pattern.could_match(situation.real(write.path), write.text)
        for write in writes
        for pattern in INDEX.refusing_patterns
    )


def _advice(situation: Situation, visits: list[Visit]) -> Answer:
    """Return the advice for a call. The guard has already allowed it, so an error here must not refuse it."""
    effects = situation.effects
    try:
        touches_files = effects.reads or effects.writes or effects.deletes
        if not (touches_files or situation.store.read(table.of_check, situation.agent, FOLLOWED_UP)):
            return Answer()
        from interlinked_harness.checks.advice.advising import advice_for

        return advice_for(situation, visits)
    except (NeedsThread, Outsized):
        raise
    except Exception as error:
        if not effects.writes:
            return Answer()
        return Answer(context=(not_checked("advice before this edit", excerpt(repr(error))),))
