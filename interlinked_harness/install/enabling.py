"""Enables, pauses and uninstalls the harness. A project of None stands for the user's own settings."""

import contextlib
import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from msgspec import structs

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.editing import restore_cleaned
from interlinked_harness.core.config.gates import GateKind
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.events import Phase
from interlinked_harness.core.project import accounts, git, manifest
from interlinked_harness.core.project.locations import SOCKET_NAME, Project, pause_for_all_file, user_state_dir
from interlinked_harness.core.project.manifest import Footprint, Manifest
from interlinked_harness.core.project.pause import Pause
from interlinked_harness.core.project.pause import begin as begin_pause
from interlinked_harness.gates.command import is_approved
from interlinked_harness.hook.launcher import install_launcher
from interlinked_harness.hook.relay import spare_folder
from interlinked_harness.install import packing, skills, worktrees
from interlinked_harness.install.hook_file import HookFile
from interlinked_harness.install.ignores import add_ignores, ignore_in_place, remove_ignores, stop_ignoring_in_place
from interlinked_harness.install.places import hook_file, older_files, path_of


class NewWorktrees(Enum):
    """Who may make a worktree."""

    ANYONE = auto()
    PEOPLE = auto()
    NOBODY = auto()  # as far as an agent's hooks can tell, so `git worktree add` in a terminal still works


@dataclass
class Report:
    clients: list[str]
    changed: list[str]
    files: dict[str, str]
    todo: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)  # files that had hooks of the TypeScript Interlinked CLI
    not_hooked: list[str] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)


def agents_in_use(project: Project | None) -> list[str]:
    folders = [Path.home()]
    if project:
        folders.append(project.root)
    return [
        provider.name
        for provider in PROVIDERS.values()
        if any(map(shutil.which, provider.programs))
        or any((folder / sign).exists() for folder in folders for sign in provider.signs_of_use)
    ]


def enable(
    project: Project | None,
    clients: Collection[str],
    new_worktrees: NewWorktrees | None,
    *,
    dry_run: bool,
    is_repair: bool = False,
    tree: Path | None = None,
) -> Report:
    """Install the hooks of these agents, and report what changed and what the person has yet to do.

    With no `clients`, it takes the agents that were enabled before and those in use. A repair only puts back what
    was there. `tree` is the working tree in which a person gave the command.
    """
    if project:
        accounts.refuse_if_anothers(project)
    record = manifest.load(project) or Manifest()
    _set_new_worktrees(record, new_worktrees, is_repair=is_repair)
    chosen = {*record.clients, *(clients or agents_in_use(project))}
    if not chosen:
        chosen = {provider.name for provider in PROVIDERS.values() if provider.setup.is_default}
    files = _hook_files(project, record, chosen)
    older = [each for file in files if not is_repair for each in older_files(file)]
    if project and not dry_run:
        restore_cleaned(project)
    # The worktree hook blocks every new worktree once it is installed, so it never goes into the user's settings.
    config = project and structs.replace(ConfigSource(project).load(), allow_worktrees=record.allow_worktrees)
    is_hard_stop = not record.allow_worktrees and record.block_worktrees is not False
    stops_worktrees = bool(config and is_hard_stop and _blocks_worktrees(config))
    if not is_repair:
        for file in (*files, *older):
            file.drop_older_hooks()
    for file in files:
        file.keep_only(file.provider.events(with_worktree=stops_worktrees))
    report = _report(files, older)
    report.not_hooked = [file.provider.name for file in files if not file.installed()]
    if config:
        report.todo += config.problems
    report.todo += (step for file in files for step in _left_to_do(file))
    report.todo += (remark for file in older for remark in file.remarks())
    if stops_worktrees:
        for command in worktrees.commands_stopped(report.clients):
            report.todo.append(f"`{command}` is blocked too. To lift that: interlinked enable --own-worktrees")
    if dry_run:
        return report
    if project:
        project.make_folder()
        accounts.share_only_team_files(project)
        project.make_state()
    install_launcher()
    _save(project, record, [*files, *older])
    if project and config:
        report.todo += _for_gates(project, config, record)
        manifest.save(project, record)
        report.skills = [name for name in skills.FILES.values() if name in record.skills]
        _hide_local_files(project, record)
        report.todo += worktrees.follow_main(project, asked_in=tree)
        report.todo += worktrees.gaps_for_new_ones(project)
        project.pause_file.unlink(missing_ok=True)
    else:
        pause_for_all_file().unlink(missing_ok=True)
    return report


def pause(project: Project, wanted: Pause) -> None:
    """Pause the harness in a project.

    The hooks stay installed and let everything pass, so that Codex keeps trusting them. The worktree hook cannot let
    anything pass, so it is removed.
    """
    begin_pause(project, wanted)
    if record := manifest.load(project):
        with_worktree = [
            name for name in record.clients if name in PROVIDERS and PROVIDERS[name].event_for(Phase.WORKTREE)
        ]
        files = _hook_files(project, record, with_worktree)
        for file in files:
            file.keep_only([each for each in file.provider.events() if each in file.installed_events])
        _save(project, record, files)


def remove_hooks(project: Project | None, clients: Collection[str], *, dry_run: bool) -> Report:
    """Remove the hooks and skills of these agents, or of every agent if `clients` is empty."""
    record = manifest.load(project)
    known = record or Manifest()
    present = (name for name, provider in PROVIDERS.items() if path_of(project, provider, Footprint()).exists())
    files = _hook_files(project, known, list(clients or known.clients or present))
    for file in files:
        file.keep_only(())
    report = _report(files, [])
    for file in files:
        if file.displaced_hooks and file.provider.setup.trusts_by_position:
            title = file.provider.title
            report.todo.append(f"Some of your own hooks moved up a place, so {title} will ask you to trust them again.")
    report.todo += (
        f"{file.name} has been changed, so it is kept. Delete it yourself." for file in files if file.installed()
    )
    if dry_run:
        return report
    if project:  # first, so that a folder which held only our files can go
        staying = {name for name, file in skills.FILES.items() if file in known.skills} - set(report.clients)
        report.todo += skills.keep_only(staying, project, known)
    for file in files:
        stop_ignoring_in_place(file.path)
        packing.remove_ignore_file(file.path.with_name(packing.NPM_IGNORE))
        file.save()
        del known.clients[file.provider.name]
    if record and (known.clients or project):
        manifest.save(project, known)
    elif record:
        manifest.file_of(project).unlink()
    if project:
        report.todo += worktrees.follow_main(project)
    return report


def remove_spare_socket(project: Project) -> None:
    """Delete the socket that a project may have in the state folder, with the folders that are named after its path."""
    folder = Path(spare_folder(str(project.root), str(user_state_dir())))
    (folder / SOCKET_NAME).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        os.removedirs(folder)


def remove_from_folder(project: Project) -> None:
    """Delete what the harness keeps inside a project, apart from the agents' hooks. The rules files stay."""
    remove_ignores(project)
    packing.remove_ignore_file(project.root / packing.HATCH_IGNORE)
    project.socket.unlink(missing_ok=True)
    for name in ("index", "scanner"):
        shutil.rmtree(project.folder / name, ignore_errors=True)
    with contextlib.suppress(OSError):
        project.folder.rmdir()


def remove_state(project: Project, *, purge: bool) -> list[Path]:
    """Delete what the harness has stored for a project, and return the folders of history that are kept.

    Those may hold the only copy of someone's work, so they go only with `purge`.
    """
    remove_spare_socket(project)
    project.remove_work()
    kept = [] if purge else [each for each in (project.timeline, project.first_checkpoints) if each.exists()]
    if not kept:
        shutil.rmtree(project.state)
        return []
    for entry in set(project.state.iterdir()) - set(kept):
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    return kept


def _set_new_worktrees(record: Manifest, wanted: NewWorktrees | None, *, is_repair: bool) -> None:
    """Record who may make a worktree.

    An earlier release blocked everyone. A repair keeps that, and a person's `enable` resets it to the default.
    """
    if wanted is not None:
        record.allow_worktrees = wanted is NewWorktrees.ANYONE
        record.block_worktrees = wanted is NewWorktrees.NOBODY
    elif record.block_worktrees is None and not is_repair:
        record.block_worktrees = False


def _hide_local_files(project: Project, record: Manifest) -> None:
    """Keep the files that are this machine's out of git, and out of the project's packages."""
    names = packing.local_files(record)
    add_ignores(project, (*names, *packing.keep_out_of_packages(project.root, names)))
    if Path(git.git_dir(str(project.root)), "commondir").exists():  # a worktree of a bare repository
        for name in names:
            if name not in record.skills:
                ignore_in_place(project.root, project.root / name)


def _for_gates(project: Project, config: Config, record: Manifest) -> list[str]:
    gates = config.settings.gates
    steps = list(skills.keep_only(record.clients if gates else (), project, record))
    commands = (gate for gate in gates if gate.kind is GateKind.COMMAND)
    if not all(is_approved(gate, str(project.root), project) for gate in commands):
        steps.append(
            "A gate runs one of this project's programs. Review that program, and then run: interlinked gate trust"
        )
    if gates and not shutil.which("interlinked"):
        steps.append("Put `interlinked` on your PATH, so that agents can check their own work against the gates.")
    return steps


def _left_to_do(file: HookFile) -> list[str]:
    setup = file.provider.setup
    steps = [*file.warnings(), *file.remarks()]
    if file.project is None:
        if setup.after_enable_for_user:
            steps.append(setup.after_enable_for_user)
        elif not file.provider.can.take_up_hooks_live.does:
            steps.append(f"Restart {file.provider.title}.")
        return steps
    if setup.after_enable and file.installed():
        steps.append(setup.after_enable)
    if file.path.exists() and git.may_be_tracked(file.path):
        steps.append(f"git tracks {file.name}. If you commit it, teammates need the harness too.")
    return steps


def _hook_files(project: Project | None, record: Manifest, names: Collection[str]) -> list[HookFile]:
    providers = [provider for provider in PROVIDERS.values() if provider.name in names]
    return [hook_file(project, each, record.clients.setdefault(each.name, Footprint())) for each in providers]


def _report(files: list[HookFile], older: list[HookFile]) -> Report:
    return Report(
        clients=[file.provider.name for file in files],
        changed=[file.name for file in (*files, *older) if file.is_changed],
        files={file.provider.name: file.name for file in files},
        replaced=[file.name for file in (*files, *older) if file.had_older_hooks],
    )


def _save(project: Project | None, record: Manifest, files: list[HookFile]) -> None:
    try:
        for file in files:
            file.save()
    finally:
        manifest.save(project, record)


def _blocks_worktrees(config: Config) -> bool:
    """Return True if the config blocks the making of worktrees.

    The rules are imported here because that takes a quarter of a second, and `disable` has no need of them.
    """
    from interlinked_harness.guard.policy import action_of
    from interlinked_harness.guard.rules.git_worktrees import WORKTREE

    return action_of(WORKTREE, config) is Action.BLOCK
