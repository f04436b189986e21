"""Reads the results of test runners from their output. Each reader knows one runner's summary and its failures."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.report.values import FailedTest

_CONTROLS = lazy_regex(r"\x1b\[[0-9;?]*[A-Za-z]|\r(?=\n)")
# What Turborepo, pnpm and Docker Compose put before each line of a task's output.
_TASK_PREFIX = lazy_regex(r"^(?:[@\w./-]{1,80}[: ](?:test|check|ci)[\w:-]{0,40}: |[\w.-]{1,60}-\d+ +\| )", re.M)
_COUNT = lazy_regex(r"(\d{1,9}) ([a-z]+)")
_ANY_SUMMARY = lazy_regex(
    r"^.*(?:\d+ (?:passed|failed|passing|error)|Ran \d+ test|\btests \d+$|^ok\s|^FAIL\t|no tests ran).*$", re.M
)
_LONGEST_LINE = 400


class Result(NamedTuple):
    runner: str
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    failing: tuple[FailedTest, ...] = ()  # with the files as the runner gives them
    doubt: str = ""  # why this does not count as a pass, although no test is reported as failed
    can_hide_failures: bool = False  # its failures are not on the line with its passes, so a filter may drop them


def plain(output: str) -> str:
    """The output without colours and task prefixes. Lines are cut, which keeps every pattern here quick."""
    lines = _CONTROLS.sub("", output).replace("\r", "\n").split("\n")
    return _TASK_PREFIX.sub("", "\n".join(line[:_LONGEST_LINE].rstrip() for line in lines))


def results_in(text: str) -> list[Result]:
    """One result for each runner whose summary is in this plain text. Several summaries of one runner are added up."""
    return [result for read in _READERS if (result := read(text))]


def failures_without_a_summary(text: str) -> list[Result]:
    """Return the failures that a run has named, for output whose summary is switched off or was cut off."""
    named = {
        "pytest": _pytest_failures(text),
        "unittest": _unittest_failures(text),
        "vitest": tuple(each for each in _vitest_failures(text) if each.name),  # Jest too has lines with only a file
        "jest": tuple(each for each in _jest_failures(text) if each.file),  # other programs print such marks too
        "bun": tuple(each for each in _bun_failures(text) if each.file),
        "go": _go_failures(text),
        "cargo": _cargo_failures(text),
        "node": _node_failures(text),
    }
    found = [Result(runner, failed=len(tests), failing=tests) for runner, tests in named.items() if tests]
    marks = "".join(each[1] for each in _find(r"^(?:\S+\.py )?([.sxXFE]+) +\[ *\d+%\]$", text))  # pytest's progress
    failed = marks.count("F") + marks.count("E")
    return found or ([Result("pytest", failed=failed)] if failed else [])


def count_summaries(text: str) -> int:
    """How many runs have their summary in this plain text, at most."""
    return len(_ANY_SUMMARY.findall(text))


def _find(pattern: str, text: str) -> list[re.Match[str]]:
    return list(re.finditer(pattern, text, re.M))


def _counts(summaries: Iterable[str]) -> Counter[str]:
    """Add up such phrases as "2 failed" by their word."""
    counts = Counter[str]()
    for summary in summaries:
        for number, word in _COUNT.findall(summary):
            counts[word] += int(number)
    return counts


def _tests(pairs: Iterable[Sequence[str | None]]) -> tuple[FailedTest, ...]:
    tests = (FailedTest(file or "", (name or "").replace(" \u203a ", " > ").strip()) for file, name in pairs)
    return tuple(dict.fromkeys(tests))


def _pytest(text: str) -> Result | None:
    summaries = _find(
        r"^(?:=+ )?((?:\d+ [a-z ]+?(?:, )?){1,12}|no tests ran) in \d+(?:\.\d+)?s(?: \(.{1,30}\))?(?: =+)?$", text
    )
    counts = _counts(each[1] for each in summaries)
    if not summaries or counts["tests"] or counts["test"]:  # "3 tests collected"
        return None
    failing = _pytest_failures(text)
    doubt = "it was interrupted" if _find(r"^!+ (?:KeyboardInterrupt|_pytest\.outcomes\.Exit)", text) else ""
    if _find(r"^ +evaluation failed :\(", text):
        doubt = "tox reports a failure"
    failed = counts["failed"] + counts["error"] + counts["errors"]
    skipped = counts["skipped"] + counts["xfailed"]
    return Result("pytest", counts["passed"] + counts["xpassed"], failed, skipped, failing if failed else (), doubt)


def _pytest_failures(text: str) -> tuple[FailedTest, ...]:
    listed = _find(r"^(?:FAILED|ERROR|SUBFAIL\S*) (\S+?\.\w+)(?:::([^\s\[]+(?:\[.*?\](?= - |$))?))?(?: - .*)?$", text)
    failing = _tests(each.groups() for each in listed)
    if not failing:  # with `-rN` or `-rs`, only the headings of the tracebacks name them
        failing = _tests(("", each[1]) for each in _find(r"^_{2,} (?:ERROR at \w+ of )?(\w*[Tt]est\S*) _{2,}$", text))
    return failing


def _unittest(text: str) -> Result | None:
    summaries = _find(r"^Ran (\d+) tests? in [\d.]+s\n+(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$", text)
    if not summaries:
        return None
    counts = Counter[str]()
    for summary in summaries:
        counts.update({word: int(number) for word, number in re.findall(r"(\w[\w ]*)=(\d+)", summary[3] or "")})
    failed = counts["failures"] + counts["errors"] + counts["unexpected successes"]
    skipped = counts["skipped"] + counts["expected failures"]
    failing = _unittest_failures(text)
    runner = "django" if "System check identified" in text or "test database for alias" in text else "unittest"
    return Result(runner, max(0, sum(int(each[1]) for each in summaries) - failed - skipped), failed, skipped, failing)


def _unittest_failures(text: str) -> tuple[FailedTest, ...]:
    # Before Python 3.11 the brackets hold only the class.
    named = _find(r"^(?:FAIL|ERROR): ([\w.]+) \((?:unittest\.loader\._FailedTest\.?)?([\w.]*)\)", text)
    return _tests(("", each[2] if each[2].endswith(each[1]) else f"{each[2]}.{each[1]}".strip(".")) for each in named)


def _jest(text: str) -> Result | None:
    summaries = _find(r"^Tests: +(.*\d+ total)$", text)
    if not summaries:
        return None
    counts, suites = (
        _counts(each[1] for each in summaries),
        _counts(each[1] for each in _find(r"^Test Suites: (.*)", text)),
    )
    failing = _jest_failures(text)
    failed = counts["failed"] + sum(not each.name for each in failing) or suites["failed"]
    skipped = counts["skipped"] + counts["todo"]
    return Result("jest", counts["passed"], failed, skipped, failing if failed else (), "", not suites)


def _jest_failures(text: str) -> tuple[FailedTest, ...]:
    failing, file = list[tuple[str, str]](), ""
    for each in _find(r"^ ?FAIL +(?:\S+ +)??(\S+\.[cm]?[jt]sx?)\b|^ +● (?!Console$)(.+)", text):
        file = each[1] or file
        if each[2]:
            failing.append((file, "" if each[2] == "Test suite failed to run" else each[2]))
    return _tests(failing)


def _vitest(text: str) -> Result | None:
    summaries = _find(r"^ +Tests {2,}(no tests|\d+ \w+.*\(\d+\))$", text)
    if not summaries:
        return None
    counts, files = (
        _counts(each[1] for each in summaries),
        _counts(each[1] for each in _find(r"^ *Test Files (.*)", text)),
    )
    failing = _vitest_failures(text)
    unhandled = sum(int(each[1]) for each in _find(r"^ +Errors +(\d+) errors?$", text))
    failed = counts["failed"] + sum(not each.name for each in failing) or files["failed"] or unhandled
    skipped = counts["skipped"] + counts["todo"] + counts["expected"]
    return Result("vitest", counts["passed"], failed, skipped, failing if failed else (), "", not files)


def _vitest_failures(text: str) -> tuple[FailedTest, ...]:
    listed = _find(r"^ ?FAIL +(?:\|.*?\| +|\S+ +)??(\S+\.[cm]?[jt]sx?)(?: > (.+)| \[.*\])?$", text)
    return _tests(each.groups() for each in listed)


def _mocha(text: str) -> Result | None:
    if not (passes := _find(r"^ +\d+ passing \(\d+(?:ms|[smh])\)$", text)):
        return None
    counts = _counts(each[0] for each in (*passes, *_find(r"^ +\d+ (?:pending|failing)$", text)))
    listed = _find(r"^ {1,2}\d+\) ((?:.+\n {5,}){0,12}?.+):$", text[passes[0].end() :])
    failing = _tests(("", " > ".join(line.strip() for line in each[1].split("\n"))) for each in listed)
    return Result("mocha", counts["passing"], counts["failing"], counts["pending"], failing, can_hide_failures=True)


def _node(text: str) -> Result | None:
    counts = Counter[str]()
    for each in _find(r"^[#\u2139] (pass|fail|cancelled|skipped|todo) (\d+)$", text):
        counts[each[1]] += int(each[2])
    if "fail" not in counts:
        return None
    failing = _node_failures(text)
    failed = counts["fail"] + counts["cancelled"]
    return Result("node", counts["pass"], failed, counts["skipped"] + counts["todo"], failing if failed else ())


def _node_failures(text: str) -> tuple[FailedTest, ...]:
    failing = _tests(each.groups() for each in _find(r"^test at (.+?):\d+:\d+\n✖ (.+?) \([\d.]+ms\)$", text))
    in_tap = _find(r"^ *not ok \d+ - (.+)\n((?: +\S.*\n){0,5})", text)
    failing += _tests(("", each[1]) for each in in_tap if "subtestsFailed" not in each[2] and "# TODO" not in each[1])
    return failing


def _bun(text: str) -> Result | None:
    counts = _counts(each[0] for each in _find(r"^ +\d+ (?:pass|fail|skip|todo)$", text))
    if "fail" not in counts:
        return None
    return Result("bun", counts["pass"], counts["fail"], counts["skip"] + counts["todo"], _bun_failures(text))


def _bun_failures(text: str) -> tuple[FailedTest, ...]:
    failing, file = list[tuple[str, str]](), ""
    for each in _find(r"^(\S+\.[cm]?[jt]sx?):$|^(?:\(fail\)|✗) (.+?)(?: \[[\d.]+m?s\])?$", text):
        file = each[1] or file
        if each[2] and each[2] not in (name for _, name in failing[:100]):  # a long run lists its failures twice
            failing.append((file, each[2]))
    return _tests(failing)


def _playwright(text: str) -> Result | None:
    lines = _find(r"^  \d+ (?:passed \([\d.]+m?[smh]\)|failed|skipped|flaky|interrupted|did not run)$", text)
    counts = _counts(each[0] for each in lines)
    if not (counts["passed"] or counts["failed"]):
        return None
    block = _find(r"^  \d+ failed\n((?: {4}.+\n?)+)", text)
    listed = _find(r"^ {4}(?:\[.*?\] \u203a )?(\S+):\d+:\d+ \u203a (.+?)[ ─]*$", block[-1][1] if block else "")
    # Its failures come before its passes, so even `tail` can cut them off.
    is_cut = lines[0].start() == 0 or text[: lines[0].start()].startswith("    ")
    doubt = "the start of its summary is cut off" if is_cut else ""
    doubt = "it was interrupted" if counts["interrupted"] or counts["did"] else doubt
    failing = _tests(each.groups() for each in listed)
    return Result(
        "playwright", counts["passed"] + counts["flaky"], counts["failed"], counts["skipped"], failing, doubt, True
    )


def _go(text: str) -> Result | None:
    packages = _find(r"^(ok|FAIL)\s+(\S+)\s+(?:[\d.]+s|\(cached\)|\[(?:build|setup) failed\])(.*)$", text)
    if not packages:
        return None
    has_failed = bool(_find(r"^FAIL$", text))
    verdicts = Counter(each[1] for each in _find(r"^--- (PASS|FAIL|SKIP): ", text))
    # Without -v it counts no tests, so a package stands for them.
    passed = verdicts["PASS"] or sum(each[1] == "ok" and "no tests to run" not in each[3] for each in packages)
    failed = verdicts["FAIL"] or sum(each[1] == "FAIL" for each in packages) or int(has_failed)
    return Result("go", passed, failed, verdicts["SKIP"], _go_failures(text), can_hide_failures=True)


def _go_failures(text: str) -> tuple[FailedTest, ...]:
    return _tests(("", each[1]) for each in _find(r"^--- FAIL: (\S+)", text))


def _cargo(text: str) -> Result | None:
    summaries = _find(r"^test result: (?:ok|FAILED)\. (.*)|^ +Summary \[.*\] \d+(?:/\d+)? tests? run: (.*)", text)
    is_broken = bool(
        _find(r"^error: (?:could not compile .*test.*|test failed|\d+ targets? failed|doctest failed)", text)
    )
    if not (summaries or is_broken):
        return None
    counts = _counts(each[1] or each[2] for each in summaries)
    failing = _cargo_failures(text)
    failed = counts["failed"] or int(is_broken)
    skipped = counts["ignored"] + counts["skipped"]
    return Result("cargo", counts["passed"], failed, skipped, failing if failed else (), can_hide_failures=True)


def _cargo_failures(text: str) -> tuple[FailedTest, ...]:
    listed = _find(r"^test (.+) \.\.\. FAILED$|^---- (.+) stdout ----$|^ +FAIL \[.*\] .* (\S+)$", text)
    return _tests(("", each[1] or each[2] or each[3]) for each in listed)


_READERS: tuple[Callable[[str], Result | None], ...] = (
    *(_pytest, _unittest),
    *(_jest, _vitest, _mocha, _node, _bun, _playwright),
    *(_go, _cargo),
)
