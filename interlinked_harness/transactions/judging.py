"""Finds the problems that a proposed set of writes would introduce, with the guard, inline checks and analyzers."""

import contextlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct, structs

from interlinked_harness.checks.findings import Checked, CheckRequest, Finding, Outcome
from interlinked_harness.checks.inline.catalog import PATTERNS
from interlinked_harness.checks.inline.pattern import SourceFile, When
from interlinked_harness.checks.inline.refusal import introduced
from interlinked_harness.checks.proposals import ANALYZERS
from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.schema import CheckSettings, Config, Severity
from interlinked_harness.core.events import Agent, Event, Phase, ToolCall, WriteFile
from interlinked_harness.core.jobs import NotChecked
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import decoded
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store import facts
from interlinked_harness.core.store.database import StoreError
from interlinked_harness.core.store.store import Store
from interlinked_harness.core.syntax.profiles import TS, has_type
from interlinked_harness.guard import approvals
from interlinked_harness.guard.notes import GuardNotes
from interlinked_harness.pipeline.assessing import assess_here
from interlinked_harness.transactions.analysis import analyze
from interlinked_harness.transactions.proposal import Target

_WRITER = Agent("claude", "transactions")  # rules are written in Claude Code's terms
_MAY_PREDATE = "It may predate this change: the tool could not check this line before the change."
_TYPESCRIPT_CONFIG = re.compile(r"(?:tsconfig.*|jsconfig|package)\.json", re.I)


class Failure(Struct, frozen=True, omit_defaults=True):
    path: str
    tool: str
    code: str
    line: int
    message: str
    severity: Severity
    hint: str = ""


class Judge:
    def __init__(self, targets: Sequence[Target], project: Project, config: Config, cwd: str) -> None:
        self._targets = {each.path: each for each in targets if each.is_changed}
        self._project, self._config, self._cwd = project, config, cwd
        self._store = Store(project)
        self._assessments: list[Assessment] = []

    def failures(self, *, with_warnings: bool = False, may_leave: bool = False) -> list[Failure]:
        """List the proposal's problems. If the guard refuses a file, no other check runs.

        `may_leave` allows writes outside the project.
        """
        found = [failure for target in self._targets.values() for failure in self._guarded(target, may_leave)]
        if found:
            return found
        found += self._inline(When.BEFORE, "pre_block", "error")
        found += self._mixed_with_config() or self._analyzed()
        return found + list(self._inline(When.AFTER, "pre_warn", "warning") if with_warnings else ())

    def note_refusals(self) -> None:
        """Store the refusals, so that `interlinked allow` knows their codes and a soft block passes next time."""
        with contextlib.suppress(*StoreError):
            for assessment in (each for each in self._assessments if each.answer.verdict is not Verdict.ALLOW):
                self._store.write(facts.remember, _WRITER, assessment.facts, time.time())
                if refusal := assessment.notes.of(GuardNotes).refusal:
                    self._store.write(approvals.record_refusal, _WRITER, refusal, time.time())

    def spend_approvals(self) -> bool:
        """Use up the one-time approvals that the writes rely on. Returns False if one is already used."""
        codes = (each.notes.of(GuardNotes).spends for each in self._assessments)
        return all(self._store.write(approvals.spend, code) for code in codes if code)

    def _guarded(self, target: Target, may_leave: bool) -> Iterator[Failure]:
        text = decoded(target.content)
        call = ToolCall("", "Write", WriteFile(target.named, text), {"file_path": target.named, "content": text})
        event = Event(_WRITER, "PreToolUse", Phase.BEFORE_TOOL, self._cwd, call, is_unattended=True)
        settings = self._config.settings
        if may_leave:
            allowed = (*settings.repo_confinement_allowlist, os.path.dirname(target.path))
            settings = structs.replace(settings, repo_confinement_allowlist=allowed)
        # With `enabled` off, only the guard assesses the call.
        config = structs.replace(self._config, enabled=False, settings=settings)
        assessment = assess_here(self._project, self._store, Clock(), event, config)
        self._assessments.append(assessment)
        if assessment.answer.verdict is not Verdict.ALLOW:
            message, _, hint = assessment.answer.reason.partition("] ")[2].partition("\n")
            yield Failure(target.name, "guard", assessment.answer.rule_id, 0, message, "error", hint)

    def _inline(self, when: When, tool: str, severity: Severity) -> Iterator[Failure]:
        root, settings = str(self._project.root), self._config.settings
        patterns = [each for each in PATTERNS.values() if each.when is when]
        for path, target in self._targets.items():
            if tree := git.tree_of(path, root):
                file = SourceFile(path, path[len(tree) + 1 :], decoded(target.content))
                before = partial(decoded, target.before.content if target.before else None)
                for each in introduced(patterns, file, before, tree, root, settings, Pace(Place.KILLABLE)):
                    yield Failure(target.name, tool, each.check, each.line, each.message, severity)

    def _mixed_with_config(self) -> list[Failure]:
        """Return a failure for each TypeScript config that is changed together with sources below it."""
        configs = [each for path, each in self._targets.items() if _TYPESCRIPT_CONFIG.fullmatch(os.path.basename(path))]
        message = "TypeScript sources cannot be checked together with a change to their configuration."
        hint = "Write the configuration first, by itself."
        theirs = (each for each in configs if self._has_sources_below(os.path.dirname(each.path)))
        return [Failure(each.name, "tsc", "config-in-batch", 0, message, "error", hint) for each in theirs]

    def _has_sources_below(self, folder: str) -> bool:
        return any(has_type(path, TS) and path.startswith(f"{folder}/") for path in self._targets)

    def _analyzed(self) -> list[Failure]:
        proposed = {path: each.content for path, each in self._targets.items()}
        outcomes = analyze(proposed, self._project, self._config.settings)
        return list(dict.fromkeys(each for request, outcome in outcomes for each in self._read(request, outcome)))

    def _read(self, request: CheckRequest, outcome: Outcome) -> Iterator[Failure]:
        tool = ANALYZERS[request.check]
        cause = outcome.cause if isinstance(outcome, NotChecked) else ""
        if isinstance(outcome, Checked):
            is_lenient = self._config.settings.quality_checks.get(request.check, CheckSettings()).severity == "warning"
            for each in outcome.introduced:
                is_doubtful = outcome.may_predate and not each.halts and self._is_on_an_old_line(each)
                severity: Severity = "warning" if is_lenient or each.is_mild or is_doubtful else "error"
                hint = _MAY_PREDATE if is_doubtful else ""
                yield Failure(self._name_of(each.path), tool, each.code, each.line, each.message, severity, hint)
            cause = next((each.as_obstacle for each in outcome.older if each.halts), "")
        if cause:
            name = self._name_of(next(iter(request.files)))
            yield Failure(name, tool, "not-checked", 0, f"NOT CHECKED: {request.check}: {cause}", "error")

    def _is_on_an_old_line(self, finding: Finding) -> bool:
        if (target := self._targets.get(finding.path)) is None:
            return True
        line = decoded(target.content).split("\n")[finding.line - 1 : finding.line]
        return bool(target.before and line and line[0] in decoded(target.before.content).split("\n"))

    def _name_of(self, path: str) -> str:
        return self._targets[path].name if path in self._targets else os.path.relpath(path, self._cwd)
