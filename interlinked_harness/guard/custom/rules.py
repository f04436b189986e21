"""Makes rules from the entries of `rules` in the config."""

import os
import time
from functools import partial

from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.js_regex import compiled
from interlinked_harness.core.config.policy import CustomAction, CustomRule, Earlier, Moment, Pattern, Reach, Role
from interlinked_harness.core.events import ReadFile
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.custom.history import has_happened
from interlinked_harness.guard.custom.views import View, views
from interlinked_harness.guard.matching import search
from interlinked_harness.guard.programs.network import contacts
from interlinked_harness.guard.rule import AFTER_CALL, WHOLE_CALL, Rule, Trigger

_KEYS = {Moment.BEFORE: (WHOLE_CALL,), Moment.AFTER: (AFTER_CALL,), Moment.BOTH: (WHOLE_CALL, AFTER_CALL)}
_SHELL_SYNTAX = lazy_regex(r"[|&;<>\n]")
_TOKEN_GAP = lazy_regex(r"""[\s|&;<>()'"`=/]+""")
_ONLY_READ = ("read", "grep", "glob", "ls", "list", "get", "search", "view", "find")


def as_rule(custom: CustomRule) -> Rule:
    """Convert a custom rule from the config into a guard rule.

    A `rewrite` rule becomes the warning that announces the rewrite. The rewriting itself is done elsewhere.
    """
    return Rule(
        id=custom.id,
        action=Action.WARN if custom.action is CustomAction.REWRITE else Action(custom.action.value),
        severity=custom.severity.value,
        when=(Trigger(_KEYS[custom.trigger], partial(_find, custom)),),
        reason=custom.reason,
        instead=custom.suggestion,
    )


def matched_by(rule: CustomRule, situation: Situation) -> str | None:
    if not _is_active(rule, situation):
        return None
    view = next((view for view in views(rule.tool_match, situation) if _fits(rule, view, situation)), None)
    return view.label if view and _history_calls_for(rule, situation) else None


def _find(rule: CustomRule, subject: object, situation: Situation) -> str | None:
    return matched_by(rule, situation)


def _is_active(rule: CustomRule, situation: Situation) -> bool:
    agent, when = situation.agent, rule.active_when
    roles = {Role.SUBAGENT, Role.WORKER} if agent.agent_id else {Role.LEAD, Role.UNKNOWN}
    named = when.agent_source if when else None
    sources = [named] if isinstance(named, str) else named
    return (
        time.time() < situation.config.rule_ends.get(rule.id, float("inf"))
        and (not rule.applies_to_roles or not roles.isdisjoint(rule.applies_to_roles))
        and (not rule.tool_externality or _reach(situation) in rule.tool_externality)
        and not (when and when.unsupported)
        and (not sources or any(source.lower().startswith(agent.provider) for source in sources))
    )


def _reach(situation: Situation) -> Reach:
    call, effects = situation.event.call, situation.effects
    name = call.common_name.lower().rpartition("__")[2] if call else ""
    if call and (
        (isinstance(call.intent, ReadFile) or call.common_name == "Grep")
        or (call.intent is None and name.startswith(_ONLY_READ))
    ):
        return Reach.PURE_READ
    leaves = any(not each.is_loopback for command in effects.commands for each in contacts(command))
    is_an_outside_tool = effects.fetches or effects.sends_out or effects.mcp_calls
    return Reach.EXTERNAL_ACTION if leaves or is_an_outside_tool else Reach.LOCAL_WRITE


def _fits(rule: CustomRule, view: View, situation: Situation) -> bool:
    pace, scope = situation.pace, rule.active_when and rule.active_when.file_scope
    pace.spend(4)
    endings = tuple(f".{each.lstrip('.').lower()}" for each in rule.file_extensions)
    if (endings and not view.path.lower().endswith(endings)) or not _has_keyword(rule, view):
        return False
    if scope:
        names = (view.path, situation.name_of(situation.real(os.path.join(view.cwd, view.path)))) if view.path else ()
        if not any(search(compiled(scope, "i"), name, pace) for name in names):
            return False
    wanted = [pattern for pattern in rule.patterns if not pattern.negate]
    if wanted and not any(_matches(pattern, view, situation) for pattern in wanted):
        return False
    return not any(_matches(pattern, view, situation) for pattern in rule.patterns if pattern.negate)


def _has_keyword(rule: CustomRule, view: View) -> bool:
    command = view.field("command") if rule.keywords else ""
    return not command or not {each.lower() for each in rule.keywords}.isdisjoint(_TOKEN_GAP.split(command.lower()))


def _matches(pattern: Pattern, view: View, situation: Situation) -> bool:
    text = view.text_for(pattern)
    situation.pace.scan(len(text))
    match = search(compiled(pattern.regex, pattern.flags), text, situation.pace) if text else None
    if match is None:
        return False
    if pattern.nonempty_file_group:
        name = (match[pattern.nonempty_file_group] or "").strip("'\"")
        return bool(regular_size(os.path.join(view.cwd, os.path.expanduser(name))))
    # Each command has been looked at by itself, so the whole line adds only what spans several.
    adds_nothing = view.is_whole_script and pattern.executed_only and not _SHELL_SYNTAX.search(match[0])
    return pattern.negate or not adds_nothing


def _history_calls_for(rule: CustomRule, situation: Situation) -> bool:
    """Tell whether the agent's earlier calls meet the rule's conditions on them."""
    after = rule.active_when and rule.active_when.after_command
    needed = [
        rule.forbids_after,
        Earlier(bash_match=after.pattern, within_last_n=after.window_steps) if after else None,
    ]
    if rule.requires_prior and has_happened(rule.requires_prior, situation):
        return False
    return all(has_happened(earlier, situation) for earlier in needed if earlier)
