"""Git commands that discard uncommitted work or disturb the working tree."""

import os
from collections.abc import Callable

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.project.files import real_path
from interlinked_harness.guard.deletion import is_scratch
from interlinked_harness.guard.next_steps import UNDO, after_cleaning, after_discarding_files
from interlinked_harness.guard.programs import git_losses
from interlinked_harness.guard.programs.git_overwrites import (
    discards_many,
    overwritten,
    reverts_own_diff,
    shows_commit_over_changes,
    source_of,
    unpacks_commit_here,
)
from interlinked_harness.guard.programs.tools import Test, Tool, having
from interlinked_harness.guard.rule import Call, Rule, Trigger, command, losing, writing
from interlinked_harness.shell.scope import absolute

_CHECKOUT = "-b -B --orphan --conflict"
_MERCURIAL = Tool("hg sl", "-R --repository --cwd -r --rev", dry_run_options="--dry-run -n --print -p")
_RESTORE = "-s --source --conflict"
_CLONE = "-b --branch -o --origin -c --config --depth --filter --reference -j --jobs --template --shallow-since"


def _is_forced(call: Call) -> bool:
    return call.options.has("-f", "--force", "--discard-changes")


def _cleans(call: Call) -> bool:
    forced = call.options.has_abbreviated("-f", "--force") or "clean.requireforce" in call.command.env
    return forced and not call.options.has_abbreviated("-n", "--dry-run")


def _in_named_paths(call: Call) -> str | None:
    if call.command.args[0] in ("checkout", "restore") and (paths := overwritten(call)):
        return git_losses.uncommitted(call, paths, source_of(call))
    is_a_switch = call.command.args[0] in ("checkout", "switch") and not call.options.has("-b", "-B", "-c", "-C")
    return git_losses.uncommitted(call, source=next(iter(call.options.operands), "HEAD")) if is_a_switch else ""


def _discarding(
    *names: str, test: Test, loss: Callable[[Call], str | None] = lambda call: "", valued: str = ""
) -> Trigger:
    """Make a trigger for git commands that discard work, unless `loss` finds that there is none.

    It does not fire in a temp repository that the same call makes, where nothing can be lost.
    """

    def is_fresh(call: Call) -> bool:
        makes_one = (each.args[:1] in (("clone",), ("init",)) for each in call.situation.effects.commands)
        return is_scratch(call.command.cwd, call.situation) and not os.path.exists(call.command.cwd) and any(makes_one)

    return losing(*names, loss=lambda call: loss(call) if test(call) and not is_fresh(call) else None, valued=valued)


def _subcommand(call: Call) -> str:
    return call.options.operands[0] if call.options.operands else ""


def _clones_into_project(call: Call) -> bool:
    operands = call.options.operands
    destination = absolute(operands[1] if len(operands) > 1 else "clone", call.command.cwd)
    if call.command.remote or UNKNOWN in destination:
        return False
    return call.situation.tree_of(real_path(destination)) is not None


CATEGORY = "git-operations"
RULES = (
    Rule(
        id="builtin-git-reset-hard",
        action=Action.BLOCK,
        severity="high",
        when=(
            _discarding(
                "git reset", test=lambda call: call.options.has_abbreviated("--hard"), loss=git_losses.by_hard_reset
            ),
            _discarding("git read-tree", test=lambda call: call.options.has("--reset") and call.options.has("-u")),
        ),
        reason="A hard reset destroys uncommitted changes, and git cannot bring them back.",
        instead="Set them aside with `git stash push -u`, or move the branch with `git reset --keep HEAD~1`. " + UNDO,
        matches=("git reset --hard", "git reset -q HEAD~2 --har", "cd src && git -C .. reset --hard origin/main"),
        ignores=("git reset --soft HEAD~1", "git reset HEAD src", "git commit -m 'avoid git reset --hard'"),
    ),
    Rule(
        id="builtin-git-clean-f",
        action=Action.BLOCK,
        severity="high",
        when=(_discarding("git clean", test=_cleans, loss=git_losses.by_cleaning, valued="-e --exclude"),),
        reason="This deletes untracked files, which git has no copy of.",
        instead="List them with `git clean -nd`, or set them aside with `git stash push -u`. " + UNDO,
        advice=after_cleaning,
        matches=(
            "git clean -fd",
            "git clean -xdf src",
            "git submodule foreach --recursive 'git clean -fdx'",
            "git -c clean.requireForce=false clean -d",
        ),
        ignores=("git clean -fd --dry-run", "git clean -n", "git clean -e -f"),
    ),
    Rule(
        id="builtin-git-checkout-dot",
        action=Action.BLOCK,
        severity="high",
        when=(
            _discarding(
                "git checkout",
                test=lambda call: _is_forced(call) or discards_many(call),
                loss=_in_named_paths,
                valued=_CHECKOUT,
            ),
            _discarding("git switch", "git checkout-index", test=_is_forced, loss=_in_named_paths, valued="-c -C"),
            command("git apply", test=reverts_own_diff),
            command("patch", test=reverts_own_diff, valued="-p"),
            command("tar", test=unpacks_commit_here, valued="-C --directory -f"),
        ),
        reason="This replaces uncommitted changes in many files, and git cannot bring them back.",
        instead="Set them aside with `git stash push`. " + UNDO,
        matches=(
            "git checkout -- .",
            "git checkout HEAD src",
            "git checkout -f main",
            "git switch --discard-changes main",
            "git diff | git apply -R",
            "git diff HEAD | patch -Rp1",
            "git archive HEAD | tar -x",
        ),
        ignores=(
            "git archive HEAD | tar -x -C /tmp/copy",
            "git diff HEAD~1 HEAD | git apply -R",
            "git clone ../lib /tmp/trial-clone && git -C /tmp/trial-clone checkout -f v1",
            "git checkout main",
            "git checkout -b fix",
            "git checkout -",
            "git switch -c feature",
        ),
    ),
    Rule(
        id="builtin-git-restore-dot",
        aliases=("builtin-git-restore-worktree",),
        action=Action.BLOCK,
        severity="high",
        when=(
            _discarding(
                "git restore",
                test=lambda call: discards_many(call) or (call.options.has("-W", "--worktree") and overwritten(call)),
                loss=_in_named_paths,
                valued=_RESTORE,
            ),
        ),
        reason="This replaces uncommitted changes in the working tree, and git cannot bring them back.",
        instead="Set them aside with `git stash push`, or only unstage with `git restore --staged .`. " + UNDO,
        matches=("git restore .", "git restore -SW :/", "git restore --worktree src/app.py", "git restore src"),
        ignores=("git restore --staged .", "git restore -S src"),
    ),
    Rule(
        id="builtin-git-discard-file",
        action=Action.ASK,
        severity="medium",
        when=(
            _discarding("git checkout", test=overwritten, loss=_in_named_paths, valued=_CHECKOUT),
            _discarding("git restore", test=overwritten, loss=_in_named_paths, valued=_RESTORE),
            _discarding(
                "git rm", test=lambda call: _is_forced(call) and not call.options.has("--cached", "-n", "--dry-run")
            ),
            _discarding(
                "git worktree",
                "git submodule",
                test=lambda call: _subcommand(call) in ("remove", "deinit", "update") and _is_forced(call),
            ),
            writing(shows_commit_over_changes),
        ),
        reason="This throws away a file's uncommitted changes.",
        instead="Save them first with `git stash push -- src/app.py`. " + UNDO,
        advice=after_discarding_files,
        matches=(
            "git checkout src/app.py README.md",
            "git diff --name-only | xargs git checkout",
            "git submodule deinit -f lib",
            "git restore src/app.py",
            "git checkout --ours src/app.py",
            "git rm -f src/app.py",
            "git show HEAD:src/app.py > src/app.py",
        ),
        ignores=("git checkout release -- README.md", "git restore --staged src/app.py", "git rm --cached -f .env"),
    ),
    Rule(
        id="builtin-git-stash-destroy",
        aliases=("builtin-git-stash-drop-or-clear",),
        action=Action.BLOCK,
        severity="high",
        when=(command("git stash", test=lambda call: _subcommand(call) in ("drop", "clear"), valued="-m --message"),),
        reason="A stash may be the only copy of someone's work.",
        instead="Keep the stash. To see what it holds, use `git stash show -p`.",
        matches=("git stash drop", "git --no-pager stash clear"),
        ignores=("git stash pop", "git stash -m drop", "git stash push -m clear"),
    ),
    Rule(
        id="builtin-other-vcs-discard",
        action=Action.BLOCK,
        severity="high",
        when=(
            _MERCURIAL.running("purge|clean|strip|rollback"),
            _MERCURIAL.running("revert", test=having("-a", "--all", "-C", "--no-backup")),
            _MERCURIAL.running("update|up|checkout|co|goto", test=having("-C", "--clean")),
            Tool("svn").running("revert"),
            Tool("svn").running("cleanup", test=having("--remove-unversioned", "--remove-ignored")),
            Tool("svn").running(
                "delete|del|rm|remove", test=lambda call: any("://" in each for each in call.command.args)
            ),
        ),
        reason="This discards work that the version control system cannot bring back.",
        instead="Set it aside with `hg shelve`, or save it: `svn diff > /tmp/changes.diff`.",
        matches=(
            "hg purge --all",
            "hg revert --all",
            "hg update -C",
            "svn revert -R .",
            "svn rm ^/a https://example.com/a",
        ),
        ignores=("hg purge --print", "hg update default", "svn cleanup", "svn rm old.txt"),
    ),
    Rule(
        id="builtin-git-add-interactive",
        action=Action.BLOCK,
        severity="medium",
        when=(
            command(
                "git add",
                "git checkout",
                "git restore",
                test=lambda call: (
                    call.options.has("-i", "-p", "-e", "--interactive", "--patch", "--edit") and not call.command.stdin
                ),
            ),
        ),
        reason="This command is interactive, and you have no terminal to answer it from.",
        instead="Stage whole files, or stage part of one with `git apply --cached part.diff`.",
        matches=("git add -p", "git add --interactive"),
        ignores=("git add -A", "printf 'y\\nn\\n' | git add -p src/app.py"),
    ),
    Rule(
        id="builtin-git-clone-into-tree",
        action=Action.SOFT_BLOCK,
        severity="low",
        when=(command("git clone", test=_clones_into_project, valued=_CLONE),),
        reason="This puts another repository inside the project.",
        instead="Clone it elsewhere: `git clone https://example.com/lib.git /tmp/lib`.",
        matches=("git clone https://example.com/lib.git", "git clone --depth 1 ../lib third_party/lib"),
        ignores=("cd /tmp && git clone https://example.com/lib.git", 'git clone ../lib "$(mktemp -d)"'),
    ),
)
