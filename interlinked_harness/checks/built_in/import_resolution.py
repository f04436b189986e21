"""Imports of the project's own modules that lead nowhere, or that ask for a name which is not there."""

import os
import re
from collections.abc import Iterator
from functools import partial

from msgspec import structs

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.structure.scene import TIMEOUT_MS, Scene, compared, in_each_file
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.project import git
from interlinked_harness.graph.files import OnDisk
from interlinked_harness.graph.languages import LARGEST_FILE, Linker, Module
from interlinked_harness.graph.mentions import Mentions
from interlinked_harness.graph.naming import WITH_NAMES
from interlinked_harness.graph.outline import WHOLE, Import, Link, Outline
from interlinked_harness.graph.view import View

_GUESS = 0.75
_EXPECTED = re.compile(r"@ts-(?:expect-error|ignore)|# *(?:type|pyright|ty): *ignore")


def _unresolved(scene: Scene) -> Iterator[Finding]:
    if len(scene.text) > LARGEST_FILE:
        scene.require_whole()
    view, module = scene.view, scene.module
    if not (any(view.missing(module)) or any(view.lacking(module)) or any(_lacking_members(scene, view, module))):
        return
    view = view.on_disk()
    module, lines = view.module(scene.stands_at) or module, ["", *scene.text.split("\n")]

    def is_meant(via: Import, name: str) -> bool:
        nearby = lines[via.line]
        if not scene.is_python:
            nearby += lines[via.line - 1]
        return bool(_EXPECTED.search(nearby)) or _is_still_to_be_built(scene, via, name)

    for via, name in view.missing(module):
        if not is_meant(via, re.split(r"\." if scene.is_python else "/", name.rstrip("/"))[-1]):
            yield scene.finding(via.line, f"the import of {name} resolves to no file in the project", name.lstrip("./"))
    for link, taken in view.lacking(module):
        submodule = taken.name if "/__init__." in link.target else ""
        if not (is_meant(link.via, submodule) or _is_augmented(scene, link.target)):
            # Such a name is merely undefined, and may be meant as an option.
            yield _not_exported(scene, link, taken.name, taken.line, is_guess=link.via.is_call)
    mentions = Mentions(scene.path, scene.text)
    for link, local, name in _lacking_members(scene, view, module):
        if line := mentions.line_of(f"{local}.{name}"):
            yield _not_exported(scene, link, name, line, is_guess=True)


def _not_exported(scene: Scene, link: Link, name: str, line: int, *, is_guess: bool) -> Finding:
    finding = scene.finding(line, f"{scene.graph.name_of(link.target)} does not export `{name}`", name)
    return structs.replace(finding, score=_GUESS) if is_guess else finding


def _lacking_members(scene: Scene, view: View, module: Module) -> Iterator[tuple[Link, str, str]]:
    """Yield each `module.name` that the file uses and the imported module does not define.

    Any code may add attributes to a module, so only a file that an agent has just written is checked.
    """
    if scene.inspection.background is None or scene.path not in scene.inspection.before:
        return
    for link in module.links:
        for taken in (each for each in link.taken if each.name == WHOLE):
            absent = (name for name in taken.members if view.lacks(link, name))
            yield from ((link, taken.local, name) for name in absent if not view.is_submodule(link.target, name))


def _is_still_to_be_built(scene: Scene, via: Import, last_part: str) -> bool:
    """Tell whether an unresolved import names a file that a build will generate.

    It is taken to if git would ignore the imported file, but does not ignore the importing one.
    """
    if not last_part or scene.path not in scene.graph.modules:
        return False
    files = OnDisk(scene.graph.tree, scene.graph.files.manifests)
    Linker(files).link(scene.stands_at, Outline((via,)))
    ending = "" if "." in last_part else os.path.splitext(scene.path)[1]
    places = {place for place in files.asked if os.path.basename(place) == last_part}
    wanted = {each for place in places for each in (place + ending, f"{place}/index{ending}")}
    return bool(assuming(None, git.ignored, git.checkout_of(scene.graph.tree), wanted))


def _is_augmented(scene: Scene, target: str) -> bool:
    """Tell whether some file extends the target with `declare module`, which can add any name."""
    links = (link for each in scene.graph.importers(target) for link in scene.graph.modules[each].links)
    return not scene.is_python and any(
        link.target == target and link.via.is_type_only and link.via.is_guarded and not link.via.taken for link in links
    )


CHECKS = (
    Check(
        id="import_resolution",
        description="An import of a project module that does not exist, or of a name that it does not export",
        file_types=WITH_NAMES,
        inspect=partial(in_each_file, partial(compared, _unresolved)),
        timeout_ms=TIMEOUT_MS,
        quick=True,
        pool="structural",
        past=Past.OWN,
    ),
)
