"""Every inline check. A module in `patterns/` adds some by declaring `PATTERNS`."""

import importlib
import pkgutil
from collections.abc import Mapping

from interlinked_harness.checks.inline import patterns
from interlinked_harness.checks.inline.pattern import Pattern

BY_MODULE: dict[str, tuple[Pattern, ...]] = {
    module.name: importlib.import_module(module.name).PATTERNS
    for module in pkgutil.iter_modules(patterns.__path__, f"{patterns.__name__}.")
}
PATTERNS = {pattern.id: pattern for declared in BY_MODULE.values() for pattern in declared}


def active_patterns(switches: Mapping[str, bool]) -> list[Pattern]:
    return [pattern for pattern in PATTERNS.values() if pattern.is_on(switches)]
