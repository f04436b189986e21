"""Reverses changes to git's own state. `git_state.py` describes its parts."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from interlinked_harness.core.doubt import CannotRead, assuming
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text
from interlinked_harness.timeline import git_state
from interlinked_harness.timeline.git_state import FILE, HEAD, INDEX, REFS, STASH
from interlinked_harness.timeline.planning import Plan
from interlinked_harness.timeline.steps import History
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import GitChange

_WHY = ("-m", "interlinked undo")


def label(change: GitChange) -> str:
    """What a person would call a part of git's state."""
    words = "merge or rebase under way" if change.name.startswith(FILE) else change.name
    for start, kind in (("refs/heads/", "branch "), ("refs/tags/", "tag "), (INDEX, "staged ")):
        if change.name.startswith(start):
            words = kind + change.name.removeprefix(start)
    holder, _, inner = change.git_dir.rpartition("/.git")
    if inner.startswith("/modules/"):
        return f"{words} of {inner.removeprefix('/modules/')}"
    is_nested = not inner and git.checkout_of(os.path.dirname(holder)) is not None
    return f"{words} of {os.path.basename(holder)}" if is_nested else words


def labels(changes: Iterable[GitChange]) -> list[str]:
    """Each label once, with the staged files last. Several of those share one label."""
    names = dict.fromkeys(map(label, changes))
    staged = [each for each in names if each.startswith("staged ")]
    others = [each for each in names if not each.startswith("staged ")]
    return [*others, f"staged changes to {len(staged)} files"] if len(staged) > 1 else [*others, *staged]


def checkout_of(git_dir: str) -> str:
    """A folder in the working tree that a git directory belongs to."""
    return os.path.dirname(assuming("", read_text, f"{git_dir}/gitdir").strip() or git_dir)


def add_to_plan(plan: Plan, storage: Storage, history: History, changes: Sequence[GitChange]) -> None:
    chosen = {change.id for change in changes}
    others = [each for own in history.git_changes.values() for each in own if each.id not in chosen]
    for git_dir in sorted({change.git_dir for change in changes}):
        own = sorted((change for change in changes if change.git_dir == git_dir), key=lambda each: each.id)
        later = [each for each in others if each.git_dir == git_dir and each.id > own[0].id]
        _plan_repository(plan, git_state.present(storage, git_dir), own, later)


def obstacles(storage: Storage, changes: Sequence[GitChange], since_step: int) -> dict[str, str]:
    """Give git back the commits that these changes need, and say which changes cannot be made. Raises CannotRead."""
    found = {}
    for git_dir in {change.git_dir for change in changes}:
        if not os.path.isdir(git_dir):
            found[git_dir] = "this repository is gone"
        elif os.path.exists(f"{git_dir}/index.lock"):
            found[git_dir] = "git is running there, or has left its index.lock behind"
        elif _missing(git_dir, changes):
            git_state.bring_back_objects(storage, git_dir, since_step)
            found |= dict.fromkeys(_missing(git_dir, changes), "git has pruned the commits or files that it pointed to")
    return found


def apply(changes: Sequence[GitChange]) -> None:
    """Make these changes. A branch that has moved meanwhile makes git refuse. Raises CannotRead or OSError."""
    by_git_dir = defaultdict(list)
    for change in changes:
        by_git_dir[change.git_dir].append(change)
    for git_dir, own in by_git_dir.items():
        _set_refs(git_dir, [each for each in own if each.name.startswith(REFS)])
        _set_index(git_dir, [each for each in own if each.name.startswith(INDEX)])
        for change in own:
            if change.name == HEAD:
                _set_head(git_dir, os.fsdecode(change.after or b""))
            elif change.name == STASH:
                _set_stash(git_dir, change.after or b"")
            elif change.name.startswith(FILE):
                _set_file(Path(git_dir, change.name.removeprefix(FILE)), change.after)


def _plan_repository(plan: Plan, present: git_state.Parts, own: list[GitChange], later: list[GitChange]) -> None:
    wanted: dict[str, bytes | None] = {change.name: present.get(change.name) for change in own}
    for change in reversed(own):
        if wanted[change.name] in (change.before, change.after):
            wanted[change.name] = change.before
        elif change.name == STASH:
            wanted[STASH] = _stash_without(change, wanted[STASH])
        else:
            steps = {each.step for each in later if each.name == change.name and each.id > change.id}
            plan.conflicts.setdefault(f"git's {label(change)}", set()).update(steps)
    planned = [GitChange(own[0].git_dir, name, present.get(name), value) for name, value in wanted.items()]
    planned = [change for change in planned if change.before != change.after]
    plan.git += planned

    # The index and the branch that is checked out belong together. After a switch they are another branch's.
    switches, head = [each for each in later if each.name == HEAD], present.get(HEAD, b"")
    has_switched = bool(switches) and switches[0].before != head
    if has_switched and any(
        each.name.startswith(INDEX) or head == b"ref: " + os.fsencode(each.name) for each in planned
    ):
        plan.conflicts.setdefault(f"git's {HEAD}", set()).update(each.step for each in switches)
    # Likewise, work that has been staged or committed since a switch would be left behind on the wrong branch.
    for switch in (each for each in own if each.name == HEAD and wanted[HEAD] != head):
        since = (each for each in later if each.id > switch.id and each.name.startswith(INDEX))
        first = {each.name: each for each in reversed(list(since))}
        if steps := {each.step for name, each in first.items() if each.before != present.get(name)}:
            plan.conflicts.setdefault(f"git's {HEAD}", set()).update(steps)


def _stash_without(change: GitChange, present: bytes | None) -> bytes | None:
    """Take out the entries that a change added, and put those that it dropped on top."""
    before, after, now = ((each or b"").splitlines() for each in (change.before, change.after, present))
    dropped = [entry for entry in before if entry not in after and entry not in now]
    return b"\n".join([*dropped, *(entry for entry in now if entry in before or entry not in after)]) or None


def branches_in_use(changes: Sequence[GitChange]) -> dict[str, str]:
    """Find the branches that these changes would delete while a linked worktree has them checked out."""
    switched = {each.git_dir for each in changes if each.name == HEAD}
    found = {}
    for change in changes:
        if change.after is None and change.name.startswith("refs/heads/"):
            for folder in map(str, Path(change.git_dir, "worktrees").glob("*")):
                branch = os.fsdecode(git_state.run(folder, "symbolic-ref", "--quiet", "HEAD") or b"").strip()
                if branch == change.name and folder not in switched and os.path.isdir(checkout_of(folder)):
                    found[label(change)] = f"it is checked out in the worktree {checkout_of(folder)}"
    return found


def _missing(git_dir: str, changes: Sequence[GitChange]) -> list[str]:
    own = [change for change in changes if change.git_dir == git_dir]
    needed = {each: change for change in own for each in git_state.objects_in(change.name, change.after)}
    answers = _run(git_dir, "cat-file", "--batch-check", stdin=b"\n".join(needed)) if needed else b""
    return [f"git's {label(needed[line.split()[0]])}" for line in answers.splitlines() if line.endswith(b" missing")]


def _set_refs(git_dir: str, changes: list[GitChange]) -> None:
    deleting, setting = [], []
    for change in changes:
        name = os.fsencode(change.name)
        if change.after is None:
            deleting.append(b"delete %s %s\n" % (name, change.before))
        elif change.before is None:
            setting.append(b"create %s %s\n" % (name, change.after))
        else:
            setting.append(b"update %s %s %s\n" % (name, change.after, change.before))
    for lines in filter(None, (deleting, setting)):  # `topic` cannot be made in the same go as `topic/a` is deleted
        _run(git_dir, "update-ref", *_WHY, "--no-deref", "--stdin", stdin=b"".join(lines))


def _set_index(git_dir: str, changes: list[GitChange]) -> None:
    lines = []
    for change in changes:
        path = os.fsencode(change.name.removeprefix(INDEX))
        if change.before:
            lines.append(b"0 %s\t%s\0" % (b"0" * len(change.before.split()[1]), path))
    for change in changes:
        path = os.fsencode(change.name.removeprefix(INDEX))
        lines += (b"%s\t%s\0" % (entry, path) for entry in (change.after or b"").splitlines())
    if lines:
        _run(git_dir, "update-index", "-z", "--index-info", stdin=b"".join(lines))


def _set_head(git_dir: str, value: str) -> None:
    if value.startswith("ref: "):
        _run(git_dir, "symbolic-ref", *_WHY, HEAD, value.removeprefix("ref: "))
    else:
        _run(git_dir, "update-ref", *_WHY, "--no-deref", HEAD, value)


def _set_stash(git_dir: str, entries: bytes) -> None:
    """The stash is the log of one ref, so it is built again from its oldest entry."""
    _run(git_dir, "update-ref", "-d", "refs/stash")
    for entry in reversed(entries.splitlines()):
        commit, _, message = os.fsdecode(entry).partition(" ")
        _run(git_dir, "update-ref", "--create-reflog", "-m", message or "stash", "refs/stash", commit)


def _set_file(file: Path, content: bytes | None) -> None:
    if content is None:
        file.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # git takes even an empty folder for a rebase that is under way
            file.parent.rmdir()
    else:
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content)


def _run(git_dir: str, *arguments: str, stdin: bytes = b"") -> bytes:
    output = git_state.run(git_dir, *arguments, stdin=stdin)
    if output is None:
        raise CannotRead(f"`git {arguments[0]}` failed")
    return output
