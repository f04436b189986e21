"""Find the TypeScript projects in a tree that may use another project's sources."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from interlinked_harness.core.project.files import folders_up, is_within, read_text
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.graph.javascript.tsconfig import read_tsconfig, with_references


class _Manifest(msgspec.Struct, rename="camel"):
    name: str = ""
    dependencies: dict[str, object] = {}
    dev_dependencies: dict[str, object] = {}
    peer_dependencies: dict[str, object] = {}


def possible_dependents(config: Path, tree: Path) -> Iterator[Path]:
    """Yield the tsconfigs of the projects that may depend on `config`'s, nearest first.

    Such a project is in the same folder, references it, has a path alias into it, or depends on its package.
    """
    found = (Path(path) for path in own_files(str(tree)) if path.endswith("/tsconfig.json"))
    others = [each for each in with_references(*found) if each != config]
    package = _manifest(config.parent, tree).name
    for other in sorted(others, key=lambda each: -len(os.path.commonpath((each, config)))):
        manifest, settings = _manifest(other.parent, tree), read_tsconfig(other)
        needs = {*manifest.dependencies, *manifest.dev_dependencies, *manifest.peer_dependencies, manifest.name}
        base = settings.base_url or settings.paths_folder
        aliased = (os.path.normpath(f"{base}/{target}") for targets in settings.paths.values() for target in targets)
        is_aliased = any(is_within(target, str(config.parent)) for target in aliased)
        if other.parent == config.parent or (package and package in needs) or is_aliased or refers_to(other, config):
            yield other


def refers_to(other: Path, config: Path) -> bool:
    return config in with_references(other)


def _manifest(folder: Path, tree: Path) -> _Manifest:
    text = next(filter(None, (read_text(each / "package.json") for each in folders_up(folder, tree))), "")
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(text, type=_Manifest)
    return _Manifest()
