"""Hints about what the edited file declares."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.structure.hint import Hint, about_dead_code
from interlinked_harness.checks.structure.scene import Scene
from interlinked_harness.graph.files import parent_of
from interlinked_harness.graph.graph import PASSES_ALL
from interlinked_harness.graph.javascript.tree import is_declaration_file
from interlinked_harness.graph.languages import language_of
from interlinked_harness.graph.naming import subject_of
from interlinked_harness.graph.outline import WHOLE, Export, Kind, Topic

_CODE = (Kind.FUNCTION, Kind.CLASS)
_CONVENTIONAL = re.compile(r"default|main|run|setup|handler|register|config|loader|action|[A-Z]+|_.*|.{1,3}")
_ENTRY_POINT = re.compile(r"/(?:index|main|cli|__init__|__main__|setup|conftest|[^/]*\.config)\.\w+$")
_MOST_NAMESAKES = 2
_MOST_SIBLINGS = 50
_LEAST_SHARED_CASES = 2


def _own_exports(scene: Scene) -> dict[str, Export]:
    if scene.is_test or is_declaration_file(scene.path) or scene.path.endswith(".pyi"):
        return {}
    exports = scene.outline.exports.items()
    return {name: each for name, each in exports if each.kind is not Kind.BORROWED and not each.is_decorated}


def _duplicates(scene: Scene) -> Iterator[Finding]:
    graph = scene.graph
    for name, export in _own_exports(scene).items():
        namesakes = graph.marked(Topic.DEFINES, name)
        # A name that many files have is a convention.
        if export.kind not in _CODE or len(namesakes) > _MOST_NAMESAKES + 1 or _CONVENTIONAL.fullmatch(name):
            continue
        if twins := sorted(each for each in namesakes if _is_rival(scene, each, name)):
            message = f"`{name}` is exported by another file of this package too. Reuse that one, or rename this."
            yield scene.finding(export.line, message, details=[f"also in {scene.names(twins)}"])


def _is_rival(scene: Scene, other: str, name: str) -> bool:
    """Tell whether another file's export of the same name is a real duplicate of this file's.

    It is not if one file wraps the other, or is its twin for another platform.
    """
    graph = scene.graph
    return (
        subject_of(other) != subject_of(scene.path)
        and language_of(other) is language_of(scene.path)
        and graph.modules[other].outline.exports[name].kind in _CODE
        and not (graph.is_test(other) or other in graph.importers(scene.path) or scene.path in graph.importers(other))
        and graph.package_of(other) == graph.package_of(scene.path)
    )


def _dead_exports(scene: Scene) -> Iterator[Finding]:
    graph, path = scene.graph, scene.path
    is_taken_whole = graph.takers(path, WHOLE) or (scene.outline.is_own_default and graph.takers(path, "default"))
    if is_taken_whole or graph.takers(path, PASSES_ALL) or _ENTRY_POINT.search(path):
        return
    kinds = _CODE if scene.is_python else (*_CODE, Kind.VALUE)
    exports = {name: each for name, each in _own_exports(scene).items() if each.kind in kinds}
    public = {name for name in exports if not (name == "default" or name.startswith("_"))}
    untaken = {name for name in public - set(scene.outline.public or ()) if not graph.takers(path, name)}
    if untaken and scene.is_python:  # Python has no `export` keyword, so a use within the file counts too
        words = Counter(re.findall(r"\w+", scene.text))
        untaken = {name for name in untaken if words[name] == 1}
    if not untaken:
        return
    # Where much goes unused, something outside the project's files is using it.
    is_mostly_used = 2 * len(untaken) <= len(public) + 1 if graph.importers(path) else _siblings_are_imported(scene)
    if is_mostly_used:
        for name in sorted(untaken):
            advice = about_dead_code(scene, "Use it or remove it, unless it is meant for use from outside.")
            yield scene.finding(exports[name].line, f"Nothing imports `{name}`. {advice}")


def _siblings_are_imported(scene: Scene) -> bool:
    folder = parent_of(scene.path)
    siblings = [f"{folder}/{name}" for name in sorted(os.listdir(folder))[:_MOST_SIBLINGS]]
    modules = [each for each in siblings if each != scene.path and language_of(each) is language_of(scene.path)]
    sources = [each for each in modules if not (scene.graph.is_test(each) or _ENTRY_POINT.search(each))]
    return 2 * sum(bool(scene.graph.importers(each)) for each in sources) > len(sources)


def _shared_switches(scene: Scene) -> Iterator[Finding]:
    switches: dict[int, list[str]] = defaultdict(list)
    for mark in scene.outline.marks:
        if mark.topic is Topic.CASE and not scene.is_test:
            switches[mark.line].append(mark.key)
    for line, cases in switches.items():
        shared = Counter(each for case in cases for each in scene.graph.marked(Topic.CASE, case) if each != scene.path)
        if others := sorted(
            each for each in shared if shared[each] >= _LEAST_SHARED_CASES and not scene.graph.is_test(each)
        ):
            field = cases[0].partition("=")[0]
            message = f"This switch on `{field}` has {len(cases)} cases. Check the other files that switch on them too."
            yield scene.finding(line, message, details=[scene.names(others)])


def _single_implementations(scene: Scene) -> Iterator[Finding]:
    marks = [each for each in scene.outline.marks if each.topic is Topic.IMPLEMENTS and not scene.is_test]
    here = Counter(each.key for each in marks)
    for mark in marks:
        homes = (scene.graph.modules[each] for each in scene.graph.marked(Topic.DEFINES, mark.key))
        is_alone = here[mark.key] == 1 and set(scene.graph.marked(Topic.IMPLEMENTS, mark.key)) <= {scene.path}
        if is_alone and [each.outline.exports[mark.key].kind for each in homes] == [Kind.INTERFACE]:
            message = (
                f"This is the only implementation of `{mark.key}`. Unless another is planned, the class alone will do."
            )
            yield scene.finding(mark.line, message)


HINTS = (
    Hint(
        "duplicate_symbols",
        1,
        "A new exported function or class that one or two other files of the package export too",
        _duplicates,
        0.6,
        waits_for_stop=True,
    ),
    Hint("dead_exports", 1, "A new export that nothing imports", _dead_exports, 0.55, waits_for_stop=True),
    Hint(
        "cross_file_switch_discriminant",
        2,
        "A new or changed switch or `match` on `kind`, `type` or `tag`, with cases that other files switch on too",
        _shared_switches,
        0.55,
        is_for_agents=True,
    ),
    Hint(
        "single_implementation_interface",
        2,
        "A new class that is the only one to implement an exported interface, protocol or abstract class",
        _single_implementations,
        0.5,
        is_for_agents=True,
    ),
)
