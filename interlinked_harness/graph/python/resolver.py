"""Resolve Python imports to files."""

import contextlib
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

from msgspec import structs

from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax.package_json import table
from interlinked_harness.graph.files import Files, parent_of
from interlinked_harness.graph.outline import WHOLE, Import, Link, Resolution, Taken

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")

_ENDINGS = (".py", ".pyi", ".pyx", ".so", ".*.so", ".pyd", ".*.pyd")
# Those of other Python versions than the one that runs this.
_OTHER_VERSIONS = """_interpreters _typeshed aifc annotationlib asynchat asyncore audioop cgi cgitb chunk compression
crypt distutils imghdr imp lib2to3 mailcap msilib nis nntplib ossaudiodev pipes profiling smtpd sndhdr spwd sunau
telnetlib uu xdrlib __main__"""
_STANDARD = frozenset((*sys.stdlib_module_names, *_OTHER_VERSIONS.split()))
_PACKAGE_DIR = re.compile(r"""package_dir\s*=\s*(?:\{\s*["']{2}\s*:\s*["']|=\s*)([\w./-]+)""")


class _Module(NamedTuple):
    """The result of looking for a module.

    If it has neither `file` nor `folder`, it was not found. A namespace package has only a folder.
    """

    file: str | None = None
    folder: str | None = None
    is_missing: bool = False  # a package of the project's own lacks it
    last_package: str | None = None  # that package's file
    portions: tuple[str, ...] = ()  # a namespace package's folders under other roots


class PythonResolver:
    def __init__(self, files: Files) -> None:
        self._files = files

    def resolve(self, importer: str, via: Import) -> Resolution:
        folder, specifier = parent_of(importer), via.specifier
        top = specifier.partition(".")[0]
        if top in _STANDARD:
            return Resolution()
        found = self._files.remembered(("python", folder, specifier), partial(self._find, folder, specifier))
        if not (found.file or found.folder):
            # The package itself is linked, since only its outline shows whether it creates modules at run time.
            links: tuple[Link, ...] = (Link(found.last_package, via),) if found.last_package else ()
            if found.is_missing:
                return Resolution(links, (specifier,))
            if links:
                return Resolution(links)
            return Resolution(package=top)
        for_types = via.is_type_only or importer.endswith(".pyi")
        links, own = (), list[Taken]()
        for taken in via.taken:
            folders = (found.folder, *found.portions) if found.folder and taken.name != WHOLE else ()
            steps = (self._step(each, taken.name) for each in folders)
            inner = next((each for each in steps if each.file or each.folder), _Module())
            if inner.file:
                links += self._links(inner.file, via, (structs.replace(taken, name=WHOLE),), for_types)
            elif not inner.folder:
                own.append(taken)
        if found.file:
            return Resolution(links + self._links(found.file, via, tuple(own), for_types) if own else links)
        absent = [each.name for each in own if each.name != WHOLE and not each.name.startswith("__")]
        if not found.is_missing:
            return Resolution(links)
        prefix = specifier if specifier.endswith(".") else f"{specifier}."
        return Resolution(links, tuple(prefix + name for name in absent))

    def _links(self, file: str, via: Import, taken: tuple[Taken, ...], for_types: bool) -> tuple[Link, ...]:
        stub = self._files.first(f"{file}i") if file.endswith(".py") else None
        if stub is None:
            return (Link(file, via, taken),)
        named, other = (stub, file) if for_types else (file, stub)
        return Link(named, via, taken), Link(other, via)

    def _find(self, folder: str, specifier: str) -> _Module:
        names = [name for name in specifier.split(".") if name]
        if level := len(specifier) - len(specifier.lstrip(".")):
            return self._below(os.path.normpath(folder + "/.." * (level - 1)), names, is_own=True)
        near = self._files.remembered(("python roots", folder), lambda: list(self._roots_above(folder)))
        attempts = []
        as_a_script = [] if self._init_of(folder) else [folder]
        for root in dict.fromkeys((*near, *self._declared_roots, *as_a_script)):
            if (found := self._below(root, names, is_own=False)).file:
                return found
            # Only a regular package nearby proves that the name is the project's, and not a dependency's.
            is_own = root in near and self._init_of(f"{root}/{names[0]}") is not None
            attempts.append(found._replace(is_missing=True) if is_own else _Module(folder=found.folder))
        best = max(attempts, key=lambda each: (each.folder is not None, each.is_missing))
        return best._replace(portions=tuple(each.folder for each in attempts if each.folder and each is not best))

    def _below(self, folder: str, names: list[str], *, is_own: bool) -> _Module:
        """Look up the parts of a dotted module name, starting in `folder`.

        If it finds a namespace package, `is_missing` says that any name which is not in that package counts as missing.
        """
        found = _Module(self._init_of(folder) if is_own else None, folder)
        for name in names:
            if found.folder is None:
                return found._replace(file=None, last_package=found.file)  # a module can supply others, like `os.path`
            inner = self._step(found.folder, name)
            if not (inner.file or inner.folder):
                return _Module(is_missing=is_own, last_package=found.file)
            found = inner
        return found._replace(is_missing=is_own)

    def _step(self, folder: str, name: str) -> _Module:
        place = f"{folder}/{name}"
        if init := self._init_of(place):
            return _Module(init, place)
        file = self._files.first(place, _ENDINGS)
        return _Module(file, place if not file and self._files.has_folder(place) else None)

    def _init_of(self, folder: str) -> str | None:
        return self._files.first(f"{folder}/__init__", _ENDINGS[:2])

    def _roots_above(self, folder: str) -> Iterator[str]:
        """Yield the folders from which absolute imports in `folder` may resolve, nearest first.

        A folder inside a package is not such a root, even if it has no `__init__`.
        """
        ups = list(self._files.folders_up(folder))
        packages = [up for up in ups if self._init_of(up)]
        for up in ups:
            if up not in packages and not (packages and len(up) > len(packages[-1]) and up not in self._declared_roots):
                yield from (root for root in (up, f"{up}/src") if not self._init_of(root))
        if self._files.tree in packages:
            yield from (self._files.tree, parent_of(self._files.tree))

    @cached_property
    def _declared_roots(self) -> dict[str, None]:
        manifests = sorted(path for name in MANIFESTS for path in self._files.manifests[name])
        named = ((parent_of(path), name) for path in manifests for name in (".", "src", *_source_folders(path)))
        return dict.fromkeys(os.path.normpath(f"{folder}/{name}") for folder, name in named)


def _source_folders(manifest: str) -> list[str]:
    text = read_text(manifest)
    if not manifest.endswith(".toml"):
        return _PACKAGE_DIR.findall(text)
    with contextlib.suppress(tomllib.TOMLDecodeError, RecursionError):
        tool = table(tomllib.loads(text), "tool")
        poetry = table(tool, "poetry").get("packages")
        wheel = _strings(table(tool, "hatch", "build", "targets", "wheel").get("packages"))
        named = (
            table(tool, "setuptools", "package-dir").get(""),
            table(tool, "setuptools", "packages", "find").get("where"),
            table(tool, "pytest", "ini_options").get("pythonpath"),
            table(tool, "maturin").get("python-source"),
            table(tool, "pdm", "build").get("package-dir"),
            table(tool, "uv", "build-backend").get("module-root"),
            table(tool, "ruff").get("src"),
            [table(each).get("from") for each in poetry] if isinstance(poetry, list) else None,
            [os.path.dirname(each) for each in wheel],
        )
        return [name for each in named for name in _strings(each)]
    return []


def _strings(value: object) -> list[str]:
    if not isinstance(value, list):
        value = [value]
    return [each for each in value if isinstance(each, str)]
