"""Turns the rules that a call matches into the guard's answer, and notes what to remember if the call runs."""

import copy
from collections.abc import Iterator

from msgspec import structs

from interlinked_harness.core.answers import Action, Answer, Verdict
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import not_checked
from interlinked_harness.effects.calls import effects_of
from interlinked_harness.guard import refusals
from interlinked_harness.guard.evaluate import Hit, Hits, evaluate, evaluate_afterwards
from interlinked_harness.guard.exposure import shown_reads
from interlinked_harness.guard.notes import GuardNotes
from interlinked_harness.guard.own_things import folder_facts
from interlinked_harness.guard.policy import policy_of
from interlinked_harness.guard.taint import STEPS, taint_of

_MOST_FILES_REMEMBERED = 32


def judge(situation: Situation, assessment: Assessment) -> None:
    """Run the rules on the event's call, and put the guard's answer into `assessment`."""
    event = situation.event
    if event.phase is Phase.AFTER_TOOL:
        found = evaluate_afterwards(situation).all
        assessment.answer = Answer(context=tuple(hit.message for hit in found))
        assessment.facts = [hit.fact for hit in found]
        return
    if situation.is_trial:
        from interlinked_harness.guard.explaining import explained

        assessment.explanation = explained(situation.effects)

    hits = evaluate(situation)
    may_be_rewritten = event.phase is Phase.BEFORE_TOOL and not (hits.having(Action.BLOCK) or event.by_person)
    if may_be_rewritten and policy_of(situation.config).rewrites:
        from interlinked_harness.guard.rewrites import apply_rewrites

        apply_rewrites(situation, hits)
    _add_hit_in_scripts(hits, situation)
    for folder in event.other_folders:
        if hits.stop is None:
            hits.all += _stops_in(folder, situation)
    _answer(hits, situation, assessment, original=event)
    if assessment.is_refused:
        return

    if event.phase is Phase.WORKTREE:
        reason = "[interlinked] Worktrees are allowed, but the hook that blocks them is still installed. "
        assessment.answer = Answer(Verdict.BLOCK, f"{reason}A person can remove it: interlinked enable")
    elif event.phase is Phase.PERMISSION:  # the call has been judged once already, and the person is about to be asked
        assessment.answer = Answer()
    elif event.by_person:
        assessment.answer = structs.replace(assessment.answer, context=(), notices=assessment.answer.context)
    else:
        if situation.event.call and situation.event.call is not event.call:
            assessment.answer = structs.replace(assessment.answer, rewritten=dict(situation.event.call.arguments))
        _note_what_to_remember(situation, assessment.notes.of(GuardNotes))


def _add_hit_in_scripts(hits: Hits, situation: Situation) -> None:
    if situation.effects.unread and hits.stop is None:
        from interlinked_harness.guard.existing_scripts import hit_in_scripts

        hits.all += filter(None, [hit_in_scripts(situation)])


def _stops_in(folder: str, situation: Situation) -> list[Hit]:
    """Judge the command again as if it ran in `folder`, for an agent whose shell may be in that folder."""
    event, elsewhere = situation.event, copy.copy(situation)
    if UNKNOWN not in folder:
        event = structs.replace(event, cwd=folder)
    elsewhere.set_call(event, effects_of(event.call, folder, situation.pace, situation.own_file))
    hits = evaluate(elsewhere)
    _add_hit_in_scripts(hits, elsewhere)
    situation.doubt = elsewhere.doubt
    if hits.stop is None:
        return []
    where = "a folder that is not known" if UNKNOWN in folder else folder
    advice = f"Your shell may be in {where}. If it is not, start the command with `cd` and a full path."
    rule = structs.replace(hits.stop.rule, instead=f"{hits.stop.rule.instead} {advice}".strip())
    return [structs.replace(hits.stop, rule=rule)]


def _answer(hits: Hits, situation: Situation, assessment: Assessment, original: Event) -> None:
    stop, notes = hits.stop, assessment.notes.of(GuardNotes)
    notes.was_stopped, notes.is_excepted = stop is not None, hits.is_excepted
    doubts = []
    if situation.doubt:
        doubts.append(not_checked("whether this rule applies", f"{excerpt(situation.doubt)}, so the worst is assumed"))
    if stop is None:
        warnings = hits.having(Action.WARN)
        situation.new_facts += (hit.fact for hit in warnings if not hit.rule.repeats)
        rule_id = warnings[0].rule.id if warnings else ""
        assessment.answer = Answer(rule_id=rule_id, context=tuple(hit.message for hit in warnings))
        if warnings:
            assessment.answer = assessment.answer.adding(context=tuple(doubts))
        return
    reason = "\n".join((stop.message, *doubts))
    if stop.action is Action.SOFT_BLOCK:
        assessment.answer = Answer(Verdict.BLOCK, reason, stop.rule.id)
        assessment.facts = [hit.fact for hit in hits.having(Action.SOFT_BLOCK)]  # so that a second attempt passes
    else:
        answer = Answer(Verdict.ASK if stop.action is Action.ASK else Verdict.BLOCK, reason, stop.rule.id)
        refusals.stop(assessment, answer, original, situation.config, situation.store, situation.effects)


def _note_what_to_remember(situation: Situation, notes: GuardNotes) -> None:
    situation.new_facts += (*_files_seen(situation), *folder_facts(situation))
    if any(situation.config.settings.taint_tracking.step_limits.values()):
        situation.new_tallies.append(STEPS)
    notes.taints = list(filter(None, (taint_of(read, situation) for read in shown_reads(situation))))
    if policy_of(situation.config).looks_back:
        from interlinked_harness.guard.custom.history import as_earlier_call

        notes.earlier_call = as_earlier_call(situation)


def _files_seen(situation: Situation) -> Iterator[str]:
    """Return new facts about the files that the call reads or writes, which rules on deleting consult later."""
    effects = situation.effects
    paths = (each.path for each in effects.reads[:_MOST_FILES_REMEMBERED])
    read = [path for path in paths if assuming(None, regular_size, path) is not None]
    written = [write.path for write in effects.writes[:_MOST_FILES_REMEMBERED] if not write.path.startswith("/dev/")]
    facts = {f"seen {situation.real(path)}" for path in (*read, *written)}
    facts |= {f"wrote {situation.real(path)}" for path in written}
    return (fact for fact in facts if not situation.knows(fact))
