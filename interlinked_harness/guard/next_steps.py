"""Advice that depends on what a rule has matched.

Each function returns a text that replaces the rule's whole `instead`, or None to keep it.
"""

import os

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.effects import UNKNOWN, Command, Read, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import count, listed
from interlinked_harness.guard.alternatives import quoted_name
from interlinked_harness.guard.deletion import Loss
from interlinked_harness.shell.options import Options

UNDO = "To take back your own last step, use `interlinked undo`."

_MOST_ENTRIES = 500
_MOST_NAMED = 3
_MOST_STASHED = 4
_ENV_FILE = lazy_regex(r"(?i)\.env(?:[._-].*)?|.*\.env|\.dev\.vars")
_BY_NAME = "Delete individual files by name, or leave this to the person."


def after_deleting_work(loss: Loss, situation: Situation) -> str:
    """Say what the folder holds, and suggest git only if git has some of it."""
    folder = loss.path
    if not os.path.isdir(folder):
        return _BY_NAME
    try:
        files, is_all = _files_in(folder)
        tracked = _listed_by_git(folder, situation)
        holds = _contents(files, is_all, tracked, _listed_by_git(folder, situation, "--modified") if tracked else set())
    except (OSError, CannotRead):
        return _BY_NAME
    name = quoted_name(folder, situation)
    if name is None:
        return f"{holds} {_BY_NAME}"
    if tracked:
        return f"{holds} Name single files, or use git, which refuses to lose uncommitted work: `git rm -r {name}`."
    return f"{holds} Leave this to the person, or set it aside, as in `mv {name} {name}.old`."


def after_showing_credentials(read: Read, situation: Situation) -> str:
    """Suggest a way to use a secret file without printing it.

    Cutting each line at `=` hides the values only in an env file. For a key or YAML it would print everything.
    """
    name = None if read.by and read.by.remote else quoted_name(read.path, situation)
    if name and _ENV_FILE.fullmatch(os.path.basename(read.path)):
        load = f"set -a; . ./{name}; set +a"
        return f"List the names with `cut -d= -f1 {name}`, or load the values without printing them: `{load}`."
    advice = "Let the program that needs the file read it, and ask the person for anything in it that you need to know."
    if name and name.endswith(".json"):
        return f"List the names with `jq keys {name}`. {advice}"
    return f"Check that it exists with `ls -l {name}`. {advice}" if name else advice


def after_cleaning(clean: Command, situation: Situation) -> str | None:
    options = Options(clean.args[1:], "-e --exclude")
    if not options.has("-x", "-X"):
        return None
    listing = "git clean -ndx" if options.has("-x") else "git clean -ndX"
    return f"List them with `{listing}`, and delete the build output among them by name, as in `rm -rf dist`. {UNDO}"


def after_discarding_files(subject: Command | Write, situation: Situation) -> str:
    if isinstance(subject, Write):
        paths = [subject.path]
    elif subject.remote or subject.args[0] in ("worktree", "submodule"):
        return f"Commit or stash the changes there first. {UNDO}"
    else:
        words: list[str] = [*subject.args[1:]]
        if "--" in words:
            words = words[words.index("--") + 1 :]
        paths = [os.path.join(subject.cwd, word) for word in words[: _MOST_STASHED * 2] if not word.startswith("-")]
    names = [quoted_name(path, situation) for path in paths if UNKNOWN in path or os.path.lexists(path)]
    if not names or None in names or len(names) > _MOST_STASHED:
        return f"Save them first with `git stash push`. {UNDO}"
    return f"Save them first with `git stash push -- {' '.join(filter(None, names))}`. {UNDO}"


def _files_in(folder: str) -> tuple[list[str], bool]:
    """List the files under a folder, up to a limit. Also returns whether the list is complete."""
    files: list[str] = []
    pending, seen = [""], 0
    while pending:
        inside = pending.pop()
        with os.scandir(f"{folder}/{inside}") as entries:
            for entry in entries:
                seen += 1
                if seen > _MOST_ENTRIES:
                    return files, False
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{inside}{entry.name}/")
                else:
                    files.append(inside + entry.name)
    return files, True


def _listed_by_git(folder: str, situation: Situation, *options: str) -> set[str]:
    # Asked from the folder above, since one that is a repository itself would answer with what it is about to lose.
    above, name = os.path.split(folder)
    listing = situation.git(above, "ls-files", "-z", *options, "--", f":(literal){name}") or b""
    return {os.fsdecode(each).removeprefix(f"{name}/") for each in listing.split(b"\0") if each}


def _contents(files: list[str], is_all: bool, tracked: set[str], modified: set[str]) -> str:
    total = count(len(files), "file") if is_all else f"more than {_MOST_ENTRIES} files and folders"
    untracked, changed = sorted(set(files) - tracked), sorted(modified.intersection(files))
    at_least = "" if is_all else "at least "
    text = f"It holds {total}"
    if untracked:
        share = f"{at_least}{len(untracked)} of them not in git" if tracked else "none of them in git"
        text += f", {share}: {listed(untracked if is_all else untracked[:_MOST_NAMED], _MOST_NAMED)}"
    if changed:
        text += f", and {at_least}{len(changed)} with uncommitted changes: {listed(changed, _MOST_NAMED)}"
    return f"{text}."
