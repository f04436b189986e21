"""Runs the rules over a call's effects. The strictest action wins."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from interlinked_harness.config.schema import Config
from interlinked_harness.guard.deletion import losses
from interlinked_harness.guard.rule import ANY_COMMAND, FETCH, MCP, READ, WHOLE_CALL, WRITE, Rule, Trigger
from interlinked_harness.guard.rules.catalog import RULES
from interlinked_harness.guard.situation import Situation
from interlinked_harness.model.decisions import Action, Answer, Ruling, Verdict
from interlinked_harness.model.effects import Effects
from interlinked_harness.project.files import regular_size
from interlinked_harness.secrets.redact import excerpt

_MOST_FILES_REMEMBERED = 32

_TRIGGERS: dict[str, list[tuple[Rule, Trigger]]] = defaultdict(list)
for _rule in RULES:
    for _trigger in _rule.when:
        for _key in _trigger.keys:
            _TRIGGERS[_key].append((_rule, _trigger))


@dataclass(frozen=True, slots=True)
class _Hit:
    rule: Rule
    action: Action
    matched: str

    @property
    def fact(self) -> str:
        """A warning is given once, and a soft block stops only the first attempt."""
        return f"{self.action.value} {self.rule.id} {hashlib.sha256(self.matched.encode()).hexdigest()[:16]}"

    def message(self) -> str:
        retry = " If this is what you meant, repeat the call." if self.action is Action.SOFT_BLOCK else ""
        rule = self.rule
        return f"[interlinked:{rule.id}] {rule.reason}\nMatched: {excerpt(self.matched)}\n{rule.instead}{retry}"


def evaluate(situation: Situation) -> Ruling:
    effects = situation.effects
    hits = [
        hit
        for hit in _hits(effects, situation)
        if hit.action in (Action.ASK, Action.BLOCK) or not situation.recalls(hit.fact)
    ]
    worst = max(hits, key=lambda hit: hit.action.strictness, default=None)
    if worst is None or worst.action is Action.WARN:
        warnings = {hit.rule: hit for hit in hits}.values()
        answer = Answer(rule_id=worst.rule.id if worst else "", context=tuple(hit.message() for hit in warnings))
        return Ruling(
            answer, facts=(*(hit.fact for hit in warnings), *_files_seen(effects, situation), *situation.new_facts)
        )
    verdict = Verdict.ASK if worst.action is Action.ASK else Verdict.BLOCK
    facts = tuple(hit.fact for hit in hits if hit.action is worst.action is Action.SOFT_BLOCK)
    return Ruling(Answer(verdict, worst.message(), worst.rule.id), facts=facts)


def action_of(rule: Rule, config: Config) -> Action | None:
    """None if the person has switched the rule off."""
    settings = config.settings
    if any(name in settings.disabled_rules for name in rule.ids):
        return None
    personal = next((settings.rule_actions[name] for name in rule.ids if name in settings.rule_actions), None)
    raised = (config.least_actions[name] for name in rule.ids if name in config.least_actions)
    return personal or max((rule.action, *raised), key=lambda action: action.strictness)


def _hits(effects: Effects, situation: Situation) -> Iterator[_Hit]:
    exceptions = situation.config.settings.extra_exceptions
    for key, subject in _subjects(effects, situation):
        for rule, trigger in _TRIGGERS.get(key, ()):
            action = action_of(rule, situation.config)
            matched = trigger.find(subject, situation) if action else None
            if action is None or matched is None:
                continue
            if not any(text in matched for name in rule.ids for text in exceptions.get(name, ())):
                yield _Hit(rule, action, matched)
                if action is Action.BLOCK:
                    return


def _subjects(effects: Effects, situation: Situation) -> Iterator[tuple[str, object]]:
    for command in effects.commands:
        yield command.program, command
        if command.args:
            yield f"{command.program} {command.args[0][:32]}", command
    yield from ((f"<{each.kind}>", each) for each in effects.constructs)
    for key, subjects in ((MCP, effects.mcp_calls), (FETCH, effects.fetches), (WRITE, effects.writes)):
        yield from ((key, subject) for subject in subjects)
    for delete in effects.deletes:
        yield from ((loss.hazard.value, loss) for loss in losses(delete, situation))
    for key, others in ((ANY_COMMAND, effects.commands), (WHOLE_CALL, [effects]), (READ, effects.reads)):
        yield from ((key, subject) for subject in others)


def _files_seen(effects: Effects, situation: Situation) -> Iterator[str]:
    read = [each.path for each in effects.reads[:_MOST_FILES_REMEMBERED] if regular_size(each.path) is not None]
    written = [write.path for write in effects.writes[:_MOST_FILES_REMEMBERED] if not write.path.startswith("/dev/")]
    facts = {f"seen {os.path.realpath(path)}" for path in (*read, *written)}
    facts |= {f"wrote {os.path.realpath(path)}" for path in written}
    return (fact for fact in facts if not situation.recalls(fact))
