"""Loads the TypeScript projects that use an edited one, so that an edit is followed into them."""

import os
from pathlib import Path

from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.warm.typescript_programs import Programs
from interlinked_harness.core.syntax.profiles import JS, TS, has_type
from interlinked_harness.core.text import one_line
from interlinked_harness.graph.javascript.tsconfig import read_tsconfig
from interlinked_harness.graph.javascript.workspace import imports_package, possible_dependents

_MOST_USERS = 8  # in other folders; a config beside the edited one, such as that of its tests, is always loaded


def load_users(programs: Programs, config: str, inspection: Inspection) -> list[str]:
    """Load the projects that use this one. Returns a cause for NOT CHECKED for each that cannot be followed."""
    edited, already_loaded, used = Path(config), set(programs.files), set(programs.files[config])
    users: list[Path] = []
    gaps: list[str] = []
    others = possible_dependents(edited, inspection.tree)
    for number, other in enumerate(others):
        name = _names([other], inspection)
        if not programs.load(str(other), inspection):
            if read_tsconfig(other).reads_javascript and imports_package(other.parent, edited, inspection.tree):
                gaps.append(f"{name} imports this package, and has no TypeScript file by which to load it")
            continue
        own = programs.files[str(other)]
        if used.isdisjoint(own | programs.borrowed[str(other)]):
            if imports_package(other.parent, edited, inspection.tree):
                gaps.append(f"{name} imports this package, and cannot see its source (build it once)")
        elif sum(each.parent != edited.parent for each in (*users, other)) > _MOST_USERS:
            left = _names(others[number:], inspection)
            gaps.append(f"{len(others) - number} more may use this project, past the limit of {_MOST_USERS}: {left}")
            break
        elif _has_syntax_errors(programs, str(other), own - used, inspection):
            gaps.append(f"{name} uses this project, and has a syntax error that stops the compiler")
        else:
            users.append(other)
            used |= own
    for unused in programs.files.keys() - already_loaded - set(map(str, users)):
        programs.set_aside(unused)
    return gaps


def _has_syntax_errors(programs: Programs, config: str, files: set[str], inspection: Inspection) -> bool:
    sources = sorted(path for path in files if has_type(path, (*TS, *JS)))
    return bool(programs.server.syntax_errors(sources, config, inspection))


def _names(configs: list[Path], inspection: Inspection) -> str:
    return one_line(", ".join(os.path.relpath(each.parent, inspection.tree) for each in configs), 120)
