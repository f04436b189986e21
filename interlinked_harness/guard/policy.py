"""The rules in force under one config, each with its action, looked up by the key of an effect."""

from collections.abc import Iterable
from typing import NamedTuple

from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.policy import CustomAction, CustomRule, Moment
from interlinked_harness.core.config.schema import Config, Settings
from interlinked_harness.guard import rule_index
from interlinked_harness.guard.rule import Rule, Trigger


class Entry(NamedTuple):
    rule: Rule
    action: Action | None  # a built-in rule that is switched off still says when to take a checkpoint
    trigger: Trigger


class Policy:
    def __init__(self, config: Config) -> None:
        settings = config.settings
        custom = [each for each in settings.rules if each.enabled and each.id not in settings.disabled_rules]
        rewrites = [each for each in custom if each.action is CustomAction.REWRITE]
        own = [*_file_rules(settings), *_as_rules([each for each in custom if each not in rewrites])]
        self.config = config
        self.rewrites = [each for each in rewrites if each.trigger is not Moment.AFTER]
        self.looks_back = any(each.looks_back for each in custom)
        self._own_rules = [each for each in own if action_of(each, config)]
        self._own_keys = {key for rule in self._own_rules for trigger in rule.when for key in trigger.keys}
        self._entries: dict[str, list[Entry]] = {}

    def entries(self, key: str) -> Iterable[Entry]:
        """Return the triggers for a key: first those of the built-in rules, and then the project's own."""
        if key not in self._entries:
            has_built_in = rule_index.has_rules_for(key)
            if not (has_built_in or key in self._own_keys):  # not cached, since any command can add a key
                return ()
            built_in = rule_index.rules_near(key) if has_built_in else ()
            self._entries[key] = [each for rule in (*built_in, *self._own_rules) for each in self._filed(rule, key)]
        return self._entries[key]

    def _filed(self, rule: Rule, key: str) -> list[Entry]:
        action = action_of(rule, self.config)
        if action is None and (rule.action is Action.WARN or rule.ships):
            return []
        return [Entry(rule, action, trigger) for trigger in rule.when if key in trigger.keys]


_latest: Policy | None = None


def policy_of(config: Config) -> Policy:
    global _latest  # noqa: PLW0603 - a Config cannot be hashed, and a process has one at a time
    policy = _latest
    if policy is None or policy.config is not config:
        policy = _latest = Policy(config)
    return policy


def action_of(rule: Rule, config: Config) -> Action | None:
    """The rule's action under this config, or None if it is off."""
    settings = config.settings
    if any(name in settings.disabled_rules for name in rule.ids):
        return None
    personal = next((settings.rule_actions[name] for name in rule.ids if name in settings.rule_actions), None)
    raised = (config.least_actions[name] for name in rule.ids if name in config.least_actions)
    own = () if rule.ships and not settings.ask_before_shipping else (rule.action,)
    return personal or max((*own, *raised), key=lambda action: action.strictness, default=None)


def _file_rules(settings: Settings) -> list[Rule]:
    if not (settings.protected_files or settings.project_specific.protected_paths or settings.file_reminders):
        return []
    from interlinked_harness.guard.custom.files import file_rules  # few projects have any

    return list(file_rules(settings))


def _as_rules(custom: list[CustomRule]) -> list[Rule]:
    if not custom:
        return []
    from interlinked_harness.guard.custom.rules import as_rule  # few projects have any

    return list(map(as_rule, custom))
