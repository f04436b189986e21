"""The gate that runs a project's own program, once a person has approved it."""

import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence

import msgspec

from interlinked_harness.core.config.gates import Gate
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.processes import kill_with_children
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.gates import records
from interlinked_harness.gates.records import Approval
from interlinked_harness.gates.results import CannotRun, Fault, Result

_FILES_PER_RUN = 500
_MOST_OUTPUT = 16_000
_CANNOT_EXECUTE = (126, 127)


def program_files(gate: Gate, tree: str) -> list[str]:
    """List the files that make up a gate's program.

    These are the declared `program_files` and every file that its command names, even inside a `sh -c` script.
    """
    words = [*gate.argv, *(word for argument in gate.argv for word in re.split(r"""[\s;&|<>()='"]+""", argument))]
    named = (word for word in words if os.path.isfile(os.path.join(tree, word)))
    return list(dict.fromkeys((*named, *gate.program_files)))


def is_approved(gate: Gate, tree: str, project: Project) -> bool:
    return records.load(project, Approval, gate.id).digest == digest_of(gate, tree)


def digest_of(gate: Gate, tree: str) -> str:
    files = [(name, records.digest_of(os.path.join(tree, name))) for name in program_files(gate, tree)]
    declared = (gate.id, gate.paths, gate.command, gate.program_files, gate.timeout_ms)
    return hashlib.sha256(msgspec.json.encode((declared, files))).hexdigest()


def run(gate: Gate, tree: str, files: Sequence[str], project: Project) -> Result:
    if not is_approved(gate, tree, project):
        was_approved = records.load(project, Approval, gate.id).digest
        state = "its declaration or program has changed since it was approved" if was_approved else "it is not approved"
        raise CannotRun(f"{state}. A person must read it, and run: interlinked gate trust")
    faults: list[Fault] = []
    failing: list[str] = []
    for start in range(0, len(files), _FILES_PER_RUN):
        batch = files[start : start + _FILES_PER_RUN]
        exit_code, output = _execute(gate, tree, [f"./{os.path.relpath(path, tree)}" for path in batch])
        lines = [excerpt(line) for line in output.splitlines() if line.strip()]
        if exit_code < 0 or exit_code in _CANNOT_EXECUTE:
            raise CannotRun(f"its program ended with status {exit_code}: {lines[-1] if lines else 'no output'}")
        if exit_code:
            faults += map(Fault, lines or [f"its program exited {exit_code}, and printed nothing"])
            failing += batch
    return Result(gate, tree, tuple(files), tuple(faults), failing=tuple(failing))


def _execute(gate: Gate, tree: str, names: list[str]) -> tuple[int, str]:
    # A file, not a pipe: a child that the program leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                [*gate.argv, *names], cwd=tree, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            process.wait(gate.timeout_ms / 1000)
        except (OSError, ValueError) as error:
            raise CannotRun(f"its program could not be started: {error}") from error
        except subprocess.TimeoutExpired as error:
            kill_with_children(process)
            raise CannotRun(f"it took longer than its timeout_ms of {gate.timeout_ms}") from error
        output.seek(0)
        return process.returncode, output.read(_MOST_OUTPUT).decode(errors="replace")
