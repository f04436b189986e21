"""Imports of the project's own modules that lead nowhere, or that ask for a name which is not there."""

from collections.abc import Iterator
from functools import partial

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.structure.scene import TIMEOUT_MS, Scene, compared, in_each_file
from interlinked_harness.graph.languages import LARGEST_FILE, WITH_NAMES
from interlinked_harness.model.findings import Finding


def _unresolved(scene: Scene) -> Iterator[Finding]:
    if len(scene.text) > LARGEST_FILE:
        scene.require_whole()
    if not (any(scene.view.missing(scene.module)) or any(scene.view.lacking(scene.module))):
        return
    view = scene.view.on_disk()
    module = view.module(scene.stands_at) or scene.module
    for via, name in view.missing(module):
        yield scene.finding(via.line, f"the import of {name} resolves to no file in the project", name.lstrip("./"))
    for link, taken in view.lacking(module):
        message = f"{scene.graph.name_of(link.target)} does not export `{taken.name}`"
        yield scene.finding(taken.line, message, taken.name)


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
