"""Connects the checks to each event: advice before a call, runs after it, and open errors at Stop."""

import os
import sqlite3
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from interlinked_harness.agents.registry import ends_session
from interlinked_harness.checks.advice import visits
from interlinked_harness.checks.notes import CheckNotes, FileSite
from interlinked_harness.checks.pending import table
from interlinked_harness.checks.pools import (
    BACKGROUND_POOL,
    CHECKER_POOL,
    LINTER_POOL,
    QUALITY_POOL,
    SIMILARITY_POOL,
    STRUCTURAL_POOL,
)
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.changes.tracker import AfterCommit
from interlinked_harness.core.changes.values import Changes
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Agent, Phase
from interlinked_harness.core.exchange import Exchange, Save
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.project.manifest import MOVED
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.stage import Stage, nothing_checked

if TYPE_CHECKING:
    from interlinked_harness.checks.checking import Checking

# The command line's requests: to check files that are not on disk yet, and to start the checkers for a folder.
PROPOSAL, WARM_UP = "proposal", "warm-up"


class CheckStage(Stage):
    """The checks' stage of the pipeline. It imports `checking.py`, which is slow, only for events that need it."""

    pools = (QUALITY_POOL, CHECKER_POOL, LINTER_POOL, BACKGROUND_POOL, STRUCTURAL_POOL, SIMILARITY_POOL)
    days_kept: ClassVar = {"pending_checks": table.DAYS_KEPT, "visits": 1, "check_speeds": 30}

    _shell_of: tuple[str, str] | None = None  # the agent, and its folder, whose shell was recorded last

    @staticmethod
    def preload() -> None:
        from interlinked_harness.checks import assessing, bad_writes, catalog, checking  # noqa: F401
        from interlinked_harness.checks.advice import advising  # noqa: F401
        from interlinked_harness.checks.environments import shell  # noqa: F401

    @staticmethod
    def assess(situation: Situation, assessment: Assessment) -> None:
        if situation.config.enabled:
            from interlinked_harness.checks import assessing

            assessing.assess(situation, assessment)

    @staticmethod
    def covers(path: str, tree: str, config: Config) -> bool:
        from interlinked_harness.checks.coverage import ids_covering, is_checked, may_be_config

        if not (config.enabled and is_checked(path, tree, config.settings)):
            return False
        if ids_covering(path, tree, config.settings) or may_be_config(path, config.settings):
            return True
        from interlinked_harness.checks.syntax.languages import language_of

        return language_of(path) is not None  # so that Stop can say that nothing checks it

    async def prepare(self, exchange: Exchange) -> None:
        """Record the agent's shell ahead of any event that may start a check."""
        event = exchange.event
        if self.context.runner.outage or not exchange.config.enabled:
            return
        is_another = self._shell_of != (event.agent.key, event.cwd)
        may_check = event.phase is Phase.AFTER_TOOL or event.phase.is_stop
        # A session may have been resumed from another shell.
        if event.phase in (Phase.SESSION_START, Phase.PROMPT) or (is_another and may_check):
            await self.context.runner.in_thread(lambda: self._record_shell(exchange))
            self._shell_of = event.agent.key, event.cwd

    def _record_shell(self, exchange: Exchange) -> None:
        from interlinked_harness.checks.environments import shell

        project = self.context.project
        tree = git.tree_of(real_path(exchange.event.cwd), str(project.root))
        shell.record(project, tree or str(project.root), exchange.hook_pid)

    def before_changes(self, paths: Collection[str], exchange: Exchange) -> None:
        from interlinked_harness.checks.catalog import sites_of

        found: dict[str, list[FileSite]] = {path: [] for path in paths}
        for check, tree, folder, path in sites_of(paths, str(self.context.project.root), exchange.config.settings):
            found[path].append(FileSite(check.id, tree, folder))
        exchange.notes.of(CheckNotes).sites.update(found)

    def on_changes(self, db: sqlite3.Connection, changes: Changes, exchange: Exchange) -> AfterCommit:
        return self._checking.on_changes(db, changes, exchange)

    async def before_call(self, exchange: Exchange) -> None:
        agent, assessment, now = exchange.event.agent, exchange.assessment, self.context.clock.now()
        if exchange.may_run and (made := assessment.notes.of(CheckNotes).visits):
            exchange.saves.append(Save(lambda db: visits.add(db, agent, made, now)))
        if exchange.may_run and exchange.config.enabled and (trees := assessment.writes.trees):
            from interlinked_harness.checks.setup import noting

            exchange.saves.append(Save(lambda db: noting.note_command(db, agent, trees, now)))
        if exchange.may_run and any(target.origin for target in assessment.writes.targets):
            self._checking.before_move(exchange)
        if self._has_news(exchange):
            await self._checking.tell_late_news(exchange)

    async def after_call(self, exchange: Exchange) -> None:
        event = exchange.event
        if exchange.config.is_moved:
            if event.is_file_edit or exchange.call:
                exchange.add(nothing_checked(event, MOVED))
        elif not exchange.config.enabled:
            if event.is_file_edit:
                exchange.add(nothing_checked(event, "nobody has run `interlinked enable` in this project"))
        elif exchange.notes.of(CheckNotes).touched or not self.context.runner.outage or self._has_news(exchange):
            await self._checking.after_call(exchange)

    async def at_stop(self, exchange: Exchange) -> None:
        if exchange.config.enabled:
            await self._checking.at_stop(exchange)
        elif exchange.config.is_moved:
            exchange.add(nothing_checked(exchange.event, MOVED))

    async def between_calls(self, exchange: Exchange) -> None:
        event = exchange.event
        if not exchange.config.enabled:
            return
        if event.phase is Phase.SESSION_START:  # it also comes after the agent's context has been compacted
            self.context.store.write(visits.forget_what_was_read, event.agent)
        if event.phase in (Phase.SESSION_START, Phase.PROMPT) and not self.context.runner.outage:
            self._checking.warming.start(event.cwd, with_graph=True)
        if self._has_news(exchange):
            await self._checking.tell_late_news(exchange)

    def record(self, db: sqlite3.Connection, exchange: Exchange) -> None:
        event = exchange.event
        has_finished = event.phase is Phase.SUBAGENT_STOP and event.agent.agent_id and not exchange.answer.reason
        if has_finished or ends_session(event.agent.provider, event.name):
            visits.forget_agent(db, event.agent)

    def has_jobs_for(self, agent: Agent) -> bool:
        return any(each.awaits_stop for each in self.context.store.read_or((), table.of_agent, agent))

    async def upkeep(self, config: Config) -> None:
        await self._checking.runs.start_all_due()
        await self._checking.runs.confirm_verdicts()

    def prune(self, db: sqlite3.Connection, config: Config, now: float) -> None:
        from interlinked_harness.checks.history import failures

        failures.forget_before(db, now - config.settings.error_memory.max_age_s)
        failures.drop_false_fixes(db)

    async def serve(self, request: str, payload: bytes, config: Config) -> bytes | None:
        if request == WARM_UP and config.enabled:
            self._checking.warming.start(os.fsdecode(payload), with_graph=False)
            return b""
        return await self._checking.check_proposal(payload, config) if request == PROPOSAL and config.enabled else None

    def _has_news(self, exchange: Exchange) -> bool:
        event = exchange.event
        return event.phase.reaches_model and self.context.store.read_or(True, table.has_news, event.agent)

    @cached_property
    def _checking(self) -> "Checking":
        from interlinked_harness.checks.checking import Checking

        return Checking(self.context)
