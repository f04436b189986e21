"""Finds the exports that an edit has removed or changed while other files still use them.

Each finding is a follow-up: it is checked again until it has been dealt with.
"""

import time
from collections.abc import Iterator

from msgspec import structs

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import FOLLOW_UP, FOLLOWED_UP, Concern, Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.structure.consequences import unchecked
from interlinked_harness.checks.structure.scene import TIMEOUT_MS, Scene, graph_for, scenes
from interlinked_harness.core.project.files import stamp_of
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.impact import Break
from interlinked_harness.graph.naming import COMPONENTS, WITH_NAMES
from interlinked_harness.graph.outline import WHOLE
from interlinked_harness.graph.relations import users_of
from interlinked_harness.graph.signatures import digests, is_undone

_FOLLOW_UP_SCORE = 0.85
_MAY_BE_SUPPLIED_SCORE = 0.9
_ASSETS = (".css", ".scss", ".less", ".json")  # these can break an import only by being deleted or moved


def _inspect(inspection: Inspection) -> list[Finding]:
    still_open = [each.concern for each in inspection.background.open if each.concern] if inspection.background else []
    with graph_for(inspection) as graph:
        providers = dict.fromkeys((*inspection.before, *(each.provider for each in still_open)))
        return [
            finding
            for scene in scenes(inspection, graph, providers)
            for find in (_removals, _unfollowed_changes)
            for finding in find(scene, [each for each in still_open if each.provider == scene.path])
        ]


def _removals(scene: Scene, still_open: list[Concern]) -> Iterator[Finding]:
    """Report each use of an export, or of a file, that the edit has removed."""
    names = scene.withdrawn | {each.name for each in still_open if not each.lost}
    if not scene.exists:
        names = {WHOLE} if names or (scene.before and scene.before.exists) else set()
    elif WHOLE in names or (scene.before and (not scene.before.exists or scene.before.outline.is_partial)):
        # It has taken the place of another file, or of none, and may lack what its importers ask for.
        names = (names - {WHOLE}) | _imported_but_missing(scene)
    if scene.outline.is_partial and users_of(scene.graph, scene.path, names - scene.outline.exports.keys()):
        scene.require_whole()
    yield from (_as_finding(each, scene.graph) for each in scene.breaks_of(names))


def _imported_but_missing(scene: Scene) -> set[str]:
    """Return the names that other files import from this one, and that it does not export."""
    importers = (scene.graph.modules[each] for each in scene.graph.importers(scene.path))
    return {taken.name for each in importers for link, taken in scene.view.lacking(each) if link.target == scene.path}


def _as_finding(found: Break, graph: Graph) -> Finding:
    provider = graph.name_of(found.provider)
    what = (
        f"imports {provider}, which is gone"
        if found.name == WHOLE
        else f"uses `{found.name}`, which {provider} does not export"
    )
    concern = Concern(found.name, found.spelled, found.provider)
    if found.is_certain:
        return Finding(found.importer, found.line, "", f"it {what}", concern=concern)
    message = f"it uses `{found.name}`, which {provider} no longer defines. Make sure that it is supplied at run time."
    return Finding(found.importer, found.line, "", message, score=_MAY_BE_SUPPLIED_SCORE, concern=concern)


def _unfollowed_changes(scene: Scene, still_open: list[Concern]) -> Iterator[Finding]:
    """Report each changed export whose callers have not been updated.

    A file that uses it counts as updated once it has been edited, since nothing here can tell whether the edit was
    right.
    """
    inspection = scene.inspection
    if not (inspection.background and inspection.tuning.switches.get(FOLLOW_UP, True)):
        return
    concerns = {each.name: _followed(each, inspection) for each in still_open if each.lost}
    for name, lost in scene.reshaped.items():
        if name not in concerns or not is_undone(scene.path, scene.text, name, concerns[name].lost):
            earlier = concerns.get(name, Concern(name))
            users = {*unchecked(scene, scene.callers_of(name) - inspection.before.keys()), *earlier.users}
            concerns[name] = Concern(
                name, "", scene.path, earlier.lost or digests(lost), (*sorted(users),), time.time_ns()
            )
    for name, concern in concerns.items():
        if (
            concern.users
            and name in scene.outline.exports
            and not is_undone(scene.path, scene.text, name, concern.lost)
        ):
            message = f"`{name}` has changed, and files that use it have not. Check that they still work."
            finding = scene.finding(scene.outline.exports[name].line, message, details=[scene.names(concern.users)])
            yield structs.replace(
                finding, check=FOLLOW_UP, score=_FOLLOW_UP_SCORE, waits_for_stop=True, concern=concern
            )


def _followed(concern: Concern, inspection: Inspection) -> Concern:
    """Drop from the concern the files that have been edited since it was raised.

    A file that has only been moved still needs updating, and is kept under its new path.
    """
    moved = {
        origin: path
        for path, origin in inspection.origins.items()
        if inspection.text(path) == inspection.text_before(path)
    }
    stamps = {each: stamp_of(each) for each in concern.users if each not in inspection.before}
    users = {each for each, stamp in stamps.items() if stamp and stamp.changed_ns < concern.since_ns}
    users |= {moved[each] for each in concern.users if each in moved}
    return structs.replace(concern, users=(*sorted(users),), since_ns=time.time_ns() if moved else concern.since_ns)


CHECK = Check(
    id=FOLLOWED_UP,
    description="An export or a file is gone, and another file still uses it",
    file_types=(*WITH_NAMES, *COMPONENTS, *_ASSETS),
    inspect=_inspect,
    timeout_ms=TIMEOUT_MS,
    quick=True,
    pool="structural",
    past=Past.OWN,
    whole_folder=True,
)
CHECKS = (CHECK,)
