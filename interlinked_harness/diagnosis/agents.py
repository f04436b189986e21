"""Whether each agent would run our hooks, and whether it has."""

from dataclasses import dataclass, field

from interlinked_harness.install.settings_file import Refused, SettingsFile
from interlinked_harness.model.events import Phase
from interlinked_harness.project import manifest
from interlinked_harness.project.locations import Project
from interlinked_harness.project.manifest import Footprint
from interlinked_harness.providers.provider import Provider
from interlinked_harness.providers.registry import PROVIDERS
from interlinked_harness.store import lookback
from interlinked_harness.store.store import Store


@dataclass
class Hooked:
    name: str
    title: str
    expected: bool  # `enable` added it
    commands: dict[str, str] = field(default_factory=dict)  # by event, as its settings have them
    missing_events: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # each makes it skip our hooks
    distrust: str = ""
    last_heard: float | None = None

    @property
    def is_protected(self) -> bool:
        return bool(self.commands) and not (self.missing_events or self.problems or self.distrust)


def hooked_agents(project: Project, store: Store | None) -> list[Hooked]:
    record = manifest.load(project)
    found = (_hooked(each, project, store, bool(record and each.name in record.clients)) for each in PROVIDERS.values())
    return [each for each in found if each.expected or each.commands or each.problems]


def _hooked(provider: Provider, project: Project, store: Store | None, expected: bool) -> Hooked:
    hooked = Hooked(provider.name, provider.title, expected)
    hooked.last_heard = store.recall(lookback.last_heard, provider.name) if store else None
    try:
        file = SettingsFile(project, provider, Footprint())
    except Refused as error:
        hooked.problems.append(str(error))
        return hooked
    installed = file.installed()
    hooked.commands = {each.event: str(each.handler["command"]) for each in installed}
    wanted = (name for name, hook in provider.hooks.items() if hook.phase is not Phase.WORKTREE)
    hooked.missing_events = [name for name in wanted if name not in hooked.commands]
    if installed:
        hooked.problems += file.warnings()
        hooked.distrust = provider.distrust(project.root, installed)
    return hooked
