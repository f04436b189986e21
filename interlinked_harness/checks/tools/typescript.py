"""TypeScript's type errors: from a warm server where there is one, else from the command line."""

import os
from pathlib import Path

from msgspec import structs

from interlinked_harness.checks.built_in.syntax import findings_in
from interlinked_harness.checks.check import Check, Past, Setup
from interlinked_harness.checks.earlier_view import in_view
from interlinked_harness.checks.environments import records
from interlinked_harness.checks.environments.unresolved import refuse_without_node_packages
from interlinked_harness.checks.findings import NotApplicable
from interlinked_harness.checks.inspection import GAPS, SEEN, Inspection
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.tools import tsc
from interlinked_harness.checks.usage import nearest
from interlinked_harness.core.project import git
from interlinked_harness.core.syntax.profiles import JS, TS, has_type
from interlinked_harness.graph.javascript.tsconfig import read_tsconfig, with_references
from interlinked_harness.graph.naming import COMPONENTS

_UNREAD = "unread files"


def _inspect(inspection: Inspection) -> Look:
    from interlinked_harness.checks.warm import keeper, typescript, typescript_servers  # the hook needs none of these

    edited = (*inspection.files, *inspection.gone)
    if edited and not inspection.overlay and not any(may_be_compiled(file, inspection) for file in edited):
        return NotApplicable()
    shared_by = f"{inspection.tree} {typescript_servers.compiler_id(tsc.program(inspection))}"
    found = keeper.warm_or_cold(inspection, typescript.WarmTypeScript, _cold, shared_by)
    if isinstance(found, list):
        refuse_without_node_packages(found, inspection)
    return _with_syntax_of_unread_files(found, inspection)


def _with_syntax_of_unread_files(found: Look, inspection: Inspection) -> Look:
    """Parse the edited files that no tsconfig includes. The syntax check has left them to the compiler."""
    findings = found if isinstance(found, list) else []
    if any(each.halts for each in findings):
        return found
    seen = set(inspection.notes.get(SEEN, ()))
    names = (str(file) for file in inspection.files if has_type(file.name, TS) and os.path.realpath(file) not in seen)
    unread = inspection.notes.setdefault(_UNREAD, list(names))
    faults = [structs.replace(each, halts=False) for path in unread for each in findings_in(Path(path), inspection)]
    return findings + faults if faults else found


def _cold(inspection: Inspection) -> Look:
    from interlinked_harness.graph.javascript.workspace import imports_package, possible_dependents, refers_to

    config, tree = inspection.folder / "tsconfig.json", inspection.tree
    if not inspection.overlay and tsc.changes_declarations(inspection):
        others = (each for each in possible_dependents(config, tree) if each.parent != config.parent)
        if user := next((e for e in others if refers_to(e, config) or imports_package(e.parent, config, tree)), None):
            name = inspection.name_of(user.parent)
            inspection.notes[GAPS] = [f"{name} uses this project, which only a TypeScript server can follow"]
    return in_view(inspection, tsc.inspect)


def may_be_compiled(file: Path, inspection: Inspection) -> bool:
    """Tell cheaply whether tsc might read this file.

    Spares the compiler a start for each of the many files that it would not read.
    """
    if has_type(file.name, JS):
        return any(read_tsconfig(inspection.folder / each).reads_javascript for each in tsc.candidates(inspection))
    if not has_type(file.name, (".json",)):
        return True
    if file.name == "package.json" or file.name.startswith("tsconfig"):
        return False
    if git.checkout_of(str(inspection.folder)) is None:
        return True  # there is no quick way to tell
    search = ("grep", "--quiet", "--untracked", "--fixed-strings", "-e", f"/{file.name}", "--")
    return git.find(inspection.folder, *search, *(f"*{kind}" for kind in (*TS, *COMPONENTS))) is not None


def _is_config_of(config: Path, folder: Path) -> bool:
    """Whether a JSON file is a tsconfig of a project, one that it extends, or the manifest of a package it uses."""
    from interlinked_harness.graph.javascript.workspace import uses_package

    if config.name == "package.json":
        return uses_package(folder, config.parent)
    own = with_references(*folder.glob("tsconfig*.json"))
    extended = {path.resolve() for each in map(read_tsconfig, own) for path in (*each.sources, *each.absent)}
    return config in extended


SETUP = Setup(("*.json",), _is_config_of, records.of_node)

CHECKS = (
    Check(
        id="typescript",
        programs=(
            "tsgo",
            "tsc",
        ),
        description="tsserver, or TypeScript 7's language server",
        file_types=(*TS, *JS, ".json"),
        locate=lambda file, tree: nearest("tsconfig.json", file=file, tree=tree),
        needs="a tsconfig.json that includes the file",
        inspect=_inspect,
        timeout_ms=60_000,
        past=Past.OVERLAY,
        whole_folder=True,
        stays_warm=True,
        is_one_per_tree=True,
        setup=SETUP,
        yields_to=dict.fromkeys(("vue_tsc", "svelte_check", "astro_check"), ("",)),
    ),
)
