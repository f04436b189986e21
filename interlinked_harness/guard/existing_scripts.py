"""Judges what the project's own scripts would do when a call runs them.

The agent did not write these scripts, and most are run every day. So only commands that would certainly run are judged,
and a match asks the person and never blocks.
"""

import contextlib
import json
import os

from msgspec.structs import replace

from interlinked_harness.core.answers import Action
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.effects import UNKNOWN, Delete, Effects
from interlinked_harness.core.events import RunShell
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Outsized, Pace, Place
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.syntax.profiles import is_test
from interlinked_harness.effects.planned_writes import only_reads
from interlinked_harness.guard import file_kinds as kinds
from interlinked_harness.guard.evaluate import Hit, evaluate
from interlinked_harness.guard.touches import paths_of
from interlinked_harness.shell.nodes import TooComplex

_LARGEST_SCRIPT = 128 << 10
_MOST_STEPS = 100_000
_MOST_LOOKED_AT = 200
_PROGRAM_ENDINGS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".php", ".pl")
_MAY_DESTROY = lazy_regex(
    r"(?i)rmtree|rimraf|\brm|unlink|remove\(|drop|truncate|delete|destroy|flush|force|subprocess|system|exec|spawn"
    r"|\.del\(|\.clear\(|synchronize|downgrade|rollback|reset|Rake::|Artisan::|call_command"
)
_DATA = lazy_regex(r"(?i)(?:^|[._-])(?:data|db|uploads?|media|storage|backups?|volumes?|pgdata|checkpoints)(?:$|[._-])")
# These rules are about an agent's habits. They do not apply to a project's scripts, whose authors chose to do this.
_ABOUT_HABITS = lazy_regex(
    r"builtin-(?:rm-(?:node-modules|lockfile|unknown-target)|repo-confinement|p?kill|pgrep|nohup|file-truncate"
    r"|sensitive-read|secret-in-write|git-(?:add|no-verify|worktree|commit-amend|rebase|discard-file)|sudo-rm|chmod-777"
    r"|chown|lockfile|npmrc|build-script|docker-(?:rm-force|prune|system-prune)|taint|cohort|database-reset-script"
    r"|merge-conflict|infinite|unbounded|xargs|parallel|ulimit|public-tunnel|harness-files|shell-profile|dd-if-zero)"
    r"|protected-file|reserved-by"
)
# A script makes the database or volume that its tests use, and so may remove it.
_ABOUT_STORES = ("builtin-drop-database", "builtin-compose-down-v", "builtin-docker-volume-rm")
_FOR_TESTS = lazy_regex(r"(?i)(?<![a-z])(?:tests?|testing|e2e)(?:db)?(?![a-z])")
_TEST_FOLDER = lazy_regex(r"(?:^|/)(?:tests?|e2e|spec)/")


class _InScripts(Situation):
    """A copy of the call's situation that also follows the call into the project's existing scripts."""

    def __init__(self, outer: Situation) -> None:
        # A script that is too long to follow is passed over, as one that cannot be read is.
        pace = Pace(Place.THREAD, _MOST_STEPS) if outer.pace.is_killable else outer.pace
        super().__init__(outer.event, outer.project, outer.config, outer.store, pace, outer.agent_files, outer.now)
        self.texts: list[str] = []

    def own_file(self, path: str) -> str | None:
        from interlinked_harness.shell.certain import without_branches

        real = self.real(path)
        if not _is_worth_reading(real, self):
            return None
        text = current_text(real, self.pace).replace("\r\n", "\n")
        if real.endswith(_PROGRAM_ENDINGS) and not _MAY_DESTROY.search(text):
            return None
        self.pace.spend(len(text) // 32)
        self.texts.append(text)
        return without_branches(real, text)


def hit_in_scripts(situation: Situation) -> Hit | None:
    """Return a hit that asks the person if a script that the call runs would match a rule.

    Call this only when no rule has stopped the call itself.
    """
    call, effects = situation.event.call, situation.effects
    if not (call and isinstance(call.intent, RunShell)) or all(map(only_reads, effects.commands)):
        return None
    if not any(_is_worth_reading(situation.real(each), situation) for each in effects.unread):
        return None
    inner = _InScripts(situation)
    try:
        hits = _hits(inner, call.intent.command)
    except Outsized:
        if situation.pace.is_killable:
            return None
        raise
    except (TooComplex, CannotRead):
        return None
    if not hits or inner.doubt:
        return None
    stopped = (each for each in inner.effects.commands if any(each.text in hit.matched for hit in hits))
    situation.effects.scripts = [
        *inner.texts,
        *(hit.rule.id for hit in hits),
        *(json.dumps((each.program, each.args, each.cwd, dict(each.env), each.remote)) for each in stopped),
    ]
    worst = max(hits, key=lambda hit: hit.action.strictness)
    rule = replace(
        worst.rule, reason=f"This call runs a project script that contains a risky command. {worst.rule.reason}"
    )
    return Hit(replace(rule, instead="Read the script, and tell the person what it does."), Action.ASK, worst.matched)


def _hits(situation: _InScripts, command: str) -> list[Hit]:
    from interlinked_harness.shell.certain import CertainInterpreter

    effects = CertainInterpreter(situation.pace, situation.own_file).effects_of(command, situation.event.cwd)
    situation.effects = Effects(
        commands=effects.commands,
        writes=[each for each in effects.writes if UNKNOWN not in each.path],
        remote_writes=effects.remote_writes,
        deletes=[each for each in effects.deletes if _would_lose_something(each, situation)],
        constructs=effects.constructs,
    )
    hits = evaluate(situation, leaves_out=lambda rule: rule.action is Action.WARN or bool(_ABOUT_HABITS.match(rule.id)))
    stops = (each for each in hits.all if each.action in (Action.ASK, Action.BLOCK))
    return [each for each in stops if not (each.rule.id in _ABOUT_STORES and _FOR_TESTS.search(each.matched))]


def _is_worth_reading(path: str, situation: Situation) -> bool:
    if situation.tree_of(path) is None or "/node_modules/" in path or "/.venv/" in path:
        return False
    name = situation.name_of(path)
    # A shell script such as `scripts/test.sh` does not count as a test, since it often uses the development database.
    is_a_test = is_test(name) if path.endswith((*_PROGRAM_ENDINGS, ".sql")) else _TEST_FOLDER.search(name)
    with contextlib.suppress(CannotRead):
        return not is_a_test and 0 < (regular_size(path) or 0) <= _LARGEST_SCRIPT
    return False


def _would_lose_something(delete: Delete, situation: Situation) -> bool:
    """Tell whether a script's delete would lose anything.

    A script may delete what git has a copy of, and what git ignores unless that looks like data.
    """
    if UNKNOWN in delete.path or delete.remote:
        return UNKNOWN not in delete.path and not delete.pattern and bool(_DATA.search(os.path.basename(delete.path)))
    paths = [each for each in paths_of(delete.path, delete.pattern, situation) if os.path.lexists(each)]
    for path in map(situation.real, paths[:_MOST_LOOKED_AT]):
        tree, name = situation.tree_of(path), os.path.basename(path)
        if tree is None or path == tree or name == ".git":
            return True
        if kinds.CACHES.match(name) or name == "node_modules":
            continue
        status = situation.git(tree, "status", "--porcelain", "--ignored", "--", f":(literal){path}") or b""
        is_data = _DATA.search(name) or kinds.STATE_FILES.match(name)
        if any(is_data or not line.startswith(b"!!") for line in status.splitlines()):
            return True
    return False
