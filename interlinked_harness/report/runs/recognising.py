"""Works out from a finished command and its output whether it ran tests, and how they ended."""

import contextlib
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.effects import UNKNOWN, Command, Effects
from interlinked_harness.core.events import Event
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import decoded, real_place, regular_size, stamp_of
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.guard.tool_output import texts_in
from interlinked_harness.report.runs import outputs
from interlinked_harness.report.runs.commands import (
    Invocation,
    invocation_of,
    invocations_within,
    may_launch_tests,
)
from interlinked_harness.report.runs.comparing import may_swap_code, swaps_code
from interlinked_harness.report.runs.ordering import FILTERS, Surroundings
from interlinked_harness.report.runs.outputs import Result
from interlinked_harness.report.values import FailedTest, Outcome, TestRun
from interlinked_harness.shell.options import Options

_MOST_READ = 400_000
_MOST_NAMED = 500
_ONLY_EXIT_CODE_1 = lazy_regex(r"(?:Error: )?Exit code 1")
_SHOWS_FAILURE = lazy_regex(r"\A(?:Error: )?Exit code [1-9]|^Exit Code: [1-9]|<exited with exit code [1-9]", re.M)


Within = Callable[[], list[Command]]  # all of a call's commands, with those in the project's scripts


class Recognised(NamedTuple):
    run: TestRun  # whose `position` the caller has still to fill in
    is_before_the_calls_changes: bool  # the command went on to change files after the tests
    is_on_other_code: bool  # it set the changes aside for the run


def output_of(event: Event, effects: Effects, began_at: float) -> str:
    """What the call printed, or else what its tests wrote to a file."""
    text = "\n".join(texts_in(event.call.result if event.call else None))
    text = outputs.plain(text if len(text) <= _MOST_READ else f"{text[: _MOST_READ // 4]}\n{text[-_MOST_READ // 2 :]}")
    logs = [each for each in effects.writes if each.by and each.mode == "replace" and invocation_of(each.by)]
    if any(_is_older(each.path, began_at) for each in logs):  # its tests never started, as after `false &&`
        return ""
    logged = "\n".join(outputs.plain(_end_of(path)) for path in dict.fromkeys(each.path for each in logs))
    if not outputs.results_in(text):
        return f"{text}\n{logged}"
    # If every run went to a file, a summary on the screen is only a copy, or is that of some earlier run.
    runs = {each.text for each in effects.commands if invocation_of(each)}
    is_all_logged = runs <= {each.by.text for each in logs if each.by}
    return logged if is_all_logged and outputs.results_in(logged) else text


def test_runs_in(
    event: Event, effects: Effects, text: str, own_commands: Sequence[str], now: float, within: Within
) -> list[Recognised]:
    """Return the test run that a call made, if any. If it repeated one that had failed, that failure comes first.

    `text` is the call's output, and `own_commands` are the test commands named in the project's config.
    """
    commands, results = effects.commands, outputs.results_in(text)
    invocations = list(filter(None, map(invocation_of, commands)))
    configured = [each for each in commands if _is_configured(each, own_commands)]
    # A launcher and the runner that it starts are two commands. The runner's says more.
    invocations = [each for each in invocations if each.runner] or invocations
    invocations = invocations or [Invocation(each, "") for each in configured]
    invocations = [_without_own_filters(each, own_commands) for each in invocations]
    if results and not invocations:
        invocations = [Invocation(each, "") for each in commands if may_launch_tests(each)][:1]
    if not invocations:
        return []

    first, last = invocations[0], invocations[-1]
    after = commands[commands.index(last.command) + 1 :]
    results = results or outputs.failures_without_a_summary(text)
    is_repeated = len(results) == 1 and len(invocations) > 1 and len({each.command.text for each in invocations}) == 1
    whole = results[0] if results else Result("")
    if is_repeated:
        results = _last_of_repeats(text, whole)
    folder = event.cwd if UNKNOWN in first.command.cwd or first.command.remote else real_place(first.command.cwd)
    # A script's name does not say which tests it runs, but its text may.
    inner = [] if first.runner or configured else invocations_within(within())
    chosen = [_without_own_filters(each, own_commands) for each in inner] or invocations
    is_whole = any(not (each.paths or each.names or each.filters) for each in chosen)
    run = TestRun(
        at=now,
        position=0,
        command=excerpt(event.subject, 200),
        runner=results[0].runner if results else first.runner,
        folder=folder,
        outcome=Outcome.UNKNOWN,
        passed=sum(each.passed for each in results),
        failed=sum(each.failed for each in results),
        skipped=sum(each.skipped for each in results),
        failing=tuple(_located(test, folder) for each in results for test in each.failing)[:_MOST_NAMED],
        paths=() if is_whole else tuple(path for each in chosen for path in each.paths),
        names=() if is_whole else tuple(excerpt(name, 200) for each in chosen for name in each.names),
        filters=() if is_whole else tuple(excerpt(text, 200) for each in chosen for text in each.filters),
        is_indirect=not chosen[0].runner,
        program=_program_of(first),
    )
    run = _with_outcome(run, results, event, text, after, is_configured=bool(configured))
    distinct = {(each.command.cwd, each.paths, each.names) for each in invocations if each.runner}
    if run.outcome is Outcome.PASSED and len(distinct) > 1 and outputs.count_summaries(text) < len(distinct):
        run = structs.replace(run, outcome=Outcome.UNKNOWN, doubt="some of its runs have no summary in its output")
    around = Surroundings(effects, event.cwd)
    # Each of several runs has to be on the final code, unless they are repeats, of which only the last counts.
    placed = _placed(run, around, commands, (last if is_repeated else first).command, last.command)
    if not (is_repeated and whole.failed and not run.failed):
        return [placed]
    failing = tuple(_located(test, folder) for test in whole.failing)[:_MOST_NAMED]
    earlier = structs.replace(run, outcome=Outcome.FAILED, passed=0, skipped=0, failed=whole.failed, failing=failing)
    return [_placed(structs.replace(earlier, doubt=""), around, commands, first.command, first.command), placed]


def _placed(run: TestRun, around: Surroundings, commands: list[Command], first: Command, last: Command) -> Recognised:
    """Work out which code a run has tested. `first` and `last` are the first and the last of its runners."""
    before, after = commands[: commands.index(first)], commands[commands.index(last) + 1 :]
    changes_later = around.may_change_code(commands[commands.index(first) + 1 :])
    # In doubt, a failure counts for the present code and a pass does not.
    has_failed = run.outcome is Outcome.FAILED
    sets_aside = any(map(swaps_code if has_failed else may_swap_code, before))
    is_put_back = sets_aside and any(map(may_swap_code, after))
    run = structs.replace(
        run,
        is_for_comparison=is_put_back or around.puts_back(before, after, in_doubt=not has_failed),
        is_amid_edits=changes_later and not sets_aside and around.may_change_code(before),
    )
    return Recognised(run, changes_later, sets_aside and around.may_change_code(after))


def _with_outcome(
    run: TestRun, results: list[Result], event: Event, text: str, after: list[Command], *, is_configured: bool
) -> TestRun:
    """Decide whether a run passed, failed or is unknown.

    The exit code counts only if no later command hides it, and the agent reports failed commands to us at all.
    """
    if run.failed:
        return structs.replace(run, outcome=Outcome.FAILED)
    has_failed = not after and (event.name.endswith("Failure") or bool(_SHOWS_FAILURE.search(text)))
    result = event.call.result if event.call else None
    is_finished = isinstance(result, dict) and result.get("interrupted") is False and not result.get("backgroundTaskId")
    if not results and is_configured and not after and (has_failed or is_finished):
        return structs.replace(run, outcome=Outcome.FAILED if has_failed else Outcome.PASSED, failed=int(has_failed))
    if has_failed and run.runner and _ONLY_EXIT_CODE_1.fullmatch(text.strip()):  # its output was thrown away
        return structs.replace(run, outcome=Outcome.FAILED, failed=1)
    doubt = next(_doubts(run, results, event, after, has_failed=has_failed), "")
    return structs.replace(run, outcome=Outcome.UNKNOWN if doubt else Outcome.PASSED, doubt=doubt)


def _doubts(
    run: TestRun, results: list[Result], event: Event, after: list[Command], *, has_failed: bool
) -> Iterator[str]:
    """Yield the reasons why a run with no failure still cannot be counted as a pass."""
    if not results:
        yield "its output has no summary that can be read"
    yield from filter(None, (each.doubt for each in results))
    if not run.passed:
        yield "no test passed or failed"
    if has_failed:
        yield "no test failed, but the command did"
    is_filtered = any(each.can_hide_failures for each in results) and any(each.program in FILTERS for each in after)
    if is_filtered or any(map(_cuts_lines, after)):
        yield "its output was filtered, which may have hidden failures"
    if outputs.results_in(re.sub(r"""["']|\\n""", "\n", event.subject[:10_000])):
        yield "the command itself contains text that looks like a test summary"


def _cuts_lines(command: Command) -> bool:
    is_search = command.program in ("grep", "egrep", "rg") and Options(command.args).has("-o", "--only-matching")
    return bool(command.stdin) and (is_search or command.program in ("cut", "awk"))


def _last_of_repeats(text: str, whole: Result) -> list[Result]:
    """Return only the last result, for a call that ran the same test command more than once."""
    lines = text.split("\n")
    for start in range(len(lines) - 1, max(-1, len(lines) - 12), -1):
        if last := outputs.results_in("\n".join(lines[start:])):
            return [whole] if last[0].failed or last[0].can_hide_failures else last
    return [whole]


def _is_configured(command: Command, own_commands: Sequence[str]) -> bool:
    words = [command.spelled.removeprefix("./"), *command.args]
    return any(words[: len(own)] == own for each in own_commands if (own := _words_of(each)))


def _without_own_filters(invocation: Invocation, own_commands: Sequence[str]) -> Invocation:
    """Drop the filters that the project's own test command has too, such as one that leaves out slow tests."""
    usual = " ".join(word for each in own_commands for word in _words_of(each))
    filters = tuple(each for each in invocation.filters if each not in usual)
    return invocation._replace(filters=filters)


def _words_of(command: str) -> list[str]:
    try:
        return shlex.split(command.removeprefix("./"))
    except ValueError:  # a quote is not closed
        return []


def _located(test: FailedTest, folder: str) -> FailedTest:
    return FailedTest(test.file and os.path.normpath(os.path.join(folder, test.file)), excerpt(test.name, 300))


def _program_of(invocation: Invocation) -> str:
    command = invocation.command
    is_path = invocation.runner and "/" in command.spelled and UNKNOWN not in command.spelled + command.cwd
    return os.path.normpath(os.path.join(command.cwd, command.spelled)) if is_path and not command.remote else ""


def _is_older(path: str, moment: float) -> bool:
    stamp = stamp_of(path) if os.path.isfile(path) else None
    return stamp is not None and stamp.is_older_than(int(moment * 1e9))


def _end_of(path: str) -> str:
    with contextlib.suppress(OSError, CannotRead):
        if size := regular_size(path):
            with open(path, "rb") as file:
                file.seek(max(0, size - _MOST_READ))
                return decoded(file.read(_MOST_READ))
    return ""
