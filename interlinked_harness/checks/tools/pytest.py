"""Runs the given test files with pytest."""

import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.reading import explained, failed_test, failure, unrunnable_tests
from interlinked_harness.checks.usage import PYTHON_MANIFESTS, Usage
from interlinked_harness.core.project.files import read_text

USAGE = Usage("pytest", ("pytest.ini", "pytest.toml", ".pytest.ini"), "pytest", PYTHON_MANIFESTS)

_FIX = "check pytest's config"
_NO_TESTS = 5


def run_tests(inspection: Inspection, tests: list[Path]) -> list[Finding]:
    output = Path(inspection.view) / "pytest.xml"
    options = ("--continue-on-collection-errors", "--maxfail=0", "--tb=short", "-o", "junit_family=xunit1")
    pytest = inspection.program("pytest", "pip install pytest")
    # An editable install would have both looks import the project itself, and not its copy.
    roots = dict.fromkeys(
        str(root) for file in (*inspection.files, *inspection.gone) for root in _roots(file, inspection)
    )
    run = inspection.run(
        [pytest, *options, f"--rootdir={inspection.folder}", f"--junitxml={output}", *map(inspection.argument, tests)],
        env={"PYTHONPATH": os.pathsep.join(filter(None, (*roots, os.environ.get("PYTHONPATH"))))},
    )
    try:
        cases = ElementTree.fromstring(read_text(output)).iter("testcase")
    except ElementTree.ParseError as error:
        raise failure(run, _FIX) from error
    findings = [each for case in cases for each in _failures(case, inspection)]
    return findings if run.exit_code == _NO_TESTS else explained(run, findings, _FIX)


def _roots(file: Path, inspection: Inspection) -> Iterator[Path]:
    yield from (inspection.folder / "src", inspection.folder)
    packages = [folder for folder in file.parents if (folder / "__init__.py").is_file()]
    yield from (each.parent for each in packages[-1:])


def _failures(case: ElementTree.Element, inspection: Inspection) -> Iterator[Finding]:
    problem = next((each for each in case if each.tag in ("failure", "error")), None)
    file = inspection.path_of(case.get("file", ""))
    if problem is not None and problem.get("message") == "collection failure":
        last_line = (problem.text or "no cause is given").strip().rpartition("\n")[2]
        yield unrunnable_tests(file, last_line.removeprefix("E").strip().partition(" (/")[0])
    elif problem is not None:
        yield failed_test(file, int(case.get("line", -1)) + 1, case.get("name", ""))
