"""The structural checks in one list, wherever each one runs."""

from typing import NamedTuple

from interlinked_harness.checks.advice.advising import TIPS
from interlinked_harness.checks.built_in.structural_hints import HINTS
from interlinked_harness.checks.catalog import BUILT_IN


class Structural(NamedTuple):
    id: str
    tier: int
    when: str
    description: str
    score: float | None = None


def _proven(check: str, tier: int) -> Structural:
    return Structural(check, tier, "after the edit", BUILT_IN[check].description)


_ALL = (
    _proven("export_surface", 1),
    _proven("import_resolution", 1),
    _proven("layer_violations", 2),
    *(
        Structural(
            each.id, each.tier, "at Stop" if each.waits_for_stop else "after the edit", each.description, each.score
        )
        for each in HINTS.values()
    ),
    *(Structural(each.id, each.tier, "before the call", each.description, each.score) for each in TIPS if each.tier),
    Structural(
        "smart_tsc", 3, "after the edit", "No finding: TypeScript is asked only about the files that an edit can reach"
    ),
)
STRUCTURAL = {each.id: each for each in sorted(_ALL, key=lambda each: each.tier)}
