"""`interlinked harness test`."""

import json
import os
import sys
from collections.abc import Iterator
from typing import BinaryIO

import click

from interlinked_harness.agents.claude import CLAUDE
from interlinked_harness.agents.payload import MAX_PAYLOAD_BYTES, read_event
from interlinked_harness.cli.common import current_project, json_option, show
from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.assessment import Assessment
from interlinked_harness.core.clock import Clock
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.exchange import Exchange
from interlinked_harness.core.project import pause
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.store.store import Store
from interlinked_harness.guard.notes import GuardNotes
from interlinked_harness.hook.runner import HookRunner
from interlinked_harness.pipeline.assessing import Assessor

_MOST_LISTED = 30
_SUBJECT_KEYS = {"Read": "file_path", "WebFetch": "url"}
_HEADINGS = {Verdict.ALLOW: "ALLOWED", Verdict.ASK: "ASK", Verdict.BLOCK: "BLOCKED"}


@click.command(epilog="Example: interlinked harness test 'git push --force'")
@click.argument("command", required=False)
@click.option(
    "--tool",
    default="Bash",
    show_default=True,
    help="The agent's tool to test. For Read, COMMAND is a path, and for WebFetch it is a URL.",
)
@click.option("--write", metavar="FILE", help="Test a write to FILE. Give its content with --from-file or --stdin.")
@click.option("--from-file", type=click.File("rb"), help="Read the content for --write from this file.")
@click.option("--stdin", "from_stdin", is_flag=True, help="Read the content for --write from standard input.")
@click.option("--edit", metavar="FILE", help="Test an edit of FILE. Give the change with --old and --new.")
@click.option("--old", help="The text that --edit replaces.")
@click.option("--new", help="The replacement text for --edit.")
@json_option
def test(
    command: str | None,
    tool: str,
    write: str | None,
    from_file: BinaryIO | None,
    from_stdin: bool,
    edit: str | None,
    old: str | None,
    new: str | None,
    as_json: bool,
) -> None:
    """Show whether the guard would allow a call, and which commands, files and hosts it finds in the call.

    Nothing is run, written or recorded, and no daemon is needed.

    Exits 0 if the call is allowed, and 1 if it is blocked or a person would be asked.
    """
    if sum(each is not None for each in (command, write, edit)) != 1:
        raise click.UsageError("give exactly one of COMMAND, --write and --edit")
    if write is not None:
        if (from_file is not None) == from_stdin:
            raise click.UsageError("--write needs exactly one of --from-file and --stdin")
        content = (from_file or sys.stdin.buffer).read(MAX_PAYLOAD_BYTES + 1)
        tool, arguments = "Write", {"file_path": write, "content": content.decode("utf-8-sig", "replace")}
    elif edit is not None:
        if old is None or new is None:
            raise click.UsageError("--edit needs --old and --new")
        tool, arguments = "Edit", {"file_path": edit, "old_string": old, "new_string": new}
    else:
        arguments = {_SUBJECT_KEYS.get(tool, "command"): command or ""}
    project = current_project()
    config = ConfigSource(project).load()
    assessment = trial_of_call(project, tool, arguments, os.getcwd())
    answer = assessment.answer
    # No refusal is recorded, so its code would be of no use.
    reason = answer.reason.rpartition("\n")[0] if assessment.notes.of(GuardNotes).refusal else answer.reason
    warnings = [*answer.context, *config.problems]
    if pause.current(project, Clock().now()):
        warnings.append("The harness is paused here, so an agent would not be stopped.")
    result = {
        "decision": answer.verdict.value,
        "rule_id": answer.rule_id or None,
        "reason": reason or None,
        "warnings": warnings,
        "updated_input": answer.rewritten,
        "effects": assessment.explanation,
    }
    lines = [*filter(None, (_HEADINGS[answer.verdict], reason, *warnings)), *_effect_lines(assessment.explanation)]
    show(as_json, result, lines)
    raise SystemExit(0 if answer.verdict is Verdict.ALLOW else 1)


def trial_of_call(project: Project, tool: str, arguments: dict[str, str], cwd: str) -> Assessment:
    """Ask the guard about a call that no agent has made."""
    payload = json.dumps({"tool_name": tool, "tool_input": arguments}).encode()
    store, clock, config = Store(project), Clock(), ConfigSource(project).load()
    exchange = Exchange(read_event(CLAUDE, "PreToolUse", payload, cwd), payload, config, 0, clock.instant())
    runner = HookRunner(project, store)
    return runner.complete(Assessor(project, store, runner, clock).assess_in_worker(exchange, is_trial=True))


def _effect_lines(effects: dict[str, list[str]]) -> Iterator[str]:
    for kind, texts in effects.items():
        if texts:
            yield f"\n{kind.capitalize()}:"
            yield from (f"  {text}" for text in texts[:_MOST_LISTED])
            if len(texts) > _MOST_LISTED:
                yield f"  and {len(texts) - _MOST_LISTED} more"
