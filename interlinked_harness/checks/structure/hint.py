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
    find: Callable[[Scene], Iterable[Finding]]  # findings are matched by message, so keep each one stable
    score: float
    waits_for_stop: bool = False
    is_for_agents: bool = False  # it is advice and no fault, so `interlinked check` leaves it out
    file_types: tuple[str, ...] = WITH_NAMES


def about_dead_code(scene: Scene, otherwise: str) -> str:
    """Return the next step for unused code: to delete it if `dead_code_action` says so, and else `otherwise`."""
    return "Delete it." if scene.inspection.tuning.deletes_dead_code else otherwise
