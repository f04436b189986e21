"""Resolve JavaScript and TypeScript imports to files."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.syntax.package_json import table
from interlinked_harness.core.syntax.profiles import TS, has_type, is_generated_or_vendored
from interlinked_harness.graph.files import Files, OnDisk, parent_of
from interlinked_harness.graph.javascript.packages import Packages, best_match, mapped
from interlinked_harness.graph.javascript.tsconfig import TsConfig, read_tsconfig, with_references
from interlinked_harness.graph.outline import Import, Link, Resolution

PACKAGE = re.compile(r"(@[a-z\d][\w.-]*/)?[a-z\d][\w.-]*(?=/|$)")
INSTALLED = "<installed>"

_EXTENSIONS = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs", ".json", ".node", ".vue")
# A bundler may pick by platform: `./Button` for Button.ios.js and Button.android.js.
_BY_PLATFORM = tuple(f".{each}{ending}" for each in ("ios", "android", "native", "web") for ending in _EXTENSIONS[:5])
_COMPILED_FROM = {
    ".js": (".ts", ".tsx", ".d.ts", ".js", ".jsx"),
    ".jsx": (".tsx", ".ts", ".d.ts"),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
}
DECLARATION = re.compile(r"\.d\.([cm]?)ts$")
_BUILT = re.compile(r"^(?:dist|build|lib|out)(?:/(?:esm|cjs|es|types|src))*/")
# Frameworks generate these beside the source, in a folder that only their own config names.
_GENERATED = re.compile(r"(^|/)[$+]types(/|\.js$|$)")


class Found(NamedTuple):
    file: str | None = None
    is_own: bool = False  # it can mean nothing but a file of the project
    package: str = ""


class JavaScriptResolver:
    def __init__(self, files: Files) -> None:
        self._files = files
        self.packages = Packages(files)
        self._configs_in = cache(self._read_configs)

    def resolve(self, importer: str, via: Import) -> Resolution:
        folder, specifier = parent_of(importer), via.specifier[:1] + re.split("[?#]", via.specifier[1:])[0]
        config = self.config_of(importer)
        found = self._files.remembered((id(config), folder, specifier), partial(self.find, specifier, folder, config))
        if found.file is None:
            if found.is_own:
                return Resolution(missing=(specifier,), package=found.package)
            return Resolution(package=found.package)
        if specifier != via.specifier:  # a bundler makes something else of the file
            return Resolution((Link(found.file, via),))
        is_declared = DECLARATION.search(found.file)
        code = self._files.first(DECLARATION.sub(r".\1js", found.file)) if is_declared else None
        if code is None:
            return Resolution((Link(found.file, via, via.taken),))
        named, other = (found.file, code) if via.is_type_only or has_type(importer, TS) else (code, found.file)
        return Resolution((Link(named, via, via.taken), Link(other, via)))

    def config_of(self, path: str) -> TsConfig:
        """Return a file's tsconfig: the nearest one, or one of its references if that lists the file."""
        configs = self._configs_in(parent_of(path))
        listing = (each for each in configs if any(is_within(path, str(top)) for top in each.includes))
        return configs[0] if len(configs) == 1 else next(listing, configs[0])

    def find(self, specifier: str, folder: str, config: TsConfig) -> Found:
        first = partial(self._first, config=config, is_folder=specifier.endswith(("/", "/.", "..")) or specifier == ".")
        if specifier.partition("/")[0] in (".", ".."):
            place = os.path.normpath(f"{folder}/{specifier}")
            inner = (os.path.relpath(place, root) for root in config.root_dirs if is_within(place, str(root)))
            file = first([place, *(f"{root}/{name}" for name in inner for root in config.root_dirs)])
            return Found(file, not (file or config.root_dirs or self._may_be_generated(specifier, place)))
        package = PACKAGE.match(specifier)
        if file := self.aliased(specifier, config):
            return Found(file)
        conditions = ("types", "import", "node", "default", *config.conditions)
        if specifier.startswith("#") and (own := next(self.packages.around(folder), None)):
            targets = mapped(table(self.packages.manifest(own).fields, "imports"), specifier, conditions)
            return Found(self._source_of((os.path.normpath(f"{own}/{each}") for each in targets), own))
        if package and (own := self.packages.named(package[0], folder)):
            return Found(self._source_of(self.packages.entries(own, f".{specifier[package.end() :]}", conditions), own))
        if (alias := best_match(config.paths, specifier)) and not alias[0].startswith("*"):
            # An alias that matches no file falls through to node_modules.
            is_elsewhere = package is not None and installed(package[0], folder) is not None
            places = _aliases(specifier, config)
            return Found(is_own=not (is_elsewhere or any(self._may_be_generated(specifier, each) for each in places)))
        return Found(package=package[0] if package else "")

    def aliased(self, specifier: str, config: TsConfig) -> str | None:
        """Resolve a specifier through the tsconfig's `paths` or `baseUrl`."""
        from_base = [os.path.normpath(config.base_url / specifier)] if config.base_url else []
        return self._first([*_aliases(specifier, config), *from_base], config)

    def _may_be_generated(self, specifier: str, place: str) -> bool:
        is_unbuilt = is_generated_or_vendored(place.removeprefix(self._files.tree)) and not os.path.isdir(
            parent_of(place)
        )
        return is_unbuilt or "/node_modules/" in place or _GENERATED.search(specifier) is not None

    def _first(self, places: Iterable[str], config: TsConfig, *, is_folder: bool = False) -> str | None:
        ways = (self._index,) if is_folder else (self._file, self._index)
        return next(filter(None, (way(place, config) for place in places for way in ways)), None)

    def _file(self, place: str, config: TsConfig) -> str | None:
        stem, extension = os.path.splitext(place)
        first, suffixes = self._files.first, (*config.module_suffixes, "")
        return (
            first(stem, (suffix + each for suffix in suffixes for each in _COMPILED_FROM.get(extension, ())))
            or first(place)
            or first(place, (suffix + each for suffix in suffixes for each in _EXTENSIONS))
            or first(place, _BY_PLATFORM)
        )

    def _index(self, folder: str, config: TsConfig) -> str | None:
        if not self._files.has_folder(folder):
            return None
        mains = (os.path.normpath(f"{folder}/{name}") for name in self.packages.main_files(folder))
        places = (place for each in (*mains, folder) for place in (each, f"{each}/index") if place != folder)
        found = next(filter(None, (self._file(place, config) for place in places)), None)
        return found or self._files.first(f"{folder}/package.json")

    def _source_of(self, places: Iterable[str], package: str) -> str | None:
        """Find the source file behind a package's entry points, which usually name its build output."""
        config = self._configs_in(package)[0]
        return self._first([source for place in places for source in possible_sources(place, package, config)], config)

    def _read_configs(self, folder: str) -> list[TsConfig]:
        own = next(filter(os.path.isfile, (f"{folder}/tsconfig.json", f"{folder}/jsconfig.json")), None)
        if own is None:
            return self._configs_in(parent_of(folder)) if len(folder) > len(self._files.tree) else [TsConfig()]
        configs = [read_tsconfig(each) for each in dict.fromkeys((Path(own), *with_references(Path(own))))]
        self._files.depend_on(str(path) for each in configs for path in (*each.sources, *each.absent))
        return configs


def _aliases(specifier: str, config: TsConfig) -> list[str]:
    alias, base = best_match(config.paths, specifier), config.base_url or config.paths_folder
    if alias is None:
        return []
    pattern, wildcard_text = alias
    targets = (each.replace("*", wildcard_text) for each in config.paths[pattern])
    return [os.path.normpath(os.path.join(base or "", each)) for each in targets]


def possible_sources(place: str, package: str, config: TsConfig) -> Iterator[str]:
    """Yield the paths, with and without an ending, of what a package's file may have been built from."""
    code = DECLARATION.sub(r".\1js", place)
    names = (code, os.path.splitext(code)[0])
    if config.out_dir and is_within(place, str(config.out_dir)):
        roots = [config.root_dir] if config.root_dir else [f"{package}/src", package]
        yield from (f"{root}{name.removeprefix(str(config.out_dir))}" for root in roots for name in names)
    yield place
    yield from (f"{package}/{_BUILT.sub('src/', name.removeprefix(f'{package}/'))}" for name in names)


def installed(package: str, folder: str) -> Path | None:
    places = (up / "node_modules" / package for up in (Path(folder), *Path(folder).parents))
    return next((place for place in places if place.exists()), None)


def certain_target(tree: str, folder: str, specifier: str, configs: Collection[TsConfig]) -> str | None:
    """Resolve a bare specifier, if the compiler is certain to resolve it the same way under all these configs.

    Returns a file, INSTALLED for a package from outside the project, or None if it is not certain.
    """
    if specifier.startswith("node:"):
        return INSTALLED
    resolver = JavaScriptResolver(OnDisk(tree))
    files = {resolver.aliased(specifier, config) for config in configs}
    if files - {None}:
        return next((file for file in files if file and len(files) == 1 and has_type(file, TS)), None)
    package = PACKAGE.match(specifier)
    if not package or specifier.startswith("#") or any(best_match(config.paths, specifier) for config in configs):
        return None
    own = resolver.packages.around(folder)
    place = next(
        (Path(each) for each in own if resolver.packages.manifest(each).fields.get("name") == package[0]), None
    )
    if (place := place or installed(package[0], folder)) is None:
        has_other_means = any((each / ".pnp.cjs").exists() for each in (Path(folder), *Path(folder).parents))
        return None if has_other_means else INSTALLED  # it can only be a package that is missing or declared
    if "node_modules" in (linked := place.resolve()).parts:
        return INSTALLED
    # A package of the workspace. Its entry is certain if it is the same however the import is compiled.
    subpath, ways = f".{specifier[package.end() :]}", ("import", "require")
    conditions = [("types", way, *config.conditions, "default") for way in ways for config in configs]
    files = {
        next(filter(os.path.isfile, resolver.packages.entries(str(linked), subpath, each)), None) for each in conditions
    }
    return files.pop() if len(files) == 1 else None
