"""Ways around the project's git hooks."""

import os

from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.policy import Operation
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Call, Rule, command, touching
from interlinked_harness.guard.touches import Touch
from interlinked_harness.shell.scope import absolute

_COMMIT = "-m --message -F --file -C -c --author --date --fixup --squash"
_HOOK = lazy_regex(r"/\.(?:git/hooks|husky|githooks)(?:/(?:_/)?[a-z*-]+)?/?$")
_SWITCHES = {
    "HUSKY": "0",
    "LEFTHOOK": "0",
    "HUSKY_SKIP_HOOKS": "1",
    "OVERCOMMIT_DISABLE": "1",
    "SKIP_SIMPLE_GIT_HOOKS": "1",
}
_SKIP_LISTS = ("SKIP", "LEFTHOOK_EXCLUDE", "core.hookspath")
_NAMED_FOR_NO_HOOKS = lazy_regex(r"(?<![a-z])no(?!de)")  # as in `.no-hooks`, but not `node_modules` or `monorepo`
_DOES_NOTHING = lazy_regex(r"(?:\s|#.*|exit 0|true|:)*+")
_TAKES_AWAY_RUNNING = lazy_regex(r"[ugoa]*(?:-[rw]*x[rw]*|=[rw]*)|0?[0246][0-7]{2}|0+")


def _skips_hooks(call: Call) -> bool:
    env = call.command.env
    is_off = any(env.get(name) == value for name, value in _SWITCHES.items()) or env.get("LEFTHOOK") == "false"
    is_short = call.command.args[0] == "commit" and call.options.has("-n")
    return is_off or is_short or any(name in env for name in _SKIP_LISTS) or call.options.has("--no-verify")


def _points_away_from_hooks(call: Call) -> bool:
    """Tell whether `git config` unsets core.hooksPath, or points it at a folder that has no hooks."""
    words = [each for each in call.options.operands if each != "set"]
    if "core.hookspath" not in map(str.lower, words):
        return False
    if call.options.has("--unset", "--unset-all") or words[0] == "unset":
        return call.situation.git_beside(call.command, "config", "core.hooksPath") is not None
    if len(words) != 2 or words[0] == "get":
        return False
    folder = os.path.normpath(absolute(words[1], call.command.cwd))
    is_being_made = any(each.path.startswith(folder) for each in call.situation.effects.writes)
    has_hooks = os.path.isdir(folder) and any(not name.endswith(".sample") for name in os.listdir(folder))
    is_elsewhere = not words[1] or call.situation.tree_of(folder) is None
    return (
        is_elsewhere
        or not (has_hooks or is_being_made or "hook" in words[1] or "husky" in words[1])
        or _NAMED_FOR_NO_HOOKS.search(words[1]) is not None
    )


def _stops_a_hook_from_running(call: Call) -> bool:
    args = call.command.args
    is_on_a_hook = any(_HOOK.search(absolute(each, call.command.cwd)) for each in args)
    return is_on_a_hook and any(_TAKES_AWAY_RUNNING.fullmatch(each) for each in args)


def _removes_a_hook(touch: Touch, situation: Situation) -> str | None:
    if not _HOOK.search(touch.path) or not os.path.exists(touch.path):
        return None
    write = touch.write
    is_emptied = write is not None and write.is_whole and _DOES_NOTHING.fullmatch(write.text[:1000])
    return touch.description if Operation.DELETE in touch.operations or is_emptied else None


CATEGORY = "git-operations"
RULES = (
    Rule(
        id="builtin-git-no-verify",
        action=Action.ASK,
        severity="medium",
        when=(
            command("git commit", "git push", "git merge", "git rebase", "git am", test=_skips_hooks, valued=_COMMIT),
            command("git config", test=_points_away_from_hooks, valued="-f --file"),
            command("pre-commit uninstall", "lefthook uninstall", "husky uninstall", "prek uninstall"),
            command("chmod", test=_stops_a_hook_from_running),
            touching(_removes_a_hook),
        ),
        reason="This skips or switches off the project's git hooks, which are there to stop mistakes.",
        instead="Fix what the hooks report. To run them without committing, use `git hook run pre-commit`.",
        matches=(
            "git commit -nm Fix",
            "git push --no-verify",
            "HUSKY=0 git commit -m Fix",
            "SKIP=mypy git commit -m Fix",
            "git -c core.hooksPath=/dev/null commit -m Fix",
            "git config core.hooksPath /dev/null",
            "git config core.hooksPath .git/no-hooks",
            "git config core.hooksPath .nohooks",
            "chmod a-x .git/hooks/pre-push",
            "pre-commit uninstall",
        ),
        ignores=(
            "git commit -m --no-verify",
            "git push -n",
            "git merge --no-verify-signatures release",
            "git config core.hooksPath",
            "git config core.hooksPath .githooks",
            "git config core.hooksPath node_modules/shared/hooks",
            "git config core.hooksPath tools/monorepo/hooks",
            "chmod +x .git/hooks/pre-push",
            "HUSKY=0 npm ci",
        ),
    ),
)
