"""`interlinked rules`."""

import difflib
import json
import time
from dataclasses import dataclass
from itertools import groupby

import click

from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.cli.personal_file import personal_file
from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.editing import set_disabled
from interlinked_harness.core.config.json_schema import json_schema
from interlinked_harness.core.config.policy import CustomRule
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.project.locations import user_config_file
from interlinked_harness.core.text import one_line
from interlinked_harness.guard.custom.files import file_rules
from interlinked_harness.guard.custom.rules import as_rule
from interlinked_harness.guard.policy import action_of
from interlinked_harness.guard.rule import Rule, Use
from interlinked_harness.guard.rules.catalog import CATEGORIES


@dataclass(frozen=True)
class _Row:
    rule: Rule
    category: str
    action: str
    off_because: str  # empty for a rule that is on

    def fields(self) -> dict[str, object]:
        rule = self.rule
        return {
            "id": rule.id,
            "aliases": list(rule.aliases),
            "category": self.category,
            "action": self.action,
            "severity": rule.severity,
            "enabled": not self.off_because,
            "reason": rule.reason,
            "suggestion": rule.instead,
        }

    @property
    def state(self) -> str:
        return self.off_because or self.action


@click.group(invoke_without_command=True, epilog="Example: interlinked rules disable builtin-rm-node-modules")
@json_option
@click.pass_context
def rules(context: click.Context, as_json: bool) -> None:
    """List the guard's rules, or switch one off or on for yourself. With no command, it lists them."""
    if context.invoked_subcommand is None:
        context.invoke(list_rules, as_json=as_json)


@rules.command("list", epilog="Example: interlinked rules list --json")
@json_option
def list_rules(as_json: bool) -> None:
    """List every rule, and what it does in this project when a call matches it."""
    config = ConfigSource(current_project()).load()
    rows, lines = _rows(config), []
    for category, group in groupby(rows, key=lambda row: row.category):
        lines.append(one_line(category))
        for row in group:
            aliases = f"  (also {', '.join(row.rule.aliases)})" if row.rule.aliases else ""
            lines.append(f"  {row.state:<11}{one_line(row.rule.id)}{aliases}")
    lines += ("", "To see what a rule matches, and why: interlinked rules show ID", *config.problems)
    show(as_json, {"rules": [row.fields() for row in rows], "problems": list(config.problems)}, lines)


@rules.command("show", epilog="Example: interlinked rules show builtin-git-force-push")
@click.argument("rule_id", metavar="ID")
@json_option
def show_rule(rule_id: str, as_json: bool) -> None:
    """Show a rule's reason, its safer alternative and its examples."""
    row = _find(rule_id, ConfigSource(current_project()).load())
    rule = row.rule
    examples = {"matches": list(map(_as_text, rule.matches)), "ignores": list(map(_as_text, rule.ignores))}
    lines = [f"{rule.id}: {row.state}, {rule.severity}", rule.reason, rule.instead]
    for heading, texts in zip(("It matches:", "It ignores:"), examples.values(), strict=True):
        lines += [heading, *(f"  {one_line(text)}" for text in texts)] if texts else []
    show(as_json, row.fields() | examples, filter(None, lines))


@rules.command(epilog="Example: interlinked rules disable builtin-rm-node-modules")
@click.argument("rule_id", metavar="ID")
@json_option
def disable(rule_id: str, as_json: bool) -> None:
    """Switch a rule off for yourself in this project. This is saved in .interlinked/guard-rules.local.json."""
    _switch(rule_id, as_json, disabled=True)


@rules.command(epilog="Example: interlinked rules enable builtin-rm-node-modules")
@click.argument("rule_id", metavar="ID")
@json_option
def enable(rule_id: str, as_json: bool) -> None:
    """Switch a rule back on."""
    _switch(rule_id, as_json, disabled=False)


@rules.command(epilog="Example: interlinked rules schema > .interlinked/schema.json")
def schema() -> None:
    """Print the JSON Schema of the rules files."""
    click.echo(json_schema())


def _switch(rule_id: str, as_json: bool, *, disabled: bool) -> None:
    project = current_project()
    rule = _find(rule_id, ConfigSource(project).load()).rule
    with personal_file(project, "switch rules off") as path:
        set_disabled(path, rule.ids, disabled=disabled)
    config = ConfigSource(project).load()
    row = _find(rule.id, config)
    if not disabled and row.off_because:
        cause = f"{user_config_file()} lists it" if action_of(rule, config) is None else f"it is {row.off_because}"
        if row.off_because == "opt-in":
            cause = "it needs ask_before_shipping, or an entry in rule_actions"
        raise click.ClickException(f"{one_line(rule.id)} is still off, because {cause}")
    show(as_json, row.fields(), [f"{rule.id} is {'off' if disabled else 'on'} for you in this project."])


def _rows(config: Config) -> list[_Row]:
    rows = [_row(rule, category, config) for category, members in CATEGORIES.items() for rule in members]
    known = {row.rule.id for row in rows}
    reminders = {rule.id: rule for rule in file_rules(config.settings) if rule.id not in known}
    rows += (_row(rule, "file-reminders", config) for rule in reminders.values())
    custom = sorted(config.settings.rules, key=lambda each: each.category)
    return rows + [_row(as_rule(each), each.category, config, each) for each in custom]


def _row(rule: Rule, category: str, config: Config, custom: CustomRule | None = None) -> _Row:
    action = action_of(rule, config)
    off_because = "disabled" if action is None or (custom and not custom.enabled) else ""
    if rule.ships and action is None and not set(rule.ids) & set(config.settings.disabled_rules):
        off_because = "opt-in"
    elif custom and time.time() >= config.rule_ends.get(custom.id, float("inf")):
        off_because = "expired"
    elif custom and custom.active_when and custom.active_when.unsupported:
        off_because = "dormant"
    is_rewrite = custom is not None and custom.action.value not in list(Action)
    return _Row(rule, category, "rewrite" if is_rewrite else (action or rule.action).value, off_because)


def _find(rule_id: str, config: Config) -> _Row:
    by_id = {name: row for row in _rows(config) for name in row.rule.ids}
    folded = {name.lower(): row for name, row in by_id.items()}
    wanted = rule_id.strip().lower()
    if row := by_id.get(rule_id) or folded.get(wanted) or folded.get(f"builtin-{wanted}"):
        return row
    close = difflib.get_close_matches(wanted[:200], by_id, 1)
    hint = f"did you mean {one_line(close[0])}?" if close else "see: interlinked rules"
    raise click.ClickException(f"no rule has the id {rule_id!a}; {hint}")


def _as_text(example: str | Use) -> str:
    return example if isinstance(example, str) else f"{example.tool} {json.dumps(example.arguments)}"
