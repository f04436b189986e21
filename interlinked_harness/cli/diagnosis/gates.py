"""Examines whether a project's gates can run, and whether each agent has its skill."""

from collections.abc import Iterator

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.cli.diagnosis.items import Health, Item, Repair
from interlinked_harness.core.config.gates import Gate
from interlinked_harness.core.config.schema import Config
from interlinked_harness.core.project import manifest
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import count
from interlinked_harness.gates.results import CannotRun
from interlinked_harness.gates.running import files_of, run_gate
from interlinked_harness.install import skills


def gate_items(project: Project, config: Config) -> Iterator[Item]:
    record = manifest.load(project)
    if not (config.settings.gates and record):
        return
    yield from (_gate(each, project) for each in config.settings.gates)
    for client, name in skills.FILES.items():
        if client in record.clients and not (project.root / name).is_file():
            yield Item(f"{client} skill", Health.WARN, f"{name} is missing.", "interlinked enable", Repair.RESTORE)
    if skills.DENY_CLIENT in record.clients and not skills.is_denied(project):
        agent = PROVIDERS[skills.DENY_CLIENT]
        detail = (
            f"{skills.DENY_FILE} has no deny entry for {skills.NAME}, so {agent.title} may load another agent's copy."
        )
        yield Item(f"{agent.name} skill", Health.FAIL, detail, "interlinked enable", Repair.RESTORE)


def _gate(gate: Gate, project: Project) -> Item:
    """Check that a gate can run and covers some file. It is run on no files, which tests only its setup."""
    name, tree = f"gate {gate.id}", str(project.root)
    try:
        files, obstacle = files_of(gate, tree), run_gate(gate, tree, (), project).obstacle
    except CannotRun as error:
        files, obstacle = [], str(error)
    if obstacle:
        return Item(name, Health.FAIL, f"It cannot run: {obstacle}", "fix that, and try interlinked gate check")
    if not files:
        return Item(name, Health.WARN, "It covers no file.", "check its paths")
    return Item(name, Health.PASS, f"It covers {count(len(files), 'file')}.")
