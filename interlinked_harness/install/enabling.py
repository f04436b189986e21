"""Enabling, pausing and uninstalling in one project."""

import contextlib
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from interlinked_harness.config.source import ConfigSource, restore_cleaned
from interlinked_harness.guard.policy import action_of
from interlinked_harness.guard.rules.git_workspace import WORKTREE
from interlinked_harness.hook.launcher import install_launcher
from interlinked_harness.install.ignores import add_ignores, remove_ignores
from interlinked_harness.install.settings_file import SettingsFile
from interlinked_harness.model.decisions import Action
from interlinked_harness.model.events import Phase
from interlinked_harness.project import git, manifest
from interlinked_harness.project.locations import Project
from interlinked_harness.project.manifest import Footprint, Manifest
from interlinked_harness.project.pause import Pause
from interlinked_harness.project.pause import begin as begin_pause
from interlinked_harness.providers.provider import Provider
from interlinked_harness.providers.registry import PROVIDERS


@dataclass
class Report:
    clients: list[str]
    changed: list[str]
    todo: list[str] = field(default_factory=list)


def agents_in_use(project: Project) -> list[str]:
    return [
        provider.name
        for provider in PROVIDERS.values()
        if shutil.which(provider.name)
        or any((folder / sign).exists() for folder in (project.root, Path.home()) for sign in provider.signs_of_use)
    ]


def enable(project: Project, clients: Collection[str], allow_worktrees: bool | None, *, dry_run: bool) -> Report:
    """With no `clients`: those enabled before and those in use, or all if there is no sign of any."""
    record = manifest.load(project) or Manifest()
    if allow_worktrees is not None:
        record.allow_worktrees = allow_worktrees
    chosen = {*clients, *record.clients} if clients else {*record.clients, *agents_in_use(project)} or set(PROVIDERS)
    files = _settings_files(project, record, chosen)
    if not dry_run:
        restore_cleaned(project)
    config = structs.replace(ConfigSource(project).load(), allow_worktrees=record.allow_worktrees)
    stops_worktrees = not config.allow_worktrees and action_of(WORKTREE, config) is Action.BLOCK
    for file in files:
        file.keep_only(_events(file.provider, with_worktree=stops_worktrees))
    report = _report(files)
    report.todo += config.problems
    for file in files:
        report.todo += file.warnings()
        if file.provider.after_enable:
            report.todo.append(file.provider.after_enable)
        if git.may_be_tracked(file.path) and file.path.exists():
            report.todo.append(
                f"git tracks {file.provider.settings_file}. If you commit it, teammates need the harness too."
            )
    if not dry_run:
        project.make_folder()
        project.make_state()
        install_launcher()
        _save(project, record, files)
        local = (file for file in files if file.footprint.created_file or ".local." in file.path.name)
        add_ignores(project, (file.provider.settings_file for file in local))
        project.pause_file.unlink(missing_ok=True)
    return report


def pause(project: Project, wanted: Pause) -> None:
    """The hooks stay and abstain, so that Codex's trust in them lasts. The one that cannot abstain goes."""
    begin_pause(project, wanted)
    if record := manifest.load(project):
        files = _settings_files(project, record, record.clients)
        for file in files:
            file.keep_only(
                [each for each in _events(file.provider, with_worktree=False) if each in file.installed_events]
            )
        _save(project, record, files)


def remove_hooks(project: Project) -> Report:
    record = manifest.load(project) or Manifest()
    present = (name for name, provider in PROVIDERS.items() if (project.root / provider.settings_file).exists())
    files = _settings_files(project, record, list(record.clients or present))
    for file in files:
        file.keep_only(())
    report = _report(files)
    if any(file.displaced_hooks and file.provider.after_enable for file in files):
        report.todo.append("Some of your own hooks moved up a place, so Codex will ask you to trust them again.")
    for file in files:
        file.save()
    begin_pause(project, Pause())  # no hook may start the daemon again while it is being stopped
    return report


def remove_state(project: Project) -> None:
    """The rules files are the person's own, and stay."""
    remove_ignores(project)
    project.socket.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        project.folder.rmdir()
    shutil.rmtree(project.state)


def _events(provider: Provider, *, with_worktree: bool) -> list[str]:
    return [name for name, hook in provider.hooks.items() if with_worktree or hook.phase is not Phase.WORKTREE]


def _settings_files(project: Project, record: Manifest, names: Collection[str]) -> list[SettingsFile]:
    providers = [provider for provider in PROVIDERS.values() if provider.name in names]
    return [SettingsFile(project, each, record.clients.setdefault(each.name, Footprint())) for each in providers]


def _report(files: list[SettingsFile]) -> Report:
    return Report(
        [file.provider.name for file in files], [file.provider.settings_file for file in files if file.is_changed]
    )


def _save(project: Project, record: Manifest, files: list[SettingsFile]) -> None:
    try:
        for file in files:
            file.save()
    finally:
        manifest.save(project, record)
