"""Build the graph reports that are shown to the user.

Paths are relative to the tree, and a Go package is named by its folder.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.syntax.profiles import has_type
from interlinked_harness.graph.cycles import loaded_by, tangles, way_back
from interlinked_harness.graph.graph import Graph, unit_of
from interlinked_harness.graph.impact import Grade, grade_of
from interlinked_harness.graph.naming import CODE
from interlinked_harness.graph.relations import (
    HUB,
    Role,
    dependents,
    documents_of,
    role_of,
    summary_of,
    tests_to_run,
    users_of,
)


@dataclass(frozen=True)
class Edge:
    importer: str
    imported: str
    at_load: bool
    in_cycle: bool


@dataclass(frozen=True)
class Cycle:
    files: list[str]  # all of them lead to each other
    shortest: list[str]  # from the first back to itself


@dataclass(frozen=True)
class Hub:
    file: str
    importers: int


@dataclass(frozen=True)
class TreeReport:
    files: list[str]
    edges: list[Edge]
    cycles: list[Cycle]
    hubs: list[Hub]


@dataclass(frozen=True)
class FileReport:
    file: str
    role: Role
    impact: Grade
    imports: list[str]
    importers: list[str]
    dependents: list[str]  # at any distance
    exports: dict[str, list[str]]  # each with its users
    tests: list[str]
    documents: list[str]
    routes: list[str]
    cycle: list[str]


def tree_report(graph: Graph, within: Sequence[str], *, only_cycles: bool) -> TreeReport:
    code = [path for path in sorted(graph.modules) if has_type(path, CODE)]
    units = {unit_of(path) for path in code if any(is_within(path, top) for top in within or [graph.tree])}
    groups = [group for group in tangles(graph) if not units.isdisjoint(group)]
    group_of = {path: number for number, group in enumerate(groups) for path in group}
    units = set(group_of) if only_cycles else units
    at_load: dict[tuple[str, str], bool] = {}
    for path in (path for path in code if unit_of(path) in units):
        loaded = loaded_by(graph, path)
        for target in {link.target for link in graph.modules[path].links if link.target in units} - {unit_of(path)}:
            at_load[unit_of(path), target] = target in loaded or at_load.get((unit_of(path), target), False)
    edges = [
        Edge(graph.name_of(one), graph.name_of(other), loads, loads and group_of.get(one, -1) == group_of.get(other))
        for (one, other), loads in sorted(at_load.items())
    ]
    hubs = sorted((-len(graph.importers(each)), each) for each in units if len(graph.importers(each)) >= HUB)
    return TreeReport(
        _names(graph, sorted(units)),
        edges,
        [Cycle(_names(graph, group), _cycle(graph, group[0]) or _names(graph, group)) for group in groups],
        [Hub(graph.name_of(each), -importers) for importers, each in hubs],
    )


def file_report(graph: Graph, path: str, high_from: int) -> FileReport:
    module, reached = graph.modules[path], [path]
    seen = {path}
    for each in reached:
        fresh = [importer for importer in graph.importers(each) if importer not in seen]
        seen.update(fresh)
        reached += fresh
    return FileReport(
        file=graph.name_of(path),
        role=role_of(graph, path),
        impact=grade_of(graph, path, breaks=bool(graph.importers(path)), changes=True, high_from=high_from),
        imports=_names(graph, sorted({link.target for link in module.links})),
        importers=_names(graph, sorted(graph.importers(path))),
        dependents=_names(graph, sorted(reached[1:])),
        exports={name: _names(graph, sorted(users_of(graph, path, [name]))) for name in module.outline.exports},
        tests=_names(graph, tests_to_run(graph, path, dependents(graph, path))),
        documents=_names(graph, documents_of(graph, path)),
        routes=list(summary_of(graph, path).routes),
        cycle=_cycle(graph, path),
    )


def _cycle(graph: Graph, path: str) -> list[str]:
    chain = way_back(graph, path, loaded_by(graph, path))
    return _names(graph, (path, *chain, path)) if chain else []


def _names(graph: Graph, paths: Iterable[str]) -> list[str]:
    return [graph.name_of(path) for path in paths]
