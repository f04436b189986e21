"""Warns of an agent that is older than any version in which we know our hooks to work."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.agents.provider import Provider
from interlinked_harness.cli.diagnosis.items import Health, Item

_TIMEOUT_S = 20


def version_items(provider: Provider) -> Iterator[Item]:
    """Examine each of the agent's programs that is on PATH. One that is only inside an editor cannot be asked."""
    if not provider.known_versions:
        return
    # A relative entry would find a program that has come with a clone.
    path = os.pathsep.join(each for each in os.get_exec_path() if os.path.isabs(each))
    for name in provider.programs:
        if program := shutil.which(name, path=path):
            yield _item(provider, program)


def _item(provider: Provider, program: str) -> Item:
    name, version = f"{provider.name} version", _version_of_package(program)
    # Some take seconds to start, so the package is asked first. Some update themselves, and leave the package behind.
    if not version or _missed_version(provider, version):
        version = _version_printed_by(program) or version
    if not version:
        fix = f"make sure that it is {' or '.join(provider.known_versions)}, or later"
        return Item(name, Health.WARN, f"`{program} --version` gave no version.", fix)
    if wanted := _missed_version(provider, version):
        detail = f"{provider.title} {version} is older than {wanted}, the oldest that is known to work."
        return Item(name, Health.WARN, f"{detail} {provider.when_older}", f"upgrade {program}")
    return Item(name, Health.PASS, f"{program} is {version}.")


def _missed_version(provider: Provider, version: str) -> str:
    """Return the known version that this one falls short of, if any. The nearest line of releases counts."""
    found = _numbers(version)
    known = min(provider.known_versions, key=lambda each: abs(_numbers(each)[0] - found[0]))
    return known if found < _numbers(known) else ""


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _version_in(text: str) -> str:
    found = re.search(r"\d{1,9}(?:\.\d{1,9}){1,2}", text)
    return found[0] if found else ""


def _version_of_package(program: str) -> str:
    """The version of the npm package that a program belongs to, if it belongs to one."""
    package = re.match(r".*/node_modules/(?:@[^/]+/)?[^/]+(?=/)", os.path.realpath(program))
    if package is None:
        return ""
    try:
        return _version_in(json.loads(Path(package[0], "package.json").read_bytes())["version"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def _version_printed_by(program: str) -> str:
    try:
        run = subprocess.run(
            [program, "--version"],
            cwd="/",  # so that it loads no project's settings
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_S,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return _version_in((run.stdout or run.stderr).decode(errors="replace"))
