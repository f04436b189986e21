"""What becomes of a call that a rule stops: a question, a refusal with a code, or a pass that a person has given."""

import hashlib
import json

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Answer, Refusal, Ruling, Verdict
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.text import count
from interlinked_harness.guard import approvals

_MOST_LISTED = 10


def stopped(answer: Answer, event: Event, config: Config, store: Store, effects: Effects) -> Ruling:
    if event.call is None:
        return Ruling(answer)
    digest = _digest(event, effects)
    # A permission request follows a call that has just been let through.
    is_second_look = event.phase is Phase.PERMISSION
    if approval := store.read_or_none(approvals.covering, event.agent, digest, even_if_spent=is_second_look):
        spends = approval.refusal.code if approval.scope == "once" and not is_second_look else ""
        return Ruling(Answer(rule_id=answer.rule_id), spends=spends)
    can_ask = (
        PROVIDERS[event.agent.provider].can.ask.does and not event.is_unattended and config.settings.ask_mode == "ask"
    )
    if answer.verdict is Verdict.ASK and (can_ask or is_second_look):
        return Ruling(Answer() if is_second_look else answer)
    code = hashlib.sha256(f"{event.agent.parent.key} {digest}".encode()).hexdigest()[:8]
    needs = "This needs a person, who cannot be asked here. They" if answer.verdict is Verdict.ASK else "A person"
    reason = f"{answer.reason}\n{needs} can let this exact call through: interlinked allow {code}"
    refusal = Refusal(code, digest, answer.rule_id, excerpt(event.subject or event.call.name, 200))
    return Ruling(Answer(Verdict.BLOCK, reason, answer.rule_id), refusal=refusal)


def summary(refusals: list[Refusal]) -> tuple[str, ...]:
    """For the person, at Stop."""
    if not refusals:
        return ()
    heading = f"[interlinked] Refused {count(len(refusals), 'call')}. To let one through: interlinked allow CODE"
    unlisted = ["  For the earlier ones: interlinked allow --list"] * (len(refusals) > _MOST_LISTED)
    return (heading, *map(line_of, refusals[-_MOST_LISTED:]), *unlisted)


def line_of(refusal: Refusal) -> str:
    return f"  {refusal.code}  {refusal.rule_id}  {refusal.subject}"


def _digest(event: Event, effects: Effects) -> str:
    """Covers the commands inside a script too, so that changing the script ends the approval."""
    call = event.call
    spelled = call and (call.intent or call.arguments)
    extra = call.arguments if call and effects.mcp_calls else None
    inner = [(each.program, each.args) for each in effects.commands], [each.path for each in effects.deletes]
    parts = (event.cwd, call and call.name, spelled, extra, inner)
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()
