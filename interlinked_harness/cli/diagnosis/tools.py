"""Examines the tools that the checks run: that each can be found, and that it finds an error planted for it.

The error is proposed, as `interlinked write` proposes a file. So the tool sees it in memory or in a private copy, and
nothing in the project changes.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from interlinked_harness.checks.catalog import request_for, sites_in_use, sites_of
from interlinked_harness.checks.check import Check
from interlinked_harness.checks.environments import shell
from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.checks.findings import Checked, Outcome
from interlinked_harness.checks.on_demand import run_here
from interlinked_harness.checks.reach import reaches
from interlinked_harness.cli.diagnosis.items import Health, Item
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.jobs import NotChecked, Obstacle
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.core.project.locations import Project

_MOST_TRIES = 3
_LONGEST_RUN_S = 60.0
_LARGEST_FILE = 200_000
_SIDE_FOLDERS = frozenset(("test", "tests", "docs", "examples", "benchmarks", "scripts", "fixtures", "migrations"))


class _Plant(NamedTuple):
    """A deliberate error for a tool to find, and the kinds of file that it fits."""

    endings: tuple[str, ...]
    text: str  # goes at the end of a file


_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs")
_TYPE_ERROR = _Plant((".ts", ".tsx", ".mts", ".cts"), 'const planted: number = "text";')
_RUST_TYPE_ERROR = _Plant((".rs",), 'pub const PLANTED: u8 = "text";')
_GO_TYPE_ERROR = _Plant((".go",), 'var Planted int = "text"')
# A project chooses its linter's rules, so a linter gets a syntax error, which it reports under any of them.
_PLANTS = {
    "typescript": _TYPE_ERROR,
    "vue_tsc": _TYPE_ERROR,
    "svelte_check": _Plant((".svelte",), "{#if}"),
    "astro_check": _Plant((".astro",), "{plantedName}"),
    "prettier_format": _Plant(_SCRIPTS, "planted  (  1  )"),
    "oxfmt_format": _Plant(_SCRIPTS, "planted  (  1  )"),
    "black_format": _Plant((".py",), "planted  =  1"),
    "python_typecheck": _Plant((".py",), 'planted: int = "text"'),
    "ruff_lint": _Plant((".py",), "def ("),
    "ruff_format": _Plant((".py",), "planted  =  1"),
    "eslint": _Plant(_SCRIPTS, "const = ;"),
    "biome_lint": _Plant(_SCRIPTS, "const = ;"),
    "go_build": _GO_TYPE_ERROR,
    "golangci_lint": _GO_TYPE_ERROR,
    "cargo_check": _RUST_TYPE_ERROR,
    "cargo_clippy": _RUST_TYPE_ERROR,
    "rustfmt_check": _Plant((".rs",), "fn  planted( ) { }"),
    "clang_tidy": _Plant((".c", ".cc", ".cpp"), "int planted = ;"),
    "shellcheck": _Plant((".sh", ".bash"), "if then"),
    "actionlint": _Plant((".yml", ".yaml"), "planted: 1"),
    "hadolint": _Plant(("Dockerfile",), "PLANTED 1"),
    "taplo": _Plant((".toml",), "planted = = 1"),
}


def tool_items(project: Project, settings: Settings, daemon_path: str | None) -> list[Item]:
    """Examine the tools as the latest agent has them, or as this shell does if no agent has been here yet."""
    variables = shell.recorded(project, str(project.root)) or shell.own()
    variables["PATH"] = os.pathsep.join(filter(None, (variables.get("PATH"), daemon_path)))
    items: dict[str, Item] = {}
    lacking: set[tuple[str, str]] = set()
    sites = {(check.id, site.folder): (check, site) for check, site in sites_in_use(str(project.root), settings)}
    for check, site in sites.values():
        programs = check.programs or tuple(filter(None, [site.program]))
        installation = Installation(project, project.root, site.folder, variables)
        if check.id == "python_typecheck":
            item = _python_item(installation)
            items[item.detail] = item
        if not programs:
            continue
        item = _program_item(check, programs, installation)
        items[item.detail] = item
        if item.health is Health.FAIL:
            lacking.add((check.id, str(site.folder)))
    trials = (_trial(project, *each, variables) for each in _places_to_plant(project, settings, lacking))
    return [*items.values(), *trials]


def _python_item(installation: Installation) -> Item:
    if found := installation.python:
        return Item("python", Health.PASS, f"{found.prefix}, from {found.source}.")
    place = os.path.relpath(installation.folder, installation.tree)
    detail = f"No environment was found for {place}, so its types are NOT CHECKED if a package cannot be imported."
    return Item("python", Health.WARN, detail, "activate it before you start the agent, or link it as .venv")


def _program_item(check: Check, programs: tuple[str, ...], installation: Installation) -> Item:
    name = programs[-1]  # the usual one
    # The search ends in our own PATH, which an agent that was started elsewhere does not have.
    places = os.pathsep.join((*map(str, installation.program_folders), installation.shell["PATH"]))
    if found := next(filter(None, (shutil.which(each, path=places) for each in reversed(programs))), None):
        return Item(f"tool {name}", Health.PASS, found)
    fix = "start the agent from this shell" if shutil.which(name) else f"install it, or switch off {check.id}"
    place = os.path.relpath(installation.folder, installation.tree)
    detail = f"The daemon cannot find it for {place}, so {check.id} is NOT CHECKED."
    return Item(f"tool {name}", Health.FAIL, detail, fix)


def _places_to_plant(
    project: Project, settings: Settings, lacking: set[tuple[str, str]]
) -> Iterator[tuple[Check, str, list[str]]]:
    """Yield each check that has a plant, with the folder in which it has the most files, and those files."""
    root = str(project.root)
    usable = (path for path in own_files(root) if 0 < (regular_size(path) or 0) < _LARGEST_FILE)
    checks: dict[str, Check] = {}
    files: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for check, tree, folder, path in sites_of(usable, root, settings):
        plant = None if check.command else _PLANTS.get(check.id)  # a project's own command may write anything
        is_fit = plant and path.endswith(plant.endings) and not (path.endswith(".d.ts") or os.path.islink(path))
        if is_fit and tree == root and (check.id, folder) not in lacking and reaches(check, path, tree):
            checks[check.id] = check
            files[check.id][folder].append(path)
    for name, by_folder in sorted(files.items()):
        yield checks[name], *max(by_folder.items(), key=lambda each: len(each[1]))


def _samples(paths: list[str], folder: str) -> list[str]:
    """Pick one file from each part of the project, the main parts first. A tool's config may leave out any of them."""
    parts: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        name = Path(os.path.relpath(path, folder))
        parts[name.parts[0] if name.parent.name else ""].append(name)
    ranked = sorted(parts, key=lambda part: (part in _SIDE_FOLDERS, -len(parts[part])))
    picked = (min(parts[part], key=lambda name: ("test" in str(name), len(name.parts), name)) for part in ranked)
    return [os.path.normpath(os.path.join(folder, name)) for name in picked]


def _trial(project: Project, check: Check, folder: str, paths: list[str], variables: shell.Shell) -> Item:
    """Test a check by planting an error in up to three sample files, until it reports one."""
    name, samples = f"check {check.id}", _samples(paths, folder)
    tried = []
    for path in samples[:_MOST_TRIES]:
        tried.append(os.path.relpath(path, project.root))
        outcome = _with_plant(project, check, folder, path, variables)
        if isinstance(outcome, NotChecked) and outcome.obstacle is Obstacle.FAILED:
            # The daemon may have been running the same tool, on the same cache.
            outcome = _with_plant(project, check, folder, path, variables)
        if isinstance(outcome, NotChecked):
            if outcome.obstacle is Obstacle.TIMED_OUT:
                return Item(
                    name,
                    Health.WARN,
                    "It did not finish in time, so it was not tested.",
                    "run interlinked check, which waits longer",
                )
            return Item(
                name, Health.FAIL, f"It is NOT CHECKED: {outcome.cause}.", f"fix that, or switch off {check.id}"
            )
        if not isinstance(outcome, Checked):
            continue
        if any(each.path == path for each in outcome.introduced):
            return Item(name, Health.PASS, f"It found an error planted in a copy of {tried[-1]}.")
        if obstacle := next((each for each in outcome.older if each.halts), None):
            return Item(name, Health.WARN, f"It could not be tried: {obstacle.as_obstacle}.", "correct that error")
    # With parts left untried, the tool may only be configured for one of those.
    health = Health.FAIL if len(tried) == len(samples) else Health.WARN
    detail = f"It missed an error planted in a copy of {', '.join(tried)}."
    return Item(name, health, detail, f"make sure that the tool's config covers your code, or switch off {check.id}")


def _with_plant(project: Project, check: Check, folder: str, path: str, variables: shell.Shell) -> Outcome:
    request = request_for(check, str(project.root), folder, {path: None})
    request = structs.replace(request, timeout_s=min(request.timeout_s, _LONGEST_RUN_S), shell=variables)
    try:
        planted = Path(path).read_bytes() + f"\n{_PLANTS[check.id].text}\n".encode()
        return run_here([structs.replace(request, proposed={path: planted})], project)[0]
    except OSError as error:  # a full disk, for one
        return NotChecked(str(error))
