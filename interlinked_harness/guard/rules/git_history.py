"""Git commands that rewrite or drop commits, here or on a remote."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.programs import git_losses
from interlinked_harness.guard.rule import Call, Rule, command, losing

_PUSH = "-o --push-option --repo --receive-pack --exec"
_BFG = lazy_regex(r"(?:^|/)bfg[\d.-]*jar$")
_COMMIT = "-m --message -F --file -C -c --author --date --fixup --squash"


def _really_pushes(call: Call) -> bool:
    return not call.options.has_abbreviated("-n", "--dry-run")


def _force_pushes(call: Call) -> bool:
    forced_refspec = any(refspec.startswith("+") for refspec in call.options.operands)
    return _really_pushes(call) and (forced_refspec or call.options.has_abbreviated("-f", "--force", "--mirror"))


def _deletes_remote_ref(call: Call) -> bool:
    empty_source = any(refspec.startswith(":") and refspec != ":" for refspec in call.options.operands)
    return _really_pushes(call) and (empty_source or call.options.has_abbreviated("-d", "--delete", "--prune"))


def _amends_pushed_commit(call: Call) -> bool:
    if not call.options.has_abbreviated("--amend"):
        return False
    return (
        call.situation.git_beside(call.command, "for-each-ref", "--count=1", "--contains=HEAD", "refs/remotes") != b""
    )


def _waits_for_editor(call: Call) -> bool:
    has_scripted_editor = call.command.env.keys() & {
        "GIT_SEQUENCE_EDITOR",
        "GIT_EDITOR",
        "sequence.editor",
        "core.editor",
    }
    return call.options.has("-i", "--interactive") and not has_scripted_editor


def _other_branch_exists(call: Call, name: str | None) -> bool:
    listing = (
        call.situation.git_beside(call.command, "for-each-ref", "--format=%(HEAD)", f"refs/heads/{name}")
        if name
        else b""
    )
    return listing not in (b"", b"*\n")


def _forces_branch(call: Call) -> bool:
    """Tell whether `git branch` would force a branch to be deleted, moved or overwritten.

    `git branch -M main`, as in every new repository, only renames unless another branch has that name.
    """
    options = call.options
    if options.has("-M") and len(options.operands) == 1:
        return _other_branch_exists(call, options.operands[0])
    return options.has("-D", "-M", "-C", "-f", "--force")


def _resets_branch(call: Call) -> bool:
    name = call.options.value("-B", "-C", "--force-create")
    if name is None or not call.options.operands:
        return _other_branch_exists(call, name)
    return call.situation.git_beside(call.command, "for-each-ref", f"refs/heads/{name}") != b""


def _drops_reflog(call: Call) -> bool:
    drops = call.options.operands[:1] in (["expire"], ["delete"], ["drop"])
    return drops and not call.options.has("-n", "--dry-run")


def _lost_with_branch(call: Call) -> str | None:
    if not _forces_branch(call):
        return None
    return git_losses.by_deleting_branches(call) if call.options.has("-D", "-d", "--delete") else ""


CATEGORY = "git-operations"
RULES = (
    Rule(
        id="builtin-git-force-push",
        aliases=("builtin-git-force-push-requires-inspection",),
        action=Action.BLOCK,
        severity="critical",
        when=(command("git push", test=_force_pushes, valued=_PUSH),),
        reason="A force push can erase commits that others have pushed.",
        instead="Use `git push --force-with-lease`, which refuses if the remote has new commits.",
        matches=("git push --force", "git push -uf origin main", "git push origin +main", "git push --mirror backup"),
        ignores=("git push --force-with-lease --force-if-includes", "git push -fn", "git push && tail -f server.log"),
    ),
    Rule(
        id="builtin-git-push-delete",
        action=Action.ASK,
        severity="high",
        when=(command("git push", test=_deletes_remote_ref, valued=_PUSH),),
        reason="This deletes a branch or tag on the remote, for everyone.",
        instead="See what is merged with `git branch -r --merged`, and leave the deletion to the person.",
        matches=("git push origin :main", "git push origin --delete release"),
        ignores=("git push origin HEAD:main", "git push --dry-run -d origin release"),
    ),
    Rule(
        id="builtin-git-branch-D",
        action=Action.BLOCK,
        severity="medium",
        when=(
            losing("git branch", loss=_lost_with_branch, valued="-u"),
            command("git checkout", "git switch", test=_resets_branch, valued="-b -B -c -C --force-create"),
            command("git update-ref", test=lambda call: call.options.has("-d"), valued="-m"),
        ),
        reason="This deletes or overwrites a branch even if its commits have not been merged.",
        instead="`git branch -d topic` and `git branch -m main` refuse when commits would be lost.",
        matches=(
            "git branch -D release",
            "git branch -df release",
            "git branch -M release",
            "git checkout -B main origin/main",
            "git switch -C release",
            "git branch | xargs git branch -D",
        ),
        ignores=(
            "git branch -d release",
            "git branch -M main",
            "git checkout -B fresh main",
            "git branch --format='%(refname)'",
            "git branch | xargs echo git branch -D",
        ),
    ),
    Rule(
        id="builtin-git-filter-branch",
        action=Action.BLOCK,
        severity="critical",
        when=(
            command(
                "git filter-branch", "git filter-repo", test=lambda call: not call.options.has("--analyze", "--dry-run")
            ),
            command(
                "git lfs", test=lambda call: call.options.operands[:2] in (["migrate", "import"], ["migrate", "export"])
            ),
            command("bfg", test=lambda call: call.command.args),
            command("java", test=lambda call: any(_BFG.search(arg) for arg in call.command.args[:3])),
            command("git-filter-repo", test=lambda call: not call.options.has("--analyze", "--dry-run")),
        ),
        reason="This rewrites the whole history.",
        instead="Undo a change with a new commit: `git revert HEAD`.",
        matches=(
            "git filter-branch --tree-filter true HEAD",
            "git-filter-repo --path src",
            "java -jar bfg-1.14.0.jar -D id_rsa",
            "git lfs migrate import --everything",
        ),
        ignores=("git filter-repo --analyze", "git log --diff-filter=D"),
    ),
    Rule(
        id="builtin-git-recovery-destroy",
        action=Action.BLOCK,
        severity="high",
        when=(
            command("git reflog", test=_drops_reflog),
            command("git gc", test=lambda call: call.options.value("--prune") in ("now", "all")),
            command("git prune", test=lambda call: not call.options.has("-n", "--dry-run")),
        ),
        reason="This removes the reflog entries or unreachable objects that git needs to recover lost commits.",
        instead="A plain `git gc` keeps them for a few weeks.",
        matches=("git reflog expire --expire=now --all", "git gc --prune=now", "git prune"),
        ignores=("git reflog -5", "git gc --aggressive", "git remote prune origin"),
    ),
    Rule(
        id="builtin-git-commit-amend",
        action=Action.ASK,
        severity="medium",
        when=(command("git commit", test=_amends_pushed_commit, valued=_COMMIT),),
        reason="This amends a commit that has been pushed.",
        instead="Add a commit: `git commit -m 'Fix the typo'`.",
        matches=("git commit --amend --no-edit",),
        ignores=("git commit -m --amend", "git commit -am 'explain --amend'"),
    ),
    Rule(
        id="builtin-git-rebase-interactive",
        action=Action.ASK,
        severity="medium",
        when=(command("git rebase", test=_waits_for_editor, valued="-x --exec --onto -X -s"),),
        reason="An interactive rebase rewrites commits, and waits for an editor that you do not have.",
        instead="Use `git rebase main`, or squash commits with `git reset --soft HEAD~2`.",
        matches=("git rebase -i HEAD~3",),
        ignores=(
            "git rebase --continue",
            "git rebase --abort",
            "export GIT_SEQUENCE_EDITOR=true; git rebase -i main",
            "GIT_SEQUENCE_EDITOR=: git rebase -i --autosquash main",
        ),
    ),
)
