"""Follows git's own state, and keeps the commits that a change of it leaves unreachable.

The state of a git directory is a set of named parts:

    HEAD                 "ref: " and a branch, or a commit
    refs/heads/NAME      a commit; likewise refs/tags/NAME
    stash                a line for each entry, newest first, with its commit and its message
    index/PATH           a line for each stage, with its mode, its blob and its number
    file/NAME            a file by which git knows that a merge, a rebase or the like is under way
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from interlinked_harness.core.doubt import CannotRead, assuming
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text, stamp_of
from interlinked_harness.timeline import contents
from interlinked_harness.timeline.storage import Storage
from interlinked_harness.timeline.values import GitChange

HEAD, STASH, REFS, INDEX, FILE = "HEAD", "stash", "refs/", "index/", "file/"

_UNDER_WAY = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_UNDER_WAY_FOLDERS = ("rebase-merge", "rebase-apply", "sequencer")
# Git changes each part by renaming a file into one of these folders, or into one below the last two.
_STAMPED = (".", "HEAD", "index", "refs", "logs/refs", "logs/refs/stash", "reftable", *_UNDER_WAY_FOLDERS)
_STAMPED_IN_DEPTH = ("refs/heads", "refs/tags")
_EMPTY_PACK = 32
_LARGEST_PACK = 256 << 20
_SUBMODULE = b"160000"

Parts = dict[str, bytes]


def run(git_dir: str, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """Run git on a git directory, with none of its hooks and no network. Returns None if git found nothing."""
    settings = ("-c", "core.hooksPath=/dev/null", "-c", "protocol.allow=never", "-c", "core.bare=false")
    return git.find(git_dir, f"--git-dir={git_dir}", f"--work-tree={git_dir}", *settings, *arguments, stdin=stdin)


def git_dirs_of(checkout: str) -> list[str]:
    """A checkout's git directory, and for a linked worktree also the one that has its branches."""
    own = assuming("", git.git_dir, checkout)
    return list(dict.fromkeys((own, common_dir(own)))) if os.path.isfile(f"{own}/HEAD") else []


def common_dir(git_dir: str) -> str:
    return os.path.normpath(os.path.join(git_dir, assuming("", read_text, f"{git_dir}/commondir").strip()))


def look(storage: Storage, git_dir: str) -> list[GitChange]:
    """Compare a git directory with its stored state, and store the new one. Raises CannotRead."""
    key, stamp = storage.key(git_dir), _stamp(git_dir)
    row = storage.db.execute("SELECT stamp FROM git_states WHERE git_dir = ?", (key,)).fetchone()
    if row and stamp and row[0] == stamp:
        return []
    parts, staged = _read_parts(git_dir), run(git_dir, "ls-files", "--stage", "-z") or b""
    earlier, staged_earlier = _stored(storage, git_dir)
    storage.db.execute("INSERT OR IGNORE INTO git_states (git_dir) VALUES (?)", (key,))
    encoded = msgspec.msgpack.encode({os.fsencode(name): value for name, value in parts.items()})
    storage.db.execute(
        "UPDATE git_states SET stamp = ?, parts = ?, staged = ? WHERE git_dir = ?", (stamp, encoded, staged, key)
    )
    if row is None:
        return []
    old_lines, new_lines = set(staged_earlier.split(b"\0")), set(staged.split(b"\0"))
    paths = {line.partition(b"\t")[2] for line in old_lines ^ new_lines}
    before, after = earlier | _index_parts(old_lines, paths), parts | _index_parts(new_lines, paths)
    names = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
    changes = [GitChange(git_dir, name, before.get(name), after.get(name)) for name in names]
    _keep_what_is_lost(storage, git_dir, changes, earlier)
    return changes


def forget(storage: Storage, git_dir: str) -> None:
    storage.db.execute("DELETE FROM git_states WHERE git_dir = ?", (storage.key(git_dir),))


def present(storage: Storage, git_dir: str) -> Parts:
    """All the parts of a git directory, as they were at the last look."""
    parts, staged = _stored(storage, git_dir)
    return parts | _index_parts(staged.split(b"\0"), None)


def keep_unpushed(storage: Storage, git_dir: str) -> None:
    """Save all that no remote has, before a command that could both drop commits and prune them. Raises CannotRead."""
    parts = _stored(storage, git_dir)[0]
    _keep(storage, git_dir, {each for name in parts for each in objects_in(name, parts[name])}, "--remotes")


def keep_objects(storage: Storage, git_dir: str, objects: Iterable[bytes]) -> None:
    """Save those of these objects that no branch or tag leads to. Raises CannotRead."""
    _keep(storage, git_dir, set(objects), "--branches", "--tags")


def bring_back_objects(storage: Storage, git_dir: str, since_step: int) -> None:
    """Give git the objects that were saved for a step or a later one. It passes over those that it still has."""
    query = "SELECT DISTINCT content FROM packs WHERE git_dir = ? AND step >= ?"
    for (content,) in storage.db.execute(query, (storage.key(common_dir(git_dir)), since_step - 1)).fetchall():
        if contents.is_sound(storage, content):
            run(git_dir, "unpack-objects", "-q", stdin=contents.read(storage, content))


def objects_in(name: str, value: bytes | None) -> list[bytes]:
    """The ids of the commits or blobs that a part refers to."""
    lines = [line.split() for line in (value or b"").splitlines()]
    if name.startswith(INDEX):
        return [blob for mode, blob, _ in lines if mode != _SUBMODULE]
    if name.startswith(FILE) or (name == HEAD and lines and lines[0][0] == b"ref:"):
        return []
    return [words[0] for words in lines]


def _keep_what_is_lost(storage: Storage, git_dir: str, changes: list[GitChange], earlier: Parts) -> None:
    lost = {each for change in changes for each in objects_in(change.name, change.before)}
    if any(change.name.startswith(INDEX) for change in changes):
        head = earlier.get(HEAD, b"")
        branches = _stored(storage, common_dir(git_dir))[0] | earlier
        if commit := branches.get(os.fsdecode(head[5:])) if head.startswith(b"ref: ") else head:
            # What was staged as it had been committed is safe with that commit.
            tree = assuming(None, run, git_dir, "ls-tree", "-r", "-z", commit.decode()) or b""
            lost -= {line.split(None, 3)[2] for line in tree.split(b"\0") if line}
    assuming(None, keep_objects, storage, git_dir, lost)  # without the pack, undo works until git prunes them


def _keep(storage: Storage, git_dir: str, objects: set[bytes], *safe_refs: str) -> None:
    if not objects:
        return
    safe = (run(git_dir, "rev-parse", *safe_refs) or b"").split()
    asked = b"\n".join(objects - set(safe))
    answers = run(git_dir, "cat-file", "--batch-check=%(objectname)", stdin=asked) if asked else None
    if existing := [line for line in (answers or b"").splitlines() if b" " not in line]:
        revisions = b"".join(line + b"\n" for line in (*existing, *(b"^" + each for each in safe)))
        pack = run(git_dir, "pack-objects", "--revs", "--stdout", "-q", "--missing=allow-any", stdin=revisions) or b""
        if len(pack) > _LARGEST_PACK:
            raise CannotRead(f"the commits come to more than {_LARGEST_PACK >> 20} MB")
        if len(pack) > _EMPTY_PACK:
            contents.store(storage, prepared := contents.prepare(pack))
            step = storage.db.execute("SELECT coalesce(max(id), 0) + 1 FROM steps").fetchone()[0]
            row = (step, storage.key(common_dir(git_dir)), prepared.id)
            storage.db.execute("INSERT INTO packs VALUES (?, ?, ?)", row)


def _stored(storage: Storage, git_dir: str) -> tuple[Parts, bytes]:
    query = "SELECT parts, staged FROM git_states WHERE git_dir = ?"
    row = storage.db.execute(query, (storage.key(git_dir),)).fetchone()
    if row is None:
        return {}, b""
    return {os.fsdecode(name): value for name, value in msgspec.msgpack.decode(row[0]).items()}, row[1]


def _read_parts(git_dir: str) -> Parts:
    branch = run(git_dir, "symbolic-ref", "--quiet", "HEAD")
    parts = {HEAD: (b"ref: " + branch if branch else run(git_dir, "rev-parse", "HEAD") or b"").strip()}
    if common_dir(git_dir) == git_dir:
        listing = run(git_dir, "for-each-ref", "--format=%(refname) %(objectname)", *_STAMPED_IN_DEPTH, "refs/stash")
        parts |= {os.fsdecode(name): commit for name, commit in map(bytes.split, (listing or b"").splitlines())}
        if parts.pop("refs/stash", None):
            entries = run(git_dir, "log", "-g", "--no-show-signature", "--format=%H %gs", "refs/stash", "--")
            parts[STASH] = (entries or b"").strip()
    return parts | {FILE + str(file.relative_to(git_dir)): file.read_bytes() for file in _files_under_way(git_dir)}


def _files_under_way(git_dir: str) -> Iterator[Path]:
    files = [Path(git_dir, name) for name in _UNDER_WAY]
    files += (file for folder in _UNDER_WAY_FOLDERS for file in Path(git_dir, folder).glob("*"))
    return filter(Path.is_file, files)


def _index_parts(lines: Iterable[bytes], paths: set[bytes] | None) -> Parts:
    stages = defaultdict(list)
    for line in lines:
        entry, _, path = line.partition(b"\t")
        if path and (paths is None or path in paths):
            stages[path].append(entry)
    return {INDEX + os.fsdecode(path): b"\n".join(sorted(entries)) for path, entries in stages.items()}


def _stamp(git_dir: str) -> int:
    """A number that changes with any part, or 0 if one has only just changed and could change again unnoticed."""
    paths = [f"{git_dir}/{name}" for name in _STAMPED]
    paths += (folder for top in _STAMPED_IN_DEPTH for folder, _, _ in os.walk(f"{git_dir}/{top}"))
    stamps, now = [stamp_of(path) for path in paths], time.time_ns()
    if all(stamp.is_older_than(now) for stamp in stamps if stamp):
        return hash(tuple(stamp or () for stamp in stamps))  # of numbers, so the same in any process
    return 0
