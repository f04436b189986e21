"""TypeScript's type errors: from a warm server where there is one, else from the command line."""

from pathlib import Path

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.earlier_view import in_view
from interlinked_harness.checks.environments.unresolved import refuse_without_node_packages
from interlinked_harness.checks.findings import NotApplicable
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.tools import tsc
from interlinked_harness.checks.usage import nearest
from interlinked_harness.core.project import git
from interlinked_harness.core.syntax.profiles import JS, TS, has_type
from interlinked_harness.graph.javascript.tsconfig import read_tsconfig
from interlinked_harness.graph.naming import COMPONENTS


def _inspect(inspection: Inspection) -> Look:
    from interlinked_harness.checks.warm import keeper, typescript  # the hook imports this module, and needs neither

    edited = (*inspection.files, *inspection.gone)
    if edited and not inspection.overlay and not any(may_be_compiled(file, inspection) for file in edited):
        return NotApplicable()
    found = keeper.warm_or_cold(inspection, typescript.WarmTypeScript, lambda cold: in_view(cold, tsc.inspect))
    if isinstance(found, list):
        refuse_without_node_packages(found, inspection)
    return found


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
        yields_to=dict.fromkeys(("vue_tsc", "svelte_check", "astro_check"), ("",)),
    ),
)
