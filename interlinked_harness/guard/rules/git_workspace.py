"""Git commands that discard uncommitted work or disturb the working tree."""

import os
from collections.abc import Iterable

from interlinked_harness.guard.rule import Call, Rule, command, whole_call
from interlinked_harness.model.decisions import Action
from interlinked_harness.model.effects import UNKNOWN, Command, Word
from interlinked_harness.shell.scope import absolute

_FILE_LISTINGS = (("diff",), ("status",), ("ls-files",))
_CHECKOUT = "-b -B --orphan --conflict"
_RESTORE = "-s --source --conflict"
_CLONE = "-b --branch -o --origin -c --config --depth --filter --reference -j --jobs --template --shallow-since"


def _checkout_paths(call: Call) -> list[Word]:
    options = call.options
    if options.after_dashes is not None:
        return options.after_dashes
    if options.has("-b", "-B", "--orphan", "--detach"):
        return []
    if not options.operands:
        return []
    # The first operand is a revision if git knows one by that name, and otherwise a path.
    first = options.operands[0]
    lists_files = any(each.program == "git" and each.args[:1] in _FILE_LISTINGS for each in _sources(call, first))
    could_be_path = first.pattern or first.startswith(":") or os.path.lexists(absolute(first, call.command.cwd))
    is_path = lists_files or (
        could_be_path and not call.situation.git_beside(call.command, "rev-parse", "--verify", "-q", first)
    )
    return options.operands[0 if is_path else 1 :]


def _sources(call: Call, word: Word) -> Iterable[Command]:
    return call.command.upstream() if word.sources else ()


def _overwritten(call: Call) -> list[Word]:
    """The paths whose uncommitted changes a checkout or a restore would replace."""
    options = call.options
    if call.command.args[0] == "checkout":
        paths = _checkout_paths(call)
        has_source = len(paths) < len(options.operands)
    else:
        only_unstages = options.has_abbreviated("-S", "--staged") and not options.has_abbreviated("-W", "--worktree")
        paths = [] if only_unstages else options.operands
        has_source = options.has("-s", "--source")
    if not paths:
        return []
    if options.has("--ours", "--theirs", "-2", "-3"):
        return [] if _resolves_conflict(call, paths) else paths
    return [] if has_source and _loses_nothing(call, paths) else paths


def _resolves_conflict(call: Call, paths: list[Word]) -> bool:
    """Whether every path is in conflict, or has no unstaged change to lose."""
    status = _status(call, paths)
    return status is not None and all(b"U" in line[:2] or line[:2] == b"AA" or line[1:2] in b" ?" for line in status)


def _loses_nothing(call: Call, paths: list[Word]) -> bool:
    return not any(_is_sweeping(call, path) for path in paths) and _status(call, paths) == []


def _status(call: Call, paths: list[Word]) -> list[bytes] | None:
    known = [path for path in paths if UNKNOWN not in path]
    output = call.situation.git_beside(call.command, "status", "--porcelain", "--", *known)
    return None if output is None else output.splitlines()


def _is_sweeping(call: Call, path: Word) -> bool:
    return (
        "*" in path
        or path.startswith(":")
        or path.endswith(("/", "."))
        or os.path.isdir(absolute(path, call.command.cwd))
    )


def _discards_many(call: Call) -> bool:
    return any(_is_sweeping(call, path) for path in _overwritten(call))


def _is_forced(call: Call) -> bool:
    return call.options.has("-f", "--force", "--discard-changes")


def _cleans(call: Call) -> bool:
    forced = call.options.has_abbreviated("-f", "--force") or "clean.requireforce" in call.command.env
    return forced and not call.options.has_abbreviated("-n", "--dry-run")


def _subcommand(call: Call) -> str:
    return call.options.operands[0] if call.options.operands else ""


def _clones_into_project(call: Call) -> bool:
    operands = call.options.operands
    destination = absolute(operands[1] if len(operands) > 1 else "clone", call.command.cwd)
    if call.command.remote or UNKNOWN in destination:
        return False
    return call.situation.tree_of(os.path.realpath(destination)) is not None


WORKTREE = Rule(
    id="builtin-git-worktree-add",
    action=Action.BLOCK,
    severity="high",
    when=(
        command(
            "git worktree", test=lambda call: _subcommand(call) == "add" and not call.situation.config.allow_worktrees
        ),
        whole_call(
            lambda effects, s: "a new worktree" if effects.creates_worktree and not s.config.allow_worktrees else None
        ),
    ),
    reason="New worktrees pile up and split the work. A person can allow them: interlinked enable --allow-worktrees",
    instead="Work on a branch here: `git switch -c topic`.",
    matches=("git worktree add ../hotfix", "git -C . worktree add --detach /tmp/review main"),
    ignores=("git worktree list", "git worktree prune", "git worktree remove ../hotfix"),
)

CATEGORY = "git-operations"
RULES = (
    Rule(
        id="builtin-git-reset-hard",
        action=Action.BLOCK,
        severity="high",
        when=(
            command("git reset", test=lambda call: call.options.has_abbreviated("--hard")),
            command("git read-tree", test=lambda call: call.options.has("--reset") and call.options.has("-u")),
        ),
        reason="A hard reset destroys uncommitted changes, and git cannot bring them back.",
        instead="Set them aside with `git stash push -u`, or move the branch with `git reset --keep HEAD~1`.",
        matches=("git reset --hard", "git reset -q HEAD~2 --har", "cd src && git -C .. reset --hard origin/main"),
        ignores=("git reset --soft HEAD~1", "git reset HEAD src", "git commit -m 'avoid git reset --hard'"),
    ),
    Rule(
        id="builtin-git-clean-f",
        action=Action.BLOCK,
        severity="high",
        when=(command("git clean", test=_cleans, valued="-e --exclude"),),
        reason="This deletes untracked files, which git has no copy of.",
        instead="List them with `git clean -nd`, or set them aside with `git stash push -u`.",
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
            command("git checkout", test=lambda call: _is_forced(call) or _discards_many(call), valued=_CHECKOUT),
            command("git switch", "git checkout-index", test=_is_forced, valued="-c -C"),
        ),
        reason="This replaces uncommitted changes in many files, and git cannot bring them back.",
        instead="Set them aside with `git stash push`.",
        matches=(
            "git checkout -- .",
            "git checkout HEAD src",
            "git checkout -f main",
            "git switch --discard-changes main",
        ),
        ignores=("git checkout main", "git checkout -b fix", "git checkout -", "git switch -c feature"),
    ),
    Rule(
        id="builtin-git-restore-dot",
        aliases=("builtin-git-restore-worktree",),
        action=Action.BLOCK,
        severity="high",
        when=(
            command(
                "git restore",
                test=lambda call: _discards_many(call) or (call.options.has("-W", "--worktree") and _overwritten(call)),
                valued=_RESTORE,
            ),
        ),
        reason="This replaces uncommitted changes in the working tree, and git cannot bring them back.",
        instead="Set them aside with `git stash push`, or only unstage with `git restore --staged .`.",
        matches=("git restore .", "git restore -SW :/", "git restore --worktree src/app.py", "git restore src"),
        ignores=("git restore --staged .", "git restore -S src"),
    ),
    Rule(
        id="builtin-git-discard-file",
        action=Action.ASK,
        severity="medium",
        when=(
            command("git checkout", test=_overwritten, valued=_CHECKOUT),
            command("git restore", test=_overwritten, valued=_RESTORE),
            command(
                "git rm", test=lambda call: _is_forced(call) and not call.options.has("--cached", "-n", "--dry-run")
            ),
            command(
                "git worktree",
                "git submodule",
                test=lambda call: _subcommand(call) in ("remove", "deinit") and _is_forced(call),
            ),
        ),
        reason="This throws away a file's uncommitted changes.",
        instead="Keep a way back with `git stash push -- src/app.py`.",
        matches=(
            "git checkout src/app.py README.md",
            "git diff --name-only | xargs git checkout",
            "git submodule deinit -f lib",
            "git restore src/app.py",
            "git checkout --ours src/app.py",
            "git rm -f src/app.py",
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
        instead="Leave it there, or look at it with `git stash show -p`.",
        matches=("git stash drop", "git --no-pager stash clear"),
        ignores=("git stash pop", "git stash -m drop", "git stash push -m clear"),
    ),
    WORKTREE,
    Rule(
        id="builtin-git-add-interactive",
        action=Action.BLOCK,
        severity="medium",
        when=(
            command(
                "git add",
                test=lambda call: (
                    call.options.has("-i", "-p", "-e", "--interactive", "--patch", "--edit") and not call.command.stdin
                ),
            ),
        ),
        reason="This waits for a terminal that you do not have.",
        instead="Stage whole files, or a part with `git apply --cached part.diff`.",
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
