"""One interface to both tsserver and TypeScript 7's language server."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson
from msgspec import structs

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.tools import tsc
from interlinked_harness.checks.warm.channel import Channel, Message
from interlinked_harness.checks.warm.disk import Changes
from interlinked_harness.checks.warm.keeper import NeedsColdRun, Outdated, heap_mb
from interlinked_harness.checks.warm.lsp import LanguageServer, uri_of
from interlinked_harness.core.project.files import is_within, read_text
from interlinked_harness.graph.javascript.tsconfig import with_references

_TSSERVER_OPTIONS = (
    "--disableAutomaticTypingAcquisition",
    "--suppressDiagnosticEvents",
    "--noGetErrOnBackgroundUpdate",
)
_TAKES_WATCH_EVENTS = (5, 5)
_MAY_BE_SYNTAX = re.compile(r"TS(1\d{3,4}|8\d{3}|2457|2657|2754|2809|2819|6188|6189)")


class TsServer(Channel):
    lists_what_it_is_shown = True

    def __init__(self, inspection: Inspection, script: Path, version: tuple[int, ...]) -> None:
        node = inspection.program("node", "install Node.js")
        argv = [node, f"--max-old-space-size={heap_mb(inspection)}", str(script), *_TSSERVER_OPTIONS]
        # With this option, the TypeScript that Yarn has patched crashes as it starts.
        is_patched = inspection.installation.yarn_manifest is not None
        if not is_patched:
            argv.append("--canUseWatchEvents")
        super().__init__("tsserver", argv, inspection)
        self.watches_the_disk = version < _TAKES_WATCH_EVENTS or is_patched
        self._numbers = itertools.count(1)
        self._watches: dict[int, Message] = {}
        self._open: set[str] = set()
        preferences, watching = {"includePackageJsonAutoImports": "off"}, {"excludeDirectories": ["**/node_modules"]}
        self._post("configure", {"preferences": preferences, "watchOptions": watching})

    def show(self, texts: Mapping[str, str]) -> None:
        self._open.update(texts)
        self._ask("updateOpen", openFiles=[{"file": path, "fileContent": text} for path, text in texts.items()])

    def notice(self, changes: Changes) -> None:
        if not (changes.created or changes.deleted):
            return
        if self.watches_the_disk:
            raise Outdated
        if closed := sorted(self._open & changes.deleted):
            self._ask("updateOpen", closedFiles=closed)
        self._open -= changes.deleted
        for number, watch in list(self._watches.items()):
            created, deleted = _seen_by(watch, changes.created), _seen_by(watch, changes.deleted)
            if created or deleted:
                self._post("watchChange", {"id": number, "created": created, "deleted": deleted})

    def config_of(self, path: str) -> str:
        return str(self._ask("projectInfo", file=path, needFileNameList=False)["configFileName"])

    def files_of(self, config: str, inspection: Inspection) -> set[str]:
        return set(self._ask("projectInfo", file=config, projectFileName=config, needFileNameList=True)["fileNames"])

    def syntax_errors(self, paths: Sequence[str], config: str, inspection: Inspection) -> list[Finding]:
        found = (each for path in paths for each in self._diagnostics("syntactic", path, config))
        return [structs.replace(each, halts=True) for each in found]

    def type_errors(self, paths: Sequence[str], config: str) -> Iterator[tuple[str, list[Finding]]]:
        return ((path, self._diagnostics("semantic", path, config)) for path in paths)

    def _diagnostics(self, kind: str, path: str, config: str) -> list[Finding]:
        return [
            Finding(path, each["start"]["line"], f"TS{each['code']}", each["text"])
            for each in self._ask(f"{kind}DiagnosticsSync", file=path, projectFileName=config)
            if each["category"] == "error"
        ]

    def _post(self, command: str, arguments: Message) -> int:
        number = next(self._numbers)
        self.send(orjson.dumps({"seq": number, "type": "request", "command": command, "arguments": arguments}) + b"\n")
        return number

    def _ask(self, command: str, **arguments: object) -> Any:
        number = self._post(command, arguments)
        while (message := self.receive()).get("request_seq") != number:
            if message.get("event") in ("createFileWatcher", "createDirectoryWatcher"):
                self._watches[message["body"]["id"]] = message["body"]
            elif message.get("event") == "closeFileWatcher":
                self._watches.pop(message["body"]["id"], None)
        if not message["success"]:
            raise self.failure(message.get("message", ""))
        return message.get("body")


def _seen_by(watch: Message, paths: set[str]) -> list[str]:
    """Return the changed paths that one of the server's watchers should be told about.

    A folder's watcher hears of the folders on the way to a file, too.
    """
    top = watch["path"]
    if "recursive" not in watch:
        return [top] if top in paths else []
    inside = (Path(path) for path in paths if is_within(path, top))
    steps = {str(step) for path in inside for step in (path, *path.parents) if is_within(str(step), top)}
    return sorted(step for step in steps if watch["recursive"] or os.path.dirname(step) == top)


class NativeServer(LanguageServer):
    watches_the_disk = False
    lists_what_it_is_shown = False  # its lists of files come from the command line, which reads the disk

    def __init__(self, inspection: Inspection, program: str) -> None:
        settings = {
            "disableAutomaticTypeAcquisition": True,
            "tsserver": {"automaticTypeAcquisition": {"enabled": False}},
        }
        sections = dict.fromkeys(("typescript", "js/ts"), settings | {"reportStyleChecksAsWarnings": False})
        super().__init__(
            "TypeScript's language server",
            [program, "--lsp", "--stdio"],
            inspection,
            sections,
            {"GOMEMLIMIT": f"{heap_mb(inspection)}MiB"},
        )
        self._answered: dict[str, list[Finding]] = {}

    def tell(self, method: str, parameters: object) -> None:
        self._answered = {}  # whatever it is told can change them
        super().tell(method, parameters)

    def config_of(self, path: str) -> str:
        return str(self.ask("custom/projectInfo", {"textDocument": {"uri": uri_of(path)}})["configFilePath"])

    def files_of(self, config: str, inspection: Inspection) -> set[str]:
        """Return the files of a project and of the projects that it references.

        The server reads a referenced project's sources, where the command line lists what they are built into.
        """
        return {path for each in with_references(Path(config)) for path in tsc.listing(inspection, str(each))[1]}

    def syntax_errors(self, paths: Sequence[str], config: str, inspection: Inspection) -> list[Finding]:
        """Return the syntax errors, if these files have any.

        The server does not tell syntax errors from type errors, so tsc is asked when one may be of syntax.
        """
        self._answered |= self._errors([path for path in paths if path not in self._answered])
        if not any(_MAY_BE_SYNTAX.fullmatch(each.code) for path in paths for each in self._answered[path]):
            return []
        if inspection.overlay:
            raise NeedsColdRun
        return tsc.listing(inspection, config)[0]

    def type_errors(self, paths: Sequence[str], config: str) -> Iterator[tuple[str, list[Finding]]]:
        self._answered |= self._errors([path for path in paths if path not in self._answered])
        return ((path, self._answered[path]) for path in paths)

    def _errors(self, paths: Sequence[str]) -> Iterator[tuple[str, list[Finding]]]:
        for path, found in self.errors(paths):
            yield path, [structs.replace(each, code=f"TS{each.code}") for each in found]


def _packages_of(program: str) -> Iterator[Path]:
    """The places where a compiler's package may be. pnpm's programs are scripts, and not links into the package."""
    yield Path(os.path.realpath(program)).parents[1]
    yield Path(program).parents[1] / "typescript"


def compiler_id(program: str) -> str:
    """Return an id for a compiler that is the same however each package links to it."""
    package = next((each for each in _packages_of(program) if (each / "package.json").is_file()), Path(program))
    return f"{os.path.basename(program)} {package.resolve()}"


def server_for(inspection: Inspection, program: str) -> TsServer | NativeServer:
    for package in _packages_of(program):
        version = re.search(r'"version":\s*"(\d+)\.(\d+)', read_text(package / "package.json"))
        if os.path.basename(program) == "tsgo" or (version and int(version[1]) >= 7):
            return NativeServer(inspection, program)
        if version and (script := package / "lib/tsserver.js").is_file():
            return TsServer(inspection, script, (int(version[1]), int(version[2])))
    raise NeedsColdRun
