"""Hints about what the edited file imports."""

import re
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.dependencies import node_imports, python_imports
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.structure.hint import Hint, about_dead_code
from interlinked_harness.checks.structure.scene import Scene
from interlinked_harness.core.project.files import folders_up
from interlinked_harness.graph.cycles import loaded_by, loading_links, way_back
from interlinked_harness.graph.files import parent_of
from interlinked_harness.graph.javascript.resolver import installed
from interlinked_harness.graph.outline import Link, Topic

_KEPT_ON_PURPOSE = re.compile(r"noqa|pylint: *disable|eslint-disable|biome-ignore|pyright: *ignore")
_FOR_JSX = ("React", "h", "Fragment", "jsx")
_LONGEST_CYCLE_SHOWN = 6


def _dead_imports(scene: Scene) -> Iterator[Finding]:
    if scene.path.endswith(("/__init__.py", ".pyi", "/conftest.py")) or (
        scene.is_python and "# ruff: noqa" in scene.text
    ):
        return
    imports = (via for via in scene.outline.imports if not via.is_guarded)
    unused = [(via, each) for via in imports for each in via.taken if each.local and not each.members]
    lines = scene.text.split("\n") if unused else []
    passed_on = bool(unused) and scene.is_python
    for via, taken in unused:
        is_meant = taken.local.startswith("_") or (taken.local in _FOR_JSX and re.search("</|/>", scene.text))
        is_meant = is_meant or _KEPT_ON_PURPOSE.search(lines[via.line - 1] + lines[taken.line - 1])
        if not (is_meant or (passed_on and scene.graph.takers(scene.path, taken.passed_as))):
            advice = about_dead_code(scene, "Use it, or remove the import.")
            yield scene.finding(taken.line, f"`{taken.local}` is imported and never used. {advice}", taken.local)


def _hallucinated(scene: Scene) -> Iterator[Finding]:
    """Report the imported packages that are neither declared nor installed.

    A package that another file imports too is real, however the project comes by it.
    """
    alone = {
        name: via
        for via, name in reversed(scene.module.packages)
        if not (via.is_guarded or (scene.is_python and (via.is_lazy or via.is_type_only)))
        if all(each == scene.path for each in scene.graph.marked(Topic.PACKAGE, name))
    }
    if not alone or (scene.path not in scene.inspection.before and _is_optional(scene)):
        return
    folder = parent_of(scene.path)
    folders = list(folders_up(Path(folder), scene.inspection.tree))
    if scene.is_python:
        unknown = python_imports.unknown(alone, scene.text, folders, scene.inspection.program_folders)
    else:
        unknown = [name for name in node_imports.undeclared(alone, folders) if not installed(name, folder)]
    for name in unknown:
        message = (
            f"`{name}` is neither a declared dependency nor installed. Make sure that it exists before you add it."
        )
        yield scene.finding(alone[name].line, message, name)


def _is_optional(scene: Scene) -> bool:
    """Tell whether nothing but tests loads this file on import.

    Such older code, a plugin for another library for example, often needs packages that no manifest lists.
    """
    importers = (each for each in scene.graph.importers(scene.path) if not scene.graph.is_test(each))
    return not any(scene.path in loaded_by(scene.graph, each) for each in importers)


def _cross_package(scene: Scene) -> Iterator[Finding]:
    if scene.is_test:
        return
    own = scene.graph.package_of(scene.path)
    for link in (each for each in scene.module.links if each.taken and each.target in scene.graph.modules):
        specifier = link.via.specifier
        if specifier.startswith(".") or (scene.is_python and re.search(r"\._[^_]", specifier)):
            other = scene.graph.package_of(link.target)
            if other not in (own, scene.graph.tree) and own != scene.graph.tree:
                message = f"`{specifier}` reaches into the package at {scene.graph.name_of(other)}."
                yield scene.finding(
                    link.via.line, f"{message} Import from that package by its name, and use only its public API."
                )


def _loaded(scene: Scene) -> dict[str, Link]:
    return {link.target: link for link in loading_links(scene.graph, scene.path, scene.module)}


def _cycle(scene: Scene, links: dict[str, Link], opening: str) -> Iterator[Finding]:
    if chain := way_back(scene.graph, scene.path, sorted(links)):
        steps = [scene.graph.name_of(each) for each in chain]
        if len(steps) > _LONGEST_CYCLE_SHOWN:
            steps = [*steps[:_LONGEST_CYCLE_SHOWN], "…"]
        shown = " → ".join((*steps, "this file"))
        advice = "Move what they share into a module of its own."
        yield scene.finding(links[chain[0]].via.line, f"{opening}. {advice}", details=[shown])


def _added(scene: Scene) -> tuple[dict[str, Link], bool]:
    """Return the imports that the edit added, and whether those that it kept already make a cycle."""
    now, earlier = _loaded(scene), _loaded(scene.before or scene)
    added = {target: link for target, link in now.items() if target not in earlier}
    return added, bool(added and way_back(scene.graph, scene.path, sorted(now.keys() & earlier.keys())))


def _new_cycle(scene: Scene) -> Iterator[Finding]:
    added, was_in_one = _added(scene)
    if not was_in_one:
        yield from _cycle(scene, added, "This import closes a cycle")


def _cycles(scene: Scene) -> Iterator[Finding]:
    added, was_in_one = _added(scene)
    if was_in_one or not scene.inspection.tuning.switches.get("new_import_cycle", True):
        yield from _cycle(scene, added, "This import puts the file in one more cycle")
    if scene.inspection.background is None or not scene.inspection.tuning.diff_aware:
        kept = {target: link for target, link in _loaded(scene).items() if target not in added}
        yield from _cycle(scene, kept, "This file is in an import cycle")


HINTS = (
    Hint("dead_imports", 1, "An imported name that is never used", _dead_imports, 0.7, waits_for_stop=True),
    Hint(
        "hallucinated_imports",
        1,
        "A package that is not declared, not installed, and imported by no other file",
        _hallucinated,
        0.9,
    ),
    Hint(
        "cross_package_imports",
        1,
        "A relative import into another package, or an import of another Python project's private module",
        _cross_package,
        0.7,
    ),
    Hint("new_import_cycle", 2, "An import that puts the file in a cycle at load time", _new_cycle, 0.8),
    Hint("import_cycles", 2, "An import that adds a cycle to a file that is in one already", _cycles, 0.55),
)
