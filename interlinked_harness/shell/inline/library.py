"""Model the library calls that compute a path, a string or a list, and have no side effects."""

import base64
import os
import shlex
from collections.abc import Callable

from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.inline.operators import ENVIRONMENTS, filled, member_of, name_test, parent_of
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.values import (
    ENVIRONMENT,
    OPAQUE,
    Invocation,
    Items,
    NameTest,
    Table,
    Thing,
    Value,
    concatenated,
    elements,
    flattened,
    joined_path,
    matching,
    text_of,
)
from interlinked_harness.shell.scope import absolute

Model = Callable[[Invocation, Process], Value | None]  # None leaves the result unknown

_FIELD = lazy_regex(r"\{\w*\}|%[sd]")
_VARIABLE = lazy_regex(r"\$\{?(\w+)\}?")
_LONGEST_TEXT = 1 << 20


def by_name(models: dict[str, Model]) -> dict[str, Model]:
    """Expand a table whose keys each list several call names into one with a key per name.

    The names are as `Invocation.keys` gives them. `.name` is a method of a string, a list or a file.
    """
    return {name: model for names, model in models.items() for name in names.split()}


def subject_of(call: Invocation) -> Word:
    """Return the path that a call acts on, whether it is written `path.f()` or `f(path)`."""
    return call.receiver if isinstance(call.receiver, Word) else call.text(0, "path")


def _expand_home(path: Word, process: Process) -> Word:
    is_at_home = path == "~" or path.startswith("~/")
    rest = Word.of(path[1:], path.pattern and path.pattern[1:])
    return concatenated((text_of(process.variable("HOME")), rest)) if is_at_home else path


def _resolve(call: Invocation, process: Process) -> Value:
    path = subject_of(call)
    if call.name == "File.expand_path":
        path = joined_path([*flattened(call.plain[1:2]), _expand_home(path, process)])
    elif call.name == "path.resolve":
        path = joined_path(flattened(call.plain))
    return path if path.pattern or UNKNOWN in path else Word(os.path.normpath(absolute(path, process.cwd)))


def _variable(call: Invocation, process: Process) -> Value | None:
    if not call.args:
        return Thing(holds=frozenset((ENVIRONMENT,)))
    value = process.variable(call.text(0))
    return call.arg(1, "default") if value is OPAQUE else value


def _glob(call: Invocation, process: Process) -> Value:
    if isinstance(call.receiver, Word):
        pattern = matching(f"**/{call.text(0)}" if call.method == "rglob" else call.text(0))
        return Items((joined_path((call.receiver, pattern)),))
    patterns = flattened([call.arg(0, "pathname")])
    if process.language == "perl":
        patterns = [_expand_home(each, process) for each in patterns]
    return Items(tuple(matching(each.pattern or each) for each in patterns))


def _walk(call: Invocation, process: Process) -> Value:
    names = Items((matching("*"),))
    return Items((Items((joined_path((subject_of(call), matching("**"))), names, names)),))


def _names_in(call: Invocation, process: Process) -> Value:
    """Model `os.listdir` and similar calls, which return bare names.

    A name that is used without its folder is taken to be in the current folder, as it would be by the program.
    """
    return Items((matching("**/*" if call.option("recursive") == "true" else "*"),))


def _paths_in(call: Invocation, process: Process) -> Value:
    folder = subject_of(call) if call.args or isinstance(call.receiver, Word) else Word(".")
    return Items((joined_path((folder, matching("*"))),))


def _join(call: Invocation, process: Process) -> Value | None:
    separator, items = (call.receiver, call.arg(0)) if isinstance(call.receiver, Word) else (call.arg(0), call.receiver)
    if not isinstance(items, Items) or len(items.values) * len(text_of(separator)) > _LONGEST_TEXT:
        return None
    return concatenated([part for word in flattened([items]) for part in (text_of(separator), word)][1:])


def _split(call: Invocation, process: Process) -> Value | None:
    text = subject_of(call)
    if UNKNOWN in text and call.name != "shlex.split":
        return None
    try:
        parts = shlex.split(text) if call.name == "shlex.split" else text.split(call.text(0) if call.args else None)
    except ValueError:
        return None
    return Items(tuple(map(Word, parts)))


def _replace(call: Invocation, process: Process) -> Value | None:
    """Model string replacement. If the original text is unknown, the replacement is still kept as a known part."""
    text, old, new = text_of(call.receiver), call.text(0), call.text(1)
    if UNKNOWN in text or UNKNOWN in old or text.count(old) * len(new) > _LONGEST_TEXT:
        return concatenated((text, new, UNKNOWN))
    return Word(text.replace(old, new))


def _format(call: Invocation, process: Process) -> Value:
    values = flattened(call.plain if isinstance(call.receiver, Word) else call.plain[1:])
    values += [text_of(value) for each in call.args if isinstance(each, Table) for value in each.entries.values()]
    return filled(subject_of(call), _FIELD, values)


def _decode(call: Invocation, process: Process) -> Value | None:
    if call.name == "Buffer.from" and call.text(1) != "base64":
        return call.arg(0)
    try:
        return Word(base64.b64decode(call.text(0)).decode())
    except ValueError:
        return None


def _slice(call: Invocation, process: Process) -> Value | None:
    start = call.text(0)
    if isinstance(call.receiver, Items) and len(call.args) == 1 and start.isdecimal() and len(start) < 9:
        return Items(call.receiver.values[int(start) :])
    return None


def _testing(shape: str) -> Model:
    return lambda call, process: name_test(call.receiver, call.arg(0), shape)


def _fnmatch(call: Invocation, process: Process) -> Value | None:
    subject, name = subject_of(call), text_of(call.args[-1]) if call.args else UNKNOWN
    return NameTest(subject.pattern, (name,)) if subject.pattern and UNKNOWN not in name else None


def _ends_with(call: Invocation, process: Process) -> Value | None:
    ending = call.receiver
    return name_test(call.arg(0), Items(ending.given), "*{}") if isinstance(ending, Thing) else None


def _pairs(call: Invocation, process: Process) -> Value | None:
    if not isinstance(call.receiver, Table):
        return None
    return Items(tuple(Items((Word(key), value)) for key, value in call.receiver.entries.items()))


LIBRARY = by_name(
    {
        "pathlib.Path pathlib.PosixPath pathlib.PurePath Path Pathname Pathname.new os.path.join": (
            lambda call, process: joined_path(flattened(call.plain))
        ),
        "path.join File.join *.catfile *.catdir": (
            lambda call, process: joined_path(flattened(call.plain), restarts=False)
        ),
        ".joinpath": lambda call, process: joined_path(flattened([call.receiver, *call.plain])),
        "pathlib.home Path.home os.homedir Dir.home": lambda call, process: process.variable("HOME"),
        "pathlib.cwd Path.cwd os.getcwd process.cwd Deno.cwd Dir.pwd Dir.getwd getcwd cwd": (
            lambda call, process: Word(process.cwd)
        ),
        "*.expanduser": lambda call, process: _expand_home(subject_of(call), process),
        "*.expandvars": lambda call, process: Word(
            _VARIABLE.sub(lambda found: text_of(process.variable(found[1]))[:4096], call.text(0))
        ),
        "os.abspath os.realpath path.resolve File.expand_path realpath .resolve .absolute": _resolve,
        "os.dirname path.dirname File.dirname dirname": lambda call, process: parent_of(call.text(0)),
        "os.basename path.basename File.basename": lambda call, process: member_of(call.text(0), "name", process),
        "path.extname File.extname": lambda call, process: member_of(call.text(0), "suffix", process),
        "os.splitext": lambda call, process: Items((OPAQUE, member_of(call.text(0), "suffix", process))),
        "tempfile.gettempdir os.tmpdir Dir.tmpdir sys_get_temp_dir": lambda call, process: Word("/tmp"),
        """tempfile.mkdtemp tempfile.mktemp tempfile.TemporaryDirectory *.mkdtempSync fs.mkdtemp *.mktmpdir
        Deno.makeTempDir Deno.makeTempDirSync *.tempdir tempnam""": lambda call, process: Word(f"/tmp/tmp{UNKNOWN}"),
        " ".join(f"{each}.{method}" for each in ENVIRONMENTS for method in ("get", "fetch")): _variable,
        "os.getenv getenv": _variable,
        "glob.glob glob.iglob glob.sync *.globSync Dir.glob glob .glob .rglob": _glob,
        "os.walk .walk": _walk,
        "os.listdir *.readdirSync fs.readdir Dir.children Dir.entries Dir.each_child php:scandir": _names_in,
        "os.scandir .iterdir .children": _paths_in,
        ".join": _join,
        ".split shlex.split": _split,
        ".replace .replaceAll": _replace,
        ".format sprintf": _format,
        "base64.b64decode atob Buffer.from base64_decode *.decode_base64 Base64.decode64": _decode,
        ".slice": _slice,
        ".items": _pairs,
        ".endswith .endsWith .end_with?": _testing("*{}"),
        ".startswith .startsWith .start_with?": _testing("{}*"),
        "fnmatch.fnmatch .match": _fnmatch,
        "<ending>.test": _ends_with,
        "enumerate": lambda call, process: Items(tuple(Items((OPAQUE, each)) for each in elements(call.arg(0)))),
        """str String list tuple set sorted reversed os.fspath os.normpath path.normalize Array.from *.fileURLToPath
        sqlalchemy.text python:text drizzle-orm.sql drizzle-orm.raw *.promisify
        textwrap.dedent""": lambda call, process: call.args[0] if call.args else None,
        "shlex.quote escapeshellarg": lambda call, process: Word(shlex.quote(call.text(0))),
        ".strip .rstrip .trim .chomp .encode .decode .toString .to_s .as_posix .sort": (
            lambda call, process: call.receiver
        ),
    }
)
