"""Python's type errors, from the checker that the project uses."""

from functools import partial
from pathlib import Path

from interlinked_harness.checks.check import Check, Past, Setup, Site
from interlinked_harness.checks.earlier_view import in_view
from interlinked_harness.checks.environments import records
from interlinked_harness.checks.environments.unresolved import refuse_without_python_packages
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.source_copy import Inspect, in_source_copy
from interlinked_harness.checks.tools import mypy, mypy_layout, pyright, ty
from interlinked_harness.checks.usage import first_in_use
from interlinked_harness.core.syntax.profiles import PYTHON

_RIVALS = (mypy_layout.USAGE, pyright.USAGE, ty.USAGE)
_CONFIGS = ("pyproject.toml", "setup.cfg", *(name for usage in _RIVALS for name in usage.configs))


def locate(file: Path, tree: Path) -> Site | None:
    found = first_in_use(_RIVALS, file.parent, tree)
    return found[1] if found else None


def skips_unannotated_functions(file: Path, tree: Path) -> bool:
    """Whether the file's type checker passes over such functions, as only mypy does, and by default."""
    found = first_in_use(_RIVALS, file.parent, tree)
    return found is None or (
        found[0] is mypy_layout.USAGE and not mypy_layout.checks_unannotated_functions(found[1].folder)
    )


def _inspect(inspection: Inspection) -> Look:
    found = _look(inspection)
    # The look back at an edit is only compared with the first look, which has passed this test.
    if isinstance(found, list) and not (inspection.overlay and inspection.before):
        refuse_without_python_packages(found, inspection)
    return found


def _look(inspection: Inspection) -> Look:
    # The hook imports this module, and needs none of these.
    from interlinked_harness.checks.warm.dmypy import WarmMypy
    from interlinked_harness.checks.warm.keeper import cold_look, warm_or_cold
    from interlinked_harness.checks.warm.pyright import WarmPyright

    usage, _ = first_in_use(_RIVALS, inspection.folder, inspection.tree) or (mypy_layout.USAGE, None)
    if usage is ty.USAGE:
        return cold_look(inspection, partial(_on_real_files, ty.inspect))
    if usage is pyright.USAGE:
        return warm_or_cold(inspection, WarmPyright, partial(_on_real_files, pyright.inspect))
    return warm_or_cold(inspection, WarmMypy, lambda cold: in_view(cold, mypy.inspect))


def _on_real_files(inspect: Inspect, inspection: Inspection) -> Look:
    """Run `inspect`, in a copy of the sources if there is an overlay.

    A view will not do, since these tools do not look for files behind a symlink.
    """
    copied = (*PYTHON, ".ipynb", ".toml", "pyrightconfig.json")
    return in_source_copy(inspection, inspect, copied) if inspection.overlay else inspect(inspection)


CHECKS = (
    Check(
        id="python_typecheck",
        description="mypy (1.11 or later) through dmypy, pyright's language server, or ty",
        file_types=PYTHON,
        locate=locate,
        needs="the config of one of them, or one as a dependency",
        inspect=_inspect,
        timeout_ms=60_000,
        past=Past.OVERLAY,
        whole_folder=True,
        stays_warm=True,
        setup=Setup(_CONFIGS, install_records=records.of_python),
    ),
)
