"""Keeps Pyright's language server warm."""

import os
import time
import tomllib
from collections.abc import Callable
from pathlib import Path

from wcmatch import glob

from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.tools import pyright
from interlinked_harness.checks.warm.disk import Changes
from interlinked_harness.checks.warm.keeper import NeedsColdRun
from interlinked_harness.checks.warm.lsp import LanguageServer
from interlinked_harness.checks.warm.python import WarmPython
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax import jsonc


class WarmPyright(WarmPython):
    server: LanguageServer

    def __init__(self, inspection: Inspection) -> None:
        program = Path(pyright.program(inspection)).with_name("pyright-langserver")
        if not program.is_file():
            raise NeedsColdRun
        super().__init__(inspection, str(program))
        self._is_checked = _checked_files(inspection.folder)
        self._shown: dict[str, str] = {}
        settings = {"python": {"pythonPath": inspection.local_program("python")}}
        self.server = LanguageServer("pyright", [str(program), "--stdio"], inspection, settings, pyright.OFFLINE)

    def notice(self, changes: Changes, inspection: Inspection) -> None:
        self.server.deadline = time.monotonic() + inspection.timeout_s
        self.server.notice(changes)

    def check(self, inspection: Inspection) -> Look:
        return self.check_as_if(self.disk.texts, inspection)

    def check_as_if(self, texts: dict[str, str], inspection: Inspection) -> Look:
        self.server.deadline = time.monotonic() + inspection.timeout_s
        # It finds the project's files in its own time, and until then calls them clean. An open one it always checks.
        texts = {path: text for path, text in texts.items() if path in self._shown or self._is_checked(path)}
        self.server.show({path: text for path, text in texts.items() if self._shown.get(path) != text})
        self._shown = texts
        return [each for _, found in self.server.errors(sorted(self._shown)) for each in found]


def _checked_files(folder: Path) -> Callable[[str], bool]:
    def matcher(names: list[str]) -> Callable[[str], bool]:
        globs = [os.path.normpath(os.path.join(glob.escape(str(folder)), name)) for name in names]
        return glob.compile([*globs, *(f"{each}/**" for each in globs)], flags=glob.GLOBSTAR | glob.DOTGLOB).match

    try:
        own = read_text(folder / "pyrightconfig.json")
        config = jsonc.loads(own) if own else tomllib.loads(read_text(folder / "pyproject.toml"))["tool"]["pyright"]
    except KeyError:
        config = {}
    except ValueError as error:
        raise NeedsColdRun from error  # pyright is the one to complain about it
    if not isinstance(config, dict) or "extends" in config:
        raise NeedsColdRun
    is_included, is_excluded = matcher(config.get("include") or ["."]), matcher(config.get("exclude") or [])
    return lambda path: is_included(path) and not is_excluded(path)
