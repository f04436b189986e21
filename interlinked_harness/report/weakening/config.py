"""Finds settings of test runners, linters, type checkers and coverage tools that have become looser."""

import os
import re
from collections.abc import Iterator

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.report.settings_files import Table, table_of
from interlinked_harness.report.values import Kind
from interlinked_harness.report.weakening.edits import Edit, Sign
from interlinked_harness.report.weakening.gates import narrowing_options

_TEST_TOOLS = (
    r"pytest|jest|vitest|mocha|playwright|^vite\.config|bunfig|^tox\.ini (?:tox\.)?env_?list|tool\.tox\.env_?list"
)
_OTHER_TOOLS = (
    r"mypy|pyright|ruff|flake8|pylint|coverage|codecov|[tj]sconfig|eslint|oxlint|biome|nyc|c8|golangci|lints|\bty\b"
)
_OF_TESTS, _OF_ANY_TOOL = lazy_regex(_TEST_TOOLS), lazy_regex(f"{_TEST_TOOLS}|{_OTHER_TOOLS}")
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json", "cargo.toml")
_FORMAT = lazy_regex(r"\.(?:toml|ini|cfg|jsonc?|ya?ml)$|(?:config|rc|workspace)\.[cm]?[jt]s$|rc$|ignore$|^\.flake8$")

# By a key's last part, in lower case and without dashes and underscores.
_LOOSER_WITH_MORE = lazy_regex(
    r"(?:extend)?(?:ignores?|excludes?|omit|disable|deselect)(?:patterns|paths|lines|also|errorcode|dirs|files)?$"
    r"|norecursedirs|\w+ignorepatterns|testignore|grepinvert|skip(?:dirs|files)|nocover"
)
_LOOSER_WITH_FEWER = lazy_regex(
    r"(?:extend)?select$|enable(?:errorcode)?$|extends$|projects$|envlist$|source$|includes?$|files$|packages$|references\.path"
)
_SELECTS = lazy_regex(
    r"testpaths|python(?:files|functions|classes)|testmatch|testregex|roots|testdir|spec$|testnamepattern|f?grep$|dir$"
)
_STRICT_IF_ON = lazy_regex(
    r"strict|no(?:implicit|unused|unchecked|fallthrough|property)|disallow|warn|check(?:js|untyped)|xfailstrict|forbid"
    r"|alwaysstrict|exactoptional|useunknown|enabled$|recommended$|branch$|checkcoverage"
)
_LOOSE_IF_ON = lazy_regex(
    r"ignore(?:errors|missing|outcome)|allow(?:un|any|incomplete|subclass|only)|skiplibcheck|nocheck|passwithno|suppress"
    r"|dangerously|implicitoptional|informational|exitzero|update(?:snapshots?)?$|ignoresnapshots"
)
_EXCLUDES_TESTS = lazy_regex(r"(?:^|\.)(?:exclude|ignore|testIgnore|norecursedirs)$")
_THRESHOLD = lazy_regex(
    r"(?i)fail.?under|thresholds?\.|\.target$|(?:nyc|c8).* (?:\w+\.)?(?:lines|branches|functions|statements)$"
)
_LEVELS = {
    **dict.fromkeys(("off", "0", "none", "false", "allow", "ignore", "skip", "silent"), 0),
    **dict.fromkeys(("warn", "1", "warning", "information", "basic", "default", "once"), 1),
    **dict.fromkeys(("error", "2", "true", "deny", "forbid", "standard", "normal"), 2),
    "strict": 3,
}
_HAS_LEVELS = lazy_regex(r"(?:^|\.)(?:rules|lints)\.|(?:^|\.)report[A-Z]\w+$|typeCheckingMode|follow_imports")


def is_config(path: str) -> bool:
    name = os.path.basename(path).lower()
    return name in _SHARED_FILES or bool(_OF_ANY_TOOL.search(name) and _FORMAT.search(name))


def excluded_tests(path: str, text: str) -> list[str]:
    """The globs of the files that a test runner's config leaves out. Raises CannotRead."""
    name = os.path.basename(path).lower()
    return [
        each
        for key, values in table_of(path, text).items()
        if _OF_TESTS.search(f"{name} {key}") and _EXCLUDES_TESTS.search(key) and "cov" not in key
        for each in values
    ]


def signs(edit: Edit) -> Iterator[Sign]:
    """Yield a sign for each setting that an edit has loosened. Raises CannotRead if the file is malformed."""
    name = os.path.basename(edit.path).lower()
    # Ruff takes its keys with or without `lint`.
    old, new = (
        {key.replace("ruff.lint.", "ruff."): value for key, value in table_of(edit.path, text).items()}
        for text in (edit.before, edit.after)
    )
    for key in sorted(old.keys() | new.keys()):
        place = f"{name} {key}"
        is_of_a_tool = _OF_ANY_TOOL.search(place) and not re.match(r"scripts|\w*[dD]ependenc|project|peer", key)
        if old.get(key) != new.get(key) and is_of_a_tool and (detail := _how_looser(key, place, old, new)):
            is_about_tests = _OF_TESTS.search(place) and not re.search("(?i)cov|warning|typecheck", f"{key} {detail}")
            is_doubtful = edit.before is None and not is_about_tests and name in _SHARED_FILES
            kind = Kind.TEST_DESELECTED if is_about_tests else Kind.CONFIG_LOOSENED
            yield Sign(kind, edit.path, _line_of(key, edit), f"`{key}` {detail}", is_doubtful=is_doubtful)


def _how_looser(key: str, place: str, old_table: Table, new_table: Table) -> str:
    """Describe how a setting has become looser, or return "" if it has not."""
    old, new = old_table.get(key), new_table.get(key)
    last = re.sub("[-_]", "", key.rpartition(".")[2].lower())
    more = [each for each in new or () if each not in (old or ())]
    fewer = [each for each in old or () if each not in (new or ())]
    was, now = (" ".join(each)[:60] if each else "unset" for each in (old, new))
    if last == "addopts":
        added = narrowing_options(" ".join(new or ()), " ".join(old or ()))
        return f"gains `{' '.join(added)[:90]}`" if added else ""
    if "filterwarnings" in last:
        more = [each for each in more if each.startswith(("ignore", "default"))]
        return _listing("gains", more) or _listing("loses", [each for each in fewer if each.startswith("error")])
    if _THRESHOLD.search(place):
        return f"goes from {was} to {now}" if _number(new) < _number(old) else ""
    if _HAS_LEVELS.search(key) and not set(_LEVELS).isdisjoint(each.lower() for each in (*more, *fewer)):
        is_switched_off = any(_LEVELS.get(each.lower()) == 0 for each in more)
        is_lower = is_switched_off or (bool(old) and _level(new, unset=1) < _level(old, unset=2))
        return f"goes from {was} to {now}" if is_lower else ""
    if {each.lower() for each in (*more, *fewer)} <= {"true", "false"}:
        is_on = now.lower() == "true"
        is_looser = (_STRICT_IF_ON.match(last) and not is_on and was.lower() != "false") or (
            _LOOSE_IF_ON.match(last) and is_on
        )
        return f"goes from {was} to {now}" if is_looser else ""
    if _LOOSER_WITH_MORE.match(last) or re.search("per.file.ignores", key):
        return _listing("gains", [each for each in more if not each.startswith(("...", "!"))])
    was_configured = any(each.startswith(key.rpartition(".")[0]) for each in old_table)
    if _SELECTS.match(last) or (last in ("include", "includes", "select") and old is None and was_configured):
        return _listing("loses", fewer if new else []) or _listing("is now limited to", more if old is None else [])
    if _LOOSER_WITH_FEWER.match(last):
        return _listing("loses", fewer) or _listing("gains", [each for each in more if each.startswith("!")])
    if last in ("retry", "retries", "maxwarnings", "maxcomplexity", "maxlinelength"):
        return f"goes from {was} to {now}" if _number(new) > _number(old) and (old or "retr" in last) else ""
    return ""


def _listing(verb: str, items: list[str]) -> str:
    return f"{verb} `{', '.join(items)[:90]}`" if items else ""


def _level(values: list[str] | None, unset: int) -> int:
    return min((_LEVELS[each.lower()] for each in values or () if each.lower() in _LEVELS), default=unset)


def _number(values: list[str] | None) -> float:
    match = re.match(r"\d+(?:\.\d+)?", values[0]) if values else None
    return float(match[0]) if match else 0


def _line_of(key: str, edit: Edit) -> int:
    word = key.rpartition(".")[2]
    lines = (*edit.added.items(), *enumerate((edit.after or "").split("\n"), 1))
    return next((number for number, line in lines if word in line), 0)
