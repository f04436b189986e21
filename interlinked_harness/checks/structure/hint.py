"""How a structural hint is declared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.structure.scene import Scene
from interlinked_harness.graph.naming import WITH_NAMES


@dataclass(frozen=True)
class Hint:
    id: str
    tier: int
    description: str
    find: Callable[[Scene], Iterable[Finding]]  # a message holds nothing that varies while the fault stays the same
    score: float
    waits_for_stop: bool = False
    is_for_agents: bool = False  # it is advice and no fault, so `interlinked check` leaves it out
    file_types: tuple[str, ...] = WITH_NAMES


def about_dead_code(scene: Scene, otherwise: str) -> str:
    return "Delete it." if scene.inspection.tuning.deletes_dead_code else otherwise
