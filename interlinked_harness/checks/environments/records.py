"""The files and folders that change whenever packages are installed, upgraded or removed."""

from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.core.project.files import folders_up, stamp_of

_NODE_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity")


def of_python(installation: Installation) -> Iterator[Path]:
    for programs in installation.program_folders:
        for packages in programs.parent.glob("lib/python*/site-packages"):
            if _was_last_changed_by_bytecode(packages):
                yield from packages.glob("*-info")  # which show an install before that run, though not a removal
            else:
                yield packages


def _was_last_changed_by_bytecode(packages: Path) -> bool:
    """Whether the folder's latest change was only that Python, on its first run, made `__pycache__` in it."""
    compiled = [stamp.changed_ns for file in packages.glob("__pycache__/*") if (stamp := stamp_of(str(file)))]
    own = stamp_of(str(packages))
    return bool(compiled and own and min(compiled) >= own.changed_ns)


def of_node(installation: Installation) -> Iterator[Path]:
    return node_records_above(installation.folder, installation.tree)


def node_records_above(start: Path, tree: Path) -> Iterator[Path]:
    """Some of these need not exist. Bun keeps no record, so the folders that hold the packages count too."""
    for folder in folders_up(start, tree):
        yield from (folder / "node_modules", folder / ".pnp.cjs")
        if (folder / "node_modules").is_dir():
            yield from (folder / "node_modules" / name for name in _NODE_RECORDS)
            yield from folder.glob("node_modules/@*")
