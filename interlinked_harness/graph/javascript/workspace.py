"""How the TypeScript projects in a tree use each other, and which sources their built declarations come from."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from interlinked_harness.core.project.files import folders_up, is_within, read_text
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.core.syntax.profiles import JS, TS, has_type
from interlinked_harness.graph.files import OnDisk
from interlinked_harness.graph.javascript.packages import Packages
from interlinked_harness.graph.javascript.resolver import DECLARATION, installed, possible_sources
from interlinked_harness.graph.javascript.surface import specifiers_in
from interlinked_harness.graph.javascript.tsconfig import read_tsconfig, with_references


class _Manifest(msgspec.Struct, rename="camel"):
    name: str = ""
    dependencies: dict[str, object] = {}
    dev_dependencies: dict[str, object] = {}
    peer_dependencies: dict[str, object] = {}

    @property
    def needs(self) -> set[str]:
        return {*self.dependencies, *self.dev_dependencies, *self.peer_dependencies}


def possible_dependents(config: Path, tree: Path) -> list[Path]:
    """List the tsconfigs of the projects that may depend on `config`'s: the direct ones first, nearest first."""
    found = (Path(path) for path in own_files(str(tree)) if path.endswith("/tsconfig.json"))
    configs = sorted(with_references(*found), key=lambda each: os.path.relpath(each, config.parent).count("/"))
    others = [_Project(each, tree) for each in configs if each != config]
    reached = [_Project(config, tree)]
    for used in reached:  # it grows, since a package passes on the types of those that it uses
        users = [each for each in others if each.may_use(used)]
        others = [each for each in others if each not in users]
        reached += users
    return [each.config for each in reached[1:]]


class _Project:
    def __init__(self, config: Path, tree: Path) -> None:
        self.config = config
        self._manifest = _manifest(config.parent, tree)
        self._packages = {*self._manifest.needs, self._manifest.name} - {""}
        self._references = set(with_references(config))
        settings = read_tsconfig(config)
        base = settings.base_url or settings.paths_folder
        self._aliased = [os.path.normpath(f"{base}/{each}") for targets in settings.paths.values() for each in targets]

    def may_use(self, other: "_Project") -> bool:
        """Whether it is in the same folder, references the other, has a path alias into it, or needs its package."""
        return (
            self.config.parent == other.config.parent
            or other.config in self._references
            or other._manifest.name in self._packages
            or any(is_within(target, str(other.config.parent)) for target in self._aliased)
        )


def refers_to(other: Path, config: Path) -> bool:
    return config in with_references(other)


def imports_package(folder: Path, config: Path, tree: Path) -> bool:
    """Whether the code in a folder imports the package that `config` belongs to, by its name."""
    package, manifest = _manifest(config.parent, tree).name, _manifest(folder, tree)
    wanted = {**manifest.peer_dependencies, **manifest.dev_dependencies, **manifest.dependencies}.get(package)
    link = installed(package, str(folder)) if wanted else None
    is_linked = link is not None and config.is_relative_to(link.resolve())
    if not (is_linked or str(wanted).startswith(("workspace:", "file:", "link:", "portal:"))):
        return False  # an example often depends on the published release
    texts = (read_text(path) for path in own_files(str(folder)) if has_type(path, (*TS, *JS)))
    return any(f"{each}/".startswith(f"{package}/") for text in texts for each in specifiers_in(text))


def uses_package(folder: Path, package: Path) -> bool:
    """Whether the code in a folder is part of a package, or declares it as a dependency."""
    own = next((each for each in (folder, *folder.parents) if (each / "package.json").exists()), folder)
    return own == package or _read_manifest(package).name in _read_manifest(own).needs


def package_of(path: Path, tree: Path) -> Path:
    """The nearest folder with a package.json that has a name. Build output often has one without."""
    named = (each for each in folders_up(path.parent, tree) if _read_manifest(each).name)
    return next(named, tree)


def source_of(declaration: str, tree: Path) -> str | None:
    """Find the TypeScript source that a package's declaration file was built from."""
    if not DECLARATION.search(declaration):
        return None
    package = package_of(Path(declaration), tree)
    configs = (read_tsconfig(each) for each in (package / "tsconfig.json", *package.glob("tsconfig.*.json")))
    stems = (stem for config in configs for stem in possible_sources(declaration, str(package), config))
    beside = DECLARATION.sub("", declaration)
    return next((stem + each for stem in stems if stem != beside for each in TS if os.path.isfile(stem + each)), None)


def unbuilt_entries(config: Path, tree: Path) -> Iterator[str]:
    """Yield the entry files that the project's workspace dependencies name, and that do not exist yet."""
    packages = Packages(OnDisk(str(tree)))
    for name in _manifest(config.parent, tree).needs:
        if (link := installed(name, str(config.parent))) and "node_modules" not in (place := link.resolve()).parts:
            yield from (each for each in packages.entries(str(place), ".", ("types",)) if not os.path.exists(each))


def _manifest(folder: Path, tree: Path) -> _Manifest:
    nearest = (each for each in folders_up(folder, tree) if (each / "package.json").exists())
    return _read_manifest(next(nearest, tree))


def _read_manifest(folder: Path) -> _Manifest:
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(read_text(folder / "package.json"), type=_Manifest)
    return _Manifest()
