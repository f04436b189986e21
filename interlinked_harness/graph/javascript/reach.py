"""Find the TypeScript files whose errors an edit can change, by following names through imports.

When in doubt, a file is included.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from typing import TypeVar

from interlinked_harness.core.syntax.profiles import TS, has_type
from interlinked_harness.graph.javascript.resolver import INSTALLED
from interlinked_harness.graph.javascript.surface import EVERYTHING, Declaration, Surface, surface_of

_ENDINGS = re.compile(r"(?:\.(?:d|ios|android|native|web|json|[cm]?[jt]sx?))+$")
_Part = TypeVar("_Part")
Resolve = Callable[[str, str], str | None]


class _Unbounded(Exception):
    """The change could affect any file, so there is no point in following it further."""


class Reach:
    def __init__(self) -> None:
        self._parsed: dict[str, tuple[str, Surface]] = {}

    def surface(self, path: str, text: str) -> Surface:
        if path not in self._parsed or self._parsed[path][0] != text:
            self._parsed[path] = text, surface_of(path, text)
        return self._parsed[path][1]

    def affected(
        self,
        before: Mapping[str, str],
        now: Mapping[str, str],
        erring: Collection[str],
        target_of: Resolve = lambda *_: None,
    ) -> set[str]:
        """Return the files whose errors may differ between two versions of the project.

        `before` and `now` map every file to its text. `erring` lists the files with an import that fails. `target_of`
        resolves a bare specifier from a folder, as `certain_target` does.
        """
        edited = {path for path, text in now.items() if before.get(path) != text}
        created = edited - before.keys()
        if before.keys() - now.keys():
            return set(now)
        spread = _Spread(target_of)
        try:
            for path in edited:
                earlier = self.surface(path, before[path]) if path in before else Surface()
                spread.start(path, earlier, self.surface(path, now[path]))
                if path in created:
                    spread.replace_module(path)
            if spread.fresh:
                spread.follow({path: self.surface(path, text) for path, text in now.items()}, erring)
        except _Unbounded:
            return set(now)
        return {*edited, *spread.reached, *(erring if created else ())}


class _Spread:
    """Follows changed names from module to module, and collects the files that use them in `reached`."""

    def __init__(self, target_of: Resolve) -> None:
        self._target_of = target_of
        self.reached: set[str] = set()
        self.fresh: set[str] = set()  # modules with changed names that have not been followed yet
        self._changed: dict[str, set[str]] = defaultdict(set)  # exported names, by module
        self._anywhere: set[str] = set()
        self._modules: set[str] = set()
        self._replaced: set[str] = set()

    def start(self, path: str, earlier: Surface, now: Surface) -> None:
        links, declarations = _differing(earlier.links, now.links), _differing(earlier.declarations, now.declarations)
        if any(link.exported == EVERYTHING for link in links) or (declarations and "jsx-" in os.path.basename(path)):
            raise _Unbounded  # JSX imports its runtime without saying so
        if links or declarations:
            self._export(path, {"", *(link.exported for link in links)})
            self._spread_within(path, now, {link.local for link in links}, declarations)

    def replace_module(self, path: str) -> None:
        """Mark a whole module as changed, since a new file can replace the one that imports used to resolve to."""
        self._replaced.add(_module(path))
        self._export(path, {""})

    def follow(self, surfaces: Mapping[str, Surface], erring: Collection[str]) -> None:
        self._modules = set(map(_module, surfaces))
        importers: dict[str | None, set[str]] = defaultdict(set)
        for path, surface in surfaces.items():
            for specifier in {*(link.specifier for link in surface.links), *surface.loads}:
                importers[self._target(path, specifier)].add(path)
        while self.fresh:
            direct = {path for module in self.fresh for path in importers[module]}
            self.fresh = set()
            for path in direct | importers[None]:
                self._visit(path, surfaces[path])
                if path in erring:
                    self.reached.add(path)

    def _visit(self, path: str, surface: Surface) -> None:
        local: set[str] = set()
        for link in surface.links:
            target = self._target(path, link.specifier)
            changed = self._changed_in(path, link.specifier)
            is_replaced = target in self._replaced
            if is_replaced and link.exported == EVERYTHING:
                raise _Unbounded
            is_whole = link.name == EVERYTHING or (link.name == "default" and target is not None)  # as in CommonJS
            if not changed or not (is_whole or is_replaced or link.name in changed):
                continue
            if link.name == EVERYTHING and link.local and not is_replaced:
                local |= {f"{link.local}.{name}" for name in changed} & surface.mentions
            elif link.local or link.exported:
                local.add(link.local)
                self._export(path, set(changed) if link.exported == EVERYTHING else {link.exported})
        loaded = {specifier for specifier in surface.loads if self._changed_in(path, specifier)}
        if local or loaded:
            self.reached.add(path)
            self._spread_within(path, surface, local, [d for d in surface.declarations if loaded.intersection(d.loads)])

    def _spread_within(self, path: str, surface: Surface, names: set[str], hit: Iterable[Declaration]) -> None:
        pending, unhit = list(hit), list(surface.declarations)
        bound = {name for each in unhit for name in each.names} | {
            e.local for e in surface.links if e.name != EVERYTHING
        }
        while True:
            for declaration in pending:
                if declaration.is_global:
                    raise _Unbounded
                # A bare statement can add a property to a function that it names, or narrow a variable.
                is_bare = not (declaration.names or declaration.exports)
                names.update(bound & declaration.mentions if is_bare else declaration.names)
                self._export(path, set(declaration.exports))
            pending = [each for each in unhit if not names.isdisjoint(each.mentions)]
            if not pending:
                return
            unhit = [each for each in unhit if names.isdisjoint(each.mentions)]

    def _export(self, path: str, names: set[str]) -> None:
        """Record that these exports of a module have changed. The empty name stands for the module as a whole."""
        module = _module(path)
        if names and not names <= self._changed[module]:
            self._changed[module] |= {"", *names}
            self._anywhere |= {"", *names}
            self.fresh.add(module)

    def _changed_in(self, path: str, specifier: str) -> set[str]:
        target = self._target(path, specifier)
        return self._anywhere if target is None else self._changed[target]

    def _target(self, path: str, specifier: str) -> str | None:
        """Resolve a specifier in `path` to a module name. Returns None if it might be any file."""
        folder = os.path.dirname(path)
        module = _relative_module(folder, specifier)
        if module is None and (target := self._target_of(folder, specifier)):
            if target == INSTALLED or (not has_type(target, TS) and _module(target) not in self._modules):
                return specifier  # no file of the program
            module = _module(target)
        return module if module in self._modules else None


def _differing(earlier: tuple[_Part, ...], now: tuple[_Part, ...]) -> list[_Part]:
    common = set(earlier) & set(now)
    is_in_order = [each for each in earlier if each in common] == [each for each in now if each in common]
    return [each for each in (*earlier, *now) if each not in common or not is_in_order]


@lru_cache(maxsize=1 << 16)
def _relative_module(folder: str, specifier: str) -> str | None:
    is_relative = specifier.partition("/")[0] in (".", "..")
    return _module(os.path.normpath(f"{folder}/{specifier}")) if is_relative else None


@lru_cache(maxsize=1 << 16)
def _module(path: str) -> str:
    """Return the module name of a file.

    It is the same for all the files that one import could mean: `a.ts`, `a.d.ts`, `a.ios.ts` and `a/index.ts`.
    """
    return _ENDINGS.sub("", path).removesuffix("/index")
