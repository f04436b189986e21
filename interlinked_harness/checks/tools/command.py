"""A check that a person defines by a shell command."""

import re
from pathlib import Path

from interlinked_harness.checks.check import Check, Site
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection


def _inspect(inspection: Inspection) -> list[Finding]:
    return [finding for file in inspection.files for finding in _inspect_file(inspection, file)]


def _inspect_file(inspection: Inspection, file: Path) -> list[Finding]:
    # The path travels as an argument, so no file name is ever read as shell text.
    run = inspection.run(
        ["/bin/sh", "-c", f'{(inspection.command or "").strip()} "$1"', "sh", inspection.argument(file)]
    )
    if run.exit_code == 0:
        return []
    lines = [line.strip() for line in run.plain_output.splitlines() if line.strip()]
    located = re.compile(rf"(?:.*?{re.escape(file.name)}[:(]|(?=\d+:))(\d{{1,9}})(?:[:,]\d+)?\)?:?\s*(.*)")
    findings = [
        Finding(str(file), int(match[1]), "", match[2]) if match else Finding(str(file), 0, "", line)
        for line in lines
        if ((match := located.match(line)) and match[2]) or (not match and file.name in line)
    ]
    if any(finding.line for finding in findings):
        return findings
    # Output that never names the file may be a crash. If it was the same before the edit, it proves nothing.
    halts = not any(file.name in line for line in lines)
    return [Finding(str(file), 0, "", line, halts) for line in lines or [f"the command exited {run.exit_code}"]]


OWN_CHECK = Check(
    id="command",
    description="The command, with the file's path appended",
    file_types=("",),
    locate=lambda file, tree: Site(tree, "your personal config gives its command"),
    inspect=_inspect,
    timeout_ms=30_000,
)
