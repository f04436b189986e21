"""Runs the rules over a call's effects. The strictest action wins."""

import hashlib
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from interlinked_harness.core.answers import Action
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.deletion import losses
from interlinked_harness.guard.exposure import shown_reads
from interlinked_harness.guard.matching import RUNAWAY_S, Runaway
from interlinked_harness.guard.own_things import removes_only_its_own
from interlinked_harness.guard.policy import policy_of
from interlinked_harness.guard.rule import (
    AFTER_CALL,
    ANY_COMMAND,
    FETCH,
    MCP,
    REMOTE_WRITE,
    SEND,
    SHOW,
    TOUCH,
    TOUCH_BY_READING,
    WHOLE_CALL,
    WRITE,
    Rule,
)
from interlinked_harness.guard.touches import read_touches, touches


class Hit(Struct, frozen=True):
    """A rule that matched a call, with its action under the config and the text that it matched."""

    rule: Rule
    action: Action
    matched: str

    @property
    def fact(self) -> str:
        """What to remember, so that a rule warns an agent once, and a soft block stops only its first attempt."""
        about = self.rule.reason if self.action is Action.WARN else self.matched
        return f"{self.action.value} {self.rule.id} {hashlib.sha256(about.encode()).hexdigest()[:16]}"

    @property
    def message(self) -> str:
        rule = self.rule
        retry = " If this is what you meant, repeat the call." if self.action is Action.SOFT_BLOCK else ""
        lines = (f"[interlinked:{rule.id}] {rule.reason}", f"Matched: {excerpt(self.matched)}", rule.instead + retry)
        return "\n".join(line.strip() for line in lines if line)


class Hits(Struct):
    """The rules that a call has matched."""

    all: list[Hit] = []
    is_excepted: bool = False  # a rule that would have stopped the call lets it pass this time

    @property
    def stop(self) -> Hit | None:
        """The strictest hit that blocks the call or asks about it, or None if there are only warnings."""
        worst = max(self.all, key=lambda hit: hit.action.strictness, default=None)
        return None if worst is None or worst.action is Action.WARN else worst

    def having(self, action: Action) -> list[Hit]:
        """Return the hits with this action, without duplicates."""
        by_fact = {hit.fact: hit for hit in reversed(self.all) if hit.action is action}
        return list(reversed(by_fact.values()))


def evaluate(situation: Situation, leaves_out: Callable[[Rule], bool] | None = None) -> Hits:
    """Run the rules on a call before it runs, skipping those for which `leaves_out` returns True."""
    return _judge(_subjects(situation), situation, leaves_out)


def evaluate_afterwards(situation: Situation) -> Hits:
    """Run the custom rules that apply after a call."""
    return _judge([(AFTER_CALL, situation.effects)], situation)


def runaway_hit(rule: Rule, action: Action) -> Hit:
    """Make the hit for a custom pattern that timed out. The rule may or may not apply, so the person is asked."""
    matched = f"NOT CHECKED: its pattern took more than {RUNAWAY_S} s on this call"
    return Hit(replace(rule, repeats=True), Action.WARN if action is Action.WARN else Action.ASK, matched)


def _judge(
    subjects: Iterable[tuple[str, object]], situation: Situation, leaves_out: Callable[[Rule], bool] | None = None
) -> Hits:
    entries, exceptions = policy_of(situation.config).entries, situation.config.settings.extra_exceptions
    hits = Hits()
    runaways: set[Rule] = set()
    for key, subject in subjects:
        for rule, action, trigger in entries(key):
            if leaves_out and leaves_out(rule):
                continue
            try:
                matched = None if rule in runaways else trigger.find(subject, situation)
            except CannotRead as error:  # if we cannot tell whether the rule applies, assume that it does
                situation.doubt = str(error)
                matched = situation.event.subject
            except Runaway:
                runaways.add(rule)
                if action:
                    hits.all.append(runaway_hit(rule, action))
                continue
            if matched is None:
                continue
            is_exempt = any(text in matched for name in rule.ids for text in exceptions.get(name, ()))
            hit = None if action is None or is_exempt else Hit(_fitted(rule, subject, situation), action, matched)
            if hit and _is_news(hit, situation):
                hits.all.append(hit)
                if action is Action.BLOCK:
                    return hits
            hits.is_excepted = hits.is_excepted or rule.action is not Action.WARN
    return hits


def _fitted(rule: Rule, subject: object, situation: Situation) -> Rule:
    """Return the rule with its advice, or the first command that it suggests, adapted to this call."""
    if advice := rule.advice and rule.advice(subject, situation):
        return replace(rule, instead=advice)
    if not (example := rule.example and rule.example(situation)):
        return rule
    before, _, after = rule.instead.split("`", 2)
    return replace(rule, instead=f"{before}`{example}`{after}")


def _is_news(hit: Hit, situation: Situation) -> bool:
    """Return False for a one-time warning or a soft block that this agent has already had."""
    is_given_once = hit.action is Action.SOFT_BLOCK or (hit.action is Action.WARN and not hit.rule.repeats)
    return not is_given_once or not situation.knows(hit.fact)


def _subjects(situation: Situation) -> Iterator[tuple[str, object]]:
    """Yield each effect of the call with its key. The most specific come first, since the first match is reported."""
    effects = situation.effects
    for command in (each for each in effects.commands if not removes_only_its_own(each, situation)):
        yield command.program, command
        if command.args:
            yield f"{command.program} {command.args[0][:32]}", command
    yield from ((f"<{each.kind}>", each) for each in effects.constructs)
    yield from ((MCP, each) for each in effects.mcp_calls)
    yield from ((FETCH, each) for each in effects.fetches)
    if effects.sent_files:
        yield SEND, effects
    for delete in effects.deletes:
        yield from ((loss.hazard.value, loss) for loss in losses(delete, situation))
    yield from ((TOUCH, each) for each in touches(situation))
    yield from ((WRITE, each) for each in effects.writes)
    yield from ((REMOTE_WRITE, each) for each in effects.remote_writes)
    if policy_of(situation.config).entries(TOUCH_BY_READING):
        yield from ((TOUCH_BY_READING, each) for each in read_touches(situation))
    yield from ((SHOW, each) for each in shown_reads(situation))
    yield from ((ANY_COMMAND, each) for each in effects.commands)
    yield WHOLE_CALL, effects
