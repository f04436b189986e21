"""A scripted agent: it makes edits between the real hooks, stops, and keeps what the harness says at Stop."""

import itertools
import random
import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from scripts.bench.watching import pending_checks
from scripts.sandbox import Sandbox
from scripts.trial.edits import Writes

_SCRIPT = "apply-changes"  # a program of which the harness cannot tell what it writes
_HEADING = re.compile(r"\[interlinked:(\w+)\] \[proven\]")
_FINDING = re.compile(r"  (\S.*?)(?::(\d+)(?:-\d+)?)?: (.*)")
_numbers = itertools.count(1)


@dataclass(frozen=True)
class Told:
    check: str
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.check}: {self.file}:{self.line}: {self.message}"


@dataclass
class LastWord:
    """The proven findings that are open at Stop, and the lines that say NOT CHECKED."""

    findings: set[Told] = field(default_factory=set)
    not_checked: list[str] = field(default_factory=list)


class ScriptedAgent:
    def __init__(self, box: Sandbox, chance: random.Random) -> None:
        self._box, self._chance, self._session = box, chance, f"turn-{next(_numbers)}"
        box.event("SessionStart", session_id=self._session, source="startup")
        box.event("UserPromptSubmit", session_id=self._session, prompt="Go on.")

    def make(self, writes: Writes) -> str:
        """Make the changes in one of three ways, and return the way. Nothing is done once a call is refused."""
        way = self._chance.choice(("file tool", "file tool", "named by shell", "script"))
        steps = {name: self._shell_step(name, text) for name, text in writes.items()}
        if way == "script":
            script = self._box.home / "bin" / _SCRIPT
            script.parent.mkdir(exist_ok=True)
            script.write_text("\n".join(("#!/bin/sh", *steps.values(), "")))
            script.chmod(0o755)
            return way if self.run(_SCRIPT) else "refused"
        for name, text in writes.items():
            if way == "file tool" and text is not None:
                was_made = len(self._box.both_hooks(name, text, session_id=self._session)) == 2
            else:
                was_made = self.run(steps[name])
            if not was_made:
                return "refused"
        return way

    def run(self, command: str) -> bool:
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"shell-{next(_numbers)}"}
        if self._box.event("PreToolUse", "claude", session_id=self._session, **call).decision:
            return False
        subprocess.run(["sh", "-c", command], cwd=self._box.project, env=self._box.env, check=True, capture_output=True)
        self._box.event("PostToolUse", "claude", session_id=self._session, **call)
        return True

    def stop(self) -> LastWord:
        """Stop, and if sent back, stop again. The answer that lets an agent go lists all that is still open."""
        answer = self._box.event("Stop", session_id=self._session)
        if answer.decision:
            answer = self._box.event("Stop", session_id=self._session, stop_hook_active=True)
        word, check = LastWord(), ""
        for line in answer.notice.splitlines():
            if "NOT CHECKED" in line:
                word.not_checked.append(line)
            elif line.startswith("["):
                check = heading[1] if (heading := _HEADING.match(line)) else ""
            elif check and (finding := _FINDING.match(line)):
                word.findings.add(Told(check, finding[1], int(finding[2] or 0), finding[3]))
            elif check and line.startswith("  and "):
                word.findings = {each for each in word.findings if each.check != check} | {*self._stored(check)}
        self._box.event("SessionEnd", session_id=self._session)
        return word

    def _stored(self, check: str) -> Iterator[Told]:
        """All the findings of a list that ends in "and 20 more"."""
        checks = (each for each in pending_checks(self._box, self._session) if each.check == check)
        for finding in (each.finding for pending in checks for each in pending.open if each.finding.score is None):
            yield Told(check, str(Path(finding.path).relative_to(self._box.project)), finding.line, finding.message)

    def _shell_step(self, name: str, text: str | None) -> str:
        if text is None:
            return shlex.join(("rm", f"./{name}"))
        source = self._box.home / f"draft-{next(_numbers)}"
        source.write_text(text)
        return shlex.join(("cp", str(source), f"./{name}"))
