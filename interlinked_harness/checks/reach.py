"""Works out which tools check each language of a project, and whether any check covers a given source file."""

import itertools
import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.checks.catalog import checks_covering, in_use_at
from interlinked_harness.checks.check import Check, Site, built_in
from interlinked_harness.checks.coverage import is_checked
from interlinked_harness.checks.inspection import CannotCheck
from interlinked_harness.checks.syntax.languages import Language, language_of
from interlinked_harness.checks.tools import black, eslint, prettier
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.project import git
from interlinked_harness.core.project.listing import walk
from interlinked_harness.core.syntax.profiles import JS, TS, has_type, is_generated_or_vendored, is_test
from interlinked_harness.graph.javascript.tsconfig import read_tsconfig
from interlinked_harness.graph.naming import COMPONENTS

NOT_CHECKED = "not checked"

_SYNTAX, _NAMES = "syntax only", "syntax and undefined names"
_OURS = {"syntax": _SYNTAX, "css_syntax": _SYNTAX, "sql_syntax": _SYNTAX, "package_json_consistency": _SYNTAX}
# These do not count as checking a language: they look for one kind of problem, look at other files, or run tests.
_OF_NO_LANGUAGE = ("affected_tests", "component_dependents", "dependency_audit", "gitleaks", "lint_import", "semgrep")
_COMPILERS = {"typescript": "tsc", "vue_tsc": "vue-tsc", "svelte_check": "svelte-check", "astro_check": "astro check"}
_FORMATTERS = {"prettier_format": prettier.PRETTIER, "oxfmt_format": prettier.OXFMT, "black_format": black.BLACK}
_MOST_SAMPLES = 12  # folders for each language
_MOST_FILES_WALKED = 20_000


class LanguageCoverage(NamedTuple):
    language: str
    files: int
    tools: list[str]  # the project's own
    summary: str


def is_unreached_source(path: str, tree: str, settings: Settings) -> bool:
    """Tell whether a file is source code that no tool and no syntax check covers.

    Data files, generated or vendored code, and what the config skips are not source in this sense. It looks for tools'
    configs on the disk, so it does not belong on the event loop.
    """
    language = language_of(path)
    if language is None or language.is_data or not _is_own(path, tree, settings):
        return False
    return not _checkers_of(path, tree, settings)


def coverage_of(tree: str, settings: Settings) -> list[LanguageCoverage]:
    """Say what checks each language that the project has, the commonest first.

    Only a few folders of each language are looked into, so that this is quick on any project.
    """
    folders: dict[Language, dict[str, str]] = defaultdict(dict)
    counts: dict[Language, int] = defaultdict(int)
    for name in _names_in(tree):
        if language := language_of(name):
            folders[language].setdefault(name.rpartition("/")[0], name)
            counts[language] += 1
    found = []
    for language, names in folders.items():
        paths = (f"{tree}/{name}" for name in _spread(names.values()))
        samples = itertools.islice((path for path in paths if _is_own(path, tree, settings)), _MOST_SAMPLES)
        if checkers := [_checkers_of(path, tree, settings) for path in samples]:
            found.append(_summed_up(language.name, counts[language], checkers))
    return sorted(found, key=lambda each: (-each.files, each.language))


def _is_own(path: str, tree: str, settings: Settings) -> bool:
    return not is_generated_or_vendored(path[len(tree) + 1 :]) and is_checked(path, tree, settings)


def _names_in(tree: str) -> Iterable[str]:
    """List a project's files by name. In a large project the untracked ones are left out, as they are slow to find."""
    try:
        tracked = git.paths(tree, "ls-files", "-z")
        is_large = len(tracked) >= _MOST_FILES_WALKED
        return tracked if is_large else tracked + git.paths(tree, "ls-files", "-z", "--others", "--exclude-standard")
    except CannotRead:  # there may be no repository
        return [path[len(tree) + 1 :] for path in itertools.islice(walk(tree), _MOST_FILES_WALKED)]


def _spread(names: Collection[str]) -> list[str]:
    """Order files so that the first few lie far apart, with one from each top folder to begin with.

    Tests are left out, since some checks pass over them on purpose.
    """
    ordered = sorted(name for name in names if not is_test(name)) or sorted(names)
    tops = {name.partition("/")[0]: name for name in reversed(ordered)}
    step = max(1, len(ordered) // _MOST_SAMPLES)
    firsts = sorted(tops.values())[:: max(1, 2 * len(tops) // _MOST_SAMPLES)]
    return list(dict.fromkeys((*firsts, *ordered[::step], *ordered)))


def _checkers_of(path: str, tree: str, settings: Settings) -> list[str]:
    checks = (each for each in checks_covering(path, tree, settings) if each.command or each.id not in _OF_NO_LANGUAGE)
    labels = (
        _label(check, site, path) for check, site in in_use_at(path, tree, checks, {}) if reaches(check, path, tree)
    )
    return list(dict.fromkeys(filter(None, labels)))


def reaches(check: Check, path: str, tree: str) -> bool:
    """Tell whether a check that is in use in a file's folder is also meant for that file."""
    file = Path(path)
    if check.command:
        return True
    if check.id == "eslint" and has_type(path, COMPONENTS):
        return eslint.has_parser_for(file, Path(tree))
    if check.id not in _FORMATTERS:
        return True
    if has_type(path, (".svelte", ".astro")):
        return False  # that takes a plugin, and only the formatter knows whether its config loads one
    try:
        return _FORMATTERS[check.id].covers(file, Path(tree))
    except CannotCheck:  # the check itself will say so
        return True


def _label(check: Check, site: Site, path: str) -> str:
    """Return what to call a check in a coverage line, or "" if it does not vouch for this file."""
    if check.command:
        return check.id
    if check.id == "python_names":
        return _NAMES
    if site == built_in(Path(path), site.folder):
        return _OURS.get(check.id, "")
    if check.id in _COMPILERS:
        reads_it = has_type(path, (*TS, *COMPONENTS)) or (has_type(path, JS) and _reads_javascript(site.folder))
        return _COMPILERS[check.id] if reads_it else ""
    return os.path.basename(site.program or (check.programs or (check.id,))[-1])


def _reads_javascript(folder: Path) -> bool:
    config = folder / "tsconfig.json"
    return read_tsconfig(config).reads_javascript if config.exists() else (folder / "jsconfig.json").exists()


def _summed_up(language: str, files: int, samples: list[list[str]]) -> LanguageCoverage:
    """Put into words what checks the sampled files of a language. Each sample is a list of labels."""
    own = [[label for label in sample if label not in (_SYNTAX, _NAMES)] for sample in samples]
    tools = list(dict.fromkeys(label for sample in own for label in sample))
    parts = [", ".join(tools)] if tools else []
    without_tools = (sample for sample, labels in zip(samples, own, strict=True) if not labels)
    parts += sorted({sample[0] if sample else NOT_CHECKED for sample in without_tools}, reverse=True)
    return LanguageCoverage(language, files, tools, "; elsewhere ".join(parts))
