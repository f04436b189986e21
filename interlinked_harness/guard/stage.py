"""The guard's part in each event: it judges every call by the rules, and masks credentials in what a tool shows."""

import sqlite3
import time
from functools import partial
from typing import ClassVar

from msgspec.structs import replace

from interlinked_harness.core.answers import Answer
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.config.policy import Moment
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event, Phase
from interlinked_harness.core.exchange import Exchange, Save
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project import git
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.stage import Stage
from interlinked_harness.core.store import facts
from interlinked_harness.core.text import STORE_UNUSABLE, not_checked
from interlinked_harness.guard import approvals, earlier_calls, refusals, taints
from interlinked_harness.guard.notes import STOPPED, GuardNotes

_SHORT_OUTPUT = 8_000
_MAY_MAKE_A_SECRET_FILE = lazy_regex(r"\.env|secret")
_MAY_MAKE_A_THING = lazy_regex(r"(?i)create ?d|--name")


class GuardStage(Stage):
    days_kept: ClassVar = {"taints": 90, "earlier_calls": 7, "refusals": approvals.DAYS_KEPT}

    @staticmethod
    def preload() -> None:
        from interlinked_harness.guard import existing_scripts, explaining, judging, masking, rewrites, secret_values  # noqa: F401
        from interlinked_harness.guard.custom import files, history, rules  # noqa: F401
        from interlinked_harness.guard.rules import catalog  # noqa: F401
        from interlinked_harness.shell import certain  # noqa: F401

    @staticmethod
    def assess(situation: Situation, assessment: Assessment) -> None:
        from interlinked_harness.guard import judging

        judging.judge(situation, assessment)

    async def before_call(self, exchange: Exchange) -> None:
        # Two calls can race for a one-time approval. The one that loses is judged again, without it.
        while code := exchange.assessment.notes.of(GuardNotes).spends:
            if await self.context.store.write(approvals.spend, code):
                break
            exchange.take(await self.context.assess(exchange))

        notes = exchange.assessment.notes.of(GuardNotes)
        if exchange.may_run and (notes.taints or notes.earlier_call):
            lost = Answer(notices=(not_checked("network use after this sensitive read", STORE_UNUSABLE),))
            exchange.saves.append(Save(partial(self._remember, exchange), lost if notes.taints else Answer()))
        if notes.refusal:
            refusals.record_on_delivery(exchange, notes.refusal, self.context.clock.now())

    def _remember(self, exchange: Exchange, db: sqlite3.Connection) -> None:
        if not exchange.may_run:  # a later stage has refused the call
            return
        agent, notes, now = exchange.event.agent, exchange.assessment.notes.of(GuardNotes), self.context.clock.now()
        for taint in notes.taints:
            taints.add(db, agent, taint, now)
        if notes.earlier_call:
            earlier_calls.add(db, agent, notes.earlier_call, now)

    async def on_output(self, exchange: Exchange, event: Event) -> None:
        from interlinked_harness.guard import tool_output

        if not (output := tool_output.output_of(event, exchange.config)):
            return
        is_long = len(output) > _SHORT_OUTPUT
        if exchange.config.settings.output_scanning.scan_bash_secrets:
            await self._mask(exchange, event, is_long=is_long)
        scan = partial(tool_output.warnings_about, output, event, exchange.config)
        exchange.tell_agent(*(await self.context.runner.in_thread(scan) if is_long else scan()))

    async def _mask(self, exchange: Exchange, event: Event, *, is_long: bool) -> None:
        from interlinked_harness.guard import masking

        known = await self._own_credentials(event)
        is_ours = bool(exchange.substitute_output)  # we ran the call ourselves, so any agent takes what we give it
        mask = partial(masking.answer_to_credentials, replace(event, takes_a_result=True) if is_ours else event, known)
        answer = await self.context.runner.in_thread(mask) if is_long else mask()
        if is_ours and answer.result is not None:
            exchange.substitute_output = str(answer.result)
        elif answer.context:
            exchange.add(answer)

    async def _own_credentials(self, event: Event) -> dict[str, str]:
        from interlinked_harness.guard import secret_values

        root, now = str(self.context.project.root), time.time()
        secrets = secret_values.of_tree(git.tree_of(event.cwd, root) or root)
        if secrets.is_stale(now) or _MAY_MAKE_A_SECRET_FILE.search(event.subject[:2_000]):
            await self.context.runner.in_thread(partial(secrets.refresh, now))
        return secrets.names

    async def between_calls(self, exchange: Exchange) -> None:
        if exchange.event.phase is Phase.PROMPT and not self.context.runner.outage:
            await self._own_credentials(exchange.event)  # so that the record of the turn's first call is redacted

    def record(self, db: sqlite3.Connection, exchange: Exchange) -> None:
        if exchange.event.phase is Phase.STOP:
            facts.remember(db, exchange.event.agent, [STOPPED], exchange.answered.wall)

    async def after_call(self, exchange: Exchange) -> None:
        if _MAY_MAKE_A_THING.search(exchange.event.subject[:2_000]):
            await self._note_what_was_made(exchange.event)
        await self._apply_later_rules(exchange)

    async def _note_what_was_made(self, event: Event) -> None:
        from interlinked_harness.guard import own_things, tool_output

        output = "\n".join(tool_output.texts_in(event.call.result if event.call else None))
        if made := await self.context.runner.in_thread(partial(own_things.made_in, event, output)):
            await self.context.store.write(facts.remember, event.agent, made, self.context.clock.now())

    async def _apply_later_rules(self, exchange: Exchange) -> None:
        """Apply the custom rules that run after a call. It is too late to stop it, so they only tell the agent."""
        if not any(rule.enabled and rule.trigger is not Moment.BEFORE for rule in exchange.config.settings.rules):
            return
        assessment = await self.context.assess(exchange)
        exchange.tell_agent(*assessment.answer.context, *filter(None, [assessment.answer.reason]))
        if assessment.facts:
            self.context.store.write(facts.remember, exchange.event.agent, assessment.facts, self.context.clock.now())

    async def at_stop(self, exchange: Exchange) -> None:
        """Show the person the calls that were refused, with the codes that let them through."""
        if exchange.event.phase is not Phase.STOP:
            return
        # This read is queued as a write, so that it comes after the refusals that are still waiting to be stored.
        unshown = await self.context.store.write(approvals.unshown_refusals, exchange.event.agent)
        if unshown:
            exchange.tell_person(*refusals.summary(unshown))
            exchange.saves_after_reply.append(partial(approvals.mark_shown, codes=[each.code for each in unshown]))

    def prune(self, db: sqlite3.Connection, config: Config, now: float) -> None:
        approvals.prune(db, now)
