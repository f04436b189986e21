"""Chooses a Go toolchain for a module among those that are already on this machine.

Go cannot be left to do that. It looks up even a cached toolchain in its checksum database, so with the network
switched off it refuses them all.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.core.project.files import folders_up, read_text

_Version = tuple[int, int, int, int]

_VERSION = re.compile(r"(\d+)\.(\d+)(?:(\.|rc|beta)(\d+))?")
_STAGES = (None, "beta", "rc", ".")  # to Go, 1.22 comes before 1.22rc1, and that before 1.22.0
_ASKED = ("GOVERSION", "GOMODCACHE", "GOHOSTOS", "GOHOSTARCH")


def toolchain_variables(inspection: Inspection) -> dict[str, str]:
    """Return the variables under which `go` is the module's toolchain, and fetches no other."""
    variables = {"GOTOOLCHAIN": "local"}
    if root := _newer_toolchain(inspection):
        variables |= {"GOROOT": str(root), "PATH": f"{root}/bin{os.pathsep}{inspection.installation.search_path}"}
    return variables


def _newer_toolchain(inspection: Inspection) -> Path | None:
    """Return the folder of the toolchain to use in place of the installed one, if there is need of one."""
    files = (each / name for name in ("go.work", "go.mod") for each in folders_up(inspection.folder, inspection.tree))
    manifest = next(filter(None, map(read_text, files)), "")
    go = inspection.installation.find("go") if manifest else None
    if go is None:
        return None
    answers = inspection.run([go, "env", *_ASKED], env={"GOTOOLCHAIN": "local"}).stdout.splitlines()
    if len(answers) != len(_ASKED):
        return None  # the run itself will say what is wrong
    installed, modules, system, processor = answers
    least = _version_in(manifest, "go")
    wanted = max(least, _version_in(manifest, "toolchain"))
    if _version(installed) >= wanted:
        return None
    cached = dict(_cached(Path(modules), f"{system}-{processor}"))
    if wanted in cached:
        return cached[wanted]
    if _version(installed) >= least:
        return None
    return next((cached[version] for version in sorted(cached) if version >= least), None)


def _cached(modules: Path, platform: str) -> Iterator[tuple[_Version, Path]]:
    """Yield the toolchains that Go has fetched, and those that golang.org/dl has."""
    for root in (*modules.glob(f"golang.org/toolchain@*-go1*.{platform}"), *Path.home().glob("sdk/go1*")):
        if os.access(root / "bin/go", os.X_OK):  # Go makes it executable once it is whole and verified
            yield _version(root.name.rpartition("go")[2]), root


def _version_in(manifest: str, directive: str) -> _Version:
    line = re.search(rf"^[ \t]*{directive}[ \t]+(\S+)", manifest, re.M)
    return _version(line[1] if line else "")


def _version(text: str) -> _Version:
    found = _VERSION.search(text)
    if found is None:
        return 0, 0, 0, 0
    return int(found[1]), int(found[2]), _STAGES.index(found[3]), int(found[4] or 0)
