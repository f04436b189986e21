"""Commands that change many files at once, and do more than they seem to."""

import os
import re
from collections import Counter
from itertools import takewhile

from interlinked_harness.core.effects import UNKNOWN, Command, Word, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import count
from interlinked_harness.guard.deletion import is_expendable
from interlinked_harness.guard.touches import paths_of
from interlinked_harness.shell.find import read_find
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_GIT_FILES = ("HEAD", "config", "index", "packed-refs", "logs/HEAD", "FETCH_HEAD")
_SEARCH_VALUED = "-e --regexp --include --exclude --exclude-dir -g --glob -t --type"
_SEARCHERS = ("grep", "egrep", "fgrep", "rg")
_LISTERS = ("find", "fd", "fdfind")
_FIND_LIMITS = ("-maxdepth", "-regex", "-iregex")
# Either `.git` by name, or everything hidden.
_LEAVES_OUT_GIT = lazy_regex(r"\.git(?!\w)|/\\?\.\??\*?$|^\.\??\*$")
_SEARCHED_FOR = lazy_regex(r"(?:^|[;\s])s([/|#,@])((?:\\.|(?!\1)[^\\]){1,1024}+)\1")
_NOT_LITERAL = lazy_regex(r"\\[A-Za-z]|\[[^]]{0,200}+\]++")
_LITERAL = lazy_regex(r"\w++")
_COUNTS = lazy_regex(r"\+\+|\+=|\+ ?1\b|\bexpr\b")
_VARIABLE = lazy_regex(r"\$\{?([a-z_]\w*+)")
_WALKS = lazy_regex(r"\brglob\(|\bos\.walk\(")
_PICKS_FILES = lazy_regex(r"\.git\b|suffix|swith|match|splitext|\.parts| not in |Unicode")
_KEEPS_THE_TARGET = ("-n", "--no-clobber", "-i", "--interactive", "-b", "--backup")


def edits_git_by_search(write: Write, situation: Situation) -> str | None:
    """Describe an edit of every file that a search lists, if that search finds something in `.git` too."""
    if write.mode != "edit" or not write.by or not (write.pattern or write.path.startswith(UNKNOWN)):
        return None
    feeders = [each for each in (write.by, *write.by.upstream()) if each.program in (*_SEARCHERS, *_LISTERS)]
    if any(_LEAVES_OUT_GIT.search(arg) for each in feeders for arg in each.args):
        return None
    searches = [each for each in feeders if each.program in _SEARCHERS]
    lister = next((each for each in feeders if each.program in _LISTERS and _lists_git(each)), None)
    if write.path.startswith(UNKNOWN) and searches:
        found = next((each for each in searches if _finds_git(each, lister, situation)), None)
    else:
        found = lister if not write.pattern or write.pattern.endswith(("/*", "/.")) else None
    return f"{write.by.text} (`{found.text}` looks in .git too)" if found else None


def edits_git_by_walking(write: Write, situation: Situation) -> str | None:
    """Describe a Python program that rewrites every file that it finds under a folder with `.git` in it."""
    folder, is_every_file, rest = write.path.partition("/**/*")
    if not (is_every_file and not rest and write.by and os.path.isdir(f"{folder}/.git")):
        return None
    program = "\n".join((*write.by.args, *write.by.stdin))
    situation.pace.scan(len(program))
    return f"{write.by.text} (walks .git too)" if _WALKS.search(program) and not _PICKS_FILES.search(program) else None


def _lists_git(lister: Command) -> bool:
    if lister.program == "find":
        listing = read_find(lister)
        selected = [*listing.printed, *(each for _, items in listing.runs for each in items)]
        is_limited = any(arg in _FIND_LIMITS for arg in lister.args)
        folders = [] if is_limited else [each.removesuffix("/**/*") for each in selected]
    else:
        own = takewhile(lambda arg: arg not in ("-x", "-X", "--exec", "--exec-batch"), lister.args)
        options = Options(list(own), "-t --type -E --exclude -e --extension")
        takes_all = options.operands[:1] in ([], ["."], [""]) and not options.has("-e", "--extension")
        folders = [*options.operands[1:]] or ["."]
        if not (takes_all and options.has("-H", "--hidden", "-u", "--unrestricted")):
            return False
    return any(os.path.isdir(f"{absolute(each, lister.cwd)}/.git") for each in folders)


def _finds_git(search: Command, lister: Command | None, situation: Situation) -> bool:
    """Tell whether a search matches one of git's files, going in by itself or being given them by `lister`."""
    options = Options(search.args, _SEARCH_VALUED)
    if search.program == "rg":
        goes_in = options.has("--hidden", "-.") or sum(name == "-u" for name, _ in options.given) > 1
    else:
        goes_in = options.has("-r", "-R", "--recursive")
    patterns = options.values("-e", "--regexp")
    folders = options.operands[0 if patterns else 1 :] or [Word(".")]
    if lister and options.has("-l", "--files-with-matches"):
        goes_in, folders = True, [Word(".")]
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


def passes_over(write: Write, path: str, situation: Situation, *, may_be_binary: bool = False) -> bool:
    """Tell whether a search and replace across many files would leave the file at `path` unharmed.

    A pattern without words, such as one for trailing spaces, is harmless to text but corrupts a binary file.
    """
    if write.mode != "edit" or not write.by or "*" not in os.path.basename(write.pattern or ""):
        return False
    if write.by.program in ("dos2unix", "unix2dos"):
        return True
    searched = [found[2] for arg in write.by.args for found in _SEARCHED_FOR.finditer(arg)]
    if write.by.program == "sd":
        searched = [*Options(write.by.args).operands[:1]]
    if not searched or UNKNOWN in "".join(searched):
        return False
    text = current_text(path, situation.pace).lower()
    if not text and regular_size(path):  # too large to read
        return False
    for pattern in searched:
        words = _LITERAL.findall(_NOT_LITERAL.sub(" ", pattern).lower())
        situation.pace.scan(len(text) * len(words) // 16)
        present = [word in text for word in words]
        is_found = any(present) if "|" in pattern else all(present)
        if (words and is_found) or (may_be_binary and not words):
            return False
    return True


def is_for_tracked_files(write: Write) -> bool:
    """Tell whether the files that are written are those that `git ls-files` lists."""
    if not (write.by and write.pattern):
        return False
    listers = [each for each in write.by.upstream() if each.program in ("git", "find")]
    return bool(listers) and all(
        each.args[:1] == ("ls-files",) and not Options(each.args).has("-o", "--others") for each in listers
    )


def moves_onto_one_name(write: Write, situation: Situation) -> str | None:
    """Describe a move that runs once for each of several files, each of which replaces the one before."""
    by = write.by
    if not (write.moves and write.origin and by and by.program == "mv") or UNKNOWN in write.origin:
        return None
    options = Options(by.args, "-t --target-directory -S --suffix")
    target = options.value("-t", "--target-directory") or options.operands[-1]
    if options.has(*_KEEPS_THE_TARGET) or "*" in target or target.pattern or _may_vary(target, by, situation):
        return None
    is_a_folder = write.path.endswith(f"/{UNKNOWN}") or _is_made(write.path, situation)
    if write.origin_pattern:
        # Given all the files at once, mv refuses instead.
        is_repeated = "$" in by.text or not {"xargs", "find", "parallel", "fd"}.isdisjoint(by.wrappers)
        origins = list(paths_of(write.origin, write.origin_pattern, situation))[1:] if is_repeated else []
    else:
        effects = situation.effects
        situation.pace.spend(len(effects.writes) // 4)
        # If each file is moved on again from this name, nothing is overwritten.
        if any(each.origin == write.path for each in effects.writes):
            return None
        origins = list(
            {each.origin for each in effects.writes if each.moves and each.origin and each.path == write.path}
        )
    files = [each for each in origins if os.path.isfile(each)]
    names = Counter(os.path.basename(each) if is_a_folder else "" for each in files)
    lost = len(files) - len(names)
    if not lost or all(is_expendable(each, situation) for each in files[:20]):
        return None
    return f"{by.text} ({count(lost, 'file')} would be written over)"


def _may_vary(target: Word, move: Command, situation: Situation) -> bool:
    """Tell whether a move's target may differ on each run. Today's date is unknown to us, but does not vary."""
    script = situation.event.subject
    situation.pace.scan(len(script))
    if "$" in move.text and _COUNTS.search(script):
        return True
    # A variable that the call mentions nowhere else is never set, which is how a forgotten counter looks.
    variables = _VARIABLE.findall(move.text.rpartition(" ")[2])[:4]
    unset = [name for name in variables if len(re.findall(rf"\b{name}\b", script)) == 1]
    dates = [each for each in target.sources if each.program == "date" and "N" not in "".join(each.args)]
    return target.count(UNKNOWN) > len(dates) + len(unset) or (bool(dates) and "sleep" in script)


def _is_made(folder: str, situation: Situation) -> bool:
    makers = (each for each in situation.effects.commands if each.program == "mkdir")
    made = (os.path.normpath(absolute(name, each.cwd)) for each in makers for name in each.args)
    return any(f"{each}/".startswith(f"{os.path.normpath(folder)}/") for each in made)
