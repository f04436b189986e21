"""Commands that change many files at once, and do more than they seem to."""

import os
from collections import Counter

from interlinked_harness.core.effects import UNKNOWN, Command, Word, Write
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import count
from interlinked_harness.guard.deletion import is_expendable
from interlinked_harness.guard.touches import paths_of
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_GIT_FILES = ("HEAD", "config", "index", "packed-refs", "logs/HEAD", "FETCH_HEAD")
_SEARCH_VALUED = "-e --regexp --include --exclude --exclude-dir -g --glob -t --type"
_KEEPS_THE_TARGET = ("-n", "--no-clobber", "-i", "--interactive", "-b", "--backup")


def edits_git_by_search(write: Write, situation: Situation) -> str | None:
    """Describe an edit of every file that a search lists, if that search finds something in `.git` too."""
    if write.mode != "edit" or not write.by or not write.path.startswith(UNKNOWN):
        return None
    feeders = [each for each in write.by.upstream() if each.program in ("grep", "egrep", "fgrep", "rg")]
    if any(".git" in arg for each in feeders for arg in each.args):  # it is left out on purpose
        return None
    return next(
        (f"{write.by.text} (`{each.text}` looks in .git too)" for each in feeders if _finds_git(each, situation)), None
    )


def _finds_git(search: Command, situation: Situation) -> bool:
    options = Options(search.args, _SEARCH_VALUED)
    if search.program == "rg":
        goes_in = options.has("--hidden", "-.") or sum(name == "-u" for name, _ in options.given) > 1
    else:
        goes_in = options.has("-r", "-R", "--recursive")
    patterns = options.values("-e", "--regexp")
    folders = options.operands[0 if patterns else 1 :] or [Word(".")]
    if not goes_in or options.has("--include", "-g", "--glob", "-t", "--type"):
        return False
    for git_folder in (f"{absolute(each, search.cwd)}/.git" for each in folders):
        if os.path.isdir(git_folder):
            text = "".join(current_text(f"{git_folder}/{name}", situation.pace) for name in _GIT_FILES).lower()
            return any(_may_match(each.lower(), text) for each in patterns or options.operands[:1])
    return False


def _may_match(pattern: str, text: str) -> bool:
    """Only plain words are looked up. Any other pattern is taken to match."""
    plain = pattern.replace("\\b", "").replace("\\.", ".")
    return not set(plain).isdisjoint(f"\\[]*+?|^$(){{}}{UNKNOWN}") or plain in text


def moves_onto_one_name(write: Write, situation: Situation) -> str | None:
    """Describe a move that runs once for each of several files, each of which replaces the one before."""
    by = write.by
    if not (write.moves and write.origin and by and by.program == "mv") or UNKNOWN in write.origin:
        return None
    options = Options(by.args, "-t --target-directory -S --suffix")
    target = options.value("-t", "--target-directory") or options.operands[-1]
    if options.has(*_KEEPS_THE_TARGET) or UNKNOWN in target or "*" in target or target.pattern:
        return None
    is_a_folder = write.path.endswith(UNKNOWN) or _is_made(write.path, situation)
    if write.origin_pattern:
        # Given all the files at once, mv refuses instead.
        is_repeated = "$" in by.text or not {"xargs", "find", "parallel", "fd"}.isdisjoint(by.wrappers)
        origins = list(paths_of(write.origin, write.origin_pattern, situation))[1:] if is_repeated else []
    else:
        situation.pace.spend(len(situation.effects.writes) // 4)
        same = (
            each for each in situation.effects.writes if each.moves and each.path == write.path and each.by is not by
        )
        origins = list(
            {write.origin, *(each.origin for each in same if each.origin and each.by and each.by.text == by.text)}
        )
    files = [each for each in origins if os.path.isfile(each)]
    names = Counter(os.path.basename(each) if is_a_folder else "" for each in files)
    lost = len(files) - len(names)
    if not lost or all(is_expendable(each, situation) for each in files[:20]):
        return None
    return f"{by.text} ({count(lost, 'file')} would be written over)"


def _is_made(folder: str, situation: Situation) -> bool:
    makers = (each for each in situation.effects.commands if each.program == "mkdir")
    made = (os.path.normpath(absolute(name, each.cwd)) for each in makers for name in each.args)
    return any(f"{each}/".startswith(f"{os.path.normpath(folder)}/") for each in made)
