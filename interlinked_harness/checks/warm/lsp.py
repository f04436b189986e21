"""A client of the Language Server Protocol, as far as pulling diagnostics needs one."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import orjson

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.warm.channel import Channel, Message
from interlinked_harness.checks.warm.disk import Changes

_ERROR = 1
_AT_ONCE = 8
_CAPABILITIES = {
    # Offering to watch the files keeps the server from doing so.
    "workspace": {"configuration": True, "didChangeWatchedFiles": {"dynamicRegistration": True}},
    "textDocument": {"diagnostic": {"dynamicRegistration": True}},
}
_LANGUAGES = {
    "ts": "typescript",
    "tsx": "typescriptreact",
    "js": "javascript",
    "jsx": "javascriptreact",
    "py": "python",
}


def uri_of(path: str | Path) -> str:
    return Path(path).as_uri()


def path_of(uri: str) -> str:
    return unquote(urlsplit(uri).path)


class LanguageServer(Channel):
    def __init__(
        self,
        name: str,
        argv: Sequence[str],
        inspection: Inspection,
        settings: Mapping[str, object],
        env: Mapping[str, str] = {},
    ) -> None:
        super().__init__(name, argv, inspection, env)
        self._settings = settings
        self._numbers = itertools.count(1)
        self._open: set[str] = set()
        root = uri_of(inspection.folder)
        places = {"rootUri": root, "workspaceFolders": [{"uri": root, "name": "project"}]}
        try:
            self.ask("initialize", {"processId": None, "capabilities": _CAPABILITIES, **places})
        except CannotCheck:
            self.close()
            raise
        self.tell("initialized", {})

    def tell(self, method: str, parameters: object) -> None:
        self._post({"method": method, "params": parameters})

    def ask(self, method: str, parameters: object) -> Any:
        return next(self._ask_each(method, [parameters]))

    def show(self, texts: Mapping[str, str]) -> None:
        """Send these texts to the server, which from then on uses them in place of the files on disk."""
        for path, text in texts.items():
            self._show(path, text)

    def _show(self, path: str, text: str) -> None:
        document = {"uri": uri_of(path), "version": next(self._numbers)}
        if path in self._open:
            self.tell("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})
        else:
            self._open.add(path)
            language = _LANGUAGES.get(path.rpartition(".")[2].lower().lstrip("cm").rstrip("i"), "json")
            self.tell("textDocument/didOpen", {"textDocument": document | {"languageId": language, "text": text}})

    def notice(self, changes: Changes) -> None:
        for path in self._open & changes.deleted:
            self.tell("textDocument/didClose", {"textDocument": {"uri": uri_of(path)}})
        self._open -= changes.deleted
        kinds = enumerate((changes.created, changes.modified, changes.deleted), 1)
        if events := [{"uri": uri_of(path), "type": kind} for kind, paths in kinds for path in paths]:
            self.tell("workspace/didChangeWatchedFiles", {"changes": events})

    def errors(self, paths: Sequence[str]) -> Iterator[tuple[str, list[Finding]]]:
        questions = ({"textDocument": {"uri": uri_of(path)}} for path in paths)
        for path, report in zip(paths, self._ask_each("textDocument/diagnostic", questions), strict=True):
            if not isinstance(report, dict) or "items" not in report:
                raise self.failure(f"it gave no report on {Path(path).name}")
            yield path, findings_of(path, report["items"])

    def _ask_each(self, method: str, questions: Iterable[object]) -> Iterator[Any]:
        remaining = iter(questions)
        while batch := {next(self._numbers): each for each in itertools.islice(remaining, _AT_ONCE)}:
            for number, parameters in batch.items():
                self._post({"id": number, "method": method, "params": parameters})
            answers: dict[int, Any] = {}
            while len(answers) < len(batch):
                message = self.receive()
                if "method" in message:
                    self._serve(message)
                elif "error" in message:
                    raise self.failure(str(message["error"].get("message")))
                elif message.get("id") in batch:
                    answers[message["id"]] = message.get("result")
            yield from (answers[number] for number in batch)

    def _serve(self, message: Message) -> None:
        if "id" in message:
            asked = message["params"]["items"] if message["method"] == "workspace/configuration" else None
            self._post({"id": message["id"], "result": asked and [self._settings.get(e.get("section")) for e in asked]})

    def _post(self, message: Message) -> None:
        body = orjson.dumps({"jsonrpc": "2.0", **message})
        self.send(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))


def findings_of(path: str, diagnostics: Iterable[Message]) -> list[Finding]:
    return [
        Finding(path, each["range"]["start"]["line"] + 1, str(each.get("code", "")), each["message"])
        for each in diagnostics
        if each.get("severity", _ERROR) == _ERROR
    ]
