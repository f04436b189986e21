"""Custom rules that change a call before it runs. The guard judges it both before and after the change."""

import copy

from msgspec import structs
from msgspec.structs import replace

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.policy import CustomRule, Rewrite
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.effects.calls import effects_of
from interlinked_harness.guard.custom.rewriting import rewritten
from interlinked_harness.guard.custom.rules import as_rule, matched_by
from interlinked_harness.guard.evaluate import Hit, Hits, evaluate, runaway_hit
from interlinked_harness.guard.matching import Runaway
from interlinked_harness.guard.policy import policy_of


def apply_rewrites(original: Situation, hits: Hits) -> None:
    """Apply the rewrite rules to the situation's call, and add the rules that the new call matches to `hits`."""
    situation = original
    for custom in policy_of(original.config).rewrites:
        rule = replace(as_rule(custom), repeats=True)
        try:
            changed = custom.rewrite and _changed(situation, custom, custom.rewrite)
        except Runaway:
            hits.all.append(runaway_hit(rule, Action.ASK))
            continue
        if not changed:
            continue
        new_form = excerpt(changed.event.subject, 2_000)
        if _may_replace(situation, changed, custom):
            hits.all.append(Hit(replace(rule, instead=f"It runs as: {new_form}"), Action.WARN, original.event.subject))
            situation = changed
        else:
            hits.all.append(
                Hit(
                    replace(rule, instead=f"The rule cannot rewrite this call for you. It asks for: {new_form}"),
                    Action.BLOCK,
                    original.event.subject,
                )
            )
    if situation is not original:
        original.set_call(situation.event, situation.effects)
        second = evaluate(original)
        hits.all += second.all
        hits.is_excepted = hits.is_excepted or second.is_excepted


def _changed(situation: Situation, custom: CustomRule, rewrite: Rewrite) -> Situation | None:
    event, call = situation.event, situation.event.call
    matched = matched_by(custom, situation)
    exceptions = situation.config.settings.extra_exceptions.get(custom.id, ())
    if call is None or matched is None or any(text in matched for text in exceptions):
        return None
    provider, (first, dot, rest) = PROVIDERS[event.agent.provider], rewrite.field.partition(".")
    own_field = provider.tools.own_key(call, first) + dot + rest
    arguments = rewritten(call.arguments, structs.replace(rewrite, field=own_field), situation.pace)
    if arguments == call.arguments:
        return None
    call = provider.tools.call(call.id if provider.can.number_calls.does else None, call.name, arguments, event.cwd)
    effects = effects_of(call, event.cwd, situation.pace, situation.own_file)
    changed = copy.copy(situation)
    changed.set_call(replace(event, call=call), effects)
    return changed


def _may_replace(before: Situation, after: Situation, custom: CustomRule) -> bool:
    """Whether a rewrite is safe. A committed rule may only adjust the arguments of a command, in an enabled project."""
    call, changed, can = before.event.call, after.event.call, PROVIDERS[before.agent.provider].can
    if call is None or changed is None or changed.folder != call.folder:
        return False
    if not can.rewrite.does or call.name not in (can.rewritable_tools or [call.name]):
        return False
    if custom.id not in before.config.committed_rules:
        return True
    return before.config.enabled and bool(before.effects.commands) and _reach(before) == _reach(after)


def _reach(situation: Situation) -> object:
    """Return what a committed rewrite must leave unchanged: the programs run, and the paths written and deleted."""
    effects = situation.effects
    starts = [(each.spelled, each.env) for each in effects.commands]
    return starts, [each.path for each in effects.writes], [each.path for each in effects.deletes]
