"""Compiles the native relay into the wheel. Without a compiler the wheel is pure, and hooks use the Python relay."""

import os
import shlex
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_SOURCE, _PROGRAM = "interlinked_harness/hook/relay.c", "interlinked_harness/hook/relay-native"


class NativeRelay(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        program = Path(self.root if version == "editable" else self._scratch.name, _PROGRAM)
        program.parent.mkdir(parents=True, exist_ok=True)
        # A static one starts sooner, but not every system can link one.
        if not any(self._compiles(program, *flags) for flags in (["-static"], [])):
            self.app.display_warning("The native relay could not be compiled, so hooks will use the slower Python one.")
        elif version != "editable":
            build_data["force_include"][str(program)] = _PROGRAM
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _compiles(self, program: Path, *flags: str) -> bool:
        command = [*shlex.split(os.environ.get("CC", "cc")), "-O2", "-s", *flags, "-o", str(program), _SOURCE]
        try:
            subprocess.run(command, cwd=self.root, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            return False
        return True
