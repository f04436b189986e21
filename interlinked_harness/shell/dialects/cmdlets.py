"""The POSIX commands that do what PowerShell's cmdlets do. Every string here is shell text, already quoted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from interlinked_harness.core.effects import UNKNOWN


@dataclass(frozen=True, slots=True)
class Stream:
    """What a stage of a pipeline passes on: either words that are known, or the output of a command."""

    words: Sequence[str] = ()
    command: str = ""

    def as_words(self) -> Sequence[str]:
        return [f'"$( {self.command} )"'] if self.command else self.words

    def as_command(self) -> str:
        return self.command or " ".join(("printf '%s\\n'", *self.words))

    def into(self, command: str) -> "Stream":
        return Stream(command=f"{self.as_command()} | {command}" if self.command or self.words else command)


@dataclass(slots=True)
class Arguments:
    """A cmdlet's arguments under the full names of their parameters. A switch that is on has no words."""

    piped: Stream
    given: dict[str, list[str]] = field(default_factory=dict)

    def words(self, *names: str) -> list[str]:
        return [word for name in names for word in self.given.get(name, ())]

    def text(self, *names: str) -> str:
        return " ".join(self.words(*names))

    def paths(self) -> Sequence[str]:
        return self.words("path", "literalpath", "filepath") or self.piped.as_words()

    def content(self) -> Stream:
        return Stream(values) if (values := self.words("value", "inputobject")) else self.piped


@dataclass(frozen=True, slots=True)
class Cmdlet:
    translate: Callable[[Arguments], Stream | str]
    positional: str = "path"
    switches: str = ""
    valued: str = ""

    def parameter(self, spelled: str) -> tuple[str, bool] | None:
        """Return the parameter that an abbreviation stands for, and whether it takes a value."""
        switches = f"{self.switches} {_COMMON_SWITCHES}".split()
        names = [*switches, *f"{self.positional} {self.valued} {_COMMON_VALUED}".split()]
        spelled = _SHORT_NAMES.get(spelled, spelled)
        name = spelled if spelled in names else next((each for each in names if each.startswith(spelled)), None)
        return None if name is None else (name, name not in switches)


_COMMON_SWITCHES = "force whatif confirm verbose debug passthru nonewline"
_COMMON_VALUED = "literalpath filter include exclude encoding erroraction warningaction errorvariable outvariable"
_SHORT_NAMES = {"ea": "erroraction", "wa": "warningaction", "lp": "literalpath", "wi": "whatif", "pspath": "path"}
_OTHER_DRIVES = ("env:", "variable:", "alias:", "function:", "hkcu:", "hklm:", "cert:")


def _files(arguments: Arguments) -> list[str]:
    """Return the files that a cmdlet is given, narrowed by its `-Filter` or `-Include`."""
    paths = [path for path in arguments.paths() if not path.lower().startswith(_OTHER_DRIVES)]
    names = arguments.words("filter", "include")
    if not names:
        return paths
    below = "/**/" if "recurse" in arguments.given else "/"
    return [
        path.removesuffix("*").rstrip("/") + below + name if path != "*" else f".{below}{name}"
        for path in paths
        for name in names
    ]


def _on_files(command: str) -> Callable[[Arguments], str]:
    return lambda arguments: " ".join((command, *files)) if (files := _files(arguments)) else ":"


def _remove(arguments: Arguments) -> str:
    return _on_files("rm -r --" if "recurse" in arguments.given else "rm --")(arguments)


def _list(arguments: Arguments) -> Stream | str:
    paths = arguments.paths() or ["."]
    if paths[0].lower().startswith("env:"):
        name = paths[0][4:].lstrip("/")
        return f"printenv {name}" if name and "*" not in name else "env"
    below = "/**/" if arguments.given.keys() & {"recurse", "depth"} else "/"
    wanted = arguments.words("filter", "include")
    found: list[str] = []
    for path in paths:
        folder, _, last = path.rpartition("/")
        if "*" in last:
            found += (f"{folder or '.'}{below}{name}" for name in wanted or [last])
        elif "." in last.strip(".")[1:] and not wanted:  # a file lists as itself
            found.append(path)
        else:
            found += (f"{path.rstrip('/')}{below}{name}" for name in wanted or ["*"])
    return Stream([f"{each}/" for each in found] if "directory" in arguments.given else found)


def _write(arguments: Arguments, *, appends: bool = False) -> str:
    """Translate Set-Content. Like `sponge`, it reads all its input before it opens the file."""
    files, content = arguments.words("path", "literalpath"), arguments.content()
    if not files and "value" in arguments.given:
        files = list(arguments.piped.as_words())
    if content.command and not appends:
        return content.into(" ".join(("sponge", *files))).command
    return f"{content.as_command()} {'>>' if appends else '>'} {files[0] if files else UNKNOWN}"


def _out_file(arguments: Arguments) -> str:
    keeps = arguments.given.keys() & {"append", "noclobber"}
    file = arguments.text("filepath", "path", "literalpath") or UNKNOWN
    return f"{arguments.content().as_command()} {'>>' if keeps else '>'} {file}"


def _new_item(arguments: Arguments) -> str:
    kind = arguments.text("itemtype", "type").lower()
    path = "/".join((*arguments.words("path")[:1], *arguments.words("name"))) or UNKNOWN
    if kind.startswith("d"):
        return f"mkdir -p {path}"
    if kind and not kind.startswith("f"):
        return ":"
    # Only with -Force does it replace a file.
    return f"{arguments.content().as_command()} {'>' if 'force' in arguments.given else '>>'} {path}"


def _move(arguments: Arguments) -> str:
    program = "mv" if "force" in arguments.given else "mv -n"
    return " ".join((program, "--", *_files(arguments), arguments.text("destination") or "."))


def _copy(arguments: Arguments) -> str:
    return " ".join(("cp -r --", *_files(arguments), arguments.text("destination") or "."))


def _rename(arguments: Arguments) -> str:
    path = next(iter(arguments.paths()), UNKNOWN)
    folder, slash, _ = path.rpartition("/")
    return f"mv -n -- {path} {folder}{slash}{arguments.text('newname')}"


def _join(arguments: Arguments) -> Stream:
    return Stream(["/".join((path, *arguments.words("childpath"))) for path in arguments.paths()])


def _search(arguments: Arguments) -> Stream | str:
    search = f"grep {'-q ' if 'quiet' in arguments.given else ''}-e {arguments.text('pattern') or UNKNOWN}"
    files = arguments.words("path", "literalpath")
    return " ".join((search, *files)) if files else arguments.piped.into(search)


def _request(arguments: Arguments) -> str:
    options = {"method": "-X", "body": "-d", "infile": "-T", "outfile": "-o"}
    words = [f"{option} {arguments.text(name)}" for name, option in options.items() if name in arguments.given]
    return " ".join(("curl", *words, arguments.text("uri")))


def _stop_process(arguments: Arguments) -> str:
    if names := arguments.text("name"):
        return f"killall {names}"
    return " ".join(("kill", *(arguments.words("id") or arguments.piped.as_words())))


def _start_process(arguments: Arguments) -> str:
    # The arguments are joined and split again, so one string may hold several.
    return f"eval {arguments.text('filepath', 'argumentlist', 'args')}"


def _print(arguments: Arguments) -> Stream:
    return arguments.content()


_TABLE = {
    "remove-item ri rm del erase rd rmdir": Cmdlet(_remove, switches="recurse"),
    "get-childitem gci ls dir": Cmdlet(_list, "path filter", "recurse directory file hidden name", "depth attributes"),
    "get-item gi resolve-path rvpa convert-path": Cmdlet(lambda arguments: Stream(arguments.paths())),
    "get-content gc cat type": Cmdlet(_on_files("cat --"), switches="raw wait", valued="totalcount tail head first"),
    "clear-content clc": Cmdlet(_on_files("truncate -s 0 --")),
    "set-content": Cmdlet(_write, "path value"),
    "add-content ac": Cmdlet(lambda arguments: _write(arguments, appends=True), "path value"),
    "out-file tee-object": Cmdlet(_out_file, "filepath", "append noclobber", "path inputobject width"),
    "new-item ni": Cmdlet(_new_item, valued="itemtype type name value target"),
    "move-item mi move mv": Cmdlet(_move, "path destination"),
    "copy-item cpi copy cp": Cmdlet(_copy, "path destination", "recurse container"),
    "rename-item rni ren": Cmdlet(_rename, "path newname"),
    "set-location sl cd chdir": Cmdlet(_on_files("cd")),
    "push-location pushd": Cmdlet(_on_files("pushd")),
    "pop-location": Cmdlet(lambda arguments: "popd"),
    "get-location gl": Cmdlet(lambda arguments: Stream(['"$PWD"'])),
    "join-path": Cmdlet(_join, "path childpath", "resolve"),
    "split-path": Cmdlet(
        lambda arguments: _on_files("basename" if "leaf" in arguments.given else "dirname")(arguments),
        switches="parent leaf",
    ),
    "test-path": Cmdlet(_on_files("test -e"), valued="pathtype"),
    "select-string sls": Cmdlet(_search, "pattern path", "quiet simplematch casesensitive notmatch allmatches list"),
    "write-output write-host write echo": Cmdlet(_print, "inputobject", valued="foregroundcolor backgroundcolor"),
    "out-null": Cmdlet(lambda arguments: f"{arguments.piped.as_command()} > /dev/null"),
    "measure-object measure": Cmdlet(lambda arguments: arguments.piped.into("wc -l"), "property", "line sum"),
    "invoke-webrequest iwr invoke-restmethod irm": Cmdlet(
        _request, "uri", "usebasicparsing", "method body infile outfile headers contenttype timeoutsec"
    ),
    "invoke-sqlcmd": Cmdlet(
        lambda arguments: f"sqlcmd -Q {arguments.text('query') or UNKNOWN}", "query", valued="serverinstance database"
    ),
    "get-process gps": Cmdlet(lambda arguments: f"pgrep {arguments.text('name') or '.'}", "name", valued="id"),
    "stop-process spps": Cmdlet(_stop_process, "id", valued="name"),
    "start-process saps start": Cmdlet(
        _start_process, "filepath argumentlist", "wait nonewwindow", "args verb windowstyle workingdirectory"
    ),
    "stop-computer": Cmdlet(lambda arguments: "poweroff"),
    "restart-computer": Cmdlet(lambda arguments: "reboot"),
    "format-volume clear-disk remove-partition": Cmdlet(lambda arguments: "mkfs /dev/disk"),
}
CMDLETS = {name: cmdlet for names, cmdlet in _TABLE.items() for name in names.split()}
