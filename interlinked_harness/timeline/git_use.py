"""Tells from a call's commands whether the files that it changes will be the agent's edits or what git has brought."""

from interlinked_harness.core.effects import Command, Effects
from interlinked_harness.effects.planned_writes import asked_of_git, only_reads
from interlinked_harness.timeline.values import GitUse

_BRINGING = {
    "checkout": GitUse.CHECKS_OUT,
    "switch": GitUse.CHECKS_OUT,
    "reset": GitUse.CHECKS_OUT,
    "pull": GitUse.PULLS,
    "merge": GitUse.COMBINES,
    "rebase": GitUse.COMBINES,
    "cherry-pick": GitUse.COMBINES,
}
_EDITING_AND_STAGING = {"rm", "mv", "apply", "am", "revert", "checkout", "restore"}
_STAGING = {"add", "commit", "stage"}


def git_use_of(effects: Effects) -> GitUse:
    """Return how a call brings commits into the working files.

    Where a call also edits, git's index tells its edits from git's work afterwards. That fails if the call stages its
    edits, so such a call counts as using no git: all that it changes is then the agent's.
    """
    writers = {each.by for each in effects.writes if not each.path.startswith("/dev/")}
    writers |= {each.by for each in effects.deletes}
    use, may_have_edited = GitUse.NONE, None in writers  # a redirect needs no command
    for command in (each for each in effects.commands if not each.remote):
        subcommand = command.args[0] if command.program == "git" and command.args else ""
        if bringing := _bringing(command):
            use |= bringing
        elif subcommand in _EDITING_AND_STAGING or (subcommand in _STAGING and may_have_edited):
            return GitUse.NONE
        elif command in writers or not (subcommand or only_reads(command)):
            may_have_edited = True
    return use | GitUse.WITH_EDITS if use and (may_have_edited or writers) else use


def _bringing(command: Command) -> GitUse:
    if command.program == "gh" and command.args[:2] == ("pr", "checkout"):
        return GitUse.CHECKS_OUT
    return _BRINGING.get(asked_of_git(command), GitUse.NONE)
