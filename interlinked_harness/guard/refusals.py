"""Decides how a call that a rule stops is answered: by asking, by refusing with an allow code, or by an approval."""

import hashlib
import json

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count
from interlinked_harness.guard import approvals
from interlinked_harness.guard.approvals import Refusal
from interlinked_harness.guard.notes import GuardNotes

_MOST_LISTED = 10


def stop(assessment: Assessment, answer: Answer, event: Event, config: Config, store: Store, effects: Effects) -> None:
    """Set the answer for a call that a rule stops: pass it if a person has approved it, or else ask or refuse."""
    if event.call is None:
        assessment.answer = answer
        return
    digest, notes = _digest(event, effects), assessment.notes.of(GuardNotes)
    code = hashlib.sha256(f"{event.agent.parent.key} {digest}".encode()).hexdigest()[:8]
    # A permission request follows a call that has just been let through.
    is_second_look = event.phase is Phase.PERMISSION
    can_ask = (
        PROVIDERS[event.agent.provider].can.ask.does and not event.is_unattended and config.settings.ask_mode == "ask"
    )
    if approval := store.read_or(None, approvals.covering, event.agent, digest, even_if_spent=is_second_look):
        assessment.answer = Answer(rule_id=answer.rule_id)
        if approval.scope == "once" and not is_second_look:
            notes.spends = approval.refusal.code
    elif answer.verdict is Verdict.ASK and is_second_look:
        assessment.answer = Answer()
    elif answer.verdict is Verdict.ASK and can_ask:
        assessment.answer = answer
        if effects.scripts:  # a project's script is run often, so offer a lasting approval
            way_out = f"A person can allow it until the script changes: interlinked allow {code} --always"
            assessment.answer = Answer(Verdict.ASK, f"{answer.reason}\n{way_out}", answer.rule_id)
            notes.refusal = Refusal(code, digest, answer.rule_id, excerpt(event.subject, 200), is_only_asked=True)
    else:
        needs = "This needs a person, who cannot be asked here. They" if answer.verdict is Verdict.ASK else "A person"
        reason = f"{answer.reason}\n{needs} can let this exact call through: interlinked allow {code}"
        assessment.answer = Answer(Verdict.BLOCK, reason, answer.rule_id)
        notes.refusal = Refusal(code, digest, answer.rule_id, excerpt(event.subject or event.call.name, 200))


def not_judged(event: Event, config: Config, store: Store, explanation: str) -> Assessment:
    """The assessment of a call that the guard could not get through. A person has to decide."""
    rule_id, assessment = "harness-not-judged", Assessment(call_id=event.call_id)
    reason = f"[interlinked:{rule_id}] This call could not be judged: {explanation}"
    stop(assessment, Answer(Verdict.ASK, reason, rule_id), event, config, store, Effects())
    return assessment


def record_on_delivery(exchange: Exchange, refusal: Refusal, now: float) -> None:
    """Store a refusal once the agent has it, so that `interlinked allow` knows its code."""
    exchange.saves_after_reply.append(lambda db: approvals.record_refusal(db, exchange.event.agent, refusal, now))


def summary(refusals: list[Refusal]) -> list[str]:
    """The lines that tell the person, at Stop, what was refused."""
    lines = [f"[interlinked] Refused {count(len(refusals), 'call')}. To let one through: interlinked allow CODE"]
    lines += map(line_of, refusals[-_MOST_LISTED:])
    if len(refusals) > _MOST_LISTED:
        lines.append("  For the earlier ones: interlinked allow --list")
    return lines


def line_of(refusal: Refusal) -> str:
    return f"  {refusal.code}  {refusal.rule_id}  {refusal.subject}"


def _digest(event: Event, effects: Effects) -> str:
    """Return a hash that identifies this exact call. It covers the call's scripts, so changing one ends an approval."""
    if effects.scripts:  # however the script is started
        return hashlib.sha256(json.dumps(effects.scripts).encode()).hexdigest()
    call = event.call
    spelled = call and (call.intent or call.arguments)
    extra = call.arguments if call and effects.mcp_calls else None
    inner = [(each.program, each.args) for each in effects.commands], [each.path for each in effects.deletes]
    parts = (
        event.cwd,
        call and call.name,
        call.digest if call and call.digest else spelled,
        extra,
        inner,
    )
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()
