"""Imports that the project's `layer_rules` forbid."""

from collections.abc import Iterator
from functools import partial

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.structure.scene import TIMEOUT_MS, Scene, compared, in_each_file
from interlinked_harness.core.config.globs import matches_any
from interlinked_harness.graph.naming import CODE


def _violations(scene: Scene) -> Iterator[Finding]:
    name_of = scene.graph.name_of
    for rule in scene.inspection.tuning.layer_rules:
        links = scene.module.links if matches_any([rule.from_glob], name_of(scene.stands_at)) else ()
        # The slash is for Go, whose imports lead to folders.
        forbidden = {
            link.via: link.target
            for link in reversed(links)
            if any(matches_any([rule.cannot_import_glob], name_of(link.target) + end) for end in ("", "/"))
        }
        for via, target in reversed(forbidden.items()):
            yield scene.finding(via.line, f"{rule.from_glob} may not import {name_of(target)}. {rule.reason}".strip())


CHECKS = (
    Check(
        id="layer_violations",
        description="An import that `layer_rules` forbids",
        file_types=CODE,
        inspect=partial(in_each_file, partial(compared, _violations)),
        timeout_ms=TIMEOUT_MS,
        quick=True,
        pool="structural",
        past=Past.OWN,
    ),
)
