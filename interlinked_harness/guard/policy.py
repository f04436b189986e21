"""The rules in force under one config, each with its action, filed by what they look at."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.policy import CustomAction, CustomRule, Moment
from interlinked_harness.core.config.schema import Config
from interlinked_harness.guard.custom.files import file_rules
from interlinked_harness.guard.custom.rules import as_rule
from interlinked_harness.guard.rule import Rule, Trigger
from interlinked_harness.guard.rules.catalog import RULES


class Entry(NamedTuple):
    rule: Rule
    action: Action | None  # a built-in rule that is switched off still says when to take a checkpoint
    trigger: Trigger


@dataclass(frozen=True)
class Policy:
    config: Config
    entries: dict[str, list[Entry]]
    rewrites: list[CustomRule]
    looks_back: bool


_latest: Policy | None = None


def policy_of(config: Config) -> Policy:
    global _latest  # noqa: PLW0603 - a Config cannot be hashed, and a process has one at a time
    policy = _latest
    if policy is None or policy.config is not config:
        policy = _latest = _build(config)
    return policy


def action_of(rule: Rule, config: Config) -> Action | None:
    """None if the person has switched the rule off."""
    settings = config.settings
    if any(name in settings.disabled_rules for name in rule.ids):
        return None
    personal = next((settings.rule_actions[name] for name in rule.ids if name in settings.rule_actions), None)
    raised = (config.least_actions[name] for name in rule.ids if name in config.least_actions)
    return personal or max((rule.action, *raised), key=lambda action: action.strictness)


def _build(config: Config) -> Policy:
    settings = config.settings
    custom = [each for each in settings.rules if each.enabled and each.id not in settings.disabled_rules]
    rewrites = [each for each in custom if each.action is CustomAction.REWRITE]
    own = [*file_rules(settings), *(as_rule(each) for each in custom if each not in rewrites)]
    entries = defaultdict(list)
    for rule in (*RULES, *(each for each in own if action_of(each, config))):
        action = action_of(rule, config)
        for trigger in rule.when if action or rule.action is not Action.WARN else ():
            for key in trigger.keys:
                entries[key].append(Entry(rule, action, trigger))
    rewrites = [each for each in rewrites if each.trigger is not Moment.AFTER]
    return Policy(config, dict(entries), rewrites, any(each.looks_back for each in custom))
