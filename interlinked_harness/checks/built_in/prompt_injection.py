"""Finds prompt injection: instructions for a model, written into a file that a model may later read."""

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.guard.injection import injected_orders

_MESSAGE = "A model that reads this file may take this text as an instruction. Remove it, or put it in quotes."


def _inspect(inspection: Inspection) -> list[Finding]:
    return [
        Finding(str(file), line, "", _MESSAGE, score=0.7)
        for file in inspection.files
        for line in dict.fromkeys(injected_orders(inspection.text(file)))
    ]


CHECKS = (
    Check(
        id="prompt_injection",
        description="Text that gives orders to a model",
        file_types=(".md", ".txt", ".json", ".yaml", ".yml", ".csv", ".xml", ".html", ".htm", ".rst"),
        inspect=_inspect,
        timeout_ms=2_000,
        on_by_default=False,
        severity="warning",
        past=Past.OVERLAY,
        quick=True,
        is_heuristic=True,
    ),
)
