"""Work out which files a command would read, write or delete, as far as its arguments show."""

import glob
import json
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from msgspec.structs import replace

from interlinked_harness.core.effects import UNKNOWN, Command, Delete, Effects, Word, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.expand import join
from interlinked_harness.shell.fetchers import FETCHERS
from interlinked_harness.shell.find import names_matching, read_find
from interlinked_harness.shell.known_options import RSYNC_VALUED
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.readers import AWK_OPTIONS, AWKS, reads_of
from interlinked_harness.shell.remote_copies import remote_copies_of
from interlinked_harness.shell.scope import absolute, pattern_of

TRASH_TOOLS = ("trash", "trash-put", "trash-cli", "rmtrash", "gio")

_LISTERS = ("grep", "rg", "git", "fd", "xargs")
_TRANSFORMERS = ("sed", "awk", "jq", "yq", "tr", "sort", "envsubst")
# What a sed or perl script looks for, as opposed to what it puts there.
_SEARCHED_FOR = lazy_regex(r"(?:^|;)\s*+(?:s([/|#,@]).{0,1024}?\1|/[^/]{0,1024}/)")
_SUBSTITUTION = lazy_regex(r"\bs([/|#,@])(?:(?:\\.|(?!\1)[^\\]){0,1024}+\1){2}")
_ZSH_EXCLUSION = lazy_regex(r"(?:^|(?<=/))\^[^/]++$|\*~(?=[\w*(]).{2,}+")
_ON_ANOTHER_HOST = lazy_regex(r"[^/:]++:")
_SUFFIX = lazy_regex(r"[._]\w{1,10}|~|-?(?:bak|backup|orig)|-old")
_NO_BYTES = lazy_regex(r"<?0++[A-Za-z]{0,3}")

_Change = Write | Delete


def add_file_effects(command: Command, effects: Effects) -> None:
    for change in changes_of(command):
        if isinstance(change, Delete):
            effects.deletes.append(change)
        elif command.remote:
            effects.remote_writes.append(replace(change, by=command))
        else:
            effects.writes.append(replace(change, by=command))
    effects.remote_writes += remote_copies_of(command)
    if not command.remote:
        effects.reads += reads_of(command)


def changes_of(command: Command) -> Iterable[_Change]:
    """Return the writes and deletes that a command would make.

    This includes writes on another machine, which are left out of a call's effects.
    """
    changer = _CHANGERS.get(command.program)
    return changer(command) if changer and command.args[:1] not in (("--help",), ("--version",)) else ()


def written_text(output: Iterable[Word]) -> str:
    """Return what is known of the text that some output would write to a file.

    For a program that only reshapes its input, such as sed, that includes the input and the script.
    """
    whole = join(output)
    reshaped = (source for source in whole.sources if source.program in _TRANSFORMERS)
    return "\n".join((whole, *(f"{join(each.stdin)}\n{_without_patterns(each.args)}" for each in reshaped)))


def _without_patterns(scripts: Iterable[str]) -> str:
    return "\n".join(_SEARCHED_FOR.sub(" ", script) for script in scripts)


def _deleting(name: Word, command: Command, *, recursive: bool) -> Delete:
    is_list = name == UNKNOWN and (
        "xargs" in command.wrappers or any(each.program in _LISTERS for each in name.sources)
    )
    return Delete(absolute(name, command.cwd), recursive or is_list, pattern_of(name, command.cwd), command)


def is_fresh(name: Word) -> bool:
    """Whether a name is that of a temp file or folder which the script has just made."""
    return ".." not in name and [source.program for source in name.sources] == ["mktemp"] and UNKNOWN in name


def _rm(command: Command) -> Iterator[_Change]:
    options = Options(command.args)
    recursive = options.has_abbreviated("-r", "-R", "--recursive")
    for name in options.operands:
        if name and not is_fresh(name):
            yield _deleting(_without_exclusion(name), command, recursive=recursive)


def _without_exclusion(name: Word) -> Word:
    """Widen zsh's `^kept` and `*~kept`, which stand for everything but what they name, to `*`."""
    pattern = _ZSH_EXCLUSION.sub("*", name.pattern or name) if "^" in name or "~" in name else name
    return name if pattern in (name, name.pattern) else Word.of(pattern, pattern)


def _rimraf(command: Command) -> Iterator[_Change]:
    """Model rimraf and similar Node tools, which expand a quoted glob themselves."""
    for name in Options(command.args).operands:
        yield _deleting(Word.of(name, name.pattern or (name if "*" in name else None)), command, recursive=True)


def _find(command: Command) -> Iterator[_Change]:
    yield from (_deleting(name, command, recursive=True) for name in read_find(command).deleted)


def _tee(command: Command) -> Iterator[_Change]:
    options = Options(command.args)
    text, appends = written_text(command.stdin), options.has("-a", "--append")
    for name in options.operands:
        is_whole = not appends and bool(command.stdin) and UNKNOWN not in text
        yield Write(absolute(name, command.cwd), text, mode="append" if appends else "replace", is_whole=is_whole)


def _in_place(command: Command) -> Iterator[_Change]:
    """Model `sed -i` and `perl -i`. The script is all that is known of the new text."""
    scripted = ("-e", "--expression", "-f", "--file")
    # The letters after `-i` are a backup suffix, not more options.
    args = [Word(arg.partition(".")[0]) if arg.startswith("-") and "i." in arg[:6] else arg for arg in command.args]
    # BSD's sed takes the suffix as a word of its own.
    args = [arg for earlier, arg in pairwise((Word(""), *args)) if earlier != "-i" or not _SUFFIX.fullmatch(arg)]
    options = Options(args, " ".join(scripted))
    operands = [operand for operand in options.operands if operand]
    if options.has("-i", "--in-place"):
        scripts, names = (
            (options.values(*scripted), operands) if options.has(*scripted) else (operands[:1], operands[1:])
        )
        text = _without_patterns(scripts)
        empties = (_perl_prints_nothing if command.program == "perl" else _prints_nothing)(options, scripts)
        for name in names:
            write = Write(absolute(name, command.cwd), text, mode="edit", pattern=pattern_of(name, command.cwd))
            yield replace(write, text="", mode="replace", is_whole=True) if empties else write


def _prints_nothing(sed: Options, scripts: list[Word]) -> bool:
    if sed.has("-n", "--quiet", "--silent") and not sed.has("-f", "--file"):
        commands = [_SUBSTITUTION.sub("", script) for script in scripts]
        return UNKNOWN not in "".join(scripts) and set("pPaic=").isdisjoint("".join(commands))
    return any("".join(script.split()) in ("d", "1,$d", "/^/d", "/.*/d") for script in scripts)


def _perl_prints_nothing(perl: Options, scripts: list[Word]) -> bool:
    """With `-n` in place of `-p`, the file keeps only what the script prints."""
    may_print = any(word in script for script in scripts for word in ("print", "say", "write", UNKNOWN))
    return perl.has("-n") and perl.has("-e") and not perl.has("-p") and not may_print


def _awk(command: Command) -> Iterator[_Change]:
    options = Options(command.args, AWK_OPTIONS)
    if "inplace" in options.values("-i", "--include"):
        program = "".join(options.operands[:1]).strip()
        # A pattern with no action would print its lines.
        is_one_action = program.endswith("}") and program.count("{") == 1 and ";" not in program.partition("{")[0]
        empties = is_one_action and "print" not in program and UNKNOWN not in program
        for read in reads_of(command):
            yield Write(read.path, mode="replace" if empties else "edit", is_whole=empties, pattern=read.pattern)


def _converter(command: Command) -> Iterator[_Change]:
    """Model `dos2unix` and `sd`, which edit in place unless they are told otherwise."""
    options = Options(command.args, "--flags --max-replacements -c")
    if not options.has("-p", "--preview", "-i", "--info", "-n", "--newfile"):
        for name in options.operands[2 if command.program == "sd" else 0 :]:
            yield Write(absolute(name, command.cwd), mode="edit", pattern=pattern_of(name, command.cwd))


def _yq(command: Command) -> Iterator[_Change]:
    options = Options(command.args, "-o -p -I")
    if options.has("-i", "--inplace", "--in-place") and len(options.operands) > 1:
        yield Write(absolute(options.operands[-1], command.cwd), options.operands[-2], mode="edit")


def _placed(command: Command, operands: list[Word], folder: Word | None = None) -> Iterator[Write]:
    """Yield the writes of a command of the form `SOURCE… DESTINATION`, where the destination may be a folder."""
    if folder is None and len(operands) < 2:
        return
    destination = absolute(folder or operands[-1], command.cwd)
    is_a_new_folder = any(is_fresh(last) and "-d" in last.sources[0].args for last in operands[-1:])
    into_folder = folder is not None or destination.endswith("/") or is_a_new_folder or os.path.isdir(destination)
    sources = operands if folder else operands[:-1]
    for source in sources:
        name = UNKNOWN if source.pattern else os.path.basename(source.rstrip("/"))
        path = f"{destination.rstrip('/')}/{name}" if into_folder else destination
        origin, pattern = absolute(source, command.cwd), pattern_of(source, command.cwd)
        yield Write(path, origin=origin, origin_pattern=pattern, moves=command.program in ("mv", "git"))


def _copy_or_move(command: Command) -> Iterator[_Change]:
    options = Options(command.args, "-t --target-directory -S --suffix")
    if command.program == "mv" and options.operands[-1:] == ["/dev/null"]:
        yield from (_deleting(name, command, recursive=True) for name in options.operands[:-1])
    else:
        yield from _placed(command, options.operands, options.value("-t", "--target-directory"))


def _git(command: Command) -> Iterator[_Change]:
    if command.args[:1] == ("mv",) and not (options := Options(command.args[1:])).has("-n", "--dry-run"):
        yield from _placed(command, options.operands)


def _install(command: Command) -> Iterator[_Change]:
    # `yarn install` runs no program of that name.
    if command.wrappers[-1:] not in (("yarn",), ("pnpm",), ("bun",)):
        options = Options(command.args, "-t --target-directory -S --suffix -m --mode -o --owner -g --group")
        if not options.has("-d", "--directory"):
            yield from _placed(command, options.operands, options.value("-t", "--target-directory"))


def _link(command: Command) -> Iterator[_Change]:
    options = Options(command.args, "-t --target-directory -S --suffix")
    # Replacing a link leaves what it points to alone.
    if not any(os.path.islink(absolute(name, command.cwd)) for name in options.operands[-1:]):
        yield from _placed(command, options.operands, options.value("-t", "--target-directory"))


def _rsync(command: Command) -> Iterator[_Change]:
    options = Options(command.args, RSYNC_VALUED)
    if options.has("-n", "--dry-run", "--list-only") or len(options.operands) < 2:
        return
    *sources, destination = options.operands
    if not _ON_ANOTHER_HOST.match(destination):
        # After a slash, it is the folder's contents that are copied.
        copied = [Word(source + UNKNOWN) if source.endswith("/") else source for source in sources]
        yield from _placed(command, [*copied, destination])
    if options.has("--remove-source-files", "--remove-sent-files"):
        local = (source for source in sources if not _ON_ANOTHER_HOST.match(source))
        yield from (_deleting(source, command, recursive=True) for source in local)


def _dd(command: Command) -> Iterator[_Change]:
    settings = {key: value for key, _, value in (arg.partition("=") for arg in command.args)}
    if "of" in settings:
        origin = absolute(settings["if"], command.cwd) if "if" in settings else None
        text = "" if origin else written_text(command.stdin)
        keeps = "notrunc" in settings.get("conv", "")
        yield Write(absolute(settings["of"], command.cwd), text, origin, "edit" if keeps else "replace")


def _truncate(command: Command) -> Iterator[_Change]:
    options = Options(command.args, "-s --size -r --reference")
    empties = _NO_BYTES.fullmatch(options.value("-s", "--size") or "") or options.value("-r") == "/dev/null"
    for name in options.operands:
        path, pattern = absolute(name, command.cwd), pattern_of(name, command.cwd)
        yield Write(path, mode="replace" if empties else "edit", is_whole=bool(empties), pattern=pattern)


def _npm(command: Command) -> Iterator[_Change]:
    if command.args[:2] == ("pkg", "set"):
        pairs = (arg.removeprefix("scripts.").partition("=") for arg in command.args if arg.startswith("scripts."))
        text = json.dumps({"scripts": {name: script for name, _, script in pairs}}, indent=2, ensure_ascii=False)
        yield Write(absolute("package.json", command.cwd), text, mode="edit")


def _ssh_keygen(command: Command) -> Iterator[_Change]:
    """Model `ssh-keygen` overwriting a key, which it does only if something on stdin answers its prompt."""
    options = Options(command.args, "-f -t -N -C -b -P")
    if command.stdin and options.has("-t", "-N") and not options.has("-y", "-l", "-Y"):
        default = f"{command.env.get('HOME', UNKNOWN)}/.ssh/id_{options.value('-t') or 'ed25519'}"
        yield Write(absolute(options.value("-f") or default, command.cwd), UNKNOWN)


def _output_option(valued: str, *names: str) -> Callable[[Command], Iterator[_Change]]:
    def outputs(command: Command) -> Iterator[_Change]:
        options = Options(command.args, " ".join((valued, *names)))
        folder = absolute(options.value("--output-dir") or "", command.cwd)
        yield from (Write(absolute(name, folder)) for name in options.values(*names) if name != "-")

    return outputs


def _tar(command: Command) -> Iterator[_Change]:
    first, *rest = command.args or [Word("")]
    if not first.startswith("-"):  # the old style, as in `tar czf`
        letters = first.replace("f", "")
        if "f" in first:
            letters += "f"  # last, so that the next argument is its value
        first = Word(f"-{letters}")
    options = Options([first, *rest], "-f --file -C --directory -T --files-from -X --exclude -I --strip-components")
    inside = replace(command, cwd=absolute(options.value("-C", "--directory") or ".", command.cwd))
    if options.has("--remove-files"):
        yield from (replace(_deleting(name, inside, recursive=True), by=command) for name in options.operands)
    elif options.has("-x", "--extract") and not options.has("-O", "--to-stdout", "-k", "--keep-old-files"):
        yield from (Write(absolute(name, inside.cwd)) for name in options.operands)


def _zip(command: Command) -> Iterator[_Change]:
    """Model the options that delete files once they are in the archive."""
    options = Options(command.args, "-x -i -P")
    if command.program == "zip" and options.has("-m", "--move"):
        yield from (_deleting(name, command, recursive=True) for name in options.operands[1:])
    elif "-sdel" in command.args:
        names = [arg for arg in command.args if not arg.startswith("-")][2:]
        yield from (_deleting(name, command, recursive=True) for name in names)


def _unzip(command: Command) -> Iterator[_Change]:
    options = Options(command.args, "-d -x -P")
    if options.has("-o") and not options.has("-p", "-l", "-t"):
        folder = absolute(options.value("-d") or ".", command.cwd)
        yield from (Write(absolute(name, folder)) for name in options.operands[1:])


def _fd(command: Command) -> Iterator[_Change]:
    args = command.args
    at = next((at for at, arg in enumerate(args) if arg in ("-x", "-X", "--exec", "--exec-batch")), len(args))
    if args[at + 1 : at + 2] in (("sed",), ("gsed",), ("perl",), ("sd",)):
        yield from changes_of(replace(command, program=args[at + 1], args=(*args[at + 2 :], Word(UNKNOWN))))
    if args[at + 1 : at + 2] not in (("rm",), ("unlink",)):
        return
    options = Options(args[:at], "-e --extension -t --type -E --exclude -d --max-depth -S --size --changed-before")
    if {"e", "empty"} & set(options.values("-t", "--type")):
        return
    wanted, *folders = options.operands or [Word("")]
    names = [f"*.{extension.lstrip('.')}" for extension in options.values("-e", "--extension")]
    if not names and wanted.strip("."):
        names = [wanted] if options.has("-g", "--glob") else names_matching(wanted) or []
    for folder in folders or [Word(".")]:
        for name in names or ["*"]:
            pattern = f"{glob.escape(folder)}/**/{name}"
            yield _deleting(Word.of(pattern, pattern), command, recursive=True)


def _trash(command: Command) -> Iterator[_Change]:
    operands = Options(command.args).operands
    if command.program == "gio":
        operands = operands[1:] if operands[:1] == ["trash"] else []
    yield from (_deleting(name, command, recursive=True) for name in operands)


_CHANGERS: dict[str, Callable[[Command], Iterator[_Change]]] = {
    **dict.fromkeys(("rm", "grm", "unlink"), _rm),
    **dict.fromkeys(("rimraf", "del-cli", "premove"), _rimraf),
    **dict.fromkeys(("sed", "gsed", "perl"), _in_place),
    **dict.fromkeys(("cp", "mv", "ditto"), _copy_or_move),
    **dict.fromkeys(("tee", "sponge"), _tee),
    **dict.fromkeys(("dd", "gdd", "dcfldd"), _dd),
    **dict.fromkeys(("fd", "fdfind"), _fd),
    **dict.fromkeys(("tar", "gtar", "bsdtar"), _tar),
    **dict.fromkeys(("zip", "7z", "7za", "7zz"), _zip),
    **dict.fromkeys(("dos2unix", "unix2dos", "sd"), _converter),
    "unzip": _unzip,
    **dict.fromkeys(("truncate", "gtruncate"), _truncate),
    **dict.fromkeys(AWKS, _awk),
    **dict.fromkeys(TRASH_TOOLS, _trash),
    "find": _find,
    "git": _git,
    "npm": _npm,
    "pnpm": _npm,
    "ssh-keygen": _ssh_keygen,
    "install": _install,
    "ln": _link,
    "rsync": _rsync,
    "yq": _yq,
    **FETCHERS,
    "curl": _output_option("-A -b -c -d -D -e -E -F -H -K -m -T -u -w -x -X --output-dir", "-o", "--output"),
    "wget": _output_option("-a -o -e -i -P -t -T -U", "-O", "--output-document"),
    "sort": _output_option("-k -t -S -T", "-o", "--output"),
}
