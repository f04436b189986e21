"""The checkpoints' part in each event: uncommitted work is saved before a call that could destroy it."""

from functools import partial
from pathlib import Path

from msgspec import Struct

from interlinked_harness.checkpoints import triggers
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.runner import Lane
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.stage import Stage
from interlinked_harness.guard.notes import GuardNotes

# Threads of their own, so that waiting for the vault never holds up a verdict.
_TAKING = Lane("checkpoint", 8)
_LONGEST_SUBJECT = 10_000  # enough for `excerpt` to recognise any credential in what it shows


class CheckpointNotes(Struct):
    trees: list[str] = []
    routine_edit: int = 0  # for a routine checkpoint, which the call need not wait for: the number of this edit


class CheckpointStage(Stage):
    @staticmethod
    def preload() -> None:
        from interlinked_harness.checkpoints import snapshots  # noqa: F401

    @staticmethod
    def assess(situation: Situation, assessment: Assessment) -> None:
        if not situation.config.settings.checkpoints.enabled:
            return
        guard, due = assessment.notes.of(GuardNotes), assessment.notes.of(CheckpointNotes)
        due.trees = triggers.endangered_trees(situation, is_risky=guard.was_stopped or guard.is_excepted)
        if due.trees:
            event = situation.event
            assessment.subject = event.subject[:_LONGEST_SUBJECT] or (event.call.name if event.call else "")
        else:
            due.trees, due.routine_edit = triggers.count_edit(situation)

    async def before_call(self, exchange: Exchange) -> None:
        due = exchange.assessment.notes.of(CheckpointNotes)
        if not (exchange.may_run and due.trees):
            return
        if due.routine_edit:
            reason = f"at edit {due.routine_edit} of a session"
        else:
            reason = f"before {excerpt(exchange.assessment.subject, 120)}"
        timeout_s = exchange.config.settings.checkpoints.timeout_ms / 1000
        taking = self.context.runner.in_thread(partial(self._take, due.trees, reason, timeout_s), _TAKING)
        if not due.routine_edit:
            exchange.tell_person(*await taking)

    def _take(self, trees: list[str], reason: str, timeout_s: float) -> list[str]:
        """Take the checkpoints, and return what to tell the person. A call is never refused for want of one."""
        from interlinked_harness.checkpoints.selection import GIT_ITSELF
        from interlinked_harness.checkpoints.snapshots import CheckpointError, take

        notices = []
        for tree in trees:
            try:
                taken = take(self.context.project, Path(tree), reason, timeout_s)
                if cause := taken.content.left_out.get(GIT_ITSELF):
                    notices.append(f"[interlinked] NO CHECKPOINT of some files was taken {reason}: {cause}")
            except CheckpointError as error:
                notices.append(f"[interlinked] NO CHECKPOINT was taken {reason}: {error}")
                self.context.runner.log.warning("no checkpoint", cause=notices[-1])
        return notices
