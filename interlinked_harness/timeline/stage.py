"""The timeline's part in each event. A call that only reads costs nothing here, and loads none of the rest."""

from typing import TYPE_CHECKING

from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.effects import Effects
from interlinked_harness.core.events import Phase
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.stage import Context, Stage
from interlinked_harness.effects.planned_writes import may_change_unnamed
from interlinked_harness.guard.notes import GuardNotes
from interlinked_harness.timeline.plans import CallPlan

if TYPE_CHECKING:
    from interlinked_harness.timeline.following import Follower

_LONGEST_SUBJECT = 10_000  # enough for `excerpt` to recognise any credential in what it shows


class TimelineStage(Stage):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._loaded: Follower | None = None

    @staticmethod
    def preload() -> None:
        from interlinked_harness.timeline import agents_undo, following, naming  # noqa: F401

    @staticmethod
    def add_effects(situation: Situation, effects: Effects) -> None:
        undos = [each for each in effects.commands if each.program == "interlinked" and each.args[:1] == ("undo",)]
        if undos and situation.event.phase.can_refuse_call:
            from interlinked_harness.timeline import agents_undo

            for command in undos:
                agents_undo.add_effects(command, situation, effects)

    @staticmethod
    def assess(situation: Situation, assessment: Assessment) -> None:
        guard, effects, event = assessment.notes.of(GuardNotes), situation.effects, situation.event
        is_risky = guard.was_stopped or guard.is_excepted
        may_change = is_risky or effects.writes or effects.deletes or may_change_unnamed(situation)
        if may_change and situation.config.settings.checkpoints.enabled:
            from interlinked_harness.timeline import naming

            naming.fill_in(assessment.notes.of(CallPlan), situation, is_risky=is_risky)
            assessment.subject = event.subject[:_LONGEST_SUBJECT] or (event.call.name if event.call else "")

    async def before_call(self, exchange: Exchange) -> None:
        is_question = exchange.event.phase is Phase.PERMISSION and not exchange.event.has_result_to_approve
        if is_question and self._is_in_use(exchange.config):
            await self._follower.note_question(exchange)
        if not (exchange.may_run and exchange.config.settings.checkpoints.enabled):
            return
        plan = exchange.assessment.notes.of(CallPlan)
        if not plan.is_followed:  # a call that could not be judged may write anything
            plan.trees = [tree.encode(errors="surrogateescape") for tree in exchange.assessment.writes.trees]
        if plan.is_followed or plan.trees:
            await self._follower.begin_call(exchange, plan)

    async def after_call(self, exchange: Exchange) -> None:
        may_have_written = exchange.call or exchange.event.is_file_edit or exchange.has_failed
        if may_have_written and self._is_in_use(exchange.config):
            await self._follower.end_call(exchange)

    async def at_stop(self, exchange: Exchange) -> None:
        await self.between_calls(exchange)

    async def between_calls(self, exchange: Exchange) -> None:
        phase = exchange.event.phase
        if phase.is_between_turns and self._is_in_use(exchange.config):
            await self._follower.between_turns(exchange)
        elif phase is Phase.SESSION_START and self._is_kept_current(exchange.config):
            self._follower.look_afresh(exchange.config)

    async def upkeep(self, config: Config) -> None:
        if self._is_kept_current(config):
            self._follower.upkeep(config)

    def close(self) -> None:
        if self._loaded:
            self._loaded.close()

    def _is_in_use(self, config: Config) -> bool:
        return config.settings.checkpoints.enabled and (
            self._loaded is not None or self.context.project.timeline.exists()
        )

    def _is_kept_current(self, config: Config) -> bool:
        return config.settings.checkpoints.enabled and config.enabled and not self.context.runner.outage

    @property
    def _follower(self) -> "Follower":
        if self._loaded is None:
            from interlinked_harness.timeline.following import Follower

            self._loaded = Follower(self.context)
        return self._loaded
