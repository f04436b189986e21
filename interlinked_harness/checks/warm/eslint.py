"""Keeps ESLint warm for one folder with a config, in `eslint_server.cjs`."""

import os
import time
from pathlib import Path

import msgspec
import orjson

from interlinked_harness.checks.environments.records import node_records_above
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.tools import eslint
from interlinked_harness.checks.warm.channel import Channel
from interlinked_harness.checks.warm.disk import Disk
from interlinked_harness.checks.warm.keeper import Checker, NeedsColdRun, Outdated, heap_mb
from interlinked_harness.core.project.files import folders_up
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.core.syntax.profiles import JS, TS, has_type, is_test

_SCRIPT = Path(__file__).with_name("eslint_server.cjs")
_SUPPRESSIONS = "eslint-suppressions.json"  # only ESLint's command line applies it
_CONFIGS = (*(f"eslint.config.{each}" for each in ("js", "mjs", "cjs", "ts", "mts", "cts")), ".eslintignore")
_MOST_CANDIDATES = 50


class _Answer(msgspec.Struct, rename="camel"):
    is_outdated: bool = False
    results: list[eslint.Result] = []


class WarmEslint(Checker):
    server: Channel
    slots = "linter"

    def __init__(self, inspection: Inspection) -> None:
        self._program, self._options = eslint.program(inspection), eslint.own_options(inspection.folder)
        if (inspection.folder / _SUPPRESSIONS).exists():
            raise NeedsColdRun
        self._disk = Disk(lambda name: False)
        folders = list(folders_up(inspection.folder, inspection.tree))
        self._disk.depend_on(f"{folder}/{name}" for folder in folders for name in (*_CONFIGS, _SUPPRESSIONS))
        self._disk.depend_on((self._program, *map(str, node_records_above(inspection.folder, inspection.tree))))
        node = inspection.program("node", "install Node.js")
        settings = orjson.dumps(_as_settings(self._options)).decode()
        argv = [node, f"--max-old-space-size={heap_mb(inspection)}", str(_SCRIPT), self._program, settings]
        self.server = Channel("ESLint", argv, inspection, eslint.READS_INPUT)
        self._is_used = False

    def look(self, inspection: Inspection) -> list[Finding]:
        if self._disk.has_other_setup() or (self._is_used and self._cannot_follow(inspection)):
            raise Outdated
        self.server.deadline = time.monotonic() + inspection.timeout_s
        was_used, self._is_used = self._is_used, True
        if not (inspection.files or inspection.has_deletions):
            self._ask({"texts": {}, "wanted": []} if was_used else {"candidates": _samples(inspection.folder)})
            return []
        texts = {str(file): inspection.text(file) for file in inspection.files}
        return eslint.findings_in(self._ask({"texts": texts, "wanted": list(map(str, eslint.to_lint(inspection)))}))

    def _cannot_follow(self, inspection: Inspection) -> bool:
        """Whether the setup has changed unseen by the server. A new declaration file may add globals."""
        added = (path for path, content in inspection.before.items() if content is None and not inspection.overlay)
        setup = eslint.program(inspection), eslint.own_options(inspection.folder)
        return setup != (self._program, self._options) or any(".d." in os.path.basename(path) for path in added)

    def _ask(self, request: dict[str, object]) -> list[eslint.Result]:
        self.server.send(orjson.dumps(request) + b"\n")
        answer = msgspec.convert(self.server.receive(), _Answer)
        if answer.is_outdated:
            raise Outdated
        return answer.results


def _as_settings(options: list[tuple[str, str]]) -> dict[str, object]:
    """The options of ESLint's command line, as its API takes them."""

    def values(*names: str) -> list[str]:
        return [value for name, value in options if name in names]

    settings = {
        "flags": values("--flag"),
        "ignorePatterns": values("--ignore-pattern"),
        "overrideConfigFile": "".join(values("--config", "-c")[-1:]),
        "ignorePath": "".join(values("--ignore-path")[-1:]),
    }
    return {name: value for name, value in settings.items() if value}


def _samples(folder: Path) -> list[str]:
    """Files whose linting would load what most edits need: typed sources first, and no configs."""
    sources = (path for path in own_files(str(folder)) if has_type(path, (*TS, *JS)) and not is_test(path))
    ranked = sorted(
        sources,
        key=lambda path: (not has_type(path, TS), not path.startswith(f"{folder}/src/"), "." in Path(path).stem),
    )
    return ranked[:_MOST_CANDIDATES]
