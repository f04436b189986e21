"""Agents that are running in a project right now without its hooks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from interlinked_harness.agents.provider import Provider
from interlinked_harness.core.project import git
from interlinked_harness.core.project.processes import program_in


@dataclass(frozen=True)
class Running:
    program: str
    pid: int
    parent: int
    folder: Path
    started_at: float


def running_in(tree: Path, root: Path) -> list[Running]:
    """List the processes that are in one of the project's trees, and not in a worktree that lies inside it."""
    found = []
    for process in psutil.process_iter(["cwd", "cmdline", "create_time", "ppid"]):
        about = process.info
        if about["cwd"] and about["cmdline"] and Path(about["cwd"]).is_relative_to(tree):
            if git.tree_of(about["cwd"], str(root)) != str(tree):
                continue
            program = program_in(about["cmdline"])
            found.append(Running(program, process.pid, about["ppid"], Path(about["cwd"]), about["create_time"] or 0))
    return found


def unhooked(
    provider: Provider, running: list[Running], root: Path, hooked_at: float, *, is_everywhere: bool
) -> Iterator[str]:
    """Yield a message for each running session of this agent that has not loaded our hooks."""
    own = {each.pid: each for each in running if each.program == provider.programs[0]}
    for each in (each for each in own.values() if each.parent not in own):
        who = f"{provider.title} (pid {each.pid})"
        if each.folder != root and not (is_everywhere or provider.can.start_in_subfolder.does):
            where = f"{who} was started in {each.folder.relative_to(root)}/, where it finds no hooks"
            yield f"{where}. Start it in {root}, or hook every folder: interlinked enable --scope user"
        elif each.started_at < hooked_at and not provider.can.take_up_hooks_live.does:
            yield f"{who} was started before the hooks were added. Restart it"
