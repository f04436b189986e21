"""Whether each agent would run our hooks, and whether it has."""

from dataclasses import dataclass, field
from pathlib import Path

from interlinked_harness.agents.provider import InWorktree, Provider
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.cli.diagnosis.sessions import running_in, unhooked
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project import manifest, worktrees
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.manifest import Footprint, Manifest
from interlinked_harness.core.store import activity_queries
from interlinked_harness.core.store.store import Store
from interlinked_harness.install import worktree_files
from interlinked_harness.install.places import hook_file, older_files


@dataclass
class Hooked:
    """The state of one agent's hooks, in the project's settings or in the user's."""

    provider: Provider
    scope: str
    expected: bool  # `enable` added it
    hooked_at: float = 0
    commands: dict[str, str] = field(default_factory=dict)  # by event, as its settings have them
    missing_events: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # each makes it skip our hooks
    remarks: list[str] = field(default_factory=list)
    distrust: str = ""  # why the agent does not trust our hooks yet, and what to do about it
    out_of_reach: str = ""  # why `enable` cannot put hooks into this tree
    unhooked_sessions: list[str] = field(default_factory=list)
    last_heard: float | None = None

    @property
    def would_run_them(self) -> bool:
        return bool(self.commands) and not (self.missing_events or self.problems or self.distrust)

    @property
    def is_protected(self) -> bool:
        return self.would_run_them and not self.unhooked_sessions


def hooked_agents(project: Project, tree: Path, store: Store | None) -> list[Hooked]:
    """Report on each agent that has hooks, or should have, as it would run if it were started in `tree`.

    An agent can have hooks both in the project and in the user's own settings. Whichever set works is reported.
    """
    records = {scope: manifest.load(scope) or Manifest() for scope in (None, project)}
    running, agents = running_in(tree, project.root), []
    for provider in PROVIDERS.values():
        both = (_hooked(provider, project, tree, scope, record) for scope, record in records.items())
        found = [each for each in both if each.expected or each.commands]
        if not found:
            continue
        working = [each for each in found if each.would_run_them]
        agent = working[0] if working else found[-1]
        agent.remarks = [remark for each in found for remark in each.remarks]
        agent.last_heard = store.read_or(None, activity_queries.last_heard, provider.name) if store else None
        since = min((each.hooked_at for each in working), default=0)
        agent.unhooked_sessions += unhooked(provider, running, tree, since, is_everywhere=agent.scope == "user")
        agents.append(agent)
    return agents


def _hooked(provider: Provider, project: Project, tree: Path, scope: Project | None, record: Manifest) -> Hooked:
    footprint = record.clients.get(provider.name, Footprint())
    hooked = Hooked(provider, "project" if scope else "user", provider.name in record.clients, footprint.hooked_at)
    is_unlisted_tree = False
    if scope and tree != project.root:
        is_unlisted_tree = tree not in worktrees.linked(project)
        if is_unlisted_tree or not _loads_main_file(provider, tree):
            scope, hooked.hooked_at = Project(tree), worktree_files.hooked_at(tree, provider)
    try:
        file = hook_file(scope, provider, footprint)
        hooked.remarks = [remark for each in (file, *older_files(file)) for remark in each.remarks()]
    except Refused as error:
        hooked.problems.append(str(error))
        return hooked
    installed = file.installed()
    hooked.commands = {each.event: each.command for each in installed}
    missing = [name for name in provider.events() if name not in hooked.commands]
    hooked.missing_events = [name for name in missing if not provider.hooks[name].only_scans]
    if missing and not hooked.missing_events:  # as an earlier release has left it
        enable = "interlinked enable" if scope else "interlinked enable --scope user"
        hooked.remarks.append(f"With no hook for {', '.join(missing)}, the files it reads are not scanned. {enable}")
    hooked.problems += file.warnings()
    if is_unlisted_tree and not installed:
        hooked.out_of_reach = (
            f"{provider.title} finds no hooks here, in a tree that git does not list as a worktree. "
            "If you have moved it, run `git worktree repair`; in a submodule, run: interlinked enable --scope user"
        )
    if installed:
        hooked.distrust = provider.distrust(tree, installed)
    return hooked


def _loads_main_file(provider: Provider, worktree: Path) -> bool:
    setup = provider.setup
    if setup.in_worktree is InWorktree.MAIN_FILE_IF_FOLDER:
        return (worktree / setup.project_file).parent.is_dir()
    return setup.in_worktree is InWorktree.MAIN_FILE
