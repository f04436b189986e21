"""A report in SARIF 2.1.0, as code-scanning services read it."""

import os
from pathlib import Path
from urllib.parse import quote

from interlinked_harness import __version__
from interlinked_harness.checks.on_demand import Report, Result


def as_sarif(report: Report, tree: str) -> dict[str, object]:
    rules = [{"id": name} for name in sorted(set(map(_rule_of, report.results)))]
    notifications = [
        {"level": "error", "message": {"text": f"NOT CHECKED: {check}: {cause}"}} for check, cause in report.not_checked
    ]
    run = {
        "tool": {"driver": {"name": "interlinked", "version": __version__, "rules": rules}},
        "originalUriBaseIds": {"PROJECT": {"uri": f"{Path(tree).as_uri()}/"}},
        "invocations": [{"executionSuccessful": not notifications, "toolExecutionNotifications": notifications}],
        "results": [_result(each, tree) for each in report.results],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule_of(result: Result) -> str:
    return "/".join(filter(None, (result.check, result.finding.code)))


def _result(result: Result, tree: str) -> dict[str, object]:
    finding = result.finding
    file = {"uri": quote(os.fsencode(os.path.relpath(finding.path, tree))), "uriBaseId": "PROJECT"}
    region = {"region": {"startLine": finding.line}} if finding.line else {}
    return {
        "ruleId": _rule_of(result),
        "level": result.severity,
        "message": {"text": finding.message},
        "locations": [{"physicalLocation": {"artifactLocation": file, **region}}],
        "properties": {"proven": finding.score is None},
        **({"suppressions": [{"kind": "inSource"}]} if finding.deferred else {}),
    }
