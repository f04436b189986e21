"""Narrow one search that the guard has allowed, by rewriting the call or by answering it from the index."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import structs

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.events import Event, Phase, RunShell
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.stage import Context
from interlinked_harness.guard.notes import GuardNotes
from interlinked_harness.search import claude
from interlinked_harness.search.programs import Program
from interlinked_harness.search.rewriting import Shell, rewritten
from interlinked_harness.search.trigrams import PassThrough
from interlinked_harness.search.view import View
from interlinked_harness.team import members

_MAY_SEARCH = re.compile(r"\b(?:rg|grep) ")
_LONGEST_COMMAND = 4_000
_PROGRAMS = {"rg": Program.RG, "grep": Program.GREP, "git": Program.GIT}


def may_be_narrowed(exchange: Exchange) -> bool:
    """Return whether a call may be a search that we can narrow, using only cheap tests."""
    event, call, answer = exchange.event, exchange.event.call, exchange.answer
    if not call or event.phase is not Phase.BEFORE_TOOL or event.by_person or answer.verdict is not Verdict.ALLOW:
        return False
    if answer.rewritten is not None or exchange.assessment.writes.may_write:  # a write may come before the search
        return False
    if not isinstance(call.intent, RunShell):
        return (event.agent.provider, call.name) == ("claude", "Grep")
    is_plain = call.common_name == "Bash" and call.fields.get("command") == call.intent.command
    is_likely = len(call.intent.command) < _LONGEST_COMMAND and bool(_MAY_SEARCH.search(call.intent.command))
    return is_plain and is_likely and PROVIDERS[event.agent.provider].can.narrow_search.does


@dataclass(frozen=True)
class Searcher:
    context: Context
    config: Config
    view: View
    environment: Mapping[str, str]  # the agent's

    def answer(self, event: Event) -> Answer:
        """Narrow a search: to a rewritten call, or to a refusal whose reason is the result. Raises PassThrough."""
        assert event.call
        call, cwd, provider = event.call, real_path(event.cwd), PROVIDERS[event.agent.provider]
        fewest = self.config.settings.grep_acceleration.min_files // 10
        folder = provider.setup.home.path_in(self.environment)
        self.view.catch_up()
        if not isinstance(call.intent, RunShell):
            if claude.restricts_reading(folder, str(self.context.project.root)):
                raise PassThrough("the agent's own settings keep it from some files")
            return Answer(Verdict.BLOCK, claude.grep_answer(call.arguments, cwd, self.environment, self.view, fewest))
        programs = _PROGRAMS
        if provider.name == "claude":
            started_at = self.context.store.read_or(None, members.started_at, event.agent.parent)
            programs = claude.shell_programs(folder, started_at or 0)
        line = rewritten(call.intent.command, cwd, Shell(self.environment, programs), self.view, fewest)
        arguments = {**call.arguments, provider.tools.own_key(call, "command"): line}
        self._judge_again(structs.replace(event, call=provider.tools.call(call.id, call.name, arguments, event.cwd)))
        return Answer(rewritten=arguments)

    def _judge_again(self, event: Event) -> None:
        """Judge the narrowed search, which may name a protected file that the original did not."""
        second = self.context.assess_here(event, self.config)
        if second.answer.rule_id or second.answer.verdict is not Verdict.ALLOW or second.notes.of(GuardNotes).taints:
            raise PassThrough("a candidate is a file that the guard cares about")
