"""Find the import cycles that exist while modules load. Type-only and lazy imports do not count."""

from collections.abc import Iterator

from interlinked_harness.graph.files import parent_of
from interlinked_harness.graph.graph import Graph, unit_of
from interlinked_harness.graph.javascript.tree import is_declaration_file
from interlinked_harness.graph.languages import Module
from interlinked_harness.graph.outline import WHOLE, Link


def loading_links(graph: Graph, path: str, module: Module | None) -> Iterator[Link]:
    if module is None or path.endswith(".pyi") or is_declaration_file(path):
        return
    for link in module.links:
        via = link.via
        if not (via.is_type_only or via.is_lazy or link.target == path or _takes_only_types(graph, path, link)):
            yield link


def _takes_only_types(graph: Graph, path: str, link: Link) -> bool:
    """Return whether an import loads nothing at run time, although it is not marked as type-only.

    TypeScript drops an import that takes only types. A Python package is already loading when its own modules import
    it.
    """
    if path.endswith(".py"):
        is_own_package = link.target.endswith("/__init__.py") and path.startswith(f"{parent_of(link.target)}/")
        return is_own_package and all(each.name == WHOLE for each in link.taken)
    exports = target.outline.exports if (target := graph.modules.get(link.target)) else {}
    return bool(link.taken) and all(each.name in exports and exports[each.name].kind.is_type for each in link.taken)


def loaded_by(graph: Graph, path: str) -> list[str]:
    """List the files that `path` imports while it loads."""
    return sorted({link.target for link in loading_links(graph, path, graph.modules.get(path))})


def way_back(graph: Graph, path: str, starts: list[str]) -> list[str]:
    """Find the shortest chain of imports from one of `starts` to `path`.

    The chain does not include `path`, and is empty if there is none.
    """
    came_from: dict[str, str | None] = dict.fromkeys(starts)
    # Searching from both ends stops as soon as the smaller side is exhausted.
    ahead, behind, leads_here = list(starts), [path], {path}
    while ahead and path not in came_from:
        if behind and len(behind) <= len(ahead):
            behind = list({each for target in behind for each in graph.importers(target)} - leads_here)
            leads_here.update(behind)
            continue
        steps = {
            target: each
            for each in reversed(ahead)
            if behind or each in leads_here
            for target in loaded_by(graph, each)
            if target not in came_from
        }
        came_from |= steps
        ahead = sorted(steps)
    chain, step = [], came_from.get(path)
    while step is not None:
        chain.append(step)
        step = came_from[step]
    return chain[::-1]


def tangles(graph: Graph) -> list[list[str]]:
    """Find the groups of files that import each other in cycles (strongly connected components), biggest first."""
    targets: dict[str, set[str]] = {}
    for path in graph.modules:
        targets.setdefault(unit_of(path), set()).update(loaded_by(graph, path))
    sources: dict[str, list[str]] = {path: [] for path in targets}
    for path, own in targets.items():
        for each in filter(sources.__contains__, own):
            sources[each].append(path)
    groups, placed = [], set[str]()
    for start in reversed(_in_finishing_order(targets)):
        if start in placed:
            continue
        group = [start]
        placed.add(start)
        for member in group:
            fresh = [each for each in sources[member] if each not in placed]
            placed.update(fresh)
            group += fresh
        if len(group) > 1:
            groups.append(sorted(group))
    return sorted(groups, key=lambda group: (-len(group), group))


def _in_finishing_order(targets: dict[str, set[str]]) -> list[str]:
    order, seen = [], set()
    stack = [("", iter(targets))]
    while stack:
        following = next((each for each in stack[-1][1] if each in targets and each not in seen), None)
        if following is None:
            order.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(targets[following])))
    return order[:-1]
