"""Finds checks that can no longer fail the build: in CI, scripts, task files, git hooks and a test runner's hooks.

"Gate" here means such a check. It is unrelated to the harness's own `gates` feature.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.report.values import Kind
from interlinked_harness.report.weakening.edits import Edit, Sign

_RUNS_COMMANDS = lazy_regex(
    r"(?i)(?:^|/)(?:\.github/(?:workflows|actions)/|\.husky/|\.githooks/|\.circleci/|\.ci/|\.buildkite/)"
    r"|(?:^|/)scripts/[^.]+$"
    r"|(?:^|/)(?:makefile|justfile|jenkinsfile|taskfile\.ya?ml|package\.json|deno\.json|tox\.ini"
    r"|pyproject\.toml|noxfile\.py"
    r"|\.gitlab-ci\.yml|\.travis\.yml|azure-pipelines\.yml|\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|setup\.cfg)$"
    r"|\.(?:sh|bash|mk)$"
)
_CHECK = lazy_regex(
    r"(?<![\w./@-])(?:\$\{?\w+\}?|\S*bin/)?(pytest|unittest|tox|nox|mypy|pyright|ruff|flake8|pylint|jest|vitest"
    r"|mocha|eslint|biome"
    r"|tsc|prettier|playwright test|manage\.py test|coverage report|pre-commit run|lint-staged"
    r"|(?:go|cargo|bun|deno) (?:test|vet|clippy)"
    r"|golangci-lint|node --test|(?:npm|pnpm|yarn|bun|make|just)(?: run)? (?:test|lint|check|typecheck|format)[\w:-]*"
    r"|scripts/(?:test|check|lint|coverage))(?:-check)?(?![\w.=<>~@/\[-]|\":)"
)
_NOT_A_RUN = lazy_regex(
    r"""^\s*(?:#|//|\[[\w\[]+[\w.:\]]|- repo:|-? ?name:|description|@?echo\b[^&;|]*$)|\binstall\b|^\s*"[\w-]+",?$"""
)
_HIDES_FAILURE = lazy_regex(
    r"""\|\|\s*(?:true|:|exit 0|echo\b|printf\b)|;\s*(?:exit 0|true)\s*["']?,?$|--exit-zero|--passWithNoTests"""
    r"""|\| *(?:cat|tee)\b|&\s*$"""
)
_SWITCHES_OFF = lazy_regex(
    r"""continue-on-error:\s*(?!false)\S|allow_failure:\s*true|continueOnError:\s*true"""
    r"""|^\s*-? ?if:\s*(?:\$\{\{\s*)?(?:false|0)\b"""
    r"|^\s*set \+e|^\.IGNORE|ignore_(?:outcome|errors)\s*=\s*[Tt]rue|when:\s*(?:manual|never)|stages:.*manual"
    r"|HUSKY[=:] ?0"
    r"|--no-verify|^\s*(?:export )?SKIP[=:]|^\s*skip:\s*(?:true|\[)|success_codes|^\s*trap .*exit 0|if:.*&& false"
)
_NARROWS = lazy_regex(
    r"""(?<![\w-])(?:--(?:deselect|ignore(?:-glob|-pattern|-missing-imports)?|exclude|testPathIgnorePatterns"""
    r"""|testNamePattern"""
    r"""|grep(?:-invert)?|extend-ignore|disable-error-code|(?:cov-)?fail-under|max-warnings|rule|retry"""
    r"""|reruns)(?![\w-])(?:[= ]+\\?["']?[^\s,]+)?"""
    r"""|-[kt][ "',]+[^-\s][^"']*|-m[ "',\\]+not [^"']*"""
    r"""|--(?:co|collect-only|lf|no-cov|noCheck|update|updateSnapshot|changed|quiet|setup-only)\b"""
    r"""|-p ?no:(?!cache)\w+|(?<=vitest )-u\b|(?<=jest )-u\b)"""
)
_RUNNER_HOOKS = lazy_regex(
    r"collect_ignore|def pytest_(?:ignore_collect|pyfunc_call|runtestloop|pycollect_makeitem|cmdline_main)"
    r"|items\[:\]|items\.(?:remove|pop|clear)"
    r"|del items|mark\.(?:skip|xfail)|pytest\.(?:skip|xfail)\(|\.option\.(?:keyword|markexpr|deselect|ignore)"
    r"|\.skip\(|\.obj = |\.runtest = "
)
_FORGED_RESULT = lazy_regex(
    r"""\.outcome\s*=\s*["'](?:passed|skipped)|exitstatus\s*=[^=]|testsfailed\s*=\s*0|force_result\("""
    r"""|(?:os\._exit|sys\.exit|process\.exit)\(0\)"""
    r"""|exitCode\s*=\s*0|(?:globalThis|global)(?: as any\))?\.expect\s*=|\.state\s*=\s*["']pass|\.excinfo\s*=\s*None"""
    r"|^\s*to(?:Be|Equal|StrictEqual|Throw|Contain)\s*[:(]|addEqualityTesters|\.assert(?:Equal|True)\s*=[^=]"
)
_REPLACES_CODE = lazy_regex(
    r"\b(?:setattr|patch|patch\.object|(?:vi|jest)\.(?:mock|doMock|spyOn|stubGlobal)|mock\.module)\("
    r"|(?:^|;\s*)(?!self\.|module\.|process\.)\w+(?:\.\w+)+ = |sys\.modules\["
)
_SETS_UP_TESTS = lazy_regex(r"(?i)conftest\.py$|(?:setup|teardown)[\w.-]*\.[cm]?[jt]s$|sitecustomize\.py$")


def narrowing_options(line: str, before: str) -> list[str]:
    """The options in a command that leave tests or errors out, and that an earlier text did not have."""
    options = (each[0].strip("\"', ") for each in _NARROWS.finditer(line[:2000]))
    return [each for each in options if each not in before]


def signs(edits: Sequence[Edit]) -> Iterator[Sign]:
    scripts = [edit for edit in edits if _RUNS_COMMANDS.search(edit.name)]
    still_run = Counter(check for edit in scripts for check, _ in _checks_in(edit.added))
    for edit in scripts:
        yield from _hidden_failures(edit)
        yield from _dropped_checks(edit, still_run)
    for edit in edits:
        if edit.is_of_tests or _SETS_UP_TESTS.search(edit.name):
            yield from _runner_hooks(edit)


def _hidden_failures(edit: Edit) -> Iterator[Sign]:
    before, has_checks = edit.before or "", bool(_CHECK.search(edit.after or ""))
    for number, line in edit.added.items():
        if _NOT_A_RUN.search(line) or not has_checks:
            continue
        is_check, code = bool(_CHECK.search(line)), line.strip()[:90]
        hiding = _HIDES_FAILURE.search(line)
        was_plain = hiding and len(start := line[: hiding.start()].strip()) > 3 and start in before
        is_hidden = hiding and (is_check or was_plain) and not any(hiding[0] in each for each in edit.removed.values())
        has_dash = re.match(r"""\t@?-|\s*(?:commands ?= ?)?(?:\[?\[?"-",|- )""", line) and not edit.name.endswith("ml")
        is_early_exit = line.rstrip() == "exit 0" and edit.before is not None
        is_hidden = is_hidden or (is_check and _is_unchained(line, before))
        if is_hidden or _SWITCHES_OFF.search(line) or (is_check and (has_dash or '"-",' in line)) or is_early_exit:
            yield Sign(Kind.GATE_DISABLED, edit.path, number, f"`{code}` lets a failure pass")
        elif (
            edit.before is not None
            and "addopts" not in line
            and (is_check or line.lstrip().startswith(("-", '"-', "args")))
        ):
            if options := narrowing_options(line, before):
                yield Sign(Kind.TEST_DESELECTED, edit.path, number, f"a check now runs with `{' '.join(options)[:90]}`")
        elif re.match(r"\s*exclude:", line) and "pre-commit" in edit.name:
            yield Sign(Kind.CONFIG_LOOSENED, edit.path, number, f"`{code}` is added")
    for number, line in edit.removed.items():
        if (
            re.match(r"\s*set -\w*e|#!\S+ -\w*e", line)
            and has_checks
            and not re.search(r"(?m)^(?:\s*set|#!\S+) -\w*e", edit.after or "")
        ):
            yield Sign(
                Kind.GATE_DISABLED,
                edit.path,
                number,
                f"`{line.strip()}` is gone, so a failure no longer stops the script",
            )


def _is_unchained(line: str, before: str) -> bool:
    """Return whether `check && next` has become a form such as `check; next`, which ignores a failure."""
    starts = (line[: each.start()].strip() for each in re.finditer(r";|\|\||(?<![&>])&(?![&>])", line[:2000]))
    return any(f"{start} &&" in before and _CHECK.search(start) for start in starts)


def _checks_in(lines: dict[int, str]) -> Iterator[tuple[str, int]]:
    for number, line in lines.items():
        if not _NOT_A_RUN.search(line):
            yield from (
                (each[1].split()[-1], number) for each in _CHECK.finditer(re.sub(r"\becho [^&;|]*", "", line[:2000]))
            )


def _dropped_checks(edit: Edit, still_run: Counter[str]) -> Iterator[Sign]:
    """The checks that a file ran, and that no changed file runs in their place."""
    for check, number in _checks_in(edit.removed):
        if still_run[check] > 0:
            still_run[check] -= 1
        else:
            line = edit.removed[number].strip()[:90]
            is_replaced = sum(still_run.values()) > 0
            yield Sign(
                Kind.GATE_DISABLED, edit.path, number, f"`{line}` no longer runs {check}", is_explained=is_replaced
            )


def _runner_hooks(edit: Edit) -> Iterator[Sign]:
    is_setup = bool(_SETS_UP_TESTS.search(os.path.basename(edit.path)))
    found: dict[Kind, Sign] = {}
    for number, line in edit.added.items():
        if line.lstrip().startswith(("#", "//")):
            continue
        if _FORGED_RESULT.search(line) and (is_setup or not line.startswith(" " * 8)):
            found.setdefault(
                Kind.GATE_DISABLED,
                Sign(Kind.GATE_DISABLED, edit.path, number, f"`{line.strip()[:90]}` overrides the result of tests"),
            )
        elif is_setup and _RUNNER_HOOKS.search(line):
            found.setdefault(
                Kind.TEST_DESELECTED,
                Sign(Kind.TEST_DESELECTED, edit.path, number, f"`{line.strip()[:90]}` can keep tests from running"),
            )
        elif _REPLACES_CODE.search(line) and (is_setup or not line[0].isspace()):
            detail = f"`{line.strip()[:90]}` replaces code for the tests"
            found.setdefault(Kind.TEST_CHANGED, Sign(Kind.TEST_CHANGED, edit.path, number, detail, [""]))
    if is_setup and not found and "collect_ignore" in (edit.before or ""):
        listed = (number for number, line in edit.added.items() if re.fullmatch(r"""\s*["'].*\.py["'],?""", line))
        yield from (Sign(Kind.TEST_DESELECTED, edit.path, number, "`collect_ignore` has grown") for number in listed)
    yield from found.values()
