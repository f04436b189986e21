"""Runs the structural hints after an edit, all in one job."""

from collections.abc import Iterator
from functools import partial

from msgspec import structs

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.structure import companions, consequences, exports, imports
from interlinked_harness.checks.structure.scene import TIMEOUT_MS, Scene, compared, in_each_file
from interlinked_harness.core.syntax.profiles import has_type
from interlinked_harness.graph.naming import CODE

HINTS = {hint.id: hint for module in (imports, exports, consequences, companions) for hint in module.HINTS}


def _hints(scene: Scene) -> Iterator[Finding]:
    inspection = scene.inspection
    was_partial = scene.before is not None and scene.before.outline.is_partial and scene.before.text.strip()
    if scene.outline.is_partial and scene.text.strip() and not was_partial:
        scene.require_whole()
    for hint in HINTS.values():
        is_wanted = inspection.tuning.switches.get(hint.id, True) and (inspection.background or not hint.is_for_agents)
        if is_wanted and has_type(scene.path, hint.file_types):
            for finding in compared(hint.find, scene):
                yield structs.replace(finding, check=hint.id, score=hint.score, waits_for_stop=hint.waits_for_stop)


CHECK = Check(
    id="structural_hints",
    description="The heuristic [structural checks](#structural-checks)",
    file_types=CODE,
    inspect=partial(in_each_file, _hints),
    timeout_ms=TIMEOUT_MS,
    severity="warning",
    pool="structural",
    past=Past.OWN,
    quick=True,
    is_heuristic=True,
    stays_warm=True,
)
CHECKS = (CHECK,)
