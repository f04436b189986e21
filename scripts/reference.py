"""Generate the reference page and the JSON Schema from the declarations in the code. `make docs` runs this."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from interlinked_harness.agents.provider import Can, Layout, Provider
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.checks import index
from interlinked_harness.checks.advice.advising import TIPS
from interlinked_harness.checks.advice.catalog import STRUCTURAL
from interlinked_harness.checks.catalog import BUILT_IN
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.extra_advice import EXTRA_ADVICE
from interlinked_harness.checks.inline.catalog import BY_MODULE, PATTERNS
from interlinked_harness.checks.inline.pattern import Pattern, Scope, When
from interlinked_harness.core.config.json_schema import json_schema
from interlinked_harness.core.syntax.profiles import PROFILES
from interlinked_harness.guard import rule_index
from interlinked_harness.guard.rule import Rule
from interlinked_harness.guard.rules import catalog
from interlinked_harness.guard.rules.catalog import CATEGORIES
from interlinked_harness.pipeline.stages import POOLS

PAGE = Path(__file__).parents[1] / "docs/reference.md"
SCHEMA = PAGE.with_name("guard-rules.schema.json")

# The text under each heading of the page.
_INTRODUCTIONS = {
    "# Reference": """
This page lists every built-in rule, check, worker pool and hook. `make docs` generates it from the source, so do not
edit it by hand.
""",
    "## Rules": """
[The guard](guard.md) applies these rules before each call. `warn` lets the call run with a warning, `soft_block`
refuses it once, `ask` asks you, and `block` refuses it. "Why" and "Instead" are what the agent is told.

Where a rule has several ids, the later ones are aliases. You can use any of them in your [settings](configuration.md).
""",
    "## Checks": """
These [checks](checks.md) run after an edit to one of the listed files. Most of those that run a [tool](tools.md) are on
only if the project shows a sign of using it. You can change each one under `quality_checks.<id>` in your
[settings](configuration.md).
""",
    "## Structural checks": """
These checks use the [import graph](structure.md). A check with a score makes guesses, which are
[ranked by that score](checks.md#inline-checks). A check with no score reports proven errors, or has no findings of its
own. The tier is only a label. *Stop* is the moment when the agent tries to end its turn.
""",
    "## Other advice before an edit": """
An agent can be given this [advice](structure.md#before-a-call) before it edits a file. A *failure* is an edit in the
[error history](structure.md#error-history).
""",
    "## Inline checks": """
Each [inline check](checks.md#inline-checks) looks for one kind of mistake in a file's syntax tree. The weight is the
score of a guess near the edited lines, and a guess further away scores less. A check with no weight reports proven
errors.
""",
    "## Extra advice": """
These checks and tips are off by default. Set `advice` to `"all"`, or [turn on single ones](checks.md#advice).
""",
    "## Pools": """
A pool is a group of the daemon's worker processes that do one kind of job. The table has the default number of
workers, the longest queue, each worker's memory limit, and the idle time after which a worker stops. You can change
them under `workers.<name>` in your [personal settings](configuration.md).
""",
    "## What each agent can do": """
Agents differ in what their hooks allow. [Agents](agents.md) explains what the harness does where an ability is missing.
""",
    "## Installed hooks": """
`interlinked enable` writes hooks to the project's file, or with `--scope user` to the user's file. The number after
each event is its timeout in seconds. Where the file is a JavaScript plugin, every event has 300 seconds.
""",
}


def _table(heading: str, rows: Iterable[Iterable[object]]) -> Iterator[str]:
    yield f"| {heading} |"
    yield "|" + "---|" * (heading.count("|") + 1)
    yield from ("| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |" for row in rows)
    yield ""


def _section(heading: str) -> tuple[str, ...]:
    return heading, "", _INTRODUCTIONS[heading].strip(), ""


def _code(names: Iterable[str], separator: str = " ") -> str:
    return separator.join(f"`{name}`" for name in names)


def _action(rule: Rule) -> str:
    return f"{rule.action.value}, with `ask_before_shipping`" if rule.ships else rule.action.value


def _check_row(check: Check) -> tuple[object, ...]:
    when = "Opt-in" if not check.on_by_default else f"With {check.needs}" if check.needs else "Always"
    files = _code(check.file_types) if all(check.file_types) else "Any"
    return _code([check.id]), check.description, files, when, check.severity, f"{check.timeout_ms:.0f}"


def _pattern_row(pattern: Pattern) -> tuple[object, ...]:
    profiles = [profile for profile in PROFILES if set(profile.file_types) <= set(pattern.file_types)]
    rest = set(pattern.file_types).difference(*(profile.file_types for profile in profiles))
    scope = "" if pattern.scope is Scope.ALL else f" ({pattern.scope})"
    files = " ".join((*(profile.id for profile in profiles), *(f"`{kind}`" for kind in sorted(rest)))) + scope
    when: str = pattern.when
    if not pattern.on_by_default:
        when += ", opt-in"
    return _code([pattern.id]), pattern.message, files, when, "" if pattern.is_proven else pattern.weight


def _can(ability: Can) -> str:
    return ("Yes" if ability.does else "No") + (f" ({ability.note})" if ability.note else "")


_ABILITIES: dict[str, Callable[[Provider], str]] = {
    "Tested on": lambda each: each.can.tested_on,
    "Oldest version known to work": lambda each: ", ".join(each.known_versions),
    "Can ask you to approve a call": lambda each: _can(each.can.ask),
    "When a warning reaches the model": lambda each: "At once" if each.hooks[each.gate].is_heard else "After the tool",
    "Lets the harness rewrite a call": lambda each: _can(each.can.rewrite),
    "Lets the harness mask credentials in output": lambda each: _can(each.can.mask),
    "Gets [faster shell searches](search.md)": lambda each: _can(each.can.narrow_search),
    "Can be [sent back at Stop](checks.md#at-stop)": lambda each: _can(each.can.send_back),
    "Shows you the harness's notices": lambda each: _can(each.can.tell_person),
    "Has hooks for your `!` commands": lambda each: _can(Can(any(hook.by_person for hook in each.hooks.values()))),
    "Gives each call an id": lambda each: _can(each.can.number_calls),
    "Finds project hooks from a subfolder": lambda each: _can(each.can.start_in_subfolder),
    "Loads new hooks without a restart": lambda each: _can(each.can.take_up_hooks_live),
    "Tools that still work if the install is broken": lambda each: _code(each.read_tools),
}


def _hooks_row(provider: Provider) -> tuple[object, ...]:
    setup = provider.setup
    names = provider.events(with_worktree=True)
    if setup.layout is Layout.BRIDGE:
        events = _code(names, ", ")
    else:
        events = ", ".join(f"`{name}` {provider.hooks[name].timeout_s}" for name in names)
    return provider.title, f"`{setup.project_file}`", f"`~/{setup.home.folder}/{setup.user_file}`", events


def _lines() -> Iterator[str]:
    yield from _section("# Reference")
    yield from _section("## Rules")
    for category, rules in CATEGORIES.items():
        yield from (f"### {category}", "")
        rows = ((_code(rule.ids, "<br>"), _action(rule), rule.severity, rule.reason, rule.instead) for rule in rules)
        yield from _table("Id | Action | Severity | Why | Instead", rows)
    yield from _section("## Checks")
    yield from _table(
        "Id | What it runs or finds | Files | When it is on | Severity | `timeout_ms`",
        map(_check_row, BUILT_IN.values()),
    )
    yield from _section("## Structural checks")
    yield from _table(
        "Id | Tier | When | Reports | Score",
        ((_code([each.id]), each.tier, each.when, each.description, each.score or "") for each in STRUCTURAL.values()),
    )
    yield from _section("## Other advice before an edit")
    yield from _table("Id | Reports | Score", ((_code([t.id]), t.description, t.score) for t in TIPS if not t.tier))
    yield from _section("## Inline checks")
    yield from _table("Id | Message | Files | When | Weight", map(_pattern_row, PATTERNS.values()))
    yield from _section("## Extra advice")
    reasons = dict.fromkeys(EXTRA_ADVICE.values())
    yield from _table(
        "Ids | Why they are off",
        ((_code(name for name in EXTRA_ADVICE if EXTRA_ADVICE[name] == each), each) for each in reasons),
    )
    yield from _section("## Pools")
    yield from _table(
        "Name | `size` | `queue_limit` | `max_rss_mb` | `idle_timeout_ms`",
        ((pool.name, pool.size, pool.queue_limit, pool.max_rss_mb, pool.idle_timeout_ms) for pool in POOLS),
    )
    yield from _section("## What each agent can do")
    agents = PROVIDERS.values()
    yield from _table(
        " | ".join(("", *(each.title for each in agents))),
        ((heading, *map(cell, agents)) for heading, cell in _ABILITIES.items()),
    )
    yield from _section("## Installed hooks")
    yield from _table("Agent | In the project | For the user | Events", map(_hooks_row, agents))


def render() -> str:
    return "\n".join(_lines())


def check_index() -> str:
    """The text of `checks/index.json`, with a line for each check and each pattern that can refuse a write."""

    def lines(entries: Iterable[msgspec.Struct]) -> str:
        return ",\n".join(f"    {msgspec.json.encode(entry).decode()}" for entry in entries)

    checks = lines(check.coverage for check in BUILT_IN.values())
    patterns = lines(
        index.RefusingPattern(pattern.id, module, pattern.file_types, pattern.clues)
        for module, declared in BY_MODULE.items()
        for pattern in declared
        if pattern.when is When.BEFORE
    )
    return f'{{\n  "checks": [\n{checks}\n  ],\n  "refusing_patterns": [\n{patterns}\n  ]\n}}\n'


if __name__ == "__main__":
    PAGE.write_text(render())
    SCHEMA.write_text(json_schema() + "\n")
    rule_index.FILE.write_text(catalog.index())
    index.FILE.write_text(check_index())
