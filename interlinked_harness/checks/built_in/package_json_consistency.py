"""Dependencies that a package.json lists twice, or with a range that npm cannot read."""

import re
from collections.abc import Iterator

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.core.syntax.package_json import SECTIONS, PackageJson, table

_PART = r"(?:\d++|[xX*])"
_COMPARATOR = rf"(?:[<>]=?|~>?|\^)?[v=\s]*+{_PART}(?:\.{_PART}(?:\.{_PART}(?:-?[\dA-Za-z][\w.-]*+)?(?:\+[\w.-]++)?)?)?"
_RANGE = re.compile(rf"\s*+(?:{_COMPARATOR}(?:\s++(?:-\s++)?{_COMPARATOR})*+)?\s*+")
# A tag, a path, a URL, a protocol such as workspace:, or a template's field.
_NO_RANGE = re.compile(r"[A-Za-z_][\w.-]*+$|[\w-]++$|.*[:/{$%]|\.|.*\.(?:tgz|tar|tar\.gz)$")


def _is_readable(wanted: object) -> bool:
    return isinstance(wanted, str) and bool(_NO_RANGE.match(wanted) or all(map(_RANGE.fullmatch, wanted.split("||"))))


def _faults(package: PackageJson) -> Iterator[tuple[int, str]]:
    for keys, lines in package.lines.items():
        if keys[0] in SECTIONS and len(lines) > 1:
            yield lines[-1], f"{' > '.join(keys)} is written twice, and only the last counts. Keep one."
    for name in sorted(package.section("dependencies").keys() & package.section("devDependencies").keys()):
        yield package.line_of("devDependencies", name), f"{name} is in both dependencies and devDependencies. Keep one."
    for section in SECTIONS:
        for name, wanted in table(package.fields, section).items():
            if not name.startswith("//") and not _is_readable(wanted):
                yield package.line_of(section, name), f"The range of {name} is not valid. Write one such as ^1.2.3."


def _inspect(inspection: Inspection) -> list[Finding]:
    findings: list[Finding] = []
    for path in inspection.files:
        package = PackageJson(inspection.text(path).rstrip() or "{}")
        if error := package.error:
            findings.append(Finding(str(path), error.lineno, "", f"This is not valid JSON: {error.msg}.", halts=True))
        findings += (Finding(str(path), line, "", message) for line, message in _faults(package))
    return findings


CHECKS = (
    Check(
        id="package_json_consistency",
        description="A dependency that is listed twice, or whose version range is not valid",
        file_types=("package.json",),
        inspect=_inspect,
        timeout_ms=5_000,
        severity="warning",
        past=Past.OVERLAY,
        quick=True,
        skips_tests=True,
    ),
)
