"""Hints about what an edit means for other files and other agents."""

from collections.abc import Collection, Iterator
from pathlib import Path

from interlinked_harness.checks.extra_advice import ALL_ADVICE
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck
from interlinked_harness.checks.structure.hint import Hint
from interlinked_harness.checks.structure.scene import Scene
from interlinked_harness.checks.tools import python_types, tsc
from interlinked_harness.checks.usage import nearest
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax.profiles import TS, has_type
from interlinked_harness.core.syntax.source import captures
from interlinked_harness.core.text import count, listed
from interlinked_harness.graph.impact import Grade, grade_of
from interlinked_harness.graph.naming import CODE
from interlinked_harness.graph.relations import tests_to_run

_MOST_TESTS = 3
_WITHOUT_RETURN_TYPE = "(function_definition parameters: (_) @parameters !return_type)"


def is_type_checked(scene: Scene) -> bool:
    """Tell whether a type checker covers the edited file.

    If one does, its errors name exactly the uses that a changed signature breaks, and a guess would add nothing.
    """
    inspection, file = scene.inspection, Path(scene.path)
    if not inspection.tuning.switches.get("python_typecheck" if scene.is_python else "typescript", True):
        return False
    if scene.is_python:
        return python_types.locate(file, inspection.tree) is not None
    try:
        return bool(
            has_type(file.name, TS)
            and nearest("tsconfig.json", file=file, tree=inspection.tree)
            and tsc.program(inspection)
        )
    except CannotCheck:
        return False


def unchecked(scene: Scene, users: Collection[str]) -> list[str]:
    """Return the files among `users` that no type checker covers.

    Unless it is told otherwise, mypy skips a function with no annotations, so a file that has one is not covered.
    """
    if not (users and is_type_checked(scene)):
        return sorted(users)
    if not (scene.is_python and python_types.skips_unannotated_functions(Path(scene.path), scene.inspection.tree)):
        return []
    return sorted(each for each in users if _has_unannotated_function(read_text(each)))


def _has_unannotated_function(text: str) -> bool:
    lists = captures("python", _WITHOUT_RETURN_TYPE, text)
    return any(not any(each.type.startswith("typed_") for each in parameters.children) for parameters in lists)


def _interface_changes(scene: Scene) -> Iterator[Finding]:
    exports = scene.before.outline.exports if scene.before else {}
    names = sorted(
        name for name in {*scene.reshaped, *scene.withdrawn} if name in exports and exports[name].kind.is_type
    )
    for name in names:
        if users := unchecked(scene, scene.callers_of(name)):
            now = scene.outline.exports.get(name)
            message = f"The type `{name}` {'has changed' if now else 'is gone'}. Check the files that use it."
            yield scene.finding(now.line if now else 0, message, details=[scene.names(users)])


def _impact(scene: Scene) -> Iterator[Finding]:
    graph, path = scene.graph, scene.path
    breaks = [each for each in scene.breaks_of(scene.withdrawn) if each.is_certain]
    broken = sorted({each.importer for each in breaks})
    changed = {name: callers for name in scene.reshaped if (callers := scene.callers_of(name))}
    to_update = sorted(set().union(*changed.values()) - set(broken))
    high_from = scene.inspection.tuning.impact_high_threshold
    grade = grade_of(graph, path, breaks=bool(broken), changes=bool(to_update), high_from=high_from)
    if grade is Grade.LOW:
        return
    is_compiled = has_type(path, (".go", ".rs"))
    is_named_already = scene.inspection.tuning.switches.get("export_surface", True) or is_type_checked(scene)
    lists = {}
    if not is_named_already:
        lists["breaks"] = scene.names(broken)
    if not is_compiled:
        lists["may need updating"] = scene.names(unchecked(scene, to_update))
    if not (any(lists.values()) or scene.inspection.tuning.switches.get(ALL_ADVICE, True)):
        return  # a proven check names each file that has to change
    lists["tests to run"] = scene.names(tests_to_run(graph, path, [*broken, *to_update]), _MOST_TESTS)
    details = [f"{label}: {names}" for label, names in lists.items() if names]
    if details or grade is not Grade.MEDIUM:
        names = listed([f"`{name}`" for name in sorted({*changed, *(each.name for each in breaks)})], 3)
        importers = count(len(graph.importers(path)), "importer")
        yield scene.finding(
            0, f"{grade.capitalize()} impact: {names} changed, in a file with {importers}.", "", details
        )


def _stale_readers(scene: Scene) -> Iterator[Finding]:
    background = scene.inspection.background
    if scene.before and background and background.read_by_others:
        importers = scene.graph.importers(scene.path)
        if read := sorted(each for each in background.read_by_others if each in importers):
            message = f"Another agent has just read {scene.names(read, 3)}, which imports this file."
            yield scene.finding(0, f"{message} Keep what it uses working.")


HINTS = (
    Hint(
        "impact_analysis",
        3,
        "A change to exports whose users no other check covers: its grade, the files to update and the tests to run",
        _impact,
        0.8,
        is_for_agents=True,
        file_types=CODE,
    ),
    Hint(
        "interface_change_impact",
        2,
        "An exported type that has changed or gone, and its users, where no type checker looks",
        _interface_changes,
        0.75,
        is_for_agents=True,
    ),
    Hint(
        "co_dependency_staleness",
        1,
        "Another agent has read an importer of this file within `staleness_window_s`",
        _stale_readers,
        0.55,
        is_for_agents=True,
        file_types=CODE,
    ),
)
