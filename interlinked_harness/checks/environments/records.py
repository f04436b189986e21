"""The files and folders that change whenever packages are installed, upgraded or removed."""

from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.core.project.files import folders_up, stamp_of

_NODE_CACHES = (".cache", ".vite", ".vite-temp", ".tmp", ".astro")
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
    for path in node_records_above(installation.folder, installation.tree):
        if path.name != "node_modules" or not _may_be_last_changed_by_a_cache(path):
            yield path
        elif not any((path / name).exists() for name in _NODE_RECORDS):
            yield from path.glob("[!.@]*")  # which show an install before that run, though not a removal


def _may_be_last_changed_by_a_cache(modules: Path) -> bool:
    """Whether the folder's latest change may only be that a tool such as Vitest made its cache in it."""
    own, caches = stamp_of(str(modules)), (stamp_of(str(modules / name)) for name in _NODE_CACHES)
    return own is not None and any(each and each.changed_ns >= own.changed_ns for each in caches)


def node_records_above(start: Path, tree: Path) -> Iterator[Path]:
    """Some of these need not exist. Bun keeps no record, so the folders that hold the packages count too."""
    for folder in folders_up(start, tree):
        yield from (folder / "node_modules", folder / ".pnp.cjs")
        if (folder / "node_modules").is_dir():
            yield from (folder / "node_modules" / name for name in _NODE_RECORDS)
            yield from folder.glob("node_modules/@*")
