"""TypeScript and JavaScript imports that name a project file which is not there."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from interlinked_harness.graph.tsconfig import TsConfig, read_tsconfig
from interlinked_harness.project.files import folders_up, read_text
from interlinked_harness.syntax.source import captures, line_of, text_of

SPECIFIERS = """
(import_statement source: (string) @specifier)
(export_statement source: (string) @specifier)
(import_require_clause source: (string) @specifier)
(call_expression function: (import) arguments: (arguments . (string) @specifier))
(call_expression function: (identifier) @_name arguments: (arguments . (string) @specifier) (#eq? @_name "require"))
"""
_EXTENSIONS = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs", ".json", ".node", ".vue")
_PLATFORMS = ("ios", "android", "native", "web")
_COMPILED_FROM = {
    ".js": (".ts", ".tsx", ".d.ts"),
    ".jsx": (".tsx",),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
}
# Frameworks generate these beside the source, in a folder that only their own config names.
_GENERATED = re.compile(r"(^|/)[$+]types(/|\.js$|$)")


def unresolved_imports(path: Path, tree: Path) -> Iterator[tuple[int, str]]:
    language = "typescript" if path.suffix.lower() in (".ts", ".mts", ".cts") else "tsx"
    configs = (folder / "tsconfig.json" for folder in folders_up(path.parent, tree))
    config = next((read_tsconfig(each) for each in configs if each.is_file()), TsConfig())
    for node in captures(language, SPECIFIERS, read_text(path)):
        specifier = text_of(node)[1:-1].partition("?")[0]
        if node.type != "string" or _GENERATED.search(specifier):
            continue
        places = places_of(specifier, path, config)
        if places and not any(map(_exists, places)) and not _is_package(specifier, path):
            yield line_of(node), specifier


def places_of(specifier: str, importer: Path, config: TsConfig) -> list[str]:
    """Empty for a specifier that we cannot hold against the project's files."""
    if specifier.split("/")[0] in (".", ".."):
        return [] if config.remaps_files else [os.path.normpath(importer.parent / specifier)]
    base = config.base_url or config.paths_folder or importer.parent
    places: list[str] = []
    for alias, targets in config.paths.items():
        prefix, star, suffix = alias.partition("*")
        if specifier == alias or (star and prefix and specifier.startswith(prefix) and specifier.endswith(suffix)):
            middle = specifier[len(prefix) : len(specifier) - len(suffix)]
            places += (os.path.normpath(base / target.replace("*", middle)) for target in targets)
    return places


def _exists(place: str) -> bool:
    stem, extension = os.path.splitext(place)
    files = [place, f"{place}/package.json", *(stem + source for source in _COMPILED_FROM.get(extension, ()))]
    files += (f"{place}{index}{each}" for index in ("", "/index") for each in _EXTENSIONS)
    # A bundler may pick by platform: `./Button` for Button.ios.js and Button.android.js.
    files += (
        f"{place}{index}.{each}{ending}"
        for index in ("", "/index")
        for each in _PLATFORMS
        for ending in _EXTENSIONS[:5]
    )
    return any(map(os.path.isfile, files))


def _is_package(specifier: str, importer: Path) -> bool:
    """An alias that matches no file falls through to node_modules."""
    package = re.match(r"(@[^/]+/)?\w[^/]*", specifier)
    return package is not None and any((folder / "node_modules" / package[0]).exists() for folder in importer.parents)


def is_installed_package(folder: str, specifier: str, configs: Iterable[TsConfig]) -> bool:
    """And neither one of the workspace's own, nor hidden by an alias."""
    if specifier.startswith("node:"):
        return True
    name = "/".join(specifier.split("/")[: 1 + specifier.startswith("@")])
    for config in configs:
        if any(fnmatch.fnmatchcase(specifier, alias) for alias in config.paths):
            return False
        if config.base_url and _exists(f"{config.base_url}/{name}"):
            return False
    places = (up / "node_modules" / name for up in (Path(folder), *Path(folder).parents))
    return next(("node_modules" in place.resolve().parts for place in places if name and place.exists()), False)
