"""Says what a git command would lose, or proves that it would lose nothing.

Each public function returns None if nothing would be lost, an empty string if that cannot be determined, and otherwise
a short description for the agent.
"""

import os
from collections.abc import Sequence

from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.text import count, listed
from interlinked_harness.effects.planned_writes import only_reads
from interlinked_harness.guard.deletion import is_expendable
from interlinked_harness.guard.rule import Call
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_MOST_NAMED = 4
_MOST_LOOKED_AT = 200
_COMMITTING = (("add",), ("commit",))
_SWITCHING = (("checkout",), ("switch",))
_RELATIVE = lazy_regex(r"HEAD|@")
_ELSEWHERE = ("--git-dir", "--work-tree")


def uncommitted(call: Call, paths: Sequence[str] = (), source: str = "", *, after_a_switch: bool = False) -> str | None:
    """Say what would be lost by resetting these paths, or all paths, to the index or to the commit `source`."""
    if not _can_be_told(call, (*paths, source), after_a_switch=after_a_switch) or (
        paths and not _git(call, "ls-files", "--", *paths) and not source
    ):
        return ""
    if source not in ("", "HEAD") and _has_committed(call.command, untracked=False):  # the name may have moved
        return ""
    status = _git(call, "status", "--porcelain", "-z", "--no-renames", "--", *paths)
    if status is None or (source and not _is_a_commit(call, source)):
        return ""
    entries = [os.fsdecode(each) for each in status.split(b"\0") if each]
    changed = [] if _has_saved(call.command, untracked=False) else [each[3:] for each in entries if each[0] != "?"]
    if source and source != "HEAD":  # a file that git does not track is written over if the commit has one of its name
        coming = (
            _git(call, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", "HEAD", source, "--", *paths) or b""
        )
        top = os.fsdecode(_git(call, "rev-parse", "--show-toplevel") or b"").strip()
        changed += (name for name in map(os.fsdecode, coming.split(b"\0")) if name and os.path.lexists(f"{top}/{name}"))
    return _described(changed, "with uncommitted changes") or ("" if _has_unwatched_files(call, paths) else None)


def _has_unwatched_files(call: Call, paths: Sequence[str]) -> bool:
    """Whether git has been told to assume that some file is unchanged, so that `status` is silent about it."""
    listing = _git(call, "ls-files", "-v", "--", *(paths or [":/"])) or b""
    return any(line[:1].islower() for line in listing.splitlines())


def by_hard_reset(call: Call) -> str | None:
    target = next(iter(call.options.operands), "HEAD")
    if switched_to := _switched_to(call):
        is_told = not _RELATIVE.search(target) and _is_a_commit(call, f"refs/heads/{switched_to}")
        lost = uncommitted(call, source=target, after_a_switch=True) if is_told else ""
        return (
            _commits_only_on(call, [f"refs/heads/{switched_to}"], [switched_to], kept=target) if lost is None else lost
        )
    lost = uncommitted(call, source=target)
    if lost is not None or target == "HEAD":
        return lost
    branch = os.fsdecode(_git(call, "symbolic-ref", "-q", "--short", "HEAD") or b"").strip()
    return _commits_only_on(call, ["HEAD"], [branch] if branch else [], kept=target)


def _switched_to(call: Call) -> str:
    """The branch that this call must have checked out just before, or else nothing."""
    switches = [each for each in _earlier(call) if each.program == "git" and each.args[:1] in _SWITCHING]
    is_plain = len(switches) == 1 and len(switches[0].args) == 2 and switches[0].cwd == call.command.cwd
    return switches[0].args[1] if is_plain and switches[0] in call.command.succeeded else ""


def by_cleaning(call: Call) -> str | None:
    options, situation = call.options, call.situation
    if not _can_be_told(call, call.command.args):
        return ""
    flags = [each for each, _ in options.given if each in ("-d", "-x", "-X", "-f", "--force")]
    if _has_saved(call.command, untracked=True) and {"-x", "-X"}.isdisjoint(flags) and flags.count("-f") < 2:
        return None
    excluded = (f"--exclude={each}" for each in options.values("-e", "--exclude"))
    listing = _git(call, "-c", "core.quotePath=false", "clean", "-n", *flags, *excluded, "--", *options.operands)
    if listing is None:
        return ""
    # If git prints another language, the prefix stays on each name, which then safely counts as someone's work.
    found = [os.fsdecode(line).removeprefix("Would remove ").rstrip("/") for line in listing.splitlines()]
    if len(found) <= _MOST_LOOKED_AT:
        found = [name for name in found if not is_expendable(absolute(name, call.command.cwd), situation)]
    return _described(found, "that git does not track")


def by_deleting_branches(call: Call) -> str | None:
    names = call.options.operands
    if not names or not _can_be_told(call, names, needs_files=False) or call.options.has("-r", "--remotes"):
        return ""
    if len(names) == 1 and _has_just_kept(call.command, names[0]):
        return None
    tips = [f"refs/heads/{name}" for name in names]
    if not all(_is_a_commit(call, tip) for tip in tips):
        return ""
    earlier = (each for each in _earlier(call) if each.program == "git" and each.args[:1] in (("branch",), ("push",)))
    return "" if any(earlier) else _commits_only_on(call, tips, names)


def _has_just_kept(command: Command, branch: str) -> bool:
    """Whether the step before has merged a branch, or has given its commits another name."""
    if not command.succeeded or command.succeeded[-1].cwd != command.cwd:
        return False
    match [arg for arg in command.succeeded[-1].args if arg not in ("--no-ff", "--ff-only", "--no-edit", "-q")]:
        case ["merge", merged]:
            return merged == branch
        case ["branch" | "tag", other, start]:
            return start == branch != other and not other.startswith("-")
        case _:
            return False


def _commits_only_on(call: Call, tips: list[str], branches: Sequence[str], kept: str = "") -> str | None:
    """Count the commits that only `branches` lead to, and that the revision `kept` does not contain."""
    others = [*(f"--exclude={name}" for name in branches), "--branches", "--remotes", "--tags", *filter(None, [kept])]
    number = int(_git(call, "rev-list", "--count", *tips, "--not", *others, "--") or 1)
    return f"{count(number, 'commit')} that no other branch has" if number else None


def _can_be_told(call: Call, words: Sequence[str], *, needs_files: bool = True, after_a_switch: bool = False) -> bool:
    """Tell whether the repository will still be as it is now when the command runs, so that we can ask git."""
    command, situation = call.command, call.situation
    if (
        command.remote
        or UNKNOWN in "".join((command.cwd, *words))
        or any(name.startswith("GIT_") for name in command.env)
    ):
        return False
    if any(arg.startswith(_ELSEWHERE) for each in command.lineage() for arg in each.args):
        return False
    if call.options.has("--recurse-submodules", "--pathspec-from-file"):
        return False
    effects = situation.effects
    written = (each.path for each in effects.writes if not each.path.startswith("/dev/"))
    if needs_files and not all(is_expendable(path, situation) for path in written):
        return False
    earlier = [each for each in _earlier(call) if not (after_a_switch and each.args[:1] in _SWITCHING)]
    if needs_files and _has_committed(command, untracked=False):
        last_commit = max(at for at, each in enumerate(earlier) if each.args[:1] == ("commit",))
        earlier = [each for at, each in enumerate(earlier) if at > last_commit or each.args[:1] not in _COMMITTING]
    return all(_changes_nothing(each, needs_files=needs_files) for each in earlier)


def _earlier(call: Call) -> list[Command]:
    commands, own = call.situation.effects.commands, set(call.command.lineage())
    call.situation.pace.spend(len(commands) // 8)
    return [
        each for each in commands[: commands.index(call.command)] if each not in own and each.text != call.command.text
    ]


def _changes_nothing(command: Command, *, needs_files: bool) -> bool:
    """Whether a command leaves no new work that a later one could lose."""
    if command.program != "git" or not command.args or command.args[0].startswith("-"):
        return only_reads(command) or command.program == "git"
    name, options = command.args[0], Options(command.args[1:], "-m --message")
    if name == "stash":
        return options.operands[:1] in ([], ["push"], ["save"], ["list"], ["show"])
    if name in ("checkout", "switch", "pull", "merge", "add"):  # a hard reset deletes a file that was only added
        return not needs_files and not options.has("-b", "-B", "-c", "-C")
    return only_reads(command) or name in ("clean", "restore") or (name == "reset" and options.has("--hard"))


def _has_saved(command: Command, *, untracked: bool) -> bool:
    """Whether a stash or a commit of everything must have succeeded before this command."""
    if _has_committed(command, untracked=untracked):
        return True
    for earlier in (each for each in command.succeeded if each.args[:1] == ("stash",) and each.cwd == command.cwd):
        options = Options(earlier.args[1:], "-m --message")
        is_whole = options.operands in ([], ["push"]) or options.operands[:1] == ["save"]
        is_partial = options.has("-p", "--patch", "-S", "--staged", "--pathspec-from-file")
        if is_whole and not is_partial and (not untracked or options.has("-u", "--include-untracked", "-a", "--all")):
            return True
    return False


def _has_committed(command: Command, *, untracked: bool) -> bool:
    has_added_all = False
    for earlier in (each for each in command.succeeded if each.args[:1] in _COMMITTING and each.cwd == command.cwd):
        options = Options(earlier.args[1:], "-m --message -F --file")
        if options.has("-n", "--dry-run", "-p", "--patch", "-N", "--intent-to-add"):
            return False
        if earlier.args[0] == "add":
            is_the_top = options.operands == ["."] and os.path.exists(f"{earlier.cwd}/.git")
            has_added_all = is_the_top or (options.has("-A", "--all") and not options.operands)
        elif not options.operands and (has_added_all or (options.has("-a", "--all") and not untracked)):
            return True
    return False


def _is_a_commit(call: Call, name: str) -> bool:
    return _git(call, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}") is not None


def _git(call: Call, *arguments: str) -> bytes | None:
    return call.situation.git_beside(call.command, *arguments)


def _described(names: list[str], what: str) -> str | None:
    return f"{count(len(names), 'file')} {what}: {listed(names, _MOST_NAMED)}" if names else None
