"""Finds the file that holds an agent's hooks, for a project or for the user."""

from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.agents.provider import Layout, Provider
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.manifest import Footprint
from interlinked_harness.install.bridge_file import BridgeFile
from interlinked_harness.install.hook_file import HookFile
from interlinked_harness.install.older_hooks import mentions_older_hook
from interlinked_harness.install.settings_file import SettingsFile


def path_of(project: Project | None, provider: Provider, footprint: Footprint) -> Path:
    if project:
        return project.root / provider.setup.project_file
    return Path(footprint.path or provider.setup.home.path / provider.setup.user_file)


def hook_file(project: Project | None, provider: Provider, footprint: Footprint) -> HookFile:
    path = path_of(project, provider, footprint)
    footprint.path = "" if project else str(path)
    return _open(project, provider, path, footprint)


def older_files(ours: HookFile) -> Iterator[HookFile]:
    """Yield the files beside ours in which the TypeScript Interlinked CLI may have hooks."""
    for path in map(ours.path.with_name, ours.provider.setup.older_files):
        if path != ours.path and path.is_file() and mentions_older_hook(read_text(path)):
            yield _open(ours.project, ours.provider, path, Footprint())


def _open(project: Project | None, provider: Provider, path: Path, footprint: Footprint) -> HookFile:
    kind = BridgeFile if provider.setup.layout is Layout.BRIDGE else SettingsFile
    return kind(project, provider, path, footprint)
