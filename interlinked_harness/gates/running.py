"""Run gates and format their results. `gate check`, `gate run` and the hooks all share this code."""

import os
from collections.abc import Iterable, Iterator, Sequence

from interlinked_harness.core.config.gates import Gate, GateKind
from interlinked_harness.core.project.files import real_place
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import not_checked, one_line
from interlinked_harness.gates import citekey, command
from interlinked_harness.gates.coverage import gated_files
from interlinked_harness.gates.results import CannotRun, Fault, Result


def files_of(gate: Gate, tree: str) -> list[str]:
    """List the files that a gate checks, which for a citekey gate are only the drafts.

    Raises CannotRun if they cannot be listed.
    """
    return [path for path in gated_files(gate, tree) if gate.kind is GateKind.COMMAND or citekey.is_draft(path)]


def run_gate(gate: Gate, tree: str, files: Sequence[str], project: Project) -> Result:
    try:
        return (citekey.run if gate.kind is GateKind.CITEKEY else command.run)(gate, tree, files, project)
    except (CannotRun, OSError) as error:
        return unrun(gate, tree, files, str(error))


def unrun(gate: Gate, tree: str, files: Sequence[str], cause: str) -> Result:
    """Make the result for a gate that could not run, which counts as failing."""
    return Result(gate, tree, tuple(files), obstacle=cause, failing=tuple(files))


def depends_on(gate: Gate, tree: str) -> list[str]:
    """List the real paths of the files that decide what passes a gate: its bibliographies, or its program's files."""
    if gate.kind is GateKind.CITEKEY:
        return citekey.bibliographies_of(gate, tree)
    return [real_place(os.path.join(tree, name)) for name in command.program_files(gate, tree)]


def lines_of(results: Iterable[Result], most_faults: int | None = None) -> Iterator[str]:
    """Format gate failures as lines of text.

    A bad citation key is named with no suggestion: offered a similar key, a model would cite a paper that it has not
    read.
    """
    for result in results:
        name = one_line(result.gate.id, 80)
        if result.obstacle:
            yield not_checked(f"gate {name}", f"it could not run, which counts as failing: {one_line(result.obstacle)}")
        if result.faults:
            yield f"[interlinked:gate] [proven] The gate {name} fails:"
            shown = result.faults[:most_faults]
            yield from (f"  {_line(fault, result.tree)}" for fault in shown)
            if unlisted := len(result.faults) - len(shown):
                yield f"  and {unlisted} more, which `interlinked gate check` lists"


def _line(fault: Fault, tree: str) -> str:
    place = f"{one_line(os.path.relpath(fault.path, tree))}:{fault.line}: " if fault.path else ""
    return place + one_line(fault.message)
