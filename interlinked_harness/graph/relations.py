"""Describe a file's place in the graph: its role, its tests, and the documents and barrel files that refer to it."""

import heapq
import os
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum

from interlinked_harness.core.syntax.profiles import (
    is_runnable_test,
    without_test_folders,
)
from interlinked_harness.graph.documents import is_for_agents
from interlinked_harness.graph.files import parent_of
from interlinked_harness.graph.graph import PASSES_ALL, Graph
from interlinked_harness.graph.languages import LANGUAGES, language_of
from interlinked_harness.graph.naming import subject_of
from interlinked_harness.graph.outline import WHOLE, Topic
from interlinked_harness.graph.summary import Summary

HUB = 5

_MOST_LISTED = 5
_DEEPEST_DOCUMENT = 3


class Role(StrEnum):
    HUB = "hub"
    ROOT = "root"
    INTERNAL = "internal"
    LEAF = "leaf"


def role_of(graph: Graph, path: str) -> Role:
    importers, module = len(graph.importers(path)), graph.modules.get(path)
    if importers >= HUB:
        return Role.HUB
    if not importers:
        return Role.LEAF
    return Role.INTERNAL if module and module.links else Role.ROOT


def companion_tests(graph: Graph, path: str) -> list[str]:
    """List a file's own tests: those named after it that either import it or are in a matching folder."""
    place, importers, language = without_test_folders(graph.name_of(path)), graph.importers(path), language_of(path)
    return sorted(
        each
        for each in graph.marked(Topic.SUBJECT, subject_of(path))
        if is_runnable_test(each) and each != path and language_of(each) is language
        if each in importers or _mirrors(without_test_folders(graph.name_of(each)), place)
    )


def _mirrors(test: list[str], source: list[str]) -> bool:
    """Return whether a test's folders mirror a source file's. They often leave out the package's own name."""
    return len(source) - len(test) in (0, 1, 2) and set(test) <= set(source)


def tests_of(graph: Graph, path: str) -> list[str]:
    """List a file's own tests, and then those that import it, also by way of its package's entry point."""
    importing = sorted(filter(is_runnable_test, dependents(graph, path)))
    return list(dict.fromkeys((*companion_tests(graph, path), *importing)))


def users_of(graph: Graph, path: str, names: Iterable[str]) -> set[str]:
    """Return the files that import one of these exports, directly or through a file that re-exports it."""
    users: set[str] = set()
    pending = [(path, name) for name in names]
    seen = set(pending)
    while pending:
        provider, name = pending.pop()
        takers = graph.takers(provider, name)
        users.update(takers)
        passed = {(each, name) for each in graph.takers(provider, PASSES_ALL)}
        passed.update(pair for each in takers for pair in _passed_on(graph, each, provider, name))
        pending += passed - seen
        seen |= passed
    return users - {path}


def _passed_on(graph: Graph, taker: str, provider: str, name: str) -> Iterator[tuple[str, str]]:
    links = (link for link in graph.modules[taker].links if link.target == provider)
    return ((taker, each.passed_as) for link in links for each in link.taken if each.name == name and each.passed_as)


def tests_to_run(graph: Graph, path: str, users: Collection[str]) -> list[str]:
    """List the tests to run after a change to `path`, most relevant first.

    The file's own tests come first, then the tests among its users, then its users' own tests.
    """
    own = [path] if is_runnable_test(path) else companion_tests(graph, path)
    others = sorted(users)
    theirs = (test for each in others if not is_runnable_test(each) for test in companion_tests(graph, each))
    return list(dict.fromkeys((*own, *filter(is_runnable_test, others), *theirs)))


def dependents(graph: Graph, path: str) -> set[str]:
    """Return the files that import `path`, and those that use its exports through a barrel file."""
    module = graph.modules.get(path)
    importers = graph.importers(path) if module else graph.seekers(path)
    return {*importers, *users_of(graph, path, module.outline.exports if module else ())} - {path}


def all_dependents(graph: Graph, path: str) -> set[str]:
    """Return the files that import `path` by way of any number of others."""
    found, pending = {path}, [path]
    while pending:
        each = pending.pop()
        users = {*graph.importers(each), *(() if each in graph.modules else graph.seekers(each))} - found
        found |= users
        pending += users
    return found - {path}


def summary_of(graph: Graph, path: str) -> Summary:
    def names(paths: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(graph.name_of, paths))[:_MOST_LISTED]

    importers, marks, folder = graph.importers(path), graph.modules[path].outline.marks, parent_of(path)
    exports = graph.modules[path].outline.exports
    barrels = (each for each in graph.marked(Topic.SUBJECT, subject_of(folder)) if each in importers)
    return Summary(
        len(importers),
        names(heapq.nsmallest(_MOST_LISTED, importers, key=lambda each: (not each.startswith(folder), each))),
        names(tests_of(graph, path)),
        tuple(dict.fromkeys(each.key for each in marks if each.topic is Topic.ROUTE and not graph.is_test(path))),
        names(documents_of(graph, path)),
        names(sorted(each for each in barrels if parent_of(each) == folder and _lists_exports(graph, each, path))),
        tuple(name for name in exports if importers and users_of(graph, path, [name])),
    )


def summary_of_tree(graph: Graph) -> Summary:
    return Summary(tests=tuple(each.name for each in LANGUAGES if graph.marked(Topic.TESTS, each.name)))


def _lists_exports(graph: Graph, barrel: str, path: str) -> bool:
    links = (link for link in graph.modules[barrel].links if link.target == path)
    is_barrel = os.path.basename(barrel).startswith(("index.", "__init__."))
    return is_barrel and any(each.passed_as and each.name != WHOLE for link in links for each in link.taken)


def documents_of(graph: Graph, path: str) -> list[str]:
    parts = graph.name_of(path).split("/")
    is_unique = len(graph.marked(Topic.SUBJECT, subject_of(path))) <= 2  # itself, and perhaps its test
    spellings = ["/".join(parts[start:]) for start in range(len(parts))]
    if not is_unique and len(spellings) > 1:
        spellings.pop()  # the bare name could mean another file
    found = {each for spelling in spellings for each in graph.marked(Topic.MENTIONS, spelling)}
    current = (each for each in found if _is_kept_current(graph.name_of(each).lower().split("/"), each, path))
    return sorted(current, key=lambda each: (not is_for_agents(each), each))


def _is_kept_current(parts: list[str], document: str, path: str) -> bool:
    if is_for_agents(document):
        return path.startswith(f"{parent_of(document)}/")
    is_history = parts[-1].startswith(("change", "history", "release", "news"))
    return parts[0] in ("docs", "doc") and len(parts) <= _DEEPEST_DOCUMENT + 1 and not is_history
