"""Generate a project's systemd unit or launchd plist from the templates."""

import os
import plistlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from interlinked_harness.core.project.interpreter import PACKAGE_FOLDER
from interlinked_harness.core.project.locations import Project

_PLAIN = frozenset(range(0x20, 0x7F)) - set(b'"\\')


def unit(project: Project, command: Sequence[str], environment: Mapping[str, str]) -> bytes:
    # systemd refuses a program whose own path has unusual characters, but takes any argument.
    arguments = ("/bin/sh", "-c", 'exec "$@"', "sh", *command)
    return (
        Template(_template("systemd/interlinked.service.in").read_text())
        .substitute(
            project=_escaped(str(project.root)),
            command=" ".join(f'"{_escaped(each)}"'.replace("$", "$$") for each in arguments),
            environment=" ".join(f'"{key}={_escaped(value)}"' for key, value in environment.items()),
        )
        .encode()
    )


def plist(project: Project, name: str, command: Sequence[str], environment: Mapping[str, str]) -> bytes:
    own = {
        "Label": name,
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(environment),
        "StandardErrorPath": str(project.stderr_file),
    }
    return plistlib.dumps(plistlib.loads(_template("launchd/interlinked.plist").read_bytes()) | own)


def _template(name: str) -> Path:
    """Find a template file, which is inside the package in a wheel and beside the package in a checkout."""
    return next(
        path for folder in (PACKAGE_FOLDER / "templates", PACKAGE_FOLDER.parent) if (path := folder / name).exists()
    )


def _escaped(text: str) -> str:
    return "".join(chr(each) if each in _PLAIN else f"\\x{each:02x}" for each in os.fsencode(text)).replace("%", "%%")
