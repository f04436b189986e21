"""Which imported npm packages a project has not declared."""

import json
import re
from collections.abc import Collection
from pathlib import Path

from interlinked_harness.core.project.files import read_text
from interlinked_harness.graph.javascript.tsconfig import read_tsconfig

_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_NODE_MODULES = """assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel
dns domain events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl
stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib"""
_HOSTS_MODULES = "bun electron k6 meteor vscode server-only client-only @docusaurus @generated @jest @site @theme"
_PROVIDED = frozenset(f"{_NODE_MODULES} {_HOSTS_MODULES}".split())
_ALIAS_FILES = re.compile(r"(?:[\w-]+\.config|\.babelrc|deno|import_?map|webpack)\b")


def undeclared(packages: Collection[str], folders: list[Path]) -> list[str]:
    """Return the packages that no package.json declares, and that are not aliases for project files.

    `folders` lead from the importing file up to the top of the project. With no manifest, the result is empty.
    """
    wanted = [name for name in packages if name.partition("/")[0] not in _PROVIDED]
    declared = _declared_packages(folders) if wanted else None
    if declared is None:
        return []
    missing = [name for name in wanted if declared.isdisjoint((name, _types_package(name)))]
    local = _local_names(folders) if missing else set()
    return [name for name in missing if name.partition("/")[0] not in local]


def declared(packages: Collection[str], folders: list[Path]) -> list[str]:
    """Return the packages that a package.json declares, either themselves or their types."""
    names = _declared_packages(folders) or set()
    return [name for name in packages if not names.isdisjoint((name, _types_package(name)))]


def _declared_packages(folders: list[Path]) -> set[str] | None:
    """Collect the package names in these folders' package.json files.

    Returns None if there is none, or if one cannot be parsed.
    """
    texts = [text for folder in folders if (text := read_text(folder / "package.json"))]
    try:
        manifests = [json.loads(text) for text in texts]
        names = {name for each in manifests for key in _DEPENDENCY_KEYS for name in each.get(key, ())}
        return names | {each.get("name") for each in manifests} if manifests else None
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None


def _local_names(folders: list[Path]) -> set[str]:
    """Collect the first parts of an import specifier that an alias or a base folder may resolve to a project file."""
    names: set[str] = set()
    for folder in folders:
        bases = [folder, folder / "src", folder / "packages"]
        for path in folder.glob("*"):
            if re.fullmatch(r"[jt]sconfig.*\.json", path.name):
                config = read_tsconfig(path)
                names |= {alias.partition("/")[0].rstrip("*") for alias in config.paths}
                bases += filter(None, [config.base_url])
            elif _ALIAS_FILES.match(path.name) and re.search('alias|"imports"', text := read_text(path), re.I):
                names |= set(re.findall(r"[@\w-]+", text))
        names |= {path.name.partition(".")[0] for base in bases for path in base.glob("*")}
    return names


def _types_package(name: str) -> str:
    return "@types/" + name.lstrip("@").replace("/", "__")
