"""Detect exports that still exist, but whose signatures changed so that existing uses may no longer fit."""

import re
import zlib
from collections.abc import Collection, Iterable
from functools import lru_cache

from tree_sitter import Node

from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax.profiles import has_type
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.languages import LARGEST_FILE, Language, language_of
from interlinked_harness.graph.naming import WITH_NAMES
from interlinked_harness.graph.outline import Promise
from interlinked_harness.graph.relations import users_of


@lru_cache(maxsize=4)
def reshaped(path: str, before: str, now: str) -> dict[str, set[Promise]]:
    """Map each export that changed incompatibly to the promises that it dropped and the demands that it added."""
    language = language_of(path)
    if language is None or max(len(before), len(now)) > LARGEST_FILE:
        return {}
    later, changes = language.declarations_in(path, now), {}
    for name, nodes in language.declarations_in(path, before).items():
        is_there = name in later or not has_type(path, WITH_NAMES)  # only this reports a Go or Rust removal
        if is_there and [each.text for each in nodes] != [each.text for each in later.get(name, ())]:
            old, new = _promises(language, nodes), _promises(language, later.get(name, ()))
            changes[name] = {each for each in old ^ new if (each in new) == each.is_demand}
    return {name: broken for name, broken in changes.items() if broken}


def digests(promises: Iterable[Promise]) -> tuple[int, ...]:
    """Hash promises to integers that can be stored. The hash of a demand is negative."""
    return tuple(sorted((1 + zlib.crc32(each.what.encode())) * (-1 if each.is_demand else 1) for each in promises))


def is_undone(path: str, text: str, name: str, broken: Collection[int]) -> bool:
    """Return whether an export again has the promises, and lacks the demands, that `digests` recorded as broken."""
    language = language_of(path)
    now = set(digests(_promises(language, language.declarations_in(path, text).get(name, ())))) if language else ()
    return all((each in now) == (each > 0) for each in broken)


def callers_of(graph: Graph, path: str, name: str, broken: Collection[Promise] = ()) -> set[str]:
    """Return the files that a change to an export's signature may break.

    These are its users, except those that only re-export it and those that name none of the changed members.
    """
    users = users_of(graph, path, [name]) if has_type(path, WITH_NAMES) else graph.importers(path)
    callers = {each for each in users if not _only_passes_on(graph, each, name)}
    members = {each.member for each in broken}
    if not members or "" in members:
        return callers
    named = re.compile(rf"(?<![\w$])(?:{'|'.join(map(re.escape, members))})(?:(?<==)|(?![\w$]))")
    return {each for each in callers if named.search(read_text(each))}


def _promises(language: Language, declarations: Iterable[Node]) -> set[Promise]:
    return {each for node in declarations for each in language.shape_of(node)}


def _only_passes_on(graph: Graph, path: str, name: str) -> bool:
    taken = [each for via in graph.modules[path].outline.imports for each in via.taken if each.name == name]
    is_package = "/__init__." in path  # whose `__all__` names each one again
    return bool(taken) and all(each.passed_as and (is_package or not each.members) for each in taken)
