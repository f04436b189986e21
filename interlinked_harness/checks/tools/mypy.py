"""Runs mypy's command line on the targets that its config names, or else on all of the project's files."""

import os
import random
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import SEEN, Inspection, Run
from interlinked_harness.checks.tools import mypy_layout as layout
from interlinked_harness.checks.tools.mypy_command import own_command

_HALTED = 2
_MOST_RETRIES = 3
_NO_ATTRIBUTE = re.compile(r'Module "([\w.]+)" has no attribute "(\w+)"')
_AS_TEXT = re.compile(r"^([^{\n].*?):(?:(\d+):)?[\d:]* error: (.*?)(?:  \[([\w-]+)\])?$", re.M)


class _Diagnostic(msgspec.Struct):
    file: str
    line: int
    message: str
    severity: str
    code: str | None = None


@dataclass(frozen=True)
class Plan:
    """The files that a run of mypy is given and reports on. It is empty if mypy's config names its own targets."""

    sources: tuple[str, ...] = ()  # the files whose errors count
    targets: tuple[str, ...] = ()  # those of them that mypy is given
    bases: tuple[str, ...] = ()

    @property
    def environment(self) -> dict[str, str]:
        if not self.bases:
            return {}
        return {"MYPYPATH": os.pathsep.join((*self.bases, os.environ.get("MYPYPATH", ""))).strip(":")}

    def note_in(self, inspection: Inspection) -> None:
        inspection.notes.update(sources=list(self.sources), targets=list(self.targets), bases=list(self.bases))
        if self.sources:
            inspection.notes[SEEN] = list(map(inspection.path_of, self.targets))

    def leaves_out(self, inspection: Inspection) -> list[str]:
        """Return the edited files that are not among the targets, and so need a run of their own."""
        targets = set(self.targets)
        return [
            name for name in layout.not_excluded(inspection.files, inspection) if self.sources and name not in targets
        ]


def plan_for(inspection: Inspection) -> Plan | None:
    """Choose the files to run mypy on. Returns None if mypy has nothing to say about this edit."""
    if layout.names_its_targets(inspection):
        return Plan()
    edited = layout.not_excluded(inspection.files, inspection)
    sources = tuple(dict.fromkeys((*layout.own_sources(inspection), *edited)))
    if not sources or (inspection.files and not (edited or inspection.has_deletions)):
        return None
    bases = layout.bases_of(sources, inspection)
    return Plan(sources, tuple(layout.distinct_modules(sources, bases)), tuple(bases))


def inspect(inspection: Inspection) -> list[Finding] | NotApplicable:
    if "targets" in inspection.notes:
        plan = _earlier_plan(inspection)
        found = run(inspection, plan)
    elif first := plan_for(inspection):
        found, plan = past_obstacles(inspection, first)
        plan.note_in(inspection)
    else:
        return NotApplicable()
    alone = (
        each for name in plan.leaves_out(inspection) for each in run(inspection, Plan((name,), (name,), plan.bases))
    )
    known = set(found)
    return found + [each for each in alone if each not in known and not _is_misnamed(each)]


def past_obstacles(inspection: Inspection, plan: Plan) -> tuple[list[Finding], Plan]:
    """Run mypy, and retry without the files that stop it. Returns the findings and the plan that is left.

    A fixture that does not parse must not cost the whole project its check.
    """
    edited = set(map(inspection.argument, inspection.files))
    for retries in range(_MOST_RETRIES + 2):
        found = run(inspection, plan)
        halting = ((inspection.argument(Path(each.path)), each) for each in found if each.halts)
        obstacles = {name for name, each in halting if name not in edited or _is_misnamed(each)} & set(plan.targets)
        if not obstacles or retries > _MOST_RETRIES:
            break
        left = (name for name in plan.targets if name not in obstacles and (retries < _MOST_RETRIES or name in edited))
        plan = replace(plan, targets=tuple(left))
    return found, plan


def run(inspection: Inspection, plan: Plan) -> list[Finding]:
    if plan.sources and not plan.targets:
        return []
    argv = [
        inspection.program("mypy", "pip install mypy"),
        *options(inspection, plan),
        f"--cache-dir={inspection.cache}",
    ]

    def findings(stale: Collection[Path]) -> list[Finding]:
        done = inspection.run([*argv, *_cache_breakers(inspection, stale), *plan.targets], env=plan.environment)
        return findings_of(done, inspection, plan)

    found = findings(())
    stale = {Path(each.path) for each in found if _misses_an_existing_module(each, inspection, plan)}
    return findings(stale) if stale else found


def options(inspection: Inspection, plan: Plan) -> list[str]:
    chosen = ["--output=json", "--no-install-types", "--no-pretty", "--show-error-codes", "--no-color-output"]
    chosen.append("--show-traceback")  # so that a crash names its cause
    chosen += ("--namespace-packages", "--explicit-package-bases") if plan.sources else ()
    chosen += own_command(inspection.folder).options
    python = inspection.local_program("python")
    if (
        python
        and Path(python).parent.resolve() != Path(inspection.program("mypy", "pip install mypy")).resolve().parent
    ):
        chosen.append(f"--python-executable={python}")
    return chosen


def findings_of(run: Run, inspection: Inspection, plan: Plan) -> list[Finding]:
    """Parse mypy's output into findings, from both JSON and plain text.

    Some releases give text for the errors that stop them, and from their daemon.
    """
    errors = [each for each in run.json_lines(_Diagnostic) if each.severity == "error"]
    as_text = _AS_TEXT.findall(f"{run.stdout}\n{run.stderr}")
    errors += (_Diagnostic(file, int(line or 0), text, "error", code) for file, line, text, code in as_text)
    errors = [each for each in errors if each.file != "mypy"]  # its complaints about the command line
    if run.exit_code != 0 and not errors and not (run.exit_code == 1 and "note" in run.stdout):
        raise run.unreadable()
    if "INTERNAL ERROR" in run.stdout + run.stderr:
        raise run.unreadable()
    halts = run.exit_code == _HALTED or any(each.code == "syntax" and "syntax" in each.message for each in errors)
    findings = (Finding(inspection.path_of(e.file), max(e.line, 0), e.code or "", e.message, halts) for e in errors)
    # An edit that adds an import makes mypy look at a module whose own errors are not the edit's.
    paths = set(map(inspection.path_of, plan.sources))
    return [finding for finding in findings if halts or not paths or finding.path in paths]


def _earlier_plan(inspection: Inspection) -> Plan:
    """Build the plan for the run on the state before the edit.

    It is that of the first run, plus the files that have been deleted or moved since.
    """
    sources, targets, bases = (inspection.notes[key] for key in ("sources", "targets", "bases"))
    if not sources:
        return Plan()
    lost = set(layout.not_excluded(inspection.files, inspection)).difference(sources)
    there = [name for name in (*targets, *sorted(lost)) if (inspection.folder / name).is_file()]
    return Plan((*sources, *lost), tuple(layout.distinct_modules(there, bases)), tuple(bases))


def _is_misnamed(finding: Finding) -> bool:
    """Tell whether an error is about how we named the file to mypy, and not about its content."""
    return finding.message.startswith(("Source file found twice", "Duplicate module"))


def _misses_an_existing_module(finding: Finding, inspection: Inspection, plan: Plan) -> bool:
    """Tell whether an error says that `from package import module` fails, although that module is there.

    mypy caches this error, and does not look again when the module is added.
    """
    if not (missing := _NO_ATTRIBUTE.match(finding.message)):
        return False
    module = f"{missing[1].replace('.', '/')}/{missing[2]}"
    own_bases = (inspection.folder / each for each in ("", "src", *plan.bases))
    bases = (*own_bases, *Path(finding.path).parents)
    return any((base / f"{module}{end}").is_file() for base in bases for end in (".py", ".pyi", "/__init__.py"))


def _cache_breakers(inspection: Inspection, stale: Collection[Path]) -> Iterator[str]:
    """Yield the `--shadow-file` options that make mypy reread the edited files, and check the `stale` ones anew.

    mypy trusts its cache if a file's size and whole-second mtime match, and agents edit faster than that. A
    stand-in with an odd mtime makes it compare the content.
    """
    for number, file in enumerate(dict.fromkeys((*inspection.files, *stale))):
        stand_in = inspection.scratch / f"{number}{file.suffix}"
        mark = f"\n# {random.random()}\n" if file in stale else ""
        stand_in.write_bytes(file.read_bytes() + mark.encode())
        os.utime(stand_in, (0, random.randrange(1, 10**9)))
        yield from ("--shadow-file", inspection.argument(file), str(stand_in))
