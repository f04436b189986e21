"""Finds the files whose content a call would show to the model. Loading, copying and archiving show nothing."""

import re
from collections.abc import Iterator

from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import UNKNOWN, Command, Effects, Read, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.secrets.names import names_a_secret
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.credential_files import has_credentials, is_private_key, small_text
from interlinked_harness.guard.file_kinds import SOURCE_FILES
from interlinked_harness.guard.touches import paths_of
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.readers import AWK_OPTIONS, AWKS, GREPS, READERS, reads_of
from interlinked_harness.shell.scope import absolute

_TERMINALS = ("/dev/stdout", "/dev/stderr", "/dev/tty")
_PRINT_THEIR_ARGUMENTS = ("echo", "printf", "print")
PASS_ON = {*READERS, *_PRINT_THEIR_ARGUMENTS, "tr", "tee", "xargs", "dd", "envsubst"} - {"wc", "file", "stat", "cmp"}
_ONLY_COUNTS = ("-c", "-q", "-l", "-L", "--count", "--quiet", "--silent", "--files-with-matches", "--files")
_UP_TO_THE_VALUE = lazy_regex(
    r"\^(?:\[\^[^]]{0,8}=[^]]{0,8}\]|\[(?!\^)[^=]{1,40}?\]|\\[ws+]|[\w *+?()|#])*+(?:=|\(\?==\))?"
)
_DROPS_THE_VALUE = lazy_regex(r"(?:=|=\\?\))\.[*+]\$?([/|#,@])[^&]{0,200}?\1")
_NAMES_A_SECRET = lazy_regex(r"(?:\$\{?|printenv )\w{0,40}(?:KEY|SECRET|TOKEN|PASSWORD|DATABASE_URL)\w*+(?!:?[+]|:\d)")
_NAMES = lazy_regex(r"\^?\(?[A-Z_]{3,60}+(?:\\?\|\^?[A-Z_]{3,60}+)*+\)?=?")
_PLAIN_OPTIONS = ("-n", "-E", "-i", "-H", "-h", "-w", "-F")
_PLAIN_SETTING = lazy_regex(r"""\ufeff?(?:export )?\w++ ?= ?["']?[\w.:/,-]{0,60}+["']?\s*+""")
_WHOLE_OR_SECRET = lazy_regex(r"^\.$|\.\.|\.\[\]|key(?!s\b)|secret|token|pass|cred", re.I)


def shown_reads(situation: Situation) -> list[Read]:
    """List the reads whose content the model would see. Globs are expanded, unless they can match only source."""
    return situation.derived(_expanded)


def _expanded(situation: Situation) -> list[Read]:
    return [
        Read(path, by=read.by, is_partial=read.is_partial)
        for read in _shown(situation)
        for path in paths_of(read.path, _pattern_to_expand(read), situation)
    ]


def _pattern_to_expand(read: Read) -> str | None:
    """Return the read's glob if it should be expanded into files, and otherwise None.

    A search of many files, like a search of a folder, does not count as reading each.
    """
    is_unseen = read.by and (read.by.remote or read.by.program in GREPS)
    return None if is_unseen or SOURCE_FILES.match(read.path) else read.pattern


def _shown(situation: Situation) -> Iterator[Read]:
    effects = situation.effects
    yield from (read for read in effects.reads if read.by is None)
    pending = printing_commands(effects)
    seen: set[Command] = set()
    while pending:
        command = pending.pop()
        if command not in seen and _prints_settings(command):
            yield from _loaded(situation, command)
        if command in seen or command.program not in PASS_ON:
            continue
        seen.add(command)
        situation.pace.spend(1 + len(command.args))
        if hides_values(command):
            if command.program == "cut":  # a key has no name to cut down to, so all of it is left
                yield from (read for read in reads_of(command) if is_private_key(read.path))
        else:
            yield from (read for read in reads_of(command) if not _picks_plain_settings(command, read, situation))
            pending += (source for word in inputs_of(command) for source in word.sources)


def _picks_plain_settings(grep: Command, read: Read, situation: Situation) -> bool:
    """Whether a search of a file for some names in capitals finds only settings that are no secret, such as PORT."""
    if grep.program not in GREPS or grep.remote or read.pattern:
        return False
    options = Options(grep.args)
    has_other_options = any(each not in _PLAIN_OPTIONS for each, _ in options.given)
    if has_other_options or not (options.operands and _NAMES.fullmatch(options.operands[0])):
        return False
    names = re.findall(r"\w+", options.operands[0].lower())
    lines = assuming("", small_text, read.path, situation.pace).split("\n")
    found = [line for line in lines if any(name in line.lower() for name in names)]
    is_plain = (_PLAIN_SETTING.fullmatch(line) and not names_a_secret(line.partition("=")[0].strip()) for line in found)
    return bool(found) and all(is_plain) and not has_credentials("\n".join(found))


def printing_commands(effects: Effects) -> list[Command]:
    """The commands whose output goes straight to the model."""
    commands = [source for word in effects.printed for source in word.sources]
    commands += (write.by for write in effects.writes if write.by and write.path in _TERMINALS)
    return commands


def _prints_settings(command: Command) -> bool:
    """Tell whether a command prints the environment, or a variable with a secret's name."""
    if command.program in ("env", "printenv", "set", "export") and set(command.args) <= {"-p"}:
        return True
    is_unseen = command.program == "printenv" or (
        command.program in _PRINT_THEIR_ARGUMENTS and UNKNOWN in "".join(command.args)
    )
    return is_unseen and _NAMES_A_SECRET.search(command.text) is not None


def _loaded(situation: Situation, by: Command) -> Iterator[Read]:
    """Return a read for each file that the call loads with `source` or `.`."""
    situation.pace.spend(len(situation.effects.commands) // 8)
    sourcing = (each for each in situation.effects.commands if each.program in (".", "source") and each.args)
    return (Read(absolute(each.args[0], each.cwd), by=by, is_partial=True) for each in sourcing)


def inputs_of(command: Command) -> list[Word]:
    """Return the words that a command passes on to its output."""
    if command.program in _PRINT_THEIR_ARGUMENTS:
        return [*command.args]
    return [*command.stdin, *(arg for arg in command.args if arg.startswith("/dev/fd/"))]


def hides_values(command: Command) -> bool:
    """Tell whether a command keeps a file's values out of its output.

    Such a command prints a count, the names of the settings, or nothing.
    """
    program = command.program
    if program in GREPS:
        options = Options(command.args, "-e -m -A -B -C -g")
        pattern = options.value("-e") or next(iter(options.operands), "")
        only_names = options.has("-o", "--only-matching") and _UP_TO_THE_VALUE.fullmatch(pattern[:200])
        return bool(only_names) or options.has(*_ONLY_COUNTS)
    if program == "cut":
        options = Options(command.args, "-d -f --delimiter --fields")
        return (options.value("-d", "--delimiter"), options.value("-f", "--fields")) == ("=", "1")
    if program in ("sed", "gsed"):
        return any(arg.startswith(("-i", "--in-place")) or _DROPS_THE_VALUE.search(arg[:500]) for arg in command.args)
    if program in AWKS:
        options = Options(command.args, AWK_OPTIONS)
        script = next(iter(options.operands), "").replace("length($2)", "")
        return options.value("-F") == "=" and "$1" in script and not re.search(r"\$[^1]", script.partition("print")[2])
    if program == "jq":
        return not any(map(_WHOLE_OR_SECRET.search, Options(command.args).operands[:1] or "."))
    if program == "dd":
        return any(arg.startswith("of=") for arg in command.args)
    return program == "diff" and Options(command.args).has("-q", "--brief")
