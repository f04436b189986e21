"""Chooses the checks for files that are proposed but not yet on disk, and builds their requests."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from msgspec import structs

from interlinked_harness.checks.catalog import active_checks, request_for, sites_of
from interlinked_harness.checks.findings import CheckRequest
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.syntax.profiles import has_type

# Each check's id, with the name that an error message uses for it. Findings are listed in this order.
ANALYZERS = {
    "biome_lint": "biome",
    "typescript": "tsc",
    "vue_tsc": "vue-tsc",
    "svelte_check": "svelte-check",
    "astro_check": "astro check",
    "ruff_lint": "ruff",
    "python_typecheck": "python_typecheck",
}

_CONFIGS = (".json", ".jsonc", ".toml", ".cfg", ".ini", ".editorconfig", ".gitignore")


def requests_for(proposed: Mapping[str, bytes], root: str, settings: Settings) -> Iterator[CheckRequest]:
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for check, tree, folder, path in sites_of(proposed, root, settings):
        if check.id in ANALYZERS:
            groups[check.id, tree, folder].append(path)
    for (name, tree, folder), paths in sorted(groups.items(), key=lambda group: list(ANALYZERS).index(group[0][0])):
        check = active_checks(settings)[name]
        read = {path: each for path, each in proposed.items() if has_type(path, (*check.file_types, *_CONFIGS))}
        yield structs.replace(request_for(check, tree, folder, dict.fromkeys(paths)), proposed=read)
