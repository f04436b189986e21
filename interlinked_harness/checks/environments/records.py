"""The files and folders that change whenever packages are installed, upgraded or removed."""

from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.core.project.files import folders_up

_NODE_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity")


def of_python(installation: Installation) -> Iterator[Path]:
    for programs in installation.program_folders:
        yield from programs.parent.glob("lib/python*/site-packages")


def of_node(installation: Installation) -> Iterator[Path]:
    return node_records_above(installation.folder, installation.tree)


def node_records_above(start: Path, tree: Path) -> Iterator[Path]:
    """Some of these need not exist. Bun keeps no record, so the folders that hold the packages count too."""
    for folder in folders_up(start, tree):
        yield from (folder / "node_modules", folder / ".pnp.cjs")
        if (folder / "node_modules").is_dir():
            yield from (folder / "node_modules" / name for name in _NODE_RECORDS)
            yield from folder.glob("node_modules/@*")
