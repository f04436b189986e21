"""The features, in the order in which they see each event. A feature joins the pipeline by its line in `STAGES`."""

import importlib
from typing import Any

from interlinked_harness.checks.stage import CheckStage
from interlinked_harness.core.config.schema import Config, Settings
from interlinked_harness.core.jobs import PoolSpec
from interlinked_harness.core.lazy_regex import compile_all
from interlinked_harness.core.stage import Stage
from interlinked_harness.gates.stage import GateStage
from interlinked_harness.guard.stage import GuardStage
from interlinked_harness.pipeline.pools import ASSESSMENT_POOL, READING_POOL
from interlinked_harness.privacy.stage import PrivacyStage
from interlinked_harness.report.stage import ReportStage
from interlinked_harness.search.stage import SearchStage
from interlinked_harness.team.stage import TeamStage
from interlinked_harness.timeline.stage import TimelineStage

STAGES: tuple[type[Stage], ...] = (
    GuardStage,  # first, so that nothing is done for a call that a rule refuses
    PrivacyStage,  # it may still stop the call, and decides how the others may name it
    TimelineStage,
    GateStage,  # before the checks, which go on in their workers meanwhile
    CheckStage,
    ReportStage,  # after the checks, whose open errors are part of its verdict
    SearchStage,
    TeamStage,  # last, since it reports the final verdict
)
POOLS = (*(pool for stage in STAGES for pool in stage.pools), READING_POOL, ASSESSMENT_POOL)

# What is imported only when it is needed, and belongs to no one stage.
_IMPORTED_LATE = (
    "difflib",
    "subprocess",
    "tempfile",
    "tomllib",
    "wcmatch.glob",
    "interlinked_harness.agents.cursor_settings",
    "interlinked_harness.agents.mcp_reads",
    "interlinked_harness.core.config.credentials",
    "interlinked_harness.core.config.redis_url",
    "interlinked_harness.core.project.accounts",
    "interlinked_harness.core.store.format_8",
    "interlinked_harness.guard.subagents",
    "interlinked_harness.team.following",
    "interlinked_harness.shell.interpreter",
    "interlinked_harness.shell.launching",
    "interlinked_harness.shell.inline.following",
)


def configured_pools(settings: Settings) -> list[PoolSpec[Any, Any]]:
    return [pool.tuned(settings) for pool in POOLS]


def is_covered(config: Config, path: str, tree: str) -> bool:
    """Whether any feature wants the baseline of this file."""
    return any(stage.covers(path, tree, config) for stage in STAGES)


def preload() -> None:
    """Import all that the stages would import later, and compile the regexes.

    The daemon does this as it starts: an import would hold up every verdict, and after an upgrade it would bring in
    code of another build.
    """
    for module in _IMPORTED_LATE:
        importlib.import_module(module)
    for stage in STAGES:
        stage.preload()
    compile_all()
