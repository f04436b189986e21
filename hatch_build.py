"""Compiles the native relay into the wheel. Without a compiler the wheel is pure, and hooks use the Python relay."""

import os
import platform
import shlex
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_SOURCE, _PROGRAM = "interlinked_harness/hook/relay.c", "interlinked_harness/hook/relay-native"


def mac_target() -> tuple[str, str] | None:
    """Return the oldest macOS that the relay is built for, and its architecture. None on any other system."""
    system, _, rest = sysconfig.get_platform().partition("-")
    if system != "macosx":
        return None
    version, _, architecture = rest.partition("-")
    if architecture not in ("arm64", "x86_64"):  # Python is built for several, but the relay only for this machine's
        architecture = platform.machine()
    major = int(version.partition(".")[0])
    # Installers accept only a minor version of 0 from macOS 11 on, and nothing older than 11 for arm64.
    if major >= 11 or architecture == "arm64":
        version = f"{max(major, 11)}.0"
    return version, architecture


def platform_tag() -> str:
    target = mac_target()
    name = "-".join(("macosx", *target)) if target else sysconfig.get_platform()
    return name.replace("-", "_").replace(".", "_")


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
            build_data.update(pure_python=False, tag=f"py3-none-{platform_tag()}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _compiles(self, program: Path, *flags: str) -> bool:
        command = [*shlex.split(os.environ.get("CC", "cc")), "-O2", "-s", *flags, "-o", str(program), _SOURCE]
        environment = dict(os.environ)
        if target := mac_target():
            environment["MACOSX_DEPLOYMENT_TARGET"] = target[0]  # or the relay would need a newer macOS than its tag
        try:
            subprocess.run(command, cwd=self.root, env=environment, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            return False
        return True
